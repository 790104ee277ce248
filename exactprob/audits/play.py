"""Whether floats choose rightly in a game with choices. Every figure rests on fractions or proved bounds."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import ne
from typing import NamedTuple, TypeVar, cast

from gmpy2 import mpq

from exactprob.arithmetic.decimals import scientific
from exactprob.audits.play_floats import float_picks, float_values
from exactprob.audits.roulette.case import Verdict
from exactprob.display import Displayed
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.domains.base import Domain
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import Computation, Nested, decide
from exactprob.linear.scalars import Scalar
from exactprob.memory import paused_collector
from exactprob.model.states import State
from exactprob.play.doubles import Doubles
from exactprob.play.improvement import written_out
from exactprob.play.solution import Solution

Found = TypeVar("Found")

_BITS = 128
_MOST_MISTAKES = 10


class Mistake(NamedTuple):
    state: State
    pick: Hashable
    best: tuple[Hashable, ...]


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
    _mistakes: tuple[Mistake, ...] = field(repr=False)  # the first few, for a report


class _Closest(NamedTuple):
    choice: int
    gap: str
    is_close: bool


def audit_play(solution: Solution, margin: mpq, floats: object = None) -> PlayAudit:
    solution = written_out(solution)  # the floats under audit add up every move
    states, names = solution.model.states, solution.model.choice_names
    values = float_values(solution, floats)
    picks = float_picks(solution, values)
    differing = compress(range(len(picks)), map(ne, picks, solution.evaluation.policy))
    wrong = [s for s in differing if solution.decisions[s] and picks[s] not in solution.best_choices(s)]
    with paused_collector():
        closest, error = _closest(solution, margin), _float_error(solution, values)
    is_close = closest is not None and closest.is_close
    mistakes = (
        Mistake(
            states[state], names[picks[state]], tuple(names[each] for each in solution.best_choices(state))
        )
        for state in wrong[:_MOST_MISTAKES]
    )
    return PlayAudit(
        "wrong" if wrong else "tie" if solution.ties else "close" if is_close else "safe",
        closest.gap if closest else None,
        states[solution.arena.owners[closest.choice]] if closest else None,
        tuple(states[state] for state in solution.ties),
        tuple(states[state] for state in wrong),
        error,
        margin,
        tuple(mistakes),
    )


def _closest(solution: Solution, margin: mpq) -> _Closest | None:
    arena, evaluation = solution.arena, solution.evaluation
    untied = masks.difference(solution.decisions, masks.mask_of(arena.size, solution.ties))
    usable = arena.choices(masks.intersection(untied, solution.finite), solution.finite)
    advantages = None
    if evaluation.estimate is None:
        choices = [each for each in masks.members(usable) if evaluation.policy[arena.owners[each]] != each]
    else:
        from exactprob.audits.play_screens import closest_choices

        choices, advantages = closest_choices(evaluation, evaluation.estimate, usable)

    def judged(advantages: Sequence[Interval]) -> _Closest | None:
        place = max(range(len(choices)), key=lambda place: advantages[place].low)
        gap = Interval(-max(each.high for each in advantages), -advantages[place].low)
        digits = _four_digits(gap)
        if digits is None or gap.low <= 0 or gap.low < margin <= gap.high:
            return None
        return _Closest(choices[place], digits, bool(gap.high < margin))

    def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
        return list(evaluation.advantages(domain, choices))

    return _settled(solution, advantages, compute, judged) if choices else None


def _float_error(solution: Solution, floats: Doubles) -> str:
    evaluation, regions = solution.evaluation, solution.regions
    if any(floats[state] != regions.infinity.value for state in masks.members(regions.infinite)):
        return "inf"
    if not all(map(math.isfinite, compress(floats, solution.finite))):
        return "inf"
    screened = None
    if evaluation.estimate is not None:
        from exactprob.audits.play_screens import farthest_states

        screened = farthest_states(evaluation, floats, solution.finite)
    states, errors = screened or (list(masks.members(solution.finite)), None)

    def judged(errors: Sequence[Interval]) -> str | None:
        low = max((max(each.low, -each.high) for each in errors), default=mpq(0))
        high = max((max(each.high, -each.low) for each in errors), default=mpq(0))
        return _four_digits(Interval(max(low, mpq(0)), high))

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


def _four_digits(bounds: Interval) -> str | None:
    low = scientific(bounds.low)
    return low if low == scientific(bounds.high) else None
