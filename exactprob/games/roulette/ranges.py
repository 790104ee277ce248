"""The best seats for every number of chambers at once, proved by Descartes' rule of signs."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from exactprob.arithmetic.formulas import Exact, Formula

_Polynomial = Any  # flint.fmpz_poly
_SHORT_INTERVAL = 16  # evaluating this many points costs about as much as one test for roots


class SeatRange(NamedTuple):
    """`seats` are the best for `first <= chambers <= last`. A `last` of None is infinity."""

    first: int
    last: int | None
    seats: tuple[int, ...]


def best_seat_ranges(chances: Sequence[Exact], players: int) -> tuple[SeatRange, ...]:
    """Split the integers from `players` up by their best seats, given each seat's chance as a formula."""
    numerators = _over_one_denominator(chances)
    ranges: list[SeatRange] = []
    first: int | None = players
    while first is not None:
        values = [numerator(first) for numerator in numerators]
        top = max(values)
        seats = tuple(seat for seat, value in enumerate(values) if value == top)
        leader = numerators[seats[0]]
        if any(numerators[seat] != leader for seat in seats):
            following: int | None = first + 1  # a tie at this point alone
        else:
            rivals = sorted(set(range(players)).difference(seats), key=values.__getitem__, reverse=True)
            following = _first_loss((leader - numerators[rival] for rival in rivals), first)
        start = ranges.pop().first if ranges and ranges[-1].seats == seats else first
        ranges.append(SeatRange(start, None if following is None else following - 1, seats))
        first = following
    return tuple(ranges)


def _over_one_denominator(chances: Sequence[Exact]) -> list[_Polynomial]:
    """Numerators that compare as the chances do: no denominator has a root from `players` up."""
    import flint

    def in_one_variable(part: Any) -> _Polynomial:
        terms = part.to_dict()
        return flint.fmpz_poly([terms.get((power,), 0) for power in range(part.total_degree() + 1)])

    pairs = [
        (in_one_variable(chance.numerator), in_one_variable(chance.denominator))
        if isinstance(chance, Formula)
        else (flint.fmpz_poly([int(chance.numerator)]), flint.fmpz_poly([int(chance.denominator)]))
        for chance in chances
    ]
    common = flint.fmpz_poly([1])
    for _, denominator in pairs:
        common *= denominator // common.gcd(denominator)
    return [numerator * (common // denominator) for numerator, denominator in pairs]


def _first_loss(leads: Iterable[_Polynomial], low: int) -> int | None:
    """The least integer above `low` where some lead is gone. Each find shortens the later searches."""
    found = None
    for lead in leads:
        found = _first_not_positive(lead, low) if found is None else _first_between(lead, low, found) or found
    return found


def _first_not_positive(lead: _Polynomial, low: int) -> int | None:
    """The least integer from `low` up where the polynomial is 0 or less, if there is one."""
    # The loop ends: past every root's real part, all coefficients have the sign of the leading one.
    while not _is_positive_from_zero(_substituted(lead, low, 1)):
        if (found := _first_between(lead, low, 2 * low)) is not None:
            return found
        low *= 2
    return None


def _first_between(lead: _Polynomial, low: int, high: int) -> int | None:
    """The same among low < x <= high, given that the polynomial is positive at `low`."""
    if high - low <= _SHORT_INTERVAL:
        return next((point for point in range(low + 1, high + 1) if lead(point) <= 0), None)
    # x -> low + (high - low) / (x + 1) maps [0, infinity) onto (low, high].
    reversed_lead = type(lead)(_substituted(lead, low, high - low).coeffs()[::-1])
    if _is_positive_from_zero(_substituted(reversed_lead, 1, 1)):
        return None
    middle = (low + high) // 2
    return _first_between(lead, low, middle) or _first_between(lead, middle, high)


def _substituted(polynomial: _Polynomial, offset: int, slope: int) -> _Polynomial:
    return polynomial(type(polynomial)([offset, slope]))


def _is_positive_from_zero(polynomial: _Polynomial) -> bool:
    return polynomial[0] > 0 and all(coefficient >= 0 for coefficient in polynomial.coeffs())
