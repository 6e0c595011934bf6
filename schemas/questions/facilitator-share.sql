-- The facilitators' share of each session's minutes, and how often one began within $within_s
-- seconds of a student's stopping. People of unknown role are shown apart, never guessed.
WITH own AS (
    SELECT person, role, activity, cohort, level, school, group_id, date, active_s, audited_windows,
           pooled(p) AS sums
    FROM participation p WHERE activity = $activity GROUP BY ALL
),
intervals AS (SELECT *, interval_of(sums) AS i FROM own),
by_role AS (
    SELECT session_key(p) AS session,
           string_agg(person, ', ' ORDER BY person) FILTER (role = 'facilitator') AS names,
           sum(active_s) FILTER (role = 'facilitator') AS facilitator_s,
           coalesce(sum(active_s) FILTER (role = 'unknown'), 0) AS unknown_s,
           sum(active_s) AS everyone_s, sum(audited_windows)::INT AS audited_windows,
           list(i) FILTER (role = 'facilitator' AND active_s IS NOT NULL) AS theirs,
           list(i) FILTER (role <> 'facilitator' AND active_s IS NOT NULL) AS others
    FROM intervals p GROUP BY ALL
),
summed AS (SELECT *, added(theirs) AS i, added(others) AS rest FROM by_role),
shares AS (SELECT *, if(theirs IS NULL, NULL, share_of(i, rest)) AS s FROM summed),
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
       s.estimate AS audited_share, s.low AS share_low, s.high AS share_high, audited_windows,
       if(minutes IS NULL, NULL, coalesce(from_student, 0)) AS takeovers,
       if(minutes IS NULL, NULL, coalesce(from_unknown, 0)) AS takeovers_from_unknown,
       share(unknown_s, everyone_s) AS unknown_role_share,
       round(observed_s / 60, 2) AS observed_minutes,
       share(observed_s, video_s) AS observed_share,
       if(minutes IS NULL, NULL, share(coalesce(while_watched, 0), watched_s / 60))
           AS takeovers_per_observed_minute,
       source, cohort, level, school, group_id, date
FROM session_totals t
JOIN shares ON shares.session = session_key(t)
LEFT JOIN taken ON taken.session = session_key(t)
WHERE activity = $activity AND observed_s > 0
ORDER BY cohort, level, school, group_id, date
