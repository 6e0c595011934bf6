"""What a person can say in the dashboard. Each edit is stored once, and later ones lie on top."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
)

Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, pattern=r"^[^\x00-\x1f]+$", min_length=1, max_length=100
    ),
]
Seconds = Annotated[FiniteFloat, Field(ge=0)]
Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Edit(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_serializer(mode="wrap")
    def _with_tag(self, serialise: SerializerFunctionWrapHandler) -> dict[str, object]:
        """The ledger leaves defaults out, but needs this one to read the edit back."""
        return {**serialise(self), "what": vars(self)["what"]}


class Verdict(_Edit):
    what: Literal["verdict"] = "verdict"
    person: Name
    activity: Name
    is_active: bool
    start_s: Seconds
    end_s: Seconds
    box: Box | None = None
    """Finds the person again if their seat gets another number or a name."""


class Checked(_Edit):
    """A span that was coded exhaustively."""

    what: Literal["checked"] = "checked"
    activity: Name
    start_s: Seconds
    end_s: Seconds


class Keyframe(_Edit):
    """Where a person is from this moment onwards, through the session's later parts too."""

    what: Literal["keyframe"] = "keyframe"
    person: Name
    time_s: Seconds
    box: Box | None = None
    """None where they leave the view."""
    glides: bool = True
    """Whether the box moves here evenly from the keyframe before, or jumps."""


class Rename(_Edit):
    """A region's name, for the whole session."""

    what: Literal["rename"] = "rename"
    person: Name
    new_name: Name


class Confirmed(_Edit):
    """The drawn regions are right at this moment, whatever moved before it."""

    what: Literal["confirmed"] = "confirmed"
    time_s: Seconds


class SeatAt(BaseModel):
    """An automatic seat, by where it is at one moment. Its number may change."""

    part: int
    time_s: Seconds
    across: FiniteFloat
    down: FiniteFloat
    """Its middle, in shares of the frame."""


class SeatChoice(_Edit):
    """A seat gets a name, joins another, or is split in two."""

    what: Literal["name_seat", "merge_seats", "split_seat", "split_seat_in_time"]
    seat: SeatAt
    new_name: Name | None = None
    other: SeatAt | None = None
    time_s: Seconds = 0
    """For a split in time: when, in this edit's video."""


class Challenge(_Edit):
    what: Literal["challenge"] = "challenge"
    challenge: Name
    start_s: Seconds
    end_s: Seconds


class Audited(BaseModel):
    """One person, as they were when an audit was drawn."""

    person: Name
    sizes: dict[str, int]
    """Their windows in each stratum."""
    observed_s: Seconds
    part: int
    time_s: Seconds
    box: Box
    """Their region at that moment of that part, by which a renamed seat is found again."""


class Audit(_Edit):
    """A random sample of the whole session's windows. It replaces the activity's earlier one."""

    what: Literal["audit"] = "audit"
    activity: Name
    people: list[Audited]
    windows: list[tuple[int, str, int, int]]
    """In the order of judging: the place in `people`, the stratum, the part and the start."""


class AuditVerdict(_Edit):
    """Never a label, so it changes no episode and trains no model."""

    what: Literal["audit_verdict"] = "audit_verdict"
    audit_id: str
    number: int
    is_active: bool | None = None
    """None if the reviewer cannot tell."""


Edit = Annotated[
    Verdict
    | Checked
    | Keyframe
    | Rename
    | Challenge
    | Confirmed
    | SeatChoice
    | Audit
    | AuditVerdict,
    Field(discriminator="what"),
]
