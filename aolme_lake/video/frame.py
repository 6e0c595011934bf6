"""A decoded frame, upright and at working size, converted only as far as someone asks."""

from functools import cached_property

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from aolme_lake.video.info import VideoInfo


class Converter:
    """Keeps one scaler per job for a whole chunk: setting one up costs more than using it."""

    def __init__(self, info: VideoInfo, zoom: float = 1) -> None:
        self._turns = info.quarter_turns
        size = [round(side * zoom / 2) * 2 for side in info.working_size]
        self._stored_size = size[:: -1 if self._turns % 2 else 1]
        self._shrinker, self._colourer = VideoReformatter(), VideoReformatter()

    def shrink(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Costs nothing for the lab's files. Averaging also blends interlaced fields."""
        width, height = self._stored_size
        return self._shrinker.reformat(
            frame, width, height, "yuv420p", interpolation="AREA", threads=1
        )

    def grey(self, frame: av.VideoFrame) -> np.ndarray:
        plane = frame.planes[0]
        luma = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
        return self._upright(luma[: frame.height, : frame.width])

    def rgb(self, frame: av.VideoFrame) -> np.ndarray:
        return self._upright(self._colourer.reformat(frame, format="rgb24", threads=1).to_ndarray())

    def _upright(self, image: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(image, self._turns)) if self._turns else image


class Frame:
    """The picture that stands for the moment `time_s`."""

    def __init__(self, time_s: float, decoded: av.VideoFrame, converter: Converter) -> None:
        self.time_s = time_s
        self._decoded = decoded
        self._converter = converter
        self.sharp: Frame | None = None
        """The same with more pixels, if the video has them and they were asked for."""

    def sharp_rgb(self) -> np.ndarray:
        """Not kept, since a segment of them would take much memory."""
        return self.sharp._converter.rgb(self.sharp._decoded) if self.sharp else self.rgb

    @cached_property
    def grey(self) -> np.ndarray:
        return self._converter.grey(self._decoded)

    @cached_property
    def rgb(self) -> np.ndarray:
        return self._converter.rgb(self._decoded)
