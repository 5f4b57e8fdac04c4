import math
from random import Random

import pytest

from perfsuite.comparison.ratios import critical_t, paired_ratio, unpaired_ratio
from perfsuite.comparison.runs import Run
from perfsuite.comparison.verdicts import judge
from perfsuite.core.answers import first_difference

SIMULATIONS = 1000
NOISES = {
    "slight": lambda random, trial: random.lognormvariate(0, 0.02),
    "heavy": lambda random, trial: random.lognormvariate(0, 0.4),
    "one-sided": lambda random, trial: 1 + random.expovariate(4),
    "spikes": lambda random, trial: random.lognormvariate(0, 0.03) * (3 if random.random() < 0.1 else 1),
    "drift": lambda random, trial: random.lognormvariate(0, 0.05) * 1.1**trial,
}


def run(label, wall_s):
    return Run(label, "serial", 1, 1, "input", 1, 0.0, 0.0, "", wall_s)


def simulated_verdicts(noise, repeat, slowdown=1.0):
    random = Random(1)
    for _ in range(SIMULATIONS):
        luck = random.lognormvariate(0, 0.01)  # of one start of an engine, for all its trials
        one = [NOISES[noise](random, trial) for trial in range(repeat)]
        other = [NOISES[noise](random, trial + 0.5) * slowdown * luck for trial in range(repeat)]
        yield judge(run("one", one), run("other", other))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("repeat", [2, 3, 10])
def test_equal_engines_seldom_get_a_winner(noise, repeat):
    assert sum(bool(verdict.winner) for verdict in simulated_verdicts(noise, repeat)) <= 0.05 * SIMULATIONS


@pytest.mark.parametrize("noise", ["slight", "drift"])
def test_half_as_slow_again_is_found(noise):
    winners = [verdict.winner for verdict in simulated_verdicts(noise, 10, slowdown=1.5)]
    assert winners.count("one") >= 0.99 * SIMULATIONS


@pytest.mark.parametrize("ratio_of", [paired_ratio, unpaired_ratio])
def test_the_interval_holds_the_true_ratio_99_times_in_100(ratio_of):
    random, held = Random(2), 0
    for _ in range(4000):
        above = [2 * random.lognormvariate(0, 0.3) for _ in range(6)]
        ratio = ratio_of(above, [random.lognormvariate(0, 0.1) for _ in range(6)])
        held += ratio.low < 2 < ratio.high
    assert 0.985 < held / 4000 < 0.996


@pytest.mark.parametrize(
    ("degrees", "tabled"), [(1, 63.657), (2, 9.925), (5, 4.032), (9, 3.250), (120, 2.617)]
)
def test_critical_values_are_those_of_the_t_table(degrees, tabled):
    assert critical_t(degrees) == pytest.approx(tabled, abs=0.001)


def test_a_clear_verdict_gives_the_ratio_and_its_interval():
    # Log ratios of ln 2 and ln 2 +- 0.1: a standard error of 0.1 / sqrt(3), and t = 9.925.
    verdict = judge(run("spark", [2 * math.exp(step) for step in (-0.1, 0, 0.1)]), run("dask", [1, 1, 1]))
    assert str(verdict) == "dask ran 2.00 times as fast as spark (99% interval 1.13 to 3.55)."


@pytest.mark.parametrize(
    ("wall_s", "advice"),
    [
        ([1.2], "one trial cannot show one. Try --repeat 10."),
        ([1.1, 1.2, 1.3], "If that is real, --repeat 10 may show it."),
        ([1.010, 1.011, 1.012], "They are as fast as each other on this input."),
        ([1.0, 1.01, 1.02], "Any difference is under 7%."),
        ([0.5, 1.0, 2.1], "). A larger input or a quieter machine may show one."),
        (
            [1.07, 1.08, 1.09],
            "a led, but not clearly by the 3% that a winner needs. If that is real, --repeat 5 may show it.",
        ),
    ],
)
def test_an_unclear_verdict_says_what_would_settle_it(wall_s, advice):
    verdict = judge(run("a", [1.0] * len(wall_s)), run("b", wall_s))
    assert verdict.winner is None
    assert str(verdict).startswith("No clear difference between a and b")
    assert str(verdict).endswith(advice)


@pytest.mark.parametrize(
    ("left", "right", "place", "values"),
    [
        ({"a": [1, 2], "b": 1}, {"a": [1, 3], "b": 2}, 'result["a"][1]', ("2", "3")),
        ({"a": None}, {}, 'result["a"]', ("null", None)),
        ([1], [1, [2]], "result[1]", (None, "[2]")),
        (10**15, 10**15 + 1, "result", ("1000000000000000", "1000000000000001")),
        (True, 1, "result", ("true", "1")),
        (1e-12, 2e-12, "result", ("1e-12", "2e-12")),
        (10**400, 1.0, "result", ("1" + "0" * 198 + "…", "1.0")),
    ],
)
def test_the_first_difference_is_named(left, right, place, values):
    difference = first_difference(left, right, ("a", "b"), 1e-9)
    assert (difference.place, difference.values) == (place, values)


def test_floats_may_differ_by_the_tolerance():
    assert first_difference([0.1 + 0.2, 1, "NaN"], [0.3, 1.0, "NaN"], ("a", "b"), 1e-9) is None
    assert first_difference(0.1 + 0.2, 0.3, ("a", "b"), 0)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [(0.3, 0.30001, True), (10**6, 10**6 + 1, False), (0.3, 0.6, False), ({"a": 0.3}, {}, False)],
)
def test_only_close_floats_may_differ_by_rounding(one, other, expected):
    assert first_difference(one, other, ("a", "b"), 1e-9).may_be_rounding == expected
