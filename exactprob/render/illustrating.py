"""Placing a state diagram in the document of any report."""

from typing import TYPE_CHECKING

from exactprob.render.blocks import Document, Heading

if TYPE_CHECKING:
    from exactprob.reports.diagrams import StateDiagram


def with_diagram(document: Document, diagram: "StateDiagram") -> Document:
    """It closes the first section, so that it stands between the answers and their derivation."""
    from exactprob.render.diagrams import diagram_blocks

    sections = [place for place, block in enumerate(document) if isinstance(block, Heading)]
    end = sections[1] if len(sections) > 1 else len(document)
    return [*document[:end], *diagram_blocks(diagram), *document[end:]]
