"""Activity labels in sheets: the lab's `gTruth` files, its workbooks, and our own form."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from aolme_lake.activity.rules import BODY_ACTIONS
from aolme_lake.corpus.people import is_nobody
from aolme_lake.errors import InputError
from aolme_lake.formats import cells, columns
from aolme_lake.formats.contents import Contents, Entry, Hints, NothingToUse
from aolme_lake.formats.roster import add_people_of_labels
from aolme_lake.formats.sheets import Sheet
from aolme_lake.vision.boxes import BOX_COLUMNS

CODER = "coder|annotator|rater"


def add_labels(contents: Contents, rows: pd.DataFrame, hints: Hints) -> None:
    """`rows` has `video`, `person`, `activity` as written, `start_s` and `end_s`, and may have
    `is_active`, a box, and fields of an `Entry`."""
    if rows.empty:
        return
    known = {*cells.ACTIVITIES, *hints.activities.values()}
    meanings = {word: activity_of(word, hints, known) for word in set(rows["activity"])}
    topics, is_done = zip(*map(meanings.__getitem__, rows["activity"]), strict=True)
    nobody = {name for name in set(rows["person"].dropna()) if is_nobody(name)}
    labels = rows.assign(
        topic=topics,
        is_negative=~(np.array(is_done) & rows.get("is_active", True)),
        person=rows["person"].astype("str").mask(rows["person"].isin(nobody)),
        **{side: math.nan for side in BOX_COLUMNS if side not in rows},
    ).drop(columns=["activity", "is_active"], errors="ignore")
    if nameless := int((labels["person"].isna() & ~labels["is_negative"]).sum()):
        contents.notes.append(
            f"{nameless} of its labels name nobody. They are kept, and count for nobody."
        )
    if others := sorted(set(topics) - known - set(BODY_ACTIONS)):
        contents.notes.append(
            f"It has other activities than typing and writing: {', '.join(others[:10])}. "
            f'If one is a code, say what for: --activity "{others[0]}=typing".'
        )
    contents.add_groups("labels", labels.round({"start_s": 3, "end_s": 3}))


def add_empty(contents: Contents, coded: Iterable[tuple[str, str, str | None]]) -> None:
    """Each video, activity and coder that was open for coding. Finding none is a finding too."""
    present = {(e.video, e.topic, e.coder) for e in contents.entries if not e.is_negative}
    for video, topic, coder in sorted(set(coded) - present, key=str):
        contents.add(Entry(kind="labels", video=video, topic=topic, coder=coder))


def activity_of(word: str, hints: Hints, known: set[str]) -> tuple[str, bool]:
    return cells.activity(hints.activities.get(word.strip().casefold(), word), known)


def read_lab_labels(sheet: Sheet, hints: Hints) -> Contents:
    """A `gTruth` file, or a workbook's sheet "Machine readable"."""
    _refuse_results(sheet)
    fps = sheet.numbers("FPS", cells.positive)
    sheet.check([rate <= 1000 for rate in fps], "`FPS` is no frame rate. Correct it")
    first, length = (np.array(sheet.numbers(name, cells.count)) for name in ("f0", "f"))
    sheet.check((length > 0).tolist(), "`f` is 0. Give its length in frames, or remove the row")
    rows = columns.lab_boxes(sheet).assign(
        video=sheet.read("name"),
        person=sheet.read("person|numeric_code", default=None),
        activity=sheet.read("activity"),
        start_s=first / fps,
        end_s=(first + length) / fps,
        fps=fps,
        duration_s=[stated or math.nan for stated in sheet.numbers("T", cells.seconds, None)],
        coder=sheet.read(CODER, default=None),
    )
    contents = Contents("the lab's labels", len(sheet), is_whole_session=True)
    add_labels(contents, rows, hints)
    if sheet.name is None:
        _claim_both_verdicts(contents)
    add_people_of_labels(contents, sheet)
    return contents


