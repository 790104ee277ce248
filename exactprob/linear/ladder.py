"""Running one computation as a fraction, a residue or a proved decimal.

A computation is written once, for any domain. A residue or a decimal starts in the cheapest domain that may
give it, and climbs to the next whenever that one cannot tell.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.base.running import paused_collector, progress
from exactprob.base.tuning import chooses, forcing
from exactprob.linear.domains import Domain, Formulas, Fractions
from exactprob.linear.short_domains import Bounds, PAdics, Residues
from exactprob.linear.system import LongFractionError, SolvedSystem
from exactprob.numbers.fields import Interval, Scalar, UndecidedError
from exactprob.numbers.formulas import Exact, simplest
from exactprob.numbers.rationals import DIGITS_PER_BIT, fixed
from exactprob.numbers.residues import p_adic_precisions, reduce_modulo

_SPARE_BITS = 24  # so that hardly any value is too near a rounding boundary for the first try
_TRIES_BEFORE_FRACTIONS = 3
_MOST_REFINED_PLACES = 5_000  # refining takes quadratic time, so for more the fraction is tried first


Leaf = TypeVar("Leaf")
Other = TypeVar("Other")
# The only floats in an answer are the infinities.
Nested: TypeAlias = Leaf | float | list["Nested[Leaf]"] | dict[Hashable, "Nested[Leaf]"]
Finished: TypeAlias = Exact | int | str | None  # None where the prime divides the denominator


class Computation(Protocol):
    """Gives the domain's numbers and infinities, alone or in lists and dicts. It calls no user's function."""

    def __call__(self, domain: Domain[Scalar], /) -> Nested[Scalar]: ...


class Form(NamedTuple):
    """A residue with `prime`, a decimal with `places`, and with neither the fraction or formula."""

    prime: int | None = None
    places: int | None = None


class CostEstimate(NamedTuple):
    """What the input tells of the work. Light work takes only milliseconds even as a fraction."""

    is_light: bool
    fraction_bits: int
    is_symbolic: bool = False


def evaluate(
    compute: Computation, form: Form, cost: CostEstimate, record: list[SolvedSystem] | None = None
) -> Nested[Finished]:
    """The numbers as fractions or formulas, as residues, or as text."""
    check_form(form, cost.is_symbolic)
    if form.prime is not None:
        return _modulo(compute, form.prime, cost)
    if form.places is not None:
        return _rounded(compute, form.places, cost)
    return exactly(compute, cost, record)


def check_form(form: Form, is_symbolic: bool) -> None:
    if is_symbolic and form.prime is not None:
        raise InputError("a formula has no residue; give its symbols values, or leave out the modulus")
    if is_symbolic and form.places is not None:
        raise InputError("a formula has no decimal; give its symbols values, or ask for the formula itself")


def exactly(
    compute: Computation, cost: CostEstimate, record: list[SolvedSystem] | None = None
) -> Nested[Exact]:
    # Unlike substitution, these methods need a plan, and so several passes over the graph.
    with forcing(many_passes=True):
        return map_numbers(_run(compute, (Formulas if cost.is_symbolic else Fractions)(record)), simplest)


def decide(
    compute: Computation, verdict: Callable[[Nested[Interval]], Other | None], cost: CostEstimate, bits: int
) -> Other | None:
    """The first verdict that is not None, on ever tighter bounds. It must not be None on exact numbers.

    None only if bounds leave it open and the fractions are past the limits.
    """
    for bounds in enclosures(compute, bits, _TRIES_BEFORE_FRACTIONS * (not cost.is_light)):
        if bounds is None:
            with suppress(LongFractionError):
                return verdict(map_numbers(exactly(compute, cost), Interval.of))
        elif (found := verdict(bounds)) is not None:
            return found
    return None


def enclosures(compute: Computation, bits: int, pause: int) -> Iterator[Nested[Interval] | None]:
    """Bounds at ever higher precision. After `pause` tries, or the last, a None says to try fractions."""
    extra, tries, keeps_tiny = 0, 0, False
    while extra <= limits.MAX_BOUND_BITS:
        if tries == pause:
            yield None
        domain = Bounds(bits + extra, starts_exactly=extra > 0, keeps_tiny=keeps_tiny)
        try:
            yield _run(compute, domain)
        except ZeroDivisionError:
            if domain.has_dropped_tiny:
                keeps_tiny, pause = True, pause - (tries == pause)
                continue
            pause += tries < pause  # a tiny divisor needs more bits, and says nothing of a boundary
        except UndecidedError:
            tries += 1
            break
        else:
            pause += tries < pause and domain.may_magnify
        tries, extra = tries + 1, 4 * extra or 64
    if tries <= pause:
        yield None


def map_numbers(nested: Nested[Leaf], change: Callable[[Leaf], Other]) -> Nested[Other]:
    """The same shape with each finite number changed."""
    if isinstance(nested, dict):
        return {key: map_numbers(entry, change) for key, entry in nested.items()}
    if isinstance(nested, list):
        return [map_numbers(entry, change) for entry in nested]
    return nested if isinstance(nested, float) else change(nested)


def finish(value: Exact, form: Form) -> Finished:
    """An exact number in that form."""
    if form.prime is not None:
        return reduce_modulo(value, form.prime)
    return value if form.places is None else fixed(value, form.places)


def _run(compute: Computation, domain: Domain[Scalar]) -> Nested[Scalar]:
    with paused_collector():
        return compute(domain)


def _modulo(compute: Computation, prime: int, cost: CostEstimate) -> Nested[Finished]:
    is_moderate = not chooses("p_adics", cost.fraction_bits)
    with suppress(ZeroDivisionError, UndecidedError):
        return map_numbers(_run(compute, Residues(prime, may_decline=is_moderate)), int)
    if is_moderate:
        with suppress(LongFractionError):
            return map_numbers(exactly(compute, cost), lambda value: finish(value, Form(prime)))
    # This ends, because no divisor is 0 as a rational.
    precisions = p_adic_precisions(prime)
    while True:
        try:
            return map_numbers(_run(compute, PAdics(prime, next(precisions))), lambda value: value.residue())
        except ZeroDivisionError:
            continue
        except LongFractionError:
            raise LimitError(
                f"a divisor vanishes modulo {prime}, and the fraction is past the limits; "
                "try another prime, or a decimal"
            ) from None


def _rounded(compute: Computation, places: int, cost: CostEstimate) -> Nested[Finished]:
    def text(advance: Callable[[int], None], bounds: Interval) -> str:
        advance(1)
        low = fixed(bounds.low, places)
        if bounds.high is not bounds.low and low != fixed(bounds.high, places):
            raise UndecidedError
        return low

    def texts(bounds: Nested[Interval]) -> Nested[Finished] | None:
        if places > _MOST_REFINED_PLACES:
            _check_digits(bounds, places)
        with suppress(UndecidedError), progress("rounding", None, unit="numbers") as advance:
            return map_numbers(bounds, partial(text, advance))
        return None

    cost = cost._replace(is_light=cost.is_light or places > _MOST_REFINED_PLACES)
    found = decide(compute, texts, cost, int(places / DIGITS_PER_BIT) + _SPARE_BITS)
    if found is None:
        raise LimitError(
            f"bounds cannot decide the rounding to {places:,} places, and the fraction is past the limits; "
            f"try other digits, such as {places + 1:,}, or a residue"
        )
    return found


def _check_digits(numbers: Nested[Interval], places: int) -> None:
    found: list[Interval] = []
    map_numbers(numbers, found.append)
    if len(found) * places > limits.MAX_TOTAL_DIGITS:
        raise LimitError(
            f"{len(found):,} numbers of {places:,} places are over the limit of "
            f"{limits.MAX_TOTAL_DIGITS:,} digits in all; ask for fewer places or fewer states"
        )
