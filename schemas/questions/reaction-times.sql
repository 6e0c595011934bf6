-- Of the events that each person was seen in: how many they joined, and how soon.
SELECT person, count(*) AS events, count(reaction_s) AS reacted,
       share(count(reaction_s), count(*)) AS reacted_share,
       round(avg(reaction_s), 2) AS reaction_mean_s,
       cohort, level, school, group_id, date
FROM reactions GROUP BY ALL
ORDER BY cohort, level, school, group_id, date, person
