"""The error rates of trials that stop when they know, by seeded simulation."""

import math
from random import Random

import pytest

from perfsuite import InputError
from perfsuite.comparison.ratios import paired_ratio
from perfsuite.core.units import parse_duration_s
from tests.comparison.simulation import modelled, simulate, winners

SIMULATIONS = 200
ENGINE = (2.0, 1.0, 0.0)


def slowed(times):
    return (2.0, times, 0.0)


def launch_trials(conclusions):
    return conclusions.contests[0].launch_trials


@pytest.mark.parametrize(("limit_s", "luck"), [(20, 0.01), (20, 0.04), (20, 0.1), (40, 0.06), (120, 0.1)])
@pytest.mark.parametrize("noise", [0.005, 0.1])
def test_the_luck_of_a_launch_seldom_makes_a_winner(luck, noise, limit_s):
    """The short limits allow only two or three launches, which can agree by chance."""
    launch = modelled(Random(1), [ENGINE, ENGINE], noise, luck)
    found = [winners(simulate(launch, limit_s=limit_s)[0]) for _ in range(SIMULATIONS)]
    assert sum(map(bool, found)) <= 0.05 * SIMULATIONS


def test_the_range_holds_the_true_ratio_wherever_the_trials_stop():
    launch, held = modelled(Random(1), [ENGINE, slowed(1.6)], noise=0.02, luck=0.08), 0
    for _ in range(SIMULATIONS):
        [(_, verdict)] = simulate(launch)[0].verdicts()
        held += verdict.ratio.low < 1.6 < verdict.ratio.high
    assert held >= 0.95 * SIMULATIONS


def test_two_unlike_launches_leave_no_doubt_of_a_tenfold_lead():
    ratio = paired_ratio([9.0] * 5 + [11.0] * 5, [1.0] * 10, [5, 5], confidence=0.999)
    assert 4 < ratio.low < 9


def test_two_launches_that_agree_by_chance_are_no_surer_than_their_trials():
    """Each has the log ratios 0.06 and 0.06 +- 0.1: a standard error of 0.1 / sqrt(6), and t = 2.776."""
    above = [math.exp(0.06 + step) for step in (-0.1, 0, 0.1)] * 2
    ratio = paired_ratio(above, [1.0] * 6, [3, 3], confidence=0.95)
    assert math.log(ratio.low) == pytest.approx(0.06 - 2.776 * 0.1 / math.sqrt(6), abs=1e-4)


def test_one_spike_in_a_launch_does_not_hide_a_lead():
    ratio = paired_ratio([1.09, 1.1, 1.1, 1.11, 3.0] * 3, [1.0] * 15, [5, 5, 5], confidence=0.97)
    assert 1.08 < ratio.low < ratio.high < 1.13


def test_one_launch_would_be_fooled_by_that_luck():
    launch = modelled(Random(1), [ENGINE, ENGINE], noise=0.005, luck=0.04)
    assert sum(bool(winners(simulate(launch, repeat=10)[0])) for _ in range(100)) > 30


def test_the_confidence_holds_for_many_contenders_and_sizes_together():
    launch = modelled(Random(2), [ENGINE] * 5, noise=0.2, luck=0.0)
    found = [winners(simulate(launch, "abcde", (1, 2, 3), repeat=5)[0]) for _ in range(SIMULATIONS)]
    assert sum(map(bool, found)) <= 0.05 * SIMULATIONS


def test_a_wide_lead_is_settled_by_ten_trials_of_one_launch():
    conclusions, _ = simulate(modelled(Random(3), [(9.0, 0.2, 0), (9.0, 0.4, 0)]))
    assert (winners(conclusions), launch_trials(conclusions)) == (["a"], [10])


@pytest.mark.parametrize(("times", "launches", "expected"), [(1.6, 2, ["a"]), (1.1, 4, ["a"]), (1.0, 4, [])])
def test_a_closer_race_takes_more_launches_and_stops_once_settled(times, launches, expected):
    conclusions, spent_s = simulate(modelled(Random(4), [ENGINE, slowed(times)], 0.01, 0.005), limit_s=600)
    assert (winners(conclusions), len(launch_trials(conclusions))) == (expected, launches)
    assert spent_s < 100


