-- Minutes of one activity for each person, and their share of their group's minutes.
-- Someone who was never observed has NULL minutes, not zero.
WITH present AS (
    SELECT *, max(observed_s) OVER (PARTITION BY cohort, level, school, group_id, date) > 0 AS is_seen
    FROM participation WHERE activity = $activity
)
SELECT min(person) AS person,
       min(role) AS role,  -- 'facilitator' sorts before 'student', and 'unknown' last
       round(sum(active_s) / 60, 2) AS minutes,
       round(sum(active_s) / nullif(sum(sum(active_s)) OVER own_group, 0), 3) AS share,
       round(sum(observed_s) / 60, 2) AS observed_minutes,
       share(sum(observed_s), sum(video_s)) AS observed_share,
       share(sum(watched_active_s), sum(watched_s)) AS per_observed_minute,
       sources(source) AS source,
       cohort, level, school, group_id,
       min(date) FILTER (is_seat(person)) AS seat_date
FROM present
GROUP BY cohort, level, school, group_id, person_id
HAVING bool_or(is_seen)
WINDOW own_group AS (PARTITION BY cohort, level, school, group_id)
ORDER BY sum(active_s) DESC NULLS LAST, cohort, level, school, group_id, seat_date, 1, person_id
