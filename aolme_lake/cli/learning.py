"""The commands that train models, list them and score a detector."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aolme_lake.api import Lake
from aolme_lake.cli.common import DEFAULT_LAKE, Form, LakePath, Workers, resumable
from aolme_lake.cli.output import Format, print_answer, print_table, say

PipelineName = Annotated[str, Option(help="A pipeline's name, or a .toml file.")]


def train_classifier(
    activity: Annotated[str, Option(help="Such as typing, or any other that has labels.")],
    lake: LakePath = DEFAULT_LAKE,
    family: Annotated[str, Option(help="default, or the paper's dyadic.")] = "default",
    name: Annotated[str | None, Option(help="[default: ACTIVITY-1, ACTIVITY-2...]")] = None,
    windows: Annotated[str, Option(help="all, or the middle 3 s of each label.")] = "all",
    pipeline: PipelineName = "fast",
    compare_with: Annotated[
        str | None, Option(help="A stored model. [default: the pipeline's]")
    ] = None,
    depth: Annotated[
        list[int] | None, Option(help="For dyadic: 1 to 4. Repeatable. [default: 4]")
    ] = None,
    fps: Annotated[
        list[int] | None, Option(help="For dyadic: 10, 20 or 30. Repeatable. [default: 10]")
    ] = None,
    search: Annotated[
        bool, Option("--search", help="Try all 12 dyadic models, as the paper does.")
    ] = False,
    epochs: Annotated[int | None, Option(min=1, help="For dyadic: at most. [default: 100]")] = None,
    batch_size: Annotated[
        int | None, Option(min=0, help="For dyadic. 0 finds the device's quickest. [default: 16]")
    ] = None,
    device: Annotated[
        str | None, Option(help="cpu or cuda. [default: cuda if there is one]")
    ] = None,
    workers: Workers = None,
    form: Form = Format.TABLE,
) -> None:
    """Train on the lake's labels and reviews, and score the result on unseen sessions."""
    if search:
        family, depth, fps = "dyadic", [1, 2, 3, 4], [10, 20, 30]
    given = {"depths": depth, "frame_rates": fps, "epochs": epochs, "batch_size": batch_size}
    with resumable():
        scores = Lake(lake).train_classifier(
            activity,
            family=family,
            name=name,
            windows=windows,
            pipeline=pipeline,
            compare_with=compare_with,
            device=device,
            workers=workers,
            on_progress=say,
            **{key: value for key, value in given.items() if value is not None},  # type: ignore[arg-type]
        )
    if len(search_table := scores.attrs["search"] or []) > 1 and form is Format.TABLE:
        import pandas as pd

        print_table(pd.DataFrame(search_table), form)
        print()
    print_answer(scores, form)


def models(lake: LakePath = DEFAULT_LAKE, form: Form = Format.TABLE) -> None:
    """List the lake's own models."""
    print_table(Lake(lake).models(), form)


def evaluate_detector(
    annotations: Annotated[Path, Argument(metavar="FILE.json", help="Boxes in COCO's format.")],
    pipeline: PipelineName = "fast",
    min_area: Annotated[float, Option(min=0, help="Ignore boxes of fewer square pixels.")] = 0,
    form: Form = Format.TABLE,
) -> None:
    """Score a pipeline's detector on labelled pictures."""
    print_answer(Lake().evaluate_detector(annotations, pipeline=pipeline, min_area=min_area), form)
