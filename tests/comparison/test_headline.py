"""The answer on top and the crossovers, for contenders whose costs are known."""

from itertools import cycle
from random import Random

import pytest

from perfsuite.comparison.headline import headline
from perfsuite.comparison.matrix import matrices
from tests.comparison.simulation import Launch, modelled, simulate, winners

MB = 10**6
SIZES = (1 * MB, 10 * MB, 100 * MB)
SURE = "This answer as a whole is 95% sure"
OF_ONE_LAUNCH = f"{SURE}, if restarting an engine would change its speed by under 3%."
# They take equally long on 30 MB, and with the start-up on 80 MB.
LIGHT, HEAVY = (0.001, 0.1, 0.03 / MB), (1.001, 0.7, 0.01 / MB)


def exactly(costs, names, sizes=(MB,), repeat=5):
    return simulate(modelled(Random(0), costs, noise=1e-9, luck=0), names, sizes, repeat=repeat)[0]


def taking(*times_s):
    return [(1.0, time_s, 0.0) for time_s in times_s]


@pytest.mark.parametrize(
    ("times_s", "expected"),
    [
        ((2, 1), "Use b: it ran 2.00 times as fast as a (2.00 to 2.00)."),
        ((3, 1, 2), "Use b: it ran 2.00 times as fast as c (2.00 to 2.00)."),
        (
            (1.01, 1, 2),
            "Use b or a: b ran 2.00 times as fast as c (2.00 to 2.00).",
        ),
        (
            (1, 1.01),
            "No clear difference between a and b: b took 1.01 times as long as a (1.01 to 1.01). "
            "They are as fast as each other on this input.",
        ),
    ],
)
def test_the_headline_names_all_that_may_be_the_fastest(times_s, expected):
    assert headline(exactly(taking(*times_s), "abc"[: len(times_s)]), None) == [expected, OF_ONE_LAUNCH]


def test_the_confidence_assumes_nothing_of_engines_that_were_launched_again():
    conclusions = exactly(taking(1, 1.1), "ab", repeat=None)
    assert headline(conclusions, None)[-1] == f"{SURE}."
    conclusions.contests[0].runs[1].is_relaunched = False
    assert headline(conclusions, None)[-1] == f"{SURE}, if restarting b would change its speed by under 3%."


def test_one_choice_covers_all_sizes_at_which_it_was_not_beaten():
    costs = {
        "serial": (0.0, 0.05, 0.04 / MB),
        "dask": (1.2, 0.12, 0.03 / MB),
        "spark": (4.0, 0.27, 0.03 / MB),
        "spark-sql": (7.5, 1.2, 0.08 / MB),
        "frames": (2.0, 0.5, 0.05 / MB),
        "duckdb": (0.1, 0.03, 0.02 / MB),
        "polars": (0.1, 0.029, 0.0202 / MB),
    }
    assert headline(exactly(costs.values(), costs, SIZES), None) == [
        "On 1.00 MB to 100 MB, use duckdb or polars: "
        "on 100 MB duckdb ran 1.54 times as fast as dask (1.54 to 1.54).",
        OF_ONE_LAUNCH,
    ]


def test_a_lead_that_fades_with_size_is_said_to():
    conclusions = exactly([LIGHT, (0.001, *HEAVY[1:])], "ab", (MB, 10 * MB, 30 * MB))
    assert headline(conclusions, None)[0] == (
        "On 1.00 MB to 30.0 MB, use a: on 10.0 MB it ran 2.00 times as fast as b (2.00 to 2.00). "
        "On 30.0 MB, the trials could not rule out b."
    )


def test_a_choice_does_not_reach_a_size_where_it_looked_much_slower():
    rounds = {MB: cycle([[1.0, 2.0]]), 10 * MB: cycle([[9.0, 10.0], [16.0, 10.0]])}
    conclusions, _ = simulate(
        lambda: Launch([1.0] * 2, lambda size: next(rounds[size])), sizes=rounds, limit_s=None, repeat=6
    )
    small, large, _ = headline(conclusions, None)
    assert small == "On 1.00 MB, use a: it ran 2.00 times as fast as b (2.00 to 2.00)."
    assert large.startswith("On 10.0 MB, no clear difference between b and a: a took 1.20 times as long as b")


