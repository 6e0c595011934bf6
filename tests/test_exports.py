import hashlib
import json
import os
import re
import shutil
import zipfile
from xml.etree import ElementTree

import av
import openpyxl
import pandas as pd
import pytest

from aolme_lake import AolmeError, Lake
from tests.conftest import aolme, tuples, write
from tests.lessons import A1, A2
from tests.videos import write_video

ODD_NAMES = ["=1+1", "O'Neil <b>", 'Zoë "Z" & co']
SPANS = "SELECT video_id, person, activity, start_s, end_s FROM episodes ORDER BY ALL"


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Odd names, and times to the millisecond."""
    folder = tmp_path_factory.mktemp("odd")
    rows = [
        (video, name, activity, 1.001 + 7.013 * at, 4.999 + 11.007 * at)
        for video, activity in ((A1, "typing"), (A2, "writing"), ("my lesson.MTS", "pointing"))
        for at, name in enumerate(ODD_NAMES)
    ]
    pd.DataFrame(rows, columns=["video", "person", "activity", "start", "end"]).to_csv(
        folder / "l.csv"
    )
    lake = Lake(folder / "lake")
    assert lake.import_files(folder / "l.csv").problems == []
    return lake


@pytest.mark.parametrize("form", ["elan", "boris"])
@pytest.mark.parametrize("source", ["odd", "demo_lake", "coded"])
def test_an_export_comes_back_unchanged_to_the_millisecond(form, source, lake, tmp_path, request):
    original = request.getfixturevalue(source)
    original.export(tmp_path / "out", form)
    assert lake.import_files(tmp_path / "out").problems == []
    assert len(original.sql(SPANS)) > 8 and tuples(lake.sql(SPANS)) == tuples(original.sql(SPANS))


def test_an_untouched_export_does_not_become_labels_of_its_own_lake(own_copy, tmp_path):
    lake, _ = own_copy
    lake.export(tmp_path / "out", "elan")
    assert {line.state for line in lake.import_files(tmp_path / "out").files} == {"skipped"}
    first = min((tmp_path / "out").glob("*.eaf"))
    first.write_text(first.read_text().replace("Maple", "Birch"))
    lake.import_files(tmp_path / "out")
    assert set(lake.sql("FROM labels")["video_id"]) == {first.stem}


def test_elan_has_a_tier_for_each_person_and_activity_and_a_link(demo_lake, drawn, tmp_path):
    demo_lake.export(tmp_path / "out", "elan", date="2025-03-10")
    (path,) = (tmp_path / "out").glob("*.eaf")
    root = ElementTree.parse(path).getroot()
    assert (
        root.find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL")
        == f"file://{max(drawn.glob('*.mp4'))}"
    )
    assert len({tier.get("TIER_ID") for tier in root.iter("TIER")}) == 10
    kinds = {kind.get("LINGUISTIC_TYPE_ID") for kind in root.iter("LINGUISTIC_TYPE")}
    assert {tier.get("LINGUISTIC_TYPE_REF") for tier in root.iter("TIER")} <= kinds


def test_the_workbook_is_the_labs_and_reads_back(coded, lake, tmp_path):
    coded.export(tmp_path / "out", "xlsx")
    path = tmp_path / "out" / "gt-ty-30fps.xlsx"
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Human readable", "Machine readable"]
    assert list(book["Human readable"].values)[1][:7] == (
        A1,
        "Kid1",
        "Robin",
        "Robin1P",
        "0:00:00",
        "0:00:40",
        "0:00:40",
    )
    assert lake.import_files(tmp_path / "out").problems == []
    assert tuples(lake.sql(SPANS)) == tuples(coded.sql(SPANS))

    book["Human readable"].delete_rows(2)
    book.save(path)
    assert (
        "sheets 'Human readable' and 'Machine readable' differ"
        in lake.import_files(path).problems[0]
    )


def test_a_workbook_of_the_models_episodes_is_not_called_ground_truth(demo_lake, lake, tmp_path):
    report = demo_lake.export(tmp_path / "out", "xlsx")
    assert [line.path.name for line in report.files] == ["alg-ty-30fps.xlsx", "alg-wr-30fps.xlsx"]
    assert pd.read_excel(report.files[0].path, engine="openpyxl")["w0"].notna().all()
    renamed = report.files[0].path.rename(tmp_path / "mine.xlsx")
    assert "not a coder's labels" in lake.import_files(renamed).problems[0]


def test_odd_names_stay_text_in_every_output(odd, lake, tmp_path):
    for form in ("csv", "parquet", "xlsx"):
        odd.export(tmp_path / form, form)
    escaped = {"'=1+1", *ODD_NAMES[1:]}
    assert set(pd.read_csv(tmp_path / "csv" / "episodes.csv")["person"]) == escaped
    assert not any(",=1" in path.read_text() for path in (tmp_path / "csv").glob("*.csv"))
    assert set(pd.read_parquet(tmp_path / "parquet" / "episodes.parquet")["person"]) == set(
        ODD_NAMES
    )
    for sheet in openpyxl.load_workbook(tmp_path / "xlsx" / "gt-ty-30fps.xlsx"):
        cells = [cell for row in sheet for cell in row]
        assert set(ODD_NAMES) <= {cell.value for cell in cells} and "f" not in {
            c.data_type for c in cells
        }
    lake.import_files(tmp_path / "csv" / "labels.csv")
    assert set(lake.sql("FROM labels")["person"]) == set(ODD_NAMES)

    def printed(form):
        return aolme("ask", "who-typed-most", "--lake", odd.path, "--format", form).stdout

    assert {row["person"] for row in json.loads(printed("json"))} == set(ODD_NAMES)
    assert "\n'=1+1," in printed("csv") and "O'Neil <b>" in printed("table")
    assert set(odd.ask("student-over-time", person="O'Neil <b>")["person"]) == {"O'Neil <b>"}


def text_of(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_csv()
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as packed:
            return " ".join(packed.read(name).decode() for name in packed.namelist())
    return path.read_text()


@pytest.fixture(scope="module")
def identifying(demo_lake, tmp_path_factory):
    """Real names in a file's name, a folder, a roster, a coder, and a person of unknown role."""
    folder = tmp_path_factory.mktemp("Secretfolder")
    lake = Lake(shutil.copytree(demo_lake.path, folder / "lake"))
    lake.scan(write_video(folder / "Secretfile.mp4"))
    write(folder / "in" / "roster.csv", "name,role,student_code\nSecretkid,student,Secretkid4Z")
    first = "G-C9L1Z-Mar03-A-Tutor_q2_01-02.mp4"
    rows = [
        (first, "Secretkid"),
        (first, "Secretguest"),
        ("Secretfile.mp4", "seat-1"),
        ("Secretfile.mp4", "Secretguest"),
    ]
    text = "video,person,activity,start,end\n" + "".join(
        f"{v},{who},typing,0,2\n" for v, who in rows
    )
    write(folder / "in" / "Secretlabels.csv", text)
    assert lake.import_files(folder / "in", coder="Secretcoder", exhaustive=[(0, 3)]).problems == []
    return lake


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx", "elan", "boris"])
def test_deidentify_removes_real_names_file_names_and_paths(form, identifying, tmp_path):
    from aolme_lake.lake.schema import SESSION_TABLES

    tables = SESSION_TABLES if form in ("csv", "parquet") else ()
    texts = {}
    for hidden in (False, True):
        identifying.export(out := tmp_path / str(hidden), form, deidentify=hidden, tables=tables)
        texts[hidden] = " ".join(f"{path.name} {text_of(path)}" for path in out.iterdir()).lower()
    for private in ("tutor", "secret", "g-c9l1z", str(identifying.path.parents[1]).lower()):
        assert private in texts[False] and private not in texts[True], private
    assert "maple" in texts[True] and "facilitator-1" in texts[True]


