"""The picture and the sound of a file being written: each is filtered, then encoded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.filter import Graph
from av.video.stream import VideoStream

from aolme_lake.video.info import VideoInfo

FPS = 30
SOUND_BITS_PER_S = 255_000
MP3_RATES = (32000, 44100, 48000)
CLOCK = Fraction(1, 90000)
_UPRIGHT: dict[int, list[tuple[str, str | None]]] = {
    1: [("transpose", "cclock")],
    2: [("hflip", None), ("vflip", None)],
    3: [("transpose", "clock")],
}
Redraw = Callable[[av.VideoFrame, float], av.VideoFrame]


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


class _Track(ABC):
    _out: OutputContainer
    _stream: Any
    _graph: Graph | None = None

    @abstractmethod
    def _build(self, first: Any) -> Graph:
        """The filters, which only the first frame tells enough for."""

    @abstractmethod
    def _write(self, frames: Iterator) -> None: ...

    def _push(self, frame: av.VideoFrame | av.AudioFrame | None) -> None:
        self._graph = self._graph or self._build(frame)
        self._graph.push(frame)
        self._write(_ready(self._graph))

    def finish(self) -> None:
        if self._graph:
            self._push(None)
        self._out.mux(self._stream.encode())


def _ready(graph: Graph) -> Iterator:
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.pull()


class PictureTrack(_Track):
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
        rate = quality.bits_per_s
        options = {"b": str(rate), "maxrate": str(rate), "bufsize": str(rate // 2)}
        options["preset"] = quality.preset
        options["x264-params"] = f"keyint={FPS}:min-keyint={FPS}:no-scenecut=1"
        self._stream: VideoStream = out.add_stream("libx264", FPS, options)
        context = self._stream.codec_context
        context.width, context.height = quality.size_for(info)
        context.thread_count, context.thread_type = threads, "FRAME"

    def add(self, frame: av.VideoFrame, time_s: float) -> None:
        length = frame.duration * (frame.time_base or 0) or 1 / self._info.fps
        frame.pts, frame.time_base = round((time_s - self._span[0]) / CLOCK), CLOCK
        frame.duration = round(length / CLOCK)
        self._push(frame)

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
            ("scale", f"{context.width}:{context.height}:out_range=tv"),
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


class SoundTrack(_Track):
    def __init__(
        self, out: OutputContainer, source: AudioStream, zero_s: float, length_s: float
    ) -> None:
        self._out, self.source, self._zero_s, self._length_s = out, source, zero_s, length_s
        rate, channels = source.codec_context.rate, source.codec_context.channels
        self._stream: AudioStream = out.add_stream(
            "libmp3lame",
            rate if rate in MP3_RATES else MP3_RATES[-1],
            layout="mono" if channels == 1 else "stereo",
        )
        self._stream.codec_context.bit_rate = SOUND_BITS_PER_S

    def add(self, frame: av.AudioFrame) -> None:
        if frame.time is None or (time_s := frame.time - self._zero_s) < -1:
            return
        frame.pts, frame.time_base = round(time_s * frame.rate), Fraction(1, frame.rate)
        self._push(frame)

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
            graph.add("aresample", f"{self._stream.codec_context.rate}:async=1:first_pts=0"),
            graph.add("atrim", f"end={self._length_s}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _write(self, frames: Iterator[av.AudioFrame]) -> None:
        for frame in frames:
            self._out.mux(self._stream.encode(frame))
