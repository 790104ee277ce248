"""Seeded random chains as tables, and a check of one answer in every form."""

from array import array
from fractions import Fraction
from itertools import accumulate

import pytest
from gmpy2 import mpq

from exactprob import NoResidueError
from exactprob.linear.system import System
from tests.oracles import chains as oracle

PRIMES = (2, 3, 7, 998244353, 2**61 - 1, 2**89 - 1)
PLACES = (0, 2, 25)
TINY = Fraction(1, 10**17)

# Small inputs take plain Python. These send them through what large ones take.
_NOT_LIGHT = {"questions.process._LIGHT_MOVES": -1}
_NOT_SMALL = {**_NOT_LIGHT, "linear.small_graphs._MOST_SMALL": 0, "linear.short_domains._MOST_PLAIN_ROWS": 0}
_COMPILED = {
    **_NOT_SMALL,
    "linear.graphs.MOST_PLAIN": 0,
    "linear.walks._COMPILED_WORK": 0,
    "model.model._MOST_SCANNED_CHOICES": 0,
}
ROUTES = {
    "plain": {},
    "bounds": _NOT_LIGHT,
    "substitution": _NOT_SMALL,
    "kernels": {**_COMPILED, "linear.graphs._MOST_FOR_SCIPY": 0},
    "factors": {**_COMPILED, "linear.substitution._EFFORT_PER_ENTRY": -1},
    "p-adic": {"linear.ladder._MODERATE_BITS": 0},
}


def force(monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setattr(f"exactprob.{name}", value)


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
def route(request, monkeypatch):
    """Runs a test once by each route, and gives its name."""
    force(monkeypatch, ROUTES[request.param])
    return request.param
