"""The Python twin of each command.

Each method imports what it needs, so that a query starts without Dask, PyAV or a model.
"""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from aolme_lake.cluster.options import PATIENCE_MINUTES, ClusterOptions
from aolme_lake.engine.report import Report, quietly
from aolme_lake.engine.report import Withdrawal as Withdrawal
from aolme_lake.errors import AolmeError

if TYPE_CHECKING:
    import pandas as pd

    from aolme_lake.lake.query import Chosen
    from aolme_lake.lake.store import Store

AnyPath = str | os.PathLike[str]
OnProgress = Callable[[float, float], None]
"""Called with how much is done, and how much there is in all."""
Time = float | str
"""Seconds, or text such as `0:02:30`."""
DEMO_FOLDER = Path("aolme-demo")


class SessionKeys(TypedDict, total=False):
    cohort: int | None
    level: int | None
    school: str | None
    group_id: str | None
    date: dt.date | str | None


class Lake:
    """A folder of results. `run`, `scan` or `import_files` makes it."""

    def __init__(self, path: AnyPath = "lake") -> None:
        self.path = Path(path).expanduser().resolve()

    def __repr__(self) -> str:
        return f"Lake({str(self.path)!r})"

    def run(
        self,
        *sources: AnyPath,
        pipeline: AnyPath = "fast",
        models: Sequence[str] = (),
        workers: int | None = None,
        scheduler: str | None = None,
        device: str | None = None,
        hardware_decoding: bool = False,
        chunk_minutes: int | None = None,
        patience_minutes: float = PATIENCE_MINUTES,
        wait_minutes: float | None = None,
        on_progress: OnProgress = quietly,
        on_message: Callable[[str], None] = quietly,
    ) -> Report:
        """Analyse the videos in these files and folders, doing only what is not done yet.

        A bad file raises nothing: it is listed in the report's `problems`, and the rest go on.
        Each of the lake's `models` takes over its activity or objects from the pipeline.
        Results are the same for any `workers` and `chunk_minutes`. `on_message` hears at once
        of workers that cannot be used. A failed drive or scheduler raises `Stopped`.
        """
        from aolme_lake.engine.pipeline_files import load_pipeline
        from aolme_lake.engine.run import RunOptions, run

        if chunk_minutes is not None and chunk_minutes < 1:
            raise AolmeError("`chunk_minutes` must be 1 or more.")
        cluster = ClusterOptions(workers, scheduler, device, patience_minutes, wait_minutes)
        options = RunOptions(cluster, chunk_minutes, hardware_decoding, on_progress, on_message)
        settings = load_pipeline(os.fspath(pipeline), self.path, models)
        return run(self.path, list(map(Path, sources)), settings, options)

    def scan(self, *sources: AnyPath) -> Report:
        """Catalogue the videos, with the regions and rosters beside them. Nothing is analysed."""
        from aolme_lake.engine.pipeline import DEFAULT
        from aolme_lake.engine.pipeline_files import load_pipeline
        from aolme_lake.engine.run import scan

        return scan(self.path, list(map(Path, sources)), load_pipeline(DEFAULT))

    def status(self, pipeline: AnyPath | None = None) -> pd.DataFrame:
        """A row per video, with its `state` and `why`. By default, against its last pipeline."""
        from aolme_lake.engine.pipeline_files import load_pipeline
        from aolme_lake.engine.status import status

        return status(self._open().root, load_pipeline(os.fspath(pipeline)) if pipeline else None)

    def check(self, *, repair: bool = False, on_progress: OnProgress = quietly) -> pd.DataFrame:
        """A row for each `fault`, `gap` or `note`. `repair` first mends what it can."""
        from aolme_lake.answers import check

        if repair:
            check.repair(self._open())
        return check.check(self._open(), on_progress)

    def withdraw(
        self,
        *,
        session: str | None = None,
        person: str | None = None,
        group_id: str | None = None,
        whole_sessions: bool = False,
        dry_run: bool = False,
    ) -> Withdrawal:
        """Erase a session or a person for good. `dry_run` only tells what that would reach."""
        from aolme_lake.engine.withdrawing import withdraw

        return withdraw(self._open(), session, person, group_id, whole_sessions, dry_run)

    def sql(self, query: str, **values: object) -> pd.DataFrame:
        """One SELECT on the lake's tables. `$name` in the query takes the value `name=`."""
        from aolme_lake.lake.query import select

        return select(self._open(), query, values or None)

    def import_files(
        self,
        *sources: AnyPath,
        coder: str | None = None,
        exhaustive: bool | Sequence[tuple[Time, Time]] = False,
        activities: Sequence[str] = (),
        video: str | None = None,
        session: str | None = None,
        fps: float | None = None,
        on_file: OnProgress = quietly,
        on_session: OnProgress = quietly,
    ) -> Report:
        """Read labels, regions, rosters and the like. The report's `files` has a line for each.

        `exhaustive` declares the labelled videos fully coded, or these spans of each of them.
        `activities` names further ones, as `"pointing"`, or what a code means, as `"k=typing"`.
        `video` and `session` are for files that do not say which they are about, and `fps`
        for poses of a video that the lake lacks.
        """
        from aolme_lake.engine.declared import Declared
        from aolme_lake.engine.updating import import_files

        declared = Declared.checked(coder, exhaustive, activities, video, session, fps)
        return import_files(self.path, list(map(Path, sources)), declared, on_file, on_session)

    def remove_imports(self, *paths: AnyPath) -> Report:
        """Stop counting what was imported from these files or folders. What it replaced returns."""
        from aolme_lake.engine.updating import remove_imports

        return remove_imports(self.path, list(map(Path, paths)))

    def ask(
        self,
        question: str,
        *,
        activity: str | None = None,
        person: str | None = None,
        least_s: float | None = None,
        within_s: float | None = None,
        measure: str | None = None,
        at: Time | None = None,
        window_s: float | None = None,
        **keys: Unpack[SessionKeys],
    ) -> pd.DataFrame:
        """Answer one of `Lake.questions()`, for all sessions or those with these keys.

        The answer's `attrs["notes"]` say how far it can be trusted.
        """
        from aolme_lake.answers.ask import ask

        options = {
            "activity": _activity(activity),
            "person": person,
            "least_s": least_s,
            "within_s": within_s,
            "measure": measure and _activity(measure.replace("state-", "state_")),
            "at_s": None if at is None else _seconds(at),
            "window_s": window_s,
        }
        chosen = _chosen(keys)
        return ask(self._open(), question, chosen, options)

    @staticmethod
    def questions() -> dict[str, str]:
        """Each question's name, and what it asks."""
        from aolme_lake.answers.ask import QUESTIONS

        return {name: question["asks"] for name, question in QUESTIONS.items()}

    def evaluate_activity(
        self,
        *,
        activity: str | None = None,
        coder: str | None = None,
        against: str | None = None,
        by: str = "session",
        **keys: Unpack[SessionKeys],
    ) -> pd.DataFrame:
        """Score the model, or the coder `against`, on the labels of `coder` or of all coders.

        `by` is `session` or `person`. A figure that is not measurable is NaN.
        """
        from aolme_lake.answers.evaluate import Comparison, evaluate_activity

        chosen, comparison = _chosen(keys), Comparison(coder, against)
        return evaluate_activity(self._open(), chosen, _activity(activity), comparison, by)

    def evaluate_events(self, **keys: Unpack[SessionKeys]) -> pd.DataFrame:
        """Score the posture events against those that a coder labelled."""
        from aolme_lake.answers.posture import evaluate_events

        return evaluate_events(self._open(), _chosen(keys))

    def train_states(
        self,
        *,
        keypoints: str = "head",
        states: int = 12,
        seed: int = 0,
        window_s: int = 4,
        thresholds: str = "group",
        name: str | None = None,
        **keys: Unpack[SessionKeys],
    ) -> pd.DataFrame:
        """Fit posture states on the sessions with these keys, and give them to every session.

        `keypoints` is `head`, `arms` or `upper-body`, and `thresholds` is `group` or `paper`.
        """
        from aolme_lake.engine.updating import train_states

        settings = {"keypoints": keypoints, "states": states, "seed": seed}
        settings |= {"window_s": window_s, "thresholds": thresholds}
        return train_states(self._open(), settings, _chosen(keys).includes, name)

    def train_classifier(
        self,
        activity: str,
        *,
        family: str = "default",
        name: str | None = None,
        windows: str = "all",
        pipeline: AnyPath | None = None,
        models: Sequence[str] = (),
        compare_with: str | None = None,
        device: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[str], None] = quietly,
        **dyadic: Any,
    ) -> pd.DataFrame:
        """Train on the lake's labels, and store the model under the answer's `attrs["model"]`.

        The answer has its scores on unseen sessions, beside those of the pipeline's model, or of
        the stored model `compare_with`. `windows` is `all` or `middle`. The family `dyadic` also
        takes `depths`, `frame_rates`, `epochs` and `batch_size`, and tries every combination.
        It learns from the boxes of `pipeline`, which for `dyadic` is by default `paper`,
        and for an action of the whole body `posture`.
        """
        with _needing_torch():
            from aolme_lake.activity.rules import BODY_ACTIONS
            from aolme_lake.learning.request import Request
            from aolme_lake.learning.train import train_classifier

        activity = _activity(activity) or ""
        usual = "posture" if activity in BODY_ACTIONS else "paper" if family == "dyadic" else "fast"
        request = Request(
            activity,
            family,
            name,
            windows,
            os.fspath(pipeline or usual),
            models,
            compare_with,
            ClusterOptions(workers, scheduler, device),
            dyadic,
        )
        return train_classifier(self._open(), request, on_progress)

    def train_detector(
        self,
        *files: AnyPath,
        from_labels: bool = False,
        family: str = "small",
        name: str | None = None,
        pipeline: AnyPath = "fast",
        start_from: AnyPath | None = None,
        epochs: int = 12,
        search: bool = False,
        device: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[str], None] = quietly,
    ) -> pd.DataFrame:
        """Train on boxed pictures, and store the model under the answer's `attrs["model"]`.

        `from_labels` takes keyboard pictures from the lake's typing labels. `family` is `small` or
        `faster-rcnn`. `search` finds the best augmentation first, in 28 trainings.
        """
        with _needing_torch():
            from aolme_lake.learning.train_detector import DetectorRequest, train_detector

        request = DetectorRequest(
            list(map(_whole, files)), from_labels, family, name, os.fspath(pipeline),
            _whole(start_from) if start_from else None, epochs, search,
            ClusterOptions(workers, scheduler, device),
        )  # fmt: skip
        return train_detector(self._open(create=not from_labels), request, on_progress)

    def add_model(
        self,
        file: AnyPath,
        *,
        name: str | None = None,
        activity: str | None = None,
        fps: int | None = None,
        labels: Sequence[str] = (),
    ) -> str:
        """Store a .pth checkpoint as one of the lake's models, and give its name.

        A dyadic classifier needs its `activity` and `fps`, and a Faster R-CNN its `labels`.
        """
        with _needing_torch():
            from aolme_lake.learning.adopting import add_model

        root, activity = self._open(create=True).root, activity and activity.lower()
        return add_model(root, _whole(file), name, activity, fps, labels).name

    def models(self) -> pd.DataFrame:
        """The lake's own models, oldest first."""
        from aolme_lake.answers.models import list_models

        return list_models(self._open().root)

    def evaluate_detector(
        self,
        annotations: AnyPath,
        *,
        pipeline: AnyPath = "fast",
        models: Sequence[str] = (),
        min_area: float = 0,
    ) -> pd.DataFrame:
        """Average precision at IoU 0.5 for each class, on a file of boxed pictures."""
        from aolme_lake.answers.detector_scores import evaluate_detector
        from aolme_lake.engine.pipeline_files import load_pipeline

        settings = load_pipeline(os.fspath(pipeline), self.path, models)
        return evaluate_detector(_whole(annotations), settings, min_area)

    def export(
        self,
        out: AnyPath,
        format: str = "csv",
        *,
        source: str = "both",
        tables: Sequence[str] = (),
        deidentify: bool = False,
        link_template: str | None = None,
        **keys: Unpack[SessionKeys],
    ) -> Report:
        """Write a new folder as `csv`, `parquet`, `xlsx`, `elan`, `boris` or `html`.

        `source` chooses the episodes: from `labels`, from the `model` alone, or `both`.
        """
        from aolme_lake.answers.export import Request, export

        request = Request(format, _chosen(keys), source, tables, deidentify, link_template)
        return export(self._open(), Path(out).expanduser(), request)

    def export_video(
        self, out: AnyPath, video: str, start: Time = 0, end: Time | None = None
    ) -> Report:
        """Write a new folder with an excerpt of one video, with its sound and its boxes."""
        from aolme_lake.answers.export import export_excerpt
        from aolme_lake.engine.declared import as_span

        span = as_span(start, end)
        return export_excerpt(self._open(), Path(out).expanduser(), video, *span)

    def snapshot(self, video: str, time_s: float, out: AnyPath) -> None:
        """Write a PNG of one moment with its regions, detections and scores drawn in.

        `video` is a `video_id` or a file name.
        """
        from aolme_lake.answers.pictures import write_snapshot

        write_snapshot(self._open(), video, time_s, Path(out).expanduser())

    def dashboard(
        self,
        *,
        port: int = 5006,
        address: str = "127.0.0.1",
        logins: AnyPath | None = None,
        hosts: Sequence[str] = (),
        certificate: AnyPath | None = None,
        link_template: str | None = None,
        open_browser: bool = True,
        on_ready: Callable[[str], None] = print,
    ) -> None:
        """Serve the dashboard until interrupted. `on_ready` is given its address.

        Any `address` but a loopback one needs `logins`, a JSON file of names and passwords.
        """
        from aolme_lake.dashboards.server import Settings, serve
        from aolme_lake.lake.store import Store

        files = (Path(path).expanduser() if path else None for path in (logins, certificate))
        settings = Settings(address, port, *files, hosts, link_template)
        if not self.path.exists():
            Store.create(self.path)
            on_ready(f"There was no lake at {self.path}, so this is a new and empty one.")
        serve(self._open(), settings, open_browser, on_ready)

    def _open(self, create: bool = False) -> Store:
        from aolme_lake.lake.store import Store

        store = Store.create(self.path) if create else Store.open(self.path)
        if store.is_behind():
            from aolme_lake.engine.updating import catch_up

            catch_up(store)
        return store


