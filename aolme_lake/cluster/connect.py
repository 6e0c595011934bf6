"""A Dask client for the length of a command: of the user's cluster, or of a local one."""

import logging
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from types import ModuleType

import dask
from distributed import Client, Nanny, Scheduler, Security, SpecCluster
from distributed.utils import silence_logging_cmgr

from aolme_lake.cluster import machine
from aolme_lake.cluster.options import ClusterOptions
from aolme_lake.cluster.security import address_and_security, is_exposed
from aolme_lake.errors import AolmeError

CONNECT_TIMEOUT_S = 15


@contextmanager
def connect(
    options: ClusterOptions, say: Callable[[str], None], most_jobs: int, is_heavy: bool
) -> Iterator[Client]:
    """A local cluster starts no more workers than `most_jobs`, and for heavy work only GPUs'."""
    with ExitStack() as stack:
        if options.scheduler:
            yield _remote(stack, options.scheduler, say)
            return
        gpus, note = machine.usable_gpus(options.device)
        if note:
            say(note)
        cores = min(options.workers or machine.usable_cores(), most_jobs)
        only_gpus = is_heavy or options.device == "cuda"
        yield _local(stack, machine.worker_settings(cores, gpus, only_gpus))


def _remote(stack: ExitStack, scheduler: str, say: Callable[[str], None]) -> Client:
    address, security = address_and_security(scheduler)
    # What matters is said in our own words. Dask would add pages of tracebacks.
    stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
    try:
        client = stack.enter_context(
            Client(address, security=security, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        )
    except (OSError, ValueError) as error:
        raise AolmeError(
            f"No Dask scheduler answers at {address} ({error.__cause__ or error}). Start it first, "
            "and check that both use the same protocol and certificates."
        ) from None
    if is_exposed(address):
        say(f"{address} has no TLS, so whoever can reach it can read the videos. Use tls://.")
    return client


def _local(stack: ExitStack, workers: list[dict]) -> Client:
    stack.enter_context(dask.config.set(machine.DASK_SETTINGS))
    stack.enter_context(main_module_hidden())
    scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="aolme-"))
    # Loopback is open to the machine's other users, and a scheduler runs whatever it is sent.
    private = {"host": machine.LOOPBACK, "protocol": "tls", "security": Security.temporary()}
    of_scheduler = {"port": 0, "dashboard": False, "dashboard_address": f"{machine.LOOPBACK}:0"}
    of_workers = {"local_directory": scratch, "silence_logs": logging.CRITICAL}
    with _interrupt_held_back():
        cluster = stack.enter_context(
            SpecCluster(
                {
                    number: {"cls": Nanny, "options": private | of_workers | own}
                    for number, own in enumerate(workers)
                },
                {"cls": Scheduler, "options": private | of_scheduler},
                security=private["security"],
                silence_logs=logging.CRITICAL,
            )
        )
        return stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def main_module_hidden() -> Iterator[None]:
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
