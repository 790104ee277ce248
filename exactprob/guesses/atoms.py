"""The parts of a formula that are no rational functions: powers, factorials, harmonic numbers and so on."""

import math
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import comb, fac, fib, mpq, powmod

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.guesses.algebra import PRIME, Assignment, residue, substituted


class Factor(NamedTuple):
    """A function under its name in SymPy, or "power" with a base and an exponent, to an integer `power`."""

    name: str
    arguments: tuple[Any, ...]
    power: int = 1

    def value(self, *arguments: Any) -> Any:
        """Raises ArithmeticError where there is none."""
        if self.name == "power":
            return arguments[0] ** (_small(arguments[1]) * self.power)
        integers = [_small(argument) for argument in arguments]
        if integers[0] < 0:
            if self.name == "factorial" and self.power < 0:
                return mpq(0)
            raise ArithmeticError
        return mpq(_FUNCTIONS[self.name](*integers)) ** self.power

    def residue(self, *arguments: Any) -> int:
        if self.name == "power" and arguments[0]:
            return int(powmod(residue(arguments[0]), _small(arguments[1]) * self.power, PRIME))
        return residue(self.value(*arguments))


Atom: TypeAlias = tuple[Factor, ...]  # their product
ONE: Atom = ()


def power(base: Any, exponent: Any) -> Atom:
    return ONE if base == 1 else (Factor("power", (mpq(1) * base, exponent)),)


def call(name: str, *arguments: Any) -> Atom:
    return (Factor(name, tuple(mpq(1) * argument for argument in arguments)),)


def raised(atom: Atom, exponent: int) -> Atom:
    return tuple(factor._replace(power=factor.power * exponent) for factor in atom)


def exact_value(atom: Atom, at: Assignment) -> Exact:
    values = (factor.value(*(substituted(each, at) for each in factor.arguments)) for factor in atom)
    return math.prod(values, start=mpq(1))


def _small(number: Any) -> int:
    if number.denominator != 1 or abs(number) > limits.MAX_EXPONENT:
        raise ArithmeticError
    return int(number)


@cache
def _harmonic_numbers(order: int, count: int) -> list[mpq]:
    return list(accumulate((mpq(1, term**order) for term in range(1, count)), initial=mpq(0)))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "harmonic": lambda n, order: _harmonic_numbers(order, 1 << n.bit_length())[n],
    "factorial": fac,
    "binomial": lambda n, k: comb(n, k) if k >= 0 else 0,
    "fibonacci": fib,
}
