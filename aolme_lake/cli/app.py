"""The commands. Each is a thin wrapper round its twin in `aolme_lake.api`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from aolme_lake import api
from aolme_lake.api import Lake
from aolme_lake.cli.output import Format, print_report, print_table, progress_bar, say
from aolme_lake.engine.report import Report
from aolme_lake.errors import AolmeError

SOME_INPUT_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    help="Who typed and who wrote, when and for how long, from video of small groups.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Sources = Annotated[
    list[Path], Argument(metavar="SOURCE...", help="Video files, or folders of them.")
]
LakePath = Annotated[Path, Option("--lake", help="The folder of results.")]
Form = Annotated[Format, Option("--format", help="How to print the table.")]
DEFAULT_LAKE = Path("lake")


@app.command()
def demo(
    lake: Annotated[Path | None, Option(help="[default: aolme-demo/lake]")] = None,
) -> None:
    """Draw two short lessons, analyse them and print the answers."""
    say(f"Drawing two lessons in {api.DEMO_FOLDER}/. They are cartoons, not real footage.")
    with progress_bar() as on_progress:
        results, report = api.demo(lake, on_progress)
    for question in Lake.questions():
        print(f"\n{question}, in the drawn lessons")
        print_table(results.ask(question, cohort=9).iloc[:, :5], Format.TABLE)
    say(f"\nWhat was really drawn is in {api.DEMO_FOLDER / 'truth.csv'}. Try:")
    say(f'  aolme sql --lake "{lake or api.DEMO_FOLDER / "lake"}" "SELECT * FROM episodes"\n')
    _conclude(report)


@app.command()
def run(
    sources: Sources,
    lake: LakePath = DEFAULT_LAKE,
    pipeline: Annotated[str, Option(help="A pipeline's name, or a .toml file.")] = "fast",
    workers: Annotated[int | None, Option(min=1, help="[default: one per core]")] = None,
    scheduler: Annotated[str | None, Option(help="Use the Dask cluster at this address.")] = None,
    chunk_minutes: Annotated[
        int | None, Option(min=1, help="Video per task. [default: 1 to 5]")
    ] = None,
) -> None:
    """Analyse videos, with the region files beside them. Finished work is never redone."""
    try:
        with progress_bar() as on_progress:
            report = Lake(lake).run(
                *sources,
                pipeline=pipeline,
                workers=workers,
                scheduler=scheduler,
                chunk_minutes=chunk_minutes,
                on_progress=on_progress,
            )
    except KeyboardInterrupt:
        say("Stopped. Finished work is kept: give the same command to go on.")
        raise typer.Exit(INTERRUPTED) from None
    _conclude(report)


@app.command()
def scan(sources: Sources, lake: LakePath = DEFAULT_LAKE, form: Form = Format.TABLE) -> None:
    """Catalogue videos without analysing them."""
    report = Lake(lake).scan(*sources)
    print_table(Lake(lake).status(), form)
    _conclude(report)


@app.command()
def status(
    lake: LakePath = DEFAULT_LAKE,
    pipeline: Annotated[
        str | None, Option(help="[default: the one last run on each video]")
    ] = None,
    form: Form = Format.TABLE,
) -> None:
    """Show what is done, stale, failed or missing, and why."""
    print_table(Lake(lake).status(pipeline), form)


@app.command()
def sql(query: str, lake: LakePath = DEFAULT_LAKE, form: Form = Format.TABLE) -> None:
    """Run one SELECT on the lake's tables."""
    print_table(Lake(lake).sql(query), form)


@app.command()
def ask(
    question: Annotated[str | None, Argument()] = None,
    lake: LakePath = DEFAULT_LAKE,
    cohort: int | None = None,
    level: int | None = None,
    school: str | None = None,
    group_id: Annotated[str | None, Option("--group", "--group-id")] = None,
    date: Annotated[str | None, Option(help="Such as 2017-03-16.")] = None,
    form: Form = Format.TABLE,
) -> None:
    """Answer a named question. Without one, list them."""
    if question is None:
        import pandas as pd

        print_table(pd.DataFrame(Lake.questions().items(), columns=["question", "asks"]), form)
        return
    results = Lake(lake)
    answer = results.ask(
        question, cohort=cohort, level=level, school=school, group_id=group_id, date=date
    )
    if form is Format.TABLE:
        unknown = [key for key in answer.loc[:, "cohort":] if answer[key].isna().all()]
        answer = answer.drop(columns=unknown)
    print_table(answer, form)
    if answer.empty:
        say("Nobody has been observed in these sessions. `aolme status` shows what is analysed.")
    else:
        say("These are the model's unchecked estimates, over the observed minutes only.")


@app.command()
def snapshot(
    video: Annotated[str, Argument(help="A file name or a video_id.")],
    at: Annotated[float, Option(help="Seconds into the video.")],
    out: Annotated[Path, Option(help="The picture to write.")] = Path("snapshot.png"),
    lake: LakePath = DEFAULT_LAKE,
) -> None:
    """Draw the seats, hands, keyboards and episodes on one frame."""
    Lake(lake).snapshot(video, at, out)
    say(f"Wrote {out}.")


def _conclude(report: Report) -> None:
    print_report(report)
    if report.problems:
        raise typer.Exit(SOME_INPUT_FAILED)


def main() -> None:
    try:
        app()
    except AolmeError as error:
        say(f"Error: {error}")
        sys.exit(WRONG_CALL)
    except OSError as error:
        say(f"Error: {error}. Check the permissions and the free space there, and try again.")
        sys.exit(SOME_INPUT_FAILED)
