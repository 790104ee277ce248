"""Whether an answer is within a contest's tolerance."""

import decimal
import math
import numbers
import re
from dataclasses import dataclass
from functools import partial

from gmpy2 import mpq

from exactprob.base.errors import InputError
from exactprob.numbers.answers import Value
from exactprob.numbers.parsing import is_sympy, read_named, read_threshold
from exactprob.numbers.rationals import scientific
from exactprob.pages.blocks import Document, Scientific, paragraph
from exactprob.pages.results import Displayed
from exactprob.pages.text import JsonObject

DEFAULT_TOLERANCE = "1e-9"
DEFAULT_MARGIN = "1e-10"
_NOT_FINITE = re.compile(r"\s*[+-]?(inf|infinity|nan)\s*", re.IGNORECASE | re.ASCII)

read_tolerance = partial(read_threshold, name="the tolerance")
read_margin = partial(read_threshold, name="the margin")


@dataclass(frozen=True)
class Check(Displayed):
    """An error is a fraction, or `math.inf`: for a miss that is not finite, or is relative to 0."""

    accepted: bool
    absolute_error: mpq | float
    relative_error: mpq | float

    def _document(self) -> Document:
        absolute, relative = (
            error if isinstance(error, float) else Scientific(scientific(error))
            for error in (self.absolute_error, self.relative_error)
        )
        verdict = f"{'Accepted' if self.accepted else 'Not accepted'}: the absolute error is "
        return [paragraph(verdict, absolute, ", and the relative error ", relative, ".")]

    def _json(self, *, is_exact: bool) -> JsonObject:
        """Unless `is_exact`, the errors come from bounds, and only their four leading digits are proved."""

        def value(error: mpq | float) -> Value:
            if isinstance(error, float):
                return Value(error)
            return Value(error if is_exact else None, scientific(error))

        errors = {"absolute_error": value(self.absolute_error), "relative_error": value(self.relative_error)}
        return {"check": {"accepted": self.accepted, **errors}}


def compare(answer: mpq | float, exact: mpq | float, tolerance: mpq) -> Check:
    """The only floats may be infinities and nan. An error equal to the tolerance is accepted."""
    if isinstance(answer, float) or isinstance(exact, float):
        agree = isinstance(answer, float) and isinstance(exact, float) and answer == exact
        return Check(True, mpq(0), mpq(0)) if agree else Check(False, math.inf, math.inf)
    absolute = abs(answer - exact)
    relative = absolute / abs(exact) if exact else math.inf if absolute else mpq(0)
    return Check(bool(absolute <= tolerance * max(1, abs(exact))), absolute, relative)


def compare_within(answer: mpq | float, low: mpq, high: mpq, tolerance: mpq) -> Check | None:
    """The check on an exact value known only to lie between bounds, if they settle it.

    That is the verdict and four digits of each error. They are monotone between the points tried.
    """
    if isinstance(answer, float):
        return compare(answer, low, tolerance)
    if any(low <= turn <= high for turn in (answer, 0)):
        return None
    points = [low, high, *(mpq(kink) for kink in (-1, 1) if low < kink < high)]
    checks = [compare(answer, point, tolerance) for point in points]
    return checks[0] if len(set(map(str, checks))) == 1 else None


def read_answer(value: object, name: str = "the answer") -> mpq | float:
    """A float of any width at its exact binary value, and anything else as it is typed."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational):
        ratio = getattr(value, "as_integer_ratio", None)
        try:
            return mpq(*ratio()) if ratio else read_named(value, name)
        except InputError:
            raise
        except (OverflowError, ValueError):  # an infinity or nan
            return float(value)
    if isinstance(value, (str, decimal.Decimal)):  # str() lets an answer of digits= be checked
        return float(value) if _NOT_FINITE.fullmatch(str(value)) else read_named(str(value), name)
    return read_named(value, name)


def read_expected(value: object) -> mpq | float:
    """An exact answer, which may be an infinite mean."""
    if (isinstance(value, (float, str)) or is_sympy(value)) and str(value) in ("inf", "-inf", "oo", "-oo"):
        return -math.inf if str(value).startswith("-") else math.inf
    return read_named(value, "the exact value")
