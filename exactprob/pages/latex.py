"""Documents as LaTeX, and as MathJax in a notebook.

The LaTeX fits the article class's line. It needs amsmath and booktabs, and TikZ to draw.
"""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from string import Template
from typing import Any

from exactprob.base.errors import LimitError, printable
from exactprob.pages import blocks, tex
from exactprob.pages.blocks import Display, Document, Name, Paragraph, Picture, Table, Title
from exactprob.pages.tex import LINE, Atom, mathjax_name, mathjax_prose, roman_text, tex_of, typeset, width_of
from exactprob.pages.text import as_text

_PREAMBLE = "\\documentclass{article}\n\\usepackage{amsmath}\n\\usepackage{booktabs}\n"
_STANDALONE = _PREAMBLE + "%s\\begin{document}\n%s\\end{document}\n"
# Fractions on neighbouring lines stay apart, and no line of a paragraph stands alone on a page.
_OPENING = r"""\par\begingroup\raggedright\lineskip=4pt\lineskiplimit=1pt
\clubpenalty=10000 \widowpenalty=10000
"""
_TIKZ = "\\usepackage{tikz}\n"
_LINES_PER_TABLE = 20  # a tabular cannot break across pages, so a long one would leave a gap
_NAME_PIECE = 20
_WORD_LETTER = 5.2
_WIDEST_INLINE = LINE / 2
# Each style's font scale, and the space between two columns.
_TABLE_STYLES = (
    ("", 1.0, 12),
    (r"\footnotesize\setlength{\tabcolsep}{3pt}", 0.86, 6),
    (r"\scriptsize\setlength{\tabcolsep}{2pt}", 0.83, 4),
)
# A picture shrinks to the column, and while it stays legible to what is left of the page, less its caption.
# Failing that it starts the next page. Where that would leave half a page blank, it floats to a page of
# its own, under its title, and the text goes on.
_PICTURE = r"""\par\medskip\penalty0
\begingroup\dimen0=\dimexpr\pagegoal-\pagetotal-45pt\relax \dimen2=$width
\ifdim\dimen2>\linewidth \dimen2=\linewidth\fi
\ifdim\dimen0>\textheight \dimen0=\textheight\fi
\ifdim\dimen0>$least \ifdim\dimexpr\dimen2/32>$aspect\dimexpr\dimen0/32\relax \dimen2=$aspect\dimen0 \fi\fi
\edef\diagramwidth{\the\dimen2}%
\setbox2=\vbox{\centerline{\resizebox{\diagramwidth}{!}{%
$tikz}}\smallskip
\footnotesize\noindent $caption\par}%
\ifdim\ifdim\dimen0>$least 0pt\else\dimen0\fi>0.41\textheight
\begin{figure}[p]\textbf{$title}\par\box2\end{figure}\else\box2\fi\endgroup
"""
_WHERE = Atom(r"\,,\text{ where}", 34)
_LONGEST_MATHJAX, _LONGEST_PIECE = 200_000, 5_000  # characters; MathJax takes many seconds for more
_LETTERS_PER_LINE = 95
_SLOT = "\0" * 5  # stands for a name or a number while words are wrapped


def as_latex(document: Document, *, standalone: bool = False) -> str:
    body = _OPENING
    for block, following in pairwise([*blocks.flattened(document, draws=True), None]):
        # No page ends between a sentence and what it announces.
        announces = isinstance(block, Paragraph) and isinstance(following, (Display, Table))
        body += _block(block) + "\\par\\nopagebreak\n" * announces
    body += "\\par\\endgroup\n"
    tikz = _TIKZ * (r"\begin{tikzpicture}" in body)  # users' text has no backslash left
    if standalone:
        return _STANDALONE % (tikz, body)
    return f"% This needs {tikz}{body}" if tikz else body


def value_as_latex(value: Any, *, standalone: bool = False) -> str:
    """Bare mathematics if it fits a line, and else whole paragraphs, which a comment announces."""
    lines = typeset(value)
    if standalone:
        return _STANDALONE % ("", _displayed(lines))
    if len(lines) == 1 and width_of(lines[0]) <= LINE:
        return tex_of(lines[0]).strip()
    return f"% Too long for one line, so this goes outside math mode.\n{_displayed(lines)}"


