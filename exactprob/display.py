"""Results that show themselves at a prompt and in a notebook.

The renderers are imported only when a result is shown. This is the one import that runs against the layers.
"""


class Displayed:
    def __str__(self) -> str:
        from exactprob.render.documents import document_of
        from exactprob.render.text import as_text

        return as_text(document_of(self)).rstrip("\n")

    def _repr_latex_(self) -> str | None:
        from exactprob.render.documents import document_of
        from exactprob.render.notebook import as_mathjax

        return as_mathjax(document_of(self))


class Report(Displayed):
    """A result that is there to be read, so a prompt shows it as text too."""

    def __repr__(self) -> str:
        return str(self)
