"""Tables without real names, file names or paths."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from aolme_lake.corpus.people import name_key, naming
from aolme_lake.lake.files import write_atomically

Tables = Mapping[str, pd.DataFrame]


def deidentified(root: Path, tables: Tables, real_names: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Only a name known not to be real is kept: a student's pseudonym, a kid number or a seat.

    `tables` include `people` and `videos`, and all have `session`. `real_names` are those of the
    lake's facilitators.
    """
    people, real = tables["people"], set(map(name_key, real_names))
    listed: list[Any] = list(people.itertuples())
    is_safe = [
        naming(row.person) in ("kid number", "seat")
        or (row.is_pseudonym and row.role == "student" and not _has_name(row.person, real))
        for row in listed
    ]
    hidden = people[[not safe for safe in is_safe]]
    wanted = {
        f"person {person_id}": roles.min().replace("unknown", "person")
        for person_id, roles in hidden.groupby("person_id")["role"]
    }
    for rows in tables.values():
        wanted |= {f"coder {name}": "coder" for name in rows.get("coder", pd.Series()).dropna()}
    videos = tables["videos"]
    wanted |= {f"video {name}": "video" for name in videos.loc[videos["cohort"].isna(), "session"]}
    codes = _codes(root, wanted)
    shown = {
        (row.session, row.person): codes.get(f"person {row.person_id}", row.person)
        for row in listed
    }
    return {name: _scrubbed(rows, shown, codes) for name, rows in tables.items()}


def _has_name(text: str, names: set[str]) -> bool:
    return re.sub(r"\d+[a-z]$", "", name_key(text)) in names


def _scrubbed(
    rows: pd.DataFrame, shown: Mapping[tuple, str], codes: Mapping[str, str]
) -> pd.DataFrame:
    rows = rows.copy()
    for name in {"person", "from_person", "to_person"} & set(rows):
        keys = zip(rows["session"].tolist(), rows[name].tolist(), strict=True)
        rows[name] = pd.Series(list(map(shown.get, keys)), rows.index, "str")
    if "coder" in rows:
        rows["coder"] = rows["coder"].map(lambda name: codes[f"coder {name}"], na_action="ignore")
    # A video outside the lab's convention has its file's name in these.
    for name in {"session", "group_id", "video_id"} & set(rows):
        rows[name] = rows[name].map(lambda own: codes.get(f"video {own}", own))
    if "person_id" in rows:
        is_coded = ("person " + rows["person_id"]).isin(codes)
        is_scoped = rows["cohort"].isna() & rows["person_id"].str.contains("/")
        rows["person_id"] = rows["person_id"].mask(
            is_scoped, rows["session"] + "/" + rows["person"]
        )
        rows["person_id"] = rows["person_id"].mask(is_coded, rows["person"])
        for name in {"kid_number", "student_code"} & set(rows):
            rows[name] = rows[name].mask(is_coded)
    if "file_name" in rows:
        rows["file_name"] = rows["video_id"] + ".mp4"
    return rows.drop(columns=["path", "facilitator"], errors="ignore")


def _codes(root: Path, wanted: Mapping[str, str]) -> dict[str, str]:
    """Such as `facilitator-2`. The key stays in the lake, so that all its exports agree."""
    path = root / "exports" / "key.json"
    with FileLock(root / "key.lock"):
        codes: dict[str, str] = json.loads(path.read_bytes()) if path.exists() else {}
        counts = Counter(code.rpartition("-")[0] for code in codes.values())
        for name in sorted(set(wanted) - set(codes)):
            counts[wanted[name]] += 1
            codes[name] = f"{wanted[name]}-{counts[wanted[name]]}"
        write_atomically(path, json.dumps(codes, indent=1).encode())
    return {name: codes[name] for name in wanted}
