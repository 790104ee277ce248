"""State diagrams: one layout by Graphviz, as TikZ for LaTeX and SVG for notebooks. Text lists the moves."""

from exactprob.render.diagrams.document import diagram_blocks

__all__ = ["diagram_blocks"]
