"""More pictures of keyboards in rooms, made by pasting product photographs into other pictures."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from aolme_lake.training.augment import log_uniform, relight
from aolme_lake.training.pictures import ROOMS, Picture
from aolme_lake.vision.boxes import Detections, areas, clipped, grown, pixel_slices, share_inside

CUT_SIDE_PX = 192


def furnish(pictures: Sequence[Picture], count: int) -> list[Picture]:
    """Scraps of other things are pasted too, or the seam alone would give a keyboard away."""
    rng = np.random.default_rng(0)
    rooms = [picture for picture in pictures if picture.kind in ROOMS]
    keyboards = [
        _cut(picture.image, box)
        for picture in pictures
        if picture.kind == "keyboard_only"
        for label, box, confidence in picture.objects.rows()
        if label == "keyboard" and confidence == 1
    ]
    bare = [room.image for room in rooms if not len(room.objects.labelled("keyboard"))]
    furnished = []
    for _ in range(count if keyboards else 0):
        picture = rooms[int(rng.integers(len(rooms)))]
        picture = replace(picture, image=picture.image.copy(), kind="furnished")
        for is_keyboard in (False, True, rng.random() < 0.5):
            piece = keyboards[int(rng.integers(len(keyboards)))].copy()
            if not is_keyboard:
                piece[..., :3] = cv2.resize(bare[int(rng.integers(len(bare)))], piece.shape[1::-1])
            picture = _paste(picture, piece, is_keyboard, rng)
        furnished.append(picture)
    return furnished


def _cut(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The thing in the box, with its outline as a fourth channel."""
    view = image[pixel_slices(clipped(grown(box, 1.1), image.shape[1::-1]))]
    zoom = CUT_SIDE_PX / max(view.shape)
    view = cv2.resize(view, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    height, width = view.shape[:2]
    guess = np.zeros((height, width), np.uint8)
    inner = (2, 2, width - 4, height - 4)
    cv2.grabCut(view, guess, inner, np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_RECT)
    outline = np.full_like(guess, 255)
    if (guess % 2).mean() > 0.25:
        outline[:] = 0
        cv2.fillConvexPoly(outline, cv2.convexHull(cv2.findNonZero(guess % 2)), 255)
    return np.dstack([view, outline])


def _paste(
    picture: Picture, piece: np.ndarray, is_keyboard: bool, rng: np.random.Generator
) -> Picture:
    height, width = piece.shape[:2]
    extent = np.array(picture.image.shape[1::-1])
    zoom = extent.max() * log_uniform(rng, 0.15, 0.5) / max(height, width)
    # A keyboard lies flat, so a camera sees it turned and foreshortened. A laptop stands.
    is_flat = width > 1.6 * height
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 22 if is_flat else 5), zoom)[:, :2]
    matrix = np.diag([rng.choice([-1, 1]), rng.uniform(0.4 if is_flat else 0.85, 1.1)]) @ turn
    shift = extent * rng.uniform((0.1, 0.35), 0.95) - matrix @ (width / 2, height / 2)
    piece[..., :3] = relight(np.ascontiguousarray(piece[..., :3]), rng)
    placed = cv2.warpAffine(piece, np.column_stack([matrix, shift]), extent.tolist())
    cover = cv2.GaussianBlur(cv2.erode(placed[..., 3], None), (0, 0), 0.7)[..., None] / 255  # type: ignore[call-overload]
    picture.image[:] = placed[..., :3] * cover + picture.image * (1 - cover)

    box = np.array(cv2.boundingRect(placed[..., 3] // 128), np.float32)
    objects = picture.objects
    hidden = share_inside(objects.boxes, box[None])[:, 0] > 0.4
    rows = replace(objects, confidences=np.where(hidden, 0.5, objects.confidences)).rows()
    rows += [("keyboard", box, 1.0)] * bool(is_keyboard and areas(box))
    return replace(picture, objects=Detections.of(rows))
