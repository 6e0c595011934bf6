"""Which processor the job on this thread runs its networks on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_DEVICE = ContextVar("device", default="cpu")


def current_device() -> str:
    """`cpu`, or on a GPU worker `cuda`."""
    return _DEVICE.get()


@contextmanager
def on_device(device: str) -> Iterator[None]:
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)
