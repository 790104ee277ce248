"""Which choices are better than a policy's, and which tie with it. Every verdict is proved.

The advantage of a choice is what its chooser gains by taking it once, and following the policy afterwards.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import not_
from typing import TYPE_CHECKING, NamedTuple

from gmpy2 import mpq

from exactprob import limits
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.sizes import LongFractionError
from exactprob.model.states import mention
from exactprob.play.evaluation import Evaluation
from exactprob.play.suggestion import Advantages

if TYPE_CHECKING:
    from exactprob.play.enclosing import Screen

_SAMPLE = 32
_FIRST_BITS = 160
_MOST_BOUND_BITS = 5 * 10**9  # in the bounds on all states


class Comparison(NamedTuple):
    """All usable choices but these and the policy's own are worse.

    `sizes` has the rough advantages of the better and the worse, from each comparison so far.
    """

    better: list[int]
    tied: list[int]
    undecided: list[int]
    sizes: Sequence[Advantages]


def comparisons(evaluation: Evaluation) -> Iterator[Comparison]:
    """Ever dearer comparisons, of which the last leaves nothing undecided."""
    yield (found := _in_doubles(evaluation))
    bits, arena = _FIRST_BITS, evaluation.arena
    while arena.is_large and bits <= min(limits.MAX_BOUND_BITS, _MOST_BOUND_BITS // arena.size):
        if _seem_tied(evaluation, found.undecided) or not (tighter := _by_bounds(evaluation, found, bits)):
            break
        yield (found := tighter)
        bits *= 4
    yield _exactly(evaluation, found)


def _in_doubles(evaluation: Evaluation) -> Comparison:
    arena, usable, policy = evaluation.arena, evaluation.regions.usable, evaluation.policy
    if evaluation.estimate is None:
        return Comparison(
            [], [], [each for each in masks.members(usable) if policy[arena.owners[each]] != each], []
        )
    from exactprob.play import screening

    screen = screening.screened(
        arena, evaluation.objective, evaluation.estimate, screening.rivals(usable, policy)
    )
    return _narrowed(Comparison([], [], [], []), screen, mpq(1))


def _seem_tied(evaluation: Evaluation, choices: list[int]) -> bool:
    """Whether a sample has equal residues. No bounds can decide a tie, so this only saves trying them."""
    if not choices or (prints := evaluation.fingerprints) is None:
        return not choices
    from exactprob.play.fingerprints import seem_tied

    return seem_tied(evaluation.arena, evaluation.objective, prints, choices[:: len(choices) // _SAMPLE + 1])


def _by_bounds(evaluation: Evaluation, known: Comparison, bits: int) -> Comparison | None:
    from exactprob.play.enclosing import integer_advantages

    if (found := evaluation.enclosure(bits)) is None:
        return None
    return _narrowed(
        known, *integer_advantages(evaluation.arena, evaluation.objective, found, known.undecided, bits)
    )


def _narrowed(known: Comparison, screen: "Screen", unit: mpq) -> Comparison:
    choices, middles, radii = screen
    is_decided = abs(middles) > radii
    sizes = [*known.sizes, Advantages(choices[is_decided], middles[is_decided], unit)]
    return Comparison(
        known.better + choices[middles > radii].tolist(), [], choices[~is_decided].tolist(), sizes
    )


def _exactly(evaluation: Evaluation, known: Comparison) -> Comparison:
    choices = known.undecided
    try:
        advantages = _exact_advantages(evaluation, choices)
    except LongFractionError:
        state = evaluation.arena.model.states[evaluation.arena.owners[choices[0]]]
        raise LimitError(
            f"bounds cannot tell the choices at {mention(state)} apart, and the fractions are past the limits"
        ) from None
    better = [choice for choice, size in zip(choices, advantages, strict=True) if size and size > 0]
    tied = list(compress(choices, map(not_, advantages)))
    return Comparison(
        known.better + better, tied, [], [*known.sizes, Advantages(choices, advantages, mpq(1))]
    )


def _exact_advantages(evaluation: Evaluation, choices: list[int]) -> list[mpq]:
    if evaluation.arena.is_large and choices:
        from exactprob.play.quotient import lumped_advantages

        if found := lumped_advantages(evaluation, choices):
            return found
    return evaluation.advantages(Fractions(), choices)
