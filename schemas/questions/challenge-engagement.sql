-- For each challenge, the students who were active for at least $least_s seconds of it, out of
-- those in view. Anyone who is not known to be a facilitator is taken for a student.
WITH spans AS (
    SELECT video_id, min(challenge) OVER (PARTITION BY lower(challenge)) AS challenge,
           start_s, coalesce(end_s, duration_s, 'infinity') AS end_s, session_key(c) AS session
    FROM challenges c JOIN videos USING (video_id) WHERE is_first_camera
),
seen AS (
    SELECT challenge, person_id, min(role) AS role,
           sum(overlap(c, s)) FILTER (state = 'observed') AS observed_s,
           sum(overlap(c, s)) AS present_s,
           sum(overlap(c, s)) FILTER (observed_by <> 'labels') AS watched_s
    FROM coverage c JOIN spans s USING (video_id)
    WHERE activity = $activity AND role <> 'facilitator' AND overlap(c, s) > 0
    GROUP BY ALL
    HAVING bool_or(state IN ('observed', 'not_labelled'))
),
active AS (
    SELECT challenge, person_id, sum(overlap(e, s)) AS active_s
    FROM episodes e JOIN spans s USING (video_id)
    WHERE activity = $activity AND role <> 'facilitator' AND overlap(e, s) > 0
    GROUP BY ALL
),
named AS (SELECT challenge, count(DISTINCT session) AS sessions FROM spans GROUP BY ALL)
SELECT challenge,
       if(sum(observed_s) > 0, count(*) FILTER (round(active_s, 3) >= $least_s), NULL) AS engaged,
       count(seen.person_id) AS in_view,
       share(engaged, in_view) AS share,
       count(*) FILTER (role = 'unknown') AS of_unknown_role,
       if(engaged IS NULL, NULL, round(coalesce(sum(active_s), 0) / 60, 2)) AS minutes,
       round(coalesce(sum(observed_s), 0) / 60, 2) AS observed_minutes,
       share(coalesce(sum(observed_s), 0), sum(present_s)) AS observed_share,
       share(sum(coalesce(active_s, 0)) FILTER (watched_s > observed_s - 0.01),
             sum(watched_s) FILTER (watched_s > observed_s - 0.01)) AS per_observed_minute,
       sessions
FROM named LEFT JOIN seen USING (challenge) LEFT JOIN active USING (challenge, person_id)
GROUP BY challenge, sessions
ORDER BY share DESC NULLS LAST, engaged DESC, challenge
