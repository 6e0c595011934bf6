"""The `aolme` command. Each subcommand is a thin wrapper round its twin in `aolme_lake.api`."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from aolme_lake.cli import getting_out, learning, looking_after, posture, putting_in
from aolme_lake.cli.common import SOME_INPUT_FAILED, WRONG_CALL
from aolme_lake.cli.output import say
from aolme_lake.errors import AolmeError, Stopped

app = typer.Typer(
    help="Who typed and who wrote, when and for how long, from video of small groups.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("aolme-lake"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print it and exit.")
    ] = False,
) -> None:
    """Typer takes the options of the bare command from a function."""


app.command()(putting_in.demo)
app.command()(putting_in.run)
app.command()(putting_in.scan)
app.command("import")(putting_in.import_files)
app.command()(putting_in.transcode)
app.command()(getting_out.status)
app.command()(getting_out.dashboard)
app.command()(getting_out.ask)
app.command()(getting_out.sql)
app.command()(getting_out.export)
app.command()(getting_out.snapshot)
app.command()(looking_after.worker)
app.command()(looking_after.check)
app.command()(looking_after.withdraw)

evaluate = typer.Typer(help="Score results against labels.", no_args_is_help=True)
evaluate.command("activity")(getting_out.evaluate_activity)
evaluate.command("detector")(learning.evaluate_detector)
evaluate.command("events")(posture.evaluate_events)
app.add_typer(evaluate, name="evaluate")

train = typer.Typer(help="Train a model of your own.", no_args_is_help=True)
train.command("classifier")(learning.train_classifier)
train.command("detector")(learning.train_detector)
train.command("states")(posture.train_states)
app.add_typer(train, name="train")
app.command()(learning.models)
app.command("add-model")(learning.add_model)


def main() -> None:
    # A lake's records are many objects with no cycles, which Python would scan again and again.
    gc.set_threshold(50_000)
    # Its last scans, through all the libraries, would add a quarter of a second.
    atexit.register(gc.freeze)
    # A redirected output would otherwise take the system's encoding, which lacks many names.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except AolmeError as error:
        say(f"Error: {error}")
        sys.exit(SOME_INPUT_FAILED if isinstance(error, Stopped) else WRONG_CALL)
    except OSError as error:
        say(f"Error: {error}. Check the permissions and the free space there, and try again.")
        sys.exit(SOME_INPUT_FAILED)
