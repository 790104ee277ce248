"""Matrix games by trying every pair of supports, and long-run means by trying every strategy."""

from fractions import Fraction
from itertools import combinations, product

import sympy

from tests.oracles import chains


def matrix_value(table):
    """By Shapley and Snow, some square part of a positive table has equalizing mixes that are best."""
    shift = 1 - min(map(min, table))
    table = sympy.Matrix([[sympy.Rational(each + shift) for each in row] for row in table])
    height, width = table.shape
    for size in range(1, min(height, width) + 1):
        for rows, columns in product(combinations(range(height), size), combinations(range(width), size)):
            if not (part := table[list(rows), list(columns)]).det():
                continue
            mine, theirs = sympy.ones(1, size) * part.inv(), part.inv() * sympy.ones(size, 1)
            holds = min(mine * table[list(rows), :]) >= 1 >= max(table[:, list(columns)] * theirs)
            if holds and min(*mine, *theirs) >= 0:
                return 1 / Fraction(str(sum(mine))) - shift
    raise AssertionError("no support is best")


def average(table, start, pay):
    """Of a chain. A state with no move earns 0."""
    shares = chains.stationary(table, start)
    return sum(
        share * chance * pay(state, to)
        for state, share in shares.items()
        for to, chance in table.get(state, {}).items()
    )
