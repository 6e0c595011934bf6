-- Every episode in order. What was observed, and the rate, are the person's for the whole session.
WITH observed AS (
    SELECT session_key(p) AS session, person_id,
           round(observed_s / 60, 2) AS observed_minutes,
           share(observed_s, video_s) AS observed_share,
           share(watched_active_s, watched_s) AS per_observed_minute
    FROM participation p WHERE activity = $activity
)
SELECT person, role, part_of(e) AS part, clock(start_s) AS start, clock(end_s) AS stop,
       start_s, end_s, session_start_s, session_end_s, source,
       observed_minutes, observed_share, per_observed_minute,
       cohort, level, school, group_id, date
FROM episodes e JOIN observed o ON session = session_key(e) AND o.person_id = e.person_id
WHERE activity = $activity
  AND ($person IS NULL OR e.person_id IN (SELECT person_id FROM names WHERE name = lower($person)))
ORDER BY cohort, level, school, group_id, date, part, start_s, person
