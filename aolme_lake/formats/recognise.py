"""Telling what a file is from its content, and handing it to that reader."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aolme_lake.errors import InputError
from aolme_lake.formats import (
    boris,
    cvat,
    detections,
    elan,
    labels,
    moments,
    poses,
    regions,
    roster,
    sessions,
)
from aolme_lake.formats.columns import ACTIVITY, END, GROUP, PERSON, START, VIDEO
from aolme_lake.formats.contents import Contents, Hints, NothingToUse
from aolme_lake.formats.grids import WORKBOOK_SUFFIXES, Grid, check_size, read_grids
from aolme_lake.formats.sheets import Sheet, column_key
from aolme_lake.formats.xml_tree import read_xml

XML_SUFFIXES = {".eaf", ".xml"}
OTHER_WORKBOOKS = {".xls", ".ods", ".numbers"}
SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".boris",
    ".json",
    *XML_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *OTHER_WORKBOOKS,
}
MOST_TITLE_LINES = 60
_RESULT_COLUMNS = {"classprob", "classidx", "cmlabel", "cflabel", "nprops", "proposalname"}
_RESULT_NAME = re.compile(r"alg[-_].*|.*_using_alg|\w*rp_only_roi", re.IGNORECASE)


class Form(NamedTuple):
    what: str
    read: Callable[[Sheet, Hints], Contents]
    columns: tuple[str, ...]
    usual_name: str = "(?!)"
    """A file of such a name is meant to be this, so a wrong header is a fault."""

    def names(self, path: Path) -> bool:
        return bool(re.fullmatch(self.usual_name, path.stem, re.IGNORECASE))

    def complaint(self, path: Path, lacking: list[str]) -> str:
        columns = ", ".join(f"`{name}`" for name in lacking)
        return f"{path}: no row names the columns of {self.what}. Add a header with {columns}."

    def lacks(self, keys: set[str]) -> list[str]:
        spellings = (column.split("|") for column in self.columns)
        return [names[0] for names in spellings if keys.isdisjoint(map(column_key, names))]


FORMS = (
    Form("labels", labels.read_lab_labels,
         ("name", "activity", "person|numeric_code", "f0", "f", "FPS"), "gtruth.*"),
    Form("labels", labels.read_readable_labels,
         ("Video name", "Start time", "End time", "Numeric code|Student code"), "gt-(ty|wr).*"),
    Form("BORIS events", boris.read_aggregated, ("Subject", "Behavior", "Start (s)", "Stop (s)")),
    Form("BORIS events", boris.read_tabular,
         ("Subject", "Behavior", "Time", "Status|Behavior type")),
    Form("regions", regions.read_video_roi, ("video_names", "f0", "f"), "video_roi.*"),
    Form("video properties", sessions.read_properties, ("name", "dur"), "properties_session.*"),
    Form("detections", detections.read_detections,
         ("f0|poc", "w0|x", "h0|y"), detections.FILE_NAME.pattern),
    Form("session regions", regions.read_session_roi, ("Time", "f0"), "session_roi.*"),
    Form("labels", labels.read_own_labels, (PERSON, ACTIVITY, START, END), "labels"),
    Form("self-reports", moments.read_self_reports,
         (PERSON, moments.TIME, moments.SCORE), "self.?reports?"),
    Form("challenges", sessions.read_challenges, ("challenge",), "challenges"),
    Form("coded spans", labels.read_labelled_spans, ("exhaustive",)),
    Form("regions", regions.read_own_regions, (PERSON, "x", "y", "width", "height"), "regions"),
    Form("labels", labels.read_own_labels, (PERSON, START, END)),
    Form("events", moments.read_events, ("event", moments.EVENT_TIME), "events"),
    Form("a roster", roster.read_roster, (roster.NAME, "role"), "roster"),
    Form("a pseudonym map", roster.read_roster,
         (roster.NAME, f"{roster.KID_NUMBER}|{roster.STUDENT_CODE}"), "kid-pseudonym.*"),
    Form("sessions", sessions.read_placements,
         (VIDEO, f"{GROUP}|session", "date|session"), "sessions"),
    Form("splits", sessions.read_splits,
         (f"{GROUP}|session", "date|session", "split|label"), "trn-val-tst.*"),
)  # fmt: skip


def read_file(path: Path, hints: Hints) -> Contents:
    """Raises `InputError` at the first fault, so that no file is half used."""
    suffix = path.suffix.lower()
    check_size(path, path.stat().st_size)
    if _RESULT_NAME.fullmatch(path.stem):
        raise NothingToUse(f"{path}: it holds an algorithm's results, not a coder's labels.")
    if suffix in OTHER_WORKBOOKS:
        raise NothingToUse(f"{path}: {suffix} files are not read. Save it as .xlsx or CSV.")
    if suffix in XML_SUFFIXES:
        return _read_xml(path, hints)
    if suffix == ".boris":
        return boris.read_project(path, hints)
    if suffix == ".json":
        return poses.read_coco(path, hints)
    grids = read_grids(path)
    found = _tables(path, grids)
    tables = list(found if suffix in WORKBOOK_SUFFIXES else islice(found, 1))
    if not tables:
        raise _unrecognised(path, grids)
    if not (tables := [(form, sheet) for form, sheet in tables if len(sheet)]):
        raise NothingToUse(f"{path}: it has a header but no rows.")
    return _read_tables(tables, hints)


def _read_tables(tables: list[tuple[Form, Sheet]], hints: Hints) -> Contents:
    """The lab's workbook says everything twice. Its exact sheet is the one that counts."""
    exact = [sheet for form, sheet in tables if form.read is labels.read_lab_labels]
    rounded = [
        sheet for form, sheet in tables if exact and form.read is labels.read_readable_labels
    ]
    contents, *others = (form.read(sheet, hints) for form, sheet in tables if sheet not in rounded)
    for other in others:
        contents.extend(other)
    if rounded and not labels.sheets_agree(exact[0], rounded[0]):
        raise InputError(
            f"{exact[0].path}: its sheets {rounded[0].name!r} and {exact[0].name!r} differ. "
            "Delete the one that is out of date."
        )
    return contents


