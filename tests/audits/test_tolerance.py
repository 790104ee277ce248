"""`check`, against plain fractions."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

from exactprob import InputError, check


def test_random_floats_at_their_exact_boundary():
    rng = random.Random(1)
    for _ in range(200):
        exact = Fraction(rng.randint(-999, 999) or 1, 211)
        answer = float(exact) + rng.uniform(-1e-9, 1e-9)
        error = abs(Fraction(answer) - exact)
        least = min(error, error / abs(exact))
        found = check(answer, exact, tolerance=least)
        assert vars(found) == {
            "accepted": True,
            "absolute_error": error,
            "relative_error": error / abs(exact),
        }
        assert not check(answer, exact, tolerance=least - Fraction(1, 10**99)).accepted


@pytest.mark.parametrize(
    ("answer", "exact", "accepted"),
    [
        ("0.100000001", "1/10", True),
        (Decimal("0.1000000010000000000001"), "1/10", False),
        (np.float32(0.1), "1/10", False),
        (gmpy2.mpfr("0.1", 200), "1/10", True),
        (10**12 + 1000, 10**12, True),
        (1e-10, 0, True),
        (math.nan, 1, False),
        ("NaN", 1, False),
        (math.inf, 1, False),
        (1e300, math.inf, False),
        ("inf", math.inf, True),
    ],
)
def test_kinds_of_answer(answer, exact, accepted):
    found = check(answer, exact)
    assert found.accepted is accepted
    assert str(found).startswith("Accepted" if accepted else "Not accepted")


@pytest.mark.parametrize(
    ("answer", "exact", "tolerance", "words"),
    [("x", 1, 0, "the answer"), (1, 0.1, 0, "the exact value"), (1, 1, -1, "the tolerance")],
)
def test_bad_arguments(answer, exact, tolerance, words):
    with pytest.raises(InputError, match=words):
        check(answer, exact, tolerance=tolerance)
