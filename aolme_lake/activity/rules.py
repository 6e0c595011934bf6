"""The settings that choose an activity's boxes, and turn their scores into episodes."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Sign = Literal["hand", "hand_cluster", "keyboard", "motion", "two_hands", "pose"]
BODY_ACTIONS = (
    "hand_raising", "hand_on_face", "looking_back", "fiddling_with_hair", "phone", "crossing_arms",
)  # fmt: skip
"""Those of the engagement paper's actions that are told from a whole person."""


class ProposalRules(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    proposed_by: tuple[Sign, ...] = Field(min_length=1)
    classifies: Literal["spots", "regions", "people"] = "spots"
    """Those things' own boxes, each drawn region that touches one of them, or each posed person."""


class EpisodeRules(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    smooth_s: float = Field(default=0.0, ge=0, le=30)
    """A box takes the median of the scores at its place, from this long before to after."""
    threshold: float = Field(gt=0, le=1)
    fill_gaps_s: float = Field(ge=0)
    least_length_s: float = Field(ge=0)
    one_person_per: str | None = None
    """The label of an object, such as `keyboard`, that only one person can use at a time."""
    yields_to: tuple[str, ...] = ()
    """Activities that take a person's window from this one by scoring higher."""
