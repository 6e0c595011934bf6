"""Measurements of accuracy and speed. docs/performance.md gives the commands and the figures."""
