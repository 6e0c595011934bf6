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

-- Audits. An interval is {estimate, low, high}, and is meant to hold the truth 95 times in 100.

-- The sums of a group of `participation` rows. NULL unless each observed row has an estimate.
CREATE MACRO pooled(p) AS if(count(p.estimate_s) = count(p.active_s), {
    estimate: sum(p.estimate_s), whole: sum(p.observed_s), unclear: sum(p.unclear_s),
    above: max(p.unseen_above_s), below: max(p.unseen_below_s),
    -- The size of a plain random sample that would be as precise.
    size: greatest(sum(p.estimate_s) * (sum(p.observed_s) - sum(p.estimate_s)), 1e-9)
          / greatest(sum(p.variance_s2), 1e-18)
}, NULL);

CREATE MACRO wilson(hits, size, z) AS
    (hits + z * z / 2 + z * sqrt(greatest(hits * (1 - hits / size), 0) + z * z / 4)) / (size + z * z);

CREATE MACRO hypot(a, b) AS sqrt(a * a + b * b);

-- Wilson's limits for those sums, widened for strata whose verdicts all agree and for unclear
-- ones. His lower limit is too high for a few hits, which half a hit less mends.
CREATE MACRO interval_of(s) AS if(s.estimate IS NULL, NULL, {
    estimate: s.estimate,
    low: greatest(0, s.estimate - s.unclear - hypot(s.below, s.estimate
        - s.whole * wilson(greatest(s.size * s.estimate / s.whole - 0.5, 0), s.size, -1.96))),
    high: least(s.whole, s.estimate + s.unclear + hypot(s.above, s.estimate
        - s.whole * wilson(s.size * s.estimate / s.whole, s.size, 1.96)))
});

-- The interval of a sum of different people's. NULL if one of them has none.
CREATE MACRO added(intervals) AS if(list_count(intervals) < len(intervals), NULL, {
    estimate: coalesce(list_sum([i.estimate FOR i IN intervals]), 0),
    low: coalesce(list_sum([i.estimate FOR i IN intervals])
                  - sqrt(list_sum([(i.estimate - i.low) ** 2 FOR i IN intervals])), 0),
    high: coalesce(list_sum([i.estimate FOR i IN intervals])
                   + sqrt(list_sum([(i.high - i.estimate) ** 2 FOR i IN intervals])), 0)
});

-- The lower limit of a / b, from their own limits (Donner and Zou's method).
CREATE MACRO least_ratio(a, b) AS if(a.low <= 0, 0, least(1e9, a.low * (2 * a.estimate - a.low) / greatest(1e-9,
    a.estimate * b.estimate + sqrt(greatest(0, (a.estimate * b.estimate) ** 2
        - a.low * b.high * (2 * a.estimate - a.low) * (2 * b.estimate - b.high))))));

-- The interval of a / (a + b).
CREATE MACRO share_of(a, b) AS if(a IS NULL OR b IS NULL, NULL, {
    estimate: share(a.estimate, a.estimate + b.estimate),
    low: round(1 - 1 / (1 + least_ratio(a, b)), 3),
    high: round(1 / (1 + least_ratio(b, a)), 3)
});

CREATE MACRO is_clearly_more(a, b) AS
    a.estimate - b.estimate > hypot(a.estimate - a.low, b.high - b.estimate);

-- Gaze. The picture stands for a plan of the room: a head that faces the camera looks down it.

-- How far along a's gaze it meets the line of b's, in torso widths. Negative behind a.
CREATE MACRO gaze_run(a, b) AS
    ((b.neck_x - a.neck_x) * cos(radians(b.head_direction))
     - (b.neck_y - a.neck_y) * sin(radians(b.head_direction)))
    / sin(radians(a.head_direction - b.head_direction)) / ((a.torso_width + b.torso_width) / 2);

CREATE MACRO looks_at(a, b) AS
    cos(atan2(b.neck_x - a.neck_x, b.neck_y - a.neck_y) - radians(a.head_direction)) > cos(radians(20))
    AND hypot(b.neck_x - a.neck_x, b.neck_y - a.neck_y) <= 8 * (a.torso_width + b.torso_width);

-- Of two rows of `poses`: their gazes cross at 20 degrees or more within 8 torso widths of both,
-- or they face each other.
CREATE MACRO gazes_cross(a, b) AS (looks_at(a, b) AND looks_at(b, a)) OR (
    abs(sin(radians(a.head_direction - b.head_direction))) >= sin(radians(20))
    AND gaze_run(a, b) BETWEEN 0 AND 8 AND gaze_run(b, a) BETWEEN 0 AND 8);
