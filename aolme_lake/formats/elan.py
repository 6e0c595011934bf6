"""ELAN's .eaf files, read as labels and written from episodes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import pandas as pd

from aolme_lake.errors import InputError
from aolme_lake.formats import cells
from aolme_lake.formats.contents import Contents, Hints, NothingToUse
from aolme_lake.formats.labels import activity_of, add_empty, add_labels

ACTIVITY_TYPE = "activity"
"""The linguistic type of the tiers that we write. Whatever is on such a tier is an activity."""
Turns = Sequence[tuple[str, str, float, float]]
"""One video's episodes: the person, the activity, the start and the end."""


def read_elan(path: Path, root: Element, hints: Hints) -> Contents:
    """Transcripts and other tiers are left alone: only what names an activity is a label."""
    known = {*cells.ACTIVITIES, *hints.activities.values()}
    video, origin_ms = _video(path, root)
    rows, total = [], 0
    for tier, annotation, (start, end) in _annotations(path, root):
        total += 1
        if not (meaning := _meaning(tier, annotation, hints, known)):
            continue
        if start is None or end is None or end <= start:
            raise InputError(
                f"{path}, tier {tier.get('TIER_ID')!r}: "
                f"annotation {annotation.get('ANNOTATION_ID')} has no time. Align it in ELAN."
            )
        span = ((start + origin_ms) / 1000, (end + origin_ms) / 1000)
        rows.append((*meaning, *span, tier.get("ANNOTATOR") or None))
    named = [
        (activity_of(word[0], hints, known)[0], tier.get("ANNOTATOR") or None)
        for tier in root.iterfind("TIER")
        if (word := _activity_in_name(tier, hints, known))
    ]
    if not (rows or named):
        raise NothingToUse(
            f"{path}: it holds nothing we use. None of its {total} annotations, nor their tiers, "
            f"names {' or '.join(sorted(known))}. For another word, give --activity WORD."
        )
    if not (video := hints.video or video):
        raise InputError(f"{path}: it is linked to no video. Link one in ELAN, or give --video.")
    contents = Contents("ELAN labels", total)
    if total > len(rows):
        contents.notes.append(
            f"{total - len(rows):,} annotations name no activity, and are left out."
        )
    labels = pd.DataFrame(rows, columns=["person", "activity", "start_s", "end_s", "coder"])
    add_labels(contents, labels.assign(video=video), hints)
    add_empty(contents, ((video, *each) for each in named))
    return contents


def _video(path: Path, root: Element) -> tuple[str | None, int]:
    """The first linked video, and the moment of it that ELAN calls zero."""
    for media in root.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        if not media.get("MIME_TYPE", "").startswith("audio"):
            near, far = (
                re.sub("^file:(//)?", "", unquote(media.get(name, "")))
                for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
            )
            is_near = near and (os.path.exists(path.parent / near) or not far)  # noqa: PTH110
            return near if is_near else far, _milliseconds(path, media.get("TIME_ORIGIN")) or 0
    return None, 0


def _milliseconds(path: Path, text: str | None) -> int | None:
    if text is not None and not re.fullmatch(r"\s*[0-9]{1,9}\s*", text):
        raise InputError(
            f"{path}: {text[:30]!r} is no time in milliseconds. Save it again in ELAN."
        )
    return None if text is None else int(text)


def _annotations(
    path: Path, root: Element
) -> Iterator[tuple[Element, Element, tuple[int | None, int | None]]]:
    """One that refers to another has that one's time."""
    slots = {
        slot.get("TIME_SLOT_ID"): _milliseconds(path, slot.get("TIME_VALUE"))
        for slot in root.iter("TIME_SLOT")
    }
    by_id = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}
    tiers = root.findall("TIER")
    for tier in tiers:
        for annotation in tier.iterfind("ANNOTATION/*"):
            timed = annotation
            for _ in tiers:
                if "ANNOTATION_REF" not in timed.attrib:
                    break
                timed = by_id.get(timed.get("ANNOTATION_REF"), timed)
            start, end = (slots.get(timed.get(f"TIME_SLOT_REF{n}", "")) for n in (1, 2))
            yield tier, annotation, (start, end)


def _activity_in_name(tier: Element, hints: Hints, known: set[str]) -> re.Match[str] | None:
    words = "|".join(map(re.escape, sorted({*known, *hints.activities}, key=len, reverse=True)))
    pattern = rf"(?i)(?<![^\W_])(?:no[tn]?[ _-]?)?(?:{words})(?![^\W_])"
    return re.search(pattern, tier.get("TIER_ID", ""))


def _meaning(
    tier: Element, annotation: Element, hints: Hints, known: set[str]
) -> tuple[str | None, str] | None:
    """The person and the activity's word, each from the annotation or else from its tier."""
    value, name = annotation.findtext("ANNOTATION_VALUE", "").strip(), tier.get("TIER_ID", "")
    in_name = _activity_in_name(tier, hints, known)
    rest = name.replace(in_name[0], "", 1).strip(" _-:@/()[]") if in_name else name
    person = tier.get("PARTICIPANT", "").strip() or rest or None
    if activity_of(value, hints, known)[0] in known:
        return person, value
    if in_name:
        is_denied = value.casefold() in ("no", "0", "false")
        return person or value or None, f"not {in_name[0]}" if is_denied else in_name[0]
    return (person, value) if value and tier.get("LINGUISTIC_TYPE_REF") == ACTIVITY_TYPE else None


def write_elan(path: Path, video: str, tiers: list[tuple[str, str]], turns: Turns) -> None:
    """A tier for each person and activity, empty ones too, so that a coder can add to them."""
    from pympi import Eaf

    eaf = Eaf(author="aolme-lake")
    eaf.remove_tier("default")
    eaf.add_linguistic_type(ACTIVITY_TYPE)
    # ELAN writes and reads paths as they stand, with no percent-encoding. Where the path is not
    # found, it looks for a video of that name beside the file.
    linked = Path(video)
    is_mp4 = linked.suffix.lower() in (".mp4", ".m4v")
    eaf.add_linked_file(
        "file:///" + linked.as_posix().lstrip("/"),
        f"./{linked.name}",
        "video/mp4" if is_mp4 else "video/*",
    )
    for person, activity in tiers:
        eaf.add_tier(f"{person} {activity}", ACTIVITY_TYPE, part=person)
    for person, activity, *span in turns:
        start_ms, end_ms = (round(edge * 1000) for edge in span)
        eaf.add_annotation(f"{person} {activity}", start_ms, end_ms, activity)
    eaf.to_file(str(path))
