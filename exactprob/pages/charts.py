"""Picture files. Their names are checked before any work, and without loading matplotlib."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from exactprob.base.errors import InputError, quoted

if TYPE_CHECKING:
    from exactprob.reports.charts import Chart

PICTURE_FORMATS = ("png", "svg", "pdf")


def picture_format(path: str) -> str:
    """The format that the file's name asks for."""
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix not in PICTURE_FORMATS:
        raise InputError(f"the name of the picture {quoted(path)} must end in .png, .svg or .pdf")
    require_matplotlib()
    return suffix


def picture_of(chart: "Chart", picture_format: str) -> bytes:
    from exactprob.pages.plots import as_picture, figure_of

    return as_picture(figure_of(chart), picture_format)


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError('a plot needs matplotlib; in a copy of exactprob, run: pip install ".[plot]"')
