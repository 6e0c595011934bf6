"""One moment of a video with the lake's boxes drawn in, to check each stage by eye."""

from collections.abc import Callable
from pathlib import Path

import cv2
import pandas as pd

from aolme_lake.errors import AolmeError
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.probe import probe
from aolme_lake.vision.boxes import BOX_COLUMNS

# Blue, green, red, from the Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "region": (255, 255, 255),
    "person": (167, 121, 204),
    "hand_cluster": (66, 228, 240),
    "keyboard": (233, 180, 86),
    "hand": (115, 158, 0),
    "episode": (0, 94, 213),
}
BOXES = """
    WITH near AS (
        SELECT * FROM detections WHERE video_id = $video_id AND CASE source
            WHEN 'projection' THEN time_s <= $time_s AND $time_s < time_s + 12
            ELSE floor(time_s / 3) = floor($time_s / 3) END
        QUALIFY rank() OVER (PARTITION BY label ORDER BY abs(time_s - $time_s), time_s) = 1
    )
    SELECT label AS kind, '' AS caption, x, y, width, height FROM near
    UNION ALL
    SELECT 'region', person, x, y, width, height FROM regions
    WHERE video_id = $video_id AND start_s <= $time_s AND $time_s < end_s
    UNION ALL
    SELECT 'episode', format('{} {} {:.2f}', person, activity, score), x, y, width, height
    FROM scores s JOIN episodes e USING (video_id, person, activity)
    WHERE video_id = $video_id
      AND greatest(s.start_s, e.start_s) <= $time_s AND $time_s < least(s.end_s, e.end_s)
"""


def write_snapshot(sql: Callable[..., pd.DataFrame], video: str, time_s: float, out: Path) -> None:
    matches = sql(
        "SELECT video_id, path FROM videos WHERE $name IN (video_id, file_name)", name=video
    )
    if len(matches) != 1:
        raise AolmeError(
            f"The lake has {len(matches)} videos called {video!r}. "
            "Give a `video_id` from the `videos` table."
        )
    video_id, path = matches["video_id"][0], Path(matches["path"][0])
    if out.suffix.lower() != ".png":
        raise AolmeError(f"{out}: a snapshot is a PNG picture. Give a name that ends in .png.")
    try:
        info = probe(path)
    except AolmeError as error:
        raise AolmeError(f"{path}: {error}. If it has moved, run on its new folder.") from None
    in_range = 0 <= time_s < info.duration_s
    frame = next(sample_frames(path, info, time_s, time_s + 1, 30), None) if in_range else None
    if frame is None:
        raise AolmeError(f"{path} has no frame at {time_s} s. It is {info.duration_s} s long.")
    image = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR)
    boxes = sql(BOXES, video_id=video_id, time_s=time_s)
    pixels = (boxes[BOX_COLUMNS].to_numpy(float) / (info.working_to_video * 2)).round().astype(int)
    for kind, caption, box in zip(boxes["kind"], boxes["caption"], pixels.tolist(), strict=True):
        cv2.rectangle(image, box, COLOURS[kind], 2 if kind == "episode" else 1)
        if caption:
            (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
            # An episode's caption goes under its box, where it does not hide the hand.
            top = min(box[1] + box[3], len(image) - height - 6) if kind == "episode" else box[1]
            left, top = max(box[0], 0), max(top, 0)
            cv2.rectangle(image, (left, top, width + 4, height + 6), COLOURS[kind], cv2.FILLED)
            cv2.putText(
                image,
                caption,
                (left + 2, top + height + 1),
                cv2.FONT_HERSHEY_SIMPLEX,
                0.45,
                (0, 0, 0),
            )
    out.write_bytes(cv2.imencode(".png", image)[1].tobytes())
