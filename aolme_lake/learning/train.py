"""From a lake's labels to a stored classifier, scored beside the current one."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics

from aolme_lake.activity.looks_and_motion import FRAMES_PER_S
from aolme_lake.activity.rules import EpisodeRules, ProposalRules
from aolme_lake.cluster.dispatch import Cluster
from aolme_lake.cluster.work import Voice
from aolme_lake.engine.downloads import fetch
from aolme_lake.engine.pipeline import DEFAULT, Model, Pipeline
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.errors import AolmeError
from aolme_lake.formats.cells import ACTIVITIES
from aolme_lake.lake.files import UNFINISHED
from aolme_lake.lake.ledger import sha256_of
from aolme_lake.lake.models import WEIGHTS, StoredModel, free_name, load_model_record, store_model
from aolme_lake.lake.store import Store
from aolme_lake.learning import default_family, dyadic_family
from aolme_lake.learning.examples import find_examples
from aolme_lake.learning.material import Say, gather, plan_cuts, read
from aolme_lake.learning.request import CLASSIFIERS, Dyadic, Request, choose_device
from aolme_lake.learning.search import run_trials
from aolme_lake.learning.splits import check_enough, split_examples

NEW_PROPOSED_BY: Any = ("hand", "hand_cluster", "motion", "two_hands")
KINDS_CLASSIFIED: dict[str, Any] = {"default": "spots", "dyadic": "regions"}
LOOKS_AND_STANCE = "aolme_lake.activity.body_actions:LooksAndStance"
NEW_RULES = EpisodeRules(smooth_s=3, threshold=0.5, fill_gaps_s=2, least_length_s=1.5)


class Trained(NamedTuple):
    tested: pd.DataFrame
    """The test examples, with the new model's `score` and the `current` one's."""
    frames_per_s: int
    settings: dict[str, Any]


def train_classifier(store: Store, request: Request, say: Say) -> pd.DataFrame:
    request.check()
    name = free_name(store.root, request.name, request.activity)
    # In the lake, where every worker can read the new weights to score them.
    scratch = TemporaryDirectory(UNFINISHED, ".", store.root)
    with Cluster(request.cluster, Voice(say)) as cluster, scratch as work:
        Path(work).chmod(store.root.stat().st_mode)
        weights = Path(work, WEIGHTS)
        job = _Job(store, request, cluster, say)
        trained = (
            job.train_dyadic(weights) if request.family == "dyadic" else job.train_default(weights)
        )
        scores = job.scores(name, trained.tested)
        store_model(store.root, job.record(name, trained, scores), weights)
    answer = pd.DataFrame(scores)
    answer.attrs |= {
        "model": name,
        "search": trained.settings.get("search"),
        "notes": job.closing_notes(name, scores),
    }
    return answer


class _Job:
    def __init__(self, store: Store, request: Request, cluster: Cluster, say: Say) -> None:
        self._root, self._request, self._cluster, self._say = store.root, request, cluster, say
        wanted = request.cluster.device
        # With a scheduler, the wish is for its workers, and this machine need have no GPU.
        self._device = choose_device(None if request.cluster.scheduler else wanted)
        self._pipeline = load_pipeline(request.pipeline, store.root, request.models)
        entry = self._current = self._pipeline.activities.get(request.activity)
        self._rules = entry.episodes if entry else NEW_RULES
        if entry:
            self._proposals = ProposalRules(
                proposed_by=entry.proposed_by, classifies=entry.classifies
            )
        elif self._pipeline.poses and request.activity not in ACTIVITIES:
            self._proposals = ProposalRules(proposed_by=("pose",), classifies="people")
        else:
            kind = KINDS_CLASSIFIED[request.family]
            self._proposals = ProposalRules(proposed_by=NEW_PROPOSED_BY, classifies=kind)
        self._of_people = self._proposals.classifies == "people"
        fetch(store.root, self._pipeline.downloads(store.root), say)
        if request.compare_with:
            models = [*request.models, request.compare_with]
            self._pipeline = load_pipeline(request.pipeline, store.root, models)
            self._current = self._pipeline.activities.get(request.activity)
            if load_model_record(store.root, request.compare_with).activity != request.activity:
                raise AolmeError(
                    f"{request.compare_with} is no model of {request.activity}. Choose another."
                )
        # Writing is no typing, even in a pipeline that lets the two overlap.
        usual = load_pipeline(DEFAULT).activities.get(request.activity)
        rivals = self._rules.yields_to or (usual.episodes.yields_to if usual else ())
        self._labelled = find_examples(store, request.activity, rivals)
        self._notes = self._labelled.notes
        for note in self._notes:
            say(note)
        self._examples = split_examples(
            self._labelled.examples, self._labelled.stated_splits, request.activity, request.windows
        )
        for split, rows in self._examples.groupby("split"):
            say(
                f"{str(split).capitalize()}: {rows['session'].nunique()} sessions, "
                f"{len(rows):,} windows, {rows['is_active'].sum():,} of them {request.activity}"
            )

    def _cut(self, examples: pd.DataFrame, cutter: Model, frames_per_s: int) -> pd.DataFrame:
        rate = math.lcm(self._pipeline.frames_per_s, frames_per_s)
        pipeline: Pipeline = self._pipeline.model_copy(update={"frames_per_s": rate})
        cuts = plan_cuts(
            self._root,
            examples,
            self._labelled.regions,
            pipeline,
            self._proposals,
            cutter,
            self._current,
        )
        rows, notes = gather(list(cuts), self._cluster, self._say)
        if rows.empty:
            raise AolmeError(" ".join(notes[:3]) or "No labelled video can be read.")
        for note in notes:
            self._say(note)
        return rows

    def _check_spots(self, examples: pd.DataFrame) -> None:
        check_enough(examples, self._request.activity)
        seen = examples.loc[examples["has_spots"] & (examples["split"] == "train"), "is_active"]
        if min(seen.sum(), (~seen).sum()) < 3:
            what = "a pose" if self._of_people else "hands at work"
            raise AolmeError(
                f"Only {seen.sum()} training windows with {self._request.activity}, and "
                f"{(~seen).sum()} without, show {what} in the person's box. "
                "Check the boxes, and label some of the other things that hands do."
            )

    def train_default(self, out: Path) -> Trained:
        starter, activity = default_family.STARTER, self._request.activity
        cutter = Model(
            use="aolme_lake.learning.default_family:Cutter",
            weights=starter,
            weights_sha256=sha256_of(starter.read_bytes()),
            options={"activity": activity} | ({"of_people": True} if self._of_people else {}),
        )
        self._check_spots(examples := self._cut(self._examples, cutter, FRAMES_PER_S))
        self._say("Fitting")
        scores, settings = default_family.train_default(examples, activity, self._device, out)
        tested = examples[examples["split"] == "test"].assign(score=0.0)
        tested.loc[tested["has_spots"], "score"] = scores
        return Trained(tested, FRAMES_PER_S, settings)

    def train_dyadic(self, out: Path) -> Trained:
        options, is_test = Dyadic(**self._request.dyadic), self._examples["split"] == "test"
        if self._examples.loc[self._examples["split"] == "validation", "is_active"].nunique() < 2:
            raise AolmeError(
                "A dyadic model also needs a validation session. Label at least three sessions."
            )
        trials = []
        for rate in dict.fromkeys(options.frame_rates):
            cutter = Model(
                use="aolme_lake.learning.dyadic_family:Cutter", options={"frames_per_s": rate}
            )
            examples = self._cut(self._examples[~is_test], cutter, rate)
            self._check_spots(pd.concat([examples, self._examples[is_test].assign(has_spots=True)]))
            trials += [
                dyadic_family.Trial(
                    self._root,
                    examples[examples["has_spots"]],
                    depth,
                    rate,
                    options.epochs,
                    options.batch_size,
                    self._request.cluster.device,
                )
                for depth in dict.fromkeys(options.depths)
            ]
        search = run_trials(trials, self._cluster, self._say)
        best = trials[dyadic_family.best_of(search)]
        dyadic_family.best_network(best).export(out)
        scorer = Model(
            use="aolme_lake.learning.cutting:Scorer",
            weights=out,
            weights_sha256=sha256_of(out.read_bytes()),
            options={"use": CLASSIFIERS["dyadic"]},
        )
        tested = self._cut(self._examples[is_test], scorer, best.frames_per_s).assign(score=0.0)
        tested.loc[tested["has_spots"], "score"] = list(
            map(float, read(tested[tested["has_spots"]], "score"))
        )
        return Trained(tested, best.frames_per_s, {"depth": best.depth, "search": search})

    def scores(self, name: str, tested: pd.DataFrame) -> list[dict[str, Any]]:
        """Per person and window. One in which nothing was proposed scores 0."""
        columns = {name: "score"}
        if self._current:
            columns[
                self._request.compare_with or f"current ({Path(self._request.pipeline).stem})"
            ] = "current"
        true = tested["is_active"]
        rows = []
        for model, column in columns.items():
            found = tested[column] >= self._rules.threshold
            figures = metrics.precision_recall_fscore_support(
                true, found, average="binary", zero_division=0
            )[:3]
            values = np.round([*figures, metrics.roc_auc_score(true, tested[column])], 3).tolist()
            counts = {"test_windows": len(tested), "test_sessions": tested["session"].nunique()}
            rows.append(
                {
                    "model": model,
                    **dict(zip(("precision", "recall", "f1", "auc"), values, strict=True)),
                    **counts,
                }
            )
        return rows

    def closing_notes(self, name: str, scores: list[dict[str, Any]]) -> list[str]:
        pipeline = f" --pipeline {self._request.pipeline}" * self._of_people
        notes = [f"To use it: aolme run FOLDER{pipeline} --model {name}"]
        if len(scores) > 1 and scores[0]["f1"] <= scores[1]["f1"]:
            notes.insert(0, f"{name} is no better than {scores[1]['model']} on these sessions.")
        return notes

    def record(self, name: str, trained: Trained, scores: list[dict[str, Any]]) -> StoredModel:
        request, splits = self._request, self._examples.groupby("split")
        classifier = {"use": CLASSIFIERS[request.family], "weights": WEIGHTS}
        options = {"activity": request.activity} if request.family == "default" else {}
        if self._of_people and request.family == "default":
            classifier["use"], options = LOOKS_AND_STANCE, {}
        entry = {
            **self._proposals.model_dump(),
            "classifier": classifier | {"options": options},
            "episodes": self._rules.model_dump(),
        }
        return StoredModel(
            name=name,
            activity=request.activity,
            family=request.family,
            pipeline_settings={
                "frames_per_s": trained.frames_per_s,
                "activities": {request.activity: entry},
            },
            settings=trained.settings
            | {
                "windows": request.windows,
                "device": self._device,
                "detections": self._pipeline.detections_key,
            },
            data={
                "sessions": {split: sorted(set(rows["session"])) for split, rows in splits},
                "active_windows": {split: int(rows["is_active"].sum()) for split, rows in splits},
                "windows": {split: len(rows) for split, rows in splits},
                "imports": self._labelled.import_ids,
            },
            scores=scores,
        )
