"""The hand paper's search: first each change's range alone, then how often to make them all."""

from collections.abc import Callable, Sequence

from aolme_lake.learning.detector_trial import Augmentation

ANGLES = (1, 2, 4, 8, 16, 32)
RANGES = {
    "shear_degrees": ANGLES,
    "rotation_degrees": ANGLES,
    "translation_px": (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 800),
}
PROBABILITIES = (0, 0.25, 0.5, 0.75, 1)
CLEAR_FALL = 0.02
"""The paper asks for a significant fall in average precision, and gives no number."""


def search_augmentation(validate: Callable[[list[Augmentation]], list[float]]) -> Augmentation:
    """`validate` trains with each, and gives its average precision on the validation pictures."""
    alone = {
        (name, size): Augmentation(0, 0, 0)._replace(**{name: size})
        for name, sizes in RANGES.items()
        for size in sizes
    }
    scores = dict(zip(alone, validate(list(alone.values())), strict=True))
    widest = {
        name: _widest(sizes, [scores[name, size] for size in sizes])
        for name, sizes in RANGES.items()
    }
    together = [Augmentation(**widest, probability=chance) for chance in PROBABILITIES]
    final = validate(together)
    return together[final.index(max(final))]


def _widest(sizes: Sequence[int], scores: list[float]) -> int:
    """The last before the score falls clearly below that of a narrower range."""
    for at in range(1, len(sizes)):
        if scores[at] < max(scores[:at]) - CLEAR_FALL:
            return sizes[at - 1]
    return sizes[-1]
