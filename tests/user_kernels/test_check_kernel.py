"""Each planted fault is found, and blamed on the right law."""

import random
import threading
from fractions import Fraction

import pytest

from perfsuite import GroupedKernel, InputError, Kernel, KernelError, run
from perfsuite.testing import check_kernel

RECORDS = [{"n": n, "x": 1 / (n + 3), "group": f"g{n % 7}"} for n in range(50)]


class Sum(Kernel):
    def fold(self, records):
        return sum(record["n"] for record in records)

    def merge(self, left, right):
        return left + right


class OffByOne(Sum):
    def fold(self, records):
        return 1 + super().fold(records)


class Listing(Sum):
    def fold(self, records):
        return [record["n"] for record in records]


class Concatenating(Sum):
    def fold(self, records):
        return sorted(record["n"] for record in records)


class Averaging(Sum):
    def merge(self, left, right):
        return Fraction(left + right, 2) if left and right else left + right


class CountingDistinct(Sum):
    def fold(self, records):
        return len({record["group"] for record in records})


class KeepingCount(Sum):
    seen = 0

    def fold(self, records):
        self.seen += sum(1 for _ in records)
        return 0

    def finish(self, state):
        return self.seen


class Gambling(Sum):
    def fold(self, records):
        return sum(random.getrandbits(40) for _ in records)


class Lazy(Sum):
    def fold(self, records):
        return (record for record in records)


class Locked(Sum):
    def __init__(self):
        self.lock = threading.Lock()


class Opaque(Sum):
    def finish(self, state):
        return {"total": object()}


class FloatSum(Sum):
    def fold(self, records):
        total = 0.0
        for record in records:  # `sum` compensates for rounding from Python 3.12 on
            total += record["x"]
        return total


class Largest(GroupedKernel):
    def key(self, record):
        return record["group"]

    def value(self, record):
        return record.pop("n")

    def fold(self, groups):
        return {key: max(values) for key, values in groups}

    def merge(self, left, right):
        left.update(right)
        return left


class TakingTheFirst(Largest):
    def fold(self, groups):
        return {key: values[0] for key, values in groups}


class ListKeyed(Largest):
    def key(self, record):
        return [record["group"]]


class FirstByPosition(Kernel):
    def fold(self, records):
        return sorted((place, record["n"]) for place, record in records.with_positions())[:1]

    def merge(self, left, right):
        return sorted(left + right)[:1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kernel", "law"),
    [
        (OffByOne, "identity"),
        (Listing, "order"),
        (Concatenating, "commutativity"),
        (Averaging, "(associativity|splitting)"),
        (CountingDistinct, "splitting"),
        (KeepingCount, "purity"),
        (Gambling, "purity"),
        (Lazy, "pickling"),
        (Locked, "pickling"),
        (Opaque, "JSON"),
        (TakingTheFirst, "order"),
        (ListKeyed, "keys"),
    ],
)
def test_the_broken_law_is_named(kernel, law, seed):
    with pytest.raises(AssertionError, match=f"{kernel.__name__} breaks the law of {law}:") as caught:
        check_kernel(kernel(), RECORDS, seed=seed)
    assert isinstance(caught.value, KernelError)


@pytest.mark.parametrize("kernel", [Sum, Largest, FirstByPosition])
def test_a_lawful_kernel_passes_and_the_records_are_untouched(kernel):
    check_kernel(kernel, iter(RECORDS))
    assert RECORDS[5]["n"] == 5


def test_rounding_fails_with_advice_unless_it_is_tolerated():
    with pytest.raises(AssertionError, match="Float sums depend on their order"):
        check_kernel(FloatSum(), RECORDS)
    check_kernel(FloatSum(), RECORDS, tolerance=1e-12)


def test_a_fold_that_cannot_take_an_empty_share_is_shown():
    class Greatest(Sum):
        def fold(self, records):
            return max(record["n"] for record in records)

    with pytest.raises(KernelError, match=r"(?s)ValueError while folding 0 records.*return max\("):
        check_kernel(Greatest(), RECORDS)


def test_records_can_come_from_files(numbers):
    check_kernel(FirstByPosition(), inputs=numbers)
    with pytest.raises(AssertionError, match="law of order"):
        check_kernel(Listing(), inputs=numbers)


@pytest.mark.parametrize("records", [None, [], "trace.json"])
def test_a_check_that_could_not_fail_is_refused(records):
    with pytest.raises(InputError):
        check_kernel(Sum(), records)


class NeedingARecord(Kernel):
    def fold(self, records):
        return max(records)

    def merge(self, left, right):
        return max(left, right)


class TwoPasses(Kernel):
    def fold(self, records):
        return sum(records), sum(1 for _ in records)

    def merge(self, left, right):
        return left[0] + right[0], left[1] + right[1]


@pytest.mark.parametrize(
    ("kernel", "message"), [(NeedingARecord, r"identity.*max\(records"), (TwoPasses, "one pass")]
)
def test_what_works_on_a_full_list_alone_breaks_a_law(kernel, message):
    with pytest.raises(AssertionError, match=f"(?s)law of {message}"):
        check_kernel(kernel, [1, 2, 3])


def test_records_and_paths_in_the_wrong_place_get_a_message():
    for records, message in [(5, "records or inputs"), ([1, (n for n in "a")], "does not pickle")]:
        with pytest.raises(InputError, match=message):
            check_kernel(NeedingARecord, records)
    for inputs in (None, [{"n": 1}]):
        with pytest.raises(InputError, match="is no path"):
            run(NeedingARecord, inputs)
