"""The lake on disk: its tables, catalogue and checkpoints, and SQL over them."""
