"""Finding the atom of values that are products of factorials and powers, such as n!/((n - k)! n^k).

The logarithm of such a product is linear in its unknown exponents. Fermat's quotient (x^(P-1) - 1)/P
turns products into sums modulo the prime P, so it serves as a logarithm with no rounding.
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from gmpy2 import fac, mpq, powmod

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.guesses.algebra import PRIME, residue
from exactprob.guesses.atoms import ONE, Atom, Factor, call, exact_value, power, raised
from exactprob.guesses.guess import Point
from exactprob.guesses.relations import relations
from exactprob.guesses.series import Series, moved

_LARGEST_EXPONENT = 12
_SHIFTS = (0, 1, -1, 2, -2)


def product_atoms(series: Series) -> list[Atom]:
    """For the values, their complements to 1, and their differences along each size."""
    complements = {point: 1 - value for point, value in series.values.items()}
    variants = [series.values, complements, *map(series.differences, series.steps)]
    trials = list(_trial_factors(series))
    logarithms = [_logarithms(series, factor) for factor in trials]
    atoms = (_product_atom(series, variant, trials, logarithms) for variant in variants)
    return list(dict.fromkeys(filter(None, atoms)))


def _trial_factors(series: Series) -> Iterator[Factor]:
    """The likeliest first, since few values can fit only few of them."""
    if len(series.sizes) == 1:
        (n,) = series.indices
        exponents, bases, linear, factorials = [n], [n], [n, 2 * n, 3 * n], [n, 2 * n, 3 * n, 4 * n]
    else:
        n, k = series.indices
        exponents, bases = [n, k], [n, k, n - k, n + k]
        linear = [*bases, 2 * n, 2 * k, 2 * n - k, 2 * k - n, 2 * (n - k)]
        factorials = [*linear, k - n, 2 * (k - n), 2 * (n + k), n - 2 * k, n + 2 * k, 2 * n + k, n * k]
    yield from (call("factorial", form)[0] for form in factorials)
    for shift in _SHIFTS:
        yield from (
            power(form + shift, mpq(1))[0] for form in linear if form in bases or shift % 2 or form == 3 * n
        )
        yield from (power(base + shift, exponent)[0] for base in bases for exponent in exponents)
    yield from (power(base, n)[0] for base in (2 * n + 1, 2 * n - 1, n - 3, n + 3))
    yield from (power(form, mpq(1))[0] for form in (n + 3, 2 * n + 3, 2 * n - 3, n + 4))


def _logarithms(series: Series, factor: Factor) -> list[int | None]:
    if factor.name == "power":
        bases, exponents = map(series.numbers_of, factor.arguments)
        return [
            _logarithm(base) * int(exponent) % PRIME for base, exponent in zip(bases, exponents, strict=True)
        ]
    arguments = series.numbers_of(factor.arguments[0])
    return [_logarithm(fac(int(n))) if 0 <= n <= limits.MAX_EXPONENT else None for n in arguments]


@lru_cache(maxsize=4096)
def _logarithm(number: Any) -> int:
    """It is 0 for 0, since a factor that vanishes where the value does not has the exponent 0 anyway."""
    if number.numerator * number.denominator % PRIME == 0:
        return 0
    return int(powmod(residue(number, PRIME**2), PRIME - 1, PRIME**2) // PRIME)


def _product_atom(
    series: Series, values: Mapping[Point, Exact], trials: list[Factor], logarithms: list[list[int | None]]
) -> Atom:
    variant = Series(series.sizes, {point: value for point, value in values.items() if value})
    places = {point: place for place, point in enumerate(series.points)}
    skipped = len(variant.points) // 8  # they may be exceptions
    points, numbers = variant.points[skipped:], variant.numbers[skipped:]
    free = [[1] * len(points), *map(list, zip(*points, strict=True))]  # for a constant, and each c^n
    usable = [
        (factor, column)
        for factor, logs in zip(trials, logarithms, strict=True)
        if None not in (column := [logs[places[point]] for point in points])
    ][: max(0, len(points) - len(free) - 2)]
    if not usable:
        return ONE
    columns = [*free, *(column for _, column in usable), list(map(_logarithm, numbers))]
    weights = next((each.weights for each in relations(columns) if len(columns) - 1 in each.weights), None)
    if weights is None:
        return ONE
    exponents = {
        factor: (_LARGEST_EXPONENT - weights[place]) % PRIME - _LARGEST_EXPONENT
        for place, (factor, _) in enumerate(usable, len(free))
        if place in weights
    }
    if any(exponent > _LARGEST_EXPONENT for exponent in exponents.values()):
        return ONE
    product = tuple(factor._replace(power=exponent) for factor, exponent in exponents.items())
    atom = tuple(factor for factor in product if factor.arguments[-1] != 1)  # the fit finds the rational part
    return _with_binomials(atom) + _geometric_part(
        series, {point: values[point] for point in points}, product
    )


def _geometric_part(series: Series, values: Mapping[Point, Any], product: Atom) -> Atom:
    """What the product leaves is c^n, so two neighbours give c."""
    atom = ONE
    for step, index in zip(series.steps, series.indices, strict=True):
        if point := next((point for point in reversed(list(values)) if moved(point, step) in values), None):
            try:
                here, there = (
                    values[each] / exact_value(product, series.at(each))
                    for each in (point, moved(point, step))
                )
            except ArithmeticError:
                return ONE
            atom += power(simplest(there / here), index)
    return atom


def _with_binomials(atom: Atom) -> Atom:
    """Write each x!/(y! (x - y)!) as a binomial."""
    powers = {factor.arguments[0]: factor.power for factor in atom if factor.name == "factorial"}
    binomials: dict[Atom, int] = {}
    for top in powers:
        for bottom in reversed(powers):
            rest, sign = top - bottom, int(math.copysign(1, powers[top]))
            while (
                powers[top]
                and rest in powers
                and max(sign * powers[bottom], sign * powers[rest]) < -(rest == bottom)
            ):
                for form, change in ((top, -sign), (bottom, sign), (rest, sign)):
                    powers[form] += change
                binomial = call(
                    "binomial",
                    top,
                    min(bottom, rest, key=lambda form: sum(map(abs, form.numerator.coeffs()))),
                )
                binomials[binomial] = binomials.get(binomial, 0) + sign
    parts = binomials | {call("factorial", form): exponent for form, exponent in powers.items() if exponent}
    others = tuple(factor for factor in atom if factor.name != "factorial")
    return sum((raised(part, exponent) for part, exponent in parts.items()), others)
