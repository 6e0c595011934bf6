"""A BORIS project, written from episodes. BORIS cannot import its own exported tables."""

import datetime as dt
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from aolme_lake.activity.intervals import union
from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.formats.elan import Turns

PLAYERS = 8


def write_project(
    path: Path, videos: pd.DataFrame, coded: pd.DataFrame, turns: Callable[[str], Turns]
) -> None:
    """An observation for each video, a subject for each person and a state for each activity."""
    now = dt.datetime.now().isoformat(timespec="seconds")
    activities, keys = sorted(set(coded["activity"])), {"typing": "t", "writing": "w"}
    rows: Iterable[Any] = videos.itertuples()
    project = {
        "project_format_version": "7.0",
        "project_name": "aolme-lake",
        "project_date": now,
        "project_description": "See provenance.json for what is behind these events.",
        "time_format": "hh:mm:ss",
        "subjects_conf": {
            str(at): {"key": "", "name": name, "description": ""}
            for at, name in enumerate(sorted(set(coded["person"])))
        },
        "behaviors_conf": {
            str(at): {
                "type": "State event",
                "key": keys.get(activity, ""),
                "code": activity,
                "modifiers": "",
                **dict.fromkeys(["description", "color", "category", "excluded", "coding map"], ""),
            }
            for at, activity in enumerate(activities)
        },
        "observations": {
            video.video_id: _observation(video, turns(video.video_id), now) for video in rows
        },
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }
    # BORIS reads in the system's own encoding, so the file is kept to ASCII.
    path.write_text(json.dumps(project, allow_nan=False), "ascii")


def _observation(video: Any, turns: Turns, now: str) -> dict[str, Any]:
    fps = video.fps if pd.notna(video.fps) else LAB_FPS
    spans: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for person, activity, start_s, end_s in turns:
        spans.setdefault((person, activity), []).append((start_s, end_s))
    # Events start and stop a state by turns, so two of one state may not share a moment.
    events = sorted(
        (time_s, *key, "", "", round(time_s * fps))
        for key, own in spans.items()
        for span in union(own)
        for time_s in span
    )
    length_s = video.duration_s if pd.notna(video.duration_s) else events[-1][0] if events else 0
    facts = {"length": length_s, "fps": fps, "hasVideo": True, "hasAudio": True}
    return {
        "type": "MEDIA",
        "date": now,
        "description": video.session,
        "file": {str(n + 1): [] if n else [video.link] for n in range(PLAYERS)},
        "media_info": {name: {video.link: fact} for name, fact in facts.items()}
        | {"offset": {"1": 0.0}},
        "events": events,
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "independent_variables": {},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
    }
