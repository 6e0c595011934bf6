"""A session's nameless poses, from checkpoints or imports, and the seats that they show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.credit import NOBODY
from aolme_lake.activity.following import Place
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.posture import seats
from aolme_lake.posture.gaze import head_directions
from aolme_lake.posture.normalise import torso_sizes
from aolme_lake.publishing.found_seats import Stage, with_choices
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.seating import Seating
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.vision import keypoints
from aolme_lake.vision.boxes import BOX_COLUMNS


@dataclass
class Poses:
    """One video's, in its own pixels and in time order."""

    rows: pd.DataFrame
    source: str
    room: str

    @cached_property
    def stays(self) -> tuple[np.ndarray, pd.DataFrame]:
        return seats.find_stays(self.rows)

    def tied_to(self, seating: Seating) -> pd.DataFrame:
        """With `person`, which is `NOBODY` for those who have no seat."""
        numbers, stays = self.stays
        homes = seating.regions[seating.regions["source"] != "reach"]
        return self.rows.assign(person=seats.tie_to_regions(stays, homes)[numbers])


def load_poses(root: Path, inputs: SessionInputs) -> dict[Part, Poses]:
    """Imported ones take the place of our own."""
    found = {}
    for part in inputs.parts:
        result, source = part.video.poses if part.video else None, "imported"
        if imported := [rows for _, rows in inputs.rows_on(part, "poses")]:
            rows = imported[-1][["time_s", *keypoints.POINT_COLUMNS]]
            rows = rows[rows["time_s"] < (part.whole_length_s or np.inf)]
        elif part.video and part.info and result:
            rows, source = Checkpoints(root, part.video.file, result.key).load().rows, "model"
            rows = keypoints.zoomed(rows, part.info.working_to_video) if len(rows) else rows
        else:
            continue
        if len(rows):
            found[part] = Poses(
                rows.reset_index(drop=True), source, result.room if result else "any"
            )
    return found


def poses_table(tied: pd.DataFrame, source: str) -> pd.DataFrame:
    rows = tied[tied["person"] != NOBODY]
    directions = head_directions(keypoints.points_of(rows))
    return rows.join(torso_sizes(rows)).assign(head_direction=directions, source=source)


def seatings_by_pose(
    inputs: SessionInputs, poses: Mapping[Part, Poses], has_seats_of_hands: bool
) -> Iterator[tuple[Part, Seating]]:
    """For one camera's parts that have no drawn regions. The camera is taken to stand still."""
    ends = {part: part.duration_s or own.rows["time_s"].max() + 0.5 for part, own in poses.items()}
    starts = dict(
        zip(
            poses,
            accumulate((end // 60 * 60 + 60 for end in ends.values()), initial=0.0),
            strict=False,
        )
    )
    stays = pd.concat(
        own.stays[1].assign(time_s=own.stays[1]["time_s"] + starts[part])
        for part, own in poses.items()
    )
    (first, own), *_ = poses.items()
    places = seats.find_places(stays)
    if has_seats_of_hands and not seats.is_lecture(places, own.room):
        return
    homes = seats.seats_at(places, own.room)
    found = [Place(f"seat-{at}", 0, np.inf, box, source="auto") for at, box in enumerate(homes, 1)]
    if first.size:
        found = with_choices(inputs, Stage(starts, first.size), found)
    for part, start_s in starts.items():
        rows = [
            (
                each.person,
                *np.clip((each.start_s - start_s, each.end_s - start_s), 0, ends[part]),
                *each.box,
                "auto",
            )
            for each in found
        ]
        regions = pd.DataFrame(rows, columns=["person", "start_s", "end_s", *BOX_COLUMNS, "source"])
        yield part, Seating(regions[regions["end_s"] > regions["start_s"]])
