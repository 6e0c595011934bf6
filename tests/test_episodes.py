"""From scored boxes to people and episodes."""

import numpy as np
import pandas as pd

from aolme_lake.activity.arrays import with_columns
from aolme_lake.activity.credit import NOBODY, find_owners
from aolme_lake.activity.episodes import active_spots, find_episodes
from aolme_lake.activity.rules import EpisodeRules
from aolme_lake.activity.scoring import ScoredSpot
from aolme_lake.activity.seats import Signs, find_seats
from aolme_lake.activity.smoothing import smoothed
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, centres

COMMON = {"threshold": 0.5, "fill_gaps_s": 3, "least_length_s": 2}
RULES = {
    "typing": EpisodeRules(**COMMON, one_person_per="keyboard", yields_to=("writing",)),
    "writing": EpisodeRules(**COMMON, yields_to=("typing",)),
}
REGIONS = pd.DataFrame(
    [("Ada", 0, 60, 0, 0, 260, 100), ("Bo", 0, 30, 160, 0, 260, 100)],
    columns=["person", "start_s", "end_s", *BOX_COLUMNS],
).to_records()


def spot(start_s, x, score=0.9, moving_s=3):
    return ScoredSpot(
        start_s, start_s + 3, x - 20, 30, 40, 40, score, x, 50, start_s, start_s + moving_s
    )


def table(spots):
    return (
        pd.DataFrame(spots, columns=ScoredSpot._fields)
        .astype(ScoredSpot.__annotations__)
        .to_records()
    )


def episodes(typing, writing=(), keyboards=(), observed=((0, 60),)):
    spots = {"typing": table(typing), "writing": table(writing)}
    spots = {
        name: with_columns(own, person=find_owners(own, REGIONS)) for name, own in spots.items()
    }
    boxes = [(1, "keyboard", x, 20, width, 60) for x, width in keyboards]
    objects = (
        pd.DataFrame(boxes, columns=["time_s", "label", *BOX_COLUMNS])
        .astype(dict.fromkeys(BOX_COLUMNS, float))
        .to_records()
    )
    seen = {name: dict.fromkeys(("Ada", "Bo"), observed) for name in RULES}
    return sorted(
        find_episodes(active_spots(spots, RULES, dict.fromkeys(RULES, objects)), RULES, seen)
    )


def test_a_hand_in_two_regions_goes_to_the_one_it_is_deeper_in():
    spots = table([spot(0, 180), spot(0, 240), spot(33, 240), spot(0, 700)])
    assert list(find_owners(spots, REGIONS)) == ["Ada", "Bo", "Ada", NOBODY]


def test_threshold_gap_filling_and_least_length():
    typing = [spot(0, 50), spot(3, 50, 0.2), spot(6, 50, moving_s=1), spot(21, 50, moving_s=1)]
    assert episodes(typing) == [("typing", "Ada", (0, 7))]


def test_one_keyboard_has_one_typist_and_two_have_two():
    typing = [spot(0, 130, 0.7), spot(0, 290)]
    assert episodes(typing, keyboards=[(110, 200)]) == [("typing", "Bo", (0, 3))]
    assert len(episodes(typing, keyboards=[(80, 100), (240, 100)])) == 2


def test_two_hands_side_by_side_are_one_typist_even_with_no_keyboard_found():
    assert episodes([spot(0, 190), spot(0, 232, 0.6)]) == [("typing", "Ada", (0, 3))]


def test_a_gap_is_not_filled_over_someone_elses_turn_or_over_unobserved_time():
    assert len(episodes([spot(0, 50), spot(3, 350), spot(6, 50)])) == 3
    assert len(episodes([spot(0, 50), spot(6, 50)], observed=[(0, 4), (5, 60)])) == 2


def test_no_second_is_both_typing_and_writing():
    found = episodes([spot(start, 50, 0.7) for start in (0, 3, 6)], [spot(3, 100, 0.9)])
    assert found == [
        ("typing", "Ada", (0, 3)),
        ("typing", "Ada", (6, 9)),
        ("writing", "Ada", (3, 6)),
    ]


def test_smoothing_joins_only_moving_spots_at_one_place():
    at_rest = spot(6, 50, 0)
    spots = table([spot(0, 50), spot(3, 50, 0.3), spot(3, 300, 0.3), at_rest])
    assert (smoothed(spots, 6)["score"] > 0.5).tolist() == [True, True, False, False]


def test_a_pair_of_hands_is_one_seat_and_a_stray_is_none():
    pairs = [(x + apart, 200, 40, 40) for x in (300, 100) for apart in (0, 50)] * 20
    boxes = as_boxes([*pairs, (800, 20, 40, 40)])
    seats = find_seats(Signs(np.arange(len(boxes)) // 4, np.full(len(boxes), "work"), boxes))
    assert [centres(seat.home).tolist() for seat in seats] == [[145, 220], [345, 220]]
