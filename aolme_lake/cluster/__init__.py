"""Dask: finding workers, checking them, and feeding them jobs that may crash or hang."""
