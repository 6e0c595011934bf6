"""Writing H.264 video with its sound, as the lab's qualities 2 and 3 have it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.filter import Graph
from av.video.stream import VideoStream

from aolme_lake.video.container import frame_time_s, has_display_times, open_video, seek
from aolme_lake.video.info import VideoInfo

FPS = 30
SOUND_BITS_PER_S = 255_000
MP3_RATES = (32000, 44100, 48000)
SEEK_BACK_S = 10
CLOCK = Fraction(1, 90000)
_UPRIGHT: dict[int, list[tuple[str, str | None]]] = {
    1: [("transpose", "cclock")],
    2: [("hflip", None), ("vflip", None)],
    3: [("transpose", "clock")],
}


class Quality(NamedTuple):
    width: int
    height: int
    bits_per_s: int
    preset: str = "medium"

    def size_for(self, info: VideoInfo) -> tuple[int, int]:
        """The lab's own size for 16:9. Other shapes keep theirs, with the same short side."""
        aspect = info.width * info.pixel_aspect / info.height
        if abs(aspect * self.height / self.width - 1) < 0.02:
            return self.width, self.height
        long_side = 2 * round(self.height * max(aspect, 1 / aspect) / 2)
        return (long_side, self.height) if aspect >= 1 else (self.height, long_side)


QUALITIES = {2: Quality(858, 480, 2_500_000), 3: Quality(640, 360, 1_000_000)}
Redraw = Callable[[av.VideoFrame, float], av.VideoFrame]


def encode(
    source: Path,
    info: VideoInfo,
    target: Path,
    quality: Quality,
    span: tuple[float, float] | None = None,
    redraw: Redraw | None = None,
    threads: int = 1,
    on_second: Callable[[], None] = lambda: None,
) -> None:
    """Time zero stays the first shown frame, or the span's start, so labels hold for the copy.

    `redraw` gets each upright frame at its new size, with its time in the source.
    """
    start_s, end_s = span or (0.0, info.duration_s)
    with (
        open_video(source) as (file, stream),
        av.open(str(target), "w", "mp4", {"movflags": "+faststart"}) as out,
    ):
        stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
        picture = _Picture(out, info, quality, (start_s, end_s), redraw, threads, on_second)
        sounds = {
            own.index: _Sound(out, own, info.first_frame_s + start_s, end_s - start_s)
            for own in file.streams.audio
            if own.codec_context
        }
        by_display_time = has_display_times(file, stream)
        if start_s > SEEK_BACK_S:
            seek(file, stream, info.first_frame_s + start_s - SEEK_BACK_S)
        time_s = 0.0
        for index, frame in _frames(file, [stream, *(sound.source for sound in sounds.values())]):
            if isinstance(frame, av.AudioFrame):
                sounds[index].add(frame)
                continue
            own_s = frame_time_s(frame, stream, by_display_time)
            time_s = time_s + 1 / info.fps if own_s is None else own_s - info.first_frame_s
            if time_s > end_s + 1:
                break
            if time_s > start_s - 1:
                picture.add(frame, time_s)
        picture.finish()
        for sound in sounds.values():
            sound.finish()


def _frames(file: av.container.InputContainer, streams: list) -> Iterator[tuple[int, Any]]:
    """A damaged packet costs its own frames, which the frame before then stands in for."""
    with suppress(av.InvalidDataError, av.EOFError):
        for packet in file.demux(streams):
            if packet.size:
                with suppress(av.InvalidDataError, av.PermissionError, av.ArgumentError):
                    yield from ((packet.stream.index, frame) for frame in packet.decode())
    for stream in streams:
        yield from ((stream.index, frame) for frame in stream.decode(None))


def _filtered(graph: Graph, frame: av.VideoFrame | av.AudioFrame | None) -> Iterator:
    graph.push(frame)
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.pull()