def _block(block: Any) -> str:
    match block:
        case Picture(tikz, _, size, least_share, caption, title):
            width, aspect, least = size.real, size.real / size.imag, size.imag * least_share
            sizes = {"width": f"{width:.1f}pt", "aspect": f"{aspect:.3f}", "least": f"{least:.1f}pt"}
            texts = {"tikz": tikz, "caption": _running(caption.pieces), "title": roman_text(title or "")}
            return Template(_PICTURE).substitute(sizes | texts)
        case Title(text, is_main):
            styled = (r"\centering\LARGE " if is_main else r"\Large\bfseries ") + roman_text(text)
            # The space is a section's: a good place to break the page, unlike the one after the title.
            return f"\\par\\addpenalty{{-300}}\\addvspace{{5ex}}{{{styled}\\par}}\\nopagebreak\n"
        case Display(mathematics):
            return _displayed(typeset(mathematics))
        case Table():
            return _table(block)
        case Paragraph(pieces, True):
            return f"\\par\\bigskip {_running(pieces, bold=True)}\\par\\nopagebreak\n"
    return f"\\par\\medskip {_running(block.pieces)}\n"


def _running(pieces: Sequence[Any], bold: bool = False) -> str:
    return "".join(_Piece(piece).in_running_text(bold) for piece in pieces)


class _Piece:
    def __init__(self, piece: Any) -> None:
        self.mathematics = []
        if isinstance(piece, str):
            self.tex, self.width = roman_text(piece), _WORD_LETTER * len(piece)
        elif isinstance(piece, Name):
            letters = tex.typewriter_letters(piece.text)
            self.tex = rf"\texttt{{{tex.breakable(letters, _NAME_PIECE)}}}"
            self.width = tex.TYPEWRITER * len(letters)
            if len(letters) <= _NAME_PIECE and " " in piece.text:
                self.tex = rf"\mbox{{{self.tex}}}"  # a line should not end inside (0, 3)
        else:
            self.mathematics = atoms, *deferred = typeset(piece)
            self.tex, self.width = f"${tex_of(atoms)}$", LINE + 1 if deferred else width_of(atoms)

    def in_running_text(self, bold: bool = False) -> str:
        if self.mathematics:  # never bold, since bold digits would be too wide for their lines
            return _displayed(self.mathematics) if self.width > _WIDEST_INLINE else self.tex
        return rf"\textbf{{{self.tex}}}" if bold else self.tex

    def in_table(self) -> str:
        return rf"$\displaystyle {self.tex[1:]}" if r"\frac" in self.tex and self.mathematics else self.tex


def _displayed(mathematics: list[list[Atom]]) -> str:
    """Each line is a paragraph of its own: TeX cannot hold a very long one."""
    first, *deferred = mathematics
    parts: list[str] = []
    for atoms in ([*first, _WHERE] if deferred else first, *deferred):
        lines = [
            line if line.isdigit() else rf"\mbox{{$\displaystyle{'{}' if place else ' '}{line}$}}"
            for place, line in enumerate(tex.broken(atoms))
        ]
        indent = r"\quad" if not parts and width_of(atoms) < LINE - 15 else ""
        parts.append(f"\\par\\smallskip\\noindent{indent} " + "\\par\n\\noindent ".join(lines) + "\\par\n")
    return "".join(parts) + "\\smallskip\n"


def _table(table: Table) -> str:
    headers, *rows = ([_Piece(cell) for cell in row] for row in (table.headers, *table.rows))
    if (fitted := _fitted(headers, rows)) is not None:
        return fitted
    # Rows with a second label come in groups of growing width, and the first groups may still fit.
    start, count = "", 0
    for end in range(1, min(len(rows), 2 * _LINES_PER_TABLE)) if table.labels > 1 else ():
        if rows[end][0].tex != rows[end - 1][0].tex and (fitted := _fitted(headers, rows[:end])):
            start, count = fitted, end
    return start + "".join(_stacked(headers, row, table.labels) for row in rows[count:])


