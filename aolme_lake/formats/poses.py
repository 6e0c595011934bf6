"""Poses made elsewhere: OpenPose's JSON file for each frame, and COCO keypoints."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from aolme_lake.corpus.names import LAB_FPS, stem_of
from aolme_lake.errors import InputError
from aolme_lake.formats.contents import Contents, Entry, Hints, NothingToUse
from aolme_lake.vision import keypoints

FRAME_FILE = re.compile(r"(?P<video>.*?)_?(?P<frame>\d{1,12})_keypoints\.json", re.IGNORECASE)
ALL_FRAMES = "_#_keypoints.json"
"""The ending of the one name that stands for a video's many files."""
OPENPOSE_ORDER = {
    25: [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 1],
    18: [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 1],
}
"""Our points among those of its BODY_25 and COCO models."""
COCO_SIZES = (17, 23, 26, 133, 136)
"""COCO's own, and the larger sets that begin with its points."""
MOST_PEOPLE, MOST_HOURS = 200, 24


def frame_files(paths: Iterable[Path]) -> dict[Path, dict[int, Path]]:
    """OpenPose's files by frame, under one name for each video."""
    series: dict[Path, dict[int, Path]] = defaultdict(dict)
    for path in paths:
        if name := FRAME_FILE.fullmatch(path.name):
            series[path.with_name(name["video"] + ALL_FRAMES)][int(name["frame"])] = path
    return series


def bundle(path: Path, frames: Mapping[int, Path], hints: Hints) -> bytes:
    """The frames that are used, as one JSON file for the lake to keep."""
    fps = _fps(path, _video_of_series(path, hints), hints)
    used = {
        frame: _json(frames[frame], frames[frame].read_bytes()) for frame in _thinned(frames, fps)
    }
    for frame, content in used.items():
        people = content.get("people") if isinstance(content, dict) else None
        if not (isinstance(people, list) and all(isinstance(each, dict) for each in people)):
            raise InputError(
                f"{frames[frame]}: it lists no `people`. Export it from OpenPose again."
            )
        used[frame] = [each.get("pose_keypoints_2d", each.get("pose_keypoints")) for each in people]
    return json.dumps(used).encode()


def read_openpose(path: Path, bundled: bytes, hints: Hints) -> Contents:
    poses = [(int(frame), own) for frame, people in json.loads(bundled).items() for own in people]
    frames, points = [frame for frame, _ in poses], _points(path, [own for _, own in poses])
    if points.shape[1] not in OPENPOSE_ORDER:
        raise InputError(
            f"{path}: its poses have {points.shape[1]} points. Use OpenPose's BODY_25."
        )
    points = points[:, OPENPOSE_ORDER[points.shape[1]]]
    contents = Contents("OpenPose", len(poses))
    _add(
        contents,
        path,
        Entry(kind="poses", video=_video_of_series(path, hints)),
        frames,
        points,
        hints,
    )
    return contents


def read_coco(path: Path, hints: Hints) -> Contents:
    """A data set with `images` and `annotations`, or a list of results."""
    whole = _json(path, path.read_bytes())
    whole = whole if isinstance(whole, dict) else {"annotations": whole}
    listed = whole.get("annotations")
    poses = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    if not (poses := [each for each in poses if each.get("keypoints")]):
        raise NothingToUse(f"{path}: it holds nothing we use. It has no COCO keypoints.")
    points = _points(path, [each["keypoints"] for each in poses])
    if points.shape[1] not in COCO_SIZES:
        raise InputError(f"{path}: its poses have {points.shape[1]} points. Export COCO's 17.")
    by_video = defaultdict(list)
    try:
        images = {image["id"]: image for image in whole.get("images", [])}
        videos = {
            each["id"]: each.get("file_name", each.get("name")) for each in whole.get("videos", [])
        }
        for number, pose in enumerate(poses):
            image = images.get(pose["image_id"], {"file_name": pose["image_id"]})
            video = hints.video or videos.get(image.get("video_id")) or _named_by(path)
            size = (image["width"], image["height"]) if image.get("width") else None
            by_video[Entry(kind="poses", video=video, frame_size=size)].append(
                (_frame(image), number)
            )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"{path}: a pose's frame cannot be told. Give each an `image_id`, and each image a "
            "`frame_id` or a `file_name` that ends in its frame's number."
        ) from None
    if len({entry.video for entry in by_video}) < len(by_video):
        raise InputError(f"{path}: its pictures differ in size. Give the frames of one video.")
    contents = Contents("COCO keypoints", len(poses))
    for entry, own in by_video.items():
        frames, numbers = map(list, zip(*own, strict=True))
        _add(contents, path, entry, frames, keypoints.with_neck(points[numbers]), hints)
    return contents


