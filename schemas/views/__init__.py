"""Views over the stored tables."""
