"""Errors that a user can act on. Each message names the file, the cause and the remedy."""


class AolmeError(Exception):
    """The call itself cannot be carried out."""


class InputError(AolmeError):
    """One input file is unusable. A run reports it and goes on with the others."""


class Stopped(AolmeError):
    """A drive or the cluster has failed. The same call goes on from there once that is mended."""

    def __str__(self) -> str:
        return (
            f"{super().__str__()} Finished work is kept, and the same command goes on from there."
        )
