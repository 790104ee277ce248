"""Documents as text for people."""

import sys
from collections.abc import Sequence
from typing import Any

from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.rationals import brief, number_text
from exactprob.errors import printable
from exactprob.render.blocks import (
    Decimal,
    Display,
    Document,
    Heading,
    Name,
    Prose,
    Scientific,
    Table,
    Title,
    Written,
    without_drawings,
)
from exactprob.render.spelling import spelled

_LONGEST_NUMBER = 200
_LONGEST_FORMULA = 2000
_LINE = 110
_APPROXIMATELY = "\N{ALMOST EQUAL TO}"
_NOTE = "Long answers are shortened here. They are whole with --output FILE, and in JSON and LaTeX."


def as_printable_text(document: Document) -> str:
    """Text that standard output can encode. A letter that its encoding lacks is spelled as an escape."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    text = as_text(
        document, approximately=_APPROXIMATELY if _APPROXIMATELY.encode(encoding, "ignore") else "~"
    )
    return text.encode(encoding, "backslashreplace").decode(encoding)


def as_text(document: Document, *, whole: bool = False, approximately: str = _APPROXIMATELY) -> str:
    writer, lines = _Writer(whole, approximately), []
    blocks = without_drawings(document)
    for before, block in zip([None, *blocks], blocks, strict=False):
        if before is not None and not isinstance(block, Display):
            lines.append("")
        lines += writer.lines(block)
    if writer.shortened:
        lines += ["", _NOTE]
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, whole: bool, approximately: str) -> None:
        self.whole, self.approximately, self.shortened = whole, approximately, False

    def lines(self, block: Written) -> list[str]:
        if isinstance(block, Title):
            title = printable(block.text)
            return [title, "=" * min(len(title), _LINE)]
        if isinstance(block, Display):
            return ["    " + self.piece(block.mathematics)]
        if isinstance(block, Table):
            return self.table(block)
        text = "".join(map(self.piece, block.pieces))
        return [text] if isinstance(block, Heading) or len(text) <= _LINE else _wrapped(text)

    def table(self, table: Table) -> list[str]:
        headers, *rows = ([self.piece(cell) for cell in row] for row in (table.headers, *table.rows))
        widths = [max(map(len, column)) for column in zip(headers, *rows, strict=True)]
        if len(widths) <= table.labels + 1 or sum(widths) + 2 * len(widths) <= _LINE:
            widths[-1] = 0
            return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (headers, *rows)]
        return [line for row in rows for line in _stacked(headers, row)]

    def piece(self, piece: Any) -> str:
        if isinstance(piece, str):
            return piece
        if isinstance(piece, (Name, Prose, Scientific)):
            return printable(piece.text) or '""'
        if isinstance(piece, Decimal):
            return f"{'=' if piece.is_exact else self.approximately} {piece.digits}"
        return spelled(piece, self.exact)

    def exact(self, value: Any) -> str:
        if isinstance(value, Formula):
            text = exact_text(value, "^")
            if self.whole or len(text) <= _LONGEST_FORMULA:
                return text
            self.shortened = True
            return f"{text[:60]} ... {text[-60:]} ({len(text):,} characters)"
        text = number_text(value) if self.whole else brief(value, _LONGEST_NUMBER)
        self.shortened = self.shortened or text.endswith(")") or ")/" in text
        return text


def _stacked(headers: Sequence[str], row: Sequence[str]) -> list[str]:
    width = max(map(len, headers[1:]))
    cells = [f"  {header.ljust(width)}  {cell}" for header, cell in zip(headers, row, strict=True) if cell]
    return [f"{headers[0]} {row[0]}".strip(), *cells[bool(row[0]) :]]


def _wrapped(text: str) -> list[str]:
    import textwrap

    return textwrap.wrap(text, _LINE, break_long_words=False, break_on_hyphens=False)
