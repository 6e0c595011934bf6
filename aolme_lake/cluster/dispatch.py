"""Feeding jobs to workers, one to a thread, so that it is known which job brought a worker down.

This runs on the client's event loop, and so goes on while the caller publishes.
"""

import asyncio
import errno
import os
import queue
import tempfile
from collections import deque
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Generic

from distributed import Client
from distributed.client import ClosedClientError, FutureCancelledError

from aolme_lake.cluster.connect import connect
from aolme_lake.cluster.crew import Crew
from aolme_lake.cluster.on_worker import Ended
from aolme_lake.cluster.options import ClusterOptions
from aolme_lake.cluster.work import Job, Outcome, Voice, Work
from aolme_lake.cluster.worker import Lost, Worker
from aolme_lake.errors import Stopped
from aolme_lake.lake.files import UNFINISHED, require_lake

TRIES = 3
"""Workers also leave for reasons of their own, so a job's second loss may be chance."""
ROLL_EVERY_S = 0.25


class Cluster:
    """It connects when it is first given work."""

    def __init__(self, options: ClusterOptions, voice: Voice, most_jobs: int = 10**6) -> None:
        self.options, self._voice, self._most_jobs = options, voice, most_jobs
        self._stack = ExitStack()
        self._client: Client | None = None

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @contextmanager
    def doing(self, work: Work[Job]) -> Iterator[Iterator[Outcome[Job]]]:
        """The work begins at once. Each job's outcome comes as it ends."""
        client = self._client = self._client or self._stack.enter_context(
            connect(self.options, self._voice.say, self._most_jobs, work.is_heavy)
        )
        handle, witness = tempfile.mkstemp(UNFINISHED, ".", work.root)
        os.close(handle)
        dispatcher = _Dispatcher(client, work, self.options, Path(witness), self._voice)
        client.sync(dispatcher.begin)
        try:
            yield dispatcher.outcomes()
        finally:
            assert client.loop
            client.loop.add_callback(dispatcher.end)
            with suppress(OSError):
                Path(witness).unlink()


class _Dispatcher(Generic[Job]):
    def __init__(
        self, client: Client, work: Work[Job], options: ClusterOptions, witness: Path, voice: Voice
    ) -> None:
        self._client, self._work, self._options, self._voice = client, work, options, voice
        self._crew = Crew(client, work, options, witness, voice, self._start)
        self._fresh = iter(work.jobs(lambda: sum(w.threads for w in self._crew.ready()) or 1))
        self._again: deque[tuple[Job, int]] = deque()
        """Each with the tries that it has had."""
        self._under_way, self._has_begun, self._is_over = 0, False, False
        self._tasks: set[asyncio.Task] = set()
        self._told: queue.SimpleQueue[Outcome[Job] | BaseException | None] = queue.SimpleQueue()

    def outcomes(self) -> Iterator[Outcome[Job]]:
        while (told := self._told.get()) is not None:
            if isinstance(told, BaseException):
                raise told
            yield told

    async def begin(self) -> None:
        self._start(self._watch())

    def end(self, error: BaseException | None = None) -> None:
        self._is_over = True
        self._told.put(error)
        for task in self._tasks:
            task.cancel()

    def _start(self, step: Coroutine) -> None:
        self._tasks.add(task := asyncio.create_task(step))
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task) -> None:
        self._tasks.discard(task)
        error = asyncio.CancelledError() if task.cancelled() else task.exception()
        if self._is_over:
            return
        if error is None:
            self._hand_out()
        elif self._client.status != "running" or isinstance(
            error, asyncio.CancelledError | FutureCancelledError | ClosedClientError
        ):
            self.end(Stopped("The Dask scheduler went away. Start it and its workers again."))
        else:
            self.end(error)

    async def _watch(self) -> None:
        while True:
            try:
                await self._crew.take_roll()
            except OSError:
                raise ClosedClientError from None
            self._hand_out()
            self._crew.insist(bool(self._under_way))
            await asyncio.sleep(ROLL_EVERY_S)

    def _hand_out(self) -> None:
        if self._has_begun and not (self._under_way or self._again):
            # Whether it is over must not wait for a worker: the last job may have cost the last.
            if (last := next(self._fresh, None)) is None:
                return self.end()
            self._again.append((last, 0))
        for worker in self._crew.ready():
            self._has_begun = True
            while not self._is_over and worker.busy_threads < worker.threads:
                if self._again and worker.busy_threads:
                    break  # A retry waits for a whole worker, so that it can harm no other job.
                job, tries = self._again.popleft() if self._again else (next(self._fresh, None), 0)
                if job is None:
                    return
                threads = worker.threads if tries or self._work.is_training else 1
                worker.busy_threads += threads
                self._under_way += 1
                self._start(self._attempt(job, tries + 1, worker, threads))

    async def _attempt(self, job: Job, tries: int, worker: Worker, threads: int) -> None:
        work = self._work
        patience_s = None if work.is_training else self._options.patience_minutes * 60
        try:
            ended = await worker.perform(
                work.function, job, threads, self._crew.uses_gpu(worker), patience_s
            )
        except Lost as lost:
            ended = Ended({}, "cpu", str(lost), may_pass=True)
        may_pass = ended.failure is not None and await self._may_pass(job, ended, worker)
        if may_pass and tries < TRIES:
            self._voice.log(f"{job} will be tried again, alone: {ended.failure} ({worker.address})")
            self._again.append((job, tries))
        else:
            failure = ended.failure and ended.failure + f" (tried {tries} times)" * (tries > 1)
            self._told.put(Outcome(job, failure, ended.stage_s, worker.address, ended.device))
        worker.busy_threads -= threads
        self._under_way -= 1

    async def _may_pass(self, job: Job, ended: Ended, worker: Worker) -> bool:
        """Whether the fault may lie with the worker. Raises if it lies with a drive."""
        if ended.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(ended.errno, ended.failure)
        await asyncio.to_thread(require_lake, self._work.root)
        await asyncio.to_thread(self._work.check_drives, job)
        video = getattr(job, "video", None)
        if video and not await asyncio.to_thread(video.is_unchanged):
            return False
        if worker.is_ready:
            # One that has lost a drive would otherwise fail all the jobs in moments.
            await self._crew.check(worker, video)
        return ended.may_pass or bool(worker.fault)
