"""The lake while one command changes it: its catalogue, imports and tables, kept in step."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from aolme_lake.cluster.stages import stage
from aolme_lake.corpus.names import Session, parse_name
from aolme_lake.engine.catalogue import Catalogue
from aolme_lake.engine.declared import Declared
from aolme_lake.engine.erasing import erase
from aolme_lake.engine.fitting_states import TooFewPoses, fit_and_store, needs_states
from aolme_lake.engine.importing import Importer
from aolme_lake.engine.report import Report, quietly
from aolme_lake.engine.upgrade import upgrade
from aolme_lake.errors import Stopped
from aolme_lake.lake.files import drive_faults_explained
from aolme_lake.lake.ledger import Import, Ledger
from aolme_lake.lake.records import SessionRecord, load_records
from aolme_lake.lake.run_log import RunLog
from aolme_lake.lake.store import Store
from aolme_lake.lake.tidying import SPARE_DAYS, tidy
from aolme_lake.posture.states import StateSettings
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.publish import publish, publish_lake_tables

WRITER = "writer"
OnStep = Callable[[int, int], None]
"""Called with the number of steps done, and the number in all."""


class Writer:
    def __init__(self, store: Store, log: RunLog) -> None:
        self.store, self.log, self.report = store, log, Report()
        self.catalogue = Catalogue(load_records(store.root))
        self.ledger = Ledger(store.root)
        self.is_unattended = False
        """Whether a session that cannot be published is only reported, so that the rest go on."""
        self.entered = Entered(self.ledger, self.catalogue.records.values())

    def take_in(
        self,
        files: Mapping[Path, bool],
        declared: Declared | None = None,
        on_file: OnStep = quietly,
    ) -> None:
        """Import these files, and join all imports to the videos as they now are.

        `declared` is None for the files that a run finds beside its videos.
        """
        importer = Importer(self.store.root, self.entered, self.report, declared is None)
        if imports := importer.read(files, declared or Declared(), on_file):
            self.append(imports)
        self.join_up()
        importer.tell_what_was_replaced(self.entered)
        self.report.notes += self._unmatched_notes({source.id for source in imports})

    def append(self, imports: Sequence[Import] = (), removed: Sequence[str] = ()) -> None:
        self.store.flag_unpublished(WRITER)
        with self.store.sole_publisher():
            self.ledger.append(imports, removed)

    def join_up(self) -> None:
        self.ledger.refresh()
        self.entered = Entered(self.ledger, self.catalogue.records.values())
        has_moved = self.catalogue.place(self.entered.locator.placements, self.report)
        if self.ledger.withdrawn:
            self.store.flag_unpublished(WRITER)
            with self.store.sole_publisher():
                self.ledger.refresh()
                erase(self.store, self.catalogue, self.ledger, self.report)
        if has_moved or self.ledger.withdrawn:
            self.entered = Entered(self.ledger, self.catalogue.records.values())

    def tidy(self, spare_days: float = SPARE_DAYS) -> None:
        with self.store.sole_publisher():
            catalogue = self.catalogue
            tidy(
                self.store.root,
                catalogue.records.values(),
                catalogue.first_fingerprints,
                spare_days,
            )

    def publish(self, session: Session) -> None:
        record = self.catalogue.records[session]
        has_run = session in self.catalogue.touched
        with stage("publishing"), self._up_to_date():
            try:
                self.report.notes += publish(self.store, record, self.entered, has_run)
            except Exception as error:
                if not self.is_unattended or isinstance(error, OSError | Stopped):
                    raise
                self.log.line(traceback.format_exc())
                self.report.problems.append(
                    f"{session.name}: its tables could not be built, and stay as they were. {error}"
                )

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        """The dashboard may have stored edits since this command began."""
        with self.store.sole_publisher():
            if self.ledger.refresh():
                self.entered = Entered(self.ledger, self.catalogue.records.values())
            yield

    def publish_all(self, on_session: OnStep = quietly) -> None:
        """Any session may have changed: a roster, or a new video's name, can reach them all."""
        self.store.flag_unpublished(WRITER)
        flags = self.store.unpublished()
        records = self.catalogue.records
        for session in self.entered.by_session:
            records.setdefault(session, SessionRecord(session=session))
        # Emptied sessions go first, so that a renamed video is never counted under both names.
        order = sorted(records, key=lambda session: (bool(records[session].videos), session))
        for done, session in enumerate(order):
            on_session(done, len(order))
            self.publish(session)
        with self._up_to_date():
            publish_lake_tables(self.store, self.entered)
        for who in flags:
            self.store.clear_unpublished(who)

    def fit_first_states(self) -> None:
        """Later sessions get the same states, so that all compare."""
        if needs_states(self.store.root, self.catalogue.records):
            try:
                self.report.notes += self.fit_states(None).attrs["notes"]
            except TooFewPoses as error:
                self.report.notes.append(str(error))

    def fit_states(
        self,
        settings: StateSettings | None,
        chosen: Callable[[Session], bool] = bool,
        name: str | None = None,
    ) -> pd.DataFrame:
        sessions = list(filter(chosen, self.catalogue.records))
        answer = fit_and_store(self.store.root, sessions, settings, name)
        self.entered = Entered(self.ledger, self.catalogue.records.values())
        self.publish_all()
        return answer

    def _unmatched_notes(self, import_ids: set[str]) -> Iterator[str]:
        """A lab name needs no video. Any other may simply be mistyped."""
        unmatched = {
            held.source.path: held.entry.video
            for held in self.entered.held
            if held.source.id in import_ids
            and held.entry.video
            and not parse_name(held.entry.video)
            and not held.is_found
        }
        for path, video in unmatched.items():
            if (count := self.entered.locator.count_named(video)) > 1:
                yield f"{path}: {count} videos are called {video!r}. Name its folder too."
            else:
                yield f"{path}: the lake has no video {video!r} yet. They join up when it comes."


@contextmanager
def writing(store: Store, kind: str, **facts: object) -> Iterator[Writer]:
    """Holds the lake for one command, and leaves a record of it in `runs/` however it ends."""
    with drive_faults_explained(store.root), store.sole_writer():
        upgrade(store)
        writer = Writer(store, RunLog(store.root, kind))
        writer.log.record(**facts)
        try:
            with drive_faults_explained(store.root):
                yield writer
        except BaseException as error:
            facts["stopped_by"] = str(error) or type(error).__name__
            raise
        finally:
            writer.log.record(**facts, report=asdict(writer.report))
            if writer.report.log:
                _close_log(writer, facts.get("stopped_by"))


def _close_log(writer: Writer, stopped_by: object) -> None:
    report = writer.report
    for kind, lines in (("Note", report.notes), ("Problem", report.problems)):
        for line in dict.fromkeys(lines):
            writer.log.line(f"{kind}: {line}")
    for name, seconds in sorted(report.stage_s.items(), key=lambda each: -each[1]):
        writer.log.line(f"Time in the stage {name}: {seconds:.1f} s")
    writer.log.line(f"Stopped: {stopped_by}" if stopped_by else "Finished.")
