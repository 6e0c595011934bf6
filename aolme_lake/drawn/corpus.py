"""The demo's corpus: drawn lessons, saved as the lab saves real ones."""

import csv
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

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


def draw_corpus(folder: Path) -> Path:
    """Write `videos/` and `truth.csv`, unless they are there. Returns the folder of videos."""
    videos = folder / "videos"
    videos.mkdir(parents=True, exist_ok=True)
    parts = [
        (
            Classroom(lesson.seed, lesson.parts * PART_S),
            part * PART_S,
            videos / lesson.file_name(part),
        )
        for lesson in LESSONS
        for part in range(lesson.parts)
    ]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda part: _write_video(*part), [part for part in parts if not part[2].exists()]
            )
        )
    regions, truth = [], []
    for room, offset_s, path in parts:
        cells = [
            "-".join(str(round(side)) for side in np.add(box, (1, 1, 0, 0)))
            for box in room.regions()
        ]
        regions += [(*cells, second * FPS, path.name, FPS) for second in range(PART_S)]
        for seat, action, *span in room.script:
            start_s, end_s = (min(max(edge - offset_s, 0), PART_S) for edge in span)
            if action != "gesturing" and end_s > start_s:
                truth.append((path.name, PEOPLE[seat], action, start_s, end_s))
    _write_csv(videos / "video_roi.csv", (*PEOPLE, "f0", "video_names", "f"), regions)
    roles = [(name, "facilitator" if name == FACILITATOR else "student") for name in PEOPLE]
    _write_csv(videos / "roster.csv", ("pseudonym", "role"), roles)
    _write_csv(folder / "truth.csv", ("file_name", "person", "activity", "start_s", "end_s"), truth)
    return videos


def _write_video(room: Classroom, offset_s: int, path: Path) -> None:
    unfinished = path.with_name(f".{path.name}")
    with av.open(str(unfinished), "w") as file:
        stream = file.add_stream("libx264", FPS, {"preset": "ultrafast", "crf": "20"})
        stream.width, stream.height = SIZE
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
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
