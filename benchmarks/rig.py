"""A real scheduler and its workers as processes of their own, for killing and cutting off."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

AOLME, DASK = (str(Path(sys.executable).with_name(name)) for name in ("aolme", "dask"))
CHECKOUT = Path(__file__).parents[1]
WITHIN_S = 90


def wait_until(condition: Callable[[], object], pause_s: float = 0.02) -> None:
    deadline = time.monotonic() + WITHIN_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true")
        time.sleep(pause_s)


class Rig:
    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="aolme-rig-")
        self._environment = {
            **os.environ,
            "PYTHONPATH": str(CHECKOUT),
            # A killed process leaves its temporary files.
            "TMPDIR": self._scratch.name,
            **(environment or {}),
        }
        self._started: list[subprocess.Popen] = []
        self._workers: list[subprocess.Popen] = []
        self.address = ""

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.kill_all()
        for process in self._started[-8:] if error else ():
            print(process.args, self.output(process)[-3000:], sep="\n")
        self._scratch.cleanup()

    def start(self, *command: object, **environment: str) -> subprocess.Popen:
        with Path(self._scratch.name, f"{len(self._started)}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                env=self._environment | environment,
                stdout=log,
                stderr=log,
                cwd=self._scratch.name,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    def output(self, process: subprocess.Popen) -> str:
        return Path(self._scratch.name, f"{self._started.index(process)}.log").read_text("utf-8")

    def start_scheduler(
        self, host: str = "127.0.0.1", protocol: str = "tcp", prefix: Sequence[str] = ()
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"{protocol}://{host}:{probe.getsockname()[1]}"
        options = "--host", self.address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        # Without the checkout on its path, since a scheduler needs no plugin.
        self.scheduler = self.start(*prefix, DASK, "scheduler", *options, PYTHONPATH="")
        wait_until(lambda: "Scheduler at" in self.output(self.scheduler))

    def add_workers(
        self, count: int, prefix: Sequence[str] = (), **environment: str
    ) -> subprocess.Popen:
        command = *prefix, AOLME, "worker", self.address, "--workers", count
        self._workers.append(process := self.start(*command, **environment))
        wait_until(lambda: "Joined" in self.output(process) or process.poll() is not None)
        return process

    def add_plain_worker(self, *options: object, **environment: str) -> subprocess.Popen:
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        process = self.start(DASK, "worker", self.address, *local, *options, **environment)
        wait_until(lambda: "Registered to" in self.output(process))
        return process

    def worker_processes(self) -> list[psutil.Process]:
        """Those that do the work, not their nannies."""
        found = []
        for process in self._workers:
            with suppress(psutil.Error):
                children = psutil.Process(process.pid).children()
                found += [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        return found

    def kill(self, process: subprocess.Popen) -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def kill_all(self) -> None:
        for process in self._started:
            if process.returncode is None:
                self.kill(process)
