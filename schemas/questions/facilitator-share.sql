-- The facilitators' share of each session's minutes, and how often one began within $within_s
-- seconds of a student's stopping. People of unknown role are shown apart, never guessed.
WITH by_role AS (
    SELECT session_key(p) AS session,
           string_agg(person, ', ' ORDER BY person) FILTER (role = 'facilitator') AS names,
           sum(active_s) FILTER (role = 'facilitator') AS facilitator_s,
           coalesce(sum(active_s) FILTER (role = 'unknown'), 0) AS unknown_s,
           sum(active_s) AS everyone_s
    FROM participation p WHERE activity = $activity GROUP BY ALL
),
taken AS (
    SELECT session_key(h) AS session,
           count(*) FILTER (from_role = 'student') AS from_student,
           count(*) FILTER (from_role = 'unknown') AS from_unknown,
           count(*) FILTER (from_role = 'student' AND is_watched) AS while_watched
    FROM hand_overs h
    WHERE activity = $activity AND to_role = 'facilitator' AND gap_s <= $within_s
    GROUP BY ALL
)
SELECT coalesce(names, facilitator) AS facilitator,
       round(facilitator_s / 60, 2) AS minutes,
       share(facilitator_s, everyone_s) AS share,
       if(minutes IS NULL, NULL, coalesce(from_student, 0)) AS takeovers,
       if(minutes IS NULL, NULL, coalesce(from_unknown, 0)) AS takeovers_from_unknown,
       share(unknown_s, everyone_s) AS unknown_role_share,
       round(observed_s / 60, 2) AS observed_minutes,
       share(observed_s, video_s) AS observed_share,
       if(minutes IS NULL, NULL, share(coalesce(while_watched, 0), watched_s / 60))
           AS takeovers_per_observed_minute,
       source, cohort, level, school, group_id, date
FROM session_totals t
JOIN by_role ON by_role.session = session_key(t)
LEFT JOIN taken ON taken.session = session_key(t)
WHERE activity = $activity AND observed_s > 0
ORDER BY cohort, level, school, group_id, date
