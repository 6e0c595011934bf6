"""Import, questions, evaluation and export on a large lake: `python -m benchmarks.questions`."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import typer

from aolme_lake import Lake
from benchmarks.large_lake import PART_S, PARTS, large_corpus
from benchmarks.rig import AOLME
from benchmarks.speed import measure


def main(sessions: int = 650, rounds: int = 3) -> None:
    """Whole processes, beside one that only starts Python with DuckDB and pandas."""
    corpus = large_corpus(sessions)
    print(f"{sessions} sessions, {sessions * PARTS * PART_S / 3600:.0f} hours")
    floor = min(
        measure([sys.executable, "-c", "import duckdb, pandas"]).wall_s for _ in range(rounds)
    )
    print(f"{'starting Python with DuckDB and pandas':44}{floor:6.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        lake = Path(shutil.copytree(corpus / "lake", Path(scratch, "lake")))

        def report(name: str, *arguments: object, times: int = 1, more: str = "") -> None:
            costs = sorted(
                measure([AOLME, *arguments, "--lake", lake]).wall_s for _ in range(times)
            )
            median = costs[times // 2]
            print(f"{name:44}{median:6.2f} s {median / floor:6.1f} times that {more}", flush=True)

        report("import: roster, challenges and labels", "import", corpus / "files", "--exhaustive")
        report("import of the same again", "import", corpus / "files", "--exhaustive")
        one = min((corpus / "files").rglob("gTruth*"))
        report("import of one session's labels", "import", one, "--coder", "Second")
        for question in Lake.questions():
            Lake(lake).ask(question)
            started = time.perf_counter()
            Lake(lake).ask(question)
            in_python = f"(Lake.ask {time.perf_counter() - started:.2f} s)"
            report(f"ask {question}", "ask", question, times=rounds, more=in_python)
        report(
            "ask start-and-stop, as CSV", "ask", "start-and-stop", "--format", "csv", times=rounds
        )
        report(
            "ask start-and-stop, one group",
            "ask",
            "start-and-stop",
            "--cohort",
            1,
            "--group",
            "A",
            times=rounds,
        )
        report(
            "sql", "sql", "SELECT person, sum(duration_s) FROM episodes GROUP BY ALL", times=rounds
        )
        report("status", "status")
        report("evaluate activity", "evaluate", "activity")
        for form in ("csv", "parquet", "elan", "boris", "xlsx"):
            report(f"export {form}", "export", Path(scratch, form), "--format", form)
        report("export csv, de-identified", "export", Path(scratch, "hidden"), "--deidentify")


if __name__ == "__main__":
    typer.run(main)
