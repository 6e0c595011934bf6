"""Postures sorted into k states, and each person's state from moment to moment."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from aolme_lake.vision.keypoints import (
    ELBOWS,
    FACE,
    NECK,
    POSES_PER_S,
    SHOULDERS,
    WRISTS,
    gaps_allowed,
)

SUBSETS = {"head": FACE, "arms": [*SHOULDERS, *ELBOWS, *WRISTS], "upper-body": list(range(NECK))}
"""The neck is in each too, but is always at 0."""
NO_STATE = -1
STARTS, REFILLS = 4, 3
LEAST_MOVE, NOISE_MOVES = 0.15, 1.5
"""A change of state needs a point to move this far, in torsos, and further than its jitter."""


class StateSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    keypoints: Literal["head", "arms", "upper-body"] = "head"
    states: int = Field(default=12, ge=2, le=64)
    seed: int = Field(default=0, ge=0)
    window_s: int = Field(default=4, ge=1, le=60)
    thresholds: Literal["group", "paper"] = "group"


def is_usable(poses: np.ndarray) -> np.ndarray:
    """Of a subset's normalised points, at least half must be seen."""
    return np.isfinite(poses[..., 0]).mean(-1) >= 0.5


def nearest_states(poses: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """By the points that are seen. Both have only a subset's points."""
    return np.where(is_usable(poses), _distances(poses, centres).argmin(1), NO_STATE)


def _distances(poses: np.ndarray, centres: np.ndarray) -> np.ndarray:
    flat, middles = poses.reshape(len(poses), centres[0].size), centres.reshape(len(centres), -1)
    known = np.nan_to_num(flat)
    return (known**2).sum(1)[:, None] - 2 * known @ middles.T + np.isfinite(flat) @ (middles**2).T


def fit_states(poses: np.ndarray, count: int, seed: int) -> np.ndarray:
    """k-means, in which a hidden point stands where its state has it. The commonest is first."""
    from scipy.cluster.vq import kmeans2  # Every command that publishes imports this module.

    rng, flat = np.random.default_rng(seed), poses.reshape(len(poses), -1).astype(float)
    # A stray keypoint far away would else get a state to itself.
    flat = flat.clip(-4, 4)

    def attempt() -> np.ndarray:
        filled = np.where(np.isnan(flat), np.nan_to_num(np.nanmean(flat, 0)), flat)
        # Filled-in points would look like postures of their own, so it starts from the fullest.
        known = np.isfinite(flat).sum(1)
        centres, _ = kmeans2(filled[known >= np.median(known)], count, minit="++", seed=rng)
        for _ in range(REFILLS):
            filled = np.where(np.isnan(flat), centres[_distances(flat, centres).argmin(1)], flat)
            centres, _ = kmeans2(filled, centres, minit="matrix")
        return centres

    with warnings.catch_warnings(action="ignore"):  # Very still people leave a state empty.
        attempts = [attempt() for _ in range(STARTS)]
    centres = min(attempts, key=lambda own: _distances(flat, own).min(1).sum())
    sizes = np.bincount(_distances(flat, centres).argmin(1), minlength=count)
    return centres[np.argsort(-sizes, kind="stable")].reshape(count, -1, 2)


def usual_states(states: np.ndarray, count: int, window_s: int) -> np.ndarray:
    """For each moment and person, their commonest state in the window centred on it."""
    steps = window_s * POSES_PER_S
    usual = np.full_like(states, NO_STATE)
    for person, own in enumerate(states.T):
        sums = np.pad(own[:, None] == np.arange(count), [(steps // 2 + 1, steps // 2), (0, 0)])
        sums = sums.cumsum(0)
        counts = (sums[steps:] - sums[:-steps])[: len(own)]
        usual[:, person] = np.where(counts.sum(1) > steps / 4, counts.argmax(1), NO_STATE)
    return usual


def steadied(states: np.ndarray, poses: np.ndarray, window_s: int) -> np.ndarray:
    """One person's states, changing only when they move.

    k-means splits a common posture several ways, and jitter alone then passes for a change.
    """
    rolling = pd.DataFrame(poses.reshape(len(poses), -1)).rolling(
        window_s * POSES_PER_S, center=True, min_periods=2
    )
    smooth = rolling.median().to_numpy().reshape(poses.shape)
    with gaps_allowed():
        jitter = np.nanmedian(np.linalg.norm(np.diff(poses, axis=0), axis=2))
    least = np.fmax(LEAST_MOVE, NOISE_MOVES * jitter)
    steady, held, anchor = states.copy(), NO_STATE, smooth[0]
    for at, state in enumerate(states.tolist()):
        if state == NO_STATE:
            continue
        # Two points must move, since one may merely be misplaced.
        if state != held and (held == NO_STATE or _moved(smooth[at], anchor) > least):
            held, anchor = state, smooth[min(at + POSES_PER_S, len(smooth) - 1)]
            anchor = np.where(np.isnan(anchor), smooth[at], anchor)
        steady[at] = held
    return steady


def _moved(pose: np.ndarray, anchor: np.ndarray) -> float:
    moves = np.sort(np.hypot(*(pose - anchor).T))
    moves = moves[np.isfinite(moves)]
    return moves[-2:][0] if len(moves) else np.inf
