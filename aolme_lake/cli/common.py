"""The options and the ending that the commands share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from aolme_lake.cli.output import Format, print_messages, say
from aolme_lake.engine.report import Report

SOME_INPUT_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130
DEFAULT_LAKE = Path("lake")

Sources = Annotated[
    list[Path], Argument(metavar="SOURCE...", help="Video files, or folders of them.")
]
LakePath = Annotated[Path, Option("--lake", help="The folder of results.")]
Form = Annotated[Format, Option("--format", help="How to print the table.")]
Workers = Annotated[int | None, Option(min=1, help="[default: one per core]")]
Scheduler = Annotated[str | None, Option(help="Use the Dask cluster at this address.")]
Device = Annotated[str | None, Option(help="cpu or cuda. [default: GPUs where there are any]")]
GroupId = Annotated[str | None, Option("--group", "--group-id", help="Such as B, or C1L1P-B.")]
Date = Annotated[str | None, Option(help="Such as 2017-03-16.")]


def conclude(report: Report, summary: str, said: Collection[str] = ()) -> None:
    print_messages(report, said)
    say(summary)
    if report.problems:
        raise typer.Exit(SOME_INPUT_FAILED)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Finished work is kept: give the same command to go on.")
        raise typer.Exit(INTERRUPTED) from None
