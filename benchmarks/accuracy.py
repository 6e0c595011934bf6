"""Per-second accuracy on subjects that training left out: `python -m benchmarks.accuracy WORK`."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from aolme_lake import Lake
from aolme_lake.training.clips import FOLDS, deal_folds, read_clips
from benchmarks.table_sessions import CLIPS, WORK, build_sessions, count_seconds, rates

LAYOUTS = ("spacious", "crowded")
DESK_SUBJECT = "desk_coffee"
EPISODES = "SELECT file_name, person, activity, start_s, end_s FROM episodes ORDER BY ALL"


def held_out_pipeline(models: Path, fold: int, folder: Path) -> Path:
    """The default pipeline, with the classifier that never saw this fold's subjects."""
    weights = (models / f"without-fold-{fold}.onnx").resolve()
    path = folder / f"without-fold-{fold}.toml"
    lines = [
        f"activities.{name}.classifier.weights = '{weights}'" for name in ("typing", "writing")
    ]
    path.write_text("\n".join(["extends = 'fast'", *lines]))
    return path


def main(
    models: Annotated[Path, typer.Argument(help="The WORK folder of `aolme_lake.training`.")],
    seed: int = 300,
    sessions: int = 4,
    seconds: int = 90,
) -> None:
    clips = read_clips(CLIPS)
    folds = deal_folds(clips)

    def build(case: tuple[str, int]) -> Path:
        layout, fold = case
        return build_sessions(
            WORK / f"{layout}-fold{fold}-seed{seed}-{sessions}x{seconds}s",
            *("--sessions", sessions, "--parts", 1, "--seconds", seconds, "--preset", "superfast"),
            *(
                "--seed",
                seed + fold + FOLDS * LAYOUTS.index(layout),
                *["--crowded"] * (layout == "crowded"),
            ),
            clips=[clip for clip in clips if folds[clip["subject"]] == fold],
        )

    cases = list(product(LAYOUTS, range(FOLDS)))
    with ThreadPoolExecutor(2) as pool:
        built = list(pool.map(build, cases))
    with tempfile.TemporaryDirectory() as scratch:
        counts = {}
        for (layout, fold), folder in zip(cases, built, strict=True):
            lake = Lake(Path(scratch, folder.name))
            lake.run(folder / "videos", pipeline=held_out_pipeline(models, fold, Path(scratch)))
            counts[layout, fold] = count_seconds(
                lake.sql(EPISODES), pd.read_csv(folder / "truth.csv")
            )
        table = pd.concat(counts, names=["layout", "fold"])
        print(rates(table).sort_index(level=["layout", "activity"]).to_string(), end="\n\n")
        print(rates(table.groupby(["layout", "activity"]).sum()).to_string(), end="\n\n")

        lake = Lake(Path(scratch, "scenes"))
        lake.run(
            CLIPS / "scene", pipeline=held_out_pipeline(models, folds[DESK_SUBJECT], Path(scratch))
        )
        print(f"Episodes in the scenes, with no regions and without {DESK_SUBJECT}:")
        print(lake.sql(EPISODES).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
