"""Finding and following hands, keyboards and motion in frames."""
