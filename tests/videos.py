"""Real video files for tests. Each frame shows its own number, as black or white bars."""

from fractions import Fraction

import av
import numpy as np

BITS = 10


def numbered(number, size):
    bars = np.array([255 * (number >> bit & 1) for bit in range(BITS)], np.uint8)
    row = bars[np.arange(size[0]) * BITS // size[0]]
    return np.broadcast_to(row[None, :, None], (size[1], size[0], 3)).copy()


def number_of(grey):
    middles = ((np.arange(BITS) + 0.5) * grey.shape[1] / BITS).astype(int)
    return sum(1 << bit for bit, level in enumerate(grey[len(grey) // 2, middles]) if level > 128)


def write_video(
    path,
    seconds=4,
    fps=30,
    size=(160, 96),
    codec="libx264",
    options=None,
    container=None,
    times=None,
    rotation=0,
    draw=None,
    first_number=0,
    **codec_settings,
):
    """`times` gives each frame's own moment, for a variable frame rate."""
    path.parent.mkdir(parents=True, exist_ok=True)
    base = Fraction(1, 1000) if times is not None else 1 / Fraction(fps)
    ticks = range(round(seconds * fps)) if times is None else [round(t * 1000) for t in times]
    defaults = {"preset": "veryfast", "x264-params": "keyint=30:bframes=3:b-adapt=0:scenecut=0"}
    with av.open(str(path), "w", options=container or {}) as file:
        stream = file.add_stream(codec, fps, options or (defaults if codec == "libx264" else {}))
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.thread_count = 1  # With more, each call gives other bytes.
        stream.codec_context.time_base = base
        for name, value in codec_settings.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, tick in enumerate(ticks):
            image = draw(float(tick * base)) if draw else numbered(first_number + number, size)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            if stream.codec_context.colorspace == 1:
                frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709")
            frame.pts, frame.time_base = tick, base
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def cut_off(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])


def wreck(path, from_s, to_s):
    """Overwrite the packets of a span in place, as a failing disk would."""
    with av.open(str(path)) as file:
        packets = [
            p for p in file.demux(video=0) if p.size and from_s <= p.pts * p.time_base < to_s
        ]
    with path.open("r+b") as file:
        for packet in packets:
            file.seek(packet.pos)
            file.write(b"\xff" * packet.size)
