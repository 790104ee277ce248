"""A user's title for any report."""

from dataclasses import dataclass

from exactprob.display import Report
from exactprob.errors import InputError


@dataclass(frozen=True, repr=False)
class TitledReport(Report):
    title: str
    report: Report


def check_title(title: object) -> str | None:
    """A blank title is none."""
    if title is not None and not isinstance(title, str):
        raise InputError(f"the title must be text, not a {type(title).__name__}")
    return title if title and title.strip() else None
