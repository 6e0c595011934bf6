"""The commands that fit posture states and score their events."""

from typing import Annotated

from typer import Option

from aolme_lake.api import Lake, SessionKeys
from aolme_lake.cli.common import DEFAULT_LAKE, Date, Form, GroupId, LakePath, resumable
from aolme_lake.cli.output import Format, print_answer


def train_states(
    lake: LakePath = DEFAULT_LAKE,
    keypoints: Annotated[str, Option(help="head, arms or upper-body.")] = "head",
    states: Annotated[int, Option(help="The k of k-means.")] = 12,
    seed: int = 0,
    window_seconds: Annotated[int, Option(help="Of a state, and of a transition.")] = 4,
    thresholds: Annotated[str, Option(help="For events: group, or the paper's.")] = "group",
    name: Annotated[str | None, Option(help="[default: states-1, states-2...]")] = None,
    cohort: int | None = None,
    level: int | None = None,
    school: str | None = None,
    group_id: GroupId = None,
    date: Date = None,
    form: Form = Format.TABLE,
) -> None:
    """Fit posture states on the chosen sessions, and give them to every session."""
    keys = SessionKeys(cohort=cohort, level=level, school=school, group_id=group_id, date=date)
    with resumable():
        shares = Lake(lake).train_states(
            keypoints=keypoints,
            states=states,
            seed=seed,
            window_s=window_seconds,
            thresholds=thresholds,
            name=name,
            **keys,
        )
    print_answer(shares, form)


def evaluate_events(
    lake: LakePath = DEFAULT_LAKE,
    cohort: int | None = None,
    level: int | None = None,
    school: str | None = None,
    group_id: GroupId = None,
    date: Date = None,
    form: Form = Format.TABLE,
) -> None:
    """Score the posture events against those that a coder labelled."""
    keys = SessionKeys(cohort=cohort, level=level, school=school, group_id=group_id, date=date)
    print_answer(Lake(lake).evaluate_events(**keys), form)
