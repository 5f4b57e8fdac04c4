from collections import Counter

import pytest

import perfsuite


class Peeks(perfsuite.Kernel):
    reads = "text"

    def fold(self, records):
        return Counter([next(iter(records), "")]) + Counter(records)

    def merge(self, left, right):
        return left + right


class ForgetsToReturn(Peeks):
    def merge(self, left, right):
        left.update(right)


@pytest.fixture
def lines(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("x\ny\ny\n")
    return tmp_path


def test_a_look_at_the_first_record_loses_no_other(lines, engine):
    assert perfsuite.run(Peeks(), lines, engine) == {"x": 2, "y": 4}


def test_a_merge_that_returns_nothing_is_named(lines, engine):
    with pytest.raises(perfsuite.KernelError, match="merge returned None"):
        perfsuite.run(ForgetsToReturn(), lines, engine)
