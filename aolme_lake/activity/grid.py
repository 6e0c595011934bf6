"""The fixed steps of time that all analysis keeps to."""

BLOCK_S = 60
"""All state resets here, so results do not depend on how a video is cut into chunks."""
SEGMENT_S = 12
"""Hands are projected over this long."""
WINDOW_S = 3
"""A classifier scores this long."""
