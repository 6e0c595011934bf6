from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import InputError
from aolme_lake.formats.video_roi import parse_cell, read_video_roi
from aolme_lake.video.info import VideoInfo

NAME = "G-C1L1P-Mar16-B-Alex_q2_03-07_30fps.mp4"
CLEAN = f"""Time,Robin,Noa,f0,video_names,f
0 sec,11-21-100-50,,0,{NAME},30
0.04 sec,11-21-100-50,,30,{NAME},30
0.08 sec,,301-201-80-60,60,{NAME},30
"""
EXPECTED = [("Noa", 2, 3, 300, 200, 80, 60), ("Robin", 0, 2, 10, 20, 100, 50)]


def video(name=NAME, width=858, height=480, fps=30):
    info = VideoInfo(
        width=width, height=height, fps=fps,
        pixel_aspect=1, quarter_turns=0, first_frame_s=0, duration_s=999, claimed_s=None,
    )  # fmt: skip
    return VideoFile(path=Path(name), size=1, modified_ns=1, opening="", fingerprint="", info=info)


def read(tmp_path, text, on=None):
    (tmp_path / "video_roi.csv").write_bytes(text.encode())
    (drawn,) = read_video_roi(tmp_path / "video_roi.csv")
    return list(drawn.on(on or video()).itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",checked\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Regions for 16 March\n\n" + CLEAN + ",,,,,\n",
        CLEAN.replace("f0,video_names,f", "F0,Video Names,F"),
        CLEAN.replace(",30\n", ",30.0\n").replace(",,", ",NaN,"),
        "".join(f"{index or ''},{line}\n" for index, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, tmp_path):
    assert read(tmp_path, text) == EXPECTED


def test_regions_follow_the_video_into_another_quality(tmp_path):
    full_hd = video("G-C1L1P-Mar16-B-Alex_q1_03-07.mp4", 1716, 960, 60)
    assert read(tmp_path, CLEAN, full_hd)[1] == ("Robin", 0, 2, 20, 40, 200, 100)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("301-201-80-60", "301-201-80", "line 4: '301-201-80' is not a box"),
        (",60,", ",1.920,", "line 4: `f0`"),
        ("video_names", "film", "no row names the columns"),
        ("Noa", "Robin", "two columns are called 'Robin'"),
        ("0.04 sec", "0,04 sec", "line 3: it has more cells"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


corners, sides = st.integers(-50, 2000), st.integers(1, 2000)


@given(st.lists(st.tuples(corners, corners, sides, sides), min_size=1, max_size=3))
def test_interleaved_boxes_come_back_zero_based(boxes):
    cell = "-".join(str(number) for column in zip(*boxes, strict=True) for number in column)
    assert parse_cell(cell) == tuple((x - 1, y - 1, width, height) for x, y, width, height in boxes)


def test_the_labs_real_file(shared_data):
    parts = read_video_roi(shared_data / "lab" / "video_roi.csv")
    regions = [part.on(video(part.video_name)) for part in parts]
    assert len(parts) == 6
    assert {name for part in regions for name in part["person"]} == set(parts[0].people)
    assert parts[0].people == ["Robin", "Noa", "Kai", "Luz", "Alex", "Sam"]
    first = regions[0].query("person == 'Robin' and start_s == 0").iloc[0]
    assert list(first[["x", "y", "width", "height"]]) == [169, 305, 181, 115]
    assert all((part["x"] + part["width"]).max() < 900 for part in regions)
