-- How often one person began within $within_s seconds of another's stopping, in each session.
WITH pairs AS (
    SELECT session_key(h) AS session, from_person, from_role, to_person, to_role,
           count(*) AS hand_overs, count(*) FILTER (is_watched) AS while_watched
    FROM hand_overs h
    WHERE activity = $activity AND gap_s <= $within_s
    GROUP BY ALL
)
SELECT from_person, from_role, to_person, to_role,
       coalesce(hand_overs, 0) AS hand_overs,  -- a session with none has one row, with no names
       round(observed_s / 60, 2) AS observed_minutes,
       share(observed_s, video_s) AS observed_share,
       share(coalesce(while_watched, 0), watched_s / 60) AS per_observed_minute,
       source, cohort, level, school, group_id, date
FROM session_totals t LEFT JOIN pairs ON pairs.session = session_key(t)
WHERE activity = $activity AND observed_s > 0
ORDER BY cohort, level, school, group_id, date, hand_overs DESC, from_person, to_person
