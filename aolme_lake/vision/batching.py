"""One card shared by a worker's threads: what they ask while it is busy becomes its next batch."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_IN_A_BATCH = 32


class Batcher(Generic[Item, Answer]):
    """`run` raises `too_large` when the card's memory is full. That halves all later batches.

    An item that does not fit even alone is given to `run_elsewhere`.
    """

    def __init__(
        self,
        run: Callable[[list[Item]], list[Answer]],
        too_large: type[Exception],
        run_elsewhere: Callable[[Item], Answer],
    ) -> None:
        self._run, self._too_large, self._run_elsewhere = run, too_large, run_elsewhere
        self._waiting: list[tuple[Hashable, Item, Future[Answer]]] = []
        self._waiting_lock, self._card = threading.Lock(), threading.Lock()
        self.most = MOST_IN_A_BATCH

    def __call__(self, item: Item, shape: Hashable) -> Answer:
        """Only items of one `shape` share a batch."""
        answer = Future[Answer]()
        with self._waiting_lock:
            self._waiting.append((shape, item, answer))
        with self._card:
            while not answer.done():
                self._run_waiting(shape)
        return answer.result()

    def _run_waiting(self, shape: Hashable) -> None:
        with self._waiting_lock:
            batch = [(item, answer) for own, item, answer in self._waiting if own == shape]
        items, answers = map(list, zip(*batch[: self.most], strict=True))
        try:
            for answer, result in zip(answers, self._results(items), strict=False):
                answer.set_result(result)
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)
        with self._waiting_lock:
            self._waiting = [each for each in self._waiting if not each[2].done()]

    def _results(self, items: list[Item]) -> list[Answer]:
        """None at all if the batch must be smaller."""
        try:
            return self._run(items)
        except self._too_large:
            self.most = max(len(items) // 2, 1)
        # Outside the handler, whose traceback still holds the batch's memory.
        return [self._run_elsewhere(items[0])] if len(items) == 1 else []
