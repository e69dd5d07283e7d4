import random

import pytest

from memtend.audit.intervals import Estimate, difference

SIZE = 8


def independent_items(rate):
    return rate, lambda chance: rate


def all_or_nothing(rate):
    return rate, lambda chance: chance.random() < rate


def good_and_bad_days(alpha, beta):
    return alpha / (alpha + beta), lambda chance: chance.betavariate(alpha, beta)


def rare_collapse(rate, collapses):
    return rate * (1 - collapses), lambda chance: 0 if chance.random() < collapses else rate


SUBJECTS = {
    "independent items": independent_items(0.7),
    "nearly perfect": independent_items(0.98),
    "all or nothing": all_or_nothing(0.6),
    "good and bad days": good_and_bad_days(1.5, 0.7),
    "rare collapse": rare_collapse(0.9, 0.12),
}


def simulate(draw_rate, trials, chance):
    rates = [draw_rate(chance) for _ in range(trials)]
    return Estimate.of([sum(chance.random() < rate for _ in range(SIZE)) / SIZE for rate in rates], SIZE)


@pytest.mark.parametrize("trials", [1, 3, 10, 30])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_interval_covers_the_true_rate_however_a_trials_items_hang_together(subject, trials):
    (truth, draw_rate), chance = SUBJECTS[subject], random.Random(7)

    intervals = [simulate(draw_rate, trials, chance).interval() for _ in range(1000)]

    # Wilson's own coverage dips below 95% for some rates and sizes.
    assert sum(low <= truth <= high for low, high in intervals) >= 920


@pytest.mark.parametrize("subject", SUBJECTS)
def test_two_runs_of_one_subject_rarely_differ(subject):
    (_, draw_rate), chance = SUBJECTS[subject], random.Random(7)

    changes = [difference(simulate(draw_rate, 10, chance), simulate(draw_rate, 10, chance), 0.95) for _ in range(1000)]

    assert sum(low <= 0 <= high for low, high in changes) >= 930


def test_yes_or_no_trials_get_wilsons_interval():
    assert Estimate.of([1] * 81 + [0] * 182).interval() == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_difference_gets_newcombes_interval():
    assert difference(Estimate(48 / 80, 80), Estimate(56 / 70, 70), 0.95) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("shares", [[0], [1], [0.5], [0] * 10, [1] * 10, [0.5] * 10])
def test_agreement_is_not_certainty(shares):
    low, high = Estimate.of(shares, SIZE).interval()

    assert 0 <= low <= shares[0] <= high <= 1
    assert high - low > 0.2


def test_steady_trials_are_worth_more_than_erratic_ones_but_no_more_than_their_items():
    assert Estimate.of([0, 1] * 50, SIZE).weight == 100
    assert Estimate.of([0.5] * 100, SIZE).weight == 100 * SIZE
