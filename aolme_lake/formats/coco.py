"""Pictures with boxes, in COCO's JSON."""

from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from aolme_lake.errors import InputError
from aolme_lake.formats.grids import check_size, read_text


class Picture(BaseModel):
    id: int | str
    file_name: str


class Category(BaseModel):
    id: int
    name: str


class Annotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class Coco(BaseModel):
    images: list[Picture]
    categories: list[Category]
    annotations: list[Annotation]


def read_coco(path: Path) -> Coco:
    try:
        check_size(path, path.stat().st_size)
        coco = Coco.model_validate_json(read_text(path))
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror}). Check its name.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(
            f"{path}: it is not in COCO's format ({where}: {fault['msg']}). Export it again."
        ) from None
    pictures, categories = {each.id for each in coco.images}, {each.id for each in coco.categories}
    for at, box in enumerate(coco.annotations):
        if box.image_id not in pictures or box.category_id not in categories:
            raise InputError(
                f"{path}: annotation {at} is of an unlisted picture or class. Export it again."
            )
    return coco
