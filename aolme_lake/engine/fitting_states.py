"""Fitting posture states once, so that a state means the same in every session."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.corpus.names import Session
from aolme_lake.errors import AolmeError
from aolme_lake.lake import state_model
from aolme_lake.lake.models import StoredModel, free_name, store_model
from aolme_lake.lake.parquet import partition_file, read_table
from aolme_lake.lake.withdrawals import load_withdrawals
from aolme_lake.posture.normalise import normalised
from aolme_lake.posture.states import SUBSETS, StateSettings, fit_states, is_usable, nearest_states
from aolme_lake.vision.keypoints import NECK, gaps_allowed

MOST_POSES = 60_000
LEAST_POSES_PER_STATE = 4


class TooFewPoses(AolmeError):
    pass


def fit_and_store(
    root: Path, sessions: list[Session], settings: StateSettings, name: str | None = None
) -> pd.DataFrame:
    """Each session has an equal say, as far as it has poses. Returns each state's share."""
    name, subset = free_name(root, name, "states"), SUBSETS[settings.keypoints]
    files = {
        own: path
        for own in sorted(sessions)
        if (path := partition_file(root, "poses", own)).exists()
    }
    rng, samples = np.random.default_rng(settings.seed), [np.zeros((0, NECK + 1, 2), np.float32)]
    for path in files.values():
        points = normalised(read_table(path).to_pandas(use_threads=False))
        points = points[is_usable(points[:, subset])]
        samples.append(points[rng.permutation(len(points))[: MOST_POSES // len(files) + 1]])
    poses = np.concatenate(samples)
    if len(poses) < (least := LEAST_POSES_PER_STATE * settings.states):
        raise TooFewPoses(
            f"{settings.states} states need {least} poses that show the {settings.keypoints}, and "
            f"these sessions have {len(poses)}. Run `--pipeline posture` on more, or import poses."
        )
    centres = fit_states(poses[:, subset], settings.states, settings.seed)
    states = nearest_states(poses[:, subset], centres)
    with gaps_allowed():
        looks = np.stack([_usual(poses[states == state]) for state in range(settings.states)])
    looks[:, subset] = centres
    model = StoredModel(
        name=name,
        family=state_model.FAMILY,
        pipeline_settings={},
        settings=settings.model_dump(),
        data={
            "sessions": {"train": [session.name for session in files]},
            "poses": len(poses),
            "without": list(load_withdrawals(root).people),
        },
    )
    with tempfile.TemporaryDirectory(prefix="aolme-") as work:
        np.savez(weights := Path(work, state_model.WEIGHTS), centres=centres, looks=looks)
        store_model(root, model, weights)
    shares = np.bincount(states, minlength=settings.states) / len(states)
    answer = pd.DataFrame(
        {"state": range(1, settings.states + 1), "share_of_poses": shares.round(3)}
    )
    note = (
        f"{name} was fitted on {len(poses):,} poses of {len(files)} sessions. It gives every "
        "session its states, later ones too, until `aolme train states` fits new ones."
    )
    answer.attrs |= {"model": name, "notes": [note]}
    return answer


def _usual(poses: np.ndarray) -> np.ndarray:
    """A point that is mostly hidden is left out."""
    is_seen = np.isfinite(poses).mean(0) >= 0.5
    return np.where(is_seen, np.nanmedian(poses, 0), np.nan)
