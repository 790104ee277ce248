"""Documents as LaTeX, and as MathJax in a notebook.

The LaTeX fits the article class's line. It needs amsmath and booktabs, and TikZ to draw.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from string import Template
from typing import Any

from exactprob.pages.blocks import (
    Decimal,
    Display,
    Document,
    Heading,
    Name,
    Paragraph,
    Picture,
    Prose,
    Scientific,
    Table,
    Title,
    Written,
    flattened,
    without_drawings,
)
from exactprob.pages.tex import (
    LINE,
    TYPEWRITER,
    Atom,
    Typesetter,
    broken,
    digits,
    mathjax_name,
    mathjax_prose,
    plain_words,
    roman_text,
    tex_of,
    typewriter_letters,
    width_of,
)
from exactprob.pages.text import as_text

_PREAMBLE = "\\documentclass{article}\n\\usepackage{amsmath}\n\\usepackage{booktabs}\n"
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
_WHERE = Atom(r"\,,\text{ where}", 34, True)


def as_latex(document: Document, *, standalone: bool = False) -> str:
    body = f"{_OPENING}{_blocks(list(flattened(document, draws=True)))}\\par\\endgroup\n"
    if standalone:
        return _standalone(body)
    return f"% This needs {_TIKZ}{body}" if _draws(body) else body


def value_as_latex(value: Any, *, standalone: bool = False) -> str:
    """Bare mathematics if it fits a line, and else whole paragraphs, which a comment announces."""
    setter = Typesetter()
    atoms = mathematics(value, setter)
    if not standalone and not setter.deferred and width_of(atoms) <= LINE:
        return tex_of(atoms).strip()
    body = _displayed(atoms, setter)
    if standalone:
        return _standalone(body)
    return f"% Too long for one line, so this goes outside math mode.\n{body}"


def mathematics(piece: Any, setter: Typesetter) -> list[Atom]:
    """Any piece but words and names."""
    if isinstance(piece, Decimal) and "e" in piece.digits:
        return [Atom(r"{}\approx ", 13.4), *mathematics(Scientific(piece.digits), setter)]
    if isinstance(piece, Decimal):
        integer, point, places = piece.digits.removeprefix("-").partition(".")
        sign = ("{}= " if piece.is_exact else r"{}\approx ") + "-" * piece.digits.startswith("-")
        number = [digits(integer), Atom(point, 2.8), digits(places)]
        return [Atom(sign, 21.2 if sign.endswith("-") else 13.4), *(a._replace(glued=True) for a in number)]
    if isinstance(piece, Scientific):
        mantissa, _, exponent = piece.text.partition("e")
        if not exponent:
            return setter.atoms(float(mantissa))
        return [Atom(rf"{mantissa}\cdot10^{{{int(exponent)}}}", 5 * len(mantissa) + 4 * len(exponent) + 18)]
    return setter.atoms(piece)


def _standalone(body: str) -> str:
    return f"{_PREAMBLE}{_TIKZ * _draws(body)}\\begin{{document}}\n{body}\\end{{document}}\n"


def _draws(body: str) -> bool:
    return r"\begin{tikzpicture}" in body  # users' text has no backslash left


def _blocks(blocks: Sequence[Written | Picture]) -> str:
    """No page ends between a sentence and what it announces."""
    parts = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        announces = isinstance(block, Paragraph) and isinstance(following, (Display, Table))
        parts.append(_block(block) + "\\par\\nopagebreak\n" * announces)
    return "".join(parts)


def _block(block: Written | Picture) -> str:
    if isinstance(block, Picture):
        return _picture(block)
    if isinstance(block, Title):
        style = r"\centering\LARGE" if block.is_main else r"\Large\bfseries"
        # The space is a section's: a good place to break the page, unlike the one after the title.
        return (
            f"\\par\\addpenalty{{-300}}\\addvspace{{5ex}}{{{style} {roman_text(block.text)}\\par}}"
            "\\nopagebreak\n"
        )
    if isinstance(block, Display):
        setter = Typesetter()
        return _displayed(mathematics(block.mathematics, setter), setter)
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Heading):
        return f"\\par\\bigskip {_running(block.pieces, bold=True)}\\par\\nopagebreak\n"
    return f"\\par\\medskip {_running(block.pieces)}\n"


def _picture(picture: Picture) -> str:
    size = picture.size
    return Template(_PICTURE).substitute(
        width=f"{size.real:.1f}pt",
        aspect=f"{size.real / size.imag:.3f}",
        least=f"{size.imag * picture.least_share:.1f}pt",
        tikz=picture.tikz,
        caption=_running(picture.caption.pieces),
        title=roman_text(picture.title or ""),
    )


def _running(pieces: Sequence[Any], bold: bool = False) -> str:
    return "".join(_Piece(piece).in_running_text(bold) for piece in pieces)


class _Piece:
    def __init__(self, piece: Any) -> None:
        self.setter, self.atoms, self.lines = Typesetter(), [], 1
        if isinstance(piece, str):
            self.tex, self.width = plain_words(piece), _WORD_LETTER * len(piece)
        elif isinstance(piece, Prose):
            self.tex, self.width = roman_text(piece.text), _WORD_LETTER * len(piece.text)
        elif isinstance(piece, Name):
            letters = typewriter_letters(piece.text)
            runs = ("".join(letters[at : at + _NAME_PIECE]) for at in range(0, len(letters), _NAME_PIECE))
            self.tex, self.width = r"\texttt{" + "\\allowbreak%\n".join(runs) + "}", TYPEWRITER * len(letters)
            if len(letters) <= _NAME_PIECE and " " in piece.text:
                self.tex = rf"\mbox{{{self.tex}}}"  # a line should not end inside (0, 3)
            if _WIDEST_INLINE < self.width < 8 * LINE:  # in a table, it wraps within its cell
                self.width, self.lines = TYPEWRITER * _NAME_PIECE + 5, len(letters) // _NAME_PIECE + 1
        else:
            self.atoms = mathematics(piece, self.setter)
            self.width = LINE + 1 if self.setter.deferred else width_of(self.atoms)
            self.tex = f"${tex_of(self.atoms)}$"

    def in_running_text(self, bold: bool = False) -> str:
        if bold and not self.atoms:  # bold digits would be too wide for their lines
            return rf"\textbf{{{self.tex}}}"
        return _displayed(self.atoms, self.setter) if self.atoms and self.width > _WIDEST_INLINE else self.tex

    def in_table(self) -> str:
        if self.lines > 1:
            return rf"\parbox[t]{{{self.width:.0f}pt}}{{\raggedright {self.tex}}}"
        return rf"$\displaystyle {self.tex[1:]}" if r"\frac" in self.tex and self.atoms else self.tex


def _displayed(atoms: Sequence[Atom], setter: Typesetter) -> str:
    """Each line is a paragraph of its own: TeX cannot hold a very long one."""
    parts: list[str] = []
    for mathematical in ([*atoms, _WHERE] if setter.deferred else atoms, *setter.deferred):
        lines = [
            line if line.isdigit() else rf"\mbox{{$\displaystyle{'{}' if place else ' '}{line}$}}"
            for place, line in enumerate(broken(mathematical))
        ]
        indent = r"\quad" if not parts and width_of(mathematical) < LINE - 15 else ""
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
        scale = 1 if any(piece.lines > 1 for row in rows for piece in row) else scale  # a box does not shrink
        if max(widths) <= LINE and scale * sum(widths) + between * (len(widths) - 1) <= LINE:
            abreast = int(LINE // (scale * sum(widths) + between * len(widths) + 12))
            return _tabulars(headers, rows, style, abreast)
    return None


def _tabulars(headers: list[_Piece], rows: list[list[_Piece]], style: str, abreast: int) -> str:
    """A long table goes in even parts, side by side where they are narrow."""
    is_tall = any(r"\frac" in piece.tex for row in rows for piece in row)
    most = max(1, _LINES_PER_TABLE // max([1 + is_tall, *(piece.lines for row in rows for piece in row)]))
    most = max(1, most * 2 // 3) if len(rows) > most and abreast < 2 else most  # to fill the pages
    abreast = max(1, min(abreast, math.ceil(len(rows) / most)))
    each = math.ceil(len(rows) / (abreast * math.ceil(len(rows) / (abreast * most)))) if rows else 1
    head, *lines = (" & ".join(piece.in_table() for piece in row) + r" \\" for row in (headers, *rows))
    between = " \\addlinespace[8pt]\n" if is_tall else "\n"
    parts = [
        f"{{{style}\\begin{{tabular}}[t]{{@{{}}{'l' * len(headers)}@{{}}}}\n\\toprule\n{head}\n\\midrule\n"
        f"{between.join(lines[at : at + each])}\n\\bottomrule\n\\end{{tabular}}}}"
        for at in range(0, len(lines), each)
    ]
    bands = (r"\hspace{24pt}".join(parts[at : at + abreast]) for at in range(0, len(parts), abreast))
    return "".join(f"\\par\\smallskip\\noindent{band}\\par\\medskip\n" for band in bands)


def _stacked(headers: list[_Piece], row: list[_Piece], labels: int) -> str:
    pairs = list(zip(headers, row, strict=True))
    title = ", ".join(
        " ".join(piece.in_running_text(bold=True) for piece in pair if piece.tex) for pair in pairs[:labels]
    )
    cells = pairs[labels:]
    if len(cells) == 1:
        return f"\\par\\smallskip {title}, {cells[0][0].tex}:\\nopagebreak\n{cells[0][1].in_running_text()}\n"
    lines = (
        f"\\par\\smallskip {header.tex}: {cell.in_running_text()}\n" for header, cell in cells if cell.tex
    )
    return f"\\par\\medskip {title}\\par\\nopagebreak\n{''.join(lines)}"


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
