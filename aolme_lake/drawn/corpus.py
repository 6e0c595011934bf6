"""The demo's corpus: drawn lessons, saved as the lab saves real ones."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from joblib import Parallel, cpu_count, delayed

from aolme_lake.drawn.classroom import SIZE, Classroom

FPS = 15
PART_S = 45
FACILITATOR = "Tutor"
PEOPLE = ("Maple", "Birch", "Cedar", "Aspen", FACILITATOR)
CAPTION = "Drawn for the demo. Not real footage."


class Lesson(NamedTuple):
    seed: int
    day: str
    parts: int

    def file_name(self, part: int) -> str:
        """Cohort 9 of school Z, which no real session has."""
        return f"G-C9L1Z-{self.day}-A-{FACILITATOR}_q2_{part + 1:02}-{self.parts:02}.mp4"


LESSONS = (Lesson(1, "Mar03", 2), Lesson(2, "Mar10", 1))
NEW_LESSON = Lesson(3, "Mar17", 1)
"""For the tutorial. It has neither regions nor labels."""
CHALLENGES = ("Pixels", "Colours", "Loops")


class Part(NamedTuple):
    room: Classroom
    offset_s: int
    path: Path

    def regions(self) -> list[tuple]:
        boxes = np.add(self.room.regions(), (1, 1, 0, 0))
        cells = ["-".join(str(round(side)) for side in box) for box in boxes]
        return [(*cells, second * FPS, self.path.name, FPS) for second in range(PART_S)]

    def episodes(self) -> Iterator[tuple]:
        for seat, action, *span in self.room.script:
            start_s, end_s = (min(max(edge - self.offset_s, 0), PART_S) for edge in span)
            if action != "gesturing" and end_s > start_s:
                yield self.path.name, PEOPLE[seat], action, start_s, end_s


def draw_corpus(folder: Path) -> Path:
    """Videos that are there already are kept. Returns the folder of those with regions."""
    videos, coding = folder / "videos", folder / "coding"
    marked = [part for lesson in LESSONS for part in _parts(lesson, videos)]
    lacking = [p for p in marked + _parts(NEW_LESSON, folder / "new-videos") if not p.path.exists()]
    # Drawing is many small calls, for which threads would only wait on each other.
    processes = max(min(len(lacking), cpu_count()), 1)
    Parallel(processes, idle_worker_timeout=1)(map(delayed(_write_video), lacking))
    regions = [row for part in marked for row in part.regions()]
    _write_csv(videos / "video_roi.csv", (*PEOPLE, "f0", "video_names", "f"), regions)
    roles = [(name, "facilitator" if name == FACILITATOR else "student") for name in PEOPLE]
    _write_csv(videos / "roster.csv", ("pseudonym", "role"), roles)
    truth = [row for part in marked for row in part.episodes()]
    _write_csv(folder / "truth.csv", ("file_name", "person", "activity", "start_s", "end_s"), truth)
    _write_csv(coding / "labels.csv", ("video", "person", "activity", "start", "end"), truth)
    challenges = zip((part.path.name for part in marked), CHALLENGES, strict=True)
    _write_csv(coding / "challenges.csv", ("video", "challenge"), challenges)
    return videos


def _parts(lesson: Lesson, folder: Path) -> list[Part]:
    length_s = lesson.parts * PART_S
    return [
        Part(Classroom(lesson.seed, length_s), part * PART_S, folder / lesson.file_name(part))
        for part in range(lesson.parts)
    ]


def _write_video(part: Part) -> None:
    room, offset_s, path = part
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}")
    with av.open(str(unfinished), "w") as file:
        stream = file.add_stream("libx264", FPS, {"preset": "ultrafast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        stream.codec_context.gop_size = FPS
        for index in range(PART_S * FPS):
            image, _ = room.draw(offset_s + index / FPS)
            cv2.putText(
                image, CAPTION, (10, SIZE[1] - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255)
            )
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        file.mux(stream.encode())
    unfinished.replace(path)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
