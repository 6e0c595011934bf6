"""One video's checkpoints, read back and turned into rows about people."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.arrays import (
    as_array,
    boxes_of,
    focus_of,
    scaled_rows,
    sides_of,
    with_columns,
)
from aolme_lake.activity.credit import NOBODY, find_owners
from aolme_lake.activity.episodes import active_spots, find_episodes
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span, union
from aolme_lake.activity.scoring import ScoredSpot
from aolme_lake.activity.smoothing import smoothed
from aolme_lake.lake.checkpoints import Checkpoints, Saved
from aolme_lake.lake.records import VideoRecord
from aolme_lake.posture.seats import owners_of_spots
from aolme_lake.publishing.coverage import Covered, find_coverage
from aolme_lake.publishing.seating import Seating
from aolme_lake.vision.boxes import as_boxes
from aolme_lake.vision.keypoints import zoomed
from aolme_lake.vision.watcher import Sighting


@dataclass
class Findings:
    """Boxes here are in working pixels."""

    video: VideoRecord
    saved: dict[str, Saved]
    spots: dict[str, np.ndarray]
    detections: dict[str, np.ndarray]
    """By activity, since two activities may come from pipelines with different detectors."""

    @classmethod
    def load(cls, root: Path, video: VideoRecord) -> "Findings":
        keys = {
            key for each in video.results.values() for key in (each.scores_key, each.detections_key)
        }
        loaded = {key: Checkpoints(root, video.file, key).load() for key in keys}
        saved = {name: loaded[result.scores_key] for name, result in video.results.items()}
        seen = {
            key: loaded[key].array(Sighting.__annotations__)
            for key in {each.detections_key for each in video.results.values()}
        }
        return cls(
            video,
            saved,
            {
                name: smoothed(saved[name].array(ScoredSpot.__annotations__), each.rules.smooth_s)
                for name, each in video.results.items()
            },
            {name: seen[each.detections_key] for name, each in video.results.items()},
        )

    @property
    def latest_detections(self) -> np.ndarray:
        return list(self.detections.values())[-1]

    @property
    def spots_of_hands(self) -> dict[str, np.ndarray]:
        return {
            name: own for name, own in self.spots.items() if not self.video.results[name].of_people
        }

    def signs_of_people(self, start_s: float) -> np.ndarray:
        """Boxes by `time_s`, in a video that starts at `start_s`.

        The `label` is `hand`, `person`, `keyboard`, `work` for sustained movement, or `active` for
        work that passes a threshold. The last two lie round their focus.
        """
        seen = self.latest_detections
        seen = seen[np.isin(seen["label"], ["hand", "person", "keyboard"])]
        work: list[tuple[str, tuple[float, ...]]] = []
        for name, spots in self.spots_of_hands.items():
            spots, threshold = spots[spots["score"] > 0], self.video.results[name].rules.threshold
            sizes = boxes_of(spots)[:, 2:]
            places = np.column_stack([spots["start_s"], focus_of(spots) - sizes / 2, sizes])
            labels = np.where(spots["score"] >= threshold, "active", "work")
            work += zip(labels.tolist(), map(tuple, places.tolist()), strict=True)
        # Several activities score one spot, and it is active if any of them says so.
        once: dict[tuple[float, ...], str] = {}
        for label, place in sorted(work, key=itemgetter(0)):
            once.setdefault(place, label)
        rows = np.vstack(
            [np.column_stack([seen["time_s"], boxes_of(seen)]), np.reshape(list(once), (-1, 5))]
        )
        labels = np.array([*seen["label"], *once.values()], str)
        boxes = sides_of(as_boxes(rows[:, 1:]))
        return as_array({"time_s": rows[:, 0] + start_s, "label": labels, **boxes})

    def coverage(
        self, seating: Seating, activities: list[str], poses: pd.DataFrame | None
    ) -> list[Covered]:
        of_people = self.spots.keys() - self.spots_of_hands.keys()
        posed = dict.fromkeys(of_people, _windows_posed(poses)) if of_people else {}
        return find_coverage(self.video.file.info, self.saved, seating, activities, posed)

    def credited(self, seating: Seating, poses: pd.DataFrame | None) -> dict[str, np.ndarray]:
        """The spots that are someone's. Seats and poses are in the video's pixels."""
        assert self.video.file.info is not None
        to_working = np.reciprocal(self.video.file.info.working_to_video)
        places, credited = scaled_rows(seating.array, to_working), {}
        for name, spots in self.spots.items():
            if name in self.spots_of_hands:
                owners = find_owners(spots, places)
            elif poses is None:
                owners = np.full(len(spots), NOBODY, object)
            else:
                owners = owners_of_spots(spots, zoomed(poses, to_working))
            credited[name] = with_columns(spots, person=owners)[owners != NOBODY]
        return credited

    def episodes(self, credited: Mapping[str, np.ndarray], coverage: list[Covered]) -> list[tuple]:
        """Each start, end, activity and person."""
        rules = {name: result.rules for name, result in self.video.results.items()}
        observed: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
        for name, person, state, start_s, end_s in coverage:
            if state == "observed" and person and end_s:
                observed[name][person].append((start_s, end_s))
        episodes = find_episodes(active_spots(credited, rules, self.detections), rules, observed)
        return sorted((*np.round(span, 3).tolist(), name, who) for name, who, span in episodes)


def _windows_posed(poses: pd.DataFrame | None) -> dict[str, list[Span]]:
    if poses is None:
        return {}
    starts = (poses["time_s"] // WINDOW_S * WINDOW_S).groupby(poses["person"])
    return {
        str(who): union((at, at + WINDOW_S) for at in own.unique().tolist()) for who, own in starts
    }
