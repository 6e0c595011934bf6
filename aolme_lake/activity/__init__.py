"""From boxes to scores, and from scores to each person's episodes."""
