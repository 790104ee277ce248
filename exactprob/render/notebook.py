"""Documents in a notebook: mathematics for MathJax, and SVG for a diagram."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from exactprob.render.blocks import (
    Display,
    Document,
    Heading,
    Name,
    Paragraph,
    Picture,
    Prose,
    Table,
    Title,
    Written,
    flattened,
    without_drawings,
)
from exactprob.render.latex import mathematics
from exactprob.render.tex_math import Typesetter, tex_of
from exactprob.render.tex_names import mathjax_name, mathjax_prose
from exactprob.render.text import as_text

_LONGEST = 200_000  # characters; MathJax takes many seconds for more
_LONGEST_PIECE = 5_000
_LETTERS_PER_LINE = 90


class _TooLongError(Exception):
    pass


def as_mathjax(document: Document) -> str | None:
    """None when it is too long, which makes the notebook show the text."""
    lines, size = [], 0
    try:
        for block in without_drawings(document):
            lines.append(" \\\\\n".join(_lines(block)))
            if (size := size + len(lines[-1])) > _LONGEST:
                return None
    except _TooLongError:
        return None
    return "$$\\begin{array}{l}\n" + " \\\\[2ex]\n".join(lines) + "\n\\end{array}$$"


def notebook_outputs(document: Document) -> list[dict[str, str]]:
    """Each by its MIME types: the mathematics before a picture, the picture, and the mathematics after it."""
    outputs: list[dict[str, str]] = []
    written: Document = []

    def flush() -> None:
        if written:
            latex = as_mathjax(written)
            outputs.append({"text/plain": as_text(written)} | ({"text/latex": latex} if latex else {}))

    for block in flattened(document, draws=True):
        if isinstance(block, Picture):
            flush()
            outputs.append({"text/plain": "<state diagram>", "image/svg+xml": block.svg})
            written = [block.caption]
        else:
            written.append(block._replace(sequel=()) if isinstance(block, Table) else block)
    flush()
    return outputs


def _lines(block: Written) -> Iterator[str]:
    if isinstance(block, Title):
        yield rf"{{\large {mathjax_prose(block.text)}}}"
    elif isinstance(block, Paragraph) and block.pieces and isinstance(block.pieces[0], Prose):
        yield from map(mathjax_prose, textwrap.wrap(block.pieces[0].text, _LETTERS_PER_LINE))
    elif isinstance(block, Display):
        yield r"\quad " + _piece(block.mathematics)
    elif isinstance(block, Table):
        head, *rows = (" & ".join(map(_piece, row)) for row in (block.headers, *block.rows))
        body = (r" \\[2ex] " if any(r"\frac" in row for row in rows) else r" \\ ").join(rows)
        yield rf"\begin{{array}}{{{'l' * len(block.headers)}}} {head} \\ \hline {body} \end{{array}}"
    else:
        font = r"\textbf" if isinstance(block, Heading) else r"\text"
        yield from ("".join(_piece(piece, font) for piece in line) for line in _wrapped(block.pieces))


def _wrapped(pieces: Sequence[Any]) -> Iterator[list[Any]]:
    line: list[Any] = []
    used = 0
    for piece in pieces:
        for word in piece.replace(" ", " \n").splitlines() if isinstance(piece, str) else [piece]:
            if used > _LETTERS_PER_LINE and isinstance(line[-1], str) and line[-1].endswith(" "):
                yield line
                line, used = [], 0
            used += len(word) if isinstance(word, str) else 5
            if line and isinstance(word, str) and isinstance(line[-1], str):
                line[-1] += word
            else:
                line.append(word)
    yield line


def _piece(piece: Any, font: str = r"\text") -> str:
    if isinstance(piece, str):
        return mathjax_prose(piece, font)
    if isinstance(piece, Name):
        return mathjax_name(piece.text)
    tex = tex_of(mathematics(piece, Typesetter(mathjax_name, math.inf)))
    if len(tex) > _LONGEST_PIECE:
        raise _TooLongError
    return rf"{{\displaystyle {tex}}}"
