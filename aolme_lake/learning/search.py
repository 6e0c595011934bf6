"""The paper's search: each dyadic model as a Dask task, and the best by validation AUC."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from distributed import Client

from aolme_lake.engine.cluster import work_through
from aolme_lake.errors import AolmeError
from aolme_lake.learning.dyadic_family import Trial
from aolme_lake.learning.material import Say

TELL_EVERY_S = 20


def run_trials(trials: Sequence[Trial], client: Callable[[], Client], say: Say) -> list[dict]:
    """A row for each. Those that an earlier call finished are not run again."""
    to_do = [trial for trial in trials if not trial.outcome()]
    # A GPU is given one at a time, since each would otherwise count on all its memory.
    for together in [[trial] for trial in to_do] if trials[0].device == "cuda" else [to_do]:
        if not together:
            break
        ended = work_through(client(), "aolme_lake.learning.dyadic_family:run_trial", together)
        pool = ThreadPoolExecutor(1)
        waiting = pool.submit(list, ended)
        pool.shutdown(wait=False)
        while wait([waiting], TELL_EVERY_S).not_done:
            finished = sum(bool(trial.outcome()) for trial in trials)
            epochs = sum(trial.epochs_done() for trial in trials)
            say(f"Training: {finished} of {len(trials)} models done, after {epochs} epochs in all")
        for _, failure in waiting.result():
            if failure:
                raise AolmeError(
                    f"Training failed: {failure}. Try fewer --workers, or a smaller --batch-size."
                )
    return [trial.outcome() or {} for trial in trials]


def best_of(search: list[dict]) -> int:
    """Among equals, the quickest to run: the lowest rate, then the fewest parameters."""
    ranks = [(-row["validation_auc"], row["frames_per_s"], row["parameters"]) for row in search]
    return ranks.index(min(ranks))
