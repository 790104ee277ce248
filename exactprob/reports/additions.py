"""The title of a report."""

from exactprob.reports.pages import read_text


def check_title(title: object) -> str | None:
    return read_text(title, "title")
