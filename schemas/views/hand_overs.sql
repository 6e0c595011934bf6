-- Each episode that follows another person's episode of the same activity.
-- "Follows" looks at the episode, among those that began earlier, that ended last.
WITH parts AS (
    -- A clock that runs on from part to part, and jumps a day wherever a length is unknown.
    SELECT video_id,
           coalesce(sum(coalesce(duration_s, 86400)) OVER earlier, 0)
               + 86400 * (part - 1 - count(*) OVER earlier) AS clock_s
    FROM videos WHERE is_first_camera
    WINDOW earlier AS (
        PARTITION BY cohort, level, school, group_id, date ORDER BY part
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),
turns AS (
    SELECT *, max({'end_s': clock_s + end_s, 'person': person, 'role': role}) OVER earlier AS last
    FROM episodes JOIN parts USING (video_id)
    WINDOW earlier AS (
        PARTITION BY cohort, level, school, group_id, date, activity
        ORDER BY clock_s + start_s, end_s, person
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT last.person AS from_person, last.role AS from_role, person AS to_person, role AS to_role,
       activity, round(clock_s + start_s - last.end_s, 3) AS gap_s, start_s, session_start_s,
       video_id, file_name, cohort, level, school, group_id, date
FROM turns WHERE last.person <> person
