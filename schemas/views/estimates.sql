-- Each person's audited minutes and share in each session, with their 95% intervals.
WITH own AS (
    SELECT person, person_id, role, activity, cohort, level, school, group_id, date,
           sum(audited_windows)::INT AS audited_windows, pooled(p) AS sums
    FROM participation p WHERE active_s IS NOT NULL GROUP BY ALL
),
intervals AS (SELECT *, interval_of(sums) AS i FROM own),
listed AS (
    SELECT *, list(i) OVER (
        PARTITION BY cohort, level, school, group_id, date, activity
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    ) AS others
    FROM intervals
),
summed AS (SELECT *, added(others) AS rest FROM listed WHERE audited_windows > 0),
shares AS (SELECT *, share_of(i, rest) AS s FROM summed)
SELECT person, person_id, role, activity, audited_windows,
       round(i.estimate / 60, 2) AS audited_minutes,
       round(i.low / 60, 2) AS minutes_low, round(i.high / 60, 2) AS minutes_high,
       s.estimate AS audited_share, s.low AS share_low, s.high AS share_high,
       cohort, level, school, group_id, date
FROM shares
