"""A run's chunks given to a cluster, and each session published as its last one ends."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from aolme_lake.activity.intervals import Span, union
from aolme_lake.cluster.dispatch import Cluster
from aolme_lake.cluster.work import Outcome, Voice, Work
from aolme_lake.engine.batch import Batch
from aolme_lake.engine.drives import require_drive
from aolme_lake.engine.plan import Chunk, cut

if TYPE_CHECKING:
    from aolme_lake.engine.run import RunOptions

ANALYSE = "aolme_lake.engine.analyse"
VISIBLE_WITHIN_S = 70
"""NFS may show a folder as it was for up to a minute."""
MOST_SPANS_TOLD = 5


def analyse_batch(
    batch: Batch,
    work: list[Chunk],
    options: "RunOptions",
    voice: Voice,
    on_progress: Callable[[float, float], None],
) -> None:
    work = [replace(whole, hardware_decoding=options.hardware_decoding) for whole in work]
    to_do_s, done_s = sum(whole.length_s for whole in work), 0.0
    on_progress(done_s, to_do_s)
    voice.log(f"{to_do_s / 3600:.2f} hours are to be analysed.")
    chunks = Work[Chunk](
        f"{ANALYSE}:analyse",
        lambda threads: cut(work, threads, options.chunk_minutes),
        batch.root,
        videos=[whole.video for whole in work],
        loader=(f"{ANALYSE}:load_models", batch.pipeline),
        is_heavy=batch.pipeline.is_heavy,
        check_drives=lambda chunk: require_drive(chunk.video.path, batch.sources),
    )
    tally, blocks = _Tally(batch, work, voice), sum(len(whole.blocks) for whole in work)
    with Cluster(options.cluster, voice, blocks) as cluster, cluster.doing(chunks) as outcomes:
        batch.writer.publish_all()
        for outcome in outcomes:
            tally.add(outcome)
            done_s += outcome.job.length_s
            on_progress(done_s, to_do_s)
    if options.hardware_decoding and "cuda" not in tally.devices:
        batch.report.notes.append("No GPU took part, so --hardware-decoding did nothing.")


class _Tally:
    def __init__(self, batch: Batch, work: list[Chunk], voice: Voice) -> None:
        self._batch, self._voice = batch, voice
        self._blocks_left, self.devices = Counter[str](), set[str]()
        for whole in work:
            self._blocks_left[whole.video_id] += len(whole.blocks)
        self._videos_left = Counter(batch.catalogue.record_of(v).session for v in self._blocks_left)
        self._failures: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))

    def add(self, outcome: Outcome[Chunk]) -> None:
        batch, chunk = self._batch, outcome.job
        batch.report.add_time(outcome.stage_s)
        self.devices.add(outcome.device)
        where = f"{outcome.worker} ({outcome.device})"
        if outcome.failure:
            self._failures[chunk.video_id][outcome.failure].append(chunk.span)
            self._voice.log(f"{chunk} failed on {where}: {outcome.failure}")
        else:
            batch.report.decoded_s += chunk.length_s
            self._voice.log(f"{chunk} took {sum(outcome.stage_s.values()):.1f} s on {where}.")
        self._blocks_left[chunk.video_id] -= len(chunk.blocks)
        if self._blocks_left[chunk.video_id]:
            return
        batch.finish(chunk.video_id, self._failure_of(chunk.video_id))
        session = batch.catalogue.record_of(chunk.video_id).session
        self._videos_left[session] -= 1
        if not self._videos_left[session]:
            batch.writer.publish(session)
            self._voice.log(f"Published {session.name}.")

    def _failure_of(self, video_id: str) -> str | None:
        causes = self._failures.pop(video_id, {})
        if not causes and not self._has_arrived(video_id):
            return "the workers' results did not appear in the lake"
        by_time = sorted(causes.items(), key=lambda cause: min(cause[1]))
        told = (f"{_told(union(spans))}: {cause.rstrip('.')}" for cause, spans in by_time)
        return f"analysis failed {'; and '.join(told)}" if causes else None

    def _has_arrived(self, video_id: str) -> bool:
        deadline = time.monotonic() + VISIBLE_WITHIN_S
        while (left := self._batch.work_left(video_id)) and time.monotonic() < deadline:
            time.sleep(1)
        return not left


def _told(spans: list[Span]) -> str:
    shown = ", ".join(f"from {start:.0f} to {end:.0f} s" for start, end in spans[:MOST_SPANS_TOLD])
    return shown + " and later" * (len(spans) > MOST_SPANS_TOLD)
