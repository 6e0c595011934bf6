-- Each moment at which many changed posture together, with how quickly and how alike they did.
SELECT part_of(e) AS part, clock(start_s) AS start, start_s, end_s, people, reacted,
       round(reacted_share, 3) AS reacted_share, round(reaction_mean_s, 2) AS reaction_mean_s,
       round(reaction_variance_s2, 2) AS reaction_variance_s2,
       1000 * peak_transition AS peak_transition_per_1000_s,
       cohort, level, school, group_id, date
FROM posture_events e
ORDER BY cohort, level, school, group_id, date, part, start_s
