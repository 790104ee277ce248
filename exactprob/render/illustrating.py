"""Placing a state diagram in the document of any report."""

from typing import Any

from exactprob.render.blocks import Document
from exactprob.render.pages import framed


def with_diagram(document: Document, diagram: Any) -> Document:
    return framed(document, None, None, diagram)