def _read_xml(path: Path, hints: Hints) -> Contents:
    root = read_xml(path)
    if root.tag == "ANNOTATION_DOCUMENT":
        return elan.read_elan(path, root, hints)
    if root.tag == "annotations":
        return cvat.read_cvat(path, root, hints)
    raise NothingToUse(f"{path}: it holds nothing we use. It is neither ELAN's nor CVAT's XML.")


def _tables(path: Path, grids: list[Grid]) -> Iterator[tuple[Form, Sheet]]:
    """In each grid, the first row that has all of a form's columns is its header."""
    for grid in grids:
        rows, titles = grid.rows(), list[list[str]]()
        for _, header in islice(rows, MOST_TITLE_LINES):
            keys = set(map(column_key, header))
            if keys & _RESULT_COLUMNS:
                raise NothingToUse(
                    f"{path}: it holds an algorithm's results, not a coder's labels."
                )
            form = next((form for form in FORMS if not form.lacks(keys)), None)
            # A lone cell is a title, even if it says "Challenge".
            if form and len(keys - {""}) > 1:
                _check_not_a_near_miss(path, form, keys)
                yield form, Sheet(path, grid.sheet_name, header, list(rows), titles)
                break
            titles.append(header)


def _check_not_a_near_miss(path: Path, taken: Form, keys: set[str]) -> None:
    """A file that is one column short of a form must not pass for a simpler one."""
    for form in FORMS[: FORMS.index(taken)]:
        is_meant = form.names(path) or len(form.columns) > 4
        if is_meant and form.what != taken.what and len(lacking := form.lacks(keys)) == 1:
            raise InputError(form.complaint(path, lacking))


def _unrecognised(path: Path, grids: list[Grid]) -> InputError:
    headers = [
        set(map(column_key, row))
        for grid in grids
        for _, row in islice(grid.rows(), MOST_TITLE_LINES)
    ]
    nearest = {form: min(map(form.lacks, headers or [set()]), key=len) for form in FORMS}
    for form, lacking in nearest.items():
        # Anyone may call a file `labels` or `sessions`, so that name alone is not enough.
        if form.names(path) and (len(lacking) < len(form.columns) or not form.usual_name.isalpha()):
            return InputError(form.complaint(path, lacking))
    for form, lacking in nearest.items():
        if len(lacking) == 1 and len(form.columns) > 3:
            return InputError(form.complaint(path, lacking))
    return NothingToUse(f"{path}: it holds nothing we use. Its columns fit no known form.")
