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


class Challenge(_Edit):
    what: Literal["challenge"] = "challenge"
    challenge: Name
    start_s: Seconds
    end_s: Seconds


Edit = Annotated[Verdict | Checked | Keyframe | Rename | Challenge, Field(discriminator="what")]
