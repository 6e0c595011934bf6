"""The stored model of posture states. The newest one gives every session its states."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from aolme_lake.lake.models import model_folder, stored_models
from aolme_lake.posture.states import StateSettings

FAMILY, WEIGHTS = "states", "weights.npz"


class StateModel(NamedTuple):
    name: str
    settings: StateSettings
    centres: np.ndarray
    """Of the subset's points."""
    looks: np.ndarray
    """Each state's usual pose, with all its points."""


def current_states(root: Path) -> StateModel | None:
    if not (models := [model for model in stored_models(root) if model.family == FAMILY]):
        return None
    name, settings = models[-1].name, StateSettings(**models[-1].settings)
    with np.load(model_folder(root, name) / WEIGHTS) as arrays:
        return StateModel(name, settings, arrays["centres"], arrays["looks"])
