"""Many trainings side by side, each as a Dask task."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import ClassVar, Protocol

from distributed import Client

from aolme_lake.engine.cluster import work_through
from aolme_lake.errors import AolmeError
from aolme_lake.learning.material import Say

TELL_EVERY_S = 20


class Trial(Protocol):
    task: ClassVar[str]
    """The import path of the function that runs it."""

    @property
    def device(self) -> str: ...

    def outcome(self) -> dict | None: ...

    def epochs_done(self) -> int: ...


def run_trials(trials: Sequence[Trial], client: Callable[[], Client], say: Say) -> list[dict]:
    """A row for each. Those that an earlier call finished are not run again."""
    to_do = [trial for trial in trials if not trial.outcome()]
    # A GPU is given one at a time, since each would otherwise count on all its memory.
    for together in [[trial] for trial in to_do] if trials[0].device == "cuda" else [to_do]:
        if not together:
            break
        ended = work_through(client(), trials[0].task, together)
        pool = ThreadPoolExecutor(1)
        waiting = pool.submit(list, ended)
        pool.shutdown(wait=False)
        while wait([waiting], TELL_EVERY_S).not_done:
            finished = sum(bool(trial.outcome()) for trial in trials)
            epochs = sum(trial.epochs_done() for trial in trials)
            say(f"Training: {finished} of {len(trials)} models done, after {epochs} epochs in all")
        for _, failure in waiting.result():
            if failure:
                raise AolmeError(f"Training failed: {failure}. Try fewer --workers.")
    return [trial.outcome() or {} for trial in trials]
