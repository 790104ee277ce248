"""Where a command's result goes. Everything is checked before the work and written only after it."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from exactprob.base.errors import InputError, NoResidueError, printable, warn
from exactprob.formats.saving import check_writable, write_together
from exactprob.numbers.answers import Value
from exactprob.pages.blocks import Document
from exactprob.pages.charts import PICTURE_FORMATS, picture_format
from exactprob.pages.text import JsonObject, as_json, as_printable_text, as_text
from exactprob.reports.checks import check_document, check_json
from exactprob.reports.request import framed, read_text

if TYPE_CHECKING:
    from exactprob.reports.checks import Check

Result = TypeVar("Result")

_BY_SUFFIX = {".json": "json", ".tex": "latex"}


class Output:
    def __init__(self, options: Namespace, inputs: Iterable[str | None] = ()) -> None:
        self.path, self.plot, self.standalone = options.output, options.plot, options.standalone
        implied = "latex" if self.standalone else _BY_SUFFIX.get(_suffix(self.path or ""))
        self.format = options.format or (implied if implied in options.formats else "text")
        if self.standalone and self.format != "latex":
            raise InputError("--standalone goes only with --format latex")
        self.title, self.statement = (
            read_text(getattr(options, name), name) for name in ("title", "statement")
        )
        self.diagram = getattr(options, "diagram", False)
        for name in ("title", "statement", "diagram"):
            if getattr(self, name) and self.format == "json":
                warn(f"JSON has no {name}, so --{name} is left out")
        self._has_fractions = not getattr(options, "no_fraction", False)
        if _suffix(self.path or "")[1:] in PICTURE_FORMATS:
            ways = ["--plot for a picture"] * options.draws + [".tex for a document"] * (
                "latex" in options.formats
            )
            raise InputError(f"--output writes text; use {', or '.join(ways) or '.txt or .json'}")
        if self.plot is not None:
            self.picture_format = picture_format(self.plot)
            _silence("matplotlib")  # it would complain of a home that is not writable
        check_outputs([self.path, self.plot], inputs)

    def show(
        self,
        result: Result,
        document_of: Callable[[Result], Document],
        json_of: Callable[[Result], JsonObject],
        picture: bytes | None = None,
        *,
        drawn: object = None,
        check: "Check | None" = None,
        also: Mapping[str, str] | None = None,
        **view: Any,
    ) -> None:
        """--diagram shows `drawn`, as its report with the options `view` would. `check` is from --expect.

        `also` has the texts of further files, by their paths.
        """
        if self.format == "json":
            verdict = {} if check is None else check_json(check, is_exact=self._has_fractions)
            text = as_json(json_of(result) | verdict)
        else:
            diagram = None
            if self.diagram:
                from exactprob.api.kinds import kind_of

                diagram = kind_of(drawn).diagram(drawn, view)
            document = framed(document_of(result), self.title, self.statement, diagram)
            text = self._typeset([*document, *([] if check is None else check_document(check))])
        self.save({"-" if self.path is None else self.path: text, **(also or {})}, picture)

    def write(self, text: str) -> None:
        self.save({"-" if self.path is None else self.path: text})

    def save(self, texts: Mapping[str, str], picture: bytes | None = None) -> None:
        """Write the texts to their paths and the picture to that of --plot: all of them, or none."""
        write_together({**texts, **({} if picture is None else {self.plot: picture})})

    def _typeset(self, document: Document) -> str:
        if self.format == "latex":
            from exactprob.pages.latex import as_latex

            return as_latex(document, standalone=self.standalone)
        return as_printable_text(document) if self.path is None else as_text(document, whole=True)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    taken = {os.path.realpath("/dev/stdin" if path == "-" else path) for path in inputs if path}
    for path in outputs:
        if path is not None and path != "-":
            check_writable(path)
            place = os.path.realpath(path)
            if place in taken and (os.path.isfile(place) or not os.path.exists(place)):
                raise InputError(f"cannot write {printable(path)}: this command already uses that file")
            taken.add(place)


def warn_of_missing_residues(values: Iterable[tuple[str, Value]]) -> None:
    for subject, value in values:
        if value.modulus and value.residue is None:
            warn(str(NoResidueError(value.modulus, subject)))


def _silence(logger: str) -> None:
    import logging

    logging.getLogger(logger).setLevel(logging.ERROR)


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
