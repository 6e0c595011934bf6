"""The lake's own models, as a table."""

from pathlib import Path

import pandas as pd

from aolme_lake.lake.models import stored_models
from aolme_lake.lake.withdrawals import load_withdrawals

COLUMNS = [
    "name", "finds", "family", "made_at", "training_sessions", "test_f1", "test_auc", "test_ap50",
    "withdrawn_sessions",
]  # fmt: skip


def list_models(root: Path) -> pd.DataFrame:
    rows, withdrawn = [], load_withdrawals(root)
    for model in stored_models(root):
        own = pd.DataFrame([row for row in model.scores if row["model"] == model.name])
        scores = [own[name].mean() if name in own else None for name in ("f1", "auc", "ap50")]
        sessions = len(model.data.get("sessions", {}).get("train", ()))
        made_at = f"{model.made_at:%Y-%m-%d %H:%M}"
        gone = ", ".join(withdrawn.sessions_in(model)) or None
        finds = ", ".join(model.jobs)
        rows.append((model.name, finds, model.family, made_at, sessions, *scores, gone))
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[-4:-1], float))