class _Picture:
    def __init__(
        self,
        out: OutputContainer,
        info: VideoInfo,
        quality: Quality,
        span: tuple[float, float],
        redraw: Redraw | None,
        threads: int,
        on_second: Callable[[], None],
    ) -> None:
        self._out, self._info, self._span = out, info, span
        self._redraw, self._on_second = redraw, on_second
        self._graph: Graph | None = None
        rate = quality.bits_per_s
        options = {"b": str(rate), "maxrate": str(rate), "bufsize": str(rate // 2)}
        options["preset"] = quality.preset
        options["x264-params"] = f"keyint={FPS}:min-keyint={FPS}:no-scenecut=1"
        self._stream: VideoStream = out.add_stream("libx264", FPS, options)
        self._stream.width, self._stream.height = quality.size_for(info)
        self._stream.codec_context.thread_count = threads
        self._stream.codec_context.thread_type = "FRAME"

    def add(self, frame: av.VideoFrame, time_s: float) -> None:
        length = frame.duration * (frame.time_base or 0) or 1 / self._info.fps
        frame.pts, frame.time_base = round((time_s - self._span[0]) / CLOCK), CLOCK
        frame.duration = round(length / CLOCK)
        self._graph = self._graph or self._build(frame)
        self._write(_filtered(self._graph, frame))

    def finish(self) -> None:
        if self._graph:
            self._write(_filtered(self._graph, None))
        self._out.mux(self._stream.encode())

    def _build(self, first: av.VideoFrame) -> Graph:
        context = self._stream.codec_context
        if not self._redraw:
            context.colorspace = first.colorspace
        graph = Graph()
        graph.threads = 1
        steps = [
            ("yadif", "deint=interlaced"),
            ("fps", f"fps={FPS}:start_time=0"),
            *_UPRIGHT.get(self._info.quarter_turns, []),
            ("scale", f"{self._stream.width}:{self._stream.height}:out_range=tv"),
            ("setsar", "1"),
            ("format", "yuv420p"),
        ]
        graph.link_nodes(
            graph.add_buffer(None, first.width, first.height, first.format, time_base=CLOCK),
            *(graph.add(*step) for step in steps),
            graph.add("buffersink"),
        ).configure()
        return graph

    def _write(self, frames: Iterator[av.VideoFrame]) -> None:
        for frame in frames:
            number = frame.pts or 0
            if number >= round((self._span[1] - self._span[0]) * FPS):
                continue
            if self._redraw:
                frame = self._redraw(frame, self._span[0] + number / FPS)
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            frame.pict_type = av.video.frame.PictureType.NONE
            self._out.mux(self._stream.encode(frame))
            if number % FPS == FPS - 1:
                self._on_second()


class _Sound:
    def __init__(
        self, out: OutputContainer, source: AudioStream, zero_s: float, length_s: float
    ) -> None:
        self._out, self.source, self._zero_s, self._length_s = out, source, zero_s, length_s
        self._graph: Graph | None = None
        self._stream: AudioStream = out.add_stream(
            "libmp3lame",
            source.rate if source.rate in MP3_RATES else MP3_RATES[-1],
            layout="mono" if source.channels == 1 else "stereo",
        )
        self._stream.bit_rate = SOUND_BITS_PER_S

    def add(self, frame: av.AudioFrame) -> None:
        if frame.time is None or (time_s := frame.time - self._zero_s) < -1:
            return
        frame.pts, frame.time_base = round(time_s * frame.rate), Fraction(1, frame.rate)
        self._graph = self._graph or self._build(frame)
        self._write(_filtered(self._graph, frame))

    def finish(self) -> None:
        if self._graph:
            self._write(_filtered(self._graph, None))
        self._out.mux(self._stream.encode())

    def _build(self, first: av.AudioFrame) -> Graph:
        graph = Graph()
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=first.rate,
                format=first.format.name,
                layout=first.layout.name,
                time_base=first.time_base,
            ),
            # Sound that starts early or late, or has gaps, is cut or padded to stay in step.
            graph.add("aresample", f"{self._stream.rate}:async=1:first_pts=0"),
            graph.add("atrim", f"end={self._length_s}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _write(self, frames: Iterator[av.AudioFrame]) -> None:
        for frame in frames:
            self._out.mux(self._stream.encode(frame))
