"""Audits against the oracle's values, with the floats' picks worked out here."""

import math
import random
from collections import defaultdict
from fractions import Fraction

import gmpy2
import pytest

from benchmarks.play import pig
from exactprob import Game, InputError, audit
from tests.oracles import play as oracle
from tests.play.helpers import HALF, TINY, game_from, infinite_by_missing, random_reward, random_table

ENDS = {"T": None, "L": None}


def coin(edge):
    return {"T": HALF + edge, "L": HALF - edge}


def two_coins(first, second):
    return game_from({0: (1, {"first": coin(first), "second": coin(second)})} | ENDS, 0).solve("T")


def has_four_digits(text, exact):
    return abs(Fraction(text) - exact) <= Fraction(10) ** int(text.partition("e")[2]) / 2000


@pytest.mark.parametrize("signs", [(1,), (-1,), (1, -1)])
@pytest.mark.slow
def test_random_games_with_a_users_floats(signs, either_size):
    verdicts = set()
    for seed in range(60):
        table = random_table(seed, signs)
        exact, floats = oracle.best_values(table, "T"), oracle.value_iteration(table, "T", sweeps=50)[0]
        gaps, ties, wrong = {}, [], []
        for state in (state for state in oracle.moving_states(table, "T") if len(table[state][1]) > 1):
            sign, choices = table[state]
            worths, guesses = (
                [
                    sign * sum(kind(chance) * values[to] for to, chance in moves.items())
                    for moves in choices.values()
                ]
                for kind, values in ((Fraction, exact), (float, floats))
            )
            *_, second, best = sorted(worths)
            gaps |= {state: best - second} if best > second else {}
            ties += [state] * (best == second)
            wrong += [state] * (worths[guesses.index(max(guesses))] != best)
        found = audit(game_from(table).solve("T"), floats=floats)
        is_close = bool(gaps) and min(gaps.values()) < Fraction(1, 10**10)
        assert found.verdict == ("wrong" if wrong else "tie" if ties else "close" if is_close else "safe")
        assert (list(found.ties), list(found.wrong)) == (ties, wrong)
        assert has_four_digits(found.float_error, max(abs(Fraction(floats[s]) - exact[s]) for s in table))
        if gaps:
            assert has_four_digits(found.gap, min(gaps.values()))
            assert has_four_digits(found.gap, gaps[found.state])
        else:
            assert (found.gap, found.state) == (None, None)
        verdicts.add(found.verdict)
    assert verdicts == {"wrong", "tie", "close", "safe"}


def test_floats_take_the_first_of_choices_that_look_equal(either_size):
    assert audit(two_coins(0, TINY)).wrong == (0,)
    assert audit(two_coins(TINY, 0)).verdict == "close"


def test_a_gap_equal_to_the_margin_is_safe(either_size):
    assert audit(two_coins(Fraction(1, 10**10), 0)).verdict == "safe"
    assert audit(two_coins(Fraction(1, 10**10) - TINY**5, 0)).verdict == "close"
    assert audit(two_coins(TINY, 0), margin=0).verdict == "safe"


def test_value_iteration_misses_a_slow_loop_and_a_free_one(either_size):
    slow = {
        0: (1, {"go": coin(0), "loop": {1: 1}}),
        1: (1, {"on": {0: 1 - 3 * TINY, "T": 2 * TINY, "L": TINY}}),
    }
    found = audit(game_from(slow | ENDS, 0).solve("T"))
    assert (found.wrong, found.gap, found.float_error) == ((0,), "1.667e-01", "1.667e-01")
    free = game_from({0: (-1, {"wait": {0: 1}, "go": {"T": 1}})} | ENDS, 0)
    found = audit(free.solve("T", reward=lambda _, choice, to: int(choice == "go")))
    assert (found.verdict, found.float_error) == ("tie", "1.000e+00")


