"""Why a strategy is best, as a document."""

from functools import reduce
from operator import add
from typing import Any

from exactprob import limits
from exactprob.arithmetic.expressions import equal, written
from exactprob.linear import masks
from exactprob.model.model import MINIMIZER, Model
from exactprob.model.states import distinct_names
from exactprob.play.derivation import MOST_EXPLAINED_CHOICES, PlayDerivation, Worth
from exactprob.play.objective import Aim, Objective
from exactprob.play.solution import Solution
from exactprob.render.blocks import Document, Name, Table, counted, joined, paragraph
from exactprob.render.derivations import derivation_blocks
from exactprob.render.ordering import in_natural_order
from exactprob.reports.request import Derivation

_WORTH = (
    "Suppose that {} player makes one choice freely, and the strategy is followed afterwards. That choice is "
    "worth {}{}the mean of the values where it leads:"
)
_NO_GAIN = (
    "No choice does better than the strategy's own. So a player who chooses otherwise, however often, "
    "gains nothing"
)
_ENOUGH = {
    Aim.REACH: ". Endless play does not upset this: it misses the target, which is worth 0",
    Aim.COST: (
        " in play that surely reaches the target, as the strategy's does. Any other play is worth infinity"
    ),
    Aim.TOTAL: " in play that surely ends, as the strategy's does. No other play counts",
}
_INFINITE = {
    Aim.COST: "The value is infinite at {}, where best play may miss the target.",
    Aim.TOTAL: "The value is infinite at {}, which can lead to a loop of favourable mean reward.",
}
_MOST_SHOWN_TERMS = 6
_MOST_SHOWN_BITS = 120  # in all the terms of one sum


def play_derivation_blocks(solution: Solution, derivation: PlayDerivation | None) -> Document:
    if derivation is None:
        return _summary(solution)
    model, objective = solution.model, solution.objective
    names, is_for_two = list(map(Name, distinct_names(model.states))), len(objective.players) == 2
    blocks = _without_finite_value(solution, names)
    if derivation.decisions:
        rows = [
            (names[state], _player(model, state), choice_names(model, state)[solution.policy[state]])
            for state in derivation.decisions
        ]
        table = [("state", "player", "choice"), *in_natural_order(rows)]
        headings, *body = table if is_for_two else [row[::2] for row in table]
        blocks += [paragraph("Take this strategy:"), Table(headings, body)]
        blocks.append(paragraph("It turns the game into a chain, whose values come first."))
    if objective.horizon.within is not None:
        blocks.append(paragraph("A state is paired with the number of steps left."))
    if (discount := objective.horizon.discount) is not None:
        blocks.append(paragraph("Every chance below is multiplied by the discount ", discount, "."))
    if objective.has_payoff and objective.reward is not None:
        blocks.append(paragraph("The payoff of an ending counts as its reward."))
    blocks += derivation_blocks(Derivation(model.states, derivation.systems))
    if not derivation.decisions:
        return [
            *blocks,
            paragraph("No state of finite value has several choices, so there is none to compare."),
        ]
    reward = "" if objective.earned is None else "its mean reward plus "
    return [
        *blocks,
        paragraph(
            _WORTH.format("a" if is_for_two else "the", reward, "the discount times " * bool(discount))
        ),
        _comparison(solution, derivation, names),
        paragraph(_NO_GAIN, _why_enough(objective), "."),
    ]


def _why_enough(objective: Objective) -> str:
    if objective.horizon.within is not None:
        return ", as follows by counting back from the last step"
    if objective.horizon.discount is not None:
        return ", since the discount leaves ever less to the steps far ahead"
    if objective.aim is Aim.REACH and MINIMIZER in objective.players:
        player = "Min" if len(objective.players) == 2 else "the player"
        return f"{_ENOUGH[Aim.REACH]}, and wherever {player} can force it, the strategy does"
    return _ENOUGH[objective.aim]


def choice_names(model: Model, state: int) -> dict[int, Name]:
    choices = model.choices(state)
    names = distinct_names(model.choice_names[choices.start : choices.stop])
    return dict(zip(choices, map(Name, names), strict=False))


def _comparison(solution: Solution, derivation: PlayDerivation, names: list[Name]) -> Table:
    rows = []
    for state, worths in derivation.decisions.items():
        choices, best = choice_names(solution.model, state), solution.best_choices(state)
        for worth in worths:
            is_taken = worth.choice == solution.policy[state]
            verdict = "taken" if is_taken else "ties" if worth.choice in best else "worse"
            rows.append((names[state], choices[worth.choice], _calculation(worth), verdict))
    return Table(("state", "choice", "worth", ""), in_natural_order(rows), labels=2)


def _calculation(worth: Worth) -> Any:
    """With its sum written out, if that is short and says more than the result."""
    numbers = [worth.gain, *(number for term in worth.terms for number in term)]
    bits = sum(number.numerator.bit_length() + number.denominator.bit_length() for number in numbers)
    if not worth.terms or len(worth.terms) > _MOST_SHOWN_TERMS or bits > _MOST_SHOWN_BITS:
        return worth.total
    terms = [written(value) if chance == 1 else written(chance) * value for chance, value in worth.terms]
    parts = [written(worth.gain), *terms] if worth.gain else terms
    return worth.total if len(parts) == 1 else equal(reduce(add, parts), worth.total)


def _without_finite_value(solution: Solution, names: list[Name]) -> Document:
    blocks: Document = []
    sentences = (
        (solution.regions.infinite, _INFINITE.get(solution.objective.aim, "")),
        (solution.regions.valueless, "There is no value at {}, where the game may never end."),
    )
    for mask, sentence in sentences:
        if 1 in mask:
            before, after = sentence.split("{}")
            blocks.append(paragraph(before, *joined([names[state] for state in masks.members(mask)]), after))
    return blocks


def _player(model: Model, state: int) -> str:
    return "Min" if model.choosers[state] == MINIMIZER else "Max"


def _summary(solution: Solution) -> Document:
    limit = f"{limits.MAX_EXPLAINED_STATES} states and {MOST_EXPLAINED_CHOICES} choices"
    return [
        paragraph(
            f"A full derivation is for games of up to {limit}, so this is a summary. ",
            "One strategy was solved as a chain. A player has several choices in ",
            *counted(solution.decisions.count(1), "state"),
            ", and each was compared with the strategy's own: by its moves alone, by proved bounds or in "
            "fractions. None does better, and the best choices tie in ",
            *counted(len(solution.ties), "state"),
            ".",
        )
    ]