def _fitted(headers: list[_Piece], rows: list[list[_Piece]]) -> str | None:
    """The rows in the largest type that fits the line, if any does."""
    widths = [max(piece.width for piece in column) for column in zip(headers, *rows, strict=True)]
    for style, scale, between in _TABLE_STYLES:
        if max(widths) <= LINE and scale * sum(widths) + between * (len(widths) - 1) <= LINE:
            abreast = int(LINE // (scale * sum(widths) + between * len(widths) + 12))
            return _tabulars(headers, rows, style, abreast)
    return None


def _tabulars(headers: list[_Piece], rows: list[list[_Piece]], style: str, abreast: int) -> str:
    """A long table goes in even parts, side by side where they are narrow."""
    is_tall = any(r"\frac" in piece.tex for row in rows for piece in row)
    most = _LINES_PER_TABLE // (1 + is_tall)
    most = most * 2 // 3 if len(rows) > most and abreast < 2 else most  # to fill the pages
    abreast = max(1, min(abreast, math.ceil(len(rows) / most)))
    each = math.ceil(len(rows) / (abreast * math.ceil(len(rows) / (abreast * most)))) if rows else 1
    head, *lines = (" & ".join(piece.in_table() for piece in row) + r" \\" for row in (headers, *rows))
    between = " \\addlinespace[8pt]\n" if is_tall else "\n"
    parts = [
        f"{{{style}\\begin{{tabular}}[t]{{@{{}}{'l' * len(headers)}@{{}}}}\n\\toprule\n{head}\n\\midrule\n"
        f"{between.join(part)}\n\\bottomrule\n\\end{{tabular}}}}"
        for part in tex.runs(lines, each)
    ]
    bands = map(r"\hspace{24pt}".join, tex.runs(parts, abreast))
    return "".join(f"\\par\\smallskip\\noindent{band}\\par\\medskip\n" for band in bands)


def _stacked(headers: list[_Piece], row: list[_Piece], labels: int) -> str:
    pairs = list(zip(headers, row, strict=True))
    named = ([piece.in_running_text(bold=True) for piece in pair if piece.tex] for pair in pairs[:labels])
    title, cells = ", ".join(map(" ".join, named)), pairs[labels:]
    if len(cells) == 1:
        return f"\\par\\smallskip {title}, {cells[0][0].tex}:\\nopagebreak\n{cells[0][1].in_running_text()}\n"
    lines = (f"\\par\\smallskip {head.tex}: {cell.in_running_text()}\n" for head, cell in cells if cell.tex)
    return f"\\par\\medskip {title}\\par\\nopagebreak\n{''.join(lines)}"


def as_mathjax(document: Document) -> str | None:
    """None when it is too long, which makes the notebook show the text."""
    lines, size = [], 0
    with suppress(LimitError):
        for block in blocks.flattened(document, draws=False):
            lines.append(" \\\\\n".join(_lines(block)))
            if (size := size + len(lines[-1])) > _LONGEST_MATHJAX:
                return None
        return "$$\\begin{array}{l}\n" + " \\\\[2ex]\n".join(lines) + "\n\\end{array}$$"
    return None


def notebook_outputs(document: Document) -> Iterator[dict[str, str]]:
    """Each by its MIME types: the mathematics before a picture, the picture, and the mathematics after it."""
    written: Document = []
    for block in [*blocks.flattened(document, draws=True), None]:
        if block is not None and not isinstance(block, Picture):
            written.append(block)
            continue
        if written:
            latex = as_mathjax(written)
            yield {"text/plain": as_text(written)} | ({"text/latex": latex} if latex else {})
        if block:
            yield {"text/plain": "<state diagram>", "image/svg+xml": block.svg}
            written = [block.caption]


def _lines(block: Any) -> Iterator[str]:
    if isinstance(block, Title):
        yield rf"{{\large {mathjax_prose(block.text)}}}"
    elif isinstance(block, Display):
        yield r"\quad " + _piece(block.mathematics)
    elif isinstance(block, Table):
        head, *rows = (" & ".join(map(_piece, row)) for row in (block.headers, *block.rows))
        body = (r" \\[2ex] " if any(r"\frac" in row for row in rows) else r" \\ ").join(rows)
        yield rf"\begin{{array}}{{{'l' * len(block.headers)}}} {head} \\ \hline {body} \end{{array}}"
    else:
        font = r"\textbf" if block.is_heading else r"\text"
        text = "".join(printable(piece) if isinstance(piece, str) else _SLOT for piece in block.pieces)
        others = (piece for piece in block.pieces if not isinstance(piece, str))
        for line in textwrap.wrap(text, _LETTERS_PER_LINE, break_long_words=False, break_on_hyphens=False):
            parts = re.split(f"({_SLOT})", line)
            yield "".join(_piece(next(others) if part == _SLOT else part, font) for part in parts)


def _piece(piece: Any, font: str = r"\text") -> str:
    if isinstance(piece, str):
        return mathjax_prose(piece, font)
    if isinstance(piece, Name):
        return mathjax_name(piece.text)
    if len(text := tex_of(typeset(piece, mathjax_name, math.inf)[0])) > _LONGEST_PIECE:
        raise LimitError("a formula is too long for a notebook")
    return rf"{{\displaystyle {text}}}"
