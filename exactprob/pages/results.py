"""Results that show themselves at a prompt and in a notebook, and the page that frames one."""

import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from exactprob.base.errors import InputError, a_type, quoted
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY
from exactprob.pages.blocks import Document, Drawing, Name, Paragraph, StateDiagram, Title, joined, paragraph
from exactprob.pages.tables import filled_table, in_natural_order
from exactprob.pages.text import as_printable_text

PICTURE_FORMATS = ("png", "svg", "pdf")
PLAYERS = {NOBODY: "", MAXIMIZER: "Max", MINIMIZER: "Min"}


class Typeset(ABC):
    """A result that has a document. A notebook shows it as mathematics."""

    @abstractmethod
    def _document(self) -> Document: ...

    def _repr_latex_(self) -> str | None:
        from exactprob.pages.latex import as_mathjax

        return as_mathjax(self._document())


class Displayed(Typeset):
    def __str__(self) -> str:
        return as_printable_text(self._document()).rstrip("\n")


class Report(Displayed):
    """A result that is there to be read, so a prompt shows it as text too."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, repr=False)
class Page(Report):
    result: Typeset
    title: str | None = None
    statement: str | None = None
    diagram: StateDiagram | None = None

    def _document(self) -> Document:
        return framed(self.result._document(), self.title, self.statement, self.diagram)

    def _ipython_display_(self) -> None:
        """Mathematics cannot hold a picture, so a notebook gets several outputs in turn."""
        from IPython.display import display

        from exactprob.pages.latex import notebook_outputs

        display(*notebook_outputs(self._document()), raw=True)


def read_text(text: object, name: str) -> str | None:
    """A blank title or statement is none."""
    if text is not None and not isinstance(text, str):
        raise InputError(f"the {name} must be text, not {a_type(text)}")
    return text if text and text.strip() else None


def framed(
    document: Document, title: str | None, statement: str | None, diagram: StateDiagram | None
) -> Document:
    """The diagram closes the first section, so that it stands between the answers and their derivation."""
    if diagram is not None:
        starts = [at for at, each in enumerate(document) if isinstance(each, Paragraph) and each.is_heading]
        end = starts[1] if len(starts) > 1 else len(document)
        document = [*document[:end], *diagram_blocks(diagram, title), *document[end:]]
    texts = (" ".join(text.split()) for text in re.split(r"\n\s*\n", statement or ""))
    above: Document = [Title(title)] if title else []
    return [*above, *(paragraph(text) for text in texts if text), *document]


def diagram_blocks(diagram: StateDiagram, title: str | None = None) -> Document:
    if not diagram.states:
        return [paragraph(diagram.remark)]

    def drawn() -> Document:
        from exactprob.pages.drawing import drawn_blocks

        return drawn_blocks(diagram, title)

    return [Drawing(drawn, _in_words(diagram))]


def _in_words(diagram: StateDiagram) -> Document:
    names, moving = list(map(Name, diagram.states)), {choice.state for choice in diagram.choices}
    endings = [name for state, name in enumerate(names) if state not in moving]
    starts: list[Any] = []
    for state, chance in diagram.starts.items():
        starts += [" or "] * bool(starts) + [names[state]] + [" with chance ", chance] * (chance != 1)
    ends = [", and ends at ", *joined(endings, " or ", most=None)] if endings else []
    opening = paragraph("The game starts at ", *starts, *ends, f". {diagram.remark}".rstrip())
    rows = in_natural_order(
        (names[at], PLAYERS[chooser], "" if name is None else Name(name), "yes" * is_best, names[to], chance)
        for at, chooser, name, is_best, moves in diagram.choices
        for to, chance in moves
    )
    headers = ("from", "player", "choice", "best", "to", "chance")
    table = filled_table(*zip(headers, zip(*rows, strict=True), strict=False))
    return [opening, table._replace(labels=len(table.headers) - 1)] if rows else [opening]


def picture_format(path: str) -> str:
    """The format that the file's name asks for. It is checked before any work, without loading matplotlib."""
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix not in PICTURE_FORMATS:
        raise InputError(f"the name of the picture {quoted(path)} must end in .png, .svg or .pdf")
    require_matplotlib()
    return suffix


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError('a plot needs matplotlib; in a copy of exactprob, run: pip install ".[plot]"')
