"""Which numbers c may occur as c^n. With a symbolic chance, they are formulas in it."""

import math
from collections.abc import Iterator
from typing import Any

from gmpy2 import gcd, lcm, mpq, mpz

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.guesses.algebra import irreducible_factors, substituted
from exactprob.guesses.recurrences import recurrences
from exactprob.guesses.series import Series

_ROOT = "characteristic root"  # no symbol of a user has a space
_LARGEST_PART = 60  # of a base that is read off denominators


def characteristic_roots(series: Series) -> tuple[list[Exact], list[Exact]]:
    """The rational roots of the first recurrence found, and each c whose c^n F(n) solves it."""
    roots, scales = [], []
    if recurrence := next(recurrences(series), None):
        size, x = series.sizes[0].ring.names[0], Formula.symbol(_ROOT)
        polynomial: Any = sum(each * x**shift for shift, each in enumerate(recurrence.coefficients))
        for factor, _ in irreducible_factors(_leading_coefficient(polynomial, size))[1]:
            at_0, at_1, at_minus_1 = (substituted(factor, {_ROOT: at}) for at in (0, 1, -1))
            linear, square = (at_1 - at_minus_1) / 2, (at_1 + at_minus_1) / 2 - at_0
            degree = factor.degrees().get(_ROOT)
            if degree == 1:
                roots.append(simplest(-at_0 / linear))
            elif degree == 2 and linear * linear == -square * at_0:
                scales.append(simplest(-linear / square))
    return [root for root in roots if root not in (0, 1)], scales


def denominator_bases(series: Series) -> list[Exact]:
    """Forms like 1/(c^n - 1) have no recurrence, but their reciprocals or those of their differences may."""
    found = []
    for values in (series.values, series.differences(series.steps[0])):
        reciprocals = {point: simplest(1 / value) for point, value in values.items() if value}
        found += characteristic_roots(Series(series.sizes, reciprocals))[0]
    if series.chances:
        found += [base for p in series.chances for base in ((1 - p) / p, p, 1 - p)]
    else:
        found += _dividing_bases(series)
    return [1 / base if isinstance(base, mpq) and abs(base) < 1 else base for base in found]


def _dividing_bases(series: Series) -> Iterator[mpq]:
    """Each u/v for which u^m - v^m or u^m + v^m shares much with the last denominators.

    For a prime m their prime factors are large and mostly their own, so little is shared by accident.
    """
    steps = [int(index) for index in series.numbers_of(series.indices[0])]
    primes = [m for m in steps[:-2] if 7 <= m <= 200 and mpz(m).is_prime()]
    if primes:
        m = primes[-1]
        denominators = lcm(
            *(
                value.denominator
                for step, value in zip(steps, series.numbers, strict=True)
                if abs(step - m) <= 2
            )
        )
        for u in range(2, _LARGEST_PART + 1):
            for v in range(1, u):
                if math.gcd(u, v) == 1 and gcd(u ** (2 * m) - v ** (2 * m), denominators) ** 3 > u ** (2 * m):
                    yield from (mpq(u, v), mpq(-u, v))


def _leading_coefficient(polynomial: Formula, name: str) -> Formula:
    """Up to a factor that is free of the other symbols."""
    numerator = polynomial.numerator
    for _ in range(polynomial.degrees().get(name, 0)):
        numerator = numerator.derivative(polynomial.ring.names.index(name))
    return Formula(polynomial.ring, numerator, polynomial.ring.context.constant(1))
