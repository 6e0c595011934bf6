"""Sets of half-open time spans, as sorted lists of `(start_s, end_s)`."""

from collections.abc import Iterable

Span = tuple[float, float]


def union(spans: Iterable[Span], bridge_s: float = 0) -> list[Span]:
    """Spans that overlap, touch or lie at most `bridge_s` apart become one. Empty ones go."""
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[1] > span[0]):
        if merged and start <= merged[-1][1] + bridge_s:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def intersect(first: Iterable[Span], second: Iterable[Span]) -> list[Span]:
    a, b = union(first), union(second)
    shared, i, j = [], 0, 0
    while i < len(a) and j < len(b):
        start, end = max(a[i][0], b[j][0]), min(a[i][1], b[j][1])
        if start < end:
            shared.append((start, end))
        i, j = (i + 1, j) if a[i][1] <= b[j][1] else (i, j + 1)
    return shared


def subtract(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    edges = [float("-inf"), *(edge for span in union(removed) for edge in span), float("inf")]
    return intersect(spans, zip(edges[::2], edges[1::2], strict=True))


def total_s(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in union(spans))
