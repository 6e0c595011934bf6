-- Small functions that the questions share. `aolme sql` has them too.

-- NULL, not an error or infinity, where the whole is 0.
CREATE MACRO share(part, whole) AS round(part / nullif(whole, 0), 3);

-- Seconds as h:mm:ss.
CREATE MACRO clock(s) AS
    printf('%d:%02d:%02d', floor(s)::INT // 3600, floor(s)::INT // 60 % 60, floor(s)::INT % 60);

-- The seconds that two rows with `start_s` and `end_s` share. Negative if they lie apart.
CREATE MACRO overlap(a, b) AS least(a.end_s, b.end_s) - greatest(a.start_s, b.start_s);

-- What to join sessions on, since the keys of a video outside the lab's naming are NULL.
CREATE MACRO session_key(t) AS concat_ws('/', t.cohort, t.level, t.school, t.group_id, t.date);

CREATE MACRO part_of(t) AS if(t.cohort IS NULL, 1, right(t.video_id, 2)::INT);

CREATE MACRO is_seat(person) AS regexp_full_match(person, 'seat-\d+');

-- `labels`, `model` or `both`, over a group of rows.
CREATE MACRO sources(source) AS if(min(source) = max(source), min(source), if(count(source) > 0, 'both', NULL));
