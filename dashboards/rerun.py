"""Bringing one session up to date from the dashboard."""

import subprocess
import sys
from collections import defaultdict

from aolme_lake.engine.editor import Editor
from aolme_lake.engine.pipeline import DEFAULT
from aolme_lake.errors import AolmeError
from aolme_lake.lake.store import Store


class Rerun:
    def __init__(self, store: Store, editor: Editor) -> None:
        self._store, self._editor = store, editor

    def __call__(self, session: str) -> None:
        """Analysed video is not decoded again. The rest goes to `aolme run`, in its own process."""
        self._editor.republish(session)
        paths = defaultdict(list)
        for video in self._editor.unanalysed(session):
            paths[video.pipeline or DEFAULT, video.models].append(str(video.file.path))
        for (pipeline, models), own in paths.items():
            options = [f"--lake={self._store.root}", f"--pipeline={pipeline}"]
            options += [f"--model={name}" for name in models]
            command = [sys.executable, "-P", "-m", "aolme_lake", "run", *options, *own]
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
            if done.returncode:
                faults = [
                    line
                    for line in done.stderr.splitlines()
                    if line.startswith(("Problem", "Error"))
                ]
                raise AolmeError(" ".join(faults) or "The run was stopped. Rerun to go on.")
