"""Random changes that make web photographs look like poor video of a table."""

import cv2
import numpy as np


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def cut_out(
    image: np.ndarray,
    centre: np.ndarray,
    zoom: float,
    size: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A turned and perhaps mirrored view about `centre`, and the affine matrix that made it."""
    degrees = rng.uniform(-180, 180) if rng.random() < 0.12 else rng.normal(0, 8)
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, zoom)
    matrix[0] *= rng.choice([-1, 1]) * log_uniform(rng, 0.88, 1.14)
    matrix[:, 2] = np.array(size) / 2 - matrix[:, :2] @ centre
    # warpAffine does not smooth, so a strong reduction is made first.
    shrink = min(zoom * 1.4, 1)
    if shrink < 1:
        image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    border = rng.uniform(0, 220, 3).tolist()
    from_shrunk = np.asarray(matrix / (shrink, shrink, 1), float)
    return cv2.warpAffine(image, from_shrunk, size, borderValue=border), matrix


def move_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Boxes after an affine map. Each is taken to hold an ellipse, so turning barely loosens it."""
    middles = (boxes[:, :2] + boxes[:, 2:] / 2) @ matrix[:, :2].T + matrix[:, 2]
    sizes = np.sqrt(boxes[:, 2:] ** 2 @ (matrix[:, :2] ** 2).T)
    return np.concatenate([middles - sizes / 2, sizes], 1).astype(np.float32)


def retone(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Skin of another tone. The pictures are mostly of pale people, and the lab's are not."""
    skin = cv2.inRange(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), (50, 136, 80), (255, 178, 127))
    share = cv2.blur(skin, (5, 5)).astype(np.float32) / 255
    depth = rng.uniform(0.35, 0.85)
    darker = cv2.multiply(image, (depth**0.9, depth**1.05, depth**1.15, 0))  # type: ignore[call-overload]
    return cv2.blendLinear(darker, image, share, 1 - share)


def occlude(image: np.ndarray, most_px: float, rng: np.random.Generator) -> np.ndarray:
    """Something in the way: a patch of the picture, copied over another place."""
    extent = np.array(image.shape[:2])
    height, width = size = np.minimum(rng.uniform(0.25, 1, 2) * most_px, extent).astype(int)
    (top, left), (from_top, from_left) = rng.integers(extent - size + 1, size=(2, 2))
    patch = image[from_top : from_top + height, from_left : from_left + width]
    image = image.copy()
    image[top : top + height, left : left + width] = cv2.blur(patch, (9, 9))
    return image


def relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other skin, exposure, colour of light, focus and compression."""
    if rng.random() < 0.2:
        image = retone(image, rng)
    if rng.random() < 0.3:
        grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        colour = rng.uniform(0, 1.5)
        image = cv2.addWeighted(image, colour, grey, 1 - colour, 0)
    harsh = rng.random() < 0.3
    gains = np.exp(rng.normal(0, 0.22 if harsh else 0.05, 3))
    gains *= log_uniform(rng, 0.3, 1.4) if harsh else rng.uniform(0.8, 1.2)
    gamma = log_uniform(rng, 0.6, 2.2) if harsh else log_uniform(rng, 0.75, 1.35)
    curve = (np.linspace(0, 1, 256)[:, None] ** gamma * gains * 255).clip(0, 255)
    image = cv2.LUT(image, curve.astype(np.uint8)[None])
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.6))
    if rng.random() < 0.25:
        _, packed = cv2.imencode(
            ".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
        )
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return image
