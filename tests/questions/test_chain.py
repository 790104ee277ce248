"""Known answers and refusals of `Chain`."""

import math
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq

from exactprob import Chain, InputError, LimitError, NoResidueError
from exactprob.base import limits
from tests.oracles import chains as oracle

HALF = Fraction(1, 2)


def ruin(size, up):
    return Chain(size // 2, lambda purse: {purse + 1: up, purse - 1: 1 - up} if 0 < purse < size else None)


def test_half_the_games_fall_into_a_closed_cycle():
    chain = Chain("s", {"s": {"goal": HALF, "a": HALF}, "a": {"b": 1}, "b": {"a": 1}}.get)
    assert (chain.probability("goal"), chain.never(), chain.expected_steps()) == (HALF, HALF, math.inf)
    assert chain.variance_of_steps(mod=7) == math.inf


def test_shares_depend_on_the_start():
    chain = Chain("middle", {"middle": {"left": "1/3", "right": "2/3"}}.get)
    assert chain.stationary() == {"left": mpq(1, 3), "middle": 0, "right": mpq(2, 3)}


def test_a_cycle_has_shares_and_is_no_ending():
    chain = Chain(0, lambda state: {(state + 1) % 3: 1})
    assert chain.stationary() == dict.fromkeys(range(3), mpq(1, 3))
    assert (chain.endings(), chain.never(), chain.likeliest_endings()) == ({}, 1, {})


@pytest.mark.parametrize("reward", [-1, "-1", {"play": -1}, lambda state: -1, lambda state, following: -1])
def test_negative_rewards(reward):
    assert Chain("play", {"play": {"play": HALF, "stop": HALF}}.get).expected_reward(reward) == -2


def test_a_default_reward_counts_and_its_mapping_is_left_alone():
    rewards = defaultdict(lambda: 1, {3: 5})
    # A fair walk from 2 takes 4 steps, and visits 3 once on average.
    assert ruin(4, HALF).expected_reward(rewards) == 4 + 4
    assert rewards == {3: 5}


def test_a_mapping_of_the_users_own_class_has_its_default():
    class Doubled(dict):
        def __missing__(self, purse):
            return 2 * purse

    # A fair walk from 2 visits 1, 2 and 3 once, twice and once on average.
    assert ruin(4, HALF).expected_reward(Doubled({3: 5})) == 2 + 2 * 4 + 5
    assert ruin(4, HALF).expected_payoff(Doubled({0: 2})) == 1 + 4


def test_symbols_that_leave_no_room_for_a_chance_are_refused():
    with pytest.raises(InputError, match="add up to 1 even without"):
        Chain("a", {"a": {"b": "p", "c": "-p", "d": 1}}.get)


def test_drawing_the_start_is_not_a_step():
    faces = dict.fromkeys(range(1, 7), "1/6")
    chain = Chain.from_distribution(faces, lambda face: {face: HALF, 0: HALF} if face else None)
    assert (chain.expected_steps(), chain.variance_of_steps()) == (2, 2)


def test_rewards_that_never_stop():
    chain = Chain("s", {"s": {"end": HALF, "a": HALF}, "a": {"b": 1}, "b": {"a": 1}}.get)
    assert chain.expected_reward({"s": 5}) == 5
    assert chain.expected_reward({"a": 2, "b": -1}) == math.inf
    assert chain.expected_reward({"a": 1, "b": -2}, mod=7) == -math.inf
    with pytest.raises(InputError, match="no expected value"):
        chain.expected_reward({"a": 1, "b": -1})


def test_similar_names_stay_apart():
    names = ["E", "1", "01", 1, (1,), ("E", 1), frozenset([1]), None]
    row = {name: Fraction(weight, 36) for weight, name in enumerate(names, 1)}
    chain = Chain("start", lambda state: row if state == "start" else None)
    assert chain.endings() == row
    assert [chain.probability(name) for name in names] == list(row.values())


def test_every_exact_type_and_shape_of_moves():
    chances = [Fraction(1, 8), mpq(1, 8), Decimal("0.125"), "12.5%", sympy.Rational(1, 8), "3/8", 0]

    def step(state):
        if state == "start":
            yield from zip("aabbcde", chances, strict=True)

    chain = Chain("start", step)
    assert chain.endings() == {"a": mpq(1, 4), "b": mpq(1, 4), "c": mpq(1, 8), "d": mpq(3, 8)}
    assert chain.probability("e") == 0


def test_tied_endings_are_all_reported_and_near_ties_are_not():
    tiny = Fraction(1, 10**40)
    third = Fraction(1, 3)
    chain = Chain(0, {0: {"a": third + tiny, "b": third + tiny, "c": third - 2 * tiny}}.get)
    assert list(chain.likeliest_endings()) == ["a", "b"]


@pytest.mark.parametrize("size", [10, 100, 3000])
def test_gamblers_ruin_has_its_textbook_answer(size):
    odds = Fraction(19, 18)
    win = (1 - odds ** (size // 2)) / (1 - odds**size)
    chain = ruin(size, Fraction(18, 37))
    assert chain.endings() == {size: win, 0: 1 - win}
    assert chain.expected_steps() == 37 * (size // 2 - size * win)
    assert chain.probability(size, mod=10**9 + 7) == oracle.residue(win, 10**9 + 7)


def test_fair_ruin_has_its_textbook_variance():
    assert ruin(400, HALF).variance_of_steps() == Fraction(2 * 200**2 * (200**2 - 1), 3)


def test_formulas_keep_the_users_symbols():
    p = sympy.Symbol("p", positive=True)
    assert sympy.cancel(ruin(6, p).probability(6) - p**3 / (p**3 + (1 - p) ** 3)) == 0
    assert ruin(6, p).probability([0, 6]) is sympy.S.One


def test_several_symbols_and_symbolic_rewards():
    a, b, stake = sympy.symbols("a b stake")
    duel = Chain("A", {"A": {"A wins": "a", "B": "1 - a"}, "B": {"B wins": b, "A": 1 - b}}.get)
    assert sympy.cancel(duel.probability("A wins") - a / (a + b - a * b)) == 0
    assert ruin(4, HALF).expected_reward(stake) == 4 * stake


def test_two_racers_on_a_hundred_squares():
    """AtCoder ABC298 E, sample 3."""

    def step(state):
        mover, here, there = state
        if there < 100:
            return [((1 - mover, there, min(here + roll, 100)), "1/10") for roll in range(1, 11)]
        return None

    race = Chain((0, 1, 1), step)
    assert race.probability(lambda state: state[0] == 1 and state[2] == 100, mod=998244353) == 264077814


@pytest.mark.parametrize("steps", [0, 1, 5000, 10**18])
def test_within_many_steps(steps):
    chain = Chain("miss", {"miss": {"miss": "5/6", "hit": "1/6"}}.get)
    prime = 998244353
    assert (
        chain.probability("hit", within=steps, mod=prime)
        == (1 - pow(5 * pow(6, -1, prime), steps, prime)) % prime
    )
    if steps < 10**18:
        assert chain.probability("hit", within=steps) == 1 - Fraction(5, 6) ** steps
    else:
        with pytest.raises(LimitError, match="modulo a prime"):
            chain.probability("hit", within=steps)


def test_a_long_path_needs_no_recursion():
    chain = Chain(0, lambda state: {state + 1: 1} if state < 30_000 else None)
    assert chain.expected_steps() == 30_000
    assert chain.probability(30_000, within=10**30) == 1


def test_a_chance_that_vanishes_modulo_the_prime_is_still_a_move():
    chain = Chain(0, {0: {0: "1/8", 1: "7/8"}}.get)
    assert chain.probability(1, mod=7) == 1
    with pytest.raises(NoResidueError, match="modulo 7"):
        chain.expected_steps(mod=7)


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ({"a": "3/4", "b": "1/2"}, 'out of "s" add up to 5/4, not 1'),
        ({"a": "1/3", "b": "1/3"}, 'out of "s" add up to 2/3, not 1'),
        ({"a": "3/2", "b": "-1/2"}, 'out of "s" include the negative -1/2 and add up to 1'),
        ([("a", "3/2"), ("a", "-1/2")], "negative -1/2"),
        ({"a": "p", "b": "q"}, r'out of "s" add up to p \+ q, not 1'),
        ({"a": 0.5, "b": 0.5}, r'out of "s", the float 0.5 is not exact; write "1/2" or Fraction\(1, 2\)'),
        ({"a": sympy.Symbol("p") * 0.5}, 'out of "s", the SymPy float 0.5'),
        ({"a": sympy.sqrt(sympy.Symbol("p"))}, r'out of "s", "sqrt\(p\)" is not a rational function'),
        ({"a": "__import__('os')"}, "not a number or a formula"),
        ([(["a"], 1)], "hashable"),
        (7, "mapping or"),
        (["a", "b"], "mapping or"),
    ],
)
def test_bad_rows_are_refused_by_state(moves, message):
    with pytest.raises(InputError, match=message):
        Chain("s", lambda state: moves if state == "s" else None)


def test_a_float_is_refused_after_an_equal_fraction():
    with pytest.raises(InputError, match="out of 1, the float"):
        Chain(0, {0: {1: HALF, 2: HALF}, 1: {3: 0.5, 4: 0.5}}.get)


@pytest.mark.slow
def test_other_refusals():
    chain = Chain("start", {"start": {"win": "p", "lose": "1 - p"}}.get)
    with pytest.raises(InputError, match='unknown target "wim"; did you mean "win"'):
        chain.probability("wim")
    with pytest.raises(InputError, match='unknown target "4"; did you mean 4'):
        ruin(4, HALF).probability("4")
    with pytest.raises(InputError, match="formula has no residue"):
        chain.probability("win", mod=7)
    with pytest.raises(InputError, match="depends on the symbols"):
        chain.likeliest_endings()
    with pytest.raises(InputError, match="must be a prime"):
        ruin(4, HALF).probability(4, mod=91)
    with pytest.raises(InputError, match="step function failed at state 0: ZeroDivisionError"):
        Chain(3, lambda state: {state - 1: Fraction(state, state)})
    with pytest.raises(LimitError, match=r"more than 50 states.*max_states"):
        Chain(0, lambda state: {state + 1: 1}, max_states=50)
    with pytest.raises(LimitError, match=r"degree 4,999"):
        ruin(5000, sympy.Symbol("p")).probability(0)


def test_fractions_past_the_limits_are_refused_and_residues_are_not(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRACTION_DIGITS", 500)
    path = Chain(0, lambda state: {state + 1: "2/3", -1: "1/3"} if 0 <= state < 3000 else None)
    for chain, target in ((path, 3000), (ruin(3000, Fraction(1, 3)), 3000)):
        with pytest.raises(LimitError, match="mod=P"):
            chain.probability(target)
    assert path.probability(3000, mod=101) == oracle.residue(Fraction(2, 3) ** 3000, 101)


def test_several_starts_are_each_explored():
    def step(left):
        return {left - 2: "1/2", left: "1/2"} if left > 1 else None

    assert Chain.from_starts([4, 7, 4], step).endings() == {4: {0: 1, 1: 0}, 7: {0: 0, 1: 1}}
    assert Chain.from_starts([7], step).expected_steps() == {7: 6}
    with pytest.raises(InputError, match=r"unknown start 7.*Chain\.from_starts"):
        Chain(4, step).from_states([7])
    with pytest.raises(InputError, match="the start function failed at state 0"):
        Chain(4, step).from_states(lambda left: 1 // left)


def test_the_matrix():
    p = sympy.Symbol("p", positive=True)
    chain = Chain(1, {1: {2: p, 0: 1 - p}, 2: {3: "1/3", 1: "2/3"}, 3: {3: 1}}.get)
    third = sympy.Rational(1, 3)
    rows = [[1, 0, 0, 0], [1 - p, 0, p, 0], [0, 2 * third, 0, third], [0, 0, 0, 1]]
    assert chain.matrix(range(4)) == sympy.Matrix(rows)
    assert chain.matrix() == chain.matrix(chain.states)
    assert chain.matrix([2, 1]).tolist() == [[0, 2 * third], [p, 0]]
    assert chain.given(3).matrix([1, 2, 3])[0, :].tolist() == [[0, 1, 0]]
    for states, message in (([1, 9], "unknown state 9"), ([1, 1], "listed twice"), (3, "list of states")):
        with pytest.raises(InputError, match=message):
            chain.matrix(states)
    with pytest.raises(LimitError, match="name fewer states"):
        Chain(0, lambda at: {at + 1: 1} if at < 4000 else None).matrix()
