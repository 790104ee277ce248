"""--expect and --tolerance: is a user's number close enough to the exact answer?"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.base.errors import InputError
from exactprob.linear.ladder import Finished, Form, Infinity
from exactprob.numbers.answers import Value
from exactprob.reports.checks import (
    DEFAULT_TOLERANCE,
    Check,
    compare,
    compare_within,
    read_answer,
    read_tolerance,
)

_PLACES = (30, 300)  # of the decimals tried before the fraction


class Expectation(NamedTuple):
    answer: mpq | float
    tolerance: mpq

    def check(self, value: Value, solve: Callable[[Form], Finished | Infinity]) -> Check:
        """Where `value` has no fraction, `solve` gives it again as ever longer decimals, and last in full."""
        if value.exact is not None:
            return self._against(value.exact)
        for places in _PLACES:
            middle, half = read_answer(solve(Form(places=places))), mpq(1, 2 * 10**places)
            if (
                check := compare_within(self.answer, middle - half, middle + half, self.tolerance)
            ) is not None:
                return check
        return self._against(solve(Form()))

    def _against(self, exact: object) -> Check:
        if not isinstance(exact, (mpq, float)):
            raise formula_refusal()
        return compare(self.answer, exact, self.tolerance)


def add_expectation(parser: ArgumentParser) -> None:
    parser.add_argument("--expect", metavar="X", help="exit with 1 unless X is within the tolerance")
    parser.add_argument(
        "--tolerance",
        metavar="T",
        help=f"the absolute or relative error allowed (default: {DEFAULT_TOLERANCE})",
    )


def read_expectation(options: Namespace) -> Expectation | None:
    if options.expect is None:
        if options.tolerance is not None:
            raise InputError("--tolerance needs --expect")
        return None
    tolerance = DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance
    return Expectation(read_answer(options.expect, "--expect"), read_tolerance(tolerance))


def not_one_number(what: str, advice: str) -> InputError:
    return InputError(f"--expect checks a single number, and this answer is {what}; {advice}")


def formula_refusal() -> InputError:
    return not_one_number("a formula", "write numbers for its symbols, or give a file's with --set")
