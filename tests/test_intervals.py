from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.activity.episodes import fill_gaps
from aolme_lake.activity.intervals import intersect, subtract, total_s, union

spans = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=8)


def seconds(spans):
    return {second for start, end in spans for second in range(start, end)}


@given(spans, spans)
def test_span_arithmetic_agrees_with_sets_of_seconds(a, b):
    assert seconds(union(a + b)) == seconds(a) | seconds(b)
    assert seconds(intersect(a, b)) == seconds(a) & seconds(b)
    assert seconds(subtract(a, b)) == seconds(a) - seconds(b)
    assert total_s(a) == len(seconds(a))


@given(spans, st.integers(0, 5))
def test_a_union_leaves_only_gaps_longer_than_the_bridge(a, bridge):
    assert all(after[0] - before[1] > bridge for before, after in pairwise(union(a, bridge)))


@given(spans, spans, st.integers(0, 5))
def test_a_gap_is_filled_exactly_when_it_is_short_and_free(a, taken, most):
    own = union(a)
    gaps = [(before[1], after[0]) for before, after in pairwise(own)]
    free = [gap for gap in gaps if gap[1] - gap[0] <= most and not seconds([gap]) & seconds(taken)]
    assert seconds(fill_gaps(own, most, taken)) == seconds(own + free)
