-- Every episode in order. The last three figures are the person's, for the whole session.
SELECT e.person, e.role, part, clock(start_s) AS start, clock(end_s) AS stop,
       start_s, end_s, e.session_start_s, e.session_end_s, e.source,
       round(observed_s / 60, 2) AS observed_minutes,
       share(observed_s, video_s) AS observed_share,
       share(watched_active_s, watched_s) AS per_observed_minute,
       e.cohort, e.level, e.school, e.group_id, e.date, video_id
FROM episodes e
JOIN videos USING (video_id)
JOIN participation p
  ON session_key(p) = session_key(e) AND p.person_id = e.person_id AND p.activity = e.activity
WHERE e.activity = $activity
  AND ($person IS NULL OR e.person_id IN (SELECT person_id FROM names WHERE name = lower($person)))
ORDER BY video_id, start_s, e.person
