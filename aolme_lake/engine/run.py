"""A scan or a run, from the user's folders to published tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from aolme_lake.activity.given import NOTHING_GIVEN, Given
from aolme_lake.corpus.discover import Found, absolute, discover
from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.engine.plan import Chunk, cut, damage_in, work_left
from aolme_lake.engine.report import Report
from aolme_lake.engine.supplied import given_to
from aolme_lake.engine.writer import Writer, writing
from aolme_lake.errors import AolmeError
from aolme_lake.lake.progress import telling_progress
from aolme_lake.lake.store import Store
from aolme_lake.publishing.session import SessionInputs

OnProgress = Callable[[float, float], None]
"""Called with the seconds of video done, and the seconds to do in all."""


def scan(root: Path, sources: Sequence[Path], pipeline: Pipeline) -> Report:
    with _job(root, sources, pipeline, "scan") as job:
        job.writer.publish_all()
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
    with _job(root, sources, pipeline, "run") as job, telling_progress(root) as tell:

        def tell_all(done_s: float, total_s: float) -> None:
            tell(done_s, total_s)
            on_progress(done_s, total_s)

        work = job.plan()
        job.writer.publish_all()
        if work:
            job.analyse(work, workers, scheduler, chunk_minutes, tell_all)
    return job.report


@contextmanager
def _job(root: Path, sources: Sequence[Path], pipeline: Pipeline, kind: str) -> Iterator["Job"]:
    found = _find(sources)
    facts = {"sources": list(map(absolute, sources)), "pipeline": pipeline.model_dump()}
    with writing(Store.create(root), kind, **facts) as writer:
        yield Job(writer, pipeline, found)


def _find(sources: Sequence[Path]) -> Found:
    found = discover(sources)
    if not (found.videos or found.side_files or found.problems):
        others = (
            f", only {len(found.work_files)} of the lab's work files" if found.work_files else ""
        )
        raise AolmeError(
            f"There are no videos in {', '.join(map(str, sources))}{others}. "
            "Name a folder that holds files such as .mp4, .mov or .MTS."
        )
    return found


class Job:
    def __init__(self, writer: Writer, pipeline: Pipeline, found: Found) -> None:
        self.writer, self.pipeline = writer, pipeline
        self.report, self.catalogue = writer.report, writer.catalogue
        self.root = writer.store.root
        self.report.problems += found.problems
        videos = self.catalogue.add(found, self.report)
        writer.take_in(dict.fromkeys(found.side_files, False))
        self.report.notes += [
            f"{line.path}: {line.detail}"
            for line in self.report.files
            if line.state in ("skipped", "replaced")
        ]
        self.video_ids = self.catalogue.describe(videos, self.report)
        for video_id in self.video_ids:
            record = self.catalogue.record_of(video_id)
            record.activities = sorted({*record.activities, *pipeline.activities})

    @cached_property
    def _given(self) -> dict[str, Given]:
        given: dict[str, Given] = {}
        for session in {self.catalogue.record_of(video_id).session for video_id in self.video_ids}:
            inputs = SessionInputs(self.catalogue.records[session], self.writer.entered)
            given |= given_to(self.pipeline, inputs)
        return given

    def plan(self) -> list[Chunk]:
        """The work to do. Videos that need none take up the pipeline's settings now."""
        work = []
        for video_id in self.video_ids:
            video, given = self.catalogue[video_id], self._given.get(video_id, NOTHING_GIVEN)
            if left := work_left(self.root, video_id, video.file, self.pipeline, given):
                work += left
            else:
                self._finish(video_id, None)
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
                    self._finish(chunk.video_id, failures.get(chunk.video_id))
                    record = self.catalogue.record_of(chunk.video_id)
                    of_session[record.session] -= 1
                    if not of_session[record.session]:
                        self.writer.publish(record.session)

    def _finish(self, video_id: str, failure: str | None) -> None:
        """Make this pipeline's results current. After a failure, earlier ones are not given up."""
        video, given = self.catalogue[video_id], self._given.get(video_id, NOTHING_GIVEN)
        video.pipeline, video.models = self.pipeline.source, self.pipeline.models
        video.failure = failure
        for name, result in self.pipeline.results_from(given).items():
            if not (failure and name in video.results):
                video.results.pop(name, None)
                video.results[name] = result
        if failure:
            self.report.problems.append(
                f"{video.file.path}: {failure}. Run again to retry what is left."
            )
        elif not video.file.complaint() and (damage := damage_in(self.root, video)):
            self.report.problems.append(f"{video.file.path}: {damage}")
