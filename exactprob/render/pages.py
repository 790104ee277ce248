"""Placing a title, a statement and a state diagram round the document of any result."""

import re
from typing import TYPE_CHECKING

from exactprob.render.blocks import Document, Heading, Prose, Title, paragraph

if TYPE_CHECKING:
    from exactprob.reports.diagrams import StateDiagram


def framed(
    document: Document, title: str | None, statement: str | None, diagram: "StateDiagram | None"
) -> Document:
    """The diagram closes the first section, so that it stands between the answers and their derivation."""
    if diagram is not None:
        from exactprob.render.diagrams import diagram_blocks

        sections = [place for place, block in enumerate(document) if isinstance(block, Heading)]
        end = sections[1] if len(sections) > 1 else len(document)
        document = [*document[:end], *diagram_blocks(diagram, title), *document[end:]]
    texts = (" ".join(text.split()) for text in re.split(r"\n\s*\n", statement or ""))
    return [
        *([Title(title)] if title else []),
        *(paragraph(Prose(text)) for text in texts if text),
        *document,
    ]
