-- Minutes of one activity for each person, and their share of their group's minutes.
-- Someone who was never observed has NULL minutes, not zero.
WITH present AS (
    SELECT *, max(observed_s) OVER (PARTITION BY cohort, level, school, group_id, date) > 0 AS is_seen
    FROM participation WHERE activity = $activity
),
totals AS (
    SELECT min(person) AS person, person_id,
           min(role) AS role,  -- 'facilitator' sorts before 'student', and 'unknown' last
           sum(active_s) AS seconds,
           round(sum(observed_s) / 60, 2) AS observed_minutes,
           share(sum(observed_s), sum(video_s)) AS observed_share,
           share(sum(watched_active_s), sum(watched_s)) AS per_observed_minute,
           sources(source) AS source,
           sum(audited_windows)::INT AS audited_windows, pooled(p) AS sums,
           cohort, level, school, group_id,
           min(date) FILTER (is_seat(person)) AS seat_date
    FROM present p
    GROUP BY cohort, level, school, group_id, person_id
    HAVING bool_or(is_seen)
),
intervals AS (SELECT *, interval_of(sums) AS i FROM totals),
compared AS (
    SELECT *, sum(seconds) OVER own_group AS everyone_s,
           list(i) FILTER (seconds IS NOT NULL) OVER (
               own_group ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
           ) AS others
    FROM intervals WINDOW own_group AS (PARTITION BY cohort, level, school, group_id)
),
summed AS (SELECT *, added(others) AS rest FROM compared),
shares AS (SELECT *, share_of(i, rest) AS s FROM summed)
SELECT person, role, round(seconds / 60, 2) AS minutes, share(seconds, everyone_s) AS share,
       round(i.estimate / 60, 2) AS audited_minutes,
       round(i.low / 60, 2) AS minutes_low, round(i.high / 60, 2) AS minutes_high,
       s.estimate AS audited_share, s.low AS share_low, s.high AS share_high,
       if(s IS NULL, NULL, NOT coalesce(list_bool_or([is_clearly_more(o, i) FOR o IN others]), false))
           AS may_lead,
       audited_windows, observed_minutes, observed_share, per_observed_minute, source,
       cohort, level, school, group_id, seat_date
FROM shares
ORDER BY coalesce(i.estimate, seconds) DESC NULLS LAST,
         cohort, level, school, group_id, seat_date, person, person_id
