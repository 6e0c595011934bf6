"""One video's checkpoints, read back and turned into rows about people."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.credit import NOBODY, find_owners
from aolme_lake.activity.episodes import active_spots, find_episodes
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span, union
from aolme_lake.activity.scoring import ScoredSpot
from aolme_lake.activity.smoothing import smoothed
from aolme_lake.lake.checkpoints import Checkpoints, Saved
from aolme_lake.lake.records import VideoRecord
from aolme_lake.posture.seats import owners_of_spots
from aolme_lake.publishing.coverage import find_coverage
from aolme_lake.publishing.rows import rescaled
from aolme_lake.publishing.seating import Seating
from aolme_lake.vision.boxes import BOX_COLUMNS
from aolme_lake.vision.keypoints import zoomed
from aolme_lake.vision.watcher import Sighting


@dataclass
class Findings:
    """Boxes here are in working pixels."""

    video: VideoRecord
    saved: dict[str, Saved]
    spots: dict[str, pd.DataFrame]
    detections: dict[str, pd.DataFrame]
    """By activity, since two activities may come from pipelines with different detectors."""

    @classmethod
    def load(cls, root: Path, video: VideoRecord) -> "Findings":
        keys = {
            key for each in video.results.values() for key in (each.scores_key, each.detections_key)
        }
        loaded = {key: Checkpoints(root, video.file, key).load() for key in keys}
        saved = {name: loaded[result.scores_key] for name, result in video.results.items()}
        return cls(
            video,
            saved,
            {
                name: smoothed(_typed(saved[name].rows, ScoredSpot), each.rules.smooth_s)
                for name, each in video.results.items()
            },
            {
                name: _typed(loaded[each.detections_key].rows, Sighting)
                for name, each in video.results.items()
            },
        )

    @property
    def latest_detections(self) -> pd.DataFrame:
        found = list(self.detections.values())
        return found[-1] if found else _typed(pd.DataFrame(), Sighting)

    @property
    def spots_of_hands(self) -> dict[str, pd.DataFrame]:
        return {
            name: own for name, own in self.spots.items() if not self.video.results[name].of_people
        }

    def signs_of_people(self) -> pd.DataFrame:
        """Boxes by `time_s`, with the `label` `hand`, `person`, `keyboard`, `work` for sustained
        movement, or `active` for work that passes a threshold. The last two lie round their focus.
        """
        seen = self.latest_detections
        signs = [seen[:0]]
        for name, spots in self.spots_of_hands.items():
            spots, threshold = spots[spots["score"] > 0], self.video.results[name].rules.threshold
            signs.append(
                spots.assign(
                    time_s=spots["start_s"],
                    label=np.where(spots["score"] >= threshold, "active", "work"),
                    x=spots["focus_x"] - spots["width"] / 2,
                    y=spots["focus_y"] - spots["height"] / 2,
                )
            )
        work = pd.concat(signs).sort_values("label").drop_duplicates(["time_s", *BOX_COLUMNS])
        both = [seen[seen["label"].isin(["hand", "person", "keyboard"])], work]
        return pd.concat([each[["time_s", "label", *BOX_COLUMNS]] for each in both])

    def rows(
        self, seating: Seating, activities: list[str], poses: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        """The tables that follow from these regions and poses. All are in the video's pixels."""
        of_people = self.spots.keys() - self.spots_of_hands.keys()
        posed = dict.fromkeys(of_people, _windows_posed(poses)) if of_people else {}
        coverage = find_coverage(self.video.file.info, self.saved, seating, activities, posed)
        tables = {
            "model_coverage": pd.DataFrame(
                coverage, columns=["activity", "person", "state", "start_s", "end_s"]
            )
        }
        if not (self.spots and (info := self.video.file.info)):
            return tables
        places = rescaled(seating.regions, np.reciprocal(info.working_to_video))
        credited = {
            name: spots.assign(
                person=owners_of_spots(spots, zoomed(poses, 1 / np.array(info.working_to_video)))
                if name in of_people
                else find_owners(spots, places)
            )
            for name, spots in self.spots.items()
        }
        credited = {name: spots[spots["person"] != NOBODY] for name, spots in credited.items()}
        best = pd.concat(
            spots.sort_values(["start_s", "person", "score"], kind="stable")
            .drop_duplicates(["start_s", "person"], keep="last")
            .assign(activity=name, model_id=self.video.results[name].model_id)
            for name, spots in sorted(credited.items())
        )
        tables["scores"] = tables["proposals"] = rescaled(best, info.working_to_video)
        # Imported detections are in the table already, at their own times.
        found = self.latest_detections.query("source != 'imported'")
        tables["detections"] = rescaled(found, info.working_to_video)

        rules = {name: result.rules for name, result in self.video.results.items()}
        observed: dict[str, dict[str, list[Span]]] = {
            name: defaultdict(list) for name in activities
        }
        for name, person, state, start_s, end_s in coverage:
            if state == "observed" and person and end_s:
                observed[name][person].append((start_s, end_s))
        episodes = find_episodes(active_spots(credited, rules, self.detections), rules, observed)
        tables["model_episodes"] = pd.DataFrame(
            sorted((*span, name, person) for name, person, span in episodes),
            columns=["start_s", "end_s", "activity", "person"],
        )
        return tables


def _windows_posed(poses: pd.DataFrame) -> dict[str, list[Span]]:
    starts = (poses["time_s"] // WINDOW_S * WINDOW_S).groupby(poses["person"])
    return {
        str(who): union((at, at + WINDOW_S) for at in own.unique().tolist()) for who, own in starts
    }


def _typed(rows: pd.DataFrame, kind: type[ScoredSpot] | type[Sighting]) -> pd.DataFrame:
    """An empty checkpoint has no types of its own."""
    return rows.reindex(columns=kind._fields).astype(kind.__annotations__)
