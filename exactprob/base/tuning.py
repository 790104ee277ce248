"""The one chooser of methods. A choice depends on the input alone, and changes no answer, only its speed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

# Each method is taken past that size. They were measured on walks, grids and random chains.
_CROSSOVERS = {
    "bounds": 1_500,  # moves; up to here, even a decimal is quickest by its fraction
    "p_adics": 300_000,  # bits; a shorter fraction costs less than eliminating in p-adic numbers
    "array_scan": 20_000,  # choices or moves, among which NumPy finds the endings
    "hidden_states": 20_000,  # moves; a smaller game has its ranges written out, and needs no NumPy
    "arrays": 6_000,  # rows and entries; up to here, any method takes milliseconds and NumPy is not loaded
    "kernels": 50_000,  # rows and entries, on which plain Python takes as long as loading Numba
    "stepping_kernel": 1_000_000,  # moves to follow, likewise
    "rounding": 16,  # rows; up to here, intervals of fractions are quicker than floating point
    "formula_lumping": 39,  # rows; no more are solved sooner than NumPy loads
    "compiled_calls": 30_000,  # of a predicate or reward, on which Python takes as long as compiling
    "lifting": 150,  # states of a component; up to here, FLINT's dense solver is quicker
}
# These are taken where an estimate of the work, or a try, favours them.
_ESTIMATED = (
    *("laziness", "sweep", "search"),  # exploring
    *("substitution", "closure", "elimination", "interpolation", "many_passes"),  # solving
    *("squaring", "recurrence", "series", "foretelling"),  # stepping and playing
    *("screening", "suggestions", "roulette_kernels", "residues_alone"),  # best play and the roulette
)

_forced: ContextVar[Mapping[str, bool]] = ContextVar("forced")


def chooses(method: str, size: int) -> bool:
    return prefers(method, size > _CROSSOVERS[method])


def prefers(method: str, by_estimate: bool) -> bool:
    return _forced.get({}).get(method, by_estimate)


@contextmanager
def forcing(**methods: bool) -> Iterator[None]:
    """Take or avoid those methods at any size, as a test does to reach each with a small input."""
    assert methods.keys() <= {*_CROSSOVERS, *_ESTIMATED}
    token = _forced.set({**_forced.get({}), **methods})
    try:
        yield
    finally:
        _forced.reset(token)
