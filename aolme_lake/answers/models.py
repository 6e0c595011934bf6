"""The lake's own models, as a table."""

from pathlib import Path

import pandas as pd

from aolme_lake.lake.models import stored_models

COLUMNS = [
    "name", "finds", "family", "made_at", "training_sessions", "test_f1", "test_auc", "test_ap50"
]  # fmt: skip


def list_models(root: Path) -> pd.DataFrame:
    rows = []
    for model in stored_models(root):
        own = pd.DataFrame([row for row in model.scores if row["model"] == model.name])
        scores = [own[name].mean() if name in own else None for name in ("f1", "auc", "ap50")]
        sessions = len(model.data.get("sessions", {}).get("train", ()))
        made_at = f"{model.made_at:%Y-%m-%d %H:%M}"
        rows.append((model.name, ", ".join(model.jobs), model.family, made_at, sessions, *scores))
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[-3:], float))
