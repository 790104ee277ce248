"""What every output format lays out: headings, paragraphs, displayed mathematics, tables and drawings.

A piece of a paragraph or cell is our own words (str), a `Name`, a `Decimal`, a `Scientific`, or else
mathematics: a number, a formula, an infinity or an `Expression`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias


class Name(NamedTuple):
    """Users' text, which must stay text."""

    text: str


class Decimal(NamedTuple):
    digits: str
    is_exact: bool


class Scientific(NamedTuple):
    """A number such as 2.619e-16."""

    text: str


class Title(NamedTuple):
    """Users' text above one report, or above a whole document."""

    text: str
    is_main: bool = False


class Heading(NamedTuple):
    pieces: Sequence[Any]


class Paragraph(NamedTuple):
    pieces: Sequence[Any]


class Display(NamedTuple):
    mathematics: Any


class Table(NamedTuple):
    """Each header and each cell is one piece. The first `labels` columns name a row."""

    headers: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    labels: int = 1


class Tikz(NamedTuple):
    """A whole picture, with the paragraph that says how to read it. Only LaTeX is given one."""

    code: str
    caption: Paragraph


class Drawing(NamedTuple):
    """LaTeX calls `drawn`, which may take a while. Formats that cannot draw show it `in_words`."""

    drawn: Callable[[], Sequence["Block | Tikz"]]
    in_words: Sequence["Block"]


Written: TypeAlias = Title | Heading | Paragraph | Display | Table
Block: TypeAlias = Written | Drawing
Document: TypeAlias = list[Block]


def without_drawings(document: Sequence[Block]) -> list[Written]:
    return [
        part
        for block in document
        for part in (without_drawings(block.in_words) if isinstance(block, Drawing) else [block])
    ]


def heading(*pieces: Any) -> Heading:
    return Heading(pieces)


def paragraph(*pieces: Any) -> Paragraph:
    return Paragraph(pieces)


def joined(pieces: Sequence[Any], separator: str = ", ", most: int = 8) -> list[Any]:
    shown = [part for piece in pieces[:most] for part in (separator, piece)][1:]
    return shown if len(pieces) <= most else [*shown, f" and {len(pieces) - most:,} more"]


def counted(count: Any, noun: str, plural: str = "s") -> list[Any]:
    return [count, f" {noun}{'' if count == 1 else plural}"]
