"""One cell's text as a number, time, date or word. Each raises `ValueError` with the remedy."""

import datetime as dt
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from dateutil import parser as dates

ACTIVITIES = ("typing", "writing")
SYNONYMS = {
    **dict.fromkeys(["note_taking", "taking_notes", "notetaking"], "writing"),
    **dict.fromkeys(["laptop", "working_with_laptop"], "typing"),
    **dict.fromkeys(["hand_raising", "raising_hand", "raising_a_hand"], "hand_raising"),
    **dict.fromkeys(["cellphone", "playing_with_cellphone"], "phone"),
}
"""The engagement paper's words for activities."""
MOST_SECONDS = 7 * 24 * 3600
_BLANK = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_YES = {"1", "1.0", "1,0", "true", "yes", "y", "x", "active"}
_NO = {"0", "0.0", "0,0", "false", "no", "n", "inactive"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)")


def is_blank(cell: str) -> bool:
    return cell.casefold() in _BLANK


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a sheet's numbers use, if one of them settles it. `1,234` does not."""
    for cell in cells:
        found = re.fullmatch(r"-?[\d.,' ]*\d([.,])\d+", cell)
        if found and cell.count(found[1]) == 1 and not _is_grouped_by(cell, found[1]):
            return found[1]
    return None


def _is_grouped_by(cell: str, mark: str) -> bool:
    return bool(_GROUPED.fullmatch(cell)) and set(re.findall("[.,]", cell)) == {mark}


def number(cell: str, mark: str | None = None) -> float:
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", cell).replace("\u2212", "-")
    if mark is None and _is_grouped_by(text, ","):
        raise ValueError("Its comma could mark decimals or thousands. Write it as 1234.5")
    decimal = mark or decimal_mark([text]) or "."
    thousands = "," if decimal == "." else "."
    whole, point, fraction = text.partition(decimal)
    if _is_grouped_by(whole, thousands):
        whole = whole.replace(thousands, "")
    plain = f"{whole}.{fraction}" if point else whole
    if not _PLAIN.fullmatch(plain) or abs(float(plain)) > 1e9:
        raise ValueError("Write a plain number, such as 12.5")
    return float(plain)


def positive(cell: str, mark: str | None = None) -> float:
    if (value := number(cell, mark)) <= 0:
        raise ValueError("Write a number above 0")
    return value


def count(cell: str, mark: str | None = None) -> int:
    if (value := number(cell, mark)) < 0 or not value.is_integer():
        raise ValueError("Write a whole number in plain digits, 0 or more")
    # Without other decimals to go by, 9.000 could be nine or nine thousand.
    if mark is None and _GROUPED.fullmatch(cell):
        raise ValueError("Write it in plain digits, with no point")
    return int(value)


def seconds(cell: str, mark: str | None = None) -> float:
    """From seconds, m:ss or h:mm:ss."""
    if clock := _CLOCK.fullmatch(cell):
        value = int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    elif re.search(r"\d", cell) and ":" not in cell:
        value = number(re.sub(r"\s*(s|sec|seconds)$", "", cell, flags=re.IGNORECASE), mark)
    else:
        value = -1
    if not 0 <= value <= MOST_SECONDS:
        raise ValueError("Write a time from the start, in seconds or as h:mm:ss")
    return value


def yes_or_no(cell: str) -> bool:
    if cell.casefold() not in _YES | _NO:
        raise ValueError("Write yes or no")
    return cell.casefold() in _YES


def activity(cell: str, known: Collection[str] = ACTIVITIES) -> tuple[str, bool]:
    """The activity and whether it is done: `No typing` and `notyping` are typing, not done."""
    word = "_".join(cell.casefold().split())
    for prefix in ("no", "not", "non"):
        rest = word.removeprefix(prefix)
        if rest != word and (rest in known or rest[:1] in "_-") and rest.strip("_-"):
            return activity_name(rest.strip("_-")), False
    return activity_name(word), True


def activity_name(word: str) -> str:
    return SYNONYMS.get(re.sub("[ -]", "_", word.lower()), word.lower())


def readings_of_date(cell: str, year: int) -> tuple[dt.date | None, dt.date | None]:
    """With the day first, and with the month first. Most spellings give the same for both.

    `year` stands in where the cell has none, as in the lab's `Mar16`.
    """
    if re.fullmatch(r"[a-z]{3,9}[ -]?\d{1,2}", cell, re.IGNORECASE):
        cell = f"{cell} {year}"
    numeric = re.match(r"(\d{1,2})[./ -]+(\d{1,2})[./ -]+(\d{4}|\d{2})\b", cell)
    if not numeric:
        found = set()
        with suppress(ValueError, OverflowError):
            # Two defaults show up a cell that lacks its day or month.
            found = {dates.parse(cell, default=dt.datetime(year, n, n)).date() for n in (1, 2)}
        day = found.pop() if len(found) == 1 else None
        return day, day
    first, second, own_year = map(int, numeric.groups())
    own_year += 2000 if own_year < 100 else 0
    return _date(own_year, second, first), _date(own_year, first, second)


def _date(year: int, month: int, day: int) -> dt.date | None:
    with suppress(ValueError):
        return dt.date(year, month, day)
    return None
