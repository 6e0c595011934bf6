"""Three network hosts on this machine, set up as docs/cluster.md says, and a cable pulled."""

import os
import re
import shutil
import subprocess

import pytest

from benchmarks.rig import AOLME, CHECKOUT, Rig, wait_until
from tests.conftest import all_tables, assert_same_tables, write

HEAD = "10.77.0.1"
# The least that Dask allows. Its own half minute would only make the test slower.
QUICK = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "11s"}


def ip(host, words):
    subprocess.run(["ip", "-n", host, *words.split()], check=True)


@pytest.fixture
def hosts():
    names = [f"aolme-{os.getpid()}-{name}" for name in ("head", "steady", "cut")]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]]).returncode:
        pytest.skip("this user may not make network namespaces, or `ip` is absent")
    try:
        for words in ("link add lan type bridge", f"addr add {HEAD}/24 dev lan", "link set lan up"):
            ip(names[0], words)
        for number, name in enumerate(names[1:], 2):
            subprocess.run(["ip", "netns", "add", name], check=True)
            ip(names[0], f"link add to{number} type veth peer name cable netns {name}")
            ip(names[0], f"link set to{number} master lan up")
            ip(name, f"addr add 10.77.0.{number}/24 dev cable")
            ip(name, "link set cable up")
        for name in names:
            ip(name, "link set lo up")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_a_run_over_tls_outlives_a_worker_that_is_cut_off(hosts, toys, lake, tmp_path):
    videos, pipeline, undisturbed = toys
    head, steady, cut = (["ip", "netns", "exec", name] for name in hosts)
    manual = (CHECKOUT / "docs" / "cluster.md").read_text()
    (making_a_key,) = re.findall(r"```sh\n(mkdir.*?)```", manual, re.DOTALL)
    for home in ("home", "stranger"):
        environment = os.environ | {"HOME": str(tmp_path / home)}
        subprocess.run(["sh", "-ec", making_a_key], env=environment, check=True)
    orders = write(tmp_path / "trouble.json", '{"3": "hang"}')

    with Rig(QUICK | {"HOME": str(tmp_path / "home"), "TROUBLE": str(orders)}) as rig:
        rig.start_scheduler(HEAD, "tls", head)
        unlucky = rig.add_workers(1, cut)
        command = AOLME, "run", videos, "--pipeline", pipeline, "--scheduler", rig.address
        run = rig.start(*head, *command, "--lake", lake.path)
        stranger = rig.start(*steady, *command, HOME=str(tmp_path / "stranger"))
        wait_until(orders.with_suffix(".tries").exists)
        orders.unlink()
        ip(hosts[0], "link set to3 down")
        rig.add_workers(1, steady)
        assert run.wait(120) == 0, rig.output(run)
        assert stranger.wait(30) == 2 and "certificates" in rig.output(stranger)
        wait_until(lambda: "Trying to join it again" in rig.output(unlucky))
        ip(hosts[0], "link set to3 up")
        wait_until(lambda: rig.output(unlucky).count("Joined") == 2)

    log = max(lake.path.glob("runs/*.log")).read_text()
    assert re.search(r"tried again, alone: .*cut off \(tls://10.77.0.3:", log)
    assert set(re.findall(r"took .* on (\S+):\d+", log)) == {"tls://10.77.0.2"}
    assert_same_tables(all_tables(lake), all_tables(undisturbed))
