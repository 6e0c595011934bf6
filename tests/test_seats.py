"""Automatic seats, camera moves and changes of seats, on drawn lessons."""

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.activity.edits import Confirmed, SeatAt, SeatChoice
from aolme_lake.activity.following import Place, without
from aolme_lake.activity.intervals import subtract, union
from aolme_lake.activity.seats import Signs, find_reaches, find_seats
from aolme_lake.drawn.classroom import SIZE, Classroom
from aolme_lake.engine.editor import Editor
from aolme_lake.lake.store import Store
from aolme_lake.vision.boxes import as_boxes, centres
from benchmarks.table_sessions import count_seconds, matched, rates
from tests.conftest import tuples
from tests.videos import write_video

SESSION, PEOPLE = "C9L1Z-A-20250301", "ABCDE"
BOX = ["x", "y", "width", "height"]


def video_id(part):
    return f"{SESSION}-c1-p0{part}"


def film(folder, draw, lengths, regions=None):
    """One lesson in parts. `regions` are each person's box, the same throughout."""
    names = [
        f"G-C9L1Z-Mar01-A-Tutor_q2_0{at + 1}-0{len(lengths)}.mp4" for at in range(len(lengths))
    ]
    for name, start_s, length_s in zip(names, np.cumsum([0, *lengths]), lengths, strict=False):
        write_video(
            folder / name, length_s, 5, SIZE, options={"preset": "ultrafast", "threads": "1"},
            draw=lambda t, start_s=start_s: draw(t + start_s),
        )  # fmt: skip
    if regions is not None:
        rows = [
            (name, who, *box) for name in names for who, box in zip(PEOPLE, regions, strict=True)
        ]
        pd.DataFrame(rows, columns=["video", "person", *BOX]).to_csv(folder / "regions.csv")
    return folder


def scored(lake, room, match=False):
    truth = pd.DataFrame(
        [("", PEOPLE[seat], *rest) for seat, *rest in room.script],
        columns=["file_name", "person", "activity", "start_s", "end_s"],
    )
    episodes = lake.sql(
        "SELECT '' AS file_name, person, activity, session_start_s AS start_s, session_end_s AS end_s FROM episodes"
    )
    return rates(count_seconds(matched(episodes, truth) if match else episodes, truth))


def spans_in(lake, state):
    return tuples(lake.sql(
        "SELECT person, part_of(c), start_s, end_s FROM coverage c "
        "WHERE activity = 'typing' AND state = $state ORDER BY ALL", state=state,
    ))  # fmt: skip


def changes(lake):
    query = "SELECT DISTINCT what, needs_look, part_of(c), start_s FROM scene_changes c ORDER BY 3, 4, 1, 2"
    return tuples(lake.sql(query))


def turned(image, zoom, across):
    matrix = cv2.getRotationMatrix2D((429, 240), 0, zoom) + np.array([[0, 0, across], [0, 0, 0]])
    return cv2.warpAffine(image, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)


def test_seats_are_the_near_tables_and_hold_across_parts(lake, tmp_path):
    room, far, walker = (
        Classroom(31, 72),
        Classroom(32, 72),
        Classroom(33, 72).draw(0)[0][60:200, 195:335],
    )

    def draw(time_s):
        image = room.draw(time_s)[0]
        image[:120, :190] = cv2.resize(
            far.draw(time_s)[0][20:460, 110:750], (190, 120), interpolation=cv2.INTER_AREA
        )
        if 20 < time_s < 28:
            image[int((time_s - 20) * 40) :, 715:855][:140] = walker
        return image

    assert lake.run(film(tmp_path / "in", draw, [40, 32])).problems == []
    homes = lake.sql(
        "SELECT DISTINCT person, x, y, width, height FROM regions WHERE source = 'auto' ORDER BY 1"
    )
    assert list(homes["person"]) == [f"seat-{n}" for n in range(1, 6)]
    true = centres(room.regions())
    apart = np.linalg.norm(centres(as_boxes(homes[BOX])) - true[true[:, 0].argsort()], axis=1)
    assert apart.max() < 40 and changes(lake) == []
    assert scored(lake, room, match=True).loc[["typing", "writing"], "f1"].min() > 0.8


