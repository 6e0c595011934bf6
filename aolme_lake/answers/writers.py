"""Each export format's files, from the lake's tables. A writer returns their names and rows."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from aolme_lake.answers import timeline
from aolme_lake.errors import AolmeError
from aolme_lake.formats.boris_project import write_project
from aolme_lake.formats.csv_text import write_csv
from aolme_lake.formats.elan import Turns, write_elan
from aolme_lake.formats.workbook import write_workbook
from aolme_lake.vision.boxes import BOX_COLUMNS

Tables = Mapping[str, pd.DataFrame]
Written = list[tuple[str, int]]

_SUMMARY = (
    "episodes", "participation", "estimates", "audits", "session_totals", "coverage",
    "labels", "labelled_spans", "challenges", "people", "videos",
)  # fmt: skip
DEFAULT_TABLES = {
    "csv": _SUMMARY,
    "parquet": _SUMMARY,
    "xlsx": ("episodes", "labels", "regions"),
    "elan": ("episodes", "participation"),
    "boris": ("episodes", "participation"),
    "html": timeline.TABLES,
}
EPISODES_WORTH_PROCESSES, MAPS_PER_JOB = 20_000, 8
MOST_PROCESSES = 8
"""Each takes about 200 MB."""
_SHORT_NAMES = {"typing": "ty", "writing": "wr"}


def _csv(folder: Path, tables: Tables, names: Sequence[str]) -> Written:
    for name in names:
        # The mark lets Excel show accented names rightly.
        with (folder / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
            write_csv(tables[name], file)
    return [(f"{name}.csv", len(tables[name])) for name in names]


def _parquet(folder: Path, tables: Tables, names: Sequence[str]) -> Written:
    for name in names:
        tables[name].to_parquet(folder / f"{name}.parquet", index=False)
    return [(f"{name}.parquet", len(tables[name])) for name in names]


def _workbooks(folder: Path, tables: Tables, names: Sequence[str]) -> Written:
    """One for each activity. As in the lab, only one that is wholly coders' is called `gt`."""
    frames = tables["videos"].rename(columns={"width": "W", "height": "H", "duration_s": "T"})
    episodes = (
        _with_boxes(tables)
        .merge(frames[["video_id", "W", "H", "T", "fps"]], on="video_id")
        .merge(tables["people"][["session", "person", "kid_number", "student_code"]])
    )
    books: dict[str, pd.DataFrame] = {}
    for activity, rows in episodes.groupby("activity"):
        origin = "gt" if set(rows["source"]) == {"labels"} else "alg"
        word = "".join(filter(str.isalnum, _SHORT_NAMES.get(str(activity), str(activity))))[:40]
        name = f"{origin}-{word}-30fps.xlsx"
        books[name.replace("-30fps", f"-{len(books)}-30fps") if name in books else name] = rows
    _on_all_cores(write_workbook, [(folder / name, rows) for name, rows in books.items()], tables)
    return [(name, len(rows)) for name, rows in books.items()]


def _with_boxes(tables: Tables) -> pd.DataFrame:
    """Each episode with the box of the label that begins it, or else the person's region then."""
    episodes, who = tables["episodes"].sort_values("start_s", kind="stable"), ["video_id", "person"]
    labels = tables["labels"][tables["labels"]["is_active"]]
    boxes = []
    for rows, keys in ((labels, [*who, "activity"]), (tables["regions"], who)):
        places = rows[[*keys, "start_s", *BOX_COLUMNS]].dropna().sort_values("start_s")
        found = pd.merge_asof(
            episodes[[*keys, "start_s"]],
            places.astype(dict.fromkeys(keys, "str")),
            on="start_s",
            by=keys,
        )
        boxes.append(found[BOX_COLUMNS].set_axis(episodes.index))
    labelled = boxes[0].where(episodes["source"] == "labels")
    return episodes.join(labelled.fillna(boxes[1])).sort_index()


def _elan(folder: Path, tables: Tables, names: Sequence[str]) -> Written:
    """One for each video, since ELAN plays no videos in a row."""
    turns = _turns(tables)
    tiers = {
        session: sorted(set(zip(rows["person"], rows["activity"], strict=True)))
        for session, rows in _coded(tables).groupby("session")
    }
    written = []
    videos: list[Any] = list(_videos(tables).itertuples())
    for video in videos:
        own, name = turns(video.video_id), f"{video.video_id}.eaf"
        write_elan(folder / name, str(video.link), tiers.get(video.session, []), own)
        written.append((name, len(own)))
    return written


def _boris(folder: Path, tables: Tables, names: Sequence[str]) -> Written:
    write_project(folder / "aolme.boris", _videos(tables), _coded(tables), _turns(tables))
    return [("aolme.boris", len(tables["episodes"]))]


def _maps(
    folder: Path, tables: Tables, names: Sequence[str], link_template: str | None = None
) -> Written:
    from aolme_lake.answers.activity_map import write_maps

    rows_of = {name: rows.groupby("session").indices for name, rows in tables.items()}
    timelines = {
        f"{session}.html": timeline.Timeline(
            str(session),
            {name: rows.iloc[rows_of[name].get(session, [])] for name, rows in tables.items()},
        )
        for session in rows_of["videos"]
    }
    pages = [(folder / name, own) for name, own in timelines.items()]
    jobs = [
        (pages[at : at + MAPS_PER_JOB], link_template) for at in range(0, len(pages), MAPS_PER_JOB)
    ]
    _on_all_cores(write_maps, jobs, tables)
    return [(name, len(own.tables["episodes"])) for name, own in timelines.items()]


def _on_all_cores(write: Callable[..., None], jobs: Sequence[tuple], tables: Tables) -> None:
    """Workbooks and maps are written in pure Python, so only processes help."""
    from joblib import Parallel, cpu_count, delayed

    is_large = len(tables["episodes"]) >= EPISODES_WORTH_PROCESSES
    processes = min(len(jobs), cpu_count(), MOST_PROCESSES) if is_large else 1
    # Nothing of the lake goes to a temporary file, and no worker lingers with it.
    parallel = Parallel(processes, max_nbytes=None, idle_worker_timeout=10)
    try:
        parallel(delayed(write)(*job) for job in jobs)
    except BrokenExecutor:
        raise AolmeError(
            "A process that was writing the export was stopped, most likely for lack of memory. "
            "Close other programs, or export fewer sessions at a time."
        ) from None


def _turns(tables: Tables) -> Callable[[str], Turns]:
    """By `video_id`."""
    rows = tables["episodes"][["person", "activity", "start_s", "end_s"]].to_numpy()
    lines = tables["episodes"].groupby("video_id").indices
    return lambda video_id: rows[lines.get(video_id, [])].tolist()


def _coded(tables: Tables) -> pd.DataFrame:
    """Each session's people and activities, with or without an episode."""
    keys = ["session", "person", "activity"]
    return pd.concat([tables["participation"][keys], tables["episodes"][keys]])


def _videos(tables: Tables) -> pd.DataFrame:
    """`link` is the video's path, or only its name where the path is unknown or removed."""
    videos = tables["videos"][tables["videos"]["is_first_camera"]]
    return videos.assign(link=videos.get("path", videos["file_name"]).fillna(videos["file_name"]))


WRITERS: dict[str, Callable[..., Written]] = {
    "csv": _csv,
    "parquet": _parquet,
    "xlsx": _workbooks,
    "elan": _elan,
    "boris": _boris,
    "html": _maps,
}
