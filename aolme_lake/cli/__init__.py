"""The `aolme` command."""
