"""The time that a job spends in each stage. Each change of stage also shows that it is alive."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Stopwatch:
    def __init__(self) -> None:
        self.spent_s: dict[str, float] = defaultdict(float)
        self.stage, self.since = "other", time.monotonic()

    def switch(self, stage: str) -> str:
        """Returns the stage that has ended."""
        ended, now = self.stage, time.monotonic()
        self.spent_s[ended] += now - self.since
        self.stage, self.since = stage, now
        return ended


_RUNNING: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def timing() -> Iterator[Stopwatch]:
    token = _RUNNING.set(stopwatch := Stopwatch())
    try:
        yield stopwatch
    finally:
        stopwatch.switch("other")
        _RUNNING.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """A stage within another is not counted for both."""
    stopwatch = _RUNNING.get() or Stopwatch()
    outer = stopwatch.switch(name)
    try:
        yield
    finally:
        stopwatch.switch(outer)


def in_stage(name: str, items: Iterator[T]) -> Iterator[T]:
    """Counts the time taken to make each item, which is never None."""
    while True:
        with stage(name):
            item = next(items, None)
        if item is None:
            return
        yield item
