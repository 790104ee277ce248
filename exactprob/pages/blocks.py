"""What every output format lays out: headings, paragraphs, displayed mathematics, tables and drawings.

A piece of a paragraph or cell is words (str), a `Name`, a `Decimal`, a `Scientific`, or else
mathematics: a number, a formula, an infinity or an `Expression`.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from exactprob.model.states import distinct_names
from exactprob.numbers.formulas import Exact


class Name(NamedTuple):
    """What users call a state or a choice."""

    text: str


class Decimal(NamedTuple):
    """A tiny one has digits such as 6.2e-61."""

    digits: str
    is_exact: bool


class Scientific(NamedTuple):
    """A number such as 2.619e-16."""

    text: str


class Title(NamedTuple):
    """Users' text above one report, or above a whole document."""

    text: str
    is_main: bool = False


class Paragraph(NamedTuple):
    pieces: Sequence[Any]
    is_heading: bool = False


class Display(NamedTuple):
    mathematics: Any


class Table(NamedTuple):
    """Each header and each cell is one piece. The first `labels` columns name a row.

    `sequel` follows it, with what was too long for its cells.
    """

    headers: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    labels: int = 1
    sequel: Sequence["Block"] = ()


class Picture(NamedTuple):
    """One picture in both formats. `caption` says how to read it, and `title` which problem it belongs to."""

    tikz: str
    svg: str
    size: complex  # width + height * 1j, in points
    least_share: float  # of that size, at which it is still legible
    caption: Paragraph
    title: str | None


class Drawing(NamedTuple):
    """Formats that can draw call `drawn`, which loads Graphviz. The others show it `in_words`."""

    drawn: Callable[[], Sequence["Block"]]
    in_words: Sequence["Block"]


class ShownChoice(NamedTuple):
    state: int
    chooser: int
    name: str | None  # None where nobody chooses
    is_best: bool
    moves: Sequence[tuple[int, Exact]]


@dataclass(frozen=True)
class StateDiagram:
    """A start that is not drawn has the chance 1. With no states, the `remark` says why there are none.

    `unsolved` stands in for it on a question sheet, where it would give an answer away.
    """

    states: Sequence[str] = ()
    choices: Sequence[ShownChoice] = ()  # an ending has none
    starts: Mapping[int, Exact] = field(default_factory=dict)
    remark: str = ""
    unsolved: "StateDiagram | None" = None


Block: TypeAlias = Title | Paragraph | Display | Table | Picture | Drawing
Document: TypeAlias = list[Block]


def flattened(document: Sequence[Block], *, draws: bool) -> Iterator[Block]:
    """With each drawing drawn or in words, and each table's sequel after it."""
    for block in document:
        if isinstance(block, Drawing):
            yield from flattened(block.drawn() if draws else block.in_words, draws=draws)
        elif isinstance(block, Table):
            yield from (block._replace(sequel=()), *flattened(block.sequel, draws=draws))
        else:
            yield block


def heading(*pieces: Any) -> Paragraph:
    return Paragraph(pieces, is_heading=True)


def paragraph(*pieces: Any) -> Paragraph:
    return Paragraph(pieces)


def joined(pieces: Sequence[Any], separator: str = ", ", most: int | None = 8) -> list[Any]:
    shown = [part for piece in pieces[:most] for part in (separator, piece)][1:]
    return shown if most is None or len(pieces) <= most else [*shown, f" and {len(pieces) - most:,} more"]


def counted(count: Any, noun: str, plural: str = "s") -> list[Any]:
    return [count, f" {noun}{'' if count == 1 else plural}"]


def names_of(states: Iterable[Hashable]) -> list[Name]:
    return list(map(Name, distinct_names(list(states))))
