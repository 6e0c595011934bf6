"""Many trainings side by side, each as a Dask task."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import ClassVar, Protocol

from aolme_lake.cluster.dispatch import Cluster
from aolme_lake.cluster.work import Work
from aolme_lake.errors import AolmeError
from aolme_lake.learning.material import Say

TELL_EVERY_S = 20
OUTCOME = "outcome.json"


class Trial(Protocol):
    task: ClassVar[str]
    """The import path of the function that runs it."""

    @property
    def root(self) -> Path: ...

    @property
    def folder(self) -> Path:
        """It holds the progress and the outcome, so that any process can read them."""


def outcome_of(trial: Trial) -> dict | None:
    path = trial.folder / OUTCOME
    return json.loads(path.read_bytes()) if path.exists() else None


def run_trials(trials: Sequence[Trial], cluster: Cluster, say: Say) -> list[dict]:
    """A row for each. Those that an earlier call finished are not run again."""
    if to_do := [trial for trial in trials if not outcome_of(trial)]:
        work = Work(to_do[0].task, lambda _: to_do, to_do[0].root, is_heavy=True, is_training=True)
        with ThreadPoolExecutor(1) as pool, cluster.doing(work) as outcomes:
            waiting = pool.submit(list, outcomes)
            while wait([waiting], TELL_EVERY_S).not_done:
                finished = sum(bool(outcome_of(trial)) for trial in trials)
                epochs = sum(len(list(trial.folder.glob("epoch-*"))) for trial in trials)
                say(f"Training: {finished} of {len(trials)} models done, after {epochs} epochs")
        for outcome in waiting.result():
            if failure := outcome.failure:
                remedy = " Try fewer --workers." * ("memory" in failure.lower())
                raise AolmeError(f"Training failed: {failure.rstrip('.')}.{remedy}")
    return [outcome_of(trial) or {} for trial in trials]
