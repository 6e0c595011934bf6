-- How often two heads were turned to one place or to each other. The row with no names is the
-- class's: the sums over its pairs. With $at_s, only within $window_s seconds centred on that
-- moment of the session.
WITH heads AS (
    SELECT video_id, time_s, person, neck_x, neck_y, p.torso_width, head_direction,
           p.cohort, p.level, p.school, p.group_id, p.date
    FROM poses p JOIN videos USING (video_id)
    WHERE is_first_camera AND head_direction IS NOT NULL AND neck_x IS NOT NULL
      AND ($at_s IS NULL OR (session_start_s + time_s >= $at_s - $window_s / 2
                             AND session_start_s + time_s < $at_s + $window_s / 2))
),
pairs AS (
    SELECT a.person, b.person AS other_person, a.cohort, a.level, a.school, a.group_id, a.date,
           count(*) FILTER (gazes_cross(a, b)) AS crossings, count(*) AS seen
    FROM heads a JOIN heads b ON a.video_id = b.video_id AND a.time_s = b.time_s AND a.person < b.person
    GROUP BY ALL
)
SELECT person, other_person, sum(crossings)::BIGINT AS intersections,
       sum(seen)::BIGINT AS moments_both_seen, share(sum(crossings), sum(seen)) AS share,
       cohort, level, school, group_id, date
FROM pairs
GROUP BY cohort, level, school, group_id, date, GROUPING SETS ((person, other_person), ())
ORDER BY cohort, level, school, group_id, date, person NULLS FIRST, other_person
