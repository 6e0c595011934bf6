"""The lake's folder, and the all-or-nothing way in which its files are replaced.

A change is written to `staging/`, which is renamed to `committed/` once it is whole. Its files are
then renamed into place. Whoever next finds `committed/` after a crash finishes that last step.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from aolme_lake.corpus.discover import LAKE_MARKER
from aolme_lake.errors import AolmeError
from aolme_lake.lake.files import require_lake, write_atomically

FORMAT_VERSION = 3
MARKER_CONTENT = json.dumps({"format_version": FORMAT_VERSION}).encode()


class LakeBusy(AolmeError):
    """Another command holds the lake for writing."""


class Store:
    def __init__(self, root: Path, version: int) -> None:
        self.root, self.version = root, version
        self._committed = root / "committed"
        self._generation = root / "generation"

    @classmethod
    def open(cls, root: Path) -> "Store":
        try:
            version = json.loads((root / LAKE_MARKER).read_bytes())["format_version"]
        except (FileNotFoundError, NotADirectoryError):
            raise AolmeError(
                f"There is no lake at {root}. Make one with `aolme run FOLDER` "
                "or `aolme import FOLDER`, or name yours with --lake."
            ) from None
        except (ValueError, KeyError):
            raise AolmeError(
                f"{root / LAKE_MARKER} is damaged. Restore it from a backup."
            ) from None
        if version > FORMAT_VERSION:
            raise AolmeError(
                f"The lake at {root} is of a newer format. Upgrade aolme-lake to open it."
            )
        store = cls(root, version)
        store.settled_generation()
        return store

    @classmethod
    def create(cls, root: Path) -> "Store":
        """Open the lake, making it first if need be."""
        if not (root / LAKE_MARKER).exists():
            names = {path.name for path in root.glob("[!.]*")}
            # Another command may be making the same lake just now.
            if root.is_file() or (names and not (root / LAKE_MARKER).exists()):
                raise AolmeError(
                    f"{root} holds other files and is not a lake. "
                    "Name a new or empty folder with --lake."
                )
            root.mkdir(parents=True, exist_ok=True)
            # File names carry real names, so other users of the machine are kept out.
            root.chmod(root.stat().st_mode & ~0o007)
            write_atomically(root / LAKE_MARKER, MARKER_CONTENT)
        return cls.open(root)

    def is_behind(self) -> bool:
        return self.version < FORMAT_VERSION or bool(self.unpublished())

    def unpublished(self) -> list[str]:
        """Who has written to the ledger and may not yet have brought the tables up to date."""
        return [path.name for path in self.root.glob("unpublished/*")]

    def flag_unpublished(self, who: str) -> None:
        (self.root / "unpublished").mkdir(exist_ok=True)
        (self.root / "unpublished" / who).touch()

    def clear_unpublished(self, who: str) -> None:
        (self.root / "unpublished" / who).unlink(missing_ok=True)

    def sole_publisher(self) -> FileLock:
        """Held from reading the ledger to committing, so that no one publishes an older state."""
        require_lake(self.root)
        return FileLock(self.root / "ledger.lock")

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        try:
            held = FileLock(self.root / "writer.lock").acquire(blocking=False)
        except Timeout:
            raise LakeBusy(
                f"Another run or import is writing to {self.root}. Wait for it, or stop it."
            ) from None
        with held:
            yield

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """No one else commits while this is held."""
        require_lake(self.root)
        with FileLock(self.root / "publish.lock"):
            self._finish_commit()
            yield

    def commit(self, changes: Mapping[Path, bytes | None]) -> None:
        """Replace these files in order, or remove those given None. Paths are within the lake."""
        with self.unchanging():
            staging = self.root / "staging"
            shutil.rmtree(staging, ignore_errors=True)
            plan, changes = [], {**changes, self._generation: uuid.uuid4().hex.encode()}
            # All that takes room is done here, so a full disk cannot stop a commit halfway.
            try:
                for number, (path, content) in enumerate(changes.items()):
                    plan.append((path.relative_to(self.root).as_posix(), content is not None))
                    if content is not None:
                        write_atomically(staging / str(number), content)
                        path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(staging / "plan.json", json.dumps(plan).encode())
            except OSError:
                shutil.rmtree(staging, ignore_errors=True)
                raise
            staging.rename(self._committed)
            self._finish_commit()

    def settled_generation(self) -> bytes:
        """A token that is the same later only if no commit has touched the lake in between."""
        if self._committed.exists():
            with self.unchanging():
                pass
        return self._generation.read_bytes() if self._generation.exists() else b""

    def _finish_commit(self) -> None:
        if not self._committed.exists():
            return
        plan_file = self._committed / "plan.json"
        plan = json.loads(plan_file.read_bytes()) if plan_file.exists() else []
        for number, (name, has_content) in enumerate(plan):
            target, staged = self.root / name, self._committed / str(number)
            if not has_content:
                target.unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs(target.parent)
            elif staged.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(target)
        shutil.rmtree(self._committed)
