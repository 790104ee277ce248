"""The float program under audit: a user's own values, or value iteration as docs/audit.md defines it."""

import math
from array import array
from collections.abc import Mapping, MutableSequence, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from exactprob.arithmetic.contexts import in_own_context
from exactprob.errors import InputError, a_type
from exactprob.linear import masks
from exactprob.linear.kernels.running import prepared
from exactprob.model.model import MINIMIZER, Indices
from exactprob.model.selection import call
from exactprob.model.states import State, mention
from exactprob.play.doubles import Doubles
from exactprob.play.solution import Solution
from exactprob.progress import progress

_MOST_SWEEPS = 100_000  # of one component
_MOST_MOVES = 10**10  # in all sweeps
_MOST_PLAIN_MOVES = 2_000_000  # after these, the compiled kernel pays even for a small game
_MOVES_PER_CALL = 20_000_000  # between looks at Ctrl-C and the progress


def iterate(
    first_choice: Indices, first_move: Indices, targets: Indices, chance_ids: Indices,
    chances: Sequence[float], gain_ids: Indices, gains: Sequence[float], choosers: bytes,
    order: Indices, ends: Indices, component: int, sweeps: int, most_sweeps: int, budget: int,
    values: MutableSequence[float], picks: Indices,
) -> tuple[int, int]:  # fmt: skip
    """Sweep each component until nothing changes, and pick the first best choices. With no sweeps, only pick.

    It pauses after about `budget` moves, and gives the component and the number of sweeps to go on from.
    """
    while component < len(ends) and budget > 0:
        is_steady = True
        for state in order[ends[component - 1] if component else 0 : ends[component]]:
            sign = -1.0 if choosers[state] == MINIMIZER else 1.0
            best, picks[state] = -math.inf, first_choice[state]
            for choice in range(first_choice[state], first_choice[state + 1]):
                total = gains[gain_ids[choice]]
                for move in range(first_move[choice], first_move[choice + 1]):
                    total += chances[chance_ids[move]] * values[targets[move]]
                    budget -= 1
                if sign * total > best:
                    best, picks[state] = sign * total, choice
            if most_sweeps and values[state] != sign * best:
                values[state], is_steady = sign * best, False
        sweeps += 1
        if is_steady or sweeps >= most_sweeps:
            component, sweeps = component + 1, 0
    return component, sweeps


def float_values(solution: Solution, floats: object) -> Doubles:
    objective, regions = solution.objective, solution.regions
    values = array("d", map(objective.float_amounts.__getitem__, objective.payoff_ids))
    for state in masks.members(regions.infinite):
        values[state] = regions.infinity.value
    for state in masks.members(regions.valueless):
        values[state] = math.inf if regions.reach_player == MINIMIZER else -math.inf
    if floats is None:
        _iterate_until_steady(solution, values)
    else:
        _read_floats(solution, floats, values)
    return values


def float_picks(solution: Solution, values: Doubles) -> Indices:
    picks = solution.evaluation.policy[:]
    order = array("i", masks.members(solution.decisions))
    ends = array("i", [len(order)])
    solution.arena.kernel(iterate)(*_equations(solution), order, ends, 0, 0, 0, 1, values, picks)
    return picks


def _equations(
    solution: Solution,
) -> "tuple[Indices, Indices, Indices, Indices, Doubles, Indices, Doubles, bytes]":
    arena, model, objective = solution.arena, solution.model, solution.objective
    chances, gains = arena.float_chances, objective.float_amounts
    return *arena.graph, model.chance_ids, chances, objective.gain_ids, gains, arena.choosers


def _iterate_until_steady(solution: Solution, values: Doubles) -> None:
    arena, equations, moves = solution.arena, _equations(solution), max(1, len(solution.model.targets))
    order, ends = arena.components(masks.intersection(solution.objective.moving, solution.finite))
    picks, most = arena.first_choices(), min(_MOST_SWEEPS, _MOST_MOVES // moves)
    component, sweeps, is_compiled = 0, 0, arena.is_large
    with progress("iterating", len(ends)) as advance:
        while component < len(ends):
            before, budget = component, _MOVES_PER_CALL if is_compiled else _MOST_PLAIN_MOVES
            component, sweeps = prepared(iterate, is_compiled)(
                *equations, order, ends, component, sweeps, most, budget, values, picks
            )
            is_compiled = True
            advance(component - before)


@in_own_context
def _read_floats(solution: Solution, floats: object, values: Doubles) -> None:
    """Only the states that go on and have a finite value must be covered. The others keep theirs."""
    if not isinstance(floats, Mapping) and not callable(floats):
        floats = _by_state(solution, floats)
    needed = masks.intersection(solution.objective.moving, solution.finite)
    for number in masks.members(masks.complement(solution.regions.valueless)):
        state = solution.model.states[number]
        if isinstance(floats, Mapping):
            given = floats.get(state)
            if given is None and needed[number] and hasattr(floats, "default_factory"):
                given = floats.default_factory and floats.default_factory()
        else:
            try:
                given = call("floats", floats, state)
            except InputError:
                if needed[number]:
                    raise
                continue
        if given is not None or needed[number]:
            values[number] = given if type(given) is float else _as_float(given, state)


def _by_state(solution: Solution, vector: Any) -> Mapping[State, object]:
    """A toolbox's values: one for each of the states 0 to n - 1."""
    if (
        isinstance(vector, (str, bytes))
        or not hasattr(vector, "__len__")
        or not hasattr(vector, "__getitem__")
    ):
        raise InputError(f"floats is a mapping or a function from state to value, not {a_type(vector)}")
    if solution.objective.base is not None:
        raise InputError("under within, floats is a mapping or a function from (state, steps_left) to value")
    done = set(solution.model.done_endings.values())
    states = [state for number, state in enumerate(solution.model.states) if number not in done]
    places = {str(place): place for place in range(len(vector))}  # a file's states are text
    for state in states:
        if not isinstance(state, (Integral, str)) or str(state) not in places:
            raise InputError(
                f"floats is a vector of {len(vector):,} values, with none for the state {mention(state)}; "
                "give a mapping or a function from state to value"
            )
    return {state: vector[places[str(state)]] for state in states}


def _as_float(given: object, state: State) -> float:
    if given is None:
        raise InputError(f"floats has no value for {mention(state)}")
    if not isinstance(given, (Real, Decimal)):
        raise InputError(f"the value of floats for {mention(state)} is {a_type(given)}, not a number")
    try:
        return float(given)
    except (OverflowError, ValueError):
        return math.nan
