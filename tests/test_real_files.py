"""The lab's own files, and real ELAN, BORIS and CVAT files."""

import pandas as pd
import pytest

from aolme_lake import Lake
from tests.conftest import aolme, tuples, write


@pytest.fixture(scope="module")
def lab(shared_data, tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lab") / "lake")
    result = aolme("import", shared_data / "lab", "--lake", lake.path)
    assert result.returncode == 0, result.stderr
    return lake, result.stdout


def test_who_typed_most_is_what_pandas_makes_of_the_label_file(lab, shared_data):
    rows = pd.read_csv(shared_data / "lab" / "gTruth-tynty_30fps.csv").query("activity == 'typing'")
    minutes = (rows["f"] / rows["FPS"] / 60).groupby(rows["person"]).sum()
    answer = lab[0].ask("who-typed-most").set_index("person")
    assert answer["minutes"].to_dict() == pytest.approx(minutes.to_dict(), abs=0.005)
    assert set(answer["role"]) == {"unknown"}


def test_all_region_rows_are_accounted_for(lab, shared_data):
    rows = pd.read_csv(shared_data / "lab" / "video_roi.csv")
    cells = rows.drop(columns=["Time", "f"]).melt(["video_names", "f0"]).dropna()
    expected = set(zip(cells["video_names"], cells["f0"] // 30, cells["variable"], strict=True))
    stored = lab[0].sql(
        "SELECT file_name, unnest(range(start_s::INT, end_s::INT)), person FROM regions"
    )
    assert set(tuples(stored)) == expected
    assert len(rows) == 5777 and "5,405 rows place someone, and 372 have nobody" in lab[1]
    first = lab[0].sql("FROM regions WHERE person = 'Robin' ORDER BY video_id, start_s LIMIT 1")
    assert tuples(first, "x y width height") == [(169, 305, 181, 115)]
    assert lab[0].sql("SELECT max(x + width) AS edge FROM regions")["edge"][0] < 900


def test_only_the_facilitator_in_the_file_name_is_known(lab):
    roles = lab[0].ask("who-is-who", date="2017-03-30").set_index("person")["role"]
    assert (roles["Alex"], roles["Sam"], roles["Robin"]) == ("facilitator", "unknown", "unknown")


def test_the_real_drift_is_corrected_once_the_lengths_are_known(shared_data, lake, tmp_path):
    lake.import_files(shared_data / "lab" / "video_roi.csv")
    last_seen = "SELECT max(end_s) AS s FROM regions WHERE video_id LIKE '%p06'"
    before = lake.sql(last_seen)["s"][0]
    lengths = write(tmp_path / "p.csv", "name,dur\nG-C1L1P-Mar30-C-Alex_q2_06-06_30fps,937")
    assert "lagged by up to 5 s" in lake.import_files(lengths).notes[0]
    assert lake.sql(last_seen)["s"][0] == before - 5


def test_the_labs_detections(lab):
    found = lab[0].sql(
        "SELECT label, count(*), min(source), first(x ORDER BY time_s, x) FROM detections GROUP BY 1 ORDER BY 1"
    )
    assert [row[:3] for row in tuples(found)] == [
        ("hand", 7245, "imported"),
        ("keyboard", 429, "imported"),
    ]
    assert tuples(
        lab[0].sql("FROM detections WHERE label = 'keyboard' AND time_s = 3"), "x y width height"
    ) == [(272, 325, 113, 57)]


def test_each_real_file_is_read_or_holds_nothing_we_use(shared_data, lake):
    files = sorted(path for path in (shared_data / "formats").rglob("*") if path.is_file())
    report = lake.import_files(*files)
    assert [line.path for line in report.files] == files
    read = {line.path.name for line in report.files if line.state == "imported"}
    assert read == {"aggregated_boris9.tsv", "tabular_old_layout.csv", "video_tracks.xml"}
    assert all("holds nothing we use" in problem for problem in report.problems)
    assert tuples(
        lake.sql("FROM labels ORDER BY activity, start_s"), "person activity start_s end_s"
    ) == [
        (None, "r", 19.175, 27.95),
        (None, "r", 30.425, 40.825),
        ("subject1", "s", 3.3, 7.75),
        ("subject1", "s", 9.9, 16.2),
        ("subject1", "s", 18.35, 24.475),
        ("subject2", "s", 38.425, 46.1),
    ]
    assert tuples(lake.sql("FROM regions"), "person start_s end_s x y width height") == [
        ("II", 0.333, 0.433, 3, 4, 7, 1)
    ]


def test_a_real_elan_file_gives_its_referring_annotations_their_parents_times(shared_data, lake):
    import pympi

    path = shared_data / "formats" / "elan" / "speach_test.eaf"
    assert "linked to no video" in lake.import_files(path, activities=["jp=typing"]).problems[0]
    lake.import_files(path, activities=["jp=typing"], video="talk.mp4")
    eaf = pympi.Eaf(str(path))
    timed = {key: note for tier in eaf.tiers.values() for key, note in tier[0].items()}
    referring = {key: note for tier in eaf.tiers.values() for key, note in tier[1].items()}
    parents = [timed[note[0]] for note in referring.values() if note[1] == "jp"]
    expected = sorted((eaf.timeslots[a] / 1000, eaf.timeslots[b] / 1000) for a, b, *_ in parents)
    assert (
        expected and tuples(lake.sql("SELECT start_s, end_s FROM labels ORDER BY ALL")) == expected
    )
