"""Every way of walking, in every arithmetic, against the fraction of a game that Python explores."""

import math
import random
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob import Chain, ExactProbError, Game, Max
from exactprob.base.tuning import forcing
from exactprob.explore.compiled import Program
from exactprob.explore.goals import Doubles, FixedPoint, Residues
from exactprob.explore.walking import Walk
from tests.rules.helpers import defined

PRIME = 998244353
SWEEP, SEARCH = {"search": False}, {"sweep": False}


@pytest.fixture(params=[SWEEP, SEARCH], ids=["sweep", "search"])
def _each_way(request):
    with forcing(**request.param):
        yield


WAYS = pytest.mark.usefixtures("_each_way")

_TARGETS = (
    *("(x + 1, y)", "(x + 1, y)", "(x + 1 + y % 3, (x - y) // -2 % 5 - 2)", "(x, min(y + 1, 4))", "state"),
    *("'win'", "('win' if x > y + 4 else 'lose')", "(x + 2, -y)", "(x + HOPS[y], y)", "('done', x - y)"),
    *("(x + 1, Between(y - 1, min(y + 1, 4)))", "(x + 1, y * 2**62 * 4 % 3)", "(x + 1, 4 // (y - 3))"),
)
_MOVES = (
    "[({t}, '1/3'), ({t}, '2/3')]",
    "[({t}, p := Fraction((x - y) % 5, 4)), ({t}, 1 - p)]",
    "[({t}, p := mpq(1, x + 2)), ({t}, (1 - p) / 3), ({t}, (p - 1) * 2 / -3)]",
    "weighted([{t}, {t}, {t}])",
    "weighted((x + 1 + k % 3, k % 4 - y % 2) for k in range(x + 14))",
    "[((x + 1, k), Fraction(1, k * k + k)) for k in range(1, y % 3 + 2)] + [({t}, Fraction(1, y % 3 + 2))]",
)
_TURNS = (
    "Max({{'a': {m}, 'b': {m}}})",
    "(Max if x % 2 else Min)({{'a': {m}, 'b': {m}}}) if y else {m}",
    "Min({{k: [((x + k, y), Fraction(1, k + 1)), ({t}, Fraction(k, k + 1))] for k in range(1, x + 2)}})",
)
_PLACE = "(s[0] if type(s) is tuple and s[0] != 'done' else -3)"
_GOALS = (
    *("target='win'", "target=['win', (3, 1)]", f"target=lambda s: {_PLACE} % 5 == 4", "reward=1"),
    *("reward='-2/7'", "reward=lambda s: s[0] - 3 * s[1]", "reward=lambda s: Fraction(s[1], 6)"),
    *(f"reward=lambda a, s: {_PLACE} - a[0] - 2", f"payoff=lambda s: Fraction(-5, {_PLACE} - 100)"),
    *(
        "payoff={'win': '5/2', (3, 1): 0}",
        "payoff={'win': -7}",
        f"reward=2, target=lambda s: not 0 <= {_PLACE} < 5",
    ),
    *("reward=1, target='win'", "reward=lambda s: 0"),
)
_GOALS_OF_GAMES = ("reward=lambda s, c, t: 3 if c == 'a' else -s[1], payoff=lambda s: s == 'win'",)


class _Writer(dict):
    def __missing__(self, kind):
        return self["dice"].choice({"t": _TARGETS, "m": _MOVES, "c": _TURNS}[kind]).format_map(self)


def source(seed):
    writer = _Writer(dice=(dice := random.Random(seed)))
    return f"""HOPS = [1, 2, 1, 3, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 2, 1]
def step(state):
    if isinstance(state, str) or state[0] == "done":
        return None
    x, y = state
    if x > 7:
        return {dice.choice(["None", "None", "{state: 1}", "{'win': 1}"])}
    return {writer["c" if seed % 2 else "m"]}
goal = dict({dice.choice(_GOALS + _GOALS_OF_GAMES * 3 * (seed % 2))})
"""


def stored(start, step, with_choices, target=None, reward=None, payoff=None):
    if with_choices:
        return Game(start, step, compiled=False).solve(target, reward=reward, payoff=payoff).value()
    chain = Chain(start, step, compiled=False)
    if reward is not None:
        return chain.expected_reward(reward, target)
    return chain.probability(target) if payoff is None else chain.expected_payoff(payoff)


def walk_of(start, step, with_choices=False, **goal):
    return Walk.of(Program(step, [start], with_choices, seconds=5), start, **goal)


def answers(seed):
    """How many arithmetics answered. None may where the engine refuses, or finds no finite value."""
    names, answered = defined(source(seed)), 0
    try:
        value = stored((0, 0), names["step"], seed % 2, **names["goal"])
    except ExactProbError:
        value = None
    walk = walk_of((0, 0), names["step"], seed % 2, **names["goal"])
    for arithmetic, width in [(Doubles(), 1e-9), (FixedPoint(30), 1e-30)] if walk else ():
        if bounds := walk.bounds(arithmetic):
            assert type(value) is mpq, source(seed)
            assert bounds[0] <= value <= bounds[1] < bounds[0] + mpq(width), source(seed)
            answered += 1
    for prime in (PRIME, 7) if walk and not seed % 2 else ():
        if (residue := walk.answer(prime, None)) is not None:
            assert residue * value.denominator % prime == value.numerator % prime, source(seed)
    return answered


