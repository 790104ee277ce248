"""Games with choices by trying every strategy in plain fractions, and a known-wrong solver in doubles.

A game maps each state to None for an ending, or to (sign, {choice: {next state: chance}}). The sign is 1 for
the maximizer and -1 for the minimizer. A reward is a function of the state, the choice and the next state.
"""

import math
from fractions import Fraction
from itertools import product


def reached(moves, state):
    found, queue = {state}, [state]
    for each in queue:
        fresh = set(moves.get(each, ())) - found
        found |= fresh
        queue += fresh
    return found


def solved(moves, gains, unknowns):
    """x = gains + moves x on the unknowns, with 0 elsewhere, by Gauss and Jordan."""
    rows = [
        [Fraction(state == other) - moves.get(state, {}).get(other, 0) for other in unknowns] + [gains[state]]
        for state in unknowns
    ]
    for place in range(len(rows)):
        pivot = rows[place] = [entry / rows[place][place] for entry in rows[place]]
        for row in rows:
            if row is not pivot and (factor := row[place]):
                row[:] = [mine - factor * theirs for mine, theirs in zip(row, pivot, strict=True)]
    return {state: row[-1] for state, row in zip(unknowns, rows, strict=True)}


def moving_states(game, target=None):
    return [
        state
        for state, turn in game.items()
        if turn and state != target and any(set(moves) != {state} for moves in turn[1].values())
    ]


def strategy_values(game, strategy, target=None, reward=None, payoff=None):
    """By state. None where a total with no target may never end."""
    moves = {state: game[state][1][choice] for state, choice in strategy.items()}
    ahead = {state: reached(moves, state) for state in game}
    stops = {target} if target is not None else set(game) - set(moves)
    if target is not None and reward is None:
        values = solved(
            moves, {s: Fraction(s == target) for s in game}, [s for s in game if target in ahead[s]]
        )
        return {state: values.get(state, 0) for state in game}
    gains = {state: Fraction((payoff or {}).get(state, 0)) for state in game}
    for state in moves if reward else ():
        gains[state] = sum(chance * reward(state, strategy[state], to) for to, chance in moves[state].items())
    values = solved(moves, gains, [s for s in game if all(ahead[other] & stops for other in ahead[s])])
    return {state: values.get(state, None if target is None else math.inf) for state in game}


def strategies(game, states):
    return [dict(zip(states, picks, strict=True)) for picks in product(*(game[state][1] for state in states))]


def may_never_end(game, state, target=None):
    moving = moving_states(game, target)
    return any(strategy_values(game, each, payoff={})[state] is None for each in strategies(game, moving))


def best_values(game, target=None, reward=None, payoff=None):
    """By state, the maximizer's best of the minimizer's best. None where no strategy counts."""
    moving = moving_states(game, target)
    mine, theirs = ([state for state in moving if game[state][0] == sign] for sign in (1, -1))
    table = [
        [strategy_values(game, first | second, target, reward, payoff) for second in strategies(game, theirs)]
        for first in strategies(game, mine)
    ]

    def best(pick, values):
        return pick((value for value in values if value is not None), default=None)

    values = {state: best(max, (best(min, (each[state] for each in row)) for row in table)) for state in game}
    if target is None and reward and not (mine and theirs):
        sign = 1 if mine else -1
        values |= dict.fromkeys(_unbounded(game, values, reward, sign), sign * math.inf)
    return values


def _unbounded(game, values, reward, sign):
    """The states that can get to a loop of favourable mean without giving up a sure ending."""
    safe = {
        state: (
            sign,
            {name: to for name, to in game[state][1].items() if all(values[s] is not None for s in to)},
        )
        for state in moving_states(game)
        if values[state] is not None
    }
    found = set()
    for strategy in strategies(safe, list(safe)):
        moves = {state: safe[state][1][choice] for state, choice in strategy.items()}
        gains = {
            s: sum(chance * reward(s, strategy[s], to) for to, chance in moves[s].items()) for s in moves
        }
        for state in moves:
            loop = reached(moves, state)
            if all(state in reached(moves, other) for other in loop):
                until_return = solved(moves, gains, list(loop - {state}))
                lap = gains[state] + sum(
                    chance * until_return.get(to, 0) for to, chance in moves[state].items()
                )
                if sign * lap > 0:
                    found.add(state)
    anywhere = {state: {to for moves in safe[state][1].values() for to in moves} for state in safe}
    return [state for state in safe if reached(anywhere, state) & found]


def value_iteration(game, target=None, reward=None, payoff=None, sweeps=2000):
    """The usual solver, which is wrong: doubles from 0, and the first choice that looks best."""
    values = {state: float((payoff or {}).get(state, state == target and not reward)) for state in game}
    strategy = {}
    for _ in range(sweeps):
        before = dict(values)
        for state in moving_states(game, target):
            sign, choices = game[state]
            worths = {
                name: sum(
                    float(chance) * ((reward(state, name, to) if reward else 0) + values[to])
                    for to, chance in moves.items()
                )
                for name, moves in choices.items()
            }
            strategy[state] = (max if sign > 0 else min)(worths, key=worths.get)
            values[state] = worths[strategy[state]]
        if values == before:
            break
    return values, strategy


def playing_states(game, target=None):
    """Under a discount or a step limit, a written loop is played too."""
    return [state for state, turn in game.items() if turn and state != target]


def worth(game, state, choice, values, discount, reward, payoff):
    """An ending whose loop is played has been paid on arrival, and its `values` include that."""
    paid = payoff.get(state, 0) if state not in moving_states(game) else 0
    moves = game[state][1][choice]
    return paid + sum(
        chance * (reward(state, choice, to) + discount * (values[to] - paid)) for to, chance in moves.items()
    )


def discounted_values(game, discount, target, reward, payoff):
    """By trying every strategy. `payoff` is a dict for the endings and the target."""
    playing, moving = playing_states(game, target), moving_states(game, target)

    def values(strategy):
        chances = {state: game[state][1][choice] for state, choice in strategy.items()}
        moves = {s: {to: discount * chance for to, chance in chances[s].items()} for s in playing}
        gains = dict.fromkeys(game, Fraction(0)) | {
            s: sum(chance * reward(s, strategy[s], to) for to, chance in chances[s].items()) for s in playing
        }
        earned = solved(moves, gains, list(game))
        paid = solved(
            {s: moves[s] for s in moving}, {s: Fraction(payoff.get(s, 0)) for s in game}, list(game)
        )
        return {state: earned[state] + paid[state] for state in game}

    mine, theirs = ([state for state in playing if game[state][0] == sign] for sign in (1, -1))
    table = [
        [values(first | second) for second in strategies(game, theirs)] for first in strategies(game, mine)
    ]
    return {state: max(min(each[state] for each in row) for row in table) for state in game}


def limited_values(game, steps, discount, target, reward, payoff):
    """By backward induction: the values by state with 0, 1, ... steps left."""
    layers = [{state: Fraction(payoff.get(state, 0)) for state in game}]
    for _ in range(steps):
        best = {
            state: (max if game[state][0] > 0 else min)(
                worth(game, state, choice, layers[-1], discount, reward, payoff) for choice in game[state][1]
            )
            for state in playing_states(game, target)
        }
        layers.append(layers[0] | best)
    return layers
