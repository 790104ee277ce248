"""Large games as users write them, from the rules to the answer: python -m benchmarks.contests NAME SIZE."""

import sys
from collections import Counter
from fractions import Fraction
from itertools import product

from exactprob import Between, Chain, Game, Max, Min, weighted

PRIME = 998244353


def sushi(plates, **form):
    """AtCoder EDPC J with plates of three. A state counts the plates with one, two and three pieces."""

    def step(state):
        x, y, z = state
        if any(state):
            return weighted(
                {state: plates - x - y - z, (x - 1, y, z): x, (x + 1, y - 1, z): y, (x, y + 1, z - 1): z}
            )
        return None

    return Chain((0, 0, plates), step).expected_steps(**form or {"digits": 6})


def bugs(n, **form):
    """POJ 2096. A state counts the kinds of bug found, and the parts that they were found in."""

    def step(state):
        i, j = state
        a, b = Fraction(n - i, n), Fraction(n - j, n)
        if a or b:
            return {
                state: (1 - a) * (1 - b),
                (i + 1, j): a * (1 - b),
                (i, j + 1): (1 - a) * b,
                (i + 1, j + 1): a * b,
            }
        return None

    return Chain((0, 0), step).expected_steps(**form or {"digits": 6})


def sushi_residue(plates):
    return sushi(plates, mod=PRIME)


def bugs_residue(n):
    return bugs(n, mod=PRIME)


def coins(count):
    """AtCoder EDPC I: the chance of more heads than tails."""
    chances = [Fraction(1 + 37 * index % 99, 100) for index in range(count)]

    def step(state):
        coin, heads = state
        if coin < count:
            return {(coin + 1, heads + 1): chances[coin], (coin + 1, heads): 1 - chances[coin]}
        return None

    return Chain((0, 0), step).probability(lambda state: state[0] == count and 2 * state[1] > count, digits=6)


def payment(problems, budget=5000):
    """AtCoder ABC402 E: pay to try unsolved problems, for the best mean score."""
    scores = [100 + 271 * i % 1900 for i in range(problems)]
    costs = [37 + 53 * i % 211 for i in range(problems)]
    chances = [Fraction(5 + 37 * i % 60, 100) for i in range(problems)]

    def step(state):
        solved, money = state
        choices = {}
        for i in range(problems):
            if not solved >> i & 1 and money >= costs[i]:
                left = money - costs[i]
                choices[i] = {(solved | 1 << i, left): chances[i], (solved, left): 1 - chances[i]}
        if choices:
            return Max(choices)
        return None

    def payoff(state):
        return sum(scores[i] for i in range(problems) if state[0] >> i & 1)

    return Game((0, budget), step).solve(payoff=payoff).value(digits=6)


def unequal_coupons(kinds):
    """A bit mask, with a branch for each bit."""
    weights = [1 + 7 * i % 10 for i in range(kinds)]

    def step(seen):
        if seen != 2**kinds - 1:
            moves = [
                (seen | 1 << i, Fraction(weights[i], sum(weights))) for i in range(kinds) if not seen >> i & 1
            ]
            return [
                *moves,
                (seen, Fraction(sum(weights[i] for i in range(kinds) if seen >> i & 1), sum(weights))),
            ]
        return None

    return Chain(0, step).expected_steps(digits=6)


def card_collector(kinds):
    """HDU 4336, with a set as the state."""
    chances = [Fraction(i + 1, 250) for i in range(kinds)]

    def step(have):
        if len(have) < kinds:
            return [(have | {i}, chances[i]) for i in range(kinds)] + [(have, 1 - sum(chances))]
        return None

    return Chain(frozenset(), step).expected_steps(digits=6)


def fish(count):
    """Codeforces 16E: two fish meet, and one eats the other. The chance that the first is the last."""
    eats = [[Fraction(25 + i - j, 50) for j in range(count)] for i in range(count)]

    def step(pond):
        alive = [i for i in range(count) if pond >> i & 1]
        pairs = len(alive) * (len(alive) - 1) // 2
        if pairs:
            return [(pond ^ 1 << j, eats[i][j] / pairs) for i in alive for j in alive if i != j]
        return None

    return Chain(2**count - 1, step).endings(digits=8)[1]


def playlist(seconds, songs=1000):
    """AtCoder ABC323 E: few states, and a thousand moves in each."""
    lengths = [1 + 613 * i * i % 1999 for i in range(1, songs + 1)]

    def step(time):
        if isinstance(time, int):
            return weighted(
                time + length if time + length <= seconds else "first" if i == 0 else "other"
                for i, length in enumerate(lengths)
            )
        return None

    return Chain(0, step).probability("first", mod=PRIME)


def risk(armies):
    """A battle of Risk. Each call rolls all 7,776 ways."""

    def step(state):
        ours, theirs = state
        if ours and theirs:
            outcomes, dice = Counter(), min(ours, 3)
            for roll in product(range(1, 7), repeat=dice + min(theirs, 2)):
                pairs = list(
                    zip(sorted(roll[:dice], reverse=True), sorted(roll[dice:], reverse=True), strict=False)
                )
                wins = sum(mine > yours for mine, yours in pairs)
                outcomes[ours - (len(pairs) - wins), theirs - wins] += 1
            return weighted(outcomes)
        return None

    return Chain((armies, armies), step).probability(lambda state: state[1] == 0, digits=8)


def shut_the_box(sides):
    """Project Euler 640: a loop over a set, and cycles."""

    def step(state):
        down, x, y = state
        if down != 4**sides - 1:
            if x == 0:
                return weighted((down, a, b) for a in range(1, sides + 1) for b in range(1, sides + 1))
            return Min({card: {(down ^ 1 << card - 1, 0, 0): 1} for card in {x, y, x + y}})
        return None

    return Game((0, 0, 0), step).solve(reward=lambda state: int(state[1] == 0)).value(digits=6)


def salary(sides):
    """AtCoder ABC326 E: a wide roll whose reward depends on where it lands."""

    def step(last):
        if last != "end":
            return {Between(last + 1, sides): Fraction(sides - last, sides), "end": Fraction(last, sides)}
        return None

    return Chain(0, step).expected_reward(
        lambda last, roll: 0 if roll == "end" else roll**2 % 1009, mod=PRIME
    )


if __name__ == "__main__":
    print(globals()[sys.argv[1]](int(sys.argv[2])))
