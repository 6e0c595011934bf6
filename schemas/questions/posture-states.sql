-- The time that each person spent in each state, and its share of the time that they had one.
SELECT person, state, round(sum(end_s - start_s) / 60, 2) AS minutes,
       share(sum(end_s - start_s),
             sum(sum(end_s - start_s)) OVER (PARTITION BY person, cohort, level, school, group_id, date)) AS share,
       states_model, cohort, level, school, group_id, date
FROM posture_states
GROUP BY person, state, states_model, cohort, level, school, group_id, date
ORDER BY cohort, level, school, group_id, date, person, state