def test_regions_follow_a_pan_between_parts_and_a_zoom(lake, tmp_path):
    room = Classroom(34, 84)

    def draw(time_s):
        return turned(
            room.draw(time_s)[0], np.interp(time_s, (52, 54), (1, 0.85)), 130 * (time_s >= 21)
        )

    lake.run(film(tmp_path / "in", draw, [21, 63], room.regions()))
    assert {(what, doubt) for what, doubt, *_ in changes(lake)} == {("small move", False)}
    last = lake.sql(
        "FROM regions WHERE video_id = $v AND end_s = 63 ORDER BY person", v=video_id(2)
    )
    expected = (centres(room.regions()) - (429, 240)) * 0.85 + (429 + 130, 240)
    assert centres(as_boxes(last[BOX])) == pytest.approx(expected, abs=6)
    assert last["width"].to_numpy() == pytest.approx(room.regions()[:, 2] * 0.85, rel=0.04)
    figures = scored(lake, room).loc[["typing", "writing"]]
    assert figures["wrong_person"].max() < 0.05 and figures["recall"].min() > 0.65

    # Regions that a coder has moved with the camera are not moved again.
    rows = pd.read_csv(tmp_path / "in" / "regions.csv", index_col=0)
    rows.assign(x=rows["x"] + 130 * (rows.index >= 5)).to_csv(tmp_path / "in" / "regions.csv")
    assert lake.run(tmp_path / "in").decoded_s == 0
    again = lake.sql(
        "FROM regions WHERE video_id = $v AND end_s = 63 ORDER BY person", v=video_id(2)
    )
    assert centres(as_boxes(again[BOX])) == pytest.approx(expected, abs=6)


def test_after_a_large_move_nothing_is_credited_until_someone_looks(lake, tmp_path):
    room, other = Classroom(35, 66), Classroom(36, 66)

    def draw(time_s):
        if 12 <= time_s < 18:
            return np.zeros((480, 858, 3), np.uint8)
        return room.draw(time_s)[0] if time_s < 36 else other.draw(time_s)[0][::-1].copy()

    folder = film(tmp_path / "in", draw, [66], room.regions())
    lake.run(folder)
    assert spans_in(lake, "needs_look") == [(who, 1, 36, 66) for who in PEOPLE]
    assert ("A", 1, 9, 21) in spans_in(lake, "not_in_view")
    assert lake.sql("FROM episodes WHERE end_s > 36").empty
    assert any("Seats page" in note for note in lake.ask("who-typed-most").attrs["notes"])
    Editor(Store.open(lake.path)).save(SESSION, "me", [(video_id(1), Confirmed(time_s=42))])
    assert spans_in(lake, "needs_look") == [(who, 1, 36, 42) for who in PEOPLE]
    assert len(lake.sql("FROM episodes WHERE start_s >= 42"))

    lake.remove_imports(folder / "regions.csv")
    seats = lake.sql("SELECT person, min(start_s) >= 36 AS is_new FROM regions GROUP BY ALL")
    assert seats["is_new"].value_counts().to_dict() == {False: 5, True: 5}
    assert ("new seats", True, 1, 36) in changes(lake)


def test_an_exchange_is_flagged_for_drawn_regions_and_followed_by_seats(lake, tmp_path):
    room = Classroom(37, 75)
    looks = list(room._looks)

    def draw(time_s):
        room._looks[0], room._looks[2] = (
            (looks[2], looks[0]) if 30 <= time_s < 54 else (looks[0], looks[2])
        )
        return room.draw(time_s)[0]

    folder = film(tmp_path / "in", draw, [75], room.regions())
    lake.run(folder)
    assert spans_in(lake, "needs_look") == [("A", 1, 27, 57), ("C", 1, 27, 57)]
    lake.remove_imports(folder / "regions.csv")
    assert changes(lake) == [("exchange", False, 1, 27), ("exchange", False, 1, 51)]
    first = lake.sql(
        "SELECT start_s, x < 429 FROM regions WHERE person = 'seat-1' AND source = 'auto' ORDER BY 1"
    )
    assert tuples(first) == [(0, True), (33, False), (57, True)]


