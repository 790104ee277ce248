"""Games in the oracle's notation, as ours."""

import random
from fractions import Fraction

from exactprob import Game, Max, Min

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
