"""Choosing a session's 3 s windows for a reviewer: at random, or where the model is least sure."""

import math
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from aolme_lake.activity.agreement import seconds_in
from aolme_lake.activity.audit import SPREADS, draw
from aolme_lake.activity.edits import Audit, Audited
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import total_s
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.records import load_record
from aolme_lake.lake.store import Store
from aolme_lake.vision.boxes import BOX_COLUMNS

_OWN = "t SEMI JOIN (FROM videos WHERE is_first_camera) USING (video_id)"
SAMPLED_FROM = [
    f"SELECT part_of(t) AS part, * FROM model_coverage {_OWN}"
    " WHERE activity = $activity AND state = 'observed'",
    f"SELECT part_of(t) AS part, * FROM model_episodes {_OWN} WHERE activity = $activity",
    f"SELECT part_of(t) AS part, * FROM scores {_OWN} WHERE activity = $activity AND score > 0",
]
HOMES = f"""
    SELECT DISTINCT ON (person) part_of(t) AS part, * FROM regions {_OWN}
    ORDER BY person, end_s - start_s DESC, part, start_s"""
UNJUDGED = f"""
    SELECT part_of(t) AS part, video_id, person, start_s, end_s, x, y, width, height, score
    FROM scores {_OWN}
    ANTI JOIN (FROM labels UNION ALL BY NAME FROM labelled_spans UNION ALL BY NAME FROM audits) j
    ON j.video_id = t.video_id AND j.activity = t.activity AND overlap(t, j) > 0
       AND coalesce(j.person, t.person) = t.person
    WHERE activity = $activity AND score > 0"""


def draw_audit(store: Store, session: str, activity: str, rng: np.random.Generator) -> Audit:
    """From all that the model observed, whatever it or any coder has said of it."""
    queries = [(sql, {"activity": activity}) for sql in SAMPLED_FROM]
    *tables, homes = select_all(store, [*queries, (HOMES, None)], Chosen.named(session))
    people, turns = list[Audited](), []
    for home in homes.to_dict("records"):
        observed, *others = (rows[rows["person"] == home["person"]] for rows in tables)
        strata = _strata(observed, *others)
        sizes = {name: len(windows) for name, windows in strata.items()}
        if not any(sizes.values()):
            continue
        turns.append([(len(people), name, *strata[name][at]) for name, at in draw(sizes, rng)])
        people.append(
            Audited(
                person=home["person"],
                sizes=sizes,
                observed_s=sum(total_s(_spans(own)) for _, own in observed.groupby("part")),
                part=home["part"],
                time_s=(home["start_s"] + home["end_s"]) / 2,
                box=tuple(home[side] for side in BOX_COLUMNS),
            )
        )
    if not people:
        raise AolmeError(f"The model has observed no {activity} here. Run on this session first.")
    windows = list(filter(None, chain.from_iterable(zip_longest(*turns))))
    return Audit(activity=activity, people=people, windows=windows)


def _spans(rows: pd.DataFrame) -> list[tuple[float, float]]:
    return list(zip(rows["start_s"], rows["end_s"], strict=True))


def _strata(
    observed: pd.DataFrame, credited: pd.DataFrame, scored: pd.DataFrame
) -> dict[str, list[tuple[int, int]]]:
    """A window goes by its middle second, which is the one that the reviewer is asked about."""
    strata: dict[str, list[tuple[int, int]]] = {name: [] for name in SPREADS}
    for part in sorted(set(observed["part"])):
        count = math.ceil(observed.loc[observed["part"] == part, "end_s"].max() / WINDOW_S)
        is_seen, *tests = (
            seconds_in(_spans(rows[rows["part"] == part]), count * WINDOW_S)[1::WINDOW_S]
            for rows in (observed, credited, scored)
        )
        names = np.select(tests, ["credited", "rejected"], "unproposed")
        for at in np.flatnonzero(is_seen).tolist():
            strata[names[at]].append((int(part), at * WINDOW_S))
    return strata


def least_sure(store: Store, session: str, activity: str) -> pd.DataFrame:
    """The scored windows that nobody has judged, nearest to the threshold first."""
    (rows,) = select_all(store, [(UNJUDGED, {"activity": activity})], Chosen.named(session))
    record = load_record(store.root, session)
    thresholds = {
        video_id: video.results[activity].rules.threshold
        for video_id, video in (record.videos if record else {}).items()
        if activity in video.results
    }
    doubt = (rows["score"] - rows["video_id"].map(thresholds).astype(float)).abs()
    return rows.assign(doubt=doubt).sort_values(["doubt", "video_id", "start_s", "person"])
