"""A guess as a document. Every form says that it is not proved, and where it was checked."""

from collections.abc import Sequence
from typing import Any

from gmpy2 import mpq

from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.formulas import Expression, equal
from exactprob.numbers.parsing import read_exact
from exactprob.numbers.rationals import DEFAULT_PLACES
from exactprob.pages.blocks import Display, Document, Drawing, Name, Prose, heading, joined, paragraph
from exactprob.pages.tables import ValueRow, value_table
from exactprob.proofs.guess import Guess

_FIRST_VALUES = 6
_LONGEST_INLINE = 88  # characters; a longer formula would be wrapped


def guess_document(guess: Guess) -> Document:
    stopped = [paragraph(Prose(f"No more sizes were tried: {guess._stopped}."))] if guess._stopped else []
    if guess.formula is None and guess.recurrence is None:
        return [*_nothing_found(guess), *stopped]
    found = guess.recurrence if guess.formula is None else guess.formula
    shown, evidence, table = _shown(found), _evidence(guess), _first_values(guess)
    text: Document = [paragraph("Guess, not proved:"), Display(shown), paragraph(*evidence)]
    if guess.formula is None:
        text += table  # a recurrence needs its first values
    elif len(str(found)) <= _LONGEST_INLINE:
        text = [paragraph("Guess, not proved: ", shown, ". ", *evidence)]
    page: Document = [
        heading("Guess, not proved"),
        Display(shown),
        paragraph(*evidence, *_legend(found)),
        *table,
    ]
    return [Drawing(lambda: page, text), *stopped]


def _nothing_found(guess: Guess) -> Document:
    checked = _sizes(guess, list(guess.values))
    words = ["No guess: no formula was found for ", *checked, ". It is not proved that there is none."]
    blocks: Document = [paragraph(*words)]
    if broken := guess._broken:
        place = _place(guess, broken.fails_at)
        blocks += [
            paragraph(
                "This pattern gives ", broken.agreeing, " of the values, but is wrong at ", *place, ":"
            ),
            Display(_shown(broken.formula)),
        ]
    return blocks + _first_values(guess)


def _evidence(guess: Guess) -> list[Any]:
    if guess.holds_from is None:
        exceptions = [size for size, value in guess.values.items() if isinstance(value, float)]
    else:
        exceptions = [size for size in guess.values if size < guess.holds_from]
    agreeing = [size for size in guess.values if size not in exceptions]
    words = ["It agrees with the exact values for ", *_sizes(guess, agreeing), "."]
    if exceptions and guess.holds_from is None:
        words += [" It is not meant for the infinite values, at ", *_sizes(guess, exceptions), "."]
    elif exceptions:
        words += [" It is not meant for ", *_sizes(guess, exceptions), "."]
    return words


def _sizes(guess: Guess, sizes: Sequence[Any]) -> list[Any]:
    """Such as `n = 1 to 40, 64 and 100`."""
    names = list(map(_shown, guess._symbols))
    if len(names) == 2:
        if len(sizes) == 1:
            return _place(guess, sizes[0])
        n, k = (
            [name, " from ", min(each), " to ", max(each)]
            for name, each in zip(names, zip(*sizes, strict=True), strict=True)
        )
        return [len(sizes), " pairs with ", *n, " and ", *k]
    runs: list[list[Any]] = []
    rest = list(sizes)
    while rest:
        step = rest[1] - rest[0] if len(rest) > 1 else 1
        length = next((place for place, size in enumerate(rest) if size != rest[0] + place * step), len(rest))
        length = length if length > (2 if step == 1 else 4) else 1
        steps = [" in steps of ", step] if step > 1 else []
        runs.append([rest[0], " to ", rest[length - 1], *steps] if length > 1 else [rest[0]])
        rest = rest[length:]
    separators = ["", *[", "] * (len(runs) - 2), " and "]
    return [
        names[0],
        " = ",
        *(piece for before, run in zip(separators, runs, strict=False) for piece in (before, *run)),
    ]


def _place(guess: Guess, point: Sequence[int]) -> list[Any]:
    return joined([equal(_shown(symbol), size) for symbol, size in zip(guess._symbols, point, strict=True)])


def _first_values(guess: Guess) -> Document:
    """For a recurrence they go on until they can start it."""
    from exactprob.numbers.sympy_bridge import linear_parts

    sizes = sorted(guess.values, key=lambda size: max(size) if isinstance(size, tuple) else size)
    count = _FIRST_VALUES
    if guess.recurrence is not None and guess.holds_from is not None:
        end = guess.holds_from + max(linear_parts(guess.recurrence, guess._symbols[0])[0])
        count = max(count, sum(size < end for size in sizes))
    values = [
        each if isinstance(each := guess.values[size], float) else read_exact(each) for size in sizes[:count]
    ]
    has_fractions = any(isinstance(value, mpq) and value.denominator > 1 for value in values)
    rows = [
        ValueRow(
            "{}, {}".format(*size) if isinstance(size, tuple) else size,
            value_of(value, DEFAULT_PLACES, None) if has_fractions else Value(value),
        )
        for size, value in zip(sizes, values, strict=False)
    ]
    names = [symbol.name for symbol in guess._symbols]
    label: Any = _shown(guess._symbols[0]) if len(names) == 1 else Name(", ".join(names))
    subject: Any = "exact value" if guess.recurrence is None else Expression("call", ("a", label))
    return [paragraph("The first values:"), value_table(label, subject, rows)]


def _legend(found: Any) -> list[Any]:
    """The letters that the typeset form has in place of names."""
    meanings = {"harmonic(": "H is for harmonic numbers", "fibonacci(": "F is for Fibonacci numbers"}
    return [f" {meaning}." for name, meaning in meanings.items() if name in str(found)]


def _shown(expression: Any) -> Expression:
    """As text it is spelled as SymPy prints it, so that it can be pasted."""
    from exactprob.numbers.sympy_bridge import written_form

    text = f"{expression.lhs} = {expression.rhs}" if expression.is_Equality else str(expression)
    return Expression("template", (text, "%s", written_form(expression)))
