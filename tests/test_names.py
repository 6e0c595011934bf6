import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.corpus.names import Session, parse_name, work_file_kind

STEM = "G-C1L1P-Mar16-B-Alex_q2_03-07"


@pytest.mark.parametrize(
    "name",
    [
        f"{STEM}.mp4",
        f"{STEM}_30fps.mp4",
        f"{STEM}_30fps",
        f"{STEM}.MP4",
        f"{STEM} (1).mp4",
        f"{STEM}_30fps - Copy.mp4",
        f"{STEM.lower()}.mp4",
        rf"C:\videos\C1L1P-B\{STEM}.mp4",
        "G-C1L1P-Mar16-B-Mary Jo_q1_03-07.MTS",
        "G-C1L1P-Mar16-B-José-Luis_q3_3-7.mov",
    ],
)
def test_variants_of_a_name_are_one_video(name):
    assert parse_name(name).video_id == "C1L1P-B-20170316-c1-p03"
    assert work_file_kind(name) is None


def test_a_second_camera_is_not_a_facilitator():
    name = parse_name("G-C3L1P-Feb07-B-Camera2_q2_03-05.mp4")
    assert (name.camera, name.facilitator, name.session.date) == (2, None, dt.date(2019, 2, 7))


@pytest.mark.parametrize(
    "name",
    [
        f"{STEM}_gt.mp4",
        f"{STEM}_30fps_gt.mp4",
        f"{STEM}-377.mp4",
        f"{STEM}-377_GT.mp4",
        f"tv_4_{STEM}_30fps_90_180_Kid91_rzto_224.mp4",
        f"{STEM}_30fps_Kid91_90_180.mp4",
        f"{STEM}_30fps_Robin_90_to_179.mp4",
        "session_video.mp4",
        "session_vid_rois.mp4",
        "temp.mp4",
    ],
)
def test_work_files_are_recognised(name):
    assert work_file_kind(name)
    assert parse_name(name) is None


@pytest.mark.parametrize(
    "name", ["00000.MTS", "temperature.mp4", "G-C1L1P-Feb30-B-Al_q2_01-02.mp4"]
)
def test_other_names_are_ordinary_videos(name):
    assert (parse_name(name), work_file_kind(name)) == (None, None)


@given(st.integers(1, 3), st.dates(dt.date(2017, 1, 1), dt.date(2017, 12, 31)), st.integers(1, 16))
def test_a_name_gives_back_what_it_was_made_from(cohort, day, part):
    name = parse_name(f"G-C{cohort}L2W-{day:%b%d}-E-Sam_q2_{part:02}-16_30fps.mp4")
    assert name.session == (cohort, 2, "W", "E", day.replace(year=2016 + cohort))
    assert (name.part, name.parts, name.facilitator) == (part, 16, "Sam")


@given(st.text())
def test_any_name_gives_a_safe_folder(name):
    group_id = Session.of_its_own(name, "0123abcd").group_id
    assert group_id.isascii() and group_id.replace("-", "").isalnum() and len(group_id) < 48
