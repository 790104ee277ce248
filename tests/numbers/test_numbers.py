"""Reading, rounding, printing and reducing single numbers."""

import decimal as standard
import math
import sys
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpfr, mpq, mpz
from hypothesis import given
from hypothesis import strategies as st

from exactprob import InputError, LimitError, NoResidueError, decimal, residue, to_sympy
from exactprob.numbers.parsing import parse_exact
from exactprob.numbers.rationals import digit_count, number_text, scientific
from exactprob.numbers.residues import compute_p_adically
from tests.oracles import games as oracle

PRIMES = st.sampled_from([2, 3, 5, 7, 998244353, 2**61 - 1, 2**127 - 1])
SMALL_FRACTIONS = st.fractions(-50, 50, max_denominator=50)


@given(st.fractions(), st.integers(0, 30))
def test_decimals_round_as_fractions_do(value, places):
    text = decimal(value, places)
    assert Fraction(text) == round(value, places)
    assert len(text.partition(".")[2]) == places


@pytest.mark.parametrize(
    ("value", "places", "text"),
    [
        ("1/8", 2, "0.12"),
        ("3/8", 2, "0.38"),
        ("-1/1000", 2, "0.00"),
        ("999/1000", 2, "1.00"),
        (math.inf, 2, "inf"),
    ],
)
def test_ties_carries_and_signs(value, places, text):
    assert decimal(value, places) == text


@given(st.fractions().filter(bool), st.integers(-400, 400))
def test_four_significant_digits(value, exponent):
    value *= Fraction(10) ** exponent
    expected = standard.Context(prec=4).divide(value.numerator, value.denominator)
    assert standard.Decimal(scientific(mpq(value))) == expected


@given(st.fractions(), PRIMES)
def test_residues(value, prime):
    if value.denominator % prime:
        assert residue(value, prime) * value.denominator % prime == value.numerator % prime
    else:
        with pytest.raises(NoResidueError, match=str(prime)):
            residue(value, prime)


@given(st.lists(st.tuples(st.sampled_from("+-*/"), SMALL_FRACTIONS.filter(bool)), max_size=12), PRIMES)
def test_a_residue_is_found_past_vanishing_divisors(steps, prime):
    def compute(embed):
        value = embed(mpq(1))
        for sign, operand in steps:
            other = embed(mpq(operand))
            value = {"+": value.__add__, "-": value.__sub__, "*": value.__mul__, "/": value.__truediv__}[
                sign
            ](other)
        return [value]

    expected = [oracle.residue(compute(Fraction)[0], prime)]
    assert compute_p_adically(prime, compute) == expected


@pytest.mark.parametrize("modulus", [0, 1, -7, 561, 10**9 + 8, 7.0, True, "7"])
def test_a_modulus_must_be_a_prime(modulus):
    with pytest.raises(InputError, match="modulus"):
        residue(1, modulus)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("+1/2", "1/2"),
        ("-.5", "-1/2"),
        ("25%", "1/4"),
        ("2.5e-1", "1/4"),
        ("010", "10"),
        ("-2^2", "-4"),
        ("2^-1", "1/2"),
    ],
)
def test_numbers_are_read_exactly(text, value):
    assert parse_exact(text) == Fraction(value)


@pytest.mark.parametrize(
    "text", ["1 1/2", "1e3x", "1/0", "nan", "", "0x10", "1_0", "2^(1/2)", "__import__('os')"]
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        parse_exact(text)


@pytest.mark.parametrize("text", ["1e99999999999", "p^99999999", "9^9^9", "(10^9999)^9999", "(" * 200 + "1"])
def test_huge_text_is_refused(text):
    with pytest.raises(LimitError):
        parse_exact(text)


@pytest.mark.parametrize("value", [0.5, mpfr("0.5"), sympy.Float(0.5)])
def test_floats_are_refused(value):
    with pytest.raises(InputError, match="not exact"):
        decimal(value)


def test_any_length_prints_and_the_interpreter_keeps_its_limit():
    before = sys.get_int_max_str_digits()
    assert number_text(mpq(1, mpz(10) ** 9000)) == "1/1" + "0" * 9000
    assert decimal("1/3", 9000) == "0." + "3" * 9000
    assert sys.get_int_max_str_digits() == before


@given(st.integers(1, 400), st.integers(-1, 1))
def test_digits_are_counted_exactly(power, offset):
    assert digit_count(10**power + offset) == len(str(10**power + offset))


def test_answers_reach_sympy_as_rationals():
    assert to_sympy({"a": [mpq(1, 3), math.inf]}) == {"a": [sympy.Rational(1, 3), sympy.oo]}
    assert isinstance(to_sympy(mpq(1, 2)), sympy.Rational)
