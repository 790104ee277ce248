"""What a report should hold, and the title, statement and diagram round it."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

from exactprob.base.display import Report, renderers
from exactprob.base.errors import InputError, a_type
from exactprob.linear.ladder import Finished, Form, Infinity, Nested
from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import DEFAULT_PLACES
from exactprob.pages.blocks import Document, Heading, Prose, Title, paragraph

if TYPE_CHECKING:
    from exactprob.linear.system import SolvedSystem
    from exactprob.model.model import Distribution
    from exactprob.model.states import State
    from exactprob.questions.estimates import Trial
    from exactprob.reports.diagrams import StateDiagram


# What a report should hold, and the derivation that it may carry.


class Request(NamedTuple):
    """With neither `fraction` nor `decimal`, a chain or a game gives its residues alone."""

    fraction: bool = True
    places: int = DEFAULT_PLACES
    prime: int | None = None
    explain: bool = False
    trial: "Trial | None" = None
    decimal: bool = True


class Derivation(NamedTuple):
    """The systems that were solved, in order. They name states by their place in `states`.

    `moves` has those of each state that is not absorbing, for a small chain.
    """

    states: "Sequence[State]"
    systems: "Sequence[SolvedSystem]"
    moves: "Mapping[int, Distribution] | None" = None


# Answers in all the forms that a request asks for, with no fraction built unless it is shown.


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


# What any result may carry besides its answers: a user's title and statement, and a state diagram.


@dataclass(frozen=True, repr=False)
class Page(Report):
    result: object
    title: str | None = None
    statement: str | None = None
    diagram: "StateDiagram | None" = None


class IllustratedPage(Page):
    """Mathematics cannot hold a picture, so a notebook gets several outputs in turn."""

    def _ipython_display_(self) -> None:
        renderers["notebook"](self)


def read_text(text: object, name: str) -> str | None:
    """A blank title or statement is none."""
    if text is not None and not isinstance(text, str):
        raise InputError(f"the {name} must be text, not {a_type(text)}")
    return text if text and text.strip() else None


# Placing a title, a statement and a state diagram round the document of any result.


def framed(
    document: Document, title: str | None, statement: str | None, diagram: "StateDiagram | None"
) -> Document:
    """The diagram closes the first section, so that it stands between the answers and their derivation."""
    if diagram is not None:
        from exactprob.pages.diagrams import diagram_blocks

        sections = [place for place, block in enumerate(document) if isinstance(block, Heading)]
        end = sections[1] if len(sections) > 1 else len(document)
        document = [*document[:end], *diagram_blocks(diagram, title), *document[end:]]
    texts = (" ".join(text.split()) for text in re.split(r"\n\s*\n", statement or ""))
    return [
        *([Title(title)] if title else []),
        *(paragraph(Prose(text)) for text in texts if text),
        *document,
    ]
