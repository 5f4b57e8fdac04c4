import pickle
from fractions import Fraction

import numpy
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from perfsuite import Summary

NUMBERS = st.lists(st.integers(-(2**70), 2**70) | st.floats(-1e300, 1e300))


def test_the_median_is_the_upper_middle_value():
    assert repr(Summary([4, 1, 3, 2])) == "Summary(count=4, total=10, median=3, average=2.5, min=1, max=4)"


def test_with_no_numbers_every_figure_is_zero():
    assert set(Summary().to_dict().values()) == {0}


@given(NUMBERS.filter(len))
@example([1e100, 1.0, -1e100])
@example([1e308, 1e308, -1e308])
@example([2**53 + 1, 0.5, -(2**53)])
def test_figures_are_exact(values):
    summary, kind = Summary(values), int if all(type(value) is int for value in values) else float
    assert summary.total == kind(sum(map(Fraction, values)))
    expected = (min(values), sorted(values)[len(values) // 2], max(values))
    assert (summary.min, summary.median, summary.max) == tuple(map(kind, expected))


@given(st.lists(NUMBERS), st.randoms())
def test_no_order_of_merging_shows_in_the_result(shares, random):
    whole = Summary(value for share in [*shares, [0, -0.0, 0.0]] for value in share)
    parts = [pickle.loads(pickle.dumps(Summary(share))) for share in [*shares, [0.0], [-0.0], [0]]]
    random.shuffle(parts)
    merged = sum(parts, Summary())
    assert merged == whole
    assert repr(merged) == repr(whole)


def test_merge_changes_the_summary_and_plus_does_not():
    left, right = Summary([1]), Summary([2])
    assert ((left + right).total, left.total) == (3, 1)
    assert left.merge(right) is left
    left.add(4)
    assert (left.total, right.total, left.merge(left).total) == (7, 2, 14)


def test_numpy_numbers_become_plain_ones():
    assert type(Summary(numpy.arange(3)).total) is int
    assert Summary(numpy.ones(3, "float32")).total == 3.0


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "1", None])
def test_what_is_no_finite_number_is_refused(value):
    with pytest.raises((TypeError, ValueError), match="a Summary takes"):
        Summary([1, value])
