"""Which choices are better than a policy's, and which tie with it. Every verdict is proved.

The advantage of a choice is what its chooser gains by taking it once, and following the policy afterwards.
"""

from array import array
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import compress
from operator import not_
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob import limits
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.sizes import LongFractionError
from exactprob.model.model import NOBODY, Indices
from exactprob.model.states import mention
from exactprob.play.doubles import Exponents, split, zero_doubles
from exactprob.play.evaluation import Evaluation
from exactprob.play.kernels import bellman

if TYPE_CHECKING:
    from exactprob.arrays import Array
    from exactprob.play.screening import FloatBounds

_FIRST_BITS = 160
_CLEAR_GAIN = 2**12  # times its radius
_MOST_BOUND_BITS = 5 * 10**9  # in the bounds on all states


class Comparison:
    """Choice c has an advantage of about `mantissas[c] * 2**exponents[c]`, whose sign is proved.

    The mantissa is 0 for the policy's own choices, the unusable, the `tied`, and those not decided yet.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.arena = evaluation, evaluation.arena
        self.mantissas = zero_doubles(self.arena.choice_count)
        self.exponents: Exponents = array("q", [0]) * self.arena.choice_count
        self.tied: list[int] = []
        self.has_better = self._has_clear_gain = False

    def stages(self) -> Iterator[Sequence[int]]:
        """Make ever dearer comparisons, and give the undecided choices after each. The last leaves none."""
        evaluation, owners = self.evaluation, self.arena.owners
        if self.arena.is_large and 1 in evaluation.regions.open:
            undecided = yield from self._by_bounds()
        else:
            usable = masks.members(evaluation.regions.usable)
            undecided = [each for each in usable if evaluation.policy[owners[each]] != each]
        self._exactly(undecided)
        yield []

    def switched(self, resting: int = NOBODY) -> tuple[Indices, int]:
        """The policy with the best proved switch in each state but the resting player's, and its exponent."""
        arena, policy = self.arena, self.evaluation.policy[:]
        arguments = arena.model.first_choice, arena.choosers, resting, self.mantissas, self.exponents
        return policy, arena.kernel(bellman.switch)(*arguments, policy)

    def _by_bounds(self) -> Generator[Sequence[int], None, list[int]]:
        import numpy as np

        from exactprob.arrays import indices
        from exactprob.play import enclosing, fingerprints, screening

        evaluation, arena = self.evaluation, self.arena
        close = screening.rivals(evaluation.regions.usable, evaluation.policy)
        close = self._in_doubles(evaluation.estimate, close)
        # Gains that barely show have many more hidden below them, and would take a round for each layer.
        if not (is_faint := self.has_better and not self._has_clear_gain):
            yield indices(close)
        # No bounds can decide a tie, so they are not tried where residues suggest one.
        seem_tied = fingerprints.seem_tied(evaluation, close)
        ties, close = close[seem_tied], close[~seem_tied]
        for shift in screening.shifts(evaluation) if len(close) else ():
            close = self._in_doubles(screening.shifted(evaluation, shift), close)
            yield indices(np.append(ties, close))
            if not len(close):
                break
        bits, most_bits = _FIRST_BITS, min(limits.MAX_BOUND_BITS, _MOST_BOUND_BITS // arena.size)
        while len(close) and bits <= most_bits and (found := evaluation.enclosure(bits)):
            middles, radii, unit = enclosing.integer_advantages(evaluation, found, close, bits)
            is_decided = abs(middles) > radii
            self._record(close[is_decided].tolist(), middles[is_decided] * unit)
            close, bits = close[~is_decided], 4 * bits
            yield indices(np.append(ties, close))
        if is_faint:
            yield indices(np.append(ties, close))
        return list(np.append(ties, close).tolist())

    def _in_doubles(self, estimate: "FloatBounds | None", choices: "Array") -> "Array":
        """Those of the choices that stay undecided."""
        import numpy as np

        from exactprob.play.screening import screened

        if estimate is None:
            return choices
        middles, radii, exponents = screened(self.evaluation, estimate, choices)
        is_decided = abs(middles) > radii
        mantissas, shifts = np.frexp(np.where(is_decided, middles, 0))
        np.asarray(self.mantissas)[choices], np.asarray(self.exponents)[choices] = (
            mantissas,
            exponents + shifts,
        )
        self.has_better |= bool(np.any(mantissas > 0))
        self._has_clear_gain |= bool(np.any(middles > _CLEAR_GAIN * radii))
        undecided: Array = choices[~is_decided]
        return undecided

    def _exactly(self, choices: list[int]) -> None:
        try:
            advantages = _exact_advantages(self.evaluation, choices)
        except LongFractionError:
            state = self.evaluation.objective.model.states[self.arena.owners[choices[0]]]
            raise LimitError(
                f"bounds cannot tell the choices at {mention(state)} apart, "
                "and the fractions are past the limits"
            ) from None
        self.tied = list(compress(choices, map(not_, advantages)))
        self._record(compress(choices, advantages), filter(None, advantages))

    def _record(self, choices: Iterable[int], advantages: Iterable[mpq]) -> None:
        for choice, advantage in zip(choices, advantages, strict=True):
            self.mantissas[choice], self.exponents[choice] = split(advantage)
            self.has_better |= advantage > 0


def _exact_advantages(evaluation: Evaluation, choices: list[int]) -> list[mpq]:
    if evaluation.arena.is_large and choices:
        from exactprob.play.quotient import lumped_advantages

        if found := lumped_advantages(evaluation, choices):
            return found
    return evaluation.advantages(Fractions(), choices)
