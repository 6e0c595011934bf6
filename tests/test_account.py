"""Labels laid over the model's episodes, and the model scored against them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from aolme_lake import AolmeError
from aolme_lake.activity.verdicts import Evidence, Judged
from tests.conftest import aolme, tuples, write
from tests.lessons import A1, A2

spans = st.lists(
    st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted).map(tuple), max_size=3
)


def seconds(*lists):
    return {second for own in lists for start, end in own for second in range(int(start), int(end))}


@given(spans, spans, spans, spans, spans, spans)
def test_every_second_is_settled_once(active, inactive, declared, found, observed, hidden):
    evidence = Evidence(Judged(active, inactive, declared), found, observed, hidden, [], [])
    episodes = [span for _, span in evidence.episodes()]
    assert seconds(episodes) == seconds(active) | (seconds(found) - seconds(inactive, declared))
    assert sum(end - start for start, end in episodes) == len(seconds(episodes))
    rows = list(evidence.coverage(30, 30))
    assert sum(end - start for *_, (start, end) in rows) == 30
    seen = seconds(span for state, _, span in rows if state == "observed")
    assert seen == seconds(active, inactive, observed) | (seconds(declared) - seconds(hidden))


@pytest.fixture
def typist(own_copy):
    """The demo's lake, and the longest typing episode in it."""
    lake = own_copy[0]
    return lake, lake.sql("FROM episodes WHERE activity = 'typing' ORDER BY duration_s DESC").iloc[
        0
    ]


def label(lake, folder, episode, person, activity, box=("",) * 4, **options):
    """A label on two seconds from the middle of the episode. Returns who is then active."""
    at = round((episode.start_s + episode.end_s) / 2)
    row = ",".join(map(str, [episode.file_name, person, activity, at - 1, at + 1, *box]))
    text = f"video,person,activity,start,end,x,y,width,height\n{row}"
    assert lake.import_files(write(folder / "labels.csv", text), **options).problems == []
    during = "FROM episodes WHERE video_id = $video AND start_s <= $at AND $at < end_s"
    rows = lake.sql(during, video=episode.video_id, at=at)
    return {
        row[1:]
        for row in tuples(rows, "activity person activity source")
        if row[0] == "typing" or row[1] == episode.person
    }


def box_of(lake, episode):
    query = "FROM scores WHERE video_id = $video AND person = $who AND activity = 'typing' AND end_s > $at"
    scored = lake.sql(
        query, video=episode.video_id, who=episode.person, at=(episode.start_s + episode.end_s) / 2
    )
    return scored.sort_values("start_s").iloc[0][["x", "y", "width", "height"]].tolist()


def test_labels_win_over_the_model_and_leave_its_own_tables_alone(typist, tmp_path):
    lake, episode = typist
    model, scores = lake.sql("FROM model_episodes"), next(lake.path.glob("scores/**/rows.parquet"))
    written = scores.stat().st_mtime_ns
    who, other = episode.person, "Birch" if episode.person != "Birch" else "Cedar"
    box, far = box_of(lake, episode), (0, 0, 9, 9)

    assert label(lake, tmp_path, episode, who, "notyping") == set()
    total = "SELECT sum(duration_s) AS s FROM episodes"
    assert lake.sql(total)["s"][0] == pytest.approx(model["duration_s"].sum() - 2)
    assert label(lake, tmp_path, episode, who, "typing") == {(who, "typing", "labels")}
    assert label(lake, tmp_path, episode, who, "writing") == {(who, "writing", "labels")}
    assert label(lake, tmp_path, episode, other, "typing", box) == {(other, "typing", "labels")}
    assert (who, "typing", "model") in label(lake, tmp_path, episode, other, "typing", far)
    assert label(lake, tmp_path, episode, "Kidx", "notyping", box) == set()
    assert label(lake, tmp_path, episode, "Kidx", "notyping", far) == {(who, "typing", "model")}
    assert label(lake, tmp_path, episode, other, "notyping", exhaustive=True) == set()
    assert lake.sql("FROM model_episodes").equals(model) and scores.stat().st_mtime_ns == written


def test_labels_outlive_a_rerun(typist, own_copy, tmp_path):
    lake, episode = typist
    label(lake, tmp_path, episode, episode.person, "typing")
    strict = write(
        tmp_path / "strict.toml", 'extends = "fast"\nactivities.typing.episodes.threshold = 1.0'
    )
    lake.run(own_copy[1], pipeline=strict)
    assert tuples(lake.sql("FROM episodes WHERE activity = 'typing'"), "source duration_s") == [
        ("labels", 2)
    ]


def test_names_that_nothing_links_are_not_added_up(typist, tmp_path):
    lake, episode = typist
    before = lake.ask("who-typed-most", date=episode.date)
    label(lake, tmp_path, episode, "Kid7", "typing")
    answer = lake.ask("who-typed-most", date=episode.date)
    assert tuples(answer, "person minutes") == [("Kid7", 0.03)]
    assert "only the labels count" in " ".join(answer.attrs["notes"])
    assert "Left out" in lake.evaluate_activity().attrs["notes"][-1]
    assert len(lake.ask("who-wrote-most", date=episode.date)) == 5

    lake.import_files(write(tmp_path / "map.csv", f"numeric_code,pseudonym\nKid7,{episode.person}"))
    after = lake.ask("who-typed-most", date=episode.date)
    assert tuples(after, "person minutes") == tuples(before, "person minutes")


