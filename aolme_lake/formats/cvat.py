"""CVAT's XML for video, read as regions: a track of boxes for each person."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.errors import InputError
from aolme_lake.formats.contents import Contents, Entry, Hints, NothingToUse
from aolme_lake.formats.regions import as_regions

PERSON_ATTRIBUTES = ("person", "name", "pseudonym", "student")
OBJECT_LABELS = {"hand", "keyboard", "laptop"}
MOST_FRAME = 24 * 3600 * 120


def read_cvat(path: Path, root: Element, hints: Hints) -> Contents:
    shapes = sum(map(len, root.iter("track")))
    tracks = [
        track
        for track in root.iter("track")
        if track.find("box") is not None and track.get("label", "").casefold() not in OBJECT_LABELS
    ]
    if not tracks:
        holds = "single pictures" if root.find("image") is not None else "no tracks of people"
        raise NothingToUse(
            f"{path}: it holds nothing we use. It has {holds}, and regions are box tracks "
            'exported as "CVAT for video".'
        )
    tasks = {task.findtext("id"): task for task in root.iterfind("meta/project/tasks/task")}
    if len(tasks) > 1:
        raise InputError(f"{path}: it is a project of several videos. Export each task on its own.")
    meta = next(iter(tasks.values()), root.find("meta"))
    video = hints.video or _text(meta, "source") or _text(meta, "name")
    if not video:
        raise InputError(f"{path}: it does not name its video. Give --video.")
    step = re.search(r"step\s*=\s*([1-9]\d*)", _text(meta, "frame_filter"))
    rows: list[tuple] = []
    for track in tracks:
        try:
            rows += _regions(track, int(step[1]) if step else 1)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path}, track {track.get('id')}: a box is not sound ({error}). Export it again."
            ) from None
    size = [_text(meta, f"original_size/{side}") for side in ("width", "height")]
    contents = Contents("CVAT tracks", shapes)
    if others := shapes - sum(len(track.findall("box")) for track in tracks):
        contents.notes.append(f"{others:,} shapes are left out, as they are not boxes of people.")
    entry = Entry(
        kind="regions",
        video=video,
        people=tuple(sorted({row[0] for row in rows})),
        assumed_fps=LAB_FPS,
        frame_size=(int(size[0]), int(size[1])) if all(map(_is_size, size)) else None,
    )
    contents.add(entry, as_regions(rows))
    return contents


def _is_size(text: str) -> bool:
    return bool(re.fullmatch(r"[1-9]\d{0,4}", text))


def _text(meta: Element | None, tag: str) -> str:
    return "" if meta is None else meta.findtext(f".//{tag}", "").strip()


def _regions(track: Element, step: int) -> Iterator[tuple]:
    """A box for each second at most, as the lab has. CVAT's own are one per frame."""
    for (person, _), run in groupby(_boxes(track, step), lambda box: (box[0], box[1] // LAB_FPS)):
        held = list(run)
        breaks = [at + 1 for at, (a, b) in enumerate(pairwise(held)) if a[2] != b[1]]
        for first, end in pairwise([0, *breaks, len(held)]):
            left, top, right, bottom = held[(first + end) // 2][3].round(2)
            span = (held[first][1] / LAB_FPS, held[end - 1][2] / LAB_FPS)
            yield person, *span, left, top, right - left, bottom - top


def _boxes(track: Element, step: int) -> Iterator[tuple[str, int, int, np.ndarray]]:
    """Each person, first frame, end frame and corners. Between keyframes a box moves evenly."""
    boxes = sorted(track.findall("box"), key=lambda box: int(box.attrib["frame"]))
    for box, following in zip(boxes, [*boxes[1:], None], strict=True):
        if box.get("outside") == "1":
            continue
        first = int(box.attrib["frame"])
        end = first + step if following is None else int(following.attrib["frame"])
        here, there = _corners(box), _corners(box if following is None else following)
        if (
            first < 0
            or end > MOST_FRAME
            or not np.isfinite(here).all()
            or (here[2:] < here[:2]).any()
        ):
            raise ValueError(f"frame {first}")
        named = {each.get("name", "").casefold(): each.text for each in box.findall("attribute")}
        person = next(filter(None, map(named.get, PERSON_ATTRIBUTES)), track.attrib["label"])
        edges = [first, *range(first - first % LAB_FPS + LAB_FPS, end, LAB_FPS), end]
        for start, stop in pairwise(edges) if end > first else ():
            share = (start - first) / (end - first)
            yield person.strip(), start, stop, here + (there - here) * share


def _corners(box: Element) -> np.ndarray:
    return np.array([float(box.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr")])
