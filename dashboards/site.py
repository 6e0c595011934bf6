"""What all visits share: the lake, its editor, and summaries that are slow to work out."""

import threading
import time
from contextlib import suppress
from functools import cached_property

import pandas as pd

from aolme_lake.engine.editor import Editor
from aolme_lake.engine.status import status
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.store import Store

from .proxies import Proxies
from .rerun import Rerun

FRESH_FOR_S = 30
SESSIONS = """
    WITH marked AS (
        SELECT session_key(t) AS key, any_value(session) AS session, max(video_s) / 3600 AS hours,
               bool_or(source IN ('labels', 'both')) AS is_labelled
        FROM session_totals t GROUP BY ALL
    )
    SELECT DISTINCT session, cohort, level, school, group_id, date, hours,
           coalesce(is_labelled, false) AS is_labelled
    FROM videos v JOIN marked ON key = session_key(v) ORDER BY cohort, level, school, group_id, date
"""


class Site:
    def __init__(self, store: Store, link_template: str | None) -> None:
        self.store, self.link_template = store, link_template
        self.proxies = Proxies(store.root)
        self._lock = threading.Lock()
        self._sessions: tuple[bytes, pd.DataFrame] | None = None
        self._status: tuple[bytes, float, pd.DataFrame] | None = None

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.store)

    @cached_property
    def rerun(self) -> Rerun:
        return Rerun(self.store, self.editor)

    def generation(self) -> bytes:
        return self.store.settled_generation()

    def sessions(self) -> pd.DataFrame:
        """A row for each session that has a video, found or only named."""
        generation = self.generation()
        if not self._sessions or self._sessions[0] != generation:
            self._sessions = generation, select_all(self.store, [(SESSIONS, None)], Chosen())[0]
        return self._sessions[1]

    def warm_up(self) -> None:
        """While the browser opens. A fault will be shown by the page that meets it."""
        with suppress(AolmeError):
            self.overview()
            self.editor.refresh()

    def overview(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The sessions, and each video's status. Files change unseen, so that is soon redone."""
        with self._lock:
            generation, now = self.generation(), time.monotonic()
            if (
                not self._status
                or self._status[0] != generation
                or now > self._status[1] + FRESH_FOR_S
            ):
                self._status = generation, now, status(self.store.root, None)
            return self.sessions(), self._status[2]
