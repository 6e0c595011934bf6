"""A real scheduler and worker processes, which crash, hang, come, go and lack things."""

import json
import re
import shutil
import socket
import subprocess
from itertools import product

import psutil
import pytest

from aolme_lake import AolmeError
from aolme_lake.cluster import machine
from benchmarks.kills import MOMENTS, VICTIMS, Campaign
from benchmarks.rig import AOLME, CHECKOUT, Rig, wait_until
from tests.conftest import all_tables, aolme, assert_same_tables, write


def log_of(lake):
    return "".join(path.read_text() for path in sorted(lake.path.glob("runs/*.log")))


def workers_used(report):
    return set(re.findall(r"took .* on (\S+)", report.log.read_text()))


def address_of(rig, worker):
    return re.search(r"Start worker at: +(\S+)", rig.output(worker))[1]


def test_kills_at_seeded_moments_and_inside_publishing_lose_and_double_nothing(toys, tmp_path):
    videos, pipeline, _ = toys
    with Rig() as rig:
        campaign = Campaign(rig, videos, str(pipeline), tmp_path, seed=3)
        campaign.carry_out(kills := list(product(VICTIMS, MOMENTS[::2])))
    assert sorted(campaign.kills.elements()) == sorted(kills) and campaign.readings > 10


def test_chunks_that_crash_or_hang_cost_no_other_and_a_rerun_takes_only_those(
    toys, rig, lake, tmp_path
):
    videos, pipeline, undisturbed = toys
    trouble = {"63": "crash", "123": "hang", "183": "raise"}
    orders = write(tmp_path / "trouble.json", json.dumps(trouble))
    rig.add_plain_worker("--nworkers", 2, "--nthreads", 2)
    options = {"pipeline": pipeline, "scheduler": rig.address, "chunk_minutes": 1}

    report = lake.run(videos, patience_minutes=0.03, **options)
    assert report.decoded_s == 5 * 60 and len(report.problems) == 2
    status = lake.status()
    assert list(status["state"]) == ["failed", "failed", "done", "done"]
    assert "from 60 to 120 s: its worker crashed" in status["why"][0]
    assert re.search("from 0 to 60 s: it hung .*`classifying`.*120 s: division", status["why"][1])
    assert 2 <= orders.with_suffix(".tries").read_text().split().count("63") <= 3
    assert set(lake.check()["level"]) == {"gap"}

    orders.unlink()
    assert lake.run(videos, **options).decoded_s == 3 * 60
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


def test_a_local_worker_stuck_in_native_code_is_replaced(toys, lake, tmp_path, monkeypatch):
    videos, pipeline, undisturbed = toys
    orders = write(tmp_path / "trouble.json", '{"3": "hang with the lock"}')
    monkeypatch.setenv("TROUBLE", str(orders))
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    run = subprocess.Popen(
        [AOLME, "run", videos, "--lake", lake.path, "--pipeline", pipeline, "--workers=1",
         "--patience-minutes=0.03"], stderr=subprocess.PIPE, text=True,
    )  # fmt: skip
    wait_until(orders.with_suffix(".tries").exists)
    orders.unlink()
    _, said = run.communicate(timeout=120)
    assert run.returncode == 0 and "Traceback" not in said
    assert "tried again, alone: its worker hung" in log_of(lake)
    assert re.search(r"Time: .*decoding \d+%.* Log: ", said)
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


def test_workers_leave_and_join_and_sessions_appear_as_they_finish(toys, rig, lake, tmp_path):
    videos, pipeline, undisturbed = toys
    orders = write(tmp_path / "trouble.json", '{"243": "hang"}')
    first = rig.add_workers(1)
    run = rig.start(
        AOLME,
        "run",
        videos,
        "--lake",
        lake.path,
        "--pipeline",
        pipeline,
        "--scheduler",
        rig.address,
    )
    wait_until(lambda: "Published" in log_of(lake) and orders.with_suffix(".tries").exists())
    processes = [psutil.Process(first.pid), *rig.worker_processes()]
    assert {own.laddr.ip for each in processes for own in each.net_connections()} == {"127.0.0.1"}
    assert lake.sql("SELECT DISTINCT date FROM episodes").size == 1
    for rival in (lambda: lake.run(videos), lambda: lake.import_files(videos / "video_roi.csv")):
        with pytest.raises(AolmeError, match="Another run"):
            rival()
    orders.unlink()
    first.terminate()
    first.wait(30)
    rig.add_workers(1)
    assert run.wait(60) == 0
    assert len(set(re.findall(r"took .* on (\S+)", log_of(lake)))) == 2
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


