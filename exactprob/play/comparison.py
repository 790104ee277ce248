"""Which choices are better than a strategy's, and which tie with it. Every verdict is proved."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gmpy2 import mpq

from exactprob import limits
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.domains.bounds import Bounds
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.domains.modular import Residues
from exactprob.linear.intervals import UndecidedError
from exactprob.linear.sizes import LongFractionError
from exactprob.model.states import mention
from exactprob.play.evaluation import Evaluation

_PRIME = 2**61 - 1
_FIRST_BITS = 256
_SAMPLE = 32


class Comparison(NamedTuple):
    """All usable choices but these and the strategy's own are worse."""

    better: Mapping[int, float | mpq]  # with about how much
    tied: list[int]
    undecided: list[int]


def comparisons(evaluation: Evaluation) -> Iterator[Comparison]:
    """Ever dearer comparisons, of which the last leaves nothing undecided."""
    arena, usable, strategy = evaluation.arena, evaluation.regions.usable, evaluation.strategy
    if evaluation.estimate is None:
        rivals = [choice for choice in masks.members(usable) if strategy[arena.owners[choice]] != choice]
        found = Comparison({}, [], rivals)
    else:
        from exactprob.play import screening

        choices = screening.rivals(usable, strategy)
        screen = screening.screened(arena, evaluation.objective, evaluation.estimate, choices)
        found = Comparison(screen.better(), [], screen.undecided())
    yield found
    bits = _FIRST_BITS
    while arena.is_large and bits <= limits.MAX_BOUND_BITS and not _seem_tied(evaluation, found.undecided):
        try:
            found = _by_bounds(evaluation, found, bits)
        except (UndecidedError, ZeroDivisionError):
            break
        yield found
        bits *= 4
    yield _exactly(evaluation, found)


def _seem_tied(evaluation: Evaluation, choices: list[int]) -> bool:
    """Whether a sample has equal residues. No bounds can decide a tie, so this only saves trying them."""
    try:
        return not any(
            map(int, evaluation.advantages(Residues(_PRIME), choices[:: len(choices) // _SAMPLE + 1]))
        )
    except ZeroDivisionError:
        return False


def _by_bounds(evaluation: Evaluation, known: Comparison, bits: int) -> Comparison:
    better, undecided = dict(known.better), []
    for choice, bounds in zip(
        known.undecided, evaluation.advantages(Bounds(bits), known.undecided), strict=True
    ):
        if bounds.low > 0:
            better[choice] = bounds.low
        elif bounds.high >= 0:
            undecided.append(choice)
    return Comparison(better, known.tied, undecided)


def _exactly(evaluation: Evaluation, known: Comparison) -> Comparison:
    try:
        advantages: list[mpq] = evaluation.advantages(Fractions(), known.undecided)
    except LongFractionError:
        state = evaluation.arena.model.states[evaluation.arena.owners[known.undecided[0]]]
        raise LimitError(
            f"bounds cannot tell the choices at {mention(state)} apart, and the fractions are past the limits"
        ) from None
    better, tied = dict(known.better), list(known.tied)
    for choice, advantage in zip(known.undecided, advantages, strict=True):
        if not advantage:
            tied.append(choice)
        elif advantage > 0:
            better[choice] = advantage
    return Comparison(better, tied, [])
