"""What a classroom and its camera add to a few seconds of video."""

import cv2
import numpy as np

from aolme_lake.training.augment import log_uniform


def fidget(
    frames: list[np.ndarray], frames_per_s: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The picture bends slowly, as a body at rest does, and perhaps gives one start."""
    height, width = frames[0].shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    shape = (height // 70 + 2, width // 70 + 2, 2)
    speeds, phases = rng.uniform(0.3, 2.2, shape), rng.uniform(0, 2 * np.pi, shape)
    reach = log_uniform(rng, 0.4, 3)
    start = rng.normal(0, rng.uniform(1, 5), shape) * (rng.random() < 0.6)
    start_s, length_s = rng.uniform(0, 3), rng.uniform(0.1, 0.45)
    bent = []
    for step, frame in enumerate(frames):
        time_s = step / frames_per_s
        offsets = reach * np.sin(speeds * time_s + phases)
        offsets += start / (1 + ((time_s - start_s) / length_s) ** 4)
        flow = grid + cv2.resize(offsets.astype(np.float32), (width, height))
        bent.append(cv2.remap(frame, flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))  # type: ignore[call-overload]
    return bent


def obstruct(frames: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """A neighbour's arm or a book drifts in front."""
    extent = np.array(frames[0].shape[1::-1])
    ends, drift = extent * rng.uniform(-0.1, 1.1, (2, 2)), rng.normal(0, 12, 2) / len(frames)
    colour, width = rng.uniform(20, 220, 3).tolist(), int(extent.min() * rng.uniform(0.1, 0.3)) + 1
    hidden = [frame.copy() for frame in frames]
    for step, frame in enumerate(hidden):
        first, last = ((ends + drift * step) * 16).astype(int).tolist()
        cv2.line(frame, first, last, colour, width, cv2.LINE_AA, 4)
    return hidden


def film(frames: list[np.ndarray], chance: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Sensor noise always, and often dim light or compression. By `chance`, shake or flicker."""
    height, width = frames[0].shape[:2]
    shake = log_uniform(rng, 0.15, 1.6) if rng.random() < chance / 2 else 0
    # Over the whole window: pixels across, pixels down, degrees and zoom.
    drift = rng.normal(0, (18, 9, 3.75, 0.045)) * rng.random() * (rng.random() < chance * 0.7)
    flicker = rng.uniform(0, 0.035) if rng.random() < chance / 2 else 0
    light = rng.uniform(0.25, 0.6) if rng.random() < 0.2 else 1
    quality = int(rng.integers(40, 90)) if rng.random() < 0.5 else 0
    noise = rng.standard_normal((height + 64, *frames[0].shape[1:]), np.float32)
    noise *= np.float32(rng.uniform(0.5, 4))
    filmed = []
    for step, frame in enumerate(frames):
        if shake or drift.any():
            *offset, degrees, zoom = drift * (step / len(frames) - 1 / 3)
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1 + zoom)
            matrix[:, 2] = matrix[:, 2] + rng.normal(offset, shake)
            frame = cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
        # A video's grey plane keeps between levels 16 and 235.
        floor, gain = (16, 219 / 255) if frame.ndim == 2 else (0, 1)
        gain *= light * (1 + rng.normal(0, flicker))
        frame = cv2.addWeighted(
            frame, gain, noise[rng.integers(64) :][:height], 1, floor, dtype=cv2.CV_8U
        )
        if quality:
            _, packed = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])
            frame = np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))
        filmed.append(frame)
    return filmed
