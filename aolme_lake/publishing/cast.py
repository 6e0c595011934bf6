"""Who is in a session, and whether its labels and its regions speak of the same people."""

from collections import defaultdict
from collections.abc import Iterable

from aolme_lake.corpus.people import may_be_one
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.session import SessionInputs


class Cast:
    """Names here are those that the tables show."""

    def __init__(
        self,
        inputs: SessionInputs,
        regions: list[Record],
        labels: list[Record],
        declared: list[Record],
    ) -> None:
        self._inputs = inputs
        self._cameras = {part.video_id: part.camera for part in inputs.parts}
        self._placed = inputs.named_in_regions()
        self._labelled: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._imported: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._declared = {(self._cameras[row["video_id"]], row["activity"]) for row in declared}
        for row in regions:
            self._placed[row["video_id"]].add(row["person"])
        for row in labels:
            if row["person"]:
                self._labelled[row["video_id"], row["activity"]].add(row["person"])
            # A reviewer chose the name with the seats in view, so it cannot be one of theirs.
            if row["person"] and not row["reviewed_at"]:
                self._imported[row["video_id"], row["activity"]].add(row["person"])
        for names in (*self._placed.values(), *self._labelled.values(), *self._imported.values()):
            names -= inputs.withdrawn_names
        self.people = {person.person: person for person in inputs.people.values()}
        seats = set().union(*self._placed.values()) - set(self.people)
        self.people |= {
            name: person for name, person in inputs.identify(seats).items() if name in seats
        }

    def placed(self, camera: int) -> set[str]:
        return set().union(*(self._placed[video] for video in self._videos(camera)))

    def labelled(self, camera: int, activity: str | None = None) -> set[str]:
        return {
            name
            for (video, own), names in self._labelled.items()
            if self._cameras[video] == camera and activity in (None, own)
            for name in names
        }

    def unlinked(self, camera: int, activity: str) -> list[tuple[str, str]]:
        """Each labelled name and placed name that may be one person, who would then count twice."""
        scopes = [
            (self._imported[video, activity], self._placed[video]) for video in self._videos(camera)
        ]
        scopes.append((set().union(*(names for names, _ in scopes)), self.placed(camera)))
        return sorted(
            {
                (one, other)
                for labelled, placed in scopes
                for one in labelled - placed
                for other in placed - labelled
                if may_be_one(self.people[one], self.people[other])
            }
        )

    def judged(self, camera: int, activity: str) -> list[str]:
        """Everyone who is known to be there, as far as no one is then named twice."""
        names, placed = self.labelled(camera, activity), self.placed(camera)
        if not self.unlinked(camera, activity):
            names |= placed
        others = [self.labelled(camera), placed]
        if (camera, activity) in self._declared:
            # Exhaustive coding leaves no label for those who never did it.
            unseen = [*self._inputs.facilitators, *([] if placed else self._inputs.members)]
            others.append(set(map(self._inputs.shown_name, unseen)) - self._inputs.withdrawn_names)
        for more in others:
            names |= {name for name in more if not self._may_be_among(name, names - more)}
        return sorted(names)

    def _may_be_among(self, name: str, names: Iterable[str]) -> bool:
        return any(may_be_one(self.people[name], self.people[other]) for other in names)

    def _videos(self, camera: int) -> list[str]:
        return [video for video, own in self._cameras.items() if own == camera]
