"""What shows results beside the video."""
