"""Seeded games of up to six states against trying every strategy."""

import math
from fractions import Fraction

import pytest

from exactprob import InputError, decimal
from tests.oracles import play as oracle
from tests.play.helpers import TINY, game_from, infinite_by_missing, random_reward, random_table

PLAYERS = {"max": (1,), "min": (-1,), "both": (1, -1)}
GAMES = 60
PRIME = 998244353


def objective_for(name, seed):
    if name == "reach":
        return {"target": "T" if seed % 5 else 0}
    if name == "cost":
        return {"target": "T" if seed % 5 else 0, "reward": random_reward(seed, [0, 0, 1, 2, TINY])}
    payoff = {"T": 3, "L": Fraction(-1, 2)} if seed % 3 else None
    return {
        "payoff": payoff,
        "reward": random_reward(seed, [0, 0, 1, -1, -TINY]) if seed % 4 or not payoff else None,
    }


def everywhere(table, start):
    """The part of the game that the start leads to."""
    ahead = {
        state: {to for moves in turn[1].values() for to in moves} for state, turn in table.items() if turn
    }
    reached = oracle.reached(ahead, start)
    return {state: turn for state, turn in table.items() if state in reached}


def is_refused(table, start, objective, expected):
    target = objective.get("target")
    signs = {table[state][0] for state in oracle.moving_states(table, target)}
    if len(signs) == 2 and list(objective) != ["target"]:
        return oracle.may_never_end(table, start, target)
    return expected[start] is None


def check_state(play, table, state, objective, expected):
    value, reward = expected[state], objective.get("reward") or (lambda *_: 0)
    assert play.value(state) == value
    if math.isfinite(value):
        assert play.value(state, digits=25) == decimal(value, 25)
        assert play.value(state, mod=PRIME) == value.numerator * pow(value.denominator, -1, PRIME) % PRIME
    if state not in oracle.moving_states(table, objective.get("target")):
        assert (play.best_choices(state), play.choice_values(state)) == ((), {})
        return
    sign, choices = table[state]
    worths = {
        name: -sign * math.inf
        if any(expected[to] is None for to in moves)
        else sum(chance * (reward(state, name, to) + expected[to]) for to, chance in moves.items())
        for name, moves in choices.items()
    }
    assert play.choice_values(state) == worths
    assert play.best_choices(state) == tuple(name for name in worths if worths[name] == value)


def check_strategy(play, table, objective, expected):
    """Each player's part must hold the value against every reply."""
    moving = oracle.moving_states(table, objective.get("target"))
    strategy = {state: next(iter(table[state][1])) for state in moving} | play.strategy()
    attained = [state for state in play.strategy() if state in expected]
    for sign in (1, -1):
        replying = [state for state in moving if table[state][0] == sign]
        for reply in oracle.strategies(table, replying):
            values = oracle.strategy_values(table, strategy | reply, **objective)
            assert all(values[s] is None or sign * values[s] <= sign * expected[s] for s in attained)
    values = oracle.strategy_values(table, strategy, **objective)
    assert all(values[state] == expected[state] for state in attained)


@pytest.mark.parametrize("players", PLAYERS)
@pytest.mark.parametrize("name", ["reach", "cost", "total"])
@pytest.mark.slow
def test_values_choices_and_strategies_equal_the_oracles(name, players, either_size):
    solved = 0
    for seed in range(GAMES) if either_size == "plain" else range(GAMES, 2 * GAMES):
        table, objective = everywhere(random_table(seed, PLAYERS[players]), 0), objective_for(name, seed)
        if objective.get("target", 0) not in table:
            continue
        if objective.get("payoff"):
            objective["payoff"] = {end: paid for end, paid in objective["payoff"].items() if end in table}
        expected = oracle.best_values(table, **objective)
        if is_refused(table, 0, objective, expected):
            with pytest.raises(InputError, match=r"never end|surely ends"):
                game_from(table, 0).solve(**objective)
            continue
        missed = infinite_by_missing(table, **objective, values=expected) if name == "cost" else ()
        if 0 in missed:
            with pytest.raises(InputError, match="Max can miss the target"):
                game_from(table, 0).solve(**objective)
            continue
        play, solved = game_from(table, 0).solve(**objective), solved + 1
        for state in table:
            if is_refused(table, state, objective, expected):
                del expected[state]
                with pytest.raises(InputError, match="has no value"):
                    play.value(state)
        for state in expected:
            if state in missed:
                with pytest.raises(InputError, match="Max can miss the target"):
                    play.value(state)
            else:
                check_state(play, table, state, objective, dict.fromkeys(table) | expected)
        if name == "total" and math.isinf(expected[0]):
            with pytest.raises(InputError, match="no strategy attains"):
                play.strategy()
        else:
            check_strategy(play, table, objective, expected)
    assert solved > GAMES // 4
