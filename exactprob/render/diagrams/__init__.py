"""State diagrams: TikZ for LaTeX, laid out here with no other program, and a table of moves elsewhere."""

from exactprob.render.diagrams.document import diagram_blocks

__all__ = ["diagram_blocks"]
