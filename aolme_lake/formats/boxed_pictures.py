"""Pictures with boxes round objects: COCO's JSON, makesense.ai's CSV and CVAT's XML for images."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, FiniteFloat, ValidationError

from aolme_lake.errors import InputError
from aolme_lake.formats import cells
from aolme_lake.formats.grids import check_size, read_grids, read_text
from aolme_lake.formats.recognise import MOST_TITLE_LINES
from aolme_lake.formats.sheets import Sheet, places
from aolme_lake.formats.xml_tree import read_xml

SAME_THING = {"laptop": "keyboard", "laptops": "keyboard", "keyboards": "keyboard", "hands": "hand"}
MAKESENSE = [
    "label_name|label", "bbox_x|x", "bbox_y|y", "bbox_width", "bbox_height",
    "image_name|filename", "image_width", "image_height",
]  # fmt: skip
Box = tuple[float, float, float, float]


@dataclass
class BoxedPicture:
    path: Path
    size: tuple[int, int] | None
    """What the boxes were drawn on, if the file says."""
    complete_for: frozenset[str] = frozenset()
    """The labels of which every object is boxed."""
    objects: list[tuple[str, Box, float]] = field(default_factory=list)
    """The last number is 1, or 0 for a crowd, which is neither an object nor background."""


def read_boxed_pictures(path: Path) -> list[BoxedPicture]:
    readers = {".json": _read_coco, ".xml": _read_cvat}
    try:
        check_size(path, path.stat().st_size)
        pictures, labels = readers.get(path.suffix.lower(), _read_makesense)(path)
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror}). Check its name.") from None
    if not pictures:
        raise InputError(f"{path}: it lists no pictures. Export the boxes of single pictures.")
    for picture in pictures:
        picture.complete_for = frozenset(map(common_label, labels))
        picture.objects = [(common_label(name), *rest) for name, *rest in picture.objects]  # type: ignore[misc]
    return pictures


def common_label(name: str) -> str:
    return SAME_THING.get(name.strip().casefold(), name.strip().casefold())


def _picture(listed_in: Path, name: str, *size: float | None) -> BoxedPicture:
    """Exports name pictures from their own folder, from `images`, or by another computer's path."""
    folder, own = listed_in.parent, PureWindowsPath(name)
    folders = [folder, *(folder / each for each in ("images", listed_in.stem))]
    for path in (at / each for each in (own.as_posix(), own.name) for at in folders):
        if path.is_file():
            width, height = size
            return BoxedPicture(path, (int(width), int(height)) if width and height else None)
    raise InputError(
        f"{listed_in}: its picture {name} is missing. Put it beside the file, or in `images` there."
    )


class _CocoImage(BaseModel):
    id: int | str
    file_name: str
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None


class _CocoCategory(BaseModel):
    id: int
    name: str


class _CocoAnnotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Coco(BaseModel):
    images: list[_CocoImage]
    categories: list[_CocoCategory]
    annotations: list[_CocoAnnotation]


def _read_coco(path: Path) -> tuple[list[BoxedPicture], Iterable[str]]:
    try:
        coco = _Coco.model_validate_json(read_text(path))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(
            f"{path}: it is not in COCO's format ({where}: {fault['msg']}). Export it again."
        ) from None
    pictures = {
        each.id: _picture(path, each.file_name, each.width, each.height) for each in coco.images
    }
    names = {each.id: each.name for each in coco.categories}
    for at, box in enumerate(coco.annotations):
        if box.image_id not in pictures or box.category_id not in names:
            raise InputError(
                f"{path}: annotation {at} is of an unlisted picture or class. Export it again."
            )
        pictures[box.image_id].objects.append((names[box.category_id], box.bbox, 1 - box.iscrowd))
    return list(pictures.values()), names.values()


def _read_cvat(path: Path) -> tuple[list[BoxedPicture], Iterable[str]]:
    root, pictures = read_xml(path), []
    for image in root.iter("image"):
        try:
            size = (int(image.get(side, 0)) for side in ("width", "height"))
            pictures.append(picture := _picture(path, image.attrib["name"], *size))
            for box in image.findall("box"):
                x, y, right, bottom = (float(box.attrib[at]) for at in ("xtl", "ytl", "xbr", "ybr"))
                if not math.isfinite(x + y + right + bottom):
                    raise ValueError("a corner is no number")
                picture.objects.append((box.attrib["label"], (x, y, right - x, bottom - y), 1))
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path}, image {image.get('id')}: it is not sound ({error}). Export it again."
            ) from None
    # A task may offer a label that nobody drew as a box, so only those in use are complete.
    return pictures, {name for picture in pictures for name, *_ in picture.objects}


def _read_makesense(path: Path) -> tuple[list[BoxedPicture], Iterable[str]]:
    sheet = _makesense_sheet(path)
    names, files = sheet.read(MAKESENSE[0]), sheet.read(MAKESENSE[5])
    boxes = zip(*(sheet.numbers(column) for column in MAKESENSE[1:5]), strict=True)
    sizes = zip(
        *(sheet.numbers(column, cells.count, None) for column in MAKESENSE[6:]), strict=True
    )
    pictures: dict[str, BoxedPicture] = {}
    for name, file, box, size in zip(names, files, boxes, sizes, strict=True):
        if file not in pictures:
            pictures[file] = _picture(path, file, *size)
        pictures[file].objects.append((name, box, 1))
    return list(pictures.values()), set(names)


def _makesense_sheet(path: Path) -> Sheet:
    """Older exports have the same columns and no header."""
    for grid in read_grids(path):
        rows = grid.rows()
        for _, row in islice(rows, MOST_TITLE_LINES):
            if all(places(row, column) for column in MAKESENSE[:6]):
                return Sheet(path, grid.sheet_name, row, list(rows), [])
        first = next(grid.rows(), (0, []))[1]
        if len(first) == len(MAKESENSE) and first[6].isdecimal() and not first[5].isdecimal():
            header = [column.split("|")[0] for column in MAKESENSE]
            return Sheet(path, grid.sheet_name, header, list(grid.rows()), [])
    header = [column.split("|")[0] for column in MAKESENSE[:6]]
    raise InputError(
        f"{path}: it is not COCO's .json, CVAT's .xml or makesense.ai's CSV. "
        f"A CSV file needs the columns {', '.join(header)}."
    )
