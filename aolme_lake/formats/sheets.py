"""A table found in a grid by its header, and its columns read by name."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from aolme_lake.errors import InputError
from aolme_lake.formats import cells
from aolme_lake.formats.grids import Row

REQUIRED: Any = object()
MOST_CELL_LENGTH = 1000
_CONTROL = re.compile(r"[\x00-\x1f\ufffe\uffff]")
_ESCAPED_FORMULA = re.compile(r"^'(?=[=+@-])")


def column_key(name: str) -> str:
    """Equal for `video_names`, `Video Names` and the like."""
    return re.sub(r"[\W_]+", "", name.casefold())


def places(header: Sequence[str], column: str) -> list[int]:
    """Where a column is. `column` is its names joined by `|`, and the first one present counts."""
    keys = [column_key(name) for name in header]
    for name in map(column_key, column.split("|")):
        if name in keys:
            return [at for at, key in enumerate(keys) if key == name]
    return []


@dataclass(eq=False)
class Sheet:
    path: Path
    name: str | None
    header: list[str]
    rows: list[Row]
    titles: list[list[str]]
    """The rows above the header."""

    def __post_init__(self) -> None:
        width = len(self.header)
        self.rows = [row for row in self.rows if row[1] != self.header]
        for index, (_, row) in enumerate(self.rows):
            if len(row) != width:
                # A remark beside a workbook's table shifts nothing, but a stray comma does.
                if any(row[width:]) and self.name is None:
                    raise self.fault(index, "it has more cells than the header. Remove the extras")
                row[:] = row[:width] + [""] * (width - len(row))

    def __len__(self) -> int:
        return len(self.rows)

    def fault(self, index: int, cause: str) -> InputError:
        line = self.rows[index][0]
        where = f"line {line}" if self.name is None else f"sheet {self.name!r}, row {line}"
        return InputError(f"{self.path}, {where}: {cause}.")

    def has(self, column: str) -> bool:
        return bool(places(self.header, column))

    def keep(self, wanted: Sequence[bool]) -> int:
        """Drop the other rows, and count them."""
        self.rows = [row for row, is_wanted in zip(self.rows, wanted, strict=True) if is_wanted]
        return len(wanted) - len(self.rows)

    def read(
        self, column: str | int, parse: Callable[[str], Any] = str, default: Any = REQUIRED
    ) -> list:
        """With a `default`, the column may be absent and its cells blank."""
        found = [column] if isinstance(column, int) else places(self.header, column)
        if not found and default is not REQUIRED:
            return [default] * len(self)
        if not found:
            raise InputError(
                f"{self.path}: it has no column `{str(column).split('|')[0]}`. Add it."
            )
        title = self.header[found[0]]
        if len(found) > 1:
            raise InputError(f"{self.path}: two columns are called {title!r}. Remove one.")
        texts = [row[found[0]] for _, row in self.rows]
        values = {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = _parse(text, parse, default)
            except ValueError as error:
                shown = repr(text[:60]) if text else "empty"
                raise self.fault(texts.index(text), f"`{title}` is {shown}. {error}") from None
        return [values[text] for text in texts]

    def numbers(
        self, column: str | int, parse: Callable[..., Any] = cells.number, default: Any = REQUIRED
    ) -> list:
        return self.read(column, partial(parse, mark=self._decimal_mark), default)

    def dates(self, column: str, years: Sequence[int]) -> list[dt.date]:
        """Whether the day or the month comes first is settled by the whole column, or refused."""
        texts = self.read(column)
        readings = [cells.readings_of_date(*cell) for cell in zip(texts, years, strict=True)]
        orders = [order for order in zip(*readings, strict=True) if all(order)]
        for index, (text, both) in enumerate(zip(texts, readings, strict=True)):
            if not any(both):
                raise self.fault(index, f"{text!r} is not a date. Write it as 2017-03-16")
            if both[0] != both[1] and len(orders) != 1:
                raise self.fault(
                    index,
                    f"in {text!r} the day or the month could be first. Write it as 2017-03-16",
                )
        return [day for day in orders[0] if day] if orders else []

    def check(self, sound: Sequence[bool], cause: str) -> None:
        if not all(sound := list(sound)):
            raise self.fault(sound.index(False), cause)

    @cached_property
    def _decimal_mark(self) -> str | None:
        if self.name is not None:
            return None
        distinct = dict.fromkeys(cell for _, row in self.rows for cell in row)
        return cells.decimal_mark(cell for cell in distinct if "." in cell or "," in cell)


def _parse(text: str, parse: Callable[[str], Any], default: Any) -> Any:
    # "Nan" and "Na" are also names, so among words only these spellings are blank.
    is_blank = text in ("", "-", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null", "None")
    if default is not REQUIRED and (is_blank if parse is str else cells.is_blank(text)):
        return default
    if not text:
        raise ValueError("Fill it in, or remove the row")
    if len(text) > MOST_CELL_LENGTH or (parse is str and _CONTROL.search(text)):
        raise ValueError("Keep it to one short line, and look for a stray quote")
    return parse(_ESCAPED_FORMULA.sub("", text))
