import io
import json
import os
import signal
import subprocess
import sys
import time

import cv2
import pandas as pd
import psutil
import pytest

from aolme_lake import Lake
from tests.conftest import AOLME, aolme
from tests.videos import write_video


def test_the_demo_answers_and_says_that_it_is_drawn(demo_folder):
    folder, demo = demo_folder
    assert demo.returncode == 0, demo.stderr
    assert "not real footage" in demo.stderr
    assert "who-typed-most" in demo.stdout and "facilitator" in demo.stdout
    assert [path.name for path in folder.iterdir()] == ["aolme-demo"]


def test_each_format_gives_the_same_rows(demo_lake):
    def ask(form):
        return aolme("ask", "who-typed-most", "--lake", demo_lake.path, "--format", form).stdout

    records, rows = json.loads(ask("json")), pd.read_csv(io.StringIO(ask("csv")))
    assert list(rows.columns[:4]) == ["person", "role", "minutes", "share"]
    assert [record["minutes"] for record in records] == list(rows["minutes"])
    assert [line.split()[0] for line in ask("table").splitlines()[2:]] == list(rows["person"])


def test_text_stays_text_and_dates_stay_dates(demo_lake):
    query = "SELECT '=1+1', -2, chr(27) || '[2J', min(date) AS d, count(*) AS d FROM videos"
    printed = {
        form: aolme("sql", query, "--lake", demo_lake.path, "--format", form).stdout
        for form in ("csv", "json", "table")
    }
    assert printed["csv"].splitlines()[1].startswith("'=1+1,-2,")
    assert json.loads(printed["json"])[0]["d"] == "2025-03-03"
    assert "\x1b" not in printed["table"] and "2025-03-03" in printed["table"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", "SELECT 1"], "There is no lake"),
        (["run", "nowhere"], "does not exist"),
        (["run", ".", "--pipeline", "slow"], "no pipeline 'slow'"),
        (["ask", "who-typed-most", "--date", "16/03/17"], "2017-03-16"),
    ],
)
def test_a_wrong_call_exits_with_2_and_one_line(arguments, message, tmp_path):
    result = aolme(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr


def test_a_bad_input_exits_with_1(tmp_path):
    write_video(tmp_path / "good.mp4")
    (tmp_path / "bad.mp4").touch()
    result = aolme("scan", ".", "--format", "csv", cwd=tmp_path)
    assert result.returncode == 1
    assert "bad.mp4: the file is empty" in result.stderr
    assert list(pd.read_csv(io.StringIO(result.stdout))["state"]) == ["unreadable", "pending"]


@pytest.mark.parametrize("command", [["sql", "SELECT 1"], ["ask", "who-typed-most"], ["status"]])
def test_queries_import_no_model_and_no_cluster(command, demo_lake):
    arguments = [sys.executable, "-X", "importtime", AOLME, *command, "--lake", demo_lake.path]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "onnxruntime", "distributed", "av", "cv2"}


def test_a_run_starts_no_library_s_telemetry(tmp_path):
    """ONNX Runtime's would keep its queue in the home folder. It stays off if it sees a CI."""
    (home := tmp_path / "home").mkdir()
    command = [AOLME, "run", write_video(tmp_path / "v.mp4"), "--lake", tmp_path / "lake"]
    subprocess.run(command, env={"HOME": str(home), "PATH": os.environ["PATH"]}, check=True)
    assert list(home.iterdir()) == []


def test_a_script_needs_no_main_guard(tmp_path):
    write_video(tmp_path / "v.mp4")
    (tmp_path / "script.py").write_text(
        "from aolme_lake import Lake\nprint(Lake().run('v.mp4').decoded_s)"
    )
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (result.stdout, result.stderr) == ("4.0\n", "")


def test_a_run_listens_on_loopback_only_and_ctrl_c_stops_it_cleanly(tmp_path):
    write_video(tmp_path / "v.mp4", 60 * 8, fps=2)
    run = subprocess.Popen(
        [AOLME, "run", "v.mp4"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while not list(tmp_path.glob("lake/checkpoints/*/scores*/*.parquet")):
        assert run.poll() is None
        time.sleep(0.05)
    processes = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    addresses = {socket.laddr.ip for each in processes for socket in each.net_connections()}
    os.killpg(run.pid, signal.SIGINT)
    _, printed = run.communicate(timeout=60)

    assert addresses == {"127.0.0.1"}
    assert run.returncode == 130
    assert [line for line in printed.splitlines() if not line.startswith("Analysing")] == [
        "Stopped. Finished work is kept: give the same command to go on."
    ]
    _, alive = psutil.wait_procs(processes, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert 0 < Lake(tmp_path / "lake").run(tmp_path / "v.mp4").decoded_s < 60 * 8


def test_a_snapshot_shows_the_episode_under_way(demo_lake, tmp_path):
    episode = demo_lake.sql("FROM episodes ORDER BY duration_s DESC").iloc[0]
    moment = (episode["start_s"] + episode["end_s"]) / 2
    aolme("snapshot", episode["file_name"], "--at", moment, "--lake", demo_lake.path, cwd=tmp_path)
    picture = cv2.imread(str(tmp_path / "snapshot.png"))
    assert picture.shape == (480, 858, 3)
    assert (picture == (0, 94, 213)).all(2).sum() > 200
