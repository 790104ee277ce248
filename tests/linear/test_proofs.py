"""Each check that a proof in docs/exactness.md rests on, fed with a wrong suggestion."""

import random
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from gmpy2 import mpq

from exactprob.linear import walks
from exactprob.linear.enclosure import Encloser
from exactprob.linear.fractions import integer_arrays
from exactprob.linear.ladder import CostEstimate, Form, evaluate
from exactprob.linear.short_domains import Bounds, Residues
from exactprob.linear.system import Values
from exactprob.linear.walks import WalkSpec
from exactprob.model.columns import Column
from exactprob.model.masks import everything
from exactprob.numbers.fields import Interval, UndecidedError
from tests.oracles import chains as oracle
from tests.random_chains import system_of

HALF = Fraction(1, 2)
SIZE = 39
EVERY = everything(SIZE)


def fair_line():
    """From the middle, it lasts for 20 * 20 steps."""
    return system_of([{to: HALF for to in (at - 1, at + 1) if 0 <= to < SIZE} for at in range(SIZE)])


def misled(monkeypatch, change):
    solved = Encloser._solved
    monkeypatch.setattr(Encloser, "_solved", lambda self, gains: change(solved(self, gains)))


def test_durations_that_are_suggested_too_short_are_refused(monkeypatch):
    misled(monkeypatch, lambda guess: guess / 2.01)
    with pytest.raises(UndecidedError):
        Encloser(fair_line().plan(EVERY, EVERY))


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_a_solution_that_is_suggested_badly_is_mended_by_its_residual(factor, monkeypatch, force):
    force("factors")
    misled(monkeypatch, lambda guess: guess * factor)
    found = Bounds(20).solve(fair_line(), Column.on(EVERY), EVERY)
    for at in range(SIZE):
        assert found[at].low <= (at + 1) * (SIZE - at) <= found[at].high < found[at].low + mpq(1, 2**18)


@pytest.mark.timeout(20)
def test_a_residual_that_does_not_shrink_ends_the_refining(monkeypatch):
    encloser = Encloser(fair_line().plan(EVERY, EVERY))
    misled(monkeypatch, lambda guess: guess * 2.5)
    with pytest.raises(UndecidedError):
        encloser.enclose(np.ones(SIZE, np.int64), 0, np.arange(SIZE), 30)


@pytest.mark.parametrize(("low", "high"), [(1, 2), (-2, -1), (-1, 3)])
def test_the_gains_own_widths_widen_the_bounds(low, high, route):
    gains = Values.listed(SIZE, dict.fromkeys(range(SIZE), Interval(mpq(low), mpq(high))), Interval.of(0))
    found = Bounds(30).solve(fair_line(), gains, EVERY)[SIZE // 2]
    assert found.low <= 400 * low
    assert 400 * high <= found.high


def test_a_common_denominator_that_overflows_is_not_used():
    chances = [mpq(1, prime) for prime in (2**31 - 1, 2**31 - 19, 1_000_003)]
    plan = system_of([dict(enumerate(chances, 1)), {}, {}, {}]).plan(everything(4), everything(4))
    _, scales, weights = integer_arrays(plan)
    assert [mpq(weight, scales[plan.positions[0]]) for weight in weights] == chances


def test_a_decimal_waits_until_both_ends_round_alike():
    value = mpq(1, 8) + mpq(1, 2**60)

    def compute(domain):
        if not isinstance(domain, Bounds):
            return value
        return Interval(value - mpq(1, 2**domain.bits), value + mpq(1, 2**domain.bits))

    assert evaluate(compute, Form(places=2), CostEstimate(False, 0)) == "0.13"


def test_bounds_do_not_divide_by_what_may_be_zero():
    with pytest.raises(ZeroDivisionError):
        1 / Interval(mpq(-1), mpq(1))


@pytest.mark.parametrize(
    "rows",
    [
        [{0: Fraction(1, 4)}],
        [{1: HALF}, {0: HALF}],
        [{1: Fraction(1, 3)}, {}],
    ],
    ids=["a loop", "a cycle", "a chance"],
)
def test_a_divisor_that_vanishes_gives_no_residue(rows, route):
    each = everything(len(rows))
    with pytest.raises(ZeroDivisionError):
        Residues(3).solve(system_of(rows), Column.on(each), each)


def test_a_recurrence_that_the_projection_gets_wrong_is_not_used(monkeypatch):
    """The first projection adds up the chances, and so suggests that nothing ever changes."""
    draws = iter([1, 1, 1, 1, 2, 5])
    monkeypatch.setattr(
        walks, "random", SimpleNamespace(Random=lambda _: SimpleNamespace(randrange=lambda _: next(draws)))
    )
    spec = WalkSpec(system_of([{1: 1}, {2: 1}, {0: 1}]), {0: mpq(1)}, 10**18, everything(3))
    assert {state: int(part) for state, part in Residues(7).advance(spec).spread.items()} == {
        0: 0,
        1: 1,
        2: 0,
    }


@pytest.mark.parametrize("way", ["plain", "kernel", "squaring"])
@pytest.mark.parametrize("is_backward", [False, True])
@pytest.mark.slow
def test_a_walk_loses_no_more_than_its_bound(way, is_backward, force):
    """All states fall back to the first, so the rows of the backward walk add up to far more than 1."""
    force(stepping_kernel=way == "kernel", squaring=way == "squaring")
    rng, steps, each = random.Random(0), 100, everything(6)
    backs = [Fraction(rng.randint(70, 96), 97) for _ in range(6)]
    table = {at: {0: back, at % 5 + 1: 1 - back} for at, back in enumerate(backs)}
    system = system_of(list(table.values()))
    spec = WalkSpec(system.transposed if is_backward else system, {0: mpq(1)}, steps, each, each)
    domains, afters = [Bounds(10), Bounds(150)], []
    positions = [domain.advance(spec) for domain in domains]
    for state in table:
        start, goal = (state, 0) if is_backward else (0, state)
        total = oracle.reward_within(table, start, set(), lambda at, _, goal=goal: at == goal, steps)
        afters.append(oracle.after(table, start, steps)[goal])
        for spread, totals in positions:
            assert spread[state].low <= afters[-1] <= spread[state].high
            assert totals[state].low <= total <= totals[state].high
    for domain in domains:
        *_, (found,) = domain.trace(spec, [list(table)])
        assert found.low <= sum(afters) <= found.high
