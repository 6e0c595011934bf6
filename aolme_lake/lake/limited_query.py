"""A stranger's SELECT, in a process of its own, with limits on time, memory and rows."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from aolme_lake.errors import AolmeError
from aolme_lake.lake.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Limits(NamedTuple):
    seconds: float = 20
    memory_mb: int = 2000
    rows: int = 100_000
    answer_mb: int = 50


def limited_select(store: Store, sql: str, limits: Limits) -> tuple["pd.DataFrame", bool]:
    """The rows, and whether there were more."""
    import pandas as pd
    import psutil

    with tempfile.TemporaryDirectory(prefix="aolme-") as scratch:
        job = Path(scratch, "job.json")
        job.write_text(json.dumps([str(store.root), sql, limits]))
        quiet, deadline = subprocess.DEVNULL, time.monotonic() + limits.seconds
        with psutil.Popen([sys.executable, "-P", "-m", __name__, scratch], stderr=quiet) as process:
            try:
                while process.poll() is None:
                    if time.monotonic() > deadline:
                        raise AolmeError(
                            f"The query was stopped after {limits.seconds:g} s. Narrow it."
                        )
                    if process.memory_info().rss > limits.memory_mb * 1e6:
                        raise AolmeError(f"The query needed over {limits.memory_mb} MB. Narrow it.")
                    time.sleep(0.01)
            except psutil.NoSuchProcess:
                pass
            finally:
                if process.poll() is None:
                    process.kill()
        if (failure := job.with_name("failure")).exists() or process.returncode:
            raise AolmeError(
                failure.read_text("utf-8") if failure.exists() else "The query crashed."
            )
        rows = pd.read_feather(job.with_name("rows"))
    return rows.head(limits.rows), len(rows) > limits.rows


def _answer(scratch: Path) -> None:
    from aolme_lake.lake.query import select

    root, sql, limits = json.loads((scratch / "job.json").read_text())
    limits = Limits(*limits)
    try:
        rows = select(Store.open(Path(root)), sql, None, limits.rows + 1, limits.memory_mb // 2)
        # Lists, structs and the like are shown as text.
        odd = [name for name, kind in rows.dtypes.items() if kind == "object" or kind.kind == "m"]
        rows = rows.astype(dict.fromkeys(odd, "str"))
        if rows.memory_usage(deep=True).sum() > limits.answer_mb * 1e6:
            raise AolmeError(f"The answer is larger than {limits.answer_mb} MB. Ask for less.")
        rows.to_feather(scratch / "rows")
    except AolmeError as error:
        (scratch / "failure").write_text(str(error), "utf-8")


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
