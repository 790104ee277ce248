"""Seeded random chains as tables, and a check of one answer in every form."""

from array import array
from contextlib import ExitStack
from fractions import Fraction
from itertools import accumulate

import pytest
from gmpy2 import mpq

from exactprob import NoResidueError
from exactprob.base.tuning import forcing
from exactprob.linear.system import System
from tests.oracles import chains as oracle

PRIMES = (2, 3, 7, 998244353, 2**61 - 1, 2**89 - 1)
PLACES = (0, 2, 25)
TINY = Fraction(1, 10**17)

# Small inputs take plain Python. These send them through what large ones take.
_ARRAYS = {"bounds": True, "arrays": True, "rounding": True}
_KERNELS = {**_ARRAYS, "kernels": True, "stepping_kernel": True, "array_scan": True}
ROUTES = {
    "plain": {},
    "bounds": {"bounds": True},
    "substitution": _ARRAYS,
    "kernels": _KERNELS,
    "factors": {**_KERNELS, "substitution": False},
    "p-adic": {"p_adics": True},
}


@pytest.fixture
def force():
    """`force("kernels", lifting=True)` takes that route and those methods for the rest of the test."""
    with ExitStack() as stack:
        yield lambda route="plain", **methods: stack.enter_context(forcing(**ROUTES[route] | methods))


def random_row(rng, targets, heaviest=6, has_tiny=False):
    weights = {target: rng.randint(1, heaviest) for target in targets}
    if has_tiny:
        weights = {target: weight * rng.choice((1, 1, TINY)) for target, weight in weights.items()}
    return {target: Fraction(weight) / sum(weights.values()) for target, weight in weights.items()}


def any_table(rng, has_tiny=False):
    """Endings, loops, traps and periodic cycles all turn up. Eighths sit on rounding boundaries."""
    size, heaviest = rng.randint(1, 9), rng.choice((1, 3, 6))
    counts = [min(size, rng.choice((0, 1, 1, 2, 2, 3, 4) if state else (2, 3))) for state in range(size)]
    return {
        state: random_row(rng, rng.sample(range(size), count), heaviest, has_tiny)
        for state, count in enumerate(counts)
    }


def one_component(rng, size, extra, heaviest, has_tiny=False):
    """A ring with chords, which some states leave for "win" or "lose"."""
    table = {}
    for state in range(size):
        targets = [(state + 1) % size, *rng.sample(range(size), extra), *["win", "lose"] * (state % 7 == 3)]
        table[state] = random_row(rng, targets, heaviest, has_tiny)
    return table


def system_of(rows):
    """From a dict of chances by column for each row."""
    first = array("i", accumulate(map(len, rows), initial=0))
    columns, chances = (
        array("i", [to for row in rows for to in row]),
        [p for row in rows for p in row.values()],
    )
    return System(first, columns, array("i", range(1, len(columns) + 1)), list(map(mpq, [0, *chances])))


def each(nested, change):
    if isinstance(nested, dict):
        return {key: each(entry, change) for key, entry in nested.items()}
    return [each(entry, change) for entry in nested] if isinstance(nested, list) else change(nested)


def check(ask, expected, primes=PRIMES, places=PLACES):
    """`ask` gives the expected fractions, and with `mod` or `digits` their residues or decimals."""
    assert ask() == expected
    for digits in places:
        assert ask(digits=digits) == each(expected, lambda value, d=digits: oracle.rounded(value, d))
    for prime in primes:
        residues, found = each(expected, lambda value, p=prime: oracle.residue(value, p)), []
        each(residues, found.append)
        if None in found:
            with pytest.raises(NoResidueError):
                ask(mod=prime)
        else:
            assert ask(mod=prime) == residues


@pytest.fixture(params=ROUTES)
def route(request, force):
    """Runs a test once by each route, and gives its name."""
    force(request.param)
    return request.param