@contextmanager
def _needing_torch() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise AolmeError(
            f"This needs the package {error.name}. In your clone, run `pip install '.[train]'`."
        ) from None


def _whole(path: AnyPath) -> Path:
    """A cluster's workers have other working folders."""
    return Path(path).expanduser().absolute()


def _activity(word: str | None) -> str | None:
    from aolme_lake.formats.cells import activity_name

    return word and activity_name(word)


def _seconds(time: Time) -> float:
    from aolme_lake.engine.declared import as_span

    return as_span(time, None)[0]


def _chosen(keys: SessionKeys) -> Chosen:
    from aolme_lake.corpus.names import parse_group
    from aolme_lake.lake.query import Chosen

    date = keys.get("date")
    try:
        day = dt.date.fromisoformat(str(date)[:10]) if date else None
    except ValueError:
        raise AolmeError(f"{date!r} is not a date. Write it as 2017-03-16.") from None
    chosen = Chosen(**keys)._replace(date=day)  # type: ignore[arg-type]
    whole = parse_group(chosen.group_id or "")
    return Chosen(*whole, day) if whole else chosen


def transcode(
    *sources: AnyPath,
    out: AnyPath,
    quality: int = 2,
    workers: int | None = None,
    on_progress: OnProgress = quietly,
) -> Report:
    """Copy videos into `out` at the lab's quality 2 or 3, with their sound. No lake is needed."""
    from aolme_lake.engine.transcode import transcode

    if workers is not None and workers < 1:
        raise AolmeError("`workers` must be 1 or more.")
    return transcode(list(map(Path, sources)), Path(out), quality, workers, on_progress)


def worker(
    address: str,
    *,
    workers: int | None = None,
    device: str | None = None,
    unencrypted: bool = False,
    on_message: Callable[[str], None] = print,
) -> None:
    """Lend this machine's cores and GPUs to the scheduler at `address`, until that ends."""
    from aolme_lake.cluster.serve import serve

    serve(ClusterOptions(workers, address, device), unencrypted, on_message)


def demo(
    lake: AnyPath | None = None,
    on_progress: OnProgress = quietly,
) -> tuple[Lake, Report]:
    """Draw lessons in `./aolme-demo`, and analyse the two that its `truth.csv` tells of."""
    from aolme_lake.drawn.corpus import draw_corpus

    results = Lake(lake or DEMO_FOLDER / "lake")
    return results, results.run(draw_corpus(DEMO_FOLDER), on_progress=on_progress)