def per_second(rows, videos, people):
    """A row of seconds for each video and person."""
    grid = np.zeros((len(videos), len(people), 45), bool)
    for row in rows.itertuples():
        middles = np.arange(45) + 0.5
        grid[videos.index(row.file_name), people.index(row.person)] |= (row.start_s <= middles) & (
            middles < row.end_s
        )
    return grid


def test_the_evaluation_agrees_with_scikit_learn(own_copy, drawn):
    lake, _ = own_copy
    truth = pd.read_csv(drawn.parent / "truth.csv").query("activity == 'typing'")
    videos, people = sorted(set(truth["file_name"])), sorted(set(truth["person"]))
    lake.import_files(drawn.parent / "truth.csv", exhaustive=True)
    true = per_second(truth, videos, people)
    found = per_second(lake.sql("FROM model_episodes WHERE activity = 'typing'"), videos, people)
    scores = np.zeros((3, 5, 15))
    for row in lake.sql("FROM scores WHERE activity = 'typing'").itertuples():
        scores[videos.index(row.file_name), people.index(row.person), int(row.start_s // 3)] = (
            row.score
        )

    answer = lake.evaluate_activity(activity="typing").set_index("session")
    assert list(answer.index) == ["C9L1Z-A-20250303", "C9L1Z-A-20250310", "overall"]
    for session, own in zip(answer.index, [slice(0, 2), slice(2, 3), slice(0, 3)], strict=True):
        pair = true[own].ravel(), found[own].ravel()
        expected = {
            "precision": metrics.precision_score(*pair),
            "recall": metrics.recall_score(*pair),
            "f1": metrics.f1_score(*pair),
            "kappa": metrics.cohen_kappa_score(*pair),
            "auc": metrics.roc_auc_score(true[own].reshape(-1, 3).sum(1) >= 2, scores[own].ravel()),
        }
        assert answer.loc[session, list(expected)].to_dict() == pytest.approx(expected, abs=0.001)
        assert expected["f1"] < 1
    by_person = lake.evaluate_activity(activity="typing", by="person", date="2025-03-10").dropna(
        subset="person"
    )
    errors = (found[2].sum(1) - true[2].sum(1)) / 60
    assert list(by_person["error_minutes"]) == pytest.approx(errors, abs=0.001)


def test_what_was_never_proposed_is_a_miss_and_lone_labels_give_no_precision(own_copy, drawn):
    lake, videos = own_copy
    regions = pd.read_csv(videos / "video_roi.csv").assign(Birch=None)
    regions.to_csv(videos / "video_roi.csv", index=False)
    lake.import_files(videos, drawn.parent / "truth.csv")
    answer = lake.evaluate_activity(activity="typing", by="person")
    birch = answer.query("person == 'Birch' and reference_minutes > 0")
    assert set(birch["recall"]) == {0} and 0.4 < answer["recall"].iloc[-1] < 0.95
    assert answer[["precision", "f1", "kappa", "error_minutes"]].isna().all(axis=None)
    assert "not measurable" in answer.attrs["notes"][0]


def test_one_coder_against_another_on_the_time_that_both_judged(lake, tmp_path):
    header = "video,person,activity,start,end\n"
    ana = write(
        tmp_path / "ana.csv",
        f"{header}{A1},Ada,typing,0,40\n{A1},Ada,typing,150,160\n{A2},Ada,typing,0,9",
    )
    ben = write(tmp_path / "ben.csv", f"{header}{A1},Ada,typing,10,60")
    lake.import_files(ana, coder="Ana", exhaustive=[(0, 200)])
    aolme("import", ben, "--coder", "Ben", "--exhaustive-span", "0:00-1:40", "--lake", lake.path)
    overall = lake.evaluate_activity(coder="ana", against="Ben").iloc[-1]
    # Of 100 s, both say yes to 30 and no to 40. By chance they would agree on 50.
    assert (overall.precision, overall.recall, overall.kappa) == (0.6, 0.75, 0.4)
    assert overall.error_minutes == pytest.approx(10 / 60, abs=0.001) and np.isnan(overall.auc)
    printed = aolme("evaluate", "activity", "--lake", lake.path)
    assert "No time in these sessions is both labelled and analysed" in printed.stderr
    with pytest.raises(AolmeError, match="Their coders are: ana, ben"):
        lake.evaluate_activity(coder="Ana", against="Cy")


def test_labels_that_leave_no_gap_need_no_declaration(typist, tmp_path):
    lake, episode = typist
    rows = [("notyping", 0, 10), ("typing", 10, 45)]
    text = "".join(f"{episode.file_name},{episode.person},{a},{b},{c}\n" for a, b, c in rows)
    lake.import_files(write(tmp_path / "l.csv", "video,person,activity,start,end\n" + text))
    assert lake.evaluate_activity()["exhaustive_minutes"].iloc[-1] == 0.75
