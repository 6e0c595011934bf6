"""What people entered. It cannot be recomputed, so every version is kept.

Each import, and each step in the dashboard, adds one file to `inputs/ledger/`.
That one rename is what makes it count, so none is ever half made.
Only a withdrawal rewrites these files.
"""

import datetime as dt
import glob
import hashlib
import uuid
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ValidationError

from aolme_lake.errors import AolmeError
from aolme_lake.formats.contents import Entry
from aolme_lake.lake.bulk import in_bulk
from aolme_lake.lake.files import write_atomically
from aolme_lake.lake.parquet import read_table, to_bytes
from aolme_lake.lake.withdrawals import load_withdrawals

EDIT_FORM = "dashboard"


class Import(BaseModel):
    """One file, as it was read at one time, or one step in the dashboard."""

    id: str
    """Equal for two imports that say the same, wherever their files lay."""
    path: Path
    sha256: str
    modified_ns: int
    imported_at: dt.datetime
    form: str
    rows_read: int
    rows_key: str | None = None
    entries: list[Entry]
    is_whole_session: bool = False
    declared_coder: str | None = None
    is_redacted: bool = False
    """Whether a withdrawal has erased some of it, and with that the copy of its file."""

    @classmethod
    def of_edits(cls, entries: list[Entry]) -> "Import":
        return cls(
            id=uuid.uuid4().hex[:16],
            path=Path(EDIT_FORM),
            sha256="",
            modified_ns=0,
            imported_at=dt.datetime.now(dt.UTC),
            form=EDIT_FORM,
            rows_read=len(entries),
            entries=entries,
        )


class Page(BaseModel):
    imports: tuple[Import, ...] = ()
    removed: tuple[str, ...] = ()
    """The ids of earlier imports that no longer count."""

    def to_bytes(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root, self._inputs = root, root / "inputs"
        self._pages_folder = self._inputs / "ledger"
        self.withdrawn = load_withdrawals(root)
        self._forget()
        self.refresh()

    def _forget(self) -> None:
        self.history: list[Import] = []
        """Every import, oldest first."""
        self._removed_at: dict[str, int] = {}
        """By id, how long the history was then. The same may be imported again later."""
        self._pages: list[tuple[bytes, Page]] = []
        self._known_files: set[tuple[Path, int]] = set()
        self._known_contents: set[str] = set()
        # Not a method, or the cycle would keep a used ledger in memory.
        self._rows_by_entry = lru_cache(64)(partial(_rows_by_entry, self._inputs))

    @property
    def imports(self) -> list[Import]:
        """Those that were not removed."""
        return [own for at, own in enumerate(self.history) if self._removed_at.get(own.id, 0) <= at]

    @in_bulk()
    def refresh(self) -> bool:
        """Read the pages that others have added. Returns whether there were any."""
        withdrawn, parsed = load_withdrawals(self.root), {}
        if is_rewritten := withdrawn.rewrites != self.withdrawn.rewrites:
            # Most pages are as they were, and parsing is the main cost.
            self.withdrawn, parsed = withdrawn, dict(self._pages)
            self._forget()
        known = self.pages
        while (path := self._page_file(self.pages + 1)).exists():
            content = path.read_bytes()
            self._take(content, parsed.get(content) or _parse(path, content))
        if (
            not known
            and len(glob.glob("[0-9]*.json", root_dir=path.parent)) > self.pages  # noqa: PTH207
            and not path.exists()
        ):
            raise AolmeError(f"{path} is missing. Restore it from a backup.")
        return is_rewritten or self.pages > known

    @property
    def pages(self) -> int:
        return len(self._pages)

    def rewritten(self, change: Callable[[Import], Import]) -> dict[Path, bytes]:
        """The new contents of the pages that this would change."""
        return {
            self._page_file(number): Page(imports=imports, removed=page.removed).to_bytes()
            for number, (_, page) in enumerate(self._pages, 1)
            if (imports := tuple(map(change, page.imports))) != page.imports
        }

    def _page_file(self, number: int) -> Path:
        return self._pages_folder / f"{number:08}.json"

    def _take(self, content: bytes, page: Page) -> None:
        self._removed_at |= dict.fromkeys(page.removed, len(self.history))
        self.history += page.imports
        files = [each for each in page.imports if each.form != EDIT_FORM]
        self._known_files |= {(each.path, each.modified_ns) for each in files}
        self._known_contents |= {each.sha256 for each in files}
        self._pages.append((content, page))

    def append(self, imports: Sequence[Import] = (), removed: Sequence[str] = ()) -> None:
        """The caller must be the lake's sole publisher."""
        self.refresh()
        page = Page(imports=tuple(imports), removed=tuple(removed))
        write_atomically(self._page_file(self.pages + 1), content := page.to_bytes())
        self._take(content, page)

    def is_unread(self, path: Path) -> bool:
        """Whether the file holds something that was never imported. One that is gone does not."""
        try:
            if (path, path.stat().st_mtime_ns) in self._known_files:
                return False
            return sha256_of(path.read_bytes()) not in self._known_contents
        except OSError:
            return False

    def keep_original(self, name: str, content: bytes) -> None:
        _keep(self._inputs / "originals" / sha256_of(content)[:20] / name, content)

    def keep_rows(self, rows: pd.DataFrame) -> str:
        """Returns the key that loads them."""
        content = to_bytes(pa.Table.from_pandas(rows, preserve_index=False, nthreads=1))
        key = sha256_of(pd.util.hash_pandas_object(rows, index=False).to_numpy().tobytes())[:20]
        _keep(self._inputs / "rows" / f"{key}.parquet", content)
        return key

    def rows(self, source: Import, entry_number: int) -> pd.DataFrame | None:
        return self._rows_by_entry(source.rows_key).get(entry_number) if source.rows_key else None

    def all_rows(self, key: str) -> pd.DataFrame:
        return _all_rows(self._inputs, key)


def _all_rows(inputs: Path, key: str) -> pd.DataFrame:
    return read_table(inputs / "rows" / f"{key}.parquet").to_pandas(use_threads=False)


def _rows_by_entry(inputs: Path, key: str) -> dict[object, pd.DataFrame]:
    return dict(iter(_all_rows(inputs, key).groupby("entry")))


def _parse(path: Path, content: bytes) -> Page:
    try:
        return Page.model_validate_json(content)
    except ValidationError:
        raise AolmeError(f"{path} is damaged. Restore it from a backup.") from None


def _keep(path: Path, content: bytes) -> None:
    if not path.exists():
        write_atomically(path, content)
