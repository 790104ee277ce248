"""Questions about where the game goes: a target, each ending, and the long-run shares.

Each gives one answer for each start.
"""

from collections.abc import Collection, Sequence
from typing import Any

from exactprob.chains.components import closed_classes
from exactprob.chains.derivation import Unknown
from exactprob.chains.equations import Equations, looking_ahead, looking_back
from exactprob.chains.graph import Graph
from exactprob.chains.solver import Solver, Values


def reach_chances(solver: Solver, graph: Graph, targets: Collection[int]) -> list[Any]:
    values: Values = [None] * len(graph.states)
    one = solver.one
    for state in targets:
        values[state] = one
    solver.solve(looking_ahead(graph, targets), values, Unknown.CHANCE)
    return [solver.mean(start, values) for start in graph.starts]


def ending_chances(solver: Solver, graph: Graph, stops: Collection[int]) -> list[tuple[dict[int, Any], Any]]:
    """The chance of each ending, and that of playing forever. The `stops` count as endings too."""
    endings = graph.endings.union(stops)
    equations = looking_ahead(graph, endings)
    closed = closed_classes(equations.needs, equations.components)
    reached = [states for states in closed if states[0] in endings]
    forever = [state for states in closed if states[0] not in endings for state in states]
    answers = []
    for chances in _entry_chances(solver, graph, equations, [*reached, forever] if forever else reached):
        by_ending = dict.fromkeys(sorted(endings), solver.zero)
        by_ending.update((states[0], chance) for states, chance in zip(reached, chances, strict=False))
        answers.append((by_ending, chances[-1] if forever else solver.zero))
    return answers


def long_run_shares(solver: Solver, graph: Graph) -> list[dict[int, Any]]:
    """The share of time in each state, as a time average, so periodic chains have one too."""
    equations = looking_ahead(graph, ())
    closed = closed_classes(equations.needs, equations.components)
    within = shares_within(solver, graph, closed)
    answers = []
    for chances in _entry_chances(solver, graph, equations, closed):
        shares = dict.fromkeys(range(len(graph.states)), solver.zero)
        for states, chance in zip(closed, chances, strict=True):
            shares.update((state, chance * within[state]) for state in states)
        answers.append(shares)
    return answers


def shares_within(solver: Solver, graph: Graph, closed: Sequence[list[int]]) -> dict[int, Any]:
    """Each closed class's stationary distribution: the visits between two returns to one state, scaled."""
    anchors = [states[0] for states in closed]
    visits: Values = [None] * len(graph.states)
    for anchor in anchors:
        visits[anchor] = solver.one
    if moving := [state for states in closed if len(states) > 1 for state in states]:
        solver.solve(looking_back(graph, moving, moving, cut=anchors), visits, Unknown.VISITS_PER_RETURN)
    shares = {}
    for states in closed:
        total = sum((visits[state] for state in states), solver.zero)
        shares.update({state: visits[state] / total for state in states})
    return shares


def _entry_chances(
    solver: Solver, graph: Graph, equations: Equations, groups: list[list[int]]
) -> list[list[Any]]:
    """For each start, the chance of each group. The groups hold all the closed classes between them."""
    if len(groups) == 1:
        return [[solver.one] for _ in graph.starts]
    # One system for each group but the last, or one for each start: whichever is fewer.
    if len(groups) - 1 <= len(graph.starts):
        by_group = [reach_chances(solver, graph, group) for group in groups[:-1]]
        return [[*chances, 1 - sum(chances, solver.zero)] for chances in zip(*by_group, strict=True)]
    final = {state for group in groups for state in group}
    arrivals = looking_back(graph, (state for state in equations.states if state not in final), sorted(final))
    answers = []
    for start in graph.starts:
        visits: Values = [None] * len(graph.states)
        for state, chance in start.items():
            visits[state] = solver.embed(chance)
        solver.solve(arrivals, visits, Unknown.VISITS)
        zero = solver.zero
        answers.append([sum((visits[s] for s in group if visits[s] is not None), zero) for group in groups])
    return answers
