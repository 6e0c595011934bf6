"""The networks in torch, and how the starter weights are made. Needs the `train` extra."""
