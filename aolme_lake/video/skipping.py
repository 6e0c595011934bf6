"""What the decoder can be spared: packets that no sample needs, and the smoothing of blocks."""

from collections.abc import Callable, Iterator
from itertools import islice

import av
from av.video.stream import VideoStream

from aolme_lake.video.info import VideoInfo

MOST_HELD = 600
"""Packets that are read ahead. A video may have hardly any keyframes."""
IDR = 5
"""The H.264 unit after which no frame refers to an earlier one."""
LEAST_BITS_PER_PIXEL, MOST_KEYFRAME_GAP_S = 0.1, 2


def first_packets(packets: Iterator[av.Packet], info: VideoInfo) -> list[av.Packet]:
    return list(islice(packets, min(round(MOST_KEYFRAME_GAP_S * info.fps) + 1, MOST_HELD)))


def can_skip_deblocking(opening: list[av.Packet], stream: VideoStream) -> bool:
    """With many bits the filter changes little, and frequent keyframes keep that from adding up.

    It is judged by the video's opening, so that every chunk judges alike.
    """
    decoder = stream.codec_context
    least_bytes = LEAST_BITS_PER_PIXEL * decoder.width * decoder.height * len(opening) / 8
    return (
        decoder.name == "h264"
        and sum(packet.is_keyframe for packet in opening) > 1
        and sum(packet.size for packet in opening) >= least_bytes
    )


def worth_decoding(
    packets: Iterator[av.Packet], stream: VideoStream, tick_of: Callable[[av.Packet], int]
) -> Iterator[tuple[av.Packet, bool]]:
    """Each with whether it is wanted itself. The others matter only if frames build on them.

    Those between the last wanted one and a fresh start are left out altogether.
    """
    earliest: dict[int, int] = {}
    held: list[av.Packet] = []

    def is_wanted(packet: av.Packet) -> bool:
        return packet.pts is None or earliest[tick_of(packet)] == packet.pts

    for packet in packets:
        if packet.is_keyframe or len(held) >= MOST_HELD:
            wanted = list(map(is_wanted, held))
            if packet.is_keyframe and _starts_afresh(packet, stream):
                while wanted and not (wanted[-1] or held[len(wanted) - 1].is_keyframe):
                    wanted.pop()
            yield from zip(held, wanted, strict=False)
            held = []
        if packet.pts is not None:
            tick = tick_of(packet)
            earliest[tick] = min(earliest.get(tick, packet.pts), packet.pts)
        held.append(packet)
    yield from ((packet, is_wanted(packet)) for packet in held)


def _starts_afresh(keyframe: av.Packet, stream: VideoStream) -> bool:
    """Only for H.264 as MP4 and Matroska hold it, in units that each follow a 4-byte length."""
    header = stream.codec_context.extradata or b""
    if stream.codec_context.name != "h264" or header[:1] != b"\1" or header[4:5] != b"\xff":
        return False
    content, at = bytes(keyframe), 0
    while at + 4 < len(content):
        if content[at + 4] & 0x1F == IDR:
            return True
        at += 4 + int.from_bytes(content[at : at + 4])
    return False
