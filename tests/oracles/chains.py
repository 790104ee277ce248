"""Slow, plain answers for a chain given as {state: {state: Fraction}}, sharing no code with the package."""

import math
from fractions import Fraction


def gauss(matrix, right):
    size = len(right)
    rows = [[*map(Fraction, row), Fraction(value)] for row, value in zip(matrix, right, strict=True)]
    for column in range(size):
        pivot = next(number for number in range(column, size) if rows[number][column])
        rows[column], rows[pivot] = rows[pivot], rows[column]
        rows[column] = [value / rows[column][column] for value in rows[column]]
        for number in range(size):
            if number != column and (factor := rows[number][column]):
                rows[number] = [a - factor * b for a, b in zip(rows[number], rows[column], strict=True)]
    return [row[-1] for row in rows]


def reachable(table, start, stops=()):
    found, queue = {start}, [start]
    for state in queue:
        if state not in stops:
            queue += [target for target in table.get(state, {}) if target not in found]
            found.update(queue)
    return found


def total(table, unknowns, gain):
    """x = gain + P x on the unknowns, and 0 elsewhere."""
    unknowns = list(unknowns)
    matrix = [[(a == b) - table.get(a, {}).get(b, 0) for b in unknowns] for a in unknowns]
    return dict(zip(unknowns, gauss(matrix, [gain(state) for state in unknowns]), strict=True))


def endings_of(table, start):
    return {state for state in reachable(table, start) if set(table.get(state, {})) <= {state}}


def probability(table, start, targets):
    if start in targets:
        return Fraction(1)
    live = [s for s in reachable(table, start, targets) - targets if reachable(table, s) & targets]
    gains = {s: sum(chance for target, chance in table[s].items() if target in targets) for s in live}
    return total(table, live, gains.get).get(start, Fraction(0))


def within(table, start, targets, steps):
    spread = {start: Fraction(1)}
    for _ in range(steps):
        following = {}
        for state, mass in spread.items():
            for target, chance in ({state: 1} if state in targets else table.get(state, {})).items():
                following[target] = following.get(target, 0) + mass * chance
        spread = following
    return sum((mass for state, mass in spread.items() if state in targets), Fraction(0))


def reward(table, start, stops, pay):
    """For a game that stops for certain; `pay` takes a move."""
    live = reachable(table, start, stops) - stops
    gains = {s: sum(chance * pay(s, target) for target, chance in table[s].items()) for s in live}
    return total(table, live, gains.get).get(start, Fraction(0))


def mean_and_variance(table, start, stops):
    """The variance by the law of total variance, which the package does not use."""
    if probability(table, start, stops) < 1:
        return math.inf, math.inf
    means = total(table, reachable(table, start, stops) - stops, lambda state: 1)
    spread = reward(table, start, stops, lambda s, target: (1 + means.get(target, 0) - means[s]) ** 2)
    return means.get(start, Fraction(0)), spread


def stationary(table, start):
    """A recurrent state's share is the chance of reaching it over its mean return time."""
    shares = {}
    for state in reachable(table, start):
        shares[state] = Fraction(0)
        if all(state in reachable(table, other) for other in reachable(table, state)):
            means = total(table, reachable(table, state) - {state}, lambda state: 1)
            returning = 1 + sum(
                chance * means.get(other, 0) for other, chance in table.get(state, {}).items()
            )
            shares[state] = probability(table, start, {state}) / returning
    return shares


def residue(value, prime):
    if abs(value) == math.inf:
        return value
    above, below = int(value.numerator), int(value.denominator)
    return above * pow(below, -1, prime) % prime if below % prime else None


def rounded(value, places):
    """Python rounds a Fraction to the nearest, and a tie to even."""
    if abs(value) == math.inf:
        return value
    units = round(Fraction(int(value.numerator), int(value.denominator)) * 10**places)
    whole, part = divmod(abs(units), 10**places)
    return f"{'-' * (units < 0)}{whole}" + (f".{part:0{places}}" if places else "")


def after(table, start, steps, stops=()):
    """A stop holds the game, as an ending does."""
    spread = {start: Fraction(1)}
    for _ in range(steps):
        following = {}
        for state, mass in spread.items():
            for target, chance in ((state not in stops and table.get(state)) or {state: 1}).items():
                following[target] = following.get(target, 0) + mass * chance
        spread = following
    return spread


def lengths(table, start, stops, longest):
    stopped = [0, *(within(table, start, stops, steps) for steps in range(longest + 1))]
    return [stopped[steps + 1] - stopped[steps] for steps in range(longest + 1)]


def quantile(table, start, stops, share):
    """If the share is the chance of ever stopping, it is met within as many steps as states, or never."""
    ever = probability(table, start, stops)
    if share > ever or within(table, start, stops, len(reachable(table, start))) < share == ever:
        return math.inf
    spread, stopped, steps = {start: Fraction(1)}, 0, 0
    while (stopped := stopped + sum(spread.pop(state, 0) for state in stops)) < share:
        following = {}
        for state, mass in spread.items():
            for target, chance in table.get(state, {}).items():
                following[target] = following.get(target, 0) + mass * chance
        spread, steps = following, steps + 1
    return steps


def visits(table, start, state):
    """The chance of getting there, times the mean of a geometric number of stays."""
    reached = probability(table, start, {state})
    back = sum(chance * probability(table, other, {state}) for other, chance in table[state].items())
    return reached and (math.inf if back == 1 else reached / (1 - back))


def return_time(table, state):
    means = [
        chance * mean_and_variance(table, other, {state})[0] for other, chance in table.get(state, {}).items()
    ]
    return 1 + sum(means, Fraction(0))


def reward_within(table, start, stops, pay, steps, discount=1):
    return sum(
        (
            discount**done * mass * chance * pay(state, target)
            for done in range(steps)
            for state, mass in after(table, start, done, stops).items()
            if state not in stops
            for target, chance in table.get(state, {}).items()
        ),
        Fraction(0),
    )


def discounted(table, start, stops, pay, discount):
    """Every written move is played, also that of a state to itself."""
    live = [state for state in reachable(table, start, stops) - stops if table.get(state)]
    faded = {s: {target: chance * discount for target, chance in table[s].items()} for s in live}
    gains = {s: sum(chance * pay(s, target) for target, chance in table[s].items()) for s in live}
    return total(faded, live, gains.get).get(start, Fraction(0))


def ended_at(table, targets):
    return table | {target: {} for target in targets}


def passing(table, start, conditions):
    """The games that reach each of the sets, and their start. A state is paired with which are met."""

    def entered(state, met):
        return state, tuple(was or state in each for was, each in zip(met, conditions, strict=True))

    pairs, rows = [entered(start, [False] * len(conditions))], {}
    for state, met in pairs:
        rows[state, met] = {entered(to, met): chance for to, chance in table.get(state, {}).items()}
        pairs += [pair for pair in rows[state, met] if pair not in pairs]
    return conditioned(rows, {pair for pair in pairs if all(pair[1])}), pairs[0]


def conditioned(table, targets):
    """By Bayes' rule, for each state that can reach a target. No move may lead out of the targets."""
    states = {*table, *(target for row in table.values() for target in row)}
    met = {state: probability(table, state, targets) for state in states}
    return {
        state: {to: chance * met[to] / met[state] for to, chance in table.get(state, {}).items() if met[to]}
        for state in states
        if met[state]
    }
