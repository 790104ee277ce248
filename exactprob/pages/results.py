"""Results that show themselves at a prompt and in a notebook."""

from abc import ABC, abstractmethod

from exactprob.pages.blocks import Document
from exactprob.pages.text import as_printable_text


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
