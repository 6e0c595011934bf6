"""What is known of a video file once it has been probed."""

from pydantic import BaseModel, ConfigDict

WORKING_SHORT_SIDE_PX = 480
MOST_WORKING_SIDE_PX = 1280


class VideoInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    width: int
    height: int
    """Pixels of the upright frame."""
    pixel_aspect: float
    quarter_turns: int
    """Counter-clockwise turns that make a stored frame upright."""
    fps: float
    first_frame_s: float
    """The stream's own time of the first shown frame, which is our time zero."""
    duration_s: float
    """Up to the end of the last frame that the file really holds."""
    is_cut_off: bool = False
    claimed_s: float | None = None
    """A cut-off file's full length, if its header gives it."""

    @property
    def working_size(self) -> tuple[int, int]:
        """The upright size that all analysis sees, so that pixel settings suit any camera."""
        width, height = self.width * self.pixel_aspect, self.height
        zoom = min(
            WORKING_SHORT_SIDE_PX / min(width, height), MOST_WORKING_SIDE_PX / max(width, height)
        )
        if abs(zoom - 1) < 0.05:
            zoom = 1
        return max(round(width * zoom / 2) * 2, 32), max(round(height * zoom / 2) * 2, 32)

    @property
    def working_to_video(self) -> tuple[float, float]:
        """The factors for x and y that turn working pixels into the video's own."""
        return self.width / self.working_size[0], self.height / self.working_size[1]
