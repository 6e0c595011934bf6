"""Writing H.264 video with its sound, as the lab's qualities 2 and 3 have it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from aolme_lake.video.container import frame_time_s, has_display_times, open_video, seek
from aolme_lake.video.info import VideoInfo
from aolme_lake.video.tracks import PictureTrack, Quality, Redraw, SoundTrack

SEEK_BACK_S = 10
QUALITIES = {2: Quality(858, 480, 2_500_000), 3: Quality(640, 360, 1_000_000)}
ALL_CORES = 0
"""As a number of threads, it leaves the choice to FFmpeg."""


def encode(
    source: Path,
    info: VideoInfo,
    target: Path,
    quality: Quality,
    span: tuple[float, float] | None = None,
    redraw: Redraw | None = None,
    threads: int = 1,
    on_second: Callable[[], None] = lambda: None,
) -> bool:
    """Time zero stays the first shown frame, or the span's start, so labels hold for the copy.

    `redraw` gets each upright frame at its new size, with its time in the source.
    Returns whether every packet could be decoded.
    """
    start_s, end_s = span or (0.0, info.duration_s)
    with (
        open_video(source) as (file, stream),
        av.open(str(target), "w", "mp4", {"movflags": "+faststart"}) as out,
    ):
        stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
        picture = PictureTrack(out, info, quality, (start_s, end_s), redraw, threads, on_second)
        sounds = {
            own.index: SoundTrack(out, own, info.first_frame_s + start_s, end_s - start_s)
            for own in file.streams.audio
            if own.codec_context
        }
        by_display_time = has_display_times(file, stream)
        if start_s > SEEK_BACK_S:
            seek(file, stream, info.first_frame_s + start_s - SEEK_BACK_S)
        time_s, is_sound = 0.0, True
        for index, frame in _frames(file, [stream, *(sound.source for sound in sounds.values())]):
            if frame is None or frame.is_corrupt:
                is_sound = False
                continue
            if isinstance(frame, av.AudioFrame):
                sounds[index].add(frame)
                continue
            own_s = frame_time_s(frame, stream, by_display_time)
            time_s = time_s + 1 / info.fps if own_s is None else own_s - info.first_frame_s
            if time_s > end_s + 1:
                break
            if time_s > start_s - 1:
                picture.add(frame, time_s)
        for track in (picture, *sounds.values()):
            track.finish()
    return is_sound


def _frames(file: av.container.InputContainer, streams: list) -> Iterator[tuple[int, Any]]:
    """None for a damaged packet. The frame before it is then held in its place."""
    with suppress(av.InvalidDataError, av.EOFError):
        for packet in file.demux(streams):
            if packet.size:
                try:
                    yield from ((packet.stream_index, frame) for frame in packet.decode())
                except (av.InvalidDataError, av.PermissionError, av.ArgumentError):
                    yield packet.stream_index, None
    for stream in streams:
        yield from ((stream.index, frame) for frame in stream.decode(None))
