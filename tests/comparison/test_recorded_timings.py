"""The error rates on each engine's own noise. `benchmarks.targets.verdicts --record` made the timings."""

import json
import math
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean, variance

import pytest

from tests.comparison.simulation import Launch, simulate, winners

RECORDED = json.loads(Path(__file__).with_name("timings.json").read_text())
ENGINES = ("serial", "dask", "spark")
# The limits that docs/benchmarks.md gives for finding 10%. A launch of Spark is slow, and has the most luck.
LIMITS_S = {
    **{(engine, "waiting"): 20 for engine in ENGINES},
    ("serial", "computing"): 40,
    ("dask", "computing"): 120,
    ("spark", "computing"): 240,
}
SIMULATIONS = 200
DRIVER_S = 0.35  # of each launch of a contender, outside its timings: its process, and checking its answers


def log_ratios(launch):
    return [math.log(other / one) for one, other in zip(*launch["wall_s"], strict=True)]


def replayed(case, slowdown):
    """Launches with a recorded one's durations, noise drawn from all recorded rounds, and their own luck.

    That luck is as large as what set the recorded launches of the one engine apart, beyond their noise.
    """
    random, recorded = Random(1), [launch for launch in RECORDED if (launch["engine"], launch["job"]) == case]
    logs = [log_ratios(launch) for launch in recorded]
    luck = math.sqrt(max(fmean(fmean(one) ** 2 - variance(one) / len(one) for one in logs), 0))
    noise = [log - fmean(one) for one in logs for log in one]
    lost_by_centring = math.sqrt(len(noise) / (len(noise) - len(logs)))

    def launch():
        chosen, its_luck = random.choice(recorded), random.gauss(0, luck)
        times_s = islice(cycle(chosen["wall_s"][0]), random.randrange(len(chosen["wall_s"][0])), None)

        def next_round(size):
            wall_s, log_ratio = next(times_s), its_luck + random.choice(noise) * lost_by_centring
            return [wall_s, wall_s * slowdown * math.exp(log_ratio)]

        return Launch([chosen["startup_s"] / 2 + DRIVER_S] * 2, next_round, chosen["warm_up_s"])

    return launch


def found(case, slowdown, limit_s):
    launch = replayed(case, slowdown)
    return [winners(simulate(launch, limit_s=limit_s)[0]) for _ in range(SIMULATIONS)]


@pytest.mark.parametrize("case", LIMITS_S, ids="-".join)
def test_an_engine_beside_itself_has_a_winner_at_most_1_time_in_20(case):
    for limit_s in {20, LIMITS_S[case]}:
        assert sum(map(bool, found(case, 1.0, limit_s))) <= SIMULATIONS / 20


@pytest.mark.parametrize("case", LIMITS_S, ids="-".join)
def test_a_tenth_more_is_found_16_times_in_20(case):
    assert found(case, 1.1, LIMITS_S[case]).count(["a"]) >= SIMULATIONS * 16 / 20


def test_the_recorded_machine_was_quiet():
    assert fmean(launch["other_load"] for launch in RECORDED) < 0.1
