"""How a measure goes with self-reports: for each student (equation 1), and for the class.

`reports` have `session`, `person_id`, `minutes` into the session, `score` and a measure's `value`.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

LEAST_REPORTS, LEAST_PEOPLE, LEAST_VARYING = 20, 3, 5
LEAST_PERIODS = 10


def multilevel_regression(reports: pd.DataFrame) -> dict[str, object]:
    """Score on time and the measure, with an intercept of their own for each student."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    people = reports["person_id"].nunique()
    row: dict[str, object] = {"reports": len(reports), "people": people}
    if len(reports) < max(LEAST_REPORTS, 2 * people) or people < LEAST_PEOPLE:
        return row | {
            "message": f"Too little data. It needs {LEAST_REPORTS} reports from {LEAST_PEOPLE} "
            "people, and two a person."
        }
    if lack := _lack_of_variation(reports):
        return row | {"message": lack}
    spread = reports["value"].std()
    design = np.column_stack(
        [np.ones(len(reports)), reports["minutes"] / 60, reports["value"] / spread]
    )
    design[:, 1:] -= design[:, 1:].mean(0)
    if np.linalg.matrix_rank(design) < 3:
        return row | {"message": "The measure cannot be told from time. Report at more moments."}
    try:
        # It warns when students do not differ, which leaves the fixed effects sound.
        with warnings.catch_warnings(action="ignore"):
            model = MixedLM(reports["score"].to_numpy(), design, reports["person_id"].to_numpy())
            fit = model.fit(method="powell")
    except np.linalg.LinAlgError:
        return row | {"message": "The scores vary too little within each student to fit this."}
    error = _standard_error(design, reports["person_id"], fit.cov_re[0, 0], fit.scale)
    freedom = max(len(reports) - people - 2, 1)
    effect, t = fit.fe_params[2] / spread, fit.fe_params[2] / error
    reach = stats.t.ppf(0.975, freedom) * error / spread
    return row | {
        "effect": effect,
        "effect_low": effect - reach,
        "effect_high": effect + reach,
        "measure_sd": spread,
        "t": t,
        "df": freedom,
        "p": 2 * stats.t.sf(abs(t), freedom),
        "change_per_hour": fit.fe_params[1],
    }


def _standard_error(design: np.ndarray, people: pd.Series, between: float, within: float) -> float:
    """Of the measure's effect. statsmodels' own fails when students barely differ."""
    by_person = pd.DataFrame(design).groupby(people.to_numpy())
    sums, shrunk = by_person.sum().to_numpy(), between / (within + between * by_person.size())
    information = (design.T @ design - (sums.T * shrunk.to_numpy()) @ sums) / within
    return float(np.sqrt(np.linalg.inv(information)[2, 2]))


def class_correlation(reports: pd.DataFrame, period_s: float) -> dict[str, object]:
    """Pearson's r between the class's mean score and mean measure, period by period."""
    period = (reports["minutes"] * 60 // period_s).rename("period")
    means = reports.groupby(["session", period])[["score", "value"]].mean()
    sessions = reports["session"].nunique()
    row: dict[str, object] = {"periods": len(means)}
    if len(means) < LEAST_PERIODS + sessions - 1:
        return row | {"message": f"Too little data. It needs reports in {LEAST_PERIODS} periods."}
    if lack := _lack_of_variation(means):
        return row | {"message": lack}
    # The paper's one strong correlation lay wholly between its lectures.
    within = means - means.groupby("session").transform("mean")
    for name, pairs, freedom in (("r", means, 2), ("r_within", within, 1 + sessions)):
        if pairs.std().min() > 1e-12:
            r = pairs["score"].corr(pairs["value"])
            z, error = (
                np.arctanh(np.clip(r, -0.999999, 0.999999)),
                (len(pairs) - freedom - 1) ** -0.5,
            )
            low, high = np.tanh([z - 1.96 * error, z + 1.96 * error])
            p = 2 * stats.norm.sf(abs(z) / error)
            row |= {name: r, f"{name}_low": low, f"{name}_high": high, f"{name}_p": p}
    return row


def _lack_of_variation(rows: pd.DataFrame) -> str | None:
    for column, called in (("value", "measure"), ("score", "score")):
        if len(rows) - rows[column].round(9).value_counts().max() < LEAST_VARYING:
            return f"Too little data. The {called} is nearly always the same."
    return None
