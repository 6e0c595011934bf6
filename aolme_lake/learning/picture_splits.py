"""Which pictures train a detector, which choose its augmentation, and which score it."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from aolme_lake.corpus.names import find_session
from aolme_lake.errors import AolmeError
from aolme_lake.formats.boxed_pictures import BoxedPicture, read_boxed_pictures
from aolme_lake.lake.records import digest

SPLIT_OF_WORD = {"tst": "test", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation"), "validation"
)
RUNS = 10
LEAST_OBJECTS = {"train": 10, "validation": 3, "test": 3}


class Listed(NamedTuple):
    picture: BoxedPicture
    session: str | None
    split: str | None


def listed_in(path: Path) -> Iterator[Listed]:
    """A file such as `tst.json` or `val/boxes.csv` states its split."""
    words = re.split("[^a-z]+", path.stem.casefold())
    words += [] if {"trn", "train"} & set(words) else [path.resolve().parent.name.casefold()]
    split = next(filter(None, map(SPLIT_OF_WORD.get, words)), None)
    for picture in read_boxed_pictures(path):
        session = find_session(picture.path.name)
        yield Listed(picture, session.name if session else None, split)


def split_pictures(
    listed: Sequence[Listed], labels: Sequence[str], needs_validation: bool
) -> tuple[dict[str, list[Listed]], list[str]]:
    """Each split's pictures, and notes. A split that nobody stated gets a fifth of the rest."""
    stated = {each.picture.path.resolve(): each.split for each in listed if each.split}
    listed = [each._replace(split=stated.get(each.picture.path.resolve())) for each in listed]
    rest = sorted((each for each in listed if not each.split), key=lambda each: each.picture.path)
    wanted = ["train", "test", *["validation"] * needs_validation]
    lacking = [split for split in wanted[1:] if split not in stated.values()]
    groups, notes = [each.session for each in rest], []
    if None in groups or len(set(groups)) <= len(lacking):
        # Neighbours by name are often neighbours in time, so they stay together.
        paths = {path: at for at, path in enumerate(dict.fromkeys(e.picture.path for e in rest))}
        groups = [str(paths[each.picture.path] * RUNS // len(paths)) for each in rest]
        notes += [
            "Too few pictures name their session, so the test pictures may show the same people "
            "as the training ones, and the scores may be too high. Give a file called tst.json."
        ] * ("test" in lacking)
    turns = cycle([*lacking, *["train"] * (5 - len(lacking))])
    dealt = dict(zip(sorted(set(groups), key=digest), turns, strict=False))
    rest = [each._replace(split=dealt[group]) for each, group in zip(rest, groups, strict=True)]
    splits = {name: [each for each in (*listed, *rest) if each.split == name] for name in wanted}
    for split, own in splits.items():
        for label in labels:
            count = sum(name == label for each in own for name, *_ in each.picture.objects)
            if count < LEAST_OBJECTS[split]:
                raise AolmeError(
                    f"The {split} pictures hold {count} boxes of a {label}, and at least "
                    f"{LEAST_OBJECTS[split]} are needed. Give more pictures."
                )
    return splits, notes
