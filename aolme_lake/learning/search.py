"""Many trainings side by side, each as a Dask task."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import ClassVar, Protocol

from distributed import Client

from aolme_lake.engine.cluster import work_through
from aolme_lake.errors import AolmeError
from aolme_lake.learning.material import Say

TELL_EVERY_S = 20
OUTCOME = "outcome.json"


class Trial(Protocol):
    task: ClassVar[str]
    """The import path of the function that runs it."""

    @property
    def device(self) -> str: ...

    @property
    def folder(self) -> Path:
        """It holds the progress and the outcome, so that any process can read them."""


def outcome_of(trial: Trial) -> dict | None:
    path = trial.folder / OUTCOME
    return json.loads(path.read_bytes()) if path.exists() else None


def run_trials(trials: Sequence[Trial], client: Callable[[], Client], say: Say) -> list[dict]:
    """A row for each. Those that an earlier call finished are not run again."""
    to_do = [trial for trial in trials if not outcome_of(trial)]
    # A GPU is given one at a time, since each would otherwise count on all its memory.
    for together in [[trial] for trial in to_do] if trials[0].device == "cuda" else [to_do]:
        if not together:
            break
        ended = work_through(client(), trials[0].task, together)
        pool = ThreadPoolExecutor(1)
        waiting = pool.submit(list, ended)
        pool.shutdown(wait=False)
        while wait([waiting], TELL_EVERY_S).not_done:
            finished = sum(bool(outcome_of(trial)) for trial in trials)
            epochs = sum(len(list(trial.folder.glob("epoch-*"))) for trial in trials)
            say(f"Training: {finished} of {len(trials)} models done, after {epochs} epochs in all")
        for _, failure in waiting.result():
            if failure:
                raise AolmeError(f"Training failed: {failure}. Try fewer --workers.")
    return [outcome_of(trial) or {} for trial in trials]
