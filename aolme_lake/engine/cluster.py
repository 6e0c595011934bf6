"""A Dask cluster for the length of a run, and chunks fed to it a few at a time."""

import logging
import pkgutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from multiprocessing import resource_tracker
from types import ModuleType
from typing import TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT

from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.engine.plan import Chunk
from aolme_lake.errors import AolmeError

Job = TypeVar("Job")
ANALYSE = "aolme_lake.engine.analyse"
LOOPBACK = "127.0.0.1"
IN_FLIGHT_PER_THREAD = 2
CONNECT_TIMEOUT_S = 15
MEMORY_PER_WORKER = 1 << 30
LOCAL_SETTINGS = {
    # The thread budget is one per worker. These pools read it at start-up; PyAV, OpenCV and ONNX
    # Runtime are each told where they are used.
    "distributed.nanny.pre-spawn-environ": {
        "OMP_NUM_THREADS": 1,
        "MKL_NUM_THREADS": 1,
        "OPENBLAS_NUM_THREADS": 1,
        "OPENCV_FOR_THREADS_NUM": 1,
        "ARROW_IO_THREADS": 1,
        # Dask's default hands each freed frame back to the system, only to ask for it again.
        "MALLOC_TRIM_THRESHOLD_": 1 << 28,
        "MALLOC_MMAP_THRESHOLD_": 1 << 25,
    },
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


def default_workers() -> int:
    """One per core, as far as memory allows. Dask's counts respect a container's limits."""
    return max(min(CPU_COUNT, MEMORY_LIMIT // MEMORY_PER_WORKER), 1)


@contextmanager
def connect(workers: int, scheduler: str | None) -> Iterator[Client]:
    """The cluster at `scheduler`, or a local one that listens on loopback only."""
    with ExitStack() as stack:
        if scheduler:
            try:
                client = stack.enter_context(
                    Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
                )
                client.wait_for_workers(1, CONNECT_TIMEOUT_S)
            except (OSError, ValueError) as error:
                raise AolmeError(
                    f"No Dask workers answer at {scheduler} ({error}). "
                    "Start the scheduler and its workers first."
                ) from None
        else:
            stack.enter_context(dask.config.set(LOCAL_SETTINGS))
            stack.enter_context(_main_module_hidden())
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="aolme-"))
            with _interrupt_held_back():
                cluster = stack.enter_context(
                    LocalCluster(
                        n_workers=workers,
                        threads_per_worker=1,
                        host=LOOPBACK,
                        dashboard_address=None,
                        # Even with no dashboard there is a web server, by default on every address.
                        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
                        silence_logs=logging.CRITICAL,
                        local_directory=scratch,
                        memory_limit=0,
                    )
                )
                client = stack.enter_context(Client(cluster, set_as_default=False))
        yield client


@contextmanager
def on_demand(workers: int | None) -> Iterator[Callable[[], Client]]:
    """A local cluster that starts only if it is called for."""
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(connect(workers or default_workers(), None)))


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned worker reruns the caller's script unless it has a `__main__` guard. Few do."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _interrupt_held_back() -> Iterator[None]:
    """Ctrl-C reaches every process. Workers inherit this block, and leave the stopping to us."""
    if (
        not hasattr(signal, "pthread_sigmask")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    # Starting the tracker lifts the block, so it must come first.
    resource_tracker.ensure_running()
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if pressed:
        raise KeyboardInterrupt


def thread_count(client: Client) -> int:
    return sum(client.nthreads().values())


def analyse_all(client: Client, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, str | None]]:
    return work_through(client, f"{ANALYSE}:analyse", chunks)


def work_through(
    client: Client, function: str, jobs: Iterable[Job]
) -> Iterator[tuple[Job, str | None]]:
    """Each job as it ends, with the cause if it failed. `function` is an import path."""
    waiting, running = iter(jobs), dict[Future, Job]()
    ended = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            running[future := client.submit(_on_worker, function, job, pure=False)] = job
            ended.add(future)

    submit(IN_FLIGHT_PER_THREAD * thread_count(client))
    for future in ended:
        job = running.pop(future)
        if future.status in ("cancelled", "lost"):
            raise AolmeError(
                "The Dask cluster went away. Finished work is kept: run again to go on."
            )
        submit(1)
        error = future.exception()
        if isinstance(error, KilledWorker):
            yield job, "its worker crashed or ran out of memory"
        else:
            yield job, None if error is None else str(error) or type(error).__name__


def check_models(client: Client, pipeline: Pipeline) -> None:
    client.run(_on_worker, f"{ANALYSE}:load_models", pipeline)


def _on_worker(function: str, argument: object) -> None:
    """Called by name, so that only workers pay for importing the models' libraries."""
    pkgutil.resolve_name(function)(argument)