def test_deidentified_exports_keep_the_figures_and_agree_with_each_other(identifying, tmp_path):
    identifying.export(tmp_path / "all", deidentify=True)
    identifying.export(tmp_path / "one", deidentify=True, date="2025-03-10")
    whole, one = (pd.read_csv(tmp_path / name / "episodes.csv") for name in ("all", "one"))
    assert set(tuples(one, "person start_s")) < set(tuples(whole, "person start_s"))
    totals = identifying.sql(
        "SELECT round(sum(duration_s), 2) AS s FROM episodes GROUP BY person_id"
    )
    assert sorted(whole.groupby("person_id")["duration_s"].sum().round(2)) == sorted(totals["s"])


def test_an_export_records_what_is_behind_it(identifying, tmp_path):
    result = aolme("export", tmp_path / "out", "--lake", identifying.path, "--date", "2025-03-03")
    assert result.returncode == 0, result.stderr
    record = json.loads((tmp_path / "out" / "provenance.json").read_text())
    typing = next(model for model in record["models"] if model["activity"] == "typing")
    assert typing["episodes"]["threshold"] == 0.5 and len(typing["videos"]) == 2
    assert (
        len(typing["classifier"]["weights_sha256"])
        == len(typing["detector"]["weights_sha256"])
        == 64
    )
    for path, listed in [
        (
            identifying.path.parent / "in" / "Secretlabels.csv",
            [each["sha256"] for each in record["imports"]],
        ),
        (tmp_path / "out" / "episodes.csv", record["files"].values()),
    ]:
        assert hashlib.sha256(path.read_bytes()).hexdigest() in listed


