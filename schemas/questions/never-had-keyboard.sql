-- Students who were watched, and had no episode in any of the chosen sessions.
-- Anyone who is not known to be a facilitator is taken for a student.
SELECT min(person) AS person, min(role) AS role,
       count(*) FILTER (observed_s > 0) AS sessions,
       round(sum(observed_s) / 60, 2) AS observed_minutes,
       share(sum(observed_s), sum(video_s)) AS observed_share,
       share(sum(watched_active_s), sum(watched_s)) AS per_observed_minute,
       sources(source) AS source, cohort, level, school, group_id,
       min(date) FILTER (is_seat(person)) AS seat_date
FROM participation WHERE activity = $activity
GROUP BY cohort, level, school, group_id, person_id
HAVING min(role) <> 'facilitator' AND sum(active_s) = 0 AND sum(watched_s) > 0
ORDER BY cohort, level, school, group_id, seat_date, 1
