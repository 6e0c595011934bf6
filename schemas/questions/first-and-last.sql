-- Each person's first start and last stop in each session, as a part and a time within it.
WITH ends AS (
    SELECT session_key(e) AS session, person_id,
           min({'part': part_of(e), 'at_s': start_s}) AS first,
           max({'part': part_of(e), 'at_s': end_s}) AS last
    FROM episodes e
    WHERE activity = $activity GROUP BY ALL
)
SELECT person, role,
       first.part AS first_part, clock(first.at_s) AS first_start,
       last.part AS last_part, clock(last.at_s) AS last_stop,
       episodes, round(active_s / 60, 2) AS minutes,
       round(observed_s / 60, 2) AS observed_minutes,
       share(observed_s, video_s) AS observed_share,
       share(watched_active_s, watched_s) AS per_observed_minute,
       source, cohort, level, school, group_id, date
FROM participation p
LEFT JOIN ends ON ends.session = session_key(p) AND ends.person_id = p.person_id
WHERE activity = $activity AND observed_s > 0
  AND ($person IS NULL OR p.person_id IN (SELECT person_id FROM names WHERE name = lower($person)))
ORDER BY cohort, level, school, group_id, date, first, person
