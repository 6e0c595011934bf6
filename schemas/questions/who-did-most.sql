-- Minutes of one activity for each person, and their share of their group's minutes.
-- Equal names within a group are one person. Automatic seats are never joined across sessions.
-- Someone who was never observed has NULL minutes, not zero.
WITH chosen AS (
    SELECT video_id FROM videos
    WHERE is_first_camera
      AND ($cohort IS NULL OR cohort = $cohort)
      AND ($level IS NULL OR level = $level)
      AND ($school IS NULL OR upper(school) = upper($school))
      AND ($group_id IS NULL OR upper(group_id) = upper($group_id))
      AND ($date IS NULL OR date = $date)
),
seats AS (
    SELECT DISTINCT video_id, person, date AS seat_date FROM regions WHERE source = 'auto'
),
spans AS (
    SELECT cohort, level, school, group_id, video_id, person, role,
           duration_s AS active_s, 0 AS observed_s
    FROM episodes WHERE activity = $activity
    UNION ALL
    SELECT cohort, level, school, group_id, video_id, person, role,
           0, CASE WHEN state = 'observed' THEN end_s - start_s ELSE 0 END
    FROM coverage WHERE activity = $activity AND person IS NOT NULL
),
people AS (
    SELECT cohort, level, school, group_id, seat_date, person,
           min(role) AS role,  -- 'facilitator' sorts before 'unknown'
           CASE WHEN sum(observed_s) > 0 THEN sum(active_s) END AS active_s,
           sum(observed_s) AS observed_s
    FROM spans JOIN chosen USING (video_id) LEFT JOIN seats USING (video_id, person)
    GROUP BY ALL
)
SELECT person, role,
       round(active_s / 60, 2) AS minutes,
       round(active_s / nullif(sum(active_s) OVER own_group, 0), 3) AS share,
       round(observed_s / 60, 2) AS observed_minutes,
       cohort, level, school, group_id, seat_date
FROM people
WINDOW own_group AS (PARTITION BY cohort, level, school, group_id)
ORDER BY active_s DESC NULLS LAST, cohort, level, school, group_id, seat_date, person
