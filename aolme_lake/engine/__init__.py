"""A run: catalogue, plan, analyse on Dask, publish."""
