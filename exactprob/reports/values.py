"""Answers in all the forms that a request asks for, with no fraction built unless it is shown."""

from collections.abc import Callable, Hashable, Iterator
from typing import TypeAlias, cast

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.values import Value, value_of
from exactprob.linear.ladder import Finished, Form, Infinity, Nested
from exactprob.reports.request import Request

# A number, a table by state or group, or a list by length. An infinity is a Value too.
Entry: TypeAlias = Value | list["Entry"] | dict[Hashable, "Entry"]


def values_for(request: Request, solve: Callable[[Form], Nested[Finished]]) -> Entry:
    """What `solve` gives, in the same shape, with a `Value` for each number."""
    places, prime = request.places, request.prime
    if request.fraction:
        exact = solve(Form())
        return _merged(exact, exact, lambda number, _: value_of(cast(Exact, number), places, prime))
    forms = [Form(places=places)] * request.decimal + [Form(prime)] * (prime is not None)
    found = list(map(solve, forms))

    def value(decimal: Finished, residue: Finished) -> Value:
        text = decimal if isinstance(decimal, str) else None
        return Value(None, text, prime, residue if isinstance(residue, int) else None)

    return _merged(found[0], found[-1], value)


def values_in(entry: Entry, keys: tuple[Hashable, ...] = ()) -> Iterator[tuple[tuple[Hashable, ...], Value]]:
    """Each value, with the keys and places that lead to it."""
    if isinstance(entry, Value):
        yield keys, entry
    else:
        for key, part in entry.items() if isinstance(entry, dict) else enumerate(entry):
            yield from values_in(part, (*keys, key))


def _merged(
    first: Nested[Finished], second: Nested[Finished], value: Callable[[Finished, Finished], Value]
) -> Entry:
    """The two have the same shape."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _merged(part, second[key], value) for key, part in first.items()}
    if isinstance(first, list) and isinstance(second, list):
        return [_merged(*parts, value) for parts in zip(first, second, strict=True)]
    if isinstance(first, Infinity):
        return Value(first.value)
    return value(cast(Finished, first), cast(Finished, second))
