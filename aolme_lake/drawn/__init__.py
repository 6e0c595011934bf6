"""Drawn lessons with known truth."""
