-- Minutes in which anyone typed, and in which anyone wrote. Where the two were not observed for
-- equally long, the rates decide. Lone labels give no rate, and then the minutes do.
WITH side_by_side AS (
    SELECT cohort, level, school, group_id, date,
           first(t) FILTER (activity = 'typing') AS typing,
           first(t) FILTER (activity = 'writing') AS writing
    FROM session_totals t GROUP BY ALL
),
compared AS (
    SELECT *, coalesce(
        typing.watched_active_s / nullif(typing.watched_s, 0)
            - writing.watched_active_s / nullif(writing.watched_s, 0),
        typing.active_s - writing.active_s
    ) AS lead
    FROM side_by_side
)
SELECT CASE WHEN lead > 0 THEN 'computer' WHEN lead < 0 THEN 'paper'
            WHEN typing.active_s + writing.active_s = 0 THEN 'neither'
            WHEN lead = 0 THEN 'both' END AS mostly,
       round(typing.active_s / 60, 2) AS typing_minutes,
       round(writing.active_s / 60, 2) AS writing_minutes,
       round(typing.observed_s / 60, 2) AS typing_observed_minutes,
       round(writing.observed_s / 60, 2) AS writing_observed_minutes,
       share(least(typing.observed_s, writing.observed_s), typing.video_s) AS observed_share,
       share(typing.watched_active_s, typing.watched_s) AS typing_per_observed_minute,
       share(writing.watched_active_s, writing.watched_s) AS writing_per_observed_minute,
       cohort, level, school, group_id, date
FROM compared WHERE typing.observed_s > 0 OR writing.observed_s > 0
ORDER BY cohort, level, school, group_id, date