def test_an_export_never_overwrites_and_leaves_nothing_when_it_fails(coded, tmp_path):
    write(tmp_path / "out" / "mine.eaf", "a coder's work")
    with pytest.raises(AolmeError, match="never overwrites"):
        coded.export(tmp_path / "out", "elan")
    with pytest.raises(AolmeError, match="No session has these keys"):
        coded.export(tmp_path / "other", cohort=7)
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "mine.eaf"]


def test_an_excerpt_shows_the_episode_only_while_it_lasts(demo_lake, tmp_path):
    first = demo_lake.sql("FROM episodes WHERE video_id LIKE '%0303-c1-p01' ORDER BY start_s").iloc[
        0
    ]
    arguments = [
        "export",
        tmp_path / "out",
        "--format",
        "video",
        "--video",
        first.video_id,
        "--lake",
        demo_lake.path,
    ]
    assert "cannot be de-identified" in aolme(*arguments, "--deidentify").stderr
    assert aolme(*arguments, "--end", "0:04").returncode == 0
    with av.open(str(next((tmp_path / "out").glob("*.mp4")))) as file:
        images = [frame.to_ndarray(format="rgb24").astype(int) for frame in file.decode(video=0)]
    orange = [(abs(image - (213, 94, 0)).max(2) < 25).sum() for image in images]
    assert len(images) == 120 and 0.2 < first.start_s < 3
    assert orange[round(first.start_s * 30) + 2] > orange[round(first.start_s * 30) - 2] + 500


@pytest.mark.parametrize("form", ["elan", "boris"])
def test_deleting_every_episode_of_an_activity_in_another_tool_removes_them(
    form, own_copy, tmp_path
):
    lake, _ = own_copy
    (line,) = lake.export(tmp_path / "out", form, date="2025-03-10").files
    if form == "elan":
        tree = ElementTree.parse(line.path)
        for tier in tree.iter("TIER"):
            tier[:] = [] if "writing" in tier.get("TIER_ID") else tier
        tree.write(line.path)
    else:
        project = json.loads(line.path.read_text())
        for observation in project["observations"].values():
            observation["events"] = [each for each in observation["events"] if each[2] != "writing"]
        line.path.write_text(json.dumps(project))
    lake.import_files(line.path, exhaustive=True)
    left = lake.sql("SELECT DISTINCT activity, source FROM episodes WHERE day(date) = 10")
    assert tuples(left) == [("typing", "labels")]


def test_a_deidentified_map_has_no_real_name(identifying, tmp_path):
    identifying.export(tmp_path / "out", "html", deidentify=True)
    text = " ".join(f"{path.name} {path.read_text()}" for path in (tmp_path / "out").iterdir())
    assert "facilitator-1" in text and "Tutor" not in text and "Secret" not in text


@pytest.mark.parametrize("form", ["xlsx", "html"])
def test_a_large_export_is_shared_among_processes_and_comes_out_the_same(
    form, demo_lake, tmp_path, monkeypatch
):
    def contents(folder):
        paths = [line.path for line in demo_lake.export(tmp_path / folder, form).files]
        if form == "xlsx":
            return {path.name: pd.read_excel(path, engine="openpyxl").to_csv() for path in paths}
        return {
            path.name: re.findall(r"part \d, [\d:]+ to [\d:]+", path.read_text()) for path in paths
        }

    alone = contents("alone")
    monkeypatch.setattr("aolme_lake.answers.writers.EPISODES_WORTH_PROCESSES", 0)
    monkeypatch.setattr("aolme_lake.answers.writers.MAPS_PER_JOB", 1)
    assert contents("shared") == alone
    assert len(alone) == 2 and all(alone.values())


def test_an_export_whose_process_is_killed_says_why_and_leaves_nothing(
    demo_lake, tmp_path, monkeypatch
):
    client = os.getpid()

    def die(*_):
        assert os.getpid() != client
        os._exit(1)

    monkeypatch.setattr("aolme_lake.answers.writers.EPISODES_WORTH_PROCESSES", 0)
    monkeypatch.setattr("aolme_lake.answers.writers.write_workbook", die)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    with pytest.raises(AolmeError, match="lack of memory"):
        demo_lake.export(tmp_path / "out", "xlsx")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
