"""The pass-line bet of craps, a traditional casino game, whose well-known chance is 244/495."""

from collections import Counter
from fractions import Fraction

from exactprob import Chain

WAYS = Counter(one + other for one in range(1, 7) for other in range(1, 7))


def after(state, total):
    if state == "comeout":
        return "win" if total in (7, 11) else "lose" if total in (2, 3, 12) else total
    return "win" if total == state else "lose" if total == 7 else state


def step(state):
    if state in ("win", "lose"):
        return None
    return [(after(state, total), Fraction(ways, 36)) for total, ways in WAYS.items()]


craps = Chain("comeout", step)
print("chance of winning:", craps.probability("win"))
print("mean rolls:", craps.expected_steps())
print("mean gain on a stake of 1:", craps.expected_payoff({"win": 1, "lose": -1}))
print("mean rolls of a won bet:", craps.given("win").expected_steps())