def _claim_both_verdicts(contents: Contents) -> None:
    """Unlike a workbook, a `gTruth` file lists the negatives too: none listed means none."""
    present = {(each.video, each.topic, each.coder, each.is_negative) for each in contents.entries}
    for video, topic, coder, is_negative in sorted(present, key=str):
        if (video, topic, coder, not is_negative) not in present:
            contents.add(
                Entry(
                    kind="labels",
                    video=video,
                    topic=topic,
                    coder=coder,
                    is_negative=not is_negative,
                )
            )


def read_readable_labels(sheet: Sheet, hints: Hints) -> Contents:
    """A workbook's sheet "Human readable": whole seconds, and the activity in the file's name."""
    names = zip(
        *(sheet.read(name, default=None) for name in ("numeric_code", "student_code", "pseudonym")),
        strict=True,
    )
    rows = columns.lab_boxes(sheet).assign(
        video=sheet.read("video_name"),
        person=[next(filter(None, known), "Kidx") for known in names],
        activity=_activities(sheet, hints),
        **columns.spans(sheet),
    )
    contents = Contents("the lab's labels", len(sheet), is_whole_session=True)
    add_labels(contents, rows, hints)
    add_people_of_labels(contents, sheet)
    return contents


def read_own_labels(sheet: Sheet, hints: Hints) -> Contents:
    _refuse_results(sheet)
    rows = pd.DataFrame(
        {
            "video": columns.videos(sheet, hints),
            "person": sheet.read(columns.PERSON, default=None),
            "activity": _activities(sheet, hints),
            "is_active": sheet.read("is_active|active", cells.yes_or_no, True),
            "coder": sheet.read(CODER, default=None),
            **columns.spans(sheet),
            **columns.boxes(sheet, math.nan),
        }
    )
    contents = Contents("labels", len(sheet))
    add_labels(contents, rows, hints)
    return contents


def read_labelled_spans(sheet: Sheet, hints: Hints) -> Contents:
    """The form says `exhaustive` outright, so that labels short of a column cannot pass for it."""
    contents = Contents("exhaustively coded spans", len(sheet))
    sheet.keep(sheet.read("exhaustive", cells.yes_or_no))
    rows = {
        "video": columns.videos(sheet, hints),
        "topic": [activity_of(word, hints, set())[0] for word in _activities(sheet, hints)],
        "coder": sheet.read(CODER, default=None),
        **columns.spans(sheet, may_be_open=True),
    }
    contents.add_groups("labelled_spans", pd.DataFrame(rows))
    return contents


def _refuse_results(sheet: Sheet) -> None:
    """Our own exports look like labels."""
    is_coverage = "observed" in sheet.read("state", default="")
    if is_coverage or sheet.has("model_id") or "model" in sheet.read("source", default=""):
        raise NothingToUse(f"{sheet.path}: it holds a model's results, not a coder's labels.")


def _activities(sheet: Sheet, hints: Hints) -> Sequence[str]:
    if sheet.has(columns.ACTIVITY):
        return sheet.read(columns.ACTIVITY)
    if not (only := columns.activity_of_file(sheet.path, hints)):
        raise InputError(
            f"{sheet.path}: it does not say which activity it is about. "
            "Add a column `activity`, or give --activity typing."
        )
    return [only] * len(sheet)


def sheets_agree(exact: Sheet, rounded: Sheet) -> bool:
    """Whether a workbook's two sheets hold the same positives, to the rounded sheet's second."""
    is_active = np.array([cells.activity(word)[1] for word in exact.read("activity")])
    first, length, fps = (np.array(exact.numbers(name)) for name in ("f0", "f", "FPS"))
    exact_spans = np.array([first / fps, (first + length) / fps])[:, is_active]
    rounded_spans = np.array(
        [rounded.numbers(name, cells.seconds) for name in (columns.START, columns.END)]
    )
    return exact_spans.shape == rounded_spans.shape and bool(
        (abs(np.sort(exact_spans) - np.sort(rounded_spans)) < 2).all()
    )
