"""Every box that the lake has for a span of one video, with the time for which it is shown."""

import pandas as pd

from aolme_lake.activity.grid import SEGMENT_S, WINDOW_S
from aolme_lake.corpus.names import session_name_of
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.store import Store

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "region": "#FFFFFF",
    "person": "#CC79A7",
    "hand_cluster": "#F0E442",
    "keyboard": "#56B4E9",
    "hand": "#009E73",
    "score": "#E69F00",
    "episode": "#D55E00",
}
BOXES = f"""
    WITH moments AS (
        -- A detection stays until the next of its kind, or for one window.
        SELECT label, time_s, least(
            time_s + if(label = 'hand_cluster', {SEGMENT_S}, {WINDOW_S}),
            lead(time_s) OVER (PARTITION BY label ORDER BY time_s)
        ) AS until_s
        FROM (SELECT DISTINCT label, time_s FROM detections WHERE video_id = $video_id)
    ),
    boxes AS (
        SELECT 1 AS layer, label AS kind, '' AS caption, time_s AS start_s, until_s AS end_s,
               x, y, width, height
        FROM detections JOIN moments USING (label, time_s) WHERE video_id = $video_id
        UNION ALL
        SELECT 2, 'region', person, start_s, coalesce(end_s, $end_s + 1), x, y, width, height
        FROM regions WHERE video_id = $video_id
        UNION ALL
        SELECT 3, 'score',
               string_agg(format('{{}} {{:.2f}}', activity, score), ', ' ORDER BY activity),
               start_s, end_s, x, y, width, height
        FROM scores WHERE video_id = $video_id AND score >= 0.01 GROUP BY ALL
        UNION ALL
        SELECT 4, 'episode', format('{{}} {{}} {{:.2f}}', person, activity, score),
               greatest(s.start_s, e.start_s), least(s.end_s, e.end_s), x, y, width, height
        FROM scores s JOIN episodes e USING (video_id, person, activity)
        WHERE video_id = $video_id AND source = 'model' AND overlap(s, e) > 0
        UNION ALL
        SELECT DISTINCT 4, 'episode', concat_ws(' ', person, activity, 'label'),
               greatest(l.start_s, e.start_s), least(l.end_s, e.end_s), x, y, width, height
        FROM labels l JOIN episodes e USING (video_id, person, activity)
        WHERE video_id = $video_id AND is_active AND source = 'labels' AND overlap(l, e) > 0
    )
    FROM boxes WHERE start_s <= $end_s AND end_s > $start_s ORDER BY ALL
"""


def boxes_between(store: Store, video_id: str, start_s: float, end_s: float) -> pd.DataFrame:
    """In the order in which to draw them. A label may have no box."""
    values = {"video_id": video_id, "start_s": start_s, "end_s": end_s}
    return select_all(store, [(BOXES, values)], Chosen.named(session_name_of(video_id)))[0]
