"""Games in the oracle's notation, as ours."""

import math
import random
from fractions import Fraction

from exactprob import Game, Max, Min
from tests.oracles import play as oracle

TINY = Fraction(1, 10**18)
HALF = Fraction(1, 2)


def game_from(table, start=None):
    """With no start, it is drawn from all the states."""

    def step(state):
        return table[state] and (Max if table[state][0] > 0 else Min)(table[state][1])

    if start is not None:
        return Game(start, step)
    return Game.from_distribution(dict.fromkeys(table, Fraction(1, len(table))), step)


def random_table(seed, signs):
    """Up to six states, with sure moves, free loops, repeated choices and chances of 1e-18."""
    rng = random.Random(seed)
    moving = list(range(rng.randint(1, 4)))
    states = [*moving, "T", "L"]
    rows = [[1], [1], [HALF, HALF], [1 - TINY, TINY], [HALF + TINY, HALF - TINY], [Fraction(1, 3)] * 3]

    def choices():
        found = []
        for _ in range(rng.randint(1, 3)):
            row = rng.choice(rows)
            fresh = dict(zip(rng.sample(states, len(row)), row, strict=True))
            found.append(rng.choice(found) if found and rng.random() < 0.15 else fresh)
        return dict(zip("abc", found, strict=False))

    return {state: (rng.choice(signs), choices()) for state in moving} | {"T": None, "L": None}


def residue(value, prime):
    return value.numerator * pow(value.denominator, -1, prime) % prime


def random_reward(seed, amounts):
    return lambda state, choice, to: random.Random(
        f"{seed} {state} {choice} {to if seed % 2 else ''}"
    ).choice(amounts)


def infinite_by_missing(table, target, reward, values):
    """The infinite states from which Max has no strategy that may earn forever, by trying all of them."""
    moving = oracle.moving_states(table, target)
    steps = [(s, name, to) for s in moving for name, moves in table[s][1].items() for to in moves]
    sides = [[state for state in moving if table[state][0] == sign] for sign in (1, -1)]
    if not sides[0] or all(reward(*step) == 1 for step in steps):
        return set()

    def may_earn_forever(start, strategy):
        ahead = {state: set(table[state][1][strategy[state]]) for state in moving}
        return any(
            all(state in oracle.reached(ahead, other) for other in oracle.reached(ahead, state))
            and any(reward(state, strategy[state], to) for to in ahead[state])
            for state in set(oracle.reached(ahead, start)).intersection(moving)
        )

    return {
        state
        for state, value in values.items()
        if value == math.inf
        and not any(
            all(may_earn_forever(state, own | reply) for reply in oracle.strategies(table, sides[1]))
            for own in oracle.strategies(table, sides[0])
        )
    }
