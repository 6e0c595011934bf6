"""Training on a lake's own labels. `train.py` leads the way; the networks are in `training`."""