@pytest.mark.parametrize("startup_s", [0.1, 5.0, 60.0])
@pytest.mark.parametrize("sizes", [(1000,), (10, 100, 1000)])
def test_an_open_race_uses_its_time_limit_and_passes_it_only_for_a_second_launch(startup_s, sizes):
    launch = modelled(Random(5), [(startup_s, 0.3, 0.0005)] * 2, noise=0.3)
    conclusions, spent_s = simulate(launch, sizes=sizes, limit_s=60)
    second_start_s = sum(run.launch_startup_s[1] for run in conclusions.contests[0].runs)
    assert 0.6 * 60 < spent_s - (second_start_s if second_start_s > 60 else 0) < 60 + 8
    assert all("--time-limit" in verdict.advice for _, verdict in conclusions.verdicts())


@pytest.mark.parametrize(
    ("trial_s", "noise", "expected"),
    [(1.0, 0.01, [3, 3, 3]), (1.0, 0.3, [3, 3]), (5.0, 0.01, [3, 3])],
    ids=["only luck is in doubt", "the noise leaves it open too", "the trials used the limit"],
)
def test_a_third_launch_may_pass_the_limit_only_to_rule_out_luck(trial_s, noise, expected):
    launch = modelled(Random(1), [(8.0, trial_s, 0), (8.0, 1.1 * trial_s, 0)], noise, luck=0.002)
    assert launch_trials(simulate(launch, limit_s=20)[0]) == expected


def test_only_the_size_that_is_owed_a_third_launch_gets_it():
    launch = modelled(Random(1), [(30.0, 0.1, 0.001), (30.0, 0.1, 0.0011)], noise=0.002, luck=0.002)
    conclusions, _ = simulate(launch, sizes=(500, 5000), limit_s=40)
    assert [len(contest.launch_trials) for contest in conclusions.contests] == [3, 2]


def test_a_pair_behind_a_settled_leader_is_not_told_to_wait_longer():
    def last_verdict(*costs):
        conclusions, _ = simulate(modelled(Random(1), costs), "abc"[-len(costs) :])
        return [verdict for _, verdict in conclusions.verdicts()][-1]

    assert last_verdict(slowed(0.1), ENGINE, slowed(1.2)).advice.endswith("so compare these two alone.")
    assert last_verdict(ENGINE, slowed(1.2)).winner == "b"


def test_too_few_launches_are_named_as_the_cause_and_a_longer_limit_mends_it():
    launch = modelled(Random(1), [(5.0, 1.0, 0), (5.0, 1.15, 0)], noise=0.1, luck=0.02)
    [(_, short)], [(_, longer)] = (simulate(launch, limit_s=limit_s)[0].verdicts() for limit_s in (10, 240))
    assert short.advice == "Only 2 launches fitted, too few for a race this close. Raise --time-limit."
    assert longer.winner == "a"


@pytest.mark.parametrize(("repeat", "expected"), [(None, [3, 3]), (10, [3])])
def test_a_limit_that_is_too_short_still_gives_three_trials(repeat, expected):
    conclusions, _ = simulate(modelled(Random(6), [ENGINE, ENGINE]), limit_s=0.1, repeat=repeat)
    assert launch_trials(conclusions) == expected


@pytest.mark.parametrize(
    ("text", "seconds"), [("20s", 20), ("2m", 120), ("2 min", 120), (1.5, 1.5), ("1H", 3600)]
)
def test_a_time_limit_has_a_unit_or_is_seconds(text, seconds):
    assert parse_duration_s(text) == seconds


@pytest.mark.parametrize("text", ["0s", "-1", "soon", "nan", "", "9" * 400])
def test_a_time_limit_must_be_a_length_of_time(text):
    with pytest.raises(InputError, match="Write it like 20s"):
        parse_duration_s(text)
