"""`aolme worker`: this machine's cores and GPUs, lent to a scheduler."""

import asyncio
import logging
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import dask
from distributed import Nanny
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from aolme_lake.cluster import machine
from aolme_lake.cluster.connect import main_module_hidden
from aolme_lake.cluster.options import ClusterOptions
from aolme_lake.cluster.security import address_and_security, is_exposed
from aolme_lake.errors import AolmeError

JOIN_WITHIN_S, REJOIN_WITHIN_S = 20, 3600


def serve(options: ClusterOptions, allow_unencrypted: bool, say: Callable[[str], None]) -> None:
    """Until the scheduler ends, or this process is told to."""
    assert options.scheduler
    address, security = address_and_security(options.scheduler)
    if is_exposed(address) and not allow_unencrypted:
        raise AolmeError(
            f"{address} has no TLS, so whoever can reach it could run programs here and read the "
            "videos. Use tls:// as docs/cluster.md shows, or on a closed network --unencrypted."
        )
    gpus, note = machine.usable_gpus(options.device)
    if note:
        say(note)
    cores = options.workers or machine.usable_cores()
    processes = machine.worker_settings(cores, gpus, options.device == "cuda")
    with (
        dask.config.set(machine.DASK_SETTINGS),
        main_module_hidden(),
        tempfile.TemporaryDirectory(prefix="aolme-") as scratch,
    ):
        common = {
            # Left to itself, a worker listens on every address of its machine.
            "host": get_ip(get_address_host(address)),
            "security": security,
            "local_directory": scratch,
            "silence_logs": logging.CRITICAL,
        }
        asyncio.run(_serve(address, [common | own for own in processes], say))


class _Nanny(Nanny):
    was_dismissed = False
    """Whether the scheduler ended it on purpose, rather than going silent."""

    def close_gracefully(self, reason: str = "nanny-close-gracefully") -> None:
        self.was_dismissed = "connection-broken" not in reason
        super().close_gracefully(reason)


async def _serve(address: str, processes: list[dict], say: Callable[[str], None]) -> None:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    if threading.current_thread() is threading.main_thread() and (task := asyncio.current_task()):
        with suppress(NotImplementedError):  # Windows has no such signal.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    gpus = sum(bool(settings["resources"]) for settings in processes)
    joined = f"Joined {address}. CPU workers: {len(processes) - gpus}. GPU workers: {gpus}."
    try:
        within_s = JOIN_WITHIN_S
        while not await _stay(address, processes, within_s, lambda: say(joined)):
            say("The scheduler cannot be reached. Trying to join it again.")
            within_s = REJOIN_WITHIN_S
        say("The scheduler has ended, so the workers have too.")
    except (OSError, RuntimeError) as error:
        raise AolmeError(
            f"The scheduler at {address} cannot be joined ({error.__cause__ or error}). "
            "Start it first, and check that both use the same protocol and certificates."
        ) from None
    except asyncio.CancelledError:
        say("Stopped. Other workers take over what was under way.")


async def _stay(
    address: str, processes: list[dict], within_s: float, on_joined: Callable[[], None]
) -> bool:
    """Until every process has ended. Returns whether the scheduler dismissed them."""
    deadline = time.monotonic() + within_s
    while True:
        nannies = [_Nanny(address, **settings) for settings in processes]
        try:
            await asyncio.gather(*nannies)
            on_joined()
            await asyncio.gather(*(nanny.finished() for nanny in nannies))
            return all(nanny.was_dismissed for nanny in nannies)
        except (OSError, RuntimeError):
            if time.monotonic() > deadline:
                raise
        finally:
            await asyncio.gather(*(nanny.close() for nanny in nannies), return_exceptions=True)
        await asyncio.sleep(2)
