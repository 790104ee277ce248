"""Whether floats choose rightly in a game with choices. Every figure rests on fractions or proved bounds."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence, Set, ValuesView
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import compress
from numbers import Integral, Real
from operator import ne
from typing import Any, TypeVar, cast

from gmpy2 import mpq

from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.base.running import paused_collector, prepared, progress
from exactprob.explore.explorer import call
from exactprob.linear.domains import Domain
from exactprob.linear.graphs import Sccs
from exactprob.linear.ladder import Computation, Nested, decide
from exactprob.model import masks
from exactprob.model.model import MINIMIZER, Indices
from exactprob.model.states import State, distinct_names, mention, state_name
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.rationals import in_own_context, number_text
from exactprob.pages.blocks import Document, Name, Scientific, Table, counted, heading, joined, paragraph
from exactprob.pages.results import Displayed
from exactprob.pages.tables import Verdict, four_digits, shown_margin
from exactprob.pages.text import JsonObject
from exactprob.play import kernels
from exactprob.play.objective import Doubles
from exactprob.play.solution import Solution, written_out

_MOST_SWEEPS = 100_000  # of one component
_MOST_MOVES = 10**10  # in all sweeps
_MOST_PLAIN_MOVES = 2_000_000  # after these, the compiled kernel pays even for a small game
_MOVES_PER_CALL = 20_000_000  # between looks at Ctrl-C and the progress
_BITS = 128
_MOST_MISTAKES = 10

Found = TypeVar("Found")


@dataclass(frozen=True)
class PlayAudit(Displayed):
    """`gap` is the lead of the best choice at `state`, the closest decision that is no tie, if there is one.

    `float_error` is the floats' largest error over the states. Both figures have four correct digits.
    """

    verdict: Verdict
    gap: str | None
    state: State
    ties: tuple[State, ...]
    wrong: tuple[State, ...]
    float_error: str
    margin: mpq = field(repr=False)
    _mistakes: tuple[tuple[State, Hashable, list[Hashable]], ...] = field(repr=False)  # state, pick, best

    def _document(self) -> Document:
        error = "infinite" if self.float_error == "inf" else Scientific(self.float_error)
        blocks: Document = [
            heading("Audit at the margin ", shown_margin(self.margin), f": {self.verdict}"),
            paragraph("Floats choose wrongly in ", *_listed(self.wrong)),
        ]
        if self.wrong:
            rows = [
                (Name(state_name(state)), Name(state_name(pick)), Name(", ".join(distinct_names(best))))
                for state, pick, best in self._mistakes
            ]
            blocks.append(Table(("state", "float pick", "best"), rows))
        blocks.append(paragraph("The best choices tie in ", *_listed(self.ties)))
        if self.gap is not None:
            state = Name(state_name(self.state))
            blocks.append(
                paragraph("The closest decision is at ", state, ", with a gap of ", Scientific(self.gap), ".")
            )
        return [*blocks, paragraph("The largest error of the floats is ", error, ".")]

    def _json(self) -> JsonObject:
        return {
            "audit": {
                "verdict": self.verdict,
                "gap": self.gap,
                "state": None if self.gap is None else state_name(self.state),
                "ties": distinct_names(self.ties),
                "wrong": distinct_names(self.wrong),
                "float_error": self.float_error,
                "margin": number_text(self.margin),
            }
        }


def audit_play(solution: Solution, margin: mpq, floats: object = None) -> PlayAudit:
    solution.check_pure("there is no one choice to audit")
    if solution.objective.key == "average":
        raise InputError("the audit is for a total or a chance, and not for a long-run average")
    solution = written_out(solution)  # the floats under audit add up every move
    states, names = solution.model.states, solution.model.choice_names
    values, order = _float_values(solution, floats), array("i", masks.members(solution.decisions))
    picks = _iterate(solution, Sccs(order, array("i", [len(order)])), 0, values)
    differing = compress(range(len(picks)), map(ne, picks, solution.evaluation.policy))
    wrong = [s for s in differing if picks[s] not in solution.best_choices(s)]
    with paused_collector():
        (gap, state, is_close), error = _closest(solution, margin), _float_error(solution, values)
    verdict: Verdict = "wrong" if wrong else "tie" if solution.ties else "close" if is_close else "safe"
    ties, wrong_states = (tuple(map(states.__getitem__, each)) for each in (solution.ties, wrong))
    mistakes = tuple(
        (states[each], names[picks[each]], [names[choice] for choice in solution.best_choices(each)])
        for each in wrong[:_MOST_MISTAKES]
    )
    return PlayAudit(verdict, gap, state, ties, wrong_states, error, margin, mistakes)


def _closest(solution: Solution, margin: mpq) -> tuple[str | None, State, bool]:
    """The least gap of a decision that is no tie, its state, and whether it is under the margin."""
    arena, evaluation = solution.arena, solution.evaluation
    untied = masks.difference(solution.decisions, masks.mask_of(arena.size, solution.ties))
    usable = arena.choices(masks.intersection(untied, solution.finite), solution.finite)
    screened = evaluation.screen and evaluation.screen.closest_choices(usable)
    choices, advantages = screened or (evaluation.rivals(usable), None)

    def judged(advantages: Sequence[Interval]) -> tuple[str, State, bool] | None:
        place = max(range(len(choices)), key=lambda place: advantages[place].low)
        low, high = -max(each.high for each in advantages), -advantages[place].low
        if (gap := four_digits(low, high)) is None or low <= 0 or low < margin <= high:
            return None
        return gap, solution.model.states[arena.owners[choices[place]]], bool(high < margin)

    def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
        return list(evaluation.advantages(domain, choices))

    return _settled(solution, advantages, compute, judged) if choices else (None, None, False)


def _float_error(solution: Solution, floats: Doubles) -> str:
    evaluation, regions = solution.evaluation, solution.regions
    if any(floats[state] != regions.infinity for state in masks.members(regions.infinite)):
        return "inf"
    if not all(map(math.isfinite, compress(floats, solution.finite))):
        return "inf"
    screened = evaluation.screen and evaluation.screen.farthest_states(floats, solution.finite)
    states, errors = screened or (list(masks.members(solution.finite)), None)

    def judged(errors: Sequence[Interval]) -> str | None:
        low = max((max(each.low, -each.high) for each in errors), default=mpq(0))
        high = max((max(each.high, -each.low) for each in errors), default=mpq(0))
        return four_digits(max(low, mpq(0)), high)

    def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
        values = evaluation.values(domain, states)
        return [values[state] - domain.embed(mpq(*floats[state].as_integer_ratio())) for state in states]

    return _settled(solution, errors, compute, judged)


def _settled(
    solution: Solution,
    known: Sequence[Interval] | None,
    compute: Computation,
    judged: Callable[[Sequence[Interval]], Found | None],
) -> Found:
    """The judgement on the bounds that are known, or else on tighter ones, and in the end on fractions."""
    found = None if known is None else judged(known)
    if found is None:
        cost = solution.evaluation.cost
        found = decide(compute, lambda bounds: judged(cast(list[Interval], bounds)), cost, _BITS)
    if found is None:
        raise LimitError("bounds cannot settle the audit's figures, and the fractions are past the limits")
    return found


def _listed(states: Sequence[State]) -> list[Any]:
    if not states:
        return ["no state."]
    return [*counted(len(states), "state"), ": ", *joined(list(map(Name, distinct_names(states)))), "."]


def _float_values(solution: Solution, floats: object) -> Doubles:
    """A user's own values, or value iteration as docs/audit.md defines it."""
    objective, regions = solution.objective, solution.regions
    values = array("d", map(objective.float_amounts.__getitem__, objective.payoff_ids))
    for state in masks.members(regions.infinite):
        values[state] = regions.infinity
    for state in masks.members(regions.valueless):
        values[state] = math.inf if regions.reach_player == MINIMIZER else -math.inf
    if floats is None:
        components = solution.arena.components(masks.intersection(objective.moving, solution.finite))
        most = min(_MOST_SWEEPS, _MOST_MOVES // max(1, len(solution.model.targets)))
        _iterate(solution, components, most, values)
    else:
        _read_floats(solution, floats, values)
    return values


def _iterate(solution: Solution, components: Sccs, most_sweeps: int, values: Doubles) -> Indices:
    """Sweep each component until it is steady. Gives the policy with the floats' picks in those states."""
    arena, objective, picks = solution.arena, solution.objective, solution.evaluation.policy[:]
    component, sweeps, is_compiled = 0, 0, arena.is_large
    with progress("iterating", len(components.ends)) as advance:
        while component < len(components.ends):
            before, budget = component, _MOVES_PER_CALL if is_compiled else _MOST_PLAIN_MOVES
            component, sweeps = prepared(kernels.iterate, is_compiled)(
                *arena.arrays, solution.model.chance_ids, arena.float_chances,
                objective.gain_ids, objective.float_amounts, arena.choosers,
                *components, component, sweeps, most_sweeps, budget, values, picks,
            )  # fmt: skip
            is_compiled = True
            advance(component - before)
    return picks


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
            if given is None and needed[number] and isinstance(floats, defaultdict):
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
    if isinstance(vector, (str, bytes, Set, ValuesView)) or not isinstance(vector, Collection):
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
    return {state: cast(Any, vector)[places[str(state)]] for state in states}


def _as_float(given: object, state: State) -> float:
    if given is None:
        raise InputError(f"floats has no value for {mention(state)}")
    if not isinstance(given, (Real, Decimal)):
        raise InputError(f"the value of floats for {mention(state)} is {a_type(given)}, not a number")
    try:
        return float(given)
    except (OverflowError, ValueError):
        return math.nan
