-- Each name by which a person can be looked up, in lower case.
SELECT DISTINCT person_id, lower(unnest([person, person_id, kid_number, student_code])) AS name
FROM people
