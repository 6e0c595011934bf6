"""Opening a video file, and reading its packets and their times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from aolme_lake.errors import InputError

# FFmpeg picks a reader by content. A playlist named `.mp4` must not make it open anything else.
OPEN_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,mpegts,mpeg,avi,asf,flv,mxf,dv,ogg",
    # An AVI is then read by its index. Counting its frames would shift all times after damage.
    "fflags": "+sortdts",
}
MOST_FRAMES_APART = 4


@contextmanager
def open_video(path: Path, on_card: bool = False) -> Iterator[tuple[InputContainer, VideoStream]]:
    """`on_card` decodes on the GPU, for the codecs that it knows."""
    with av.open(
        str(path.absolute()),
        container_options=OPEN_OPTIONS,
        hwaccel=HWAccel("cuda", allow_software_fallback=True) if on_card else None,
    ) as file:
        streams = [s for s in file.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams or streams[0].codec_context is None:
            raise InputError("it holds no video stream")
        streams[0].codec_context.thread_count = 1
        yield file, streams[0]


def has_display_times(file: InputContainer, stream: VideoStream) -> bool:
    """AVI stores only the decoding order, which with B-frames is not the order shown."""
    return not (file.format.name == "avi" and stream.codec_context.has_b_frames)


def read_packets(file: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """The packets from here on, as far as the file makes sense."""
    # A transport stream passes over damage, and only the leap in its clock tells of it.
    may_lose_packets, due = file.format.name == "mpegts", None
    with suppress(av.InvalidDataError, av.EOFError):
        for packet in file.demux(stream):
            if may_lose_packets and packet.dts is not None and packet.duration:
                packet.is_corrupt |= due is not None and packet.dts > due
                due = packet.dts + MOST_FRAMES_APART * packet.duration
            if packet.size:
                yield packet


def packet_time_s(packet: av.Packet, by_display_time: bool) -> float | None:
    ticks = packet.pts if by_display_time else packet.dts
    return None if ticks is None else ticks * float(packet.time_base)


def frame_time_s(frame: av.VideoFrame, stream: VideoStream, by_display_time: bool) -> float | None:
    ticks = frame.pts if by_display_time else frame.dts
    return None if ticks is None else ticks * float(stream.time_base or 0)


def seek(file: InputContainer, stream: VideoStream, time_s: float) -> bool:
    """Move to a keyframe near this time. False where the file cannot be sought in."""
    try:
        file.seek(int(time_s / float(stream.time_base or 1)), stream=stream)
    except av.FFmpegError:
        return False
    return True
