-- Pielou's evenness of the students' minutes: 1 if all did the same, 0 if one did it all.
-- Anyone who is not known to be a facilitator is taken for a student.
-- Automatic seats are never joined across sessions, so they always give a row per session.
WITH students AS (
    SELECT cohort, level, school, group_id,
           if($by_session OR is_seat(person), date, NULL) AS day, person_id,
           min(person) AS person, min(role) AS role, sources(source) AS source,
           sum(active_s) AS active_s, sum(observed_s) AS observed_s, sum(video_s) AS video_s,
           sum(watched_s) AS watched_s, sum(watched_active_s) AS watched_active_s
    FROM participation WHERE activity = $activity
    GROUP BY ALL HAVING min(role) <> 'facilitator' AND sum(observed_s) > 0
),
shares AS (
    SELECT *, active_s / nullif(sum(active_s) OVER own_group, 0) AS p FROM students
    WINDOW own_group AS (PARTITION BY cohort, level, school, group_id, day)
)
SELECT abs(share(sum(if(p = 0, 0, p * ln(nullif(p, 0)))), ln(count(*)))) AS evenness,
       count(*) AS students,
       count(*) FILTER (active_s > 0) AS active_students,
       count(*) FILTER (role = 'unknown') AS of_unknown_role,
       first(person ORDER BY p DESC, person) FILTER (p > 0) AS most_active,
       round(max(p), 3) AS largest_share,
       round(sum(observed_s) / 60, 2) AS observed_minutes,
       share(sum(observed_s), sum(video_s)) AS observed_share,
       share(sum(watched_active_s), sum(watched_s)) AS per_observed_minute,
       sources(source) AS source, cohort, level, school, group_id, day AS date
FROM shares
GROUP BY cohort, level, school, group_id, day
ORDER BY cohort, level, school, group_id, day
