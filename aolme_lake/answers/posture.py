"""The questions about posture, each with what the paper found such a measure to be worth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.store import Store

FINDING = (
    "These measure posture, not engagement. The study that defined them found them weak or no "
    "evidence of it, and advises against showing them to teachers as such."
)
NO_POSES = "These sessions have no states. Run `--pipeline posture` on them, or import poses."
NO_REPORTS = "These sessions have no self-reports. Import a file of `person`, `time` and `score`."
MATCH_WITHIN_S = 5
FIGURES = {
    "regression": "effect effect_low effect_high measure_sd t df p change_per_hour reports people",
    "correlation": "r r_low r_high r_p r_within r_within_low r_within_high r_within_p periods",
}


def answer_posture(
    store: Store, question: Mapping[str, Any], sql: str, values: dict[str, Any], chosen: Chosen
) -> pd.DataFrame:
    if not values.get("window_s", 1) > 0:
        raise AolmeError("The window must be longer than 0 seconds.")
    of_reports = "statistic" in question
    given = f"SELECT count(*) FROM {'self_reports' if of_reports else question['needs']}"
    answer, count = select_all(store, [(sql, values), (given, None)], chosen)
    notes = [] if count.squeeze() else [NO_REPORTS if of_reports else NO_POSES]
    if of_reports:
        answer, more = _statistics(answer, question["statistic"], values)
        notes = notes or more
    answer.attrs["notes"] = [*notes, FINDING]
    return answer


def _statistics(
    reports: pd.DataFrame, statistic: str, values: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    from aolme_lake.posture.regression import class_correlation, multilevel_regression

    rows = [
        {"measure": measure}
        | (
            multilevel_regression(own)
            if statistic == "regression"
            else class_correlation(own, values["window_s"])
        )
        for measure, own in reports.groupby("measure")
    ]
    answer = pd.DataFrame(rows, columns=["measure", *FIGURES[statistic].split(), "message"])
    notes = []
    if answer.empty:
        what = f"{values['measure']!r} is not" if values["measure"] else "Nothing is"
        notes.append(
            f"{what} measured round these reports. Check that their names are those of "
            "`aolme ask who-is-who`, and leave --measure out to see every measure."
        )
    elif (tested := answer["message"].isna().sum()) > 1:
        notes.append(
            f"Intervals are 95%, each on its own. Among {tested} measures, one may well pass by "
            "chance: choose yours beforehand."
        )
    return answer, notes


def evaluate_events(store: Store, chosen: Chosen) -> pd.DataFrame:
    """A video that has any labelled event is taken to have all of its events labelled."""
    queries = [
        """SELECT DISTINCT session, video_id, time_s FROM labelled_events e
           JOIN session_totals s ON session_key(s) = session_key(e)
           SEMI JOIN transitions USING (video_id) ORDER BY ALL""",
        "SELECT video_id, start_s, end_s FROM posture_events ORDER BY ALL",
    ]
    labelled, found = select_all(store, [(sql, None) for sql in queries], chosen)
    if labelled.empty:
        raise AolmeError(
            "No video here has both states and labelled events. Import a file of `event` and "
            "`time`, and run `--pipeline posture`."
        )
    rows = []
    for (session, video_id), own in labelled.groupby(["session", "video_id"]):
        spans = found.loc[found["video_id"] == video_id, ["start_s", "end_s"]].to_numpy()
        rows.append((session, len(own), len(spans), matches(own["time_s"].to_numpy(), spans)))
    counts = pd.DataFrame(rows, columns=["session", "labelled", "found", "matched"])
    counts = counts.groupby("session").sum()
    if len(counts) > 1:
        counts.loc["all"] = counts.sum()
    answer = counts.reset_index().assign(
        precision=lambda own: own["matched"] / own["found"].replace(0, np.nan),
        recall=lambda own: own["matched"] / own["labelled"],
    )
    answer.attrs["notes"] = [
        f"A label matches one event that it lies in or within {MATCH_WITHIN_S} s of. "
        "Precision holds only if these videos have all their events labelled."
    ]
    return answer


def matches(times_s: np.ndarray, spans: np.ndarray) -> int:
    """Both are in order, so giving each label the earliest event that is left matches the most."""
    count = at = 0
    for time_s in times_s:
        while at < len(spans) and spans[at, 1] + MATCH_WITHIN_S < time_s:
            at += 1
        if at < len(spans) and spans[at, 0] - MATCH_WITHIN_S <= time_s:
            count, at = count + 1, at + 1
    return count
