"""One frame, or an excerpt of a video, with the lake's boxes drawn in."""

from pathlib import Path

import av
import cv2

from aolme_lake.answers.overlay import Overlay
from aolme_lake.corpus.names import WORKING_QUALITY
from aolme_lake.errors import AolmeError
from aolme_lake.lake.store import Store
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.encode import ALL_CORES, QUALITIES, encode


def write_snapshot(store: Store, video: str, time_s: float, out: Path) -> None:
    if out.suffix.lower() != ".png":
        raise AolmeError(f"{out}: a snapshot is a PNG picture. Give a name that ends in .png.")
    overlay = Overlay(store, video, time_s, time_s)
    path, info = overlay.path, overlay.info
    in_range = 0 <= time_s < info.duration_s
    frame = next(sample_frames(path, info, time_s, time_s + 1, 30), None) if in_range else None
    if frame is None:
        raise AolmeError(f"{path} has no frame at {time_s} s. It is {info.duration_s} s long.")
    image = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR)
    overlay.draw(image, time_s)
    out.write_bytes(cv2.imencode(".png", image)[1].tobytes())


def write_excerpt(overlay: Overlay, start_s: float, end_s: float, folder: Path) -> str:
    """Returns the file's name, which a later scan knows for a work file."""
    end_s = min(end_s, overlay.info.duration_s)
    if end_s - start_s < 0.1:
        raise AolmeError(
            f"{overlay.path} is {overlay.info.duration_s} s long, so this excerpt is empty. "
            "Correct --start and --end."
        )

    def redraw(frame: av.VideoFrame, time_s: float) -> av.VideoFrame:
        image = frame.to_ndarray(format="bgr24").copy()
        overlay.draw(image, time_s)
        return av.VideoFrame.from_ndarray(image, format="bgr24")

    name = f"{overlay.video_id}_excerpt_{start_s:.0f}-{end_s:.0f}s.mp4"
    quality, threads = QUALITIES[WORKING_QUALITY], ALL_CORES
    encode(overlay.path, overlay.info, folder / name, quality, (start_s, end_s), redraw, threads)
    return name