def test_a_lone_choice_is_not_called_open_and_start_up_may_settle_it():
    rounds = {MB: cycle([[1.0, 2.0]]), 10 * MB: cycle([[8.0, 10.0], [13.0, 10.0]])}

    def lines(startup_s):
        launch = Launch([0.0, startup_s], lambda size: next(rounds[size]))
        return headline(simulate(lambda: launch, sizes=rounds, limit_s=None, repeat=6)[0], None)

    advice, cold, _ = lines(30.0)
    assert "On 10.0 MB, the trials could not rule out b: a took 1.02 times as long as b (" in advice
    assert "still open" not in advice
    assert cold == "Counting start-up, use a on 1.00 MB to 10.0 MB."
    assert lines(0.0) == [advice, OF_ONE_LAUNCH]


@pytest.mark.parametrize(("startup_s", "cold"), [(6.0, ["Counting start-up, use a."]), (0.5, [])])
def test_start_up_is_named_on_one_size_too_if_it_changes_the_choice(startup_s, cold):
    assert headline(exactly([(0.0, 2.0, 0), (startup_s, 1.0, 0)], "ab"), None) == [
        "Use b: it ran 2.00 times as fast as a (2.00 to 2.00).",
        *cold,
        OF_ONE_LAUNCH,
    ]


def test_a_choice_that_counts_start_up_says_how_far_apart_it_was_measured():
    # With start-up they take 0.06, 0.30 and 2.02 s. A start may be off by a quarter of a second.
    conclusions = exactly([(0.01, 0.05, 0), (0.01, 0.29, 0), (2.0, 0.02, 0)], "abc")
    assert headline(conclusions, None)[1] == (
        "Counting start-up, use a or b. The choice is still open: b took 5.00 times as long as a."
    )


def test_a_long_start_is_named_even_if_the_trials_are_too_noisy_to_settle_it():
    def lines(startup_s):
        rounds = cycle([[0.5, 1.0], [2.0, 1.0]])
        return headline(simulate(lambda: Launch([0.0, startup_s], lambda _: next(rounds)), repeat=4)[0], None)

    assert lines(2.0)[1] == (
        "Counting start-up, use a or b. The choice is still open: b took 3.00 times as long as a."
    )
    assert "start-up" not in " ".join(lines(0.3))


@pytest.mark.parametrize(("limit_s", "is_cut"), [(10, True), (None, False)])
def test_trials_that_the_time_limit_cut_short_are_told_to_raise_it(limit_s, is_cut):
    rounds = cycle([[0.8, 1.0], [1.3, 1.0]])
    conclusions, _ = simulate(lambda: Launch([0.0] * 2, lambda _: next(rounds)), limit_s=limit_s, repeat=20)
    advice = headline(conclusions, None)[0]
    assert advice.endswith("Only 5 of the 20 trials fitted. Raise --time-limit.") == is_cut
    assert ("--time-limit" in advice) == is_cut


def test_one_that_only_the_runner_up_beat_is_not_called_its_equal():
    rounds = cycle([[0.4, 1.0, 1.2], [2.0, 1.0, 1.2]])
    conclusions, _ = simulate(lambda: Launch([1.0] * 3, lambda _: next(rounds)), "abc", repeat=6)
    assert winners(conclusions) == ["b"]
    assert headline(conclusions, None)[0].startswith(
        "Use a or b: b ran 1.20 times as fast as c (1.20 to 1.20). "
        "The choice is still open: b took 1.12 times as long as a ("  # the root of 1 / (0.4 * 2)
    )


def test_no_size_is_named_from_which_to_use_one_that_has_not_passed_the_old_choice():
    # c passes b at 4 MB. There a is still twice as fast, and even on 10 MB c has not clearly passed it.
    rounds = {
        MB: cycle([[0.05, 0.2, 0.8], [0.2, 0.2, 0.8]]),
        10 * MB: cycle([[0.7, 2.0, 0.8], [1.4, 2.0, 0.8]]),
    }
    conclusions, _ = simulate(
        lambda: Launch([1.0] * 3, lambda size: next(rounds[size])), "abc", rounds, limit_s=None, repeat=6
    )
    assert conclusions.crossovers()[0].names == ("b", "c")
    small, large, *_ = headline(conclusions, None)
    assert small.startswith("On 1.00 MB, use a or b: ")
    assert large.startswith("On 10.0 MB, use c or a: ")


def test_one_trial_claims_nothing():
    assert headline(exactly(taking(1, 9), "ab", repeat=1), None) == [
        "No clear difference between a and b: one trial cannot show one. Try --repeat 10."
    ]


