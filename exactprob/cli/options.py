"""The options that mean the same in every command, and where a result goes.

Outputs are checked before the work, and written only after it.
"""

import os
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from exactprob.base.errors import InputError, NoResidueError, quoted, warn
from exactprob.cli import Parser, check_outputs
from exactprob.formats.saving import write_together
from exactprob.numbers.answers import Value
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import parse_exact
from exactprob.numbers.rationals import DEFAULT_PLACES, check_places, read_integer
from exactprob.numbers.residues import check_prime
from exactprob.pages.blocks import Document, StateDiagram
from exactprob.pages.results import PICTURE_FORMATS, framed, picture_format, read_text
from exactprob.pages.text import as_json, as_printable_text, as_text
from exactprob.reports.checks import Check
from exactprob.reports.request import Answers, Chart, Request


def whole(text: str) -> int:
    """A whole number, which may be written as 10^9+7 or 1e6."""
    with suppress(InputError):
        if not isinstance(number := parse_exact(text), Formula) and number.denominator == 1:
            return int(number)
    raise ArgumentTypeError(f"{quoted(text)} is not a whole number")


def add_request(parser: Parser, default_prime: str, *, is_report: bool = True) -> None:
    parser.add("--mod", type=whole, metavar="P", help=f"the prime for residues (default: {default_prime})")
    parser.add("--digits", type=whole, metavar="D", help=f"decimal places (default: {DEFAULT_PLACES})")
    if not is_report:
        parser.set_defaults(no_fraction=False, explain=False, simulate=None, seed=None)
        return
    parser.add("--no-fraction", action="store_true", help="skip the fraction, where it is too long to want")
    parser.add("--explain", action="store_true", help="add the worked derivation")
    parser.add("--diagram", action="store_true", help="add the state diagram of a small game")
    parser.add("--simulate", type=whole, metavar="GAMES", help="also play that many games at random")
    parser.add("--seed", type=whole, metavar="S", help="the seed for --simulate")


def add_output(parser: Parser, *, plot: bool, latex: bool = True) -> None:
    formats = ["text", "json"] + ["latex"] * latex
    parser.add("--format", choices=formats, help="default: text, or what --output's suffix says")
    parser.add("--output", metavar="FILE", help="write the whole, unshortened result there")
    parser.set_defaults(formats=formats, draws=plot, standalone=False, plot=None, title=None, statement=None)
    if latex:
        parser.add("--standalone", action="store_true", help="a complete LaTeX document, not a fragment")
        parser.add("--title", metavar="TEXT", help="a title above the text or LaTeX")
        parser.add("--statement", metavar="TEXT", help="the problem in words, under the title")
    if plot:
        parser.add("--plot", metavar="FILE", help="draw the result as PNG, SVG or PDF")
    parser.add("--jobs", type=whole, metavar="N", help="the cores to use (default: all)")


def read_request(options: Namespace, is_symbolic: bool) -> Request:
    prime, trial = None if options.mod is None else check_prime(options.mod), None
    if is_symbolic and (prime or options.no_fraction):
        advice = "give numbers for the symbols, or leave out --mod and --no-fraction"
        raise InputError(f"a closed form has no residue or decimal; {advice}")
    if options.simulate is not None:
        from exactprob.questions.estimates import Trial

        trial = Trial(options.simulate, options.seed)
    elif options.seed is not None:
        raise InputError("--seed needs --simulate")
    fraction = not options.no_fraction
    decimal = fraction or prime is None or options.digits is not None
    places = DEFAULT_PLACES if options.digits is None else check_places(options.digits)
    return Request(fraction, places, prime, options.explain, trial, decimal)


class Output:
    def __init__(self, options: Namespace, inputs: Iterable[str | None] = ()) -> None:
        if options.jobs is not None:
            read_integer(options.jobs, "--jobs", least=1)
        self.options, self.path, self.plot = options, options.output, options.plot
        suffix = os.path.splitext(self.path or "")[1][1:].lower()
        implied = "latex" if options.standalone else {"json": "json", "tex": "latex"}.get(suffix)
        self.format = options.format or (implied if implied in options.formats else "text")
        if options.standalone and self.format != "latex":
            raise InputError("--standalone goes only with --format latex")
        self.title = read_text(options.title, "title")
        self.statement = read_text(options.statement, "statement")
        for name in ("title", "statement", "diagram"):
            if getattr(options, name, None) and self.format == "json":
                warn(f"JSON has no {name}, so --{name} is left out")
        if suffix in PICTURE_FORMATS:
            ways = ["--plot for a picture"] * options.draws
            ways += [".tex for a document"] * ("latex" in options.formats)
            raise InputError(f"--output writes text; use {', or '.join(ways) or '.txt or .json'}")
        if self.plot is not None:
            import logging

            self.picture_format = picture_format(self.plot)
            logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it complains of a read-only home
        check_outputs([self.path, self.plot, getattr(options, "strategy", None)], inputs)

    def picture(self, chart: Callable[[], Chart]) -> bytes | None:
        if self.plot is None:
            return None
        from exactprob.pages.plots import as_picture, figure_of

        return as_picture(figure_of(chart()), self.picture_format)

    def show(
        self,
        result: Answers,
        picture: bytes | None = None,
        diagram: Callable[[], StateDiagram] | None = None,
        check: Check | None = None,
        also: Mapping[str, str] | None = None,
    ) -> None:
        """`check` is from --expect, and `also` has the texts of further files, which may replace this one."""
        if self.format == "json":
            verdict = check._json(is_exact=not self.options.no_fraction) if check else {}
            text = as_json(result._json() | verdict)
        else:
            drawn = diagram() if diagram and self.options.diagram else None
            document = framed(result._document(), self.title, self.statement, drawn)
            text = self._typeset(document + (check._document() if check else []))
        self.write(text, picture, also)

    def write(self, text: str, picture: bytes | None = None, also: Mapping[str, str] | None = None) -> None:
        """All the files are written, or none."""
        texts = {"-" if self.path is None else self.path: text, **(also or {})}
        write_together({**texts, **({} if picture is None else {self.plot: picture})})

    def _typeset(self, document: Document) -> str:
        if self.format == "latex":
            from exactprob.pages.latex import as_latex

            return as_latex(document, standalone=self.options.standalone)
        return as_printable_text(document) if self.path is None else as_text(document, whole=True)


def warn_of_residues(values: Iterable[tuple[str, Value]]) -> None:
    for subject, value in values:
        if value.modulus and value.residue is None:
            warn(str(NoResidueError(value.modulus, subject)))
