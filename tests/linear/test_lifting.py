"""The size proof of p-adic lifting refuses digits that only look like a short solution."""

from itertools import islice

import pytest
from gmpy2 import mpq, mpz

from exactprob.linear import factorization

DIGITS = 8
MODULUS = (2**31 - 1) ** DIGITS


def proved(corner, right, denominator):
    """What the proof makes of a suggested denominator for corner x - y = right and 2 y - x = 0."""
    system = factorization._IntegerSystem([{0: corner, 1: -1}, {0: -1, 1: 2}])
    assert system.prime**DIGITS == MODULUS
    digits = list(islice(system.digits([(right, 0)[unknown] for unknown in system.order]), DIGITS))
    found = factorization._proved(digits, system, mpz(1), mpz(denominator), mpz(right))
    return found and sorted(mpq(numerator, found[1]) for numerator in found[0])


@pytest.mark.parametrize("denominator", [3, 1], ids=["right", "lacking a factor"])
def test_a_short_solution_is_proved(denominator):
    assert proved(2, 1, denominator) == [mpq(1, 3), mpq(2, 3)]


def test_a_right_side_that_is_only_congruent_to_a_short_one():
    assert proved(2, 1 + MODULUS, 3) is None


def test_a_matrix_that_is_only_congruent_to_a_short_one():
    assert proved(2 + MODULUS, 1, 3) is None


def test_a_wrong_denominator_where_the_digits_are_too_few_to_mend_it():
    assert proved(3**100, 1, 7) is None