def test_a_busy_machine_takes_the_place_of_the_confidence():
    [_, warning] = headline(exactly(taking(1, 2), "ab"), 0.45)
    assert warning.startswith("The machine was busy, so do not rely on this: other work took 45%")


def test_the_matrix_puts_the_fastest_first_and_marks_what_is_unclear():
    [section] = matrices(exactly(taking(2, 1, 1.02), "abc"))
    assert section.table.rows == [
        ["b", None, "~1.02", "2.00"],
        ["c", "~0.98", None, "1.96"],
        ["a", "0.50", "0.51", None],
    ]


def test_long_names_head_the_matrix_without_their_middle_unless_it_tells_them_apart():
    kryo = "spark[spark.serializer=org.apache.spark.serializer.KryoSerializer]"
    alike = [f"spark[spark.{name}.compress=false]" for name in ("shuffle", "broadcast")]
    [section] = matrices(exactly(taking(1, 2, 3, 4), ["spark", kryo, *alike]))
    labels = [column.label for column in section.table.columns]
    assert labels == ["Engine", "spark", "spark[spar…yoSerializer]", *alike]
    assert section.table.rows[1][0] == kryo


def test_the_headline_says_from_what_size_with_and_without_start_up():
    conclusions = exactly([LIGHT, HEAVY], ["light", "heavy"], (*SIZES, 400 * MB))
    warm, cold = conclusions.crossovers()
    assert (warm.faster_below, warm.faster_above, warm.with_startup) == ("light", "heavy", False)
    assert (warm.input_bytes, cold.input_bytes) == pytest.approx((30 * MB, 80 * MB), rel=1e-4)
    assert cold.with_startup
    lines = headline(conclusions, None)
    assert (
        lines[0]
        == "On 1.00 MB to 10.0 MB, use light: on 10.0 MB it ran 2.00 times as fast as heavy (2.00 to 2.00)."
    )
    assert lines[1].startswith("From about 30.0 MB (")
    assert lines[1].endswith("use heavy: on 400 MB it ran 2.57 times as fast as light (2.57 to 2.57).")
    assert lines[2].startswith(
        "Counting start-up, use light on 1.00 MB to 10.0 MB, and heavy from about 80.0 MB ("
    )
    assert len(lines) == 4


@pytest.mark.parametrize("sizes", [(MB, 10 * MB), (100 * MB, 200 * MB), (MB, 30 * MB)])
def test_no_crossover_is_given_that_the_trials_do_not_bracket(sizes):
    conclusions = exactly([LIGHT, HEAVY], "ab", sizes)
    assert not conclusions.crossovers()
    assert "rom about" not in " ".join(headline(conclusions, None))


def test_a_winner_is_named_from_where_it_passes_its_last_rival():
    middle = (0.001, 0.2, 0.018 / MB)  # passes the first at 8.3 MB, and is passed at 62.5 MB
    conclusions = exactly([LIGHT, middle, HEAVY], "abc", (MB, 100 * MB))
    assert headline(conclusions, None)[1].startswith("From about 62.5 MB (")


def test_a_noisy_crossover_is_found_within_half_again_and_its_range_holds_it():
    launch = modelled(Random(1), [LIGHT, HEAVY], noise=0.1, luck=0.02)
    found = [simulate(launch, sizes=SIZES)[0].crossovers()[0] for _ in range(100)]
    assert all(30 * MB / 1.5 < one.input_bytes < 30 * MB * 1.5 for one in found)
    assert sum(one.low < 30 * MB < one.high for one in found) >= 95


def test_the_doubt_about_a_start_up_does_not_excuse_slower_work():
    costs = [(0.0, 0.1, 0.12 / MB), (1.0, 0.05, 0.1 / MB)]  # on 100 MB: 12.1 s, and 1 + 10.05 s
    *_, cold, _ = headline(exactly(costs, "ab", (MB, 100 * MB)), None)
    assert cold.startswith("Counting start-up, use a on 1.00 MB, and b from about ")


def test_the_jitter_of_a_quick_start_makes_no_winner():
    conclusions = exactly([(0.02, 0.01, 0), (0.2, 0.01, 0)], "ab", SIZES)
    assert "use" not in " ".join(headline(conclusions, None))


def test_two_wild_trials_give_no_range():
    conclusions, _ = simulate(modelled(Random(1), taking(1, 1), noise=1), repeat=2)
    [only_line] = headline(conclusions, None)
    assert "the trials are too few to tell. Try --repeat " in only_line
