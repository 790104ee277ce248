"""Rational functions, against SymPy and against their values at a point."""

import random
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq

from exactprob import InputError, to_sympy
from exactprob.base import limits
from exactprob.numbers.formulas import Formula, exact_text
from exactprob.numbers.parsing import parse_exact, read_exact

POINT = {"a": Fraction(101, 7), "b": Fraction(-13, 103)}


def random_formula(rng, depth):
    """Text, and its value at POINT."""
    if not depth:
        leaf = rng.choice(["a", "b", "2", "3"])
        return leaf, POINT.get(leaf) or Fraction(leaf)
    (left, x), (right, y) = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    choices = [("+", x + y), ("-", x - y), ("*", x * y), ("^2*", x * x * y), *([("/", x / y)] if y else [])]
    sign, value = rng.choice(choices)
    return f"({left}){sign}({right})", value


@pytest.mark.parametrize("seed", range(60))
def test_a_formula_keeps_its_value_through_text_and_sympy(seed):
    text, value = random_formula(random.Random(seed), 4)
    formula = parse_exact(text)
    point = {name: mpq(number) for name, number in POINT.items()}
    assert parse_exact(exact_text(formula), point) == value
    assert to_sympy(formula).subs({sympy.Symbol(name): number for name, number in POINT.items()}) == value
    assert read_exact(to_sympy(formula)) == formula
    assert all(part == part.func(*part.args) for part in to_sympy(formula).atoms(sympy.Add, sympy.Mul))


def test_formulas_are_reduced_and_factored():
    assert exact_text(parse_exact("(c^3 - 4*c)/(2*c^2 + 4*c)")) == "(c - 2)/2"
    assert exact_text(parse_exact("p - p^2")) == "p*(1 - p)"


def test_a_polynomial_too_long_to_factor_keeps_its_value():
    degree = limits.MAX_FACTORED_DEGREE + 1
    formula = parse_exact(f"-6*p^2*q*(p^{degree} - 1)*(p + 1)^2")
    assert parse_exact(exact_text(formula)) == formula


def test_no_name_is_a_constant():
    assert to_sympy("E*I*N*Q*S*pi").free_symbols == set(sympy.symbols("E I N Q S pi"))
    assert isinstance(parse_exact("E"), Formula)


def test_other_functions_are_refused():
    with pytest.raises(InputError, match="not a rational function"):
        read_exact(sympy.sqrt(sympy.Symbol("p")))


@pytest.mark.parametrize("power", [1, 2, 301])
def test_factors_with_long_coefficients(power):
    p, long = sympy.Symbol("p"), 10**30
    formula = read_exact(f"-6 * (2*p + {long} + 1) * (3*p - 1)^{power} / (p + {long}) / (p + 1)")
    expected = -6 * (2 * p + long + 1) * (3 * p - 1) ** power / (p + long) / (p + 1)
    assert sympy.sympify(exact_text(formula)).subs(p, 5) == expected.subs(p, 5)
