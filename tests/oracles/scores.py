"""A score by listing its games, sharing no code with the package.

A table is {state: [(next state, chance, reward), ...]}, in Fractions. A state with no entry is a stop.
"""

from collections import Counter
from fractions import Fraction
from math import comb

from tests.oracles.chains import gauss


def within(table, starts, payoff, steps):
    games = Counter({(state, 0): chance for state, chance in starts.items()})
    for _ in range(steps):
        following = Counter()
        for (state, total), mass in games.items():
            for target, chance, reward in table.get(state) or [(state, 1, 0)]:
                following[target, total + reward] += mass * chance
        games = following
    scores = Counter()
    for (state, total), mass in games.items():
        scores[total + payoff(state)] += mass
    return dict(sorted(scores.items()))


def until_stopped(table, starts, payoff, highest_total):
    """For the games whose total never passes that, from the mean visits to each (state, total)."""
    pairs = [(state, 0) for state in starts]
    moves = Counter()
    for state, total in pairs:
        for target, chance, reward in table.get(state, ()):
            if total + reward <= highest_total:
                moves[(state, total), (target, total + reward)] += chance
                pairs += [(target, total + reward)] * ((target, total + reward) not in pairs)
    matrix = [[(a == b) - moves[b, a] for b in pairs] for a in pairs]
    visits = gauss(matrix, [0 if total else starts.get(state, 0) for state, total in pairs])
    scores = Counter()
    for (state, total), mass in zip(pairs, visits, strict=True):
        if state not in table:
            scores[total + payoff(state)] += mass
    return dict(sorted(scores.items()))


def moment(table, starts, payoff, order):
    """By the binomial theorem for powers, which the package does not use. Every state must lead to a stop."""
    states = list({*starts, *table, *(move[0] for row in table.values() for move in row)})
    matrix = [[(a == b) - sum(p for t, p, _ in table.get(a, ()) if t == b) for b in states] for a in states]
    lower = [dict.fromkeys(states, Fraction(1))]
    for k in range(1, order + 1):
        gains = [
            sum(p * comb(k, j) * r ** (k - j) * lower[j][t] for t, p, r in table[s] for j in range(k))
            if s in table
            else payoff(s) ** k
            for s in states
        ]
        lower.append(dict(zip(states, gauss(matrix, gains), strict=True)))
    return sum(chance * lower[order][state] for state, chance in starts.items())


def quantile(distribution, share):
    total = 0
    return next((score for score, chance in distribution.items() if (total := total + chance) >= share), None)
