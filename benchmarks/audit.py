"""How often an audit's intervals hold the truth, and how wide: `python -m benchmarks.audit`."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from aolme_lake.activity.audit import Sums, Tally, draw, estimate
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.lake.query import select
from aolme_lake.lake.store import Store

WINDOWS = 1800
"""One person's, in a session of 90 minutes."""
MOVING_SHARE, MISSES_MOVING = 0.3, 0.6
"""Of the windows that the model does not credit, and of its misses: those that it proposed."""


class Case(NamedTuple):
    active_share: float
    judged: int
    precision: float = 0.3
    recall: float = 0.8
    sessions: int = 1


def _session(case: Case, rng: np.random.Generator) -> tuple[int, Sums | None, int]:
    """The truly active windows, the audit's sums, and a plain random sample's hits."""
    true = rng.random(WINDOWS) < case.active_share
    found = case.active_share * case.recall
    false_alarms = found * (1 / case.precision - 1) / (1 - case.active_share)
    credited = rng.random(WINDOWS) < np.where(true, case.recall, false_alarms)
    moving = rng.random(WINDOWS) < np.where(true, MISSES_MOVING, MOVING_SHARE)
    strata = {
        "credited": true[credited],
        "rejected": true[~credited & moving],
        "unproposed": true[~credited & ~moving],
    }
    sizes = {name: len(own) for name, own in strata.items()}
    said = Counter((name, strata[name][at]) for name, at in draw(sizes, rng)[: case.judged])
    tallies = [Tally(size, said[name, True], said[name, False]) for name, size in sizes.items()]
    plain = int(rng.choice(true, case.judged, replace=False).sum())
    return int(true.sum()), estimate(tallies, WINDOWS * WINDOW_S), plain


def _rows(case: Case, trials: int, seed: int) -> Iterator[dict]:
    rng = np.random.default_rng(seed)
    for trial in range(trials):
        for _ in range(case.sessions):
            true, sums, plain = _session(case, rng)
            assert sums is not None
            facts = {"active_s": true * WINDOW_S, "observed_s": WINDOWS * WINDOW_S, "hits": plain}
            yield {"trial": trial, **facts, **sums._asdict()}


def simulate(case: Case, trials: int = 1000, seed: int = 1) -> dict[str, float]:
    """Our intervals are the product's own SQL, and the plain sample's are Wilson's. In minutes."""
    columns = pd.DataFrame(_rows(case, trials, seed)).to_dict("list")
    query = f"""
        WITH drawn AS (SELECT {", ".join(f"unnest(${name}) AS {name}" for name in columns)}),
        trials AS (
            SELECT sum(active_s) AS true_s, pooled(p) AS s, sum(hits) AS hits,
                   sum(audited_windows) AS n
            FROM drawn p GROUP BY trial
        ),
        intervals AS (SELECT *, interval_of(s) AS i FROM trials)
        SELECT avg((true_s BETWEEN i.low AND i.high)::INT) AS coverage,
               avg(true_s) / 60 AS true_minutes, avg(i.estimate) / 60 AS mean_estimate,
               avg(i.high - i.low) / 60 AS width,
               avg(s.whole * (wilson(hits, n, 1.96) - wilson(hits, n, -1.96))) / 60 AS plain_width
        FROM intervals"""
    with tempfile.TemporaryDirectory() as folder:
        answer = select(Store.create(Path(folder)), query, {str(k): v for k, v in columns.items()})
    return {str(name): round(float(value), 3) for name, value in answer.iloc[0].items()}


if __name__ == "__main__":
    cases = [Case(share, judged) for share in (0.01, 0.1, 0.2) for judged in (20, 40, 80, 160)]
    cases += [Case(share, 40, sessions=10) for share in (0.01, 0.1)]
    cases += [Case(0.1, judged, 0.9, 0.9) for judged in (20, 40, 80, 160)]
    print(pd.DataFrame(case._asdict() | simulate(case) for case in cases).to_string(index=False))
