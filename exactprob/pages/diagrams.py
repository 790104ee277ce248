"""A state diagram as blocks of a document."""

from collections.abc import Iterator

from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY
from exactprob.pages.blocks import Block, Document, Drawing, Name, Picture, Table, joined, paragraph
from exactprob.pages.tables import in_natural_order
from exactprob.reports.diagrams import ShownState, StateDiagram

_PLAYERS = {NOBODY: "", MAXIMIZER: "Max", MINIMIZER: "Min"}
_EASY_SCALE = 0.7  # of 8 pt type; a diagram shrinks no further just to stay on its page
_TOO_LARGE = "There is no diagram: across or down, it is too large for a page in legible type."


def diagram_blocks(diagram: StateDiagram, title: str | None = None) -> Document:
    if not diagram.states:
        return [paragraph(diagram.remark)]
    return [Drawing(lambda: _drawn(diagram, title), _in_words(diagram))]


def _drawn(diagram: StateDiagram, title: str | None) -> list[Block | Picture]:
    from exactprob.pages.drawing import as_svg, as_tikz, lay_out, sketch_of

    if (layout := lay_out(sketch_of(diagram))) is None:
        return [paragraph(_TOO_LARGE)]
    key = [paragraph(short, " stands for ", meaning) for short, meaning in layout.sketch.abbreviations]
    pictures, caption = (
        (as_tikz(layout), as_svg(layout)),
        paragraph(" ".join(_legend(diagram, layout.sketch.repeats_endings))),
    )
    return [
        Picture(*pictures, layout.size * layout.scale, min(1, _EASY_SCALE / layout.scale), caption, title),
        *key,
    ]


def _legend(diagram: StateDiagram, repeats_endings: bool) -> Iterator[str]:
    states = diagram.states
    choosers = {state.chooser for state in states}
    choices = [choice for state in states for choice in state.choices if choice.name is not None]
    yield f"An arrow from outside marks {'the' if len(diagram.starts) == 1 else 'a'} start" + (
        "." if all(state.choices for state in states) else ", and a double line an ending."
    )
    if repeats_endings:
        yield "An ending is drawn again for each arrow where that saves crossings."
    if choosers >= {MAXIMIZER, MINIMIZER}:
        yield "Max chooses in a white box, and Min in a grey one."
    elif choices:
        yield "The player chooses in a box."
    if any(len(choice.moves) > 1 for choice in choices):
        yield "At a dot, chance decides."
    if any(choice.is_best for choice in choices):
        yield "Thick arrows are the best choices."
    if diagram.remark:
        yield diagram.remark


def _in_words(diagram: StateDiagram) -> Document:
    names = [Name(state.name) for state in diagram.states]
    endings = [name for name, state in zip(names, diagram.states, strict=True) if not state.choices]
    starts = [
        piece
        for state, chance in diagram.starts.items()
        for piece in (" or ", names[state], *(() if chance is None else (" with chance ", chance)))
    ][1:]
    ends = [", and ends at ", *joined(endings, " or ", len(endings))] if endings else []
    blocks: Document = [paragraph("The game starts at ", *starts, *ends, f". {diagram.remark}".rstrip())]
    if rows := in_natural_order(row for state in diagram.states for row in _rows(state, names)):
        headers = ("from", "player", "choice", "best", "to", "chance")
        used = [column for column in range(len(headers)) if any(row[column] != "" for row in rows)]
        cells = [[row[column] for column in used] for row in rows]
        blocks.append(Table([headers[column] for column in used], cells, len(used) - 1))
    return blocks


def _rows(state: ShownState, names: list[Name]) -> Iterator[tuple[object, ...]]:
    for choice in state.choices:
        chosen = (_PLAYERS[state.chooser], "" if choice.name is None else Name(choice.name))
        for target, chance in choice.moves:
            yield Name(state.name), *chosen, "yes" * choice.is_best, names[target], chance


# State diagrams: one layout by Graphviz, as TikZ for LaTeX and SVG for notebooks. Text lists the moves.


__all__ = ["diagram_blocks"]
