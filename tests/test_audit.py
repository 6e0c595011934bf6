"""From a random sample of windows to minutes and shares with intervals."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest

from aolme_lake.activity.audit import Tally, draw, estimate
from aolme_lake.activity.edits import AuditVerdict, Keyframe, Rename, Verdict
from aolme_lake.answers.windows_to_judge import draw_audit, least_sure
from aolme_lake.engine.editor import Editor
from aolme_lake.lake.store import Store
from aolme_lake.learning.examples import find_examples
from benchmarks.audit import Case, simulate
from tests.conftest import tuples, write

SESSION, DAY = "C9L1Z-A-20250303", "2025-03-03"
FIRST = f"{SESSION}-c1-p01"


@pytest.mark.parametrize(
    "case", [Case(0.1, 40), Case(0.01, 40), Case(0.03, 100), Case(0.01, 40, sessions=5)], ids=str
)
def test_intervals_hold_the_truth_and_beat_a_plain_sample_for_a_poor_classifier(case):
    figures = simulate(case, trials=1000)
    assert figures["coverage"] >= 0.93
    assert figures["width"] < figures["plain_width"]
    assert figures["mean_estimate"] == pytest.approx(figures["true_minutes"], rel=0.15)


def test_the_estimate_is_worked_out_by_stratum():
    sums = estimate([Tally(100, 3, 7), Tally(900, 0, 20), Tally(0, 0, 0)], 3000)
    assert (sums.audited_windows, sums.estimate_s) == (30, pytest.approx(90))
    assert sums.variance_s2 == pytest.approx(300**2 * 0.9 * 0.21 / 9)
    assert 200 < sums.unseen_above_s < 300 and sums.unseen_below_s == 0
    assert estimate([Tally(100, 3, 7), Tally(900, 0, 3)], 3000) is None
    assert estimate([Tally(100, 3, 3, 2)], 300).unclear_s == 75


def test_a_sample_reaches_every_stratum_early_and_repeats_no_window():
    sample = draw({"credited": 30, "rejected": 500, "unproposed": 1200}, np.random.default_rng(0))
    assert len(set(sample)) == len(sample) == 160
    assert pd.Series([name for name, _ in sample[:12]]).value_counts().tolist() == [4, 4, 4]


def audit(lake, is_active, count=None):
    """Judges the first windows of a new sample by `is_active(person, part, start_s)`."""
    store = Store.open(lake.path)
    editor, sample = Editor(store), draw_audit(store, SESSION, "typing", np.random.default_rng(0))
    step = editor.save(SESSION, "me", [(FIRST, sample)])
    verdicts = [
        (
            FIRST,
            AuditVerdict(
                audit_id=step, number=at, is_active=is_active(sample.people[who].person, *when)
            ),
        )
        for at, (who, _, *when) in enumerate(sample.windows[:count])
    ]
    editor.save(SESSION, "me", verdicts)
    return editor


def test_an_audit_corrects_the_minutes_in_every_answer_and_changes_no_episode(own_copy, tmp_path):
    lake, _ = own_copy
    episodes, before = lake.sql("FROM episodes ORDER BY ALL"), lake.ask("who-typed-most", date=DAY)
    assert "audited_minutes" not in before and "unchecked" in before.attrs["notes"][0]

    # Against the model, the reviewer sees Birch type throughout, and Tutor for the second part.
    audit(lake, lambda who, part, start_s: who == "Birch" or (who, part) == ("Tutor", 2))
    answer = lake.ask("who-typed-most", date=DAY)
    columns = "person audited_minutes minutes_low minutes_high audited_share may_lead"
    assert tuples(answer, columns)[:3] == [
        ("Birch", 1.5, 1.5, 1.5, 0.667, True),
        ("Tutor", 0.75, 0.75, 0.75, 0.333, False),
        ("Aspen", 0, 0, 0, 0, False),
    ]
    assert tuples(lake.ask("facilitator-share", date=DAY), "audited_share") == [(0.333,)]
    assert tuples(lake.ask("student-over-time", person="Birch"), "audited_minutes") == [
        (1.5,),
        (None,),
    ]
    assert lake.sql("FROM episodes ORDER BY ALL").equals(episodes) and lake.sql("FROM labels").empty
    assert set(lake.sql("FROM audits")["stratum"]) == {"credited", "rejected", "unproposed"}

    both_days = lake.ask("who-typed-most")
    assert (
        both_days["audited_minutes"].isna().all() and "every session" in both_days.attrs["notes"][0]
    )
    lake.export(tmp_path / "out", "csv", deidentify=True)
    exported = pd.read_csv(tmp_path / "out" / "estimates.csv")
    assert sorted(exported["audited_minutes"]) == [0, 0, 0, 0.75, 1.5]
    assert "Tutor" not in "".join(path.read_text() for path in (tmp_path / "out").iterdir())


def test_a_close_lead_is_said_to_be_one(own_copy):
    lake, _ = own_copy
    every_other = {who: cycle([True, False]) for who in ("Birch", "Cedar")}
    audit(lake, lambda who, *when: who in every_other and next(every_other[who]), count=90)
    answer = lake.ask("who-typed-most", date=DAY)
    assert set(answer.loc[answer["may_lead"], "person"]) == {"Birch", "Cedar"}
    assert any("leads, but cannot be told from" in note for note in answer.attrs["notes"])
    top = answer.head(2)
    assert (top["minutes_low"] < 0.75).all() and (top["minutes_high"] > 0.75).all()
    assert (top["share_low"] < 0.5).all() and (top["share_high"] > 0.5).all()


def test_verdicts_picked_by_hand_give_no_estimate_and_audited_windows_do_not_train(
    own_copy, tmp_path
):
    lake, _ = own_copy
    store = Store.open(lake.path)
    doubts = least_sure(store, SESSION, "typing")
    assert doubts["doubt"].is_monotonic_increasing and len(doubts) > 20
    picked = [
        (
            row.video_id,
            Verdict(
                person=row.person,
                activity="typing",
                is_active=True,
                start_s=row.start_s,
                end_s=row.end_s,
            ),
        )
        for row in doubts.itertuples()
    ]
    Editor(store).save(SESSION, "me", picked)
    assert least_sure(store, SESSION, "typing").empty and lake.sql("FROM estimates").empty

    lake.import_files(
        write(tmp_path / "l.csv", f"video,person,activity,start,end\n{FIRST},Birch,typing,0,45")
    )
    audit(lake, lambda *_: False, count=8)
    audited = set(tuples(lake.sql("FROM audits"), "video_id start_s"))
    examples = set(tuples(find_examples(store, "typing", ()).examples, "video_id start_s"))
    assert not audited & examples
    assert {(FIRST, at) for at in range(0, 45, 3)} - audited <= examples


def test_an_audit_outlives_a_new_name_but_not_other_time_in_view(own_copy):
    lake, _ = own_copy
    editor = audit(lake, lambda who, *_: who == "Birch")
    edits = [Rename(person="Birch", new_name="Bo"), Keyframe(person="Cedar", time_s=20)]
    editor.save(SESSION, "me", [(FIRST, edit) for edit in edits])
    editor.republish(SESSION)
    minutes = dict(tuples(lake.sql("FROM estimates"), "person audited_minutes"))
    assert minutes == {"Aspen": 0, "Bo": 1.5, "Maple": 0, "Tutor": 0}
