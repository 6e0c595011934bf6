import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.formats.regions import parse_cell
from tests.conftest import tuples, write
from tests.videos import write_video

NAME = "G-C1L1P-Mar16-B-Alex_q2_03-07_30fps.mp4"
CLEAN = f"""Time,Robin,Noa,f0,video_names,f
0 sec,11-21-100-50,,0,{NAME},30
0.04 sec,11-21-100-50,,30,{NAME},30
0.08 sec,,301-201-80-60,60,{NAME},30
"""
EXPECTED = [("Noa", 2, 3, 300, 200, 80, 60), ("Robin", 0, 2, 10, 20, 100, 50)]


def regions(lake):
    return tuples(
        lake.sql("SELECT person, start_s, end_s, x, y, width, height FROM regions ORDER BY ALL")
    )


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
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, lake, tmp_path):
    lake.import_files(write(tmp_path / "any.csv", text))
    assert regions(lake) == EXPECTED


def test_regions_follow_the_video_into_another_quality(lake, tmp_path):
    lake.import_files(write(tmp_path / "any.csv", CLEAN))
    lake.scan(write_video(tmp_path / "G-C1L1P-Mar16-B-Alex_q1_03-07.mp4", 3, 60, (286, 160)))
    assert regions(lake)[1] == pytest.approx(
        ("Robin", 0, 2, 10 / 3, 20 / 3, 100 / 3, 50 / 3), abs=0.001
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("301-201-80-60", "301-201-80", "line 4: `Noa` is '301-201-80'. Write a box"),
        (",60,", ",1.920,", "line 4: `f0`"),
        ("Noa", "Robin", "two columns are called 'Robin'"),
        ("0.04 sec", "0,04 sec", "line 3: it has more cells"),
        ("video_names", "film", "`video_names`"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(old, new, message, lake, tmp_path):
    (problem,) = lake.import_files(
        write(tmp_path / "video_roi.csv", CLEAN.replace(old, new))
    ).problems
    assert message in problem and regions(lake) == []


corners, sides = st.integers(-50, 2000), st.integers(1, 2000)


@given(st.lists(st.tuples(corners, corners, sides, sides), min_size=1, max_size=3))
def test_interleaved_boxes_come_back_zero_based(boxes):
    cell = "-".join(str(number) for column in zip(*boxes, strict=True) for number in column)
    assert parse_cell(cell) == tuple((x - 1, y - 1, width, height) for x, y, width, height in boxes)


def part(number):
    return f"G-C1L1P-Mar16-B-Alex_q2_0{number}-03_30fps.mp4"


def lab_files(folder, rows_per_part):
    """Three parts of 10 s. Ada's box is drawn at x = 100 times the part, plus the true second."""
    cells = [f"{100 * n + s + 1}-1-9-9" for n in (1, 2, 3) for s in range(rows_per_part)]
    dealt = [(min(row // 10, 2), cell) for row, cell in enumerate(cells)]
    lines = [
        f"0 sec,{cell},{(row - 10 * n) * 30},{part(n + 1)},30"
        for row, (n, cell) in enumerate(dealt)
    ]
    return {
        "video": write(folder / "video_roi.csv", "\n".join(["Time,Ada,f0,video_names,f", *lines])),
        "session": write(
            folder / "session_roi.csv",
            "Time,Ada,f0\n" + "\n".join(f"0 sec,{cell},{row}" for row, cell in enumerate(cells)),
        ),
        "lengths": write(
            folder / "properties_session.csv",
            "width,height,dur,FPS,name\n"
            + "".join(f"858,480,10,30,{part(n)[:-4]}\n" for n in (1, 2, 3))
            + ",,30,,total",
        ),
    }


@pytest.mark.parametrize("rows_per_part", [10, 11])
@pytest.mark.parametrize(
    "order", ["video lengths", "lengths video", "session lengths", "lengths session"]
)
def test_each_row_lands_on_its_true_second_with_or_without_drift(
    order, rows_per_part, lake, tmp_path
):
    files = lab_files(tmp_path / "C1L1P-B" / "20170316", rows_per_part)
    for name in order.split():
        assert lake.import_files(files[name]).problems == []
    placed = lake.sql(
        "SELECT part, start_s, r.x FROM regions r JOIN videos USING (video_id) ORDER BY ALL"
    )
    assert tuples(placed) == [
        (n, second, 100 * n + second) for n in (1, 2, 3) for second in range(10)
    ]


def test_without_lengths_nothing_is_guessed(lake, tmp_path):
    files = lab_files(tmp_path / "files", 11)
    (files["lengths"]).unlink()
    assert "--session" in lake.import_files(files["session"]).problems[0]
    assert "waits" in lake.import_files(files["session"], session="C1L1P-B_Mar16").notes[0]
    assert regions(lake) == []
    assert "may lag by up to 2 s" in " ".join(lake.import_files(files["video"]).notes)
    assert len(regions(lake)) == 33


CVAT = """<annotations><meta><task><name>t</name>
    <original_size><width>320</width><height>192</height></original_size></task>
    <source>lesson.mp4</source></meta>
  <track id="0" label="student">
    <box frame="0" outside="0" xtl="20" ytl="20" xbr="60" ybr="40"><attribute name="Name">Ada</attribute></box>
    <box frame="60" outside="1" xtl="100" ytl="20" xbr="140" ybr="40"/>
  </track>
  <track id="1" label="keyboard"><box frame="0" outside="0" xtl="1" ytl="1" xbr="9" ybr="9"/></track>
</annotations>"""


def test_cvat_tracks_take_the_videos_own_rate_and_size(lake, tmp_path):
    lake.import_files(write(tmp_path / "cvat" / "annotations.xml", CVAT))
    assert regions(lake) == [("Ada", 0, 1, 20, 20, 40, 20), ("Ada", 1, 2, 60, 20, 40, 20)]
    lake.scan(write_video(tmp_path / "videos" / "lesson.mp4", 5, fps=15))
    assert regions(lake) == [("Ada", 0, 2, 10, 10, 20, 10), ("Ada", 2, 4, 30, 10, 20, 10)]


def test_own_regions_last_the_whole_video_unless_they_say(lake, tmp_path):
    write(
        tmp_path / "regions.csv",
        "video,person,x,y,width,height,start\nv.mp4,Ada,1,2,3,4,\nv.mp4,Bo,5,6,7,8,0:01",
    )
    lake.scan(write_video(tmp_path / "v.mp4"))
    assert regions(lake) == [("Ada", 0, 4, 1, 2, 3, 4), ("Bo", 1, 4, 5, 6, 7, 8)]
