"""Errors that a user can act on. Each message names the file, the cause and the remedy."""


class AolmeError(Exception):
    """The call itself cannot be carried out."""


class InputError(AolmeError):
    """One input file is unusable. A run reports it and goes on with the others."""
