"""Workers, the scheduler and the client killed during runs: `python -m benchmarks.kills`.

Each run is given again until it ends. Its tables must then equal an undisturbed run's, and a
reader who asks throughout must only ever see each video wholly before or after its analysis.
"""

import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice, product
from pathlib import Path

import pandas as pd
import psutil
import typer
from pandas.testing import assert_frame_equal

from aolme_lake import Lake
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.schema import TABLES
from aolme_lake.lake.store import Store
from benchmarks.rig import AOLME, Rig, wait_until
from benchmarks.small_corpus import write_corpus

VICTIMS = ("worker", "scheduler", "client")
MOMENTS = ("at random", "staging", "committed")
"""The last two are the steps of a publish, by the folder that each leaves in the lake."""
Kill = tuple[str, str]
STATES = (
    "SELECT video_id, list((name, content) ORDER BY name)::VARCHAR AS state FROM ("
    + " UNION ALL ".join(
        f"SELECT video_id, '{name}' AS name, (count(*), sum(hash(t))) AS content "
        f"FROM {name} t GROUP BY video_id"
        for name in ("videos", "detections", "scores", "episodes", "model_episodes", "coverage")
    )
    + ") GROUP BY video_id"
)
SUMS_THAT_DIFFER = """
    SELECT * FROM (SELECT date, person, sum(duration_s) AS s FROM episodes GROUP BY ALL)
    FULL JOIN (SELECT date, person, sum(active_s) AS own FROM participation GROUP BY ALL)
    USING (date, person) WHERE abs(coalesce(s, 0) - coalesce(own, 0)) > 0.01"""


def all_tables(lake: Lake) -> dict[str, pd.DataFrame]:
    """All but `imports`, which tells when and from where."""
    names = [table for table in TABLES if table != "imports"]
    queries = [
        (f"SELECT COLUMNS(lambda c: c <> 'import_id') FROM {name} ORDER BY ALL", None)
        for name in names
    ]
    return dict(zip(names, select_all(Store.open(lake.path), queries, Chosen()), strict=True))


def assert_same_tables(first: dict[str, pd.DataFrame], second: dict[str, pd.DataFrame]) -> None:
    for table, rows in first.items():
        assert_frame_equal(rows, second[table], check_exact=True, obj=table)


def _states(lake: Lake) -> set[tuple]:
    queries = [(STATES, None), (SUMS_THAT_DIFFER, None)]
    states, differing = select_all(Store.open(lake.path), queries, Chosen())
    return {tuple(row) for rows in (states, differing) for row in rows.itertuples(index=False)}


class Campaign:
    def __init__(self, rig: Rig, videos: Path, pipeline: str, scratch: Path, seed: int) -> None:
        self._rig, self._videos, self._pipeline, self._scratch = rig, videos, pipeline, scratch
        self._random = random.Random(seed)
        self.kills, self.runs, self.readings = Counter[Kill](), 0, 0
        self._start_cluster()
        undisturbed = Lake(scratch / "undisturbed")
        undisturbed.scan(videos)
        self._whole_states = _states(undisturbed)
        started = time.monotonic()
        assert self._run(undisturbed).wait() == 0
        self._run_s = time.monotonic() - started
        self._whole_states |= _states(undisturbed)
        self._tables = all_tables(undisturbed)
        assert len(self._tables["episodes"])

    def carry_out(self, kills: Sequence[Kill]) -> None:
        """A new lake is begun whenever one is finished before the kills are."""
        left = list(kills)
        while left:
            self.runs += 1
            Store.create((lake := Lake(self._scratch / f"lake-{self.runs}")).path)
            with self._being_read(lake):
                while not self._run_and_kill(lake, left):
                    pass
            assert_same_tables(self._tables, all_tables(lake))
            assert (findings := lake.check()).empty, findings.to_string()

    def _run_and_kill(self, lake: Lake, left: list[Kill]) -> bool:
        """Whether the run came to its end."""
        client = self._run(lake)
        while left and self._hold_at(left[0][1], client, lake.path):
            victim, _ = kill = left.pop(0)
            self.kills[kill] += 1
            if victim == "client":
                self._rig.kill(client)
                return False
            if victim == "scheduler":
                self._rig.kill(self._rig.scheduler)
                client.send_signal(signal.SIGCONT)
                code, said = client.wait(60), self._rig.output(client)
                assert code == 0 or "scheduler" in said.splitlines()[-1], said
                assert "Traceback" not in said, said
                self._start_cluster()
                return code == 0
            wait_until(self._rig.worker_processes)
            with suppress(psutil.NoSuchProcess):
                self._random.choice(self._rig.worker_processes()).kill()
            client.send_signal(signal.SIGCONT)
        code, said = client.wait(), self._rig.output(client)
        # A chunk that was unlucky three times waits for the rerun.
        assert code == 0 or "tried 3 times" in said, said
        return code == 0

    def _hold_at(self, moment: str, client: subprocess.Popen, root: Path) -> bool:
        """Freeze the client at that moment. False if it ends first."""
        due_at = time.monotonic() + self._random.uniform(0.1, 0.9) * self._run_s
        to_pass, folder = self._random.randrange(4), root / moment
        # What the last kill left is no publish of this client's.
        wait_until(lambda: not folder.exists() or client.poll() is not None, 0.001)
        while client.poll() is None:
            if moment == "at random":
                time.sleep(0.01)
                if time.monotonic() > due_at:
                    client.send_signal(signal.SIGSTOP)
                    return client.poll() is None
            elif not folder.exists():
                time.sleep(0.0002)
            elif (to_pass := to_pass - 1) >= 0:
                wait_until(lambda: not folder.exists() or client.poll() is not None, 0.001)
            else:
                client.send_signal(signal.SIGSTOP)
                time.sleep(0.01)
                if folder.exists():
                    return True
                client.send_signal(signal.SIGCONT)
        return False

    @contextmanager
    def _being_read(self, lake: Lake) -> Iterator[None]:
        is_over, faults = threading.Event(), list[object]()

        def read() -> None:
            while not is_over.wait(0.1):
                try:
                    faults.extend(_states(lake) - self._whole_states)
                except Exception as error:
                    faults.append(error)
                self.readings += 1

        (reader := threading.Thread(target=read, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
        reader.join()
        assert not faults, faults[0]

    def _start_cluster(self) -> None:
        self._rig.kill_all()
        self._rig.start_scheduler()
        self._rig.add_workers(2)

    def _run(self, lake: Lake) -> subprocess.Popen:
        return self._rig.start(
            AOLME, "run", self._videos, "--lake", lake.path, "--pipeline", self._pipeline,
            "--scheduler", self._rig.address, "--chunk-minutes", 1,
        )  # fmt: skip


def main(kills: int = 100, seed: int = 1) -> None:
    with tempfile.TemporaryDirectory() as scratch, Rig() as rig:
        videos = write_corpus(Path(scratch, "videos"), count=3, parts=2, seconds=100)
        campaign = Campaign(rig, videos, "fast", Path(scratch), seed)
        plan = list(islice(cycle(product(VICTIMS, MOMENTS)), kills))
        random.Random(seed).shuffle(plan)
        campaign.carry_out(plan)
    print(pd.Series(campaign.kills).unstack())
    print(
        f"{campaign.kills.total()} kills over {campaign.runs} lakes: each equals the undisturbed "
        f"one, and none of {campaign.readings} readings saw a part of a publish."
    )


if __name__ == "__main__":
    typer.run(main)