@WAYS
@pytest.mark.slow
def test_random_games():
    assert sum(map(answers, range(30))) >= 20


def coins(count, heads=Fraction(1, 2)):
    def step(at):
        return {(at[0] + 1, at[1] + 1): heads, (at[0] + 1, at[1]): 1 - heads} if at[0] < count else None

    return step


@WAYS
@pytest.mark.parametrize("side", [1, -1])
def test_a_value_within_1e_30_of_a_boundary_is_left_open_or_rounded_rightly(side):
    def step(at):
        return {at + 1: "1/10", "out": "9/10"} if at != "out" and at < 31 else None

    def payoff(at):
        return Fraction(1, 4) + (side if at == 31 else 0)

    walk, value = walk_of(0, step, payoff=payoff), mpq(1, 4) + mpq(side, 10**31)
    for arithmetic in (Doubles(), FixedPoint(1), FixedPoint(40)):
        low, high = walk.bounds(arithmetic)
        assert low <= value <= high
    assert walk.answer(None, 1) is None
    assert walk.answer(None, 31) == ("0.25" + "0" * 28 + "1" if side > 0 else "0.24" + "9" * 29)


@WAYS
def test_chances_below_the_least_double():
    walk = walk_of((0, 0), coins(110, Fraction(1, 1000)), target=(110, 110))
    for arithmetic in (Doubles(), FixedPoint(60)):
        low, high = walk.bounds(arithmetic)
        assert low <= mpq(1, 10**330) <= high < mpq(1, 10**12)
    assert (walk.answer(None, 3), walk.answer(PRIME, None)) == ("0.000", pow(10, -330, PRIME))


@WAYS
def test_the_bound_covers_errors_that_all_lean_one_way():
    """Adding a third to a large sum rounds alike for many steps in a row."""
    walk = walk_of(0, lambda at: {at + 1: "3/7", at: "4/7"} if at < 200_000 else None, reward=1)
    value, (low, high) = mpq(7 * 200_000, 3), walk.bounds(Doubles())
    assert low <= value <= high
    assert abs((low + high) / 2 - value) > 1000 * value / 2**53
    low, high = walk.bounds(FixedPoint(2))
    assert low < value < high


@WAYS
def test_the_bound_covers_rewards_that_cancel():
    def step(at):
        return {1: "1/3", 2: "2/3"} if at == 0 else None

    walk = walk_of(0, step, payoff={1: 2**60 + 3, 2: -(2**59)})
    low, high = walk.bounds(Doubles())
    assert low <= 1 <= high
    assert walk.answer(None, 2) == "1.00"


@WAYS
def test_the_best_choice_inherits_the_error_of_one_that_only_seems_worse():
    def step(at):
        return Max({"sure": {3: 1}, "blurred": {1: "1/3", 2: "2/3"}}) if at == 0 else None

    walk = walk_of(0, step, True, payoff={1: 2**60 + 30, 2: -(2**59), 3: 5})
    low, high = walk.bounds(Doubles())
    assert low <= 10 <= high


@WAYS
def test_a_denominator_that_vanishes_gives_no_residue():
    def step(at):
        return {at + 1: "7/8", at: "1/8"} if at == 5 else {at + 1: 1} if at < 9 else None

    assert walk_of(0, step, target=9).bounds(Residues(7)) is None
    assert walk_of(0, step, target=9).answer(5, None) == 1
    assert walk_of(0, step, reward=lambda at: Fraction(at, 5)).answer(5, None) is None


@WAYS
@pytest.mark.parametrize("is_reached", [False, True])
@pytest.mark.parametrize(
    "fault", ["{x + 2: '1/2'}", "{x + 2: 1 // (x - x)}", "{x + 2: 2, x + 4: -1}", "{x - 4: 1}"]
)
def test_a_fault_or_a_cycle_counts_only_where_it_can_be_reached(is_reached, fault):
    step = defined(f"""def step(x):
    if x == {5000 + (not is_reached)}:
        return {fault}
    return {{x + 2: 1}} if x < 9000 else None""")["step"]
    walk = walk_of(0, step, reward=1)
    assert (walk and walk.answer(PRIME, None)) == (None if is_reached else 4500)


@forcing(**SWEEP)
def test_a_sweep_grows_a_box_and_a_window_that_the_trial_plays_did_not_fill():
    def step(at):
        x, y = at
        if (x, y) == (333, 111):
            return {(x + 40, -150): 1}
        return {(x + 1, y + 1): "1/3", (x + 1, y): "2/3"} if x < 400 else None

    jumps = math.comb(333, 111) * Fraction(2**222, 3**333)
    mean = Fraction(400, 3) - jumps * (111 + 150 + Fraction(40, 3))
    walk = walk_of((0, 0), step, payoff=lambda at: at[1])
    assert walk.answer(PRIME, None) == mean.numerator * pow(mean.denominator, -1, PRIME) % PRIME


def test_a_search_solves_what_has_no_order_and_gives_up_wasteful_blocks():
    """A full period of a congruential generator, 32 apart."""

    def hops(at):
        return {(at * 69069 + 32) % 2**24: 1} if at != (-32 * pow(69069, -1, 2**24)) % 2**24 else None

    program = Program(hops, [0], False, seconds=5)
    program.axis = 1
    assert Walk.of(program, 0, reward=1).answer(PRIME, None) == 2**19 - 1
