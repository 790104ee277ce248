"""Keeping the caller's gmpy2 context out of our work.

That context can trap a rounding, narrow the range of exponents, or turn `mpz / mpz` into a fraction.
"""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import gmpy2

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_own_context(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run the function under gmpy2's default settings, and leave the caller's context as it was.

    Whatever makes an `mpfr` needs this: `mpz / mpz`, `mpq * 0.5`, `gmpy2.log2` and `f"{mpz:,}"` all do.
    The body of a generator would run outside it.
    """

    @wraps(function)
    def isolated(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with gmpy2.context():
            return function(*arguments, **keywords)

    return isolated
