"""Results that show themselves at a prompt and in a notebook.

Results lie in lower layers than the renderers, so the package hands those in as it is imported. Python
imports the package before any module in it, also to unpickle a result.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

_Renderer: TypeAlias = Callable[["Displayed"], str | None]

renderers: dict[Literal["text", "mathjax"], _Renderer] = {}


class Displayed:
    def __str__(self) -> str:
        return renderers["text"](self) or ""

    def _repr_latex_(self) -> str | None:
        return renderers["mathjax"](self)


class Report(Displayed):
    """A result that is there to be read, so a prompt shows it as text too."""

    def __repr__(self) -> str:
        return str(self)
