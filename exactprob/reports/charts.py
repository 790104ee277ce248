"""What a plot shows, as plain data. Heights are floats taken from proved bounds."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from exactprob.games.dice import Chance
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Rules, SeatBounds
from exactprob.numbers.formulas import Formula

if TYPE_CHECKING:
    from exactprob.games.roulette.sweep import SweepResult
    from exactprob.play.evaluation import Solution

PLACES = 12
_EVERY_DIE_UP_TO = 30
_LARGEST_DRAWN_DIE = 10**100


class Mark(NamedTuple):
    """A dashed line, or with no place only its words in the legend."""

    label: str
    place: float | None


class Distribution(NamedTuple):
    """Heights by state, group or score. `never` is the chance of playing forever."""

    title: str
    heights: Mapping[Hashable, float]
    measure: str = "chance"
    subject: str = "state"
    never: float = 0
    mark: Mark | None = None


class Histogram(NamedTuple):
    """`chances[i]` is that of a length from `edges[i]` up to, but without, `edges[i + 1]`."""

    edges: Sequence[int]
    chances: Sequence[float]
    mark: Mark | None = None


class Seats(NamedTuple):
    rules: Rules
    chances: Sequence[float]
    best: Sequence[int]


class DiceCurve(NamedTuple):
    sides: int | Formula
    chances: Mapping[int, float]


class BestChoices(NamedTuple):
    by_state: Mapping[Hashable, tuple[Hashable, ...]]
    is_timed: bool  # whether the states are pairs of a state and the steps left


# Its panels, from left to right.
Chart: TypeAlias = "Sequence[Distribution | Histogram | Seats | DiceCurve | BestChoices | SweepResult]"


def roulette_chart(rules: Rules, best: Sequence[int]) -> Chart:
    require_numbers(rules.is_symbolic, "a picture")
    seats = range(rules.players)

    def heights(bounds: SeatBounds) -> list[float] | None:
        if bounds.width * 10**PLACES > bounds.scale:
            return None
        return [int(bounds.lows[seat] * 10**PLACES // bounds.scale) / 10**PLACES for seat in seats]

    return [Seats(rules, Chances(rules).settle(seats, heights), best)]


def dice_chart(sides: int | Formula) -> Chart:
    """The first player's chance for small dice, and for ever larger ones up to this one."""
    last = 0 if isinstance(sides, Formula) else min(sides, _LARGEST_DRAWN_DIE)
    dice = list(range(2, _EVERY_DIE_UP_TO + 1))
    while dice[-1] < last:
        dice.append(min(last, dice[-1] * 3 // 2))
    return [DiceCurve(sides, {each: float(Chance(each, "first").decimal(PLACES)) for each in dice})]


def strategy_chart(solution: "Solution") -> Chart:
    model = solution.model
    best = ((state, solution.best_choices(number)) for number, state in enumerate(model.shown_states))
    named = {state: tuple(model.choice_names[at] for at in own) for state, own in best if own}
    return [BestChoices(named, solution.objective.base is not None)]
