"""The figures behind each picture, as floats."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, cast

from exactprob.arithmetic.formulas import Formula
from exactprob.errors import InputError, LimitError
from exactprob.games.dice.closed_form import Chance
from exactprob.games.roulette.bounds import SeatBounds
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Rules
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import Nested, decide, map_numbers
from exactprob.questions.endings import Endings
from exactprob.questions.lengths import Lengths
from exactprob.questions.probability import Probability
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question
from exactprob.simulation.estimates import as_float

_PLACES = 12
_EVERY_DIE_UP_TO = 30
_LARGEST_DRAWN_DIE = 10**100
_BITS = 48
_SHOWN_SHARE = 0.999
_MOST_LISTED_STEPS = 2_000
_MOST_MOVES_FOLLOWED = 2 * 10**7
_WIDE_BINS = 30
_MOST_STATES_BINNED = 30  # so few that any number of steps is cheap
_FURTHEST_HORIZON = 10**15


class Histogram(NamedTuple):
    """`chances[i]` is that of a length from `edges[i]` up to, but without, `edges[i + 1]`."""

    edges: Sequence[int]
    chances: Sequence[float]


def seat_heights(rules: Rules) -> list[float]:
    seats = range(rules.players)

    def heights(bounds: SeatBounds) -> list[float] | None:
        is_sharp = bounds.width * 10**_PLACES <= bounds.scale
        return (
            [int(bounds.lows[seat] * 10**_PLACES // bounds.scale) / 10**_PLACES for seat in seats]
            if is_sharp
            else None
        )

    return Chances(rules).settle(seats, heights)


def dice_heights(sides: int | Formula) -> dict[int, float]:
    """The first player's chance for small dice, and for ever larger ones up to this one."""
    last = 0 if isinstance(sides, Formula) else min(sides, _LARGEST_DRAWN_DIE)
    dice = list(range(2, _EVERY_DIE_UP_TO + 1))
    while dice[-1] < last:
        dice.append(min(last, dice[-1] * 3 // 2))
    return {each: float(Chance(each, "first").decimal(_PLACES)) for each in dice}


def check_drawable(process: Process) -> None:
    if process.model.formulas:
        raise InputError("a picture needs numbers, and this chain has symbols")
    if len(process.starts) > 1:
        raise InputError(
            "a picture needs one start, and this chain has several; choose one with --start or from_states"
        )


def table_heights(question: Question) -> dict[Hashable, float]:
    """For a question whose answer is a table of chances."""
    return cast(dict[Hashable, float], _heights(question)[question.name])


def ending_heights(question: Endings) -> tuple[dict[Hashable, float], float]:
    """The chance of each ending, and of playing forever."""
    found = _heights(Endings(question.process, question.targets, question.groups))
    return cast(dict[Hashable, float], found["endings"]), cast(float, found["never"])


def listed_lengths(process: Process, stops: frozenset[int], longest: int) -> Histogram:
    chances = cast(list[float], _heights(Lengths(process, stops, longest))["lengths"])
    width = longest // (_MOST_LISTED_STEPS + 1) + 1
    edges = [*range(0, longest + 1, width), longest + 1]
    return Histogram(edges, [sum(chances[first:end]) for first, end in pairwise(edges)])


def likely_lengths(process: Process, stops: frozenset[int], marked: int = 0) -> Histogram:
    """Nearly all games that stop, as far as that is cheap, and in any case past the marked length."""
    most = min(_MOST_LISTED_STEPS, max(100, _MOST_MOVES_FOLLOWED // max(1, len(process.model.targets))))
    least = marked + marked // 4
    if least > most:
        return _binned_lengths(process, stops, least)
    enough, longest = _SHOWN_SHARE * _stopped(process, stops, None), max(least, 32)
    while sum(chances := listed_lengths(process, stops, longest).chances) < enough and longest < most:
        longest = min(4 * longest, most)
    if sum(chances) < enough / 2 and process.size <= _MOST_STATES_BINNED:
        return _binned_lengths(process, stops, _horizon(process, stops, longest, 0.99 * enough))
    last = next((steps for steps, total in enumerate(accumulate(chances)) if total >= enough), longest)
    count = max(last, least) + 1
    return Histogram(range(count + 1), chances[:count])


def _horizon(process: Process, stops: frozenset[int], steps: int, chance: float) -> int:
    """About the steps within which the game stops with that chance."""
    while steps < _FURTHEST_HORIZON and _stopped(process, stops, steps) < chance:
        steps *= 2
    return steps


def _binned_lengths(process: Process, stops: frozenset[int], longest: int) -> Histogram:
    width = longest // _WIDE_BINS + 1
    edges = [width * place for place in range(_WIDE_BINS + 1)]
    totals = [0.0, *(_stopped(process, stops, edge - 1) for edge in edges[1:])]
    return Histogram(edges, [max(0.0, later - earlier) for earlier, later in pairwise(totals)])


def _stopped(process: Process, stops: frozenset[int], within: int | None) -> float:
    return cast(float, _heights(Probability(process, stops, within))["probability"])


def _heights(question: Question) -> Answer[float]:
    """Bounds are enough for a picture, since it has no rounding to decide."""

    def verdict(found: Nested[Interval]) -> Nested[float] | None:
        widths: list[float] = []
        map_numbers(found, lambda bounds: widths.append(as_float(bounds.high - bounds.low)))
        if max(widths, default=0) > 10**-_PLACES:
            return None
        return map_numbers(found, lambda bounds: max(0.0, as_float(bounds.low)))

    heights = decide(question.compute, verdict, question.cost, _BITS)
    if heights is None:
        raise LimitError("the picture's chances cannot be bounded, and their fractions are past the limits")
    return cast(list[Answer[float]], heights)[0]
