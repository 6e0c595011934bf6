"""A scan or a run, from the user's folders to published tables."""

import datetime as dt
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from aolme_lake.corpus.discover import Found, discover
from aolme_lake.engine.catalogue import Catalogue
from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.engine.plan import Chunk, cut, damage_in, work_left
from aolme_lake.engine.publish import publish
from aolme_lake.engine.regions import attach_regions
from aolme_lake.engine.report import Report
from aolme_lake.errors import AolmeError
from aolme_lake.lake.records import VideoRecord, load_records
from aolme_lake.lake.store import Store, write_atomically

OnProgress = Callable[[float, float], None]
"""Called with the seconds of video done, and the seconds to do in all."""


def scan(root: Path, sources: Sequence[Path], pipeline: Pipeline) -> Report:
    with _job(root, sources, pipeline, "scan") as job:
        job.publish_touched()
    return job.report


def run(
    root: Path,
    sources: Sequence[Path],
    pipeline: Pipeline,
    workers: int | None,
    scheduler: str | None,
    chunk_minutes: int | None,
    on_progress: OnProgress,
) -> Report:
    with _job(root, sources, pipeline, "run") as job:
        work = job.plan()
        job.publish_touched()
        if work:
            job.analyse(work, workers, scheduler, chunk_minutes, on_progress)
    return job.report


@contextmanager
def _job(root: Path, sources: Sequence[Path], pipeline: Pipeline, kind: str) -> Iterator["Job"]:
    """Holds the lake for one job, and leaves a record of it in `runs/` however it ends."""
    found, started = _find(sources), dt.datetime.now(dt.UTC)
    store = Store.create(root)
    with store.sole_writer():
        job = Job(store, pipeline, found)
        try:
            yield job
        finally:
            log = {
                "version": version("aolme-lake"),
                "sources": [source.absolute() for source in sources],
                "pipeline": pipeline.model_dump(),
                "report": asdict(job.report),
            }
            path = root / "runs" / f"{started:%Y%m%dT%H%M%S.%fZ}-{kind}.json"
            write_atomically(path, json.dumps(log, indent=1, default=str).encode())


def _find(sources: Sequence[Path]) -> Found:
    found = discover(sources)
    if not (found.videos or found.region_files or found.problems):
        others = (
            f", only {len(found.work_files)} of the lab's work files" if found.work_files else ""
        )
        raise AolmeError(
            f"There are no videos in {', '.join(map(str, sources))}{others}. "
            "Name a folder that holds files such as .mp4, .mov or .MTS."
        )
    return found


class Job:
    def __init__(self, store: Store, pipeline: Pipeline, found: Found) -> None:
        self.store, self.pipeline = store, pipeline
        self.report = Report(problems=list(found.problems))
        self.catalogue = Catalogue(load_records(store.root))
        self.video_ids = self.catalogue.add(found, self.report)
        attach_regions(store.root, found.region_files, self.catalogue, self.report)
        for video_id in self.video_ids:
            record = self.catalogue.record_of(video_id)
            record.activities = sorted({*record.activities, *pipeline.activities})

    def publish_touched(self) -> None:
        # Emptied sessions go first, so that a renamed video is never counted under both names.
        records = [self.catalogue.records[session] for session in sorted(self.catalogue.touched)]
        for record in sorted(records, key=lambda record: bool(record.videos)):
            publish(self.store, record)

    def plan(self) -> list[Chunk]:
        """The work to do. Videos that need none take up the pipeline's settings now."""
        work = []
        for video_id in self.video_ids:
            video = self.catalogue[video_id]
            if left := work_left(self.store.root, video_id, video.file, self.pipeline):
                work += left
            else:
                self._finish(video, None)
        return work

    def analyse(
        self,
        work: list[Chunk],
        workers: int | None,
        scheduler: str | None,
        chunk_minutes: int | None,
        on_progress: OnProgress,
    ) -> None:
        # Dask takes half a second to import, which a run with nothing to do is spared.
        from aolme_lake.engine import cluster

        to_do_s, done_s = sum(whole.length_s for whole in work), 0.0
        on_progress(done_s, to_do_s)
        workers = min(
            workers or cluster.default_workers(), sum(len(whole.blocks) for whole in work)
        )
        with cluster.connect(workers, scheduler) as client:
            cluster.check_models(client, self.pipeline)
            chunks = list(cut(work, cluster.thread_count(client), chunk_minutes))
            of_video = Counter(chunk.video_id for chunk in chunks)
            of_session = Counter(self.catalogue.record_of(name).session for name in of_video)
            failures: dict[str, str] = {}
            for chunk, failure in cluster.analyse_all(client, chunks):
                done_s += chunk.length_s
                on_progress(done_s, to_do_s)
                if failure:
                    failures.setdefault(
                        chunk.video_id, f"analysis failed from {chunk.span[0]:.0f} s: {failure}"
                    )
                else:
                    self.report.decoded_s += chunk.length_s
                of_video[chunk.video_id] -= 1
                if not of_video[chunk.video_id]:
                    self._finish(self.catalogue[chunk.video_id], failures.get(chunk.video_id))
                    record = self.catalogue.record_of(chunk.video_id)
                    of_session[record.session] -= 1
                    if not of_session[record.session]:
                        publish(self.store, record)

    def _finish(self, video: VideoRecord, failure: str | None) -> None:
        """Make this pipeline's results current. After a failure, earlier ones are not given up."""
        video.pipeline, video.failure = self.pipeline.source, failure
        for name, result in self.pipeline.results.items():
            if not (failure and name in video.results):
                video.results.pop(name, None)
                video.results[name] = result
        if failure:
            self.report.problems.append(
                f"{video.file.path}: {failure}. Run again to retry what is left."
            )
        elif not video.file.complaint() and (damage := damage_in(self.store.root, video)):
            self.report.problems.append(f"{video.file.path}: {damage}")
