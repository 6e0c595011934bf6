"""Who and what was withdrawn. This one file keeps their names, and only to keep them out."""

from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, ValidationError

from aolme_lake.corpus.names import Session
from aolme_lake.corpus.people import RosterRow
from aolme_lake.errors import AolmeError
from aolme_lake.lake.models import StoredModel
from aolme_lake.lake.records import SessionRecord

NO_PICTURES = "Someone in this group is withdrawn, so the lake makes no pictures or clips of it."


class WithdrawnPerson(BaseModel):
    known_as: list[tuple[Session, str]] = []
    """Each name, with a session of the group in which it meant them."""
    roster_rows: list[tuple[str, RosterRow]] = []
    """With the import that each came in. They still tell this person from a namesake."""


class Withdrawals(BaseModel):
    sessions: list[SessionRecord] = []
    """With their files, which are known by their content under any name."""
    people: dict[str, WithdrawnPerson] = {}
    """By the name that stands in for theirs, such as `withdrawn-1`."""
    rewrites: int = 0
    """Grows whenever the ledger's pages are rewritten, so that its readers load them again."""

    def __bool__(self) -> bool:
        return bool(self.sessions or self.people)

    def has_session(self, session: Session | None) -> bool:
        return any(record.session == session for record in self.sessions)

    def may_show_someone(self, name: str, besides: Collection[str] = ()) -> bool:
        """Whether the session or video of this name is of a withdrawn person's group."""
        return any(
            f"{name}-".startswith(f"{session.group_name}-")
            for stand_in, person in self.people.items()
            if stand_in not in besides
            for session, _ in person.known_as
        )

    def sessions_in(self, model: StoredModel) -> list[str]:
        """Those of a model's sessions in which it saw what is now withdrawn."""
        whole, without = {own.session.name for own in self.sessions}, model.data.get("without", ())
        return sorted(n for n in model.sessions if n in whole or self.may_show_someone(n, without))


def withdrawals_file(root: Path) -> Path:
    return root / "inputs" / "withdrawn.json"


def load_withdrawals(root: Path) -> Withdrawals:
    try:
        return Withdrawals.model_validate_json(withdrawals_file(root).read_bytes())
    except FileNotFoundError:
        return Withdrawals()
    except ValidationError:
        raise AolmeError(
            f"{withdrawals_file(root)} is damaged. Restore it from a backup."
        ) from None
