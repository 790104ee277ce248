"""Exact values lie inside the bounds, and a bound that is too small is noticed."""

import random
from fractions import Fraction
from functools import partial

import pytest

from exactprob import Chain, LimitError
from exactprob.base import limits
from exactprob.linear.enclosure import Encloser
from exactprob.linear.short_domains import Bounds
from exactprob.linear.walks import FixedPointWalk
from exactprob.numbers.fields import UndecidedError
from exactprob.questions.catalog import read_questions
from tests.oracles import chains as oracle
from tests.random_chains import TINY, check, one_component

ENDS = {"win", "lose"}
CASES = {
    "probability": ({"target": "win"}, lambda table: oracle.probability(table, 0, {"win"})),
    "steps": ({}, lambda table: oracle.mean_and_variance(table, 0, ENDS)[0]),
    "variance": ({}, lambda table: oracle.mean_and_variance(table, 0, ENDS)[1]),
    "reward": (
        {"reward": -7, "within": 12},
        lambda table: oracle.reward_within(table, 0, ENDS, lambda *_: -7, 12),
    ),
}


def escapes(ask):
    """Of twelve random chains, how many have bounds, and how many of their values lie outside."""
    options, expected = CASES[ask]
    outside = []
    for seed in range(12):
        rng = random.Random(seed)
        table = one_component(rng, 10, 1, rng.choice((3, 1000, 10**12)), has_tiny=seed % 4 == 3)
        question, exact = read_questions(Chain(0, table.get)._process, ask, options)[0], expected(table)
        try:
            found = [question.compute(Bounds(bits))[0][ask] for bits in (1, 30, 200)]
        except UndecidedError:
            continue
        assert found[-1].high - found[-1].low < Fraction(max(1, abs(exact)), 2**100)
        outside.append(any(not each.low <= exact <= each.high for each in found))
    return len(outside), sum(outside)


@pytest.mark.parametrize("route", ["bounds", "substitution", "kernels", "factors"])
@pytest.mark.parametrize("ask", CASES)
def test_bounds_hold_the_exact_value(ask, route, force):
    force(route)
    bounded, outside = escapes(ask)
    assert bounded >= 9
    assert outside == 0


def test_too_small_a_bound_on_a_solve_is_noticed(monkeypatch, force):
    enclose = Encloser.enclose

    def too_tight(*arguments):
        found = enclose(*arguments)
        return found._replace(slack=found.slack / 100)

    monkeypatch.setattr(Encloser, "enclose", too_tight)
    force("factors")
    assert escapes("steps")[1] > 0


def test_too_small_a_bound_on_a_walk_is_noticed(monkeypatch, force):
    interval = FixedPointWalk.interval
    monkeypatch.setattr(FixedPointWalk, "interval", lambda self, units, _: interval(self, units, 1))
    force("bounds")
    assert escapes("reward")[1] > 0


def fair_ruin(start, size):
    return Chain(start, lambda at: {at - 1: "1/2", at + 1: "1/2"} if 0 < at < size else None)


def test_a_value_on_a_rounding_boundary_goes_to_the_even_digit():
    assert fair_ruin(250, 2000).probability(2000, digits=2) == "0.12"
    assert fair_ruin(750, 2000).probability(2000, digits=2) == "0.38"


@pytest.mark.parametrize(("shift", "text"), [(TINY**3, "0.13"), (-(TINY**3), "0.12")])
def test_a_value_just_off_a_rounding_boundary_needs_no_fraction(shift, text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRACTION_DIGITS", 10)
    starts = {250: 1 - abs(shift), 1000 if shift > 0 else 1: abs(shift)}
    chain = Chain.from_distribution(starts, lambda at: {at - 1: "1/2", at + 1: "1/2"} if at % 2000 else None)
    assert chain.probability(2000, digits=2) == text


def test_a_boundary_past_the_limits_is_refused_with_advice_that_works(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRACTION_DIGITS", 10)
    monkeypatch.setattr(limits, "MAX_BOUND_BITS", 300)
    chain = Chain(
        0, lambda at: {"a": "1/20", "b": "17/60", (at + 1) % 900: "2/3"} if at not in ("a", "b") else None
    )
    with pytest.raises(LimitError, match="try other digits, such as 2"):
        chain.probability("a", digits=1)
    assert chain.probability("a", digits=2) == "0.15"


@pytest.mark.parametrize("depth", [20, 60, 300])
def test_a_chain_that_defeats_doubles(depth, route):
    """Haddad and Monmege's: either arm falls back to the middle at each step, so the first choice decides."""

    def step(at):
        if at == 0:
            return {1: "7/10", -1: "3/10"}
        return {0: "1/2", at + (1 if at > 0 else -1): "1/2"} if abs(at) < depth else None

    check(partial(Chain(0, step).probability, depth), Fraction(7, 10), places=[1, 30])


def test_a_likeliest_ending_is_found_with_no_fraction(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRACTION_DIGITS", 10)
    assert fair_ruin(1001, 2000).likeliest_endings(digits=4) == {2000: "0.5005"}


def test_tied_endings_of_a_large_chain_are_all_kept():
    assert fair_ruin(1000, 2000).likeliest_endings(digits=1) == {0: "0.5", 2000: "0.5"}
