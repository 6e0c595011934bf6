"""One worker as the client sees it: asked to run something, and watched while it does."""

import asyncio
import pickle
import pkgutil
import platform
import uuid
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from distributed import Client, KilledWorker
from distributed.scheduler import NoValidWorkerError

from aolme_lake.cluster import on_worker
from aolme_lake.cluster.machine import GPU
from aolme_lake.cluster.on_worker import Ended, Needs

CRASHED = "its worker crashed, ran out of memory or was cut off"
RESTART_WITHIN_S = 5
LEAST_CHECK_PATIENCE_S = 300
"""Loading the models from a busy file server is slow, whatever the jobs' pace."""


class Lost(Exception):
    """The job crashed or hung its worker, or the worker left."""


class Worker:
    """Its methods run on the client's event loop."""

    def __init__(self, client: Client, address: str, facts: dict[str, Any]) -> None:
        self._client, self.address, self._has_nanny = client, address, bool(facts["nanny"])
        self.threads: int = facts["nthreads"]
        self.gpus: float = facts["resources"].get(GPU, 0)
        self.status: str = facts["status"]
        self.gone = asyncio.get_running_loop().create_future()
        self.busy_threads = 0
        self.is_checked = False
        self.fault: str | None = None
        """Why it is given no work."""

    @property
    def is_ready(self) -> bool:
        is_present = self.status == "running" and not self.gone.done()
        return is_present and self.is_checked and not self.fault

    def leave(self) -> None:
        if not self.gone.done():
            self.gone.set_result(None)

    async def check(self, needs: Needs, with_gpu: bool) -> Ended | None:
        """Sets `fault`."""
        ended = None
        try:
            if not (fault := await self._wrong_version()):
                function = f"{on_worker.__name__}:check_fitness"
                ended = await self.perform(function, needs, 1, with_gpu, LEAST_CHECK_PATIENCE_S)
                fault = ended.failure
        except Lost:
            await asyncio.wait([self.gone], timeout=1)  # It may simply have left.
            fault = "the scheduler cannot reach it. Check the firewall, and its own log."
        self.fault, self.is_checked = fault, True
        return ended

    async def _wrong_version(self) -> str | None:
        """Asked with Python's own functions, which every worker has."""
        for name, function, arguments, parts in (
            ("Python", platform.python_version, (), 2),
            ("aolme-lake", version, ("aolme-lake",), 9),
        ):
            try:
                theirs = await self._ask(LEAST_CHECK_PATIENCE_S, function, *arguments)
            except PackageNotFoundError:
                return "it has no aolme-lake. Install it there."
            ours = function(*arguments)  # type: ignore[operator]
            if theirs.split(".")[:parts] != ours.split(".")[:parts]:
                return f"it has {name} {theirs}, and this machine {ours}. Install the same."
        return None

    async def perform(
        self, function: str, job: object, threads: int, with_gpu: bool, patience_s: float | None
    ) -> Ended:
        """The task is tied to this worker, so Dask never tries a deadly job on the others."""
        key = f"{function.rpartition(':')[2]}-{uuid.uuid4().hex}"
        # A little under its share, so that rounding leaves room for every thread.
        share = {GPU: self.gpus * threads / (self.threads + 1e-6)} if with_gpu else None
        future = self._client.submit(
            _unpacking(),
            f"{on_worker.__name__}:perform",
            pickle.dumps((key, function, job, with_gpu)),
            key=key,
            workers=[self.address],
            resources=share,
            retries=0,
        )
        answer = asyncio.ensure_future(future)
        try:
            while not await self._ends(answer, patience_s and patience_s / 2):
                assert patience_s
                await self._check_pulse(key, patience_s)
            return pickle.loads(answer.result())
        except (KilledWorker, NoValidWorkerError, OSError):
            raise Lost(CRASHED) from None
        except ImportError as error:
            return Ended({}, "cpu", f"it lacks some code ({error}). Install the same there.")
        finally:
            answer.cancel()
            future.release()

    async def _ends(self, answer: asyncio.Future, within_s: float | None) -> bool:
        await asyncio.wait([answer, self.gone], timeout=within_s, return_when="FIRST_COMPLETED")
        if self.gone.done() and not answer.done():
            raise Lost(CRASHED)
        return answer.done()

    async def _check_pulse(self, key: str, patience_s: float) -> None:
        # A worker that is stuck in native code cannot even answer.
        still = await self._ask(patience_s, on_worker.standstill, key)
        if still and still[1] > patience_s:
            await self._give_up()
            raise Lost(f"it hung for {still[1]:.0f} s, in the stage `{still[0]}`")
        if not still and self.status == "paused":
            await self._give_up()
            raise Lost("its worker ran out of memory")

    async def _ask(self, within_s: float, function: Callable, *arguments: object) -> Any:
        answer = asyncio.ensure_future(
            self._client.run(function, *arguments, workers=[self.address])
        )
        try:
            if await self._ends(answer, within_s):
                return answer.result()[self.address]
            await self._give_up()
            raise Lost(f"its worker hung, and gave no answer for {within_s:.0f} s")
        except (OSError, KeyError):
            raise Lost(CRASHED) from None
        finally:
            answer.cancel()

    async def _give_up(self) -> None:
        """A thread cannot be stopped, but a nanny can put a new process in the worker's place."""
        self.leave()
        if self._has_nanny:
            with suppress(OSError, KeyError):
                await self._client.restart_workers(
                    [self.address], timeout=RESTART_WITHIN_S, raise_for_error=False
                )


def _unpacking() -> Callable[[str, bytes], bytes]:
    """It is sent by value and passes bytes, so the scheduler needs none of our code."""
    return lambda name, packed: pickle.dumps(pkgutil.resolve_name(name)(*pickle.loads(packed)))
