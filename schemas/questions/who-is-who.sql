-- Everyone whom the chosen sessions name, once for each group that they were in.
SELECT min(person) AS person, min(role) AS role,
       min(kid_number) AS kid_number, min(student_code) AS student_code,
       count(*) AS sessions, person_id, cohort, level, school, group_id
FROM people
GROUP BY cohort, level, school, group_id, person_id
ORDER BY cohort, level, school, group_id, 1, person_id
