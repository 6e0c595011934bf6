"""From a session's poses to its states, transitions, events and reactions."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from aolme_lake.lake.parquet import as_table
from aolme_lake.lake.state_model import StateModel
from aolme_lake.posture import collective
from aolme_lake.posture.normalise import normalised
from aolme_lake.posture.states import NO_STATE, SUBSETS, nearest_states, steadied, usual_states
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.vision.keypoints import POSES_PER_S

POSTURE_TABLES = (
    "posture_states",
    "collective_states",
    "transitions",
    "posture_events",
    "reactions",
)


def posture_tables(inputs: SessionInputs, poses: pa.Table) -> dict[str, pa.Table]:
    """Of the first camera. Facilitators have states, but are no part of the class."""
    found = defaultdict(list)
    if len(poses) and (model := inputs.states):
        by_video = dict(iter(poses.to_pandas(use_threads=False).groupby("video_id")))
        for part in inputs.first_camera:
            if part.video_id in by_video:
                for table, rows in _of_video(by_video[part.video_id], model, inputs.leaders):
                    found[table].append(rows.assign(**part.keys(), states_model=model.name))
    return {table: as_table(table, found[table]) for table in POSTURE_TABLES}


def _of_video(
    poses: pd.DataFrame, model: StateModel, leaders: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    people, states = _states(poses, model)
    yield "posture_states", _runs(people, states)
    in_class = ~np.isin(people, leaders)
    people, states, settings = people[in_class], states[:, in_class], model.settings
    shares = collective.distribution(states, settings.states)
    at, state = np.nonzero(shares)
    columns = {"time_s": at / POSES_PER_S, "state": state + 1, "share": shares[at, state]}
    yield "collective_states", pd.DataFrame(columns)
    if len(states) <= settings.window_s * POSES_PER_S:
        return

    own = collective.transition(states, settings.states, settings.window_s)
    rate, threshold = own.rate, np.full(len(own.people), collective.PAPER_THRESHOLD)
    if settings.thresholds == "group":
        threshold = collective.group_threshold(
            states, settings.states, settings.window_s, settings.seed
        )
    times = np.arange(len(rate)) / POSES_PER_S
    columns = {"time_s": times, "people": own.people, "transition": rate, "threshold": threshold}
    yield "transitions", pd.DataFrame(columns)[own.people > 0]

    events, reactions = [], []
    for first, end in collective.find_events(rate, threshold):
        theirs = list(collective.reactions(states, first, end, settings.window_s))
        start_s = first / POSES_PER_S
        span = {"start_s": start_s, "end_s": end / POSES_PER_S}
        events.append(
            span | {"peak_transition": rate[first:end].max()} | collective.summary(theirs)
        )
        reactions += [
            (start_s, people[who], before + 1, after if after is None else after + 1, reaction_s)
            for who, before, after, reaction_s in theirs
        ]
    yield "posture_events", pd.DataFrame(events)
    names = ["event_start_s", "person", "from_state", "to_state", "reaction_s"]
    yield "reactions", pd.DataFrame(reactions, columns=names)


def _states(poses: pd.DataFrame, model: StateModel) -> tuple[np.ndarray, np.ndarray]:
    """The people, and a column of states for each with a row for each half second."""
    settings = model.settings
    who, people = pd.factorize(poses["person"], sort=True)
    steps = (poses["time_s"].to_numpy() * POSES_PER_S + 1e-6).astype(int)
    points = normalised(poses)[:, SUBSETS[settings.keypoints]]
    states = np.full((steps.max() + 1, len(people)), NO_STATE)
    states[steps, who] = nearest_states(points, model.centres)
    states = usual_states(states, settings.states, settings.window_s)
    for person in range(len(people)) if settings.thresholds == "group" else ():
        series = np.full((len(states), *points.shape[1:]), np.nan, np.float32)
        series[steps[who == person]] = points[who == person]
        states[:, person] = steadied(states[:, person], series, settings.window_s)
    return np.array(people, str), states


def _runs(people: np.ndarray, states: np.ndarray) -> pd.DataFrame:
    rows = []
    for person, own in zip(people.tolist(), states.T, strict=True):
        edges = np.flatnonzero(np.diff(own, prepend=NO_STATE, append=NO_STATE))
        rows += [
            (person, own[first] + 1, first / POSES_PER_S, end / POSES_PER_S)
            for first, end in pairwise(edges)
            if own[first] != NO_STATE
        ]
    return pd.DataFrame(rows, columns=["person", "state", "start_s", "end_s"])
