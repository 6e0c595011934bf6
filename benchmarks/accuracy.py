"""Per-second accuracy on subjects that training left out: `python -m benchmarks.accuracy WORK`."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from aolme_lake import Lake
from aolme_lake.activity.window import Window
from aolme_lake.training.clips import FOLDS, deal_folds, read_clips
from aolme_lake.training.train_dyadic import LEFT_OUT_FOLD
from benchmarks.conditions import CONDITIONS, changed_copies
from benchmarks.moves import misplaced_seconds, pan_zoom_and_swap
from benchmarks.table_sessions import CLIPS, WORK, build_sessions, count_seconds, matched, rates

LAYOUTS = ("spacious", "crowded")
CHANGES = CONDITIONS | {"moves": pan_zoom_and_swap}
ACTIVITIES = ("typing", "writing")
DESK_SUBJECT = "desk_coffee"
SPANS = "SELECT DISTINCT file_name, person, activity, start_s, end_s FROM {} ORDER BY ALL"
CHANGES_FOUND = """
    SELECT what, needs_look, count(DISTINCT (video_id, (start_s + 10) // 20))
    FROM scene_changes GROUP BY ALL ORDER BY ALL"""
SEATS = "SELECT count(DISTINCT person) AS seats FROM regions GROUP BY video_id ORDER BY video_id"


class Indifferent:
    """A classifier for when only the proposals are measured."""

    def score(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        return np.full(len(boxes), 0.1)


def pipeline_with(path: Path, base: str, key: str, value: object) -> Path:
    lines = [f"activities.{name}.classifier.{key} = '{value}'" for name in ACTIVITIES]
    path.write_text("\n".join([f"extends = '{base}'", *lines]))
    return path


def print_moves(lake: Lake, folder: Path) -> None:
    wrong_s, credited_s = misplaced_seconds(lake, Path(str(folder).removesuffix("-moves")))
    found = lake.sql(CHANGES_FOUND).to_numpy().tolist()
    print(f"{folder.name}: {wrong_s:.1f} of {credited_s:.1f} s misplaced. Found: {found}")


def measure(
    folder: Path, case: str, fold: int, pipeline: Path, scratch: Path
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Counts of seconds, for each way of analysing one folder of sessions."""
    truth = pd.read_csv(folder / "truth.csv")

    def run(pipeline: Path | str) -> Lake:
        lake = Lake(tempfile.mkdtemp(dir=scratch))
        lake.run(folder / "videos", pipeline=pipeline)
        return lake

    def count(lake: Lake, table: str) -> pd.DataFrame:
        return count_seconds(lake.sql(SPANS.format(table)), truth)

    lake = run(pipeline)
    yield "fast", count(lake, "episodes")
    if case == "moves":
        print_moves(lake, folder)
    if case in LAYOUTS:
        yield "fast, proposals", count(lake, "proposals")
        unasked = pipeline_with(
            scratch / "unasked.toml", "paper", "use", "benchmarks.accuracy:Indifferent"
        )
        yield "paper, proposals", count(run(unasked), "proposals")
        if fold == LEFT_OUT_FOLD:
            yield "paper", count(run("paper"), "episodes")
    if case not in CONDITIONS:
        lake.remove_imports(*folder.glob("videos/*/*/video_roi.csv"))
        print(f"Automatic seats, {case}, fold {fold}:", lake.sql(SEATS)["seats"].tolist())
        if case == "moves":
            print_moves(lake, folder)
        episodes = lake.sql(SPANS.format("episodes"))
        yield "fast, automatic seats", count_seconds(matched(episodes, truth), truth)


def main(
    models: Annotated[Path, typer.Argument(help="The WORK folder of `aolme_lake.training`.")],
    seed: int = 400,
    sessions: int = 4,
    seconds: int = 90,
) -> None:
    clips = read_clips(CLIPS)
    folds = deal_folds(clips)

    def build(layout: str, fold: int) -> dict[tuple[str, int], Path]:
        built = build_sessions(
            WORK / f"{layout}-fold{fold}-seed{seed}-{sessions}x{seconds}s",
            *("--sessions", sessions, "--parts", 1, "--seconds", seconds, "--preset", "superfast"),
            *("--seed", seed + fold + FOLDS * LAYOUTS.index(layout)),
            *["--crowded"] * (layout == "crowded"),
            clips=[clip for clip in clips if folds[clip["subject"]] == fold],
        )
        changed = changed_copies(built, CHANGES) if layout == "spacious" else {}
        return {(case, fold): folder for case, folder in ({layout: built} | changed).items()}

    with ThreadPoolExecutor(2) as pool:
        built = list(pool.map(build, *zip(*product(LAYOUTS, range(FOLDS)), strict=True)))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        held_out = [
            pipeline_with(scratch / f"{fold}.toml", "fast", "weights", weights.resolve())
            for fold in range(FOLDS)
            for weights in [models / f"without-fold-{fold}.onnx"]
        ]
        counts = {
            (way, case, fold): own
            for folders in built
            for (case, fold), folder in folders.items()
            for way, own in measure(folder, case, fold, held_out[fold], scratch)
        }
        table = pd.concat(counts, names=["way", "case", "fold"])
        pooled = rates(table.groupby(["way", "case", "activity"]).sum())
        print(pooled.join(rates(table)["f1"].unstack("fold")).to_string(), end="\n\n")

        lake = Lake(scratch / "scenes")
        lake.run(CLIPS / "scene", pipeline=held_out[folds[DESK_SUBJECT]])
        print(f"Episodes in the scenes, with no regions and without {DESK_SUBJECT}:")
        print(lake.sql(SPANS.format("episodes")).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
