"""The lake's own models: each one's weights, with the data, settings and scores behind them."""

import datetime as dt
import re
import shutil
import uuid
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from aolme_lake.errors import AolmeError

WEIGHTS = "weights.onnx"


class StoredModel(BaseModel):
    name: str
    activity: str | None = None
    detects: tuple[str, ...] = ()
    """A detector has these labels instead of an activity."""
    family: str
    made_at: dt.datetime = Field(default_factory=lambda: dt.datetime.now(dt.UTC))
    version: str = Field(default_factory=lambda: version("aolme-lake"))
    """Of aolme-lake."""
    pipeline_settings: dict[str, Any]
    """What a pipeline that uses it must have, in the form of a pipeline file."""
    settings: dict[str, Any] = {}
    data: dict[str, Any] = {}
    """The sessions of each split, their counts of windows, and the imports that labelled them."""
    scores: list[dict[str, Any]] = []
    """On the test sessions: this model's, and those of the model that it was compared with."""

    @property
    def sessions(self) -> set[str]:
        """Those that it was trained or tested on."""
        return {name for split in self.data.get("sessions", {}).values() for name in split}

    @property
    def jobs(self) -> tuple[str, ...]:
        if self.family == "states":
            return ("posture states",)
        return (self.activity,) if self.activity else tuple(f"{each}s" for each in self.detects)


def model_folder(root: Path, name: str) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        raise AolmeError(f"{name!r} cannot name a model. Use small letters, digits and hyphens.")
    return root / "models" / name


def free_name(root: Path, wanted: str | None, stem: str) -> str:
    """A stored model is never changed, so that results stay traceable to it."""
    if wanted and model_folder(root, wanted).exists():
        raise AolmeError(f"The lake has a model {wanted!r} already. Give another --name.")
    numbered = (f"{stem}-{number}" for number in range(1, 10**6))
    return wanted or next(name for name in numbered if not model_folder(root, name).exists())


def store_model(root: Path, model: StoredModel, weights: Path) -> None:
    (staged := root / "models" / f".{uuid.uuid4().hex}.part").mkdir(parents=True)
    try:
        shutil.copyfile(weights, staged / weights.name)
        (staged / "model.json").write_text(model.model_dump_json(indent=1), "utf-8")
        staged.rename(model_folder(root, model.name))
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def load_model_record(root: Path, name: str) -> StoredModel:
    path = model_folder(root, name) / "model.json"
    try:
        return StoredModel.model_validate_json(path.read_bytes()).model_copy(update={"name": name})
    except FileNotFoundError:
        raise AolmeError(f"The lake has no model {name!r}. `aolme models` lists them.") from None
    except ValidationError:
        raise AolmeError(f"{path} is damaged. Restore it from a backup.") from None


def stored_models(root: Path) -> list[StoredModel]:
    models = (
        load_model_record(root, path.parent.name) for path in root.glob("models/[!.]*/model.json")
    )
    return sorted(models, key=lambda model: model.made_at)