def test_an_empty_seat_is_not_in_view_and_seats_can_be_named_merged_and_split(lake, tmp_path):
    room = Classroom(38, 60)

    def draw(time_s):
        image = room.draw(time_s)[0]
        if 21 <= time_s < 39:
            image[255:, 430:640] = room._room[255:, 430:640]
        return image

    lake.run(film(tmp_path / "in", draw, [60]))
    assert spans_in(lake, "not_in_view") == [("seat-4", 1, 21, 39)]

    editor, checkpoints = Editor(Store.open(lake.path)), sorted(lake.path.glob("checkpoints/*/*/*"))
    at = [
        SeatAt(part=1, time_s=5, across=x / 858, down=y / 480)
        for x, y in centres(room.regions()).tolist()
    ]

    def choose(what, seat, **facts):
        step = editor.save(
            SESSION, "me", [(video_id(1), SeatChoice(what=what, seat=at[seat], **facts))]
        )
        return step, dict(tuples(lake.ask("who-typed-most"), "person minutes"))

    before = dict(tuples(lake.ask("who-typed-most"), "person minutes"))
    _, named = choose("name_seat", 0, new_name="Ada")
    assert named == {"Ada" if seat == "seat-1" else seat: own for seat, own in before.items()}
    step, merged = choose("merge_seats", 1, other=at[0])
    assert (
        merged["Ada"] == pytest.approx(before["seat-1"] + before["seat-3"], abs=0.06)
        and len(merged) == 4
    )
    editor.undo(step)
    choose("split_seat_in_time", 2, time_s=30)
    choose("split_seat", 3)
    rows = lake.sql("FROM regions WHERE source = 'auto'").set_index("person")
    assert tuples(rows.loc[["seat-5", "seat-6"]], "start_s end_s") == [(0, 30), (30, 60)]
    assert rows.loc["seat-2", "x"] + rows.loc["seat-2", "width"] == pytest.approx(
        rows.loc["seat-7", "x"], abs=1
    )
    assert (
        lake.run(tmp_path / "in").decoded_s == 0
        and sorted(lake.path.glob("checkpoints/*/*/*")) == checkpoints
    )


def test_a_shared_keyboard_is_no_seat_and_goes_to_whoever_leans_to_it():
    rows = []
    for window in range(60):
        leaner = {1: 0, 3: 1}.get(window // 12)
        for who, x in enumerate((100, 500)):
            leans = who == leaner
            rows.append((window, "person", (x - 110 * who * leans, 100, 160 + 110 * leans, 200)))
            hand = (325 + 70 * who, 250, 40, 40) if leans else (x + 60, 250, 40, 40)
            rows += [(window, "hand", hand), (window, "active" if leans else "work", hand)]
    windows, labels, boxes = zip(*rows, strict=True)
    signs = Signs(np.array(windows), np.array(labels), as_boxes(boxes))
    seats = find_seats(signs)
    assert [centres(seat.home)[0] for seat in seats] == [180, 580]
    reaches = [(window, seat) for window, seat, _ in find_reaches(seats, signs)]
    assert reaches == [(w, 0) for w in range(12, 24)] + [(w, 1) for w in range(36, 48)]


SPANS = st.lists(
    st.tuples(st.integers(0, 30), st.integers(1, 9)).map(lambda s: (s[0], sum(s))), max_size=5
)


@given(SPANS, SPANS, SPANS)
def test_cutting_gaps_out_of_places_is_subtraction(spans, own, everyones):
    places = [Place(who, *span, np.ones(4)) for span in spans for who in "AB"]
    left = without(places, {"A": own}, everyones)
    for who, gaps in (("A", own + everyones), ("B", everyones)):
        assert union(place[1:3] for place in left if place.person == who) == subtract(spans, gaps)
