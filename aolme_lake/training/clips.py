"""The list of labelled clips, and its division by subject."""

import csv
from collections import Counter
from pathlib import Path

FOLDS = 4
Clip = dict[str, str]
"""A row of `clips.csv`."""


def read_clips(folder: Path) -> list[Clip]:
    """Every clip that shows one action. Scenes are for checking only."""
    with (folder / "clips.csv").open(newline="") as file:
        return [clip for clip in csv.DictReader(file) if clip["label"] != "scene"]


def deal_folds(clips: list[Clip]) -> dict[str, int]:
    """A fold for each subject, dealt so that the folds hold like numbers of each label."""
    folds: dict[str, int] = {}
    dealt: Counter[tuple[int, str, str]] = Counter()
    subjects = Counter(clip["subject"] for clip in clips)
    for subject in sorted(subjects, key=lambda name: (-subjects[name], name)):
        kinds = {(clip["label"], clip["seat"]) for clip in clips if clip["subject"] == subject}
        fold = min(range(FOLDS), key=lambda fold: sum(dealt[fold, *kind] for kind in kinds))
        folds[subject] = fold
        dealt.update((fold, *kind) for kind in kinds)
    return folds
