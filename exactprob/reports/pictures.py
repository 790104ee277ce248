"""The figures behind each picture, as floats."""

from exactprob.arithmetic.formulas import Formula
from exactprob.chains.graph import Graph
from exactprob.chains.questions import Question, answer
from exactprob.chains.states import distinct_names
from exactprob.chains.stepping import length_estimates
from exactprob.errors import InputError
from exactprob.games.dice.closed_form import Chance
from exactprob.games.roulette.bounds import Bounds
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Rules

_PLACES = 12
_EVERY_DIE_UP_TO = 30
_LARGEST_DRAWN_DIE = 10**100


def seat_heights(rules: Rules) -> list[float]:
    seats = range(rules.players)

    def heights(bounds: Bounds) -> list[float] | None:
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


def chain_heights(graph: Graph, question: Question) -> tuple[list[tuple[str, float]], list[float]]:
    """The chance of each ending, where a target ends the game too, and the chance of each length."""
    if graph.formulas:
        raise InputError("a picture needs numbers, and this chain has symbols")
    if len(graph.starts) > 1:
        raise InputError("a picture needs one start, and this chain has several; choose one with --start")
    targets = None if question.ask == "stationary" else question.targets
    (found,) = answer(graph, Question("endings", targets))
    names = distinct_names([graph.states[state] for state in found["endings"]])
    endings = list(zip(names, map(float, found["endings"].values()), strict=True))
    if found["never"]:
        endings.append(("(never ends)", float(found["never"])))
    return endings, length_estimates(graph, frozenset(found["endings"]))
