"""From a session's checkpoints and imports to its tables. `publish.py` leads the way."""
