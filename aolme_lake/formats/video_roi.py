"""The lab's `video_roi.csv`: a row per second, a column per person, a box per cell."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pandas as pd

from aolme_lake.activity.intervals import Span, union
from aolme_lake.corpus.names import FRAME_SIZE_OF_QUALITY, parse_name, stem_of
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import InputError
from aolme_lake.formats.sheets import column_key, read_sheet
from aolme_lake.vision.boxes import BOX_COLUMNS

REQUIRED = ("video_names", "f0", "f")
_NOT_A_PERSON = re.compile(r"|time|videonames|f0|f|unnamed\d+")
_NUMBER = r"-?\d{1,6}(?:\.\d+)?"
_BOXES = re.compile(rf"{_NUMBER}(?:-{_NUMBER})*")
_ABSENT = {"", "nan", "na", "n/a", "null", "none", "-"}

Box = tuple[float, ...]


@dataclass
class DrawnRegions:
    """The rows that name one video. Spans are in frames, and boxes in that video's pixels."""

    video_name: str
    frames_per_row: float
    people: list[str]
    spans: dict[tuple[str, Box], list[Span]] = field(default_factory=lambda: defaultdict(list))

    def on(self, video: VideoFile) -> pd.DataFrame:
        """In the seconds and pixels of this copy, which may not be the one drawn on.

        Someone who has a column but no box gets one row of no length.
        """
        assert video.info is not None
        drawn_on, size = parse_name(self.video_name), (video.info.width, video.info.height)
        fps = video.info.fps
        if stem_of(self.video_name).lower().endswith("_30fps"):
            fps = 30
        elif video.path.stem.lower().endswith("_30fps"):
            fps = self.frames_per_row
        if drawn_on and video.lab_name and drawn_on.quality != video.lab_name.quality:
            size = FRAME_SIZE_OF_QUALITY.get(drawn_on.quality or 0, size)
        zoom = (video.info.width / size[0], video.info.height / size[1]) * 2
        rows = [
            (
                person,
                start / fps,
                end / fps,
                *(side * by for side, by in zip(box, zoom, strict=True)),
            )
            for (person, box), spans in self.spans.items()
            for start, end in union(spans)
        ]
        placed = {person for person, _ in self.spans}
        rows += [(person, *[0.0] * 6) for person in self.people if person not in placed]
        regions = pd.DataFrame(rows, columns=["person", "start_s", "end_s", *BOX_COLUMNS])
        return regions.sort_values(list(regions.columns), ignore_index=True).round(3)


def read_video_roi(path: Path) -> list[DrawnRegions]:
    """Raises `InputError` at the first bad row, so that no file is half used."""
    header, rows = read_sheet(path, REQUIRED)
    keys = [column_key(name) for name in header]
    name_at, first_at, length_at = (keys.index(column_key(name)) for name in REQUIRED)
    people = {
        at: header[at]
        for at, key in enumerate(keys)
        if not _NOT_A_PERSON.fullmatch(key)
        and not _is_remarks(cells[at] for _, cells in rows if at < len(cells))
    }
    if not people or not rows:
        raise InputError(
            f"{path}: it has no regions. Give it a column per person and a row per second."
        )
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: two columns are called {twice[0]!r}. Rename or remove one.")
    videos: dict[str, DrawnRegions] = {}
    for line, cells in rows:
        try:
            if any(cells[len(header) :]):
                raise ValueError("it has more cells than the header. Remove the extra ones")
            cells += [""] * (len(header) - len(cells))
            if not (name := cells[name_at]):
                raise ValueError("`video_names` is empty. Name the video, or remove the row")
            first, length = _frames(cells[first_at], "f0", 0), _frames(cells[length_at], "f", 1)
            if name not in videos:
                videos[name] = DrawnRegions(name, length, list(people.values()))
            for at, person in people.items():
                for box in parse_cell(cells[at]):
                    videos[name].spans[person, box].append((first, first + length))
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None
    return list(videos.values())


def _is_remarks(column: Iterable[str]) -> bool:
    """A column that has words but not one digit. An empty one is someone never in view."""
    text = "".join(cell for cell in column if cell.casefold() not in _ABSENT)
    return bool(text) and not re.search(r"\d", text)


def _frames(cell: str, column: str, least: int) -> float:
    # "1.920" and "1,920" could be thousands or decimals, so they are refused.
    whole = re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", cell)
    if not whole or int(whole[1]) < least:
        raise ValueError(
            f"`{column}` is {cell!r}. Write the frames in plain digits, {least} or more"
        )
    return int(whole[1])


@lru_cache(4096)
def parse_cell(cell: str) -> tuple[Box, ...]:
    """0-based boxes from `x-y-w-h` in 1-based pixels. Several are written x-x-y-y-w-w-h-h."""
    if cell.casefold() in _ABSENT:
        return ()
    text = re.sub(r"\s*-\s*", "-", cell)
    numbers = [float(number) for number in re.findall(rf"(?:^|-)({_NUMBER})", text)]
    count = len(numbers) // 4
    if not _BOXES.fullmatch(text) or len(numbers) % 4 or min(numbers[2 * count :]) < 0:
        raise ValueError(
            f"{cell[:60]!r} is not a box. Write x-y-width-height, such as 150-300-170-110"
        )
    boxes = (numbers[index::count] for index in range(count))
    return tuple((x - 1, y - 1, width, height) for x, y, width, height in boxes if width and height)
