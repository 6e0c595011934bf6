"""A pan, a zoom and a swap of two seats, put into a table session. The truth stays the same."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from aolme_lake import Lake
from aolme_lake.vision.boxes import centres, pixel_slices
from benchmarks.conditions import Seats, seats_of

PAN, ZOOM, SWAP_S = (19.3, 20.8), (39.1, 41.5), 60.4
PAN_PX, ZOOMED_TO = np.array([-130, 25]), 0.8
CREDITED = """
    SELECT s.file_name, person, s.start_s + 1 AS time_s, overlap(s, e) AS seconds,
           x + width / 2 AS across, y + height / 2 AS down
    FROM scores s JOIN episodes e USING (video_id, person, activity) WHERE overlap(s, e) > 0"""


def pan_zoom_and_swap(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """The pan is half a seat wide, so regions that did not follow it would credit the neighbour."""
    if time_s >= SWAP_S:
        first, second = (pixel_slices(seats[at]) for at in (0, 4))
        image[first], image[second] = image[second].copy(), image[first].copy()
    return cv2.warpAffine(
        image, _pose(time_s, seats), image.shape[1::-1], borderValue=(105, 140, 170)
    )


def _pose(time_s: float, seats: Seats) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D((429, 240), 0, float(np.interp(time_s, ZOOM, (1, ZOOMED_TO))))
    # It pans towards the side that has room, so that everyone stays in view.
    side = np.sign(np.mean([seat[0] + seat[2] / 2 for seat in seats]) - 429)
    matrix[:, 2] += PAN_PX * (side, 1) * np.interp(time_s, PAN, (0, 1))
    return matrix


def misplaced_seconds(lake: Lake, unmoved: Path) -> tuple[float, float]:
    """Those credited for a box that lay in someone else's clip, and all that were credited.

    Unlike `wrong_person`, this leaves out the classifier's own errors. An automatic seat is taken
    to be the person in whose clip it was credited most.
    """
    rows = lake.sql(CREDITED).assign(owner="")
    for video in unmoved.glob("videos/*/*/*.mp4"):
        seats = seats_of(video)
        people = pd.read_csv(video.with_name("video_roi.csv"), nrows=0).columns[1:6]
        for at, row in rows[rows["file_name"] == video.name].iterrows():
            names = list(people)
            if row["time_s"] >= SWAP_S:
                names[0], names[4] = names[4], names[0]
            back = cv2.invertAffineTransform(_pose(row["time_s"], seats))
            point = back @ (row["across"], row["down"], 1)
            apart = np.abs(point - centres(np.array(seats))) / np.array(seats)[:, 2:]
            rows.loc[at, "owner"] = names[apart.max(1).argmin()]  # type: ignore[index]
    usual = rows.groupby(["file_name", "person"])["owner"].transform(lambda own: own.mode()[0])
    meant = usual.where(rows["person"].str.startswith("seat-"), rows["person"])
    return rows.loc[rows["owner"] != meant, "seconds"].sum(), rows["seconds"].sum()
