"""The lake's own models, as a table."""

from pathlib import Path

import pandas as pd

from aolme_lake.lake.models import stored_models

COLUMNS = ["name", "activity", "family", "made_at", "training_sessions", "test_f1", "test_auc"]


def list_models(root: Path) -> pd.DataFrame:
    rows = []
    for model in stored_models(root):
        own = next(iter(model.scores), {})
        sessions = len(model.data.get("sessions", {}).get("train", ()))
        made_at = f"{model.made_at:%Y-%m-%d %H:%M}"
        rows.append(
            (
                model.name,
                model.activity,
                model.family,
                made_at,
                sessions,
                own.get("f1"),
                own.get("auc"),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS)