def _add(
    contents: Contents,
    path: Path,
    entry: Entry,
    frames: list[int],
    points: np.ndarray,
    hints: Hints,
) -> None:
    fps = _fps(path, entry.video or "", hints)
    is_placed = np.isfinite(keypoints.whereabouts(points)).all(1)
    used = np.isin(frames, list(_thinned(frames, fps))) & is_placed
    rows = keypoints.as_rows(np.divide(frames, fps)[used], points[used])
    if rows.empty or rows["time_s"].value_counts().max() > MOST_PEOPLE:
        raise InputError(f"{path}: each frame needs 1 to {MOST_PEOPLE} people with a head or neck.")
    if rows["time_s"].max() > MOST_HOURS * 3600:
        raise InputError(f"{path}: its frames reach past {MOST_HOURS} hours. Check --fps.")
    if np.median(np.diff(np.unique(rows["time_s"]), append=np.inf)) > 1:
        contents.notes.append("It has less than a pose a second, which is too few for states.")
    contents.add(entry, rows.sort_values("time_s", kind="stable"))


def _points(path: Path, listed: list[Any]) -> np.ndarray:
    try:
        points = np.array(listed, np.float32).reshape(len(listed), -1, 3)
    except (ValueError, TypeError):
        raise InputError(
            f"{path}: it needs poses, each with an x, a y and a confidence for the same points."
        ) from None
    if np.nanmax(np.abs(points[..., :2]), initial=0) <= 1.5:
        raise InputError(f"{path}: its points are not in pixels. Export with keypoint_scale 0.")
    # COCO's labels have 1 or 2 for a point that is there.
    points[..., 2] = points[..., 2].clip(max=1)
    is_found = (points[..., 2:] > 0) & np.isfinite(points).all(2, keepdims=True)
    return np.where(is_found, points, np.nan)


def _thinned(frames: Iterable[int], fps: float) -> Iterator[int]:
    """The first frame of each half second."""
    ordered = np.unique(list(frames))
    steps = np.floor(ordered / fps * keypoints.POSES_PER_S + 1e-6)
    return iter(ordered[np.unique(steps, return_index=True)[1]].tolist())


def _fps(path: Path, video: str, hints: Hints) -> float:
    stem = stem_of(video).casefold()
    if fps := hints.fps or hints.known_fps.get(stem) or (stem.endswith("_30fps") and LAB_FPS):
        return fps
    raise InputError(
        f"{path}: it counts frames, and the lake has no video {video!r} to give their rate. "
        "Scan the video first and name it with --video, or give --fps."
    )


def _frame(image: dict) -> int:
    stated = (image[key] for key in ("frame_id", "frame_index", "frame") if key in image)
    in_name = re.findall(r"\d+", PureWindowsPath(str(image.get("file_name"))).stem)
    frame = int(next(stated, in_name[-1] if in_name else -1))
    if not 0 <= frame < 10**12:
        raise ValueError
    return frame


def _video_of_series(path: Path, hints: Hints) -> str:
    return hints.video or path.name.removesuffix(ALL_FRAMES) or path.parent.name


def _named_by(path: Path) -> str:
    return re.sub(r"[._-](coco|keypoints|poses?|results)$", "", path.stem, flags=re.IGNORECASE)


def _json(path: Path, content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"{path}: it is not whole JSON. Export it again.") from None
