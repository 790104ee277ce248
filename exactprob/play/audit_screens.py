"""Narrowing a large game's audit to the few choices and states that may hold its figures."""

import numpy as np
from gmpy2 import mpq

from exactprob.base.arrays import Array, marks
from exactprob.model.masks import Mask
from exactprob.numbers.fields import Interval
from exactprob.play import screening
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import Doubles
from exactprob.questions.estimates import as_float

_BITS = 96  # enough for four digits of an error in a double's last place
_GRID_BITS = 160  # below the largest number; differences are taken between integers on that grid


def closest_choices(
    evaluation: Evaluation, estimate: screening.FloatBounds, usable: Mask
) -> tuple[list[int], list[Interval] | None]:
    """The rivals that may lose least, with bounds on their advantages."""
    rivals = screening.rivals(usable, evaluation.policy)
    middles, radii = _in_plain_doubles(screening.screened(evaluation, estimate, rivals))
    if not np.isfinite(radii).all():
        return rivals.tolist(), None
    kept = _may_be_largest(middles, radii)
    return rivals[kept].tolist(), _intervals(middles[kept], radii[kept])


def farthest_states(
    evaluation: Evaluation, floats: Doubles, finite: Mask
) -> tuple[list[int], list[Interval]] | None:
    """The states whose float may be farthest from the value, with bounds on the differences."""
    found, states = (
        evaluation.enclosure(_BITS),
        np.flatnonzero(marks(finite)),
    )
    if found is None or evaluation.estimate is None:
        return None
    given = np.asarray(floats)[states]
    largest = max(
        abs(given).max(), *(abs(part).max() for part in _in_plain_doubles(evaluation.estimate)), 1e-140
    )
    if largest > 1e140:
        return None
    shift = _GRID_BITS - int(np.frexp(largest)[1])
    numerator, denominator = map(int, (found.unit * mpq(2) ** shift).as_integer_ratio())
    on_grid = found.middles[states] * numerator // denominator - np.frompyfunc(int, 1, 1)(
        np.ldexp(given, shift)
    )
    middles = np.ldexp(on_grid.astype(float), -shift)
    # The bounds' own error, a step of the grid for each number, and the rounding of the difference.
    radii = 2 * found.durations[states] * as_float(found.slack) + 2.0 ** (2 - shift) + abs(middles) * 2.0**-51
    kept = _may_be_largest(abs(middles), radii)
    return states[kept].tolist(), _intervals(middles[kept], radii[kept])


def _in_plain_doubles(bounds: screening.FloatBounds) -> tuple[Array, Array]:
    """The radius covers what underflows, and is infinite where anything overflows."""
    with np.errstate(all="ignore"):
        middles, radii = (np.ldexp(part, bounds.exponents.clip(-2000, 2000)) for part in bounds[:2])
        return middles, np.where(abs(middles) + radii < 1e300, radii + 1e-320, np.inf)


def _may_be_largest(middles: Array, radii: Array) -> Array:
    """Rounding is monotone, so it can only keep more."""
    return np.flatnonzero(middles + radii >= (middles - radii).max(initial=-np.inf))


def _intervals(middles: Array, radii: Array) -> list[Interval]:
    exact = ([mpq(*number.as_integer_ratio()) for number in numbers.tolist()] for numbers in (middles, radii))
    return [Interval(middle - radius, middle + radius) for middle, radius in zip(*exact, strict=True)]
