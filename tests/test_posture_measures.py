"""The engagement paper's arithmetic, against cases worked out on paper."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.answers.posture import matches
from aolme_lake.posture import collective
from aolme_lake.posture.gaze import head_directions
from aolme_lake.posture.normalise import normalised, torso_sizes
from aolme_lake.posture.regression import class_correlation, multilevel_regression
from aolme_lake.posture.seats import find_stays, tie_to_regions
from aolme_lake.posture.states import NO_STATE, fit_states, nearest_states, usual_states
from aolme_lake.vision import keypoints
from benchmarks.posture import simulated_reports

FRONT = [(0, -50), (8, -58), (-8, -58), (20, -54), (-20, -54), (50, 0), (-50, 0),
         (60, 70), (-60, 70), (20, 90), (-20, 90), (35, 120), (-35, 120)]  # fmt: skip


def pose(x=0, y=0, zoom=1, hidden=(), nose_x=0):
    points = np.column_stack([np.array(FRONT) * zoom + (x, y), np.ones(13)])
    points[0, 0] += nose_x
    points[list(hidden)] = np.nan
    return keypoints.with_neck(points[None])[0]


def rows_of(*timed):
    return keypoints.as_rows([time_s for time_s, _ in timed], np.array([own for _, own in timed]))


def changing(*people, steps=40):
    """Each person as their first state, the step at which they change, and their next."""
    return np.array([[a if step < at else b for a, at, b in people] for step in range(steps)])


def test_equations_2_and_3_on_a_class_of_five():
    states = changing((0, 20, 2), (0, 21, 2), (1, 22, 2), (1, 25, 2), (1, 99, 1))
    assert collective.distribution(states, 3)[0].tolist() == [0.4, 0.6, 0]
    rate = collective.transition(states, 3, window_s=4).rate
    # From step 17 to 25, the shares go from 2/5, 3/5, 0 to 0, 1/5, 4/5.
    assert rate[17] == pytest.approx((4 + 4 + 16) / 25 / 4)
    assert rate[[11, 12, 24, 25]] == pytest.approx([0, 2 / 25 / 4, 2 / 25 / 4, 0])

    ((first, end),) = collective.find_events(rate, np.full(len(rate), 0.03))
    assert (first, end) == (13, 25)
    reactions = list(collective.reactions(states, first, end, 4))
    assert [each.reaction_s for each in reactions] == [3.5, 4, 4.5, 6, None]
    assert collective.summary(reactions) == pytest.approx(
        {"people": 5, "reacted": 4, "reacted_share": 0.8, "reaction_mean_s": 4.5,
         "reaction_variance_s2": (1 + 0.25 + 0 + 2.25) / 3}
    )  # fmt: skip


@given(st.lists(st.lists(st.integers(-1, 3), min_size=4, max_size=4), min_size=5, max_size=14))
def test_states_and_transitions_equal_a_plain_count(rows):
    states = np.array(rows)
    usual = usual_states(states, 4, window_s=2)
    for at, person in np.ndindex(states.shape):
        seen = Counter(own for own in states[max(at - 2, 0) : at + 2, person] if own != NO_STATE)
        commonest = min(seen, key=lambda own: (-seen[own], own)) if seen.total() > 1 else NO_STATE
        assert usual[at, person] == commonest
    for at, rate in enumerate(collective.transition(states, 4, window_s=2).rate):
        pairs = [pair for pair in zip(rows[at], rows[at + 4], strict=True) if NO_STATE not in pair]
        changes = (sum((b == s) - (a == s) for a, b in pairs) for s in range(4))
        assert rate == pytest.approx(sum(Fraction(c, len(pairs) or 1) ** 2 for c in changes) / 2)


def test_one_childs_move_passes_the_papers_threshold_but_not_the_groups():
    still = (1, 999, 1)
    for movers, is_event in ((1, False), (2, False), (3, True)):
        states = changing(*[(0, 300, 2)] * movers, *[still] * (4 - movers), steps=900)
        rate = collective.transition(states, 3, 4).rate
        assert rate.max() > collective.PAPER_THRESHOLD
        assert (rate > collective.group_threshold(states, 3, 4, seed=0)).any() == is_event


def test_near_and_far_people_normalise_alike_and_a_desk_changes_nothing():
    hips = keypoints.HIPS
    rows = rows_of(
        (0, pose(300, 200)), (1, pose(300, 200)), (2, pose(300, 200, hidden=hips)),
        (0, pose(90, 40, 0.4)), (0, pose(600, 200, hidden=hips)), (1, pose(600, 200, hidden=[5])),
        (2, pose(600, 200, hidden=hips)),
    ).assign(person=list("aaabccc"))  # fmt: skip
    points = normalised(rows.join(torso_sizes(rows)))
    assert np.allclose(points[:4, 0], (0, -50 / 120)) and np.allclose(points[0, 5], (0.5, 0))
    assert np.allclose(points[4, 0], (0, -50 / 140)) and np.isnan(points[5]).all()


def test_hidden_points_make_no_state_of_their_own_and_a_seed_repeats():
    rng = np.random.default_rng(0)
    true = rng.choice(3, 600, p=(0.6, 0.3, 0.1))
    poses = rng.normal(0, 0.5, (3, 5, 2))[true] + rng.normal(0, 0.02, (600, 5, 2))
    poses[np.arange(300), rng.integers(5, size=300)] = np.nan
    centres = fit_states(poses, 3, seed=1)
    assert (nearest_states(poses, centres) == true).all()
    assert (centres == fit_states(poses, 3, seed=1)).all()
    poses[0, :3] = np.nan
    assert nearest_states(poses[:1], centres) == NO_STATE


def test_head_directions_from_whichever_points_are_seen():
    from_behind = pose(hidden=[0, 1, 2]) * (-1, 1, 1)
    poses = [pose(), pose(nose_x=28), pose(nose_x=-7.2, hidden=[3]), pose(hidden=[1, 2, 3]),
             from_behind, pose(hidden=range(5))]  # fmt: skip
    expected = [0, 45, -45, 80, 180, np.nan]
    assert head_directions(np.array(poses)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("first", "second", "place", "crosses"),
    [
        (45, -45, (300, 0), True),  # at the table between them
        (90, -90, (300, 0), True),  # at each other
        (0, 180, (0, 400), True),  # across the table
        (-45, 45, (300, 0), False),  # apart
        (0, 0, (300, 0), False),  # both to the front
        (15, -15, (900, 0), False),  # too far off
    ],
)
def test_where_gazes_cross(first, second, place, crosses, demo_lake):
    head = "{{neck_x: {}, neck_y: {}, torso_width: 100, head_direction: {}}}".format
    one, other = head(0, 0, first), head(*place, second)
    answer = demo_lake.sql(f"SELECT gazes_cross({one}, {other}), gazes_cross({other}, {one})")
    assert list(answer.iloc[0]) == [crosses] * 2


def test_regions_that_overlap_on_the_table_get_one_person_each_and_a_passer_by_none():
    places = (200, 330, 900)
    rows = rows_of(*((step / 2, pose(x, 100)) for step in range(30) for x in places))
    regions = pd.DataFrame(
        [("Left", 0, 99, 130, 170, 190, 90), ("Right", 0, 99, 220, 170, 190, 90)],
        columns=["person", "start_s", "end_s", "x", "y", "width", "height"],
    )
    numbers, stays = find_stays(rows)
    assert list(tie_to_regions(stays, regions)[numbers]) == ["Left", "Right", ""] * 30


def test_a_label_matches_one_event_at_most():
    spans = np.array([(10, 14), (16, 20), (90, 95)])
    assert matches(np.array([12, 13, 14, 60]), spans) == 2


def test_the_regression_recovers_an_effect_and_seldom_invents_one():
    planted = multilevel_regression(simulated_reports(0, 0.4, each=40))
    assert 0.2 < planted["effect_low"] < 0.4 < planted["effect_high"] < 0.6
    assert planted["change_per_hour"] == pytest.approx(-0.2, abs=0.08)
    found = [
        multilevel_regression(simulated_reports(seed, 0, 6, 10))["p"] < 0.05 for seed in range(120)
    ]
    assert 0.01 <= np.mean(found) <= 0.1


def test_too_little_data_gets_a_message_and_no_number():
    enough = simulated_reports(0, 0.4)
    for reports in (enough[::20], enough[:40], enough.assign(value=0.0), enough.assign(score=1)):
        row = multilevel_regression(reports)
        assert row["message"].startswith("Too little data") and "effect" not in row
    assert "r" not in class_correlation(enough[enough["minutes"] < 9], 120)


def test_a_correlation_that_lies_only_between_lectures_is_shown_as_such():
    first, second = (simulated_reports(seed, 0).assign(minutes=np.arange(280)) for seed in (1, 2))
    second = second.assign(session="two", value=second["value"] + 1, score=second["score"] + 1)
    row = class_correlation(pd.concat([first, second], ignore_index=True), 120)
    assert row["r_low"] > 0.6 and abs(row["r_within"]) < 0.25
