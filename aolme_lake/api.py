"""The Python twin of each command.

Each method imports what it needs, so that a query starts without Dask, PyAV or a model.
"""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from aolme_lake.engine.report import Report
from aolme_lake.errors import AolmeError

if TYPE_CHECKING:
    import pandas as pd

    from aolme_lake.lake.store import Store

AnyPath = str | os.PathLike[str]
DEMO_FOLDER = Path("aolme-demo")


class Lake:
    """A folder of results. `run` or `scan` makes it."""

    def __init__(self, path: AnyPath = "lake") -> None:
        self.path = Path(path).expanduser().resolve()

    def __repr__(self) -> str:
        return f"Lake({str(self.path)!r})"

    def run(
        self,
        *sources: AnyPath,
        pipeline: AnyPath = "fast",
        workers: int | None = None,
        scheduler: str | None = None,
        chunk_minutes: int | None = None,
        on_progress: Callable[[float, float], None] = lambda done_s, total_s: None,
    ) -> Report:
        """Analyse the videos in these files and folders, doing only what is not done yet.

        A bad file raises nothing: it is listed in the report's `problems`, and the rest go on.
        Results are the same for any `workers` and `chunk_minutes`.
        """
        from aolme_lake.engine.pipeline import load_pipeline
        from aolme_lake.engine.run import run

        if any(count is not None and count < 1 for count in (workers, chunk_minutes)):
            raise AolmeError("`workers` and `chunk_minutes` must be 1 or more.")
        paths, settings = list(map(Path, sources)), load_pipeline(os.fspath(pipeline))
        return run(self.path, paths, settings, workers, scheduler, chunk_minutes, on_progress)

    def scan(self, *sources: AnyPath) -> Report:
        """Catalogue the videos and their region files, without analysing anything."""
        from aolme_lake.engine.pipeline import DEFAULT, load_pipeline
        from aolme_lake.engine.run import scan

        return scan(self.path, list(map(Path, sources)), load_pipeline(DEFAULT))

    def status(self, pipeline: AnyPath | None = None) -> pd.DataFrame:
        """A row per video, with its `state` and `why`. By default, against its last pipeline."""
        from aolme_lake.engine.pipeline import load_pipeline
        from aolme_lake.engine.status import status

        return status(self._open().root, load_pipeline(os.fspath(pipeline)) if pipeline else None)

    def sql(self, query: str, **values: object) -> pd.DataFrame:
        """One SELECT on the lake's tables. `$name` in the query takes the value `name=`."""
        from aolme_lake.lake.query import select

        return select(self._open(), query, values or None)

    def ask(
        self,
        question: str,
        *,
        cohort: int | None = None,
        level: int | None = None,
        school: str | None = None,
        group_id: str | None = None,
        date: dt.date | str | None = None,
    ) -> pd.DataFrame:
        """Answer one of `Lake.questions()`, for all sessions or those with these keys."""
        from aolme_lake.lake.query import ask

        try:
            day = dt.date.fromisoformat(date) if isinstance(date, str) else date
        except ValueError:
            raise AolmeError(f"{date!r} is not a date. Write it as 2017-03-16.") from None
        keys = {
            "cohort": cohort,
            "level": level,
            "school": school,
            "group_id": group_id,
            "date": day,
        }
        return ask(self._open(), question, keys)

    @staticmethod
    def questions() -> dict[str, str]:
        """Each question's name, and what it asks."""
        from aolme_lake.lake.query import QUESTIONS

        return {name: question["asks"] for name, question in QUESTIONS.items()}

    def snapshot(self, video: str, time_s: float, out: AnyPath) -> None:
        """Write a PNG of one moment with its regions, detections and scores drawn in.

        `video` is a `video_id` or a file name.
        """
        from aolme_lake.dashboards.snapshot import write_snapshot

        write_snapshot(self.sql, video, time_s, Path(out))

    def _open(self) -> Store:
        from aolme_lake.lake.store import Store

        return Store.open(self.path)


def demo(
    lake: AnyPath | None = None,
    on_progress: Callable[[float, float], None] = lambda done_s, total_s: None,
) -> tuple[Lake, Report]:
    """Draw two lessons in `./aolme-demo`, with their `truth.csv`, and analyse them."""
    from aolme_lake.drawn.corpus import draw_corpus

    results = Lake(lake or DEMO_FOLDER / "lake")
    return results, results.run(draw_corpus(DEMO_FOLDER), on_progress=on_progress)
