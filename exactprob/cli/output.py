"""Where a command's result goes. Everything is checked before the work and written only after it."""

import os
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import TypeVar

from exactprob.arithmetic.values import Value
from exactprob.errors import ExactProbWarning, InputError, NoResidueError, printable, quoted
from exactprob.formats.output import check_writable, write_atomically
from exactprob.render.blocks import Document, Title
from exactprob.render.records import Record, as_json
from exactprob.render.text import as_printable_text, as_text
from exactprob.reports.titles import check_title

Result = TypeVar("Result")

_BY_SUFFIX = {".json": "json", ".tex": "latex"}
_PICTURES = ("png", "svg", "pdf")


class Output:
    def __init__(self, options: Namespace, inputs: Iterable[str | None] = ()) -> None:
        self.path, self.plot, self.standalone = options.output, options.plot, options.standalone
        implied = "latex" if self.standalone else _BY_SUFFIX.get(_suffix(self.path or ""))
        self.format = options.format or (implied if implied in options.formats else "text")
        if self.standalone and self.format != "latex":
            raise InputError("--standalone goes only with --format latex")
        self.title = check_title(options.title)
        if self.title is not None and self.format == "json":
            warn("JSON has no title, so --title is left out")
        if _suffix(self.path or "")[1:] in _PICTURES:
            ways = ["--plot for a picture"] * options.draws + [".tex for a document"] * (
                "latex" in options.formats
            )
            raise InputError(f"--output writes text; use {', or '.join(ways) or '.txt or .json'}")
        if self.plot is not None:
            self.picture_format = _suffix(self.plot)[1:]
            if self.picture_format not in _PICTURES:
                raise InputError(
                    f"the name of the picture {quoted(self.plot)} must end in .png, .svg or .pdf"
                )
            if find_spec("matplotlib") is None:
                raise InputError(
                    '--plot needs matplotlib; in a copy of exactprob, run: pip install ".[plot]"'
                )
            _silence("matplotlib")  # it would complain of a home that is not writable
        check_outputs([self.path, self.plot], inputs)

    def show(
        self,
        result: Result,
        document_of: Callable[[Result], Document],
        record_of: Callable[[Result], Record],
        picture: bytes | None = None,
    ) -> None:
        if self.format == "json":
            text = as_json(record_of(result))
        elif self.format == "latex":
            from exactprob.render.latex import as_latex

            text = as_latex(self._titled(document_of(result)), standalone=self.standalone)
        elif self.path is None:
            text = as_printable_text(self._titled(document_of(result)))
        else:
            text = as_text(self._titled(document_of(result)), whole=True)
        if picture is not None:
            write_atomically(self.plot, picture)
        self.write(text)

    def write(self, text: str) -> None:
        write_atomically("-" if self.path is None else self.path, text)

    def _titled(self, document: Document) -> Document:
        return document if self.title is None else [Title(self.title), *document]


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    taken = {os.path.realpath("/dev/stdin" if path == "-" else path) for path in inputs if path}
    for path in outputs:
        if path is not None and path != "-":
            check_writable(path)
            place = os.path.realpath(path)
            if place in taken and (os.path.isfile(place) or not os.path.exists(place)):
                raise InputError(f"cannot write {printable(path)}: this command already uses that file")
            taken.add(place)


def warn(message: str) -> None:
    warnings.warn(message, ExactProbWarning, stacklevel=2)


def warn_of_missing_residues(values: Iterable[tuple[str, Value]]) -> None:
    for subject, value in values:
        if value.modulus and value.residue is None:
            warn(str(NoResidueError(value.modulus, subject)))


def _silence(logger: str) -> None:
    import logging

    logging.getLogger(logger).setLevel(logging.ERROR)


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
