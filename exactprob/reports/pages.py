"""What any result may carry besides its answers: a user's title and statement, and a state diagram."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from exactprob.display import Report, renderers
from exactprob.errors import InputError, a_type

if TYPE_CHECKING:
    from exactprob.reports.diagrams import StateDiagram


@dataclass(frozen=True, repr=False)
class Page(Report):
    result: object
    title: str | None = None
    statement: str | None = None
    diagram: "StateDiagram | None" = None


class IllustratedPage(Page):
    """Mathematics cannot hold a picture, so a notebook gets several outputs in turn."""

    def _ipython_display_(self) -> None:
        renderers["notebook"](self)


def read_text(text: object, name: str) -> str | None:
    """A blank title or statement is none."""
    if text is not None and not isinstance(text, str):
        raise InputError(f"the {name} must be text, not {a_type(text)}")
    return text if text and text.strip() else None
