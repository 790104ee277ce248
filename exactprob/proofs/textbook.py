"""Writing a fit as a textbook would: collected by atom, with 2^(n + 1) for 2*2^n and 1 - p for -(p - 1)."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from flint import fmpz
from gmpy2 import mpq

from exactprob.numbers import sympy_bridge
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.sympy_bridge import as_sympy
from exactprob.proofs.fitting import ONE, Atom, Factor, Fit, Series, exact_value, power, raised
from exactprob.proofs.guess import content, irreducible_factors, names_in, numerator_of, substituted
from exactprob.proofs.shapes import Recurrence

_Terms = dict[Atom, Any]  # the rational function before each atom
# What it costs to write n + 1 for n, in the bits that `_cost` counts.
_SHIFT_COSTS = {"power": 2, "factorial": 2, "harmonic": 2, "binomial": 4}


class Writer:
    def __init__(self, series: Series) -> None:
        self.series = series
        self.typical = series.at(series.points[-1])

    def formula(self, fit: Fit) -> Any:
        if len(fit.denominator) == 1:
            ((under, divisor),) = fit.denominator.items()
            terms = {atom + raised(under, -1): each / divisor for atom, each in fit.numerator.items()}
            return self._by_parity(terms) or self._sum(terms)
        if not fit.numerator:
            return as_sympy(mpq(0))
        (top, above), (bottom, below) = self._primitive(fit.numerator), self._primitive(fit.denominator)
        return sympy_bridge.call("Mul", *self._factors(top / bottom), self._sum(above), 1 / self._sum(below))

    def recurrence(self, found: Recurrence) -> Any:
        """The last value on the left. Its coefficient is 1 unless it depends on the size."""
        *earlier, lead = found.coefficients
        size = self.series.sizes[0]
        if names_in(lead) & names_in(size):
            divisor = content(each for each in (*found.coefficients, found.constant) if each)
            divisor *= self._sign(lead / divisor)
        else:
            divisor = lead
        values = [
            sympy_bridge.term_of_sequence(as_sympy(size + shift * self.series.stride))
            for shift in range(len(earlier) + 1)
        ]
        right = [
            self._product(-each / divisor, value)
            for each, value in zip([found.constant, *earlier], [1, *values], strict=False)
        ]
        return sympy_bridge.equation(self._product(lead / divisor, values[-1]), sum(right))

    def _by_parity(self, terms: _Terms) -> Any:
        """A rational function plus another times (-1)^n reads better as two cases."""
        if len(self.series.sizes) > 1 or self.series.stride > 1:
            return None
        size = self.series.sizes[0]
        if set(terms) != {ONE, alternating := power(-1, size)}:
            return None
        cases = [self._product(terms[ONE] + sign * terms[alternating]) for sign in (1, -1)]
        return sympy_bridge.by_remainder(as_sympy(size), 2, dict(enumerate(cases)))

    def _primitive(self, terms: _Terms) -> tuple[Any, _Terms]:
        """A common factor, and the terms over it, whose sum is positive."""
        common: Any = content(terms.values())
        common *= self._sign(
            sum(each / common * exact_value(atom, self.typical) for atom, each in terms.items())
        )
        return common, {atom: simplest(each / common) for atom, each in terms.items()}

    def _sum(self, terms: _Terms) -> Any:
        """Terms that share their factorials are collected, as in (2^n - 1)/n!."""
        groups: dict[Atom, _Terms] = {}
        for atom, each in terms.items():
            shared = _factorials(atom)
            groups.setdefault(shared, {})[tuple(factor for factor in atom if factor not in shared)] = each
        for shared, group in groups.items():
            if shared and len(group) > 1:
                common, rest = self._primitive(group)
                others = {atom: each for atom, each in terms.items() if _factorials(atom) != shared}
                return self._sum({shared: common}) * self._sum(rest) + self._sum(others)
        terms = {self._regrouped(atom): each for atom, each in terms.items()}
        for form in (terms, terms := _shifted(terms)):
            if len(form) > 1:
                common, rest = self._primitive(form)
                if names_in(common) and not any(map(names_in, rest.values())):
                    return self._product(common, self._sum(rest))
        return sum(
            (self._product(each, *map(self._factor, atom)) for atom, each in terms.items()), as_sympy(mpq(0))
        )

    def _product(self, coefficient: Exact, *others: Any) -> Any:
        """In one step, or SymPy would multiply 2*(n + 1) out."""
        return sympy_bridge.call("Mul", *self._factors(coefficient), *others)

    def _factors(self, value: Exact) -> list[Any]:
        constant, factors = self._positive_factors(value)
        return [as_sympy(constant), *(as_sympy(factor) ** exponent for factor, exponent in factors)]

    def _factor(self, factor: Factor) -> Any:
        if factor.name != "power":
            return sympy_bridge.call(factor.name, *map(as_sympy, factor.arguments)) ** factor.power
        base, exponent = factor.arguments
        excess = simplest(base - 1)
        is_near_1 = (
            names_in(base) & set(self.typical)
            and not names_in(numerator_of(excess))
            and len(base.denominator) == 1
        )
        return (1 + as_sympy(excess) if is_near_1 else self._product(base)) ** as_sympy(exponent)

    def _sign(self, value: Exact) -> int:
        """At a typical size, and with chances close to 0."""
        try:
            value = simplest(substituted(value, self.typical))
        except ZeroDivisionError:
            return 1
        if isinstance(value, Formula):
            value = value.numerator.coeffs()[-1] * value.denominator.coeffs()[-1]
        return -1 if value < 0 else 1

    def _positive_factors(self, value: Exact) -> tuple[mpq, list[tuple[Any, int]]]:
        constant, factors = irreducible_factors(value)
        signed = [(self._sign(factor), factor, exponent) for factor, exponent in factors]
        constant *= math.prod(sign ** abs(exponent) for sign, _, exponent in signed)
        return constant, [(sign * factor, exponent) for sign, factor, exponent in signed]

    def _regrouped(self, atom: Atom) -> Atom:
        """Split the bases into primes, and join those whose exponents are in proportion."""
        exponents: dict[Any, Any] = {}
        for factor in atom:
            if factor.name == "power":
                constant, parts = self._positive_factors(factor.arguments[0])
                for part, count in (*parts, *_prime_factors(constant)):
                    exponents[part] = exponents.get(part, 0) + factor.arguments[1] * count * factor.power
        groups: dict[Any, dict[Any, int]] = {}
        for part, exponent in exponents.items():
            if exponent:
                multiple = math.gcd(*map(int, exponent.numerator.coeffs())) * self._sign(exponent)
                groups.setdefault(exponent / multiple, {})[part] = multiple
        powers = ONE
        for exponent, parts_ in groups.items():
            shared = math.gcd(*parts_.values()) if any(map(names_in, parts_)) else 1
            base = math.prod(part ** (multiple // shared) for part, multiple in parts_.items())
            powers += (
                power(1 / base, -shared * exponent)
                if numerator_of(base) == 1
                else power(base, shared * exponent)
            )
        return (*(factor for factor in atom if factor.name != "power"), *powers)


def _factorials(atom: Atom) -> Atom:
    return tuple(factor for factor in atom if factor.name == "factorial")


def _prime_factors(number: mpq) -> Iterator[tuple[mpq, int]]:
    if number < 0:
        yield mpq(-1), 1
    for part, sign in ((abs(number.numerator), 1), (number.denominator, -1)):
        yield from ((mpq(int(prime)), sign * count) for prime, count in fmpz(int(part)).factor_smooth(12))


def _shifted(terms: _Terms) -> _Terms:
    """Move each argument by a few steps where that shortens the coefficients, as from n*(n - 1)! to n!."""
    for atom in list(terms):
        for place in range(len(atom)):
            trials = [(_cost(terms[atom]) + _cost(terms.get(ONE)), atom, terms[atom], terms.get(ONE, mpq(0)))]
            for factor, ratio, rest in _shifts(atom[place], is_alone=len(atom) == 1):
                moved = (*atom[:place], factor, *atom[place + 1 :])
                coefficient, rational = terms[atom] * ratio, terms.get(ONE, mpq(0)) + terms[atom] * rest
                if moved not in terms:
                    trials.append(
                        (
                            _cost(coefficient) + _cost(rational) + _SHIFT_COSTS[factor.name],
                            moved,
                            coefficient,
                            rational,
                        )
                    )
            _, moved, coefficient, rational = min(trials, key=lambda trial: trial[0])
            terms = {key: each for key, each in terms.items() if key != atom} | {
                moved: coefficient,
                ONE: rational,
            }
            atom = moved
    return {atom: simplest(each) for atom, each in terms.items() if each}


def _shifts(factor: Factor, is_alone: bool) -> Iterator[tuple[Factor, Any, Any]]:
    """The factor equals each moved one times its ratio, plus its rest."""
    x, *others = factor.arguments
    if factor.name == "power":
        for step in (1, -1, 2, -2, 3, -3, *([] if names_in(x) else range(-12, 13))):
            yield factor._replace(arguments=(x, others[0] + step)), x**-step, 0
    elif factor.name == "binomial":
        y = others[0]
        for up, down in product((0, 1, -1, 2, -2), repeat=2):
            ratio = _rising(y, down) * _rising(x - y, up - down) / _rising(x, up)
            yield factor._replace(arguments=(x + up, y + down)), ratio**factor.power, 0
    elif factor.name == "factorial":
        for step in (1, -1, 2, -2):
            yield factor._replace(arguments=(x + step,)), _rising(x, step) ** -factor.power, 0
    elif factor.name == "harmonic" and is_alone and factor.power == 1:
        for step in (1, -1, 2, -2):
            between = sum(
                1 / (x + each) ** int(others[0]) for each in range(min(step, 0) + 1, max(step, 0) + 1)
            )
            yield factor._replace(arguments=(x + step, *others)), 1, -between if step > 0 else between


def _rising(x: Any, step: int) -> Any:
    """(x + step)!/x!"""
    return (
        math.prod((x + each for each in range(1, step + 1)), start=mpq(1))
        if step >= 0
        else 1 / _rising(x + step, -step)
    )


def _cost(value: Any) -> float:
    """Roughly the bits that it takes to write a rational function."""
    if not value:
        return 0
    if not isinstance(value, Formula):
        return _bits(value.numerator) + _bits(value.denominator)
    cost = 0.0
    for constant, polynomial in (value.numerator.primitive(), value.denominator.primitive()):
        cost += (
            _bits(constant) + sum(3 + _bits(c) + 4 * int(sum(powers)) for powers, c in polynomial.terms()) - 3
        )
    return cost


def _bits(integer: Any) -> float:
    return 0 if abs(integer) == 1 else 2 + math.log2(abs(int(integer)))
