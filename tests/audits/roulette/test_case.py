"""The audit of one case."""

import decimal
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob import InputError, Roulette, audit
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import SeatBounds
from tests.oracles import games as oracle


def four_digits(value):
    return decimal.Context(prec=4).divide(int(value.numerator), int(value.denominator))


@pytest.mark.parametrize(
    ("case", "best", "runner_up", "gap"),
    [
        ((111, 136, 102), 71, 72, "2.22e-11"),
        ((165, 165, 49), 157, 156, "4.44e-13"),
        ((642, 694, 631), 600, 599, "2.62e-16"),
    ],
)
@pytest.mark.slow
def test_known_close_cases_need_no_fraction(case, best, runner_up, gap, monkeypatch):
    monkeypatch.delattr(Chances, "_exact_bounds")
    found = audit(*case)
    assert (found.best_seats, found.runner_up, found.verdict) == ((best,), runner_up, "close")
    assert f"{float(found.gap):.2e}" == gap


@pytest.mark.usefixtures("either_path")
def test_the_known_wrong_pick():
    found = audit(Roulette(4, 10**9, 2))
    assert (found.best_seats, found.float_seat, found.verdict) == ((3,), 1, "wrong")


def test_the_smallest_wrong_pick_that_the_manual_names():
    case = 62, 180_853, 46
    best, floats = oracle.best_seats(oracle.roulette(*case, number=mpq)), oracle.roulette(*case, number=float)
    found = audit(*case)
    assert (found.best_seats, found.float_seat, found.verdict) == (best, floats.index(max(floats)), "wrong")


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("case", [(2, 2, 2), (3, 3, 1), (3, 9, 6), (9, 10**7, 4), (25, 31, 12), (40, 40, 40)])
@pytest.mark.slow
def test_every_figure_against_fractions(case):
    chances, floats = oracle.roulette(*case), oracle.roulette(*case, number=float)
    best, second = sorted(range(case[0]), key=lambda seat: -chances[seat])[:2]
    error = max(abs(Fraction(rounded) - chance) for rounded, chance in zip(floats, chances, strict=True))
    found = audit(*case)
    assert (found.best_seats, found.runner_up, found.float_seat) == (
        (best,),
        second,
        floats.index(max(floats)),
    )
    assert decimal.Decimal(found.gap) == four_digits(chances[best] - chances[second])
    assert decimal.Decimal(found.float_error) == four_digits(error)


@pytest.mark.usefixtures("either_path")
def test_a_gap_equal_to_the_margin_is_safe():
    second, best = sorted(oracle.roulette(20, 25, 7))[-2:]
    assert audit(20, 25, 7, margin=best - second).verdict == "safe"
    assert audit(20, 25, 7, margin=best - second + mpq(1, 10**900)).verdict == "close"


def test_a_tie(monkeypatch):
    # No tie is known in a game with chambers, so this one's chances are replaced.
    monkeypatch.setattr(Chances, "tighten", lambda self, seats, bits=0: SeatBounds({0: 1, 1: 2, 2: 2}, 0, 5))
    found = audit(3, 3, 1)
    assert (found.best_seats, found.runner_up, found.gap, found.verdict) == ((1, 2), 2, "0.000e+00", "tie")


@pytest.mark.usefixtures("either_path")
def test_the_edges_of_the_range():
    alone = audit(1, 1)
    assert (alone.runner_up, alone.gap, alone.verdict) == (None, None, "safe")
    for chambers in (10**20, 10**400):
        broken = audit(3, chambers)
        assert (broken.float_error, broken.verdict) == ("inf", "wrong")


def test_refusals():
    with pytest.raises(InputError, match="whole number of chambers"):
        audit(Roulette(3, hit="1/2"))
    for unused in ({"passes": 2}, {"chambers": 4}):
        with pytest.raises(InputError, match="a Roulette takes only the keyword margin"):
            audit(Roulette(3, 5), **unused)
    with pytest.raises(InputError, match="negative"):
        audit(3, 3, margin=-1e-3)
