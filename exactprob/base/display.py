"""Results that show themselves at a prompt and in a notebook.

Results lie in lower layers than the renderers, so the package hands those in as it is imported. Python
imports the package before any module in it, also to unpickle a result.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

_Renderer: TypeAlias = Callable[["Typeset"], str | None]

renderers: dict[Literal["text", "mathjax", "notebook"], _Renderer] = {}


class Typeset:
    """A notebook shows it as mathematics. One that has a `Kind`, such as a solved game, shows its report."""

    __slots__ = ()

    def _repr_latex_(self) -> str | None:
        return renderers["mathjax"](self)


class Displayed(Typeset):
    def __str__(self) -> str:
        return renderers["text"](self) or ""


class Report(Displayed):
    """A result that is there to be read, so a prompt shows it as text too."""

    def __repr__(self) -> str:
        return str(self)
