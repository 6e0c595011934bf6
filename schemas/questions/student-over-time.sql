-- A person's minutes in each session, through every group that they were in.
WITH shared AS (
    SELECT *, sum(active_s) OVER (PARTITION BY cohort, level, school, group_id, date) AS everyone_s
    FROM participation WHERE activity = $activity
)
SELECT person, role, date,
       round(active_s / 60, 2) AS minutes,
       share(active_s, everyone_s) AS share,
       audited_minutes, minutes_low, minutes_high, e.audited_windows,
       episodes,
       round(observed_s / 60, 2) AS observed_minutes,
       share(observed_s, video_s) AS observed_share,
       share(watched_active_s, watched_s) AS per_observed_minute,
       source, person_id, cohort, level, school, group_id
FROM shared
LEFT JOIN (
    SELECT session_key(e) AS session, person AS audited, audited_minutes, minutes_low, minutes_high,
           audited_windows
    FROM estimates e WHERE activity = $activity
) e ON session = session_key(shared) AND audited = person
WHERE if($person IS NULL, role <> 'facilitator', person_id IN (SELECT person_id FROM names WHERE name = lower($person)))
ORDER BY person_id, date, cohort, level, school, group_id
