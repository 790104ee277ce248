"""Whether an answer is within a contest's tolerance of the exact one."""

import decimal
import math
import numbers
import re
from dataclasses import dataclass

from gmpy2 import mpq

from exactprob.arithmetic.inputs import is_sympy, read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.display import Displayed
from exactprob.errors import InputError

DEFAULT_TOLERANCE = "1e-9"

_NOT_FINITE = re.compile(r"\s*[+-]?(inf|infinity|nan)\s*", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Check(Displayed):
    """An error is a fraction, or `math.inf`: for a miss that is not finite, or is relative to 0."""

    accepted: bool
    absolute_error: mpq | float
    relative_error: mpq | float


def compare(answer: mpq | float, exact: mpq | float, tolerance: mpq) -> Check:
    """The only floats may be infinities and nan. An error equal to the tolerance is accepted."""
    if isinstance(answer, float) or isinstance(exact, float):
        agree = isinstance(answer, float) and isinstance(exact, float) and answer == exact
        return Check(True, mpq(0), mpq(0)) if agree else Check(False, math.inf, math.inf)
    absolute = abs(answer - exact)
    relative = absolute / abs(exact) if exact else math.inf if absolute else mpq(0)
    return Check(bool(absolute <= tolerance * max(1, abs(exact))), absolute, relative)


def read_answer(value: object) -> mpq | float:
    """A float of any width at its exact binary value, and anything else as it is typed."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational):
        ratio = getattr(value, "as_integer_ratio", None)
        try:
            return mpq(*ratio()) if ratio else _number(value, "the answer")
        except InputError:
            raise
        except (OverflowError, ValueError):  # an infinity or nan
            return float(value)
    if isinstance(value, (str, decimal.Decimal)) and _NOT_FINITE.fullmatch(str(value)):
        return float(value)
    return _number(value, "the answer")


def read_expected(value: object) -> mpq | float:
    """An exact answer, which may be an infinite mean."""
    if (isinstance(value, (float, str)) or is_sympy(value)) and str(value) in ("inf", "-inf", "oo", "-oo"):
        return -math.inf if str(value).startswith("-") else math.inf
    return _number(value, "the exact value")


def read_tolerance(value: object, name: str = "the tolerance") -> mpq:
    """A tolerance is only ever compared with, so a float is taken as it was typed."""
    tolerance = _number(repr(float(value)) if isinstance(value, float) else value, name)
    if tolerance < 0:
        raise InputError(f"{name} must not be negative, and {brief(tolerance)} is")
    return tolerance


def _number(value: object, name: str) -> mpq:
    try:
        return read_rational(value, "it")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
