"""Questions that add something up until the game stops: a chance, the steps, a reward.

Each gives one answer for each start. With no targets, the game stops at any ending.
"""

import math
from collections.abc import Collection
from typing import Any

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.chains.components import closed_classes, leading_to
from exactprob.chains.derivation import Unknown
from exactprob.chains.equations import Equations, looking_ahead
from exactprob.chains.graph import Distribution, Graph, Reward
from exactprob.chains.long_run import shares_within
from exactprob.chains.solver import Solver, Values
from exactprob.chains.states import mention
from exactprob.errors import InputError

Targets = Collection[int] | None


def step_moments(solver: Solver, graph: Graph, targets: Targets, variance: bool) -> list[tuple[Any, Any]]:
    """The mean of the steps, and their variance if asked. Both are infinite if the stop may never come."""
    stops = _stops(graph, targets)
    equations = looking_ahead(graph, stops)
    traps = [states[0] for states in _traps(equations, stops)]
    endless = leading_to(equations.needs, equations.components, traps)
    finite = [endless.isdisjoint(start) for start in graph.starts]
    equations = _for_starts(graph, stops, equations, finite)

    steps: Values = [solver.one] * len(graph.states)
    for state in stops:
        steps[state] = None
    solver.solve(equations, steps, Unknown.STEPS, everywhere=variance)
    squares: Values = [None] * len(graph.states)
    if variance:
        # With T = 1 + T', E[T^2] = 1 + 2 E[T'] + E[T'^2] = 2 E[T] - 1 + E[T'^2].
        for state in equations.states:
            squares[state] = None if steps[state] is None else 2 * steps[state] - 1
        solver.solve(equations, squares, Unknown.SQUARED_STEPS)

    def moments(start: Distribution) -> tuple[Any, Any]:
        mean = solver.mean(start, steps)
        return mean, solver.mean(start, squares) - mean * mean if variance else None

    return [
        moments(start) if ends else (math.inf, math.inf)
        for start, ends in zip(graph.starts, finite, strict=True)
    ]


def expected_rewards(solver: Solver, graph: Graph, targets: Targets, reward: Reward) -> list[Any]:
    """The expected total, which is infinite if the game may go on earning, or paying, forever."""
    stops = _stops(graph, targets)
    equations = looking_ahead(graph, stops)
    earned = _earned_in_one_step(graph, equations, reward)
    infinite = _infinite_totals(graph, equations, _traps(equations, stops), reward, earned)
    equations = _for_starts(graph, stops, equations, [total is None for total in infinite])

    values: Values = [None] * len(graph.states)
    for state, amount in earned.items():
        values[state] = solver.embed(amount)
    solver.solve(equations, values, Unknown.REWARD)
    return [total or solver.mean(start, values) for start, total in zip(graph.starts, infinite, strict=True)]


def _stops(graph: Graph, targets: Targets) -> Collection[int]:
    return graph.endings if targets is None else targets


def _traps(equations: Equations, stops: Collection[int]) -> list[list[int]]:
    return [
        states for states in closed_classes(equations.needs, equations.components) if states[0] not in stops
    ]


def _for_starts(graph: Graph, stops: Collection[int], equations: Equations, chosen: list[bool]) -> Equations:
    if all(chosen):
        return equations
    starts = (start for start, is_chosen in zip(graph.starts, chosen, strict=True) if is_chosen)
    return looking_ahead(graph, stops, [state for start in starts for state in start])


def _earned_in_one_step(graph: Graph, equations: Equations, reward: Reward) -> dict[int, Exact]:
    needs = equations.needs
    earned = {state: amount for state, amount in reward.by_state.items() if needs[state]}
    by_move = reward.by_move
    for state in {source for source, _ in by_move if needs[source]}:
        total = earned.get(state, 0)
        for target, chance in graph.moves(state):
            if amount := by_move.get((state, target)):
                total += chance * amount
        earned[state] = total
    return {state: amount for state, amount in earned.items() if amount}


def _infinite_totals(
    graph: Graph, equations: Equations, traps: list[list[int]], reward: Reward, earned: dict[int, Exact]
) -> list[float | None]:
    """For each start, the infinity that its total is, or None."""
    drifts: dict[int, list[int]] = {}
    for states in traps:
        amounts = (
            reward.by_state.get(state, 0) + reward.by_move.get((state, target), 0)
            for state in states
            for target in equations.needs[state]
        )
        if any(amounts):
            drifts.setdefault(_drift_sign(graph, states, earned), []).append(states[0])
    reaching = {sign: leading_to(equations.needs, equations.components, drifts[sign]) for sign in drifts}
    totals: list[float | None] = []
    for start in graph.starts:
        signs = [sign for sign, states in reaching.items() if not states.isdisjoint(start)]
        if len(signs) > 1 or 0 in signs:
            state = mention(graph.states[drifts[0 if 0 in signs else signs[0]][0]])
            raise InputError(
                "the total reward has no expected value: the game may go on forever, "
                f"as through state {state}, with rewards that have no one sign on average"
            )
        totals.append(signs[0] * math.inf if signs else None)
    return totals


def _drift_sign(graph: Graph, states: list[int], earned: dict[int, Exact]) -> int:
    """The sign of the long-run reward for a step in a closed class; 0 also when symbols leave it open."""
    amounts: list[Any] = [simplest(earned[state]) for state in states if state in earned]
    if any(isinstance(amount, Formula) for amount in amounts):
        return 0
    signs = {1 if amount > 0 else -1 for amount in amounts}
    if len(signs) == 1:
        return signs.pop()
    shares = shares_within(Solver(), graph, [states])
    drift = simplest(sum((shares[state] * earned.get(state, 0) for state in states), mpq(0)))
    return 0 if isinstance(drift, Formula) else (drift > 0) - (drift < 0)
