"""What any report may carry besides its answers: a user's title, and a state diagram."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from exactprob.display import Report
from exactprob.errors import InputError, a_type

if TYPE_CHECKING:
    from exactprob.reports.diagrams import StateDiagram


@dataclass(frozen=True, repr=False)
class TitledReport(Report):
    title: str
    report: Report


@dataclass(frozen=True, repr=False)
class IllustratedReport(Report):
    diagram: "StateDiagram"
    report: Report


def check_title(title: object) -> str | None:
    """A blank title is none."""
    if title is not None and not isinstance(title, str):
        raise InputError(f"the title must be text, not {a_type(title)}")
    return title if title and title.strip() else None
