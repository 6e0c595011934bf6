"""Measuring a video from its first frame and its last packets. Headers alone can lie."""

import re
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from aolme_lake.errors import InputError
from aolme_lake.video.container import (
    frame_time_s,
    has_display_times,
    open_video,
    packet_time_s,
    read_packets,
    seek,
)
from aolme_lake.video.info import VideoInfo

MOST_SIDE_PX = 8192
MOST_HOURS = 24
MOST_PACKETS_BEFORE_A_FRAME = 2000
TAIL_S = 5
CUT_OFF_BY_S = 0.5
TS_PACKET_BYTES = (188, 192, 204)


def probe(path: Path) -> VideoInfo:
    """Raises `InputError` with the cause where no frame can be read."""
    try:
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        with open_video(path) as (file, stream):
            return _measure(path, file, stream)
    except (av.InvalidDataError, av.EOFError, av.ArgumentError):
        raise InputError("it is not a video, or was cut off before its index was written") from None
    except (OSError, av.FFmpegError) as error:
        raise InputError(f"it cannot be read ({error.strerror})") from None


def _measure(path: Path, file: InputContainer, stream: VideoStream) -> VideoInfo:
    if max(stream.codec_context.width, stream.codec_context.height) > MOST_SIDE_PX:
        raise InputError(f"its frames are larger than {MOST_SIDE_PX} px")
    frame, first_s = _first_frame(file, stream)
    fps = float(stream.average_rate or stream.guessed_rate or 30)
    claimed_s = _claimed_s(file, stream, first_s, fps)
    end_s = None
    if claimed_s and seek(file, stream, first_s + max(claimed_s - TAIL_S, 0)):
        end_s = _end_s(file, stream, fps)
    if end_s is None:
        with open_video(path) as reopened:
            end_s = _end_s(*reopened, fps)
    start_s = first_s if has_display_times(file, stream) else 0
    duration_s = round((end_s or start_s) - start_s, 3)
    if not 0 < duration_s <= MOST_HOURS * 3600:
        raise InputError(f"its length, {duration_s:.0f} s, is not between 0 and {MOST_HOURS} hours")
    is_short = claimed_s > duration_s + CUT_OFF_BY_S + 2 / fps
    # A transport stream states no length, but a whole one ends on a whole packet.
    is_torn = file.format.name == "mpegts" and all(
        path.stat().st_size % size for size in TS_PACKET_BYTES
    )
    turns = round(frame.rotation / 90) % 4
    aspect = float(stream.sample_aspect_ratio or 1)
    return VideoInfo(
        width=frame.height if turns % 2 else frame.width,
        height=frame.width if turns % 2 else frame.height,
        pixel_aspect=1 / aspect if turns % 2 else aspect,
        quarter_turns=turns,
        fps=round(fps, 3),
        first_frame_s=first_s,
        duration_s=duration_s,
        is_cut_off=is_short or is_torn,
        claimed_s=round(claimed_s, 3) if is_short else None,
    )


def _first_frame(file: InputContainer, stream: VideoStream) -> tuple[av.VideoFrame, float]:
    by_display_time = has_display_times(file, stream)
    for packet in chain(islice(read_packets(file, stream), MOST_PACKETS_BEFORE_A_FRAME), [None]):
        with suppress(av.InvalidDataError):
            for frame in stream.decode(packet):
                if (time_s := frame_time_s(frame, stream, by_display_time)) is not None:
                    return frame, time_s
    raise InputError("none of its frames can be decoded")


def _claimed_s(file: InputContainer, stream: VideoStream, first_s: float, fps: float) -> float:
    """The header's length of the picture, or 0. The whole file's may be that of longer sound."""
    if file.format.name == "avi":
        return stream.frames / fps
    if stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base) - first_s
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) - first_s
    return (file.duration or 0) / av.time_base - first_s if len(file.streams) == 1 else 0


def _end_s(file: InputContainer, stream: VideoStream, fps: float) -> float | None:
    by_display_time = has_display_times(file, stream)
    return max(
        (
            time_s + (float(packet.duration * packet.time_base) if packet.duration else 1 / fps)
            for packet in read_packets(file, stream)
            if not packet.is_discard
            and (time_s := packet_time_s(packet, by_display_time)) is not None
        ),
        default=None,
    )
