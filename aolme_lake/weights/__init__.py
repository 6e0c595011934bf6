"""The starter models. See MODEL_CARD.md."""