def test_unfit_workers_are_named_and_get_no_work(toys, rig, lake, tmp_path, own_mounts):
    videos, pipeline, undisturbed = toys
    lake.scan(videos)
    for hidden in (videos, lake.path):
        hiding = "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden
        rig.add_workers(1, [*own_mounts, *hiding])
    write(tmp_path / "old" / "aolme_lake-0.1.0.dist-info" / "METADATA", "Version: 0.1.0\n")
    rig.add_workers(1, PYTHONPATH=str(tmp_path / "old"))
    shutil.copytree(CHECKOUT / "aolme_lake", patched := tmp_path / "patched" / "aolme_lake")
    write(patched / "patch.py", "# A local change.")
    rig.add_plain_worker("--no-nanny", PYTHONPATH=f"{patched.parent}:{CHECKOUT}")
    causes = ["cannot read .*mp4", "cannot reach .* the lake", "has aolme-lake 0.1.0", "other code"]

    with pytest.raises(AolmeError, match="No worker can take") as refusal:
        lake.run(videos, pipeline=pipeline, scheduler=rig.address)
    assert all(re.search(rf"tcp://\S+: it [^:]*{cause}", str(refusal.value)) for cause in causes)

    rig.add_workers(1)
    said = []
    report = lake.run(videos, pipeline=pipeline, scheduler=rig.address, on_message=said.append)
    assert len(said) == 4 and all("gets no work" in line for line in said)
    assert len(workers_used(report)) == 1 and report.problems == []
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


def test_a_worker_that_loses_its_drive_is_set_aside(toys, rig, lake, tmp_path, own_mounts):
    videos, pipeline, undisturbed = toys
    write(tmp_path / "trouble.json", '{"pause_s": 0.02}')
    unlucky, said = rig.add_workers(1, own_mounts), []
    rig.add_workers(1)

    def unmount(done_s, _):
        if done_s == 60:
            hiding = "mount", "-t", "tmpfs", "none", videos
            subprocess.run(["nsenter", "--mount", f"--target={unlucky.pid}", *hiding], check=True)

    options = {"scheduler": rig.address, "chunk_minutes": 1, "on_message": said.append}
    assert lake.run(videos, pipeline=pipeline, on_progress=unmount, **options).problems == []
    assert ["gets no work: it cannot read" in line for line in said] == [True]
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


def test_heavy_work_goes_to_gpu_workers_and_light_work_to_all(toys, rig, lake, tmp_path):
    videos, light, _ = toys
    write(tmp_path / "trouble.json", '{"pause_s": 0.01}')
    heavy = write(tmp_path / "heavy.toml", f'extends = "{light}"\ndetector.heavy = true')
    cpu = address_of(rig, rig.add_plain_worker("--nthreads", 1))

    def run(pipeline, **options):
        shutil.rmtree(lake.path, ignore_errors=True)
        return lake.run(videos, pipeline=pipeline, scheduler=rig.address, **options)

    with pytest.raises(AolmeError, match=f"No worker can take this work. {cpu}: no GPU"):
        run(light, device="cuda")
    assert workers_used(run(heavy)) == {cpu}
    options = "--nthreads", 3, "--resources", "GPU=1"
    gpu = address_of(rig, rig.add_plain_worker(*options, CUDA_VISIBLE_DEVICES=""))
    report = run(heavy)
    assert workers_used(report) == {gpu}
    assert any("declares a GPU, but torch finds none" in note for note in report.notes)
    assert workers_used(run(light)) == {cpu, gpu}


def test_a_machine_gets_a_process_for_each_gpu_and_each_core_left(tmp_path, monkeypatch):
    write(tmp_path / "nvidia-smi", "#!/bin/sh\necho GPU-a; echo GPU-b").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def processes(cores, device=None, **options):
        settings = machine.worker_settings(cores, machine.usable_gpus(device)[0], **options)
        return [(own["nthreads"], own["env"].get("CUDA_VISIBLE_DEVICES")) for own in settings]

    assert processes(10) == [(4, "GPU-a"), (4, "GPU-b"), (1, ""), (1, "")]
    assert processes(12, only_gpus=True) == [(6, "GPU-a"), (6, "GPU-b")]
    assert processes(1) == [(1, "GPU-a")]
    assert processes(2, "cpu") == [(1, None)] * 2
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert processes(5) == [(4, "1"), (1, "")]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(AolmeError, match="no NVIDIA GPU"):
        processes(2, "cuda")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tcp://0.0.0.0:{port}", "has no TLS"),
        ("tls://127.0.0.1:{port}", "needs certificates"),
        ("tcp://127.0.0.1:port", "no scheduler's address"),
    ],
)
def test_a_worker_refuses_an_unsafe_or_wrong_address(address, message):
    with socket.create_server(("127.0.0.1", 0)) as own:
        result = aolme("worker", address.format(port=own.getsockname()[1]))
    assert result.returncode == 2 and message in result.stderr