def test_pig_against_a_table_in_doubles():
    goal, wins, gaps = 20, defaultdict(float), {}
    game = Game(*pig(goal))
    turns = sorted({state[1:] for state in game.states if len(state) == 4 and state != "lose"}, reverse=True)
    for _ in range(100):
        for mine, theirs, total in turns:
            rolled = (
                wins[mine, theirs, new] if mine + new < goal else 1 for new in range(total + 2, total + 7)
            )
            roll, hold = (1 - wins[theirs, mine, 0] + sum(rolled)) / 6, 1 - wins[theirs, mine + total, 0]
            wins[mine, theirs, total] = max(roll, hold) if total else roll
            gaps[mine, theirs, total] = abs(roll - hold) if total else 1
    with gmpy2.context(precision=5, trap_inexact=True):
        found = audit(game.solve("win"))
    assert (found.verdict, found.gap) == ("safe", f"{min(gaps.values()):.3e}")
    assert found.state[1:] == min(gaps, key=gaps.get)
    assert 0 < float(found.float_error) < 1e-14


@pytest.mark.parametrize(
    ("value", "error"), [(math.nan, "inf"), (math.inf, "inf"), (1e308, "1.000e+308"), (1, "5.000e-01")]
)
def test_odd_floats_and_endings_left_out(value, error, either_size):
    play = two_coins(0, -HALF / 2)
    assert audit(play, floats={0: value}).float_error == error
    assert audit(play, floats={0: value}.__getitem__).float_error == error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"floats": {}}, "floats has no value for 0"),
        ({"floats": {0: "1/2"}}, "for 0 is a str, not a number"),
        ({"floats": [0.5]}, "a mapping or a function"),
        ({"floats": lambda state: 1 / 0}, "floats function failed at state 0"),
        ({"margin": -1}, "margin"),
        ({"chambers": 5}, "only the keywords margin and floats"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        audit(two_coins(0, 0), **options)


def test_what_is_no_play():
    with pytest.raises(InputError, match=r"game\.solve"):
        audit(Game(*pig(3)))
    with pytest.raises(InputError, match="only with a Play"):
        audit(players=3, chambers=5, floats={})


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pick_that_misses_an_infinite_value_is_wrong(sign, either_size):
    table = {
        "start": (sign, {"stop": {"T": 1}, "enter": {"loop": 1}}),
        "loop": (sign, {"lap": {"loop": 1}, "quit": {"T": 1}}),
        "T": None,
    }
    amounts = {"stop": 100, "enter": 0, "lap": 1, "quit": 0}
    play = game_from(table, "start").solve(reward=lambda _, choice, to: sign * amounts[choice])
    found = audit(play, floats={"start": sign * 100.0, "loop": sign * 5.0})
    assert (found.verdict, found.wrong) == ("wrong", ("start",))


@pytest.mark.parametrize("target", [None, "T"])
@pytest.mark.parametrize("sign", [1, -1])
def test_random_totals_with_infinite_values_and_floats_that_are_far_off(sign, target):
    infinite = 0
    for seed in range(80):
        table, rng = random_table(seed, (sign,)), random.Random(seed)
        reward = random_reward(2 * seed, [0, 1, 9] if target else [0, sign, -sign, 9 * sign])
        exact, floats = oracle.best_values(table, target, reward), {s: rng.random() for s in table}
        start = 0 if target else None  # from an ending, Max could only miss the target
        if None in exact.values() or (target and 0 in infinite_by_missing(table, target, reward, exact)):
            continue
        wrong, game = [], game_from(table, start)
        for state in filter(game.states.__contains__, oracle.moving_states(table, target)):
            worths, guesses = (
                [
                    sign
                    * sum(chance * (reward(state, name, to) + values[to]) for to, chance in moves.items())
                    for name, moves in table[state][1].items()
                ]
                for values in (exact, floats)
            )
            wrong += [state] * (worths[guesses.index(max(guesses))] != max(worths))
        infinite += any(math.isinf(exact[state]) for state in wrong)
        play = game.solve(target and (lambda state: state == target), reward=reward)
        assert sorted(audit(play, floats={state: floats[state] for state in game.states}).wrong) == wrong
    assert infinite or (target and sign < 0)
