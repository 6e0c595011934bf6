-- Each self-report with each measure's value in the $window_s seconds centred on it. A measure that
-- was not observed then has no row. States are left out unless $measure names one.
WITH reports AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY video_id, time_s, person) AS report, session_key(r) AS session,
           video_id, person, person_id, session_time_s / 60 AS minutes, score,
           time_s - $window_s / 2 AS start_s, time_s + $window_s / 2 AS end_s
    FROM self_reports r WHERE role <> 'facilitator' AND session_time_s IS NOT NULL
),
watched AS MATERIALIZED (
    SELECT report, video_id, person, activity,
           greatest(r.start_s, c.start_s) AS start_s, least(r.end_s, c.end_s) AS end_s
    FROM reports r JOIN coverage c USING (video_id, person)
    WHERE state = 'observed' AND observed_by <> 'labels' AND overlap(r, c) > 0
),
active AS (
    SELECT report, activity, sum(overlap(w, e)) AS active_s
    FROM watched w JOIN episodes e USING (video_id, person, activity)
    WHERE overlap(w, e) > 0 GROUP BY ALL
),
held AS MATERIALIZED (
    SELECT report, state, sum(overlap(r, s)) AS held_s
    FROM reports r JOIN posture_states s USING (video_id, person) WHERE overlap(r, s) > 0 GROUP BY ALL
),
heads AS MATERIALIZED (
    SELECT video_id, time_s, person, neck_x, neck_y, torso_width, head_direction FROM poses
    WHERE head_direction IS NOT NULL AND neck_x IS NOT NULL AND video_id IN (SELECT video_id FROM reports)
      AND coalesce($measure, 'shared_gaze') = 'shared_gaze'
),
own_heads AS (
    SELECT report, h.* FROM reports r JOIN heads h USING (video_id, person)
    WHERE time_s >= start_s AND time_s < end_s
),
measures AS (
    SELECT report, activity AS measure, coalesce(any_value(active_s), 0) / sum(end_s - start_s) AS value
    FROM watched LEFT JOIN active USING (report, activity) GROUP BY ALL
    UNION ALL
    SELECT report, $measure, coalesce(sum(held_s) FILTER ('state_' || state = $measure), 0) / sum(held_s)
    FROM held WHERE starts_with($measure, 'state_') GROUP BY report
    UNION ALL
    SELECT report, 'shared_gaze', avg(gazes_cross(a, b)::INT)
    FROM own_heads a JOIN heads b ON a.video_id = b.video_id AND a.time_s = b.time_s AND a.person <> b.person
    GROUP BY ALL
    UNION ALL
    SELECT report, unnest(['transition', 'above_threshold']),
           unnest([avg(transition), max((transition > threshold)::INT)])
    FROM reports r JOIN transitions USING (video_id) WHERE time_s >= start_s AND time_s < end_s GROUP BY report
    UNION ALL
    SELECT report, unnest(['reacted_share', 'reaction_mean_s', 'reaction_variance_s2']),
           unnest([avg(reacted_share), avg(reaction_mean_s), avg(reaction_variance_s2)])
    FROM reports r JOIN posture_events e USING (video_id) WHERE overlap(r, e) > 0 GROUP BY report
    UNION ALL
    SELECT report, 'reaction_s', avg(reaction_s)
    FROM reports r JOIN reactions USING (video_id, person)
    WHERE event_start_s >= start_s AND event_start_s < end_s GROUP BY ALL
)
SELECT measure, value, session, person_id, minutes, score
FROM measures JOIN reports USING (report)
WHERE value IS NOT NULL AND measure = coalesce($measure, measure)
ORDER BY measure, report
