"""Sessions with known truth, built from real clips, and a lake's score against that truth."""

import csv
import math
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from aolme_lake.training.clips import Clip

SHARED = Path(__file__).resolve().parents[2] / "shared"
CLIPS = SHARED / "data" / "video"
WORK = Path(__file__).resolve().parent / "work"
COUNTS = ["hits", "false", "missed", "wrong_person"]


def build_sessions(out: Path, *options: object, clips: Sequence[Clip] | None = None) -> Path:
    """Runs `table_session.py` with these options, unless `out` is already whole."""
    if (out / "truth.csv").exists():
        return out
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    if clips:
        with (out / "clips.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, clips[0])
            writer.writeheader()
            writer.writerows({**clip, "file": str(CLIPS / clip["file"])} for clip in clips)
        options += ("--clips", out / "clips.csv")
    tool = SHARED / "tools" / "table_session.py"
    subprocess.run([sys.executable, tool, out, *map(str, options)], check=True)
    return out


def count_seconds(episodes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """`COUNTS` for each activity. A second belongs to an episode if its middle does.

    A false second goes to the `wrong_person` if someone else truly did that activity then.
    """
    counts = {}
    for activity in sorted(set(truth["activity"])):
        found, true = (_seconds(rows[rows["activity"] == activity]) for rows in (episodes, truth))
        anyone = {moment for _, moment in true}
        misplaced = sum(moment in anyone for _, moment in found - true)
        counts[activity] = [len(found & true), len(found - true), len(true - found), misplaced]
    return pd.DataFrame.from_dict(counts, orient="index", columns=COUNTS).rename_axis("activity")


def matched(episodes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """The episodes, with each video's seats named by the one matching that agrees best."""
    named = [episodes[:0]]
    for file_name, own in episodes.groupby("file_name"):
        true = truth[truth["file_name"] == file_name]
        found, real = (
            {who: {(row, at) for row, rows in mine.groupby("activity") for _, at in _seconds(rows)}
             for who, mine in each.groupby("person")}
            for each in (own, true)
        )  # fmt: skip
        shared = np.array([[len(a & b) for b in real.values()] for a in found.values()])
        seats, people = linear_sum_assignment(shared.reshape(len(found), -1), maximize=True)
        names = {
            list(found)[seat]: list(real)[who] for seat, who in zip(seats, people, strict=True)
        }
        named.append(own.replace({"person": names}))
    return pd.concat(named)


def rates(counts: pd.DataFrame) -> pd.DataFrame:
    hits, false, missed, wrong_person = (counts[name] for name in COUNTS)
    return pd.DataFrame(
        {
            "true_s": hits + missed,
            "precision": hits / (hits + false),
            "recall": hits / (hits + missed),
            "f1": 2 * hits / (2 * hits + false + missed),
            "wrong_person": wrong_person / (hits + false),
        }
    ).round(3)


def _seconds(rows: pd.DataFrame) -> set[tuple[str, tuple[str, int]]]:
    spans = rows[["person", "file_name", "start_s", "end_s"]].itertuples(index=False)
    return {
        (person, (file_name, second))
        for person, file_name, start_s, end_s in spans
        for second in range(math.ceil(start_s - 0.5), math.ceil(end_s - 0.5))
    }
