"""A pipeline: the models and every parameter, and the keys that say what depends on what."""

import hashlib
import pkgutil
import re
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from aolme_lake.activity.given import Given
from aolme_lake.activity.rules import EpisodeRules, ProposalRules
from aolme_lake.engine.downloads import DOWNLOADS, kept_at
from aolme_lake.errors import AolmeError
from aolme_lake.lake.records import PoseResult, Result, digest

DEFAULT = "fast"
FASTER_RCNN = "aolme_lake.training.faster_rcnn:FasterRcnnDetector"
ACTIVITY_NAME = re.compile(r"^[a-z][a-z0-9_-]{0,39}$")
ANALYSIS_VERSION = 2
"""Raise this when new code changes what a chunk gives, so that lakes redo their work."""
SHIPPED_WEIGHTS = Path(str(files("aolme_lake.weights")))


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Model(Settings):
    """A detector or a classifier. `use` is called with `weights`, if given, and the options."""

    use: str = Field(pattern=r"^[\w.]+:[\w.]+$")
    weights: Path | None = None
    weights_sha256: str | None = None
    options: dict[str, Any] = {}
    heavy: bool | None = None
    """Whether it is too slow for CPU workers while there are GPUs. Faster R-CNN is by default."""

    @property
    def id(self) -> str:
        return f"{self.use.partition(':')[2]}-{digest(self.use, self.weights_sha256, self.options)}"

    def build(self) -> Any:
        weights = {"weights": self._own_weights(self.weights)} if self.weights else {}
        try:
            return pkgutil.resolve_name(self.use)(**weights, **self.options)
        except Exception as error:
            raise AolmeError(
                f"The model {self.use} cannot be loaded ({error}). "
                "Check its `use`, `weights` and `options` in the pipeline file."
            ) from error

    def _own_weights(self, path: Path) -> Path:
        """A worker's installation has the shipped ones in a place of its own."""
        for own in (path, SHIPPED_WEIGHTS / path.name):
            if own.is_file() and self.weights_sha256 in (
                None,
                weights_sha256(own, own.stat().st_mtime_ns),
            ):
                return own
        raise AolmeError(
            f"the weights {path} are absent or have changed. Put them where every worker has them."
        )


@cache
def weights_sha256(path: Path, _modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Hands(Settings):
    detect_every_s: Literal[1, 3]
    least_cluster_area_px: float = Field(ge=0)
    least_imported_cluster_area_px: float = Field(3000.0, ge=0)
    detector: Model | None = None


class Keyboards(Settings):
    detect_every_s: Literal[1, 2, 3, 4, 5, 6, 10, 12]
    track_every_s: Literal[1, 2, 3]
    detect_when_lost: bool = Field(False, exclude_if=lambda is_on: not is_on)
    """Left out of the keys if off, so that stored results without it still match their settings."""
    detector: Model | None = None


class Poses(Settings):
    estimator: Model
    second_detector: Model
    """It looks once in 12 s, at the video's full size, for people whom `detector` misses."""
    room: Literal["any", "table", "lecture"] = "any"


class Activity(ProposalRules):
    classifier: Model
    episodes: EpisodeRules


class Pipeline(Settings):
    source: str
    """A shipped pipeline's name, or the file's full path."""
    models: tuple[str, ...] = ()
    """The lake's models that have taken over activities, hands or keyboards."""
    analysis_version: int = 1
    """That of the code which loaded it, so that the record of an earlier run keeps its keys."""
    frames_per_s: int = Field(ge=2, le=30)
    use_imported_detections: bool = False
    detector: Model
    hands: Hands
    keyboards: Keyboards
    poses: Poses | None = None
    activities: dict[Annotated[str, StringConstraints(pattern=ACTIVITY_NAME.pattern)], Activity] = (
        Field(min_length=1)
    )

    @model_validator(mode="after")
    def _has_poses_for_people(self) -> "Pipeline":
        for name, activity in self.activities.items():
            if (activity.classifies == "people") != ("pose" in activity.proposed_by):
                raise ValueError(f"in {name}, only `people` are proposed by `pose`")
            if activity.classifies == "people" and not self.poses:
                raise ValueError(f"{name} is told from poses, so it needs the pipeline `posture`")
        return self

    @property
    def detectors(self) -> dict[str, Model]:
        return {
            "hand": self.hands.detector or self.detector,
            "keyboard": self.keyboards.detector or self.detector,
            "person": self.detector,
        }

    @property
    def all_models(self) -> list[Model]:
        of_poses = (self.poses.estimator, self.poses.second_detector) if self.poses else ()
        classifiers = (each.classifier for each in self.activities.values())
        return [*self.detectors.values(), *of_poses, *classifiers]

    def downloads(self, root: Path) -> list[str]:
        used = {model.weights for model in self.all_models}
        return [name for name in DOWNLOADS if kept_at(root, name) in used]

    @cached_property
    def pose_result(self) -> PoseResult | None:
        if not self.poses:
            return None
        models = self.poses.estimator.id, self.poses.second_detector.id
        rates = self.hands.detect_every_s, self.frames_per_s
        key = digest(self.analysis_version, self.detector.id, *rates, models)
        return PoseResult(key=f"poses-{key}", room=self.poses.room)

    @property
    def is_heavy(self) -> bool:
        return any(
            model.use == FASTER_RCNN if model.heavy is None else model.heavy
            for model in self.all_models
        )

    @property
    def classifies_regions(self) -> bool:
        return any(activity.classifies == "regions" for activity in self.activities.values())

    @cached_property
    def detections_key(self) -> str:
        return "detections-" + digest(
            self.analysis_version,
            [model.id for model in self.detectors.values()],
            [each.model_dump(exclude={"detector"}) for each in (self.hands, self.keyboards)],
        )

    def results_from(self, given: Given) -> dict[str, Result]:
        """`results`, with keys that end in a mark of what else they were made from."""
        if given.regions is None and given.detections is None:
            return self.results
        marked = {}
        for name, result in self.results.items():
            uses_regions = self.activities[name].classifies == "regions"
            keys = {
                "detections_key": result.detections_key + given.detections_mark,
                "scores_key": result.scores_key
                + given.detections_mark
                + given.regions_mark * uses_regions,
            }
            marked[name] = result.model_copy(update=keys)
        return marked

    @cached_property
    def results(self) -> dict[str, Result]:
        """Episode rules are not in the keys: changing them decodes nothing."""
        return {
            name: Result(
                detections_key=self.detections_key,
                scores_key="scores-"
                + digest(
                    self.detections_key,
                    self.frames_per_s,
                    sorted(activity.proposed_by),
                    activity.classifies,
                    activity.classifier.id,
                    *(
                        [own.key]
                        if activity.classifies == "people" and (own := self.pose_result)
                        else []
                    ),
                ),
                of_people=activity.classifies == "people",
                model_id=activity.classifier.id,
                rules=activity.episodes,
            )
            for name, activity in self.activities.items()
        }
