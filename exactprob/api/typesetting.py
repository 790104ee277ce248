"""LaTeX for whatever the other public functions return."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactprob.api.documents import document_of, is_result
from exactprob.api.kinds.table import KINDS, is_game
from exactprob.api.numbers import is_infinite
from exactprob.api.reports import report
from exactprob.arithmetic.decimals import RoundedText
from exactprob.arithmetic.inputs import is_sympy, read_exact
from exactprob.audits.roulette.case import AuditCase
from exactprob.errors import InputError, a_type
from exactprob.games.roulette.ranges import SeatRange
from exactprob.model.states import distinct_names
from exactprob.render.audits import case_table
from exactprob.render.blocks import Decimal, Display, Document, Name, Table, Title
from exactprob.render.latex import as_latex, value_as_latex
from exactprob.render.ordering import in_natural_order
from exactprob.render.pages import framed
from exactprob.render.roulette import range_table
from exactprob.reports.pages import Page, read_text


def latex(
    subject: object, *, standalone: bool = False, title: str | None = None, answers: bool = True
) -> str:
    """LaTeX for a value, a game, a report, an audit or a sweep, a list of them, or a dict of values.

    A value that fits a line is bare mathematics, unless it has a title; everything else goes outside math
    mode. A fragment needs amsmath and booktabs, and `standalone` gives a whole document. With
    `answers=False`, a list of problems gives its question sheet: the titles, statements and diagrams alone.

    >>> print(latex("33/65"))
    \\frac{33}{65}
    """
    title = read_text(title, "title")
    if not answers:
        problems = subject if isinstance(subject, (list, tuple)) else [subject]
        document = [block for number, entry in enumerate(problems, 1) for block in _question(number, entry)]
    elif _is_page(subject):
        document = _page(subject)
    elif isinstance(subject, Mapping):
        document = [_by_state(subject)]
    elif isinstance(subject, (list, tuple)):
        document = _listed(subject)
    elif title is None:
        return value_as_latex(_typeset(subject), standalone=standalone)
    else:
        document = [Display(_typeset(subject))]
    return as_latex(document if title is None else [Title(title, True), *document], standalone=standalone)


def _is_page(subject: object) -> bool:
    return is_result(subject) or is_game(subject)


def _page(subject: object) -> Document:
    return document_of(subject if is_result(subject) else report(subject))


def _question(number: int, entry: object) -> Document:
    """A problem with no words of its own gets the heading that names its game, or else its number."""
    if not _is_page(entry):
        raise InputError(f"entry {number} is {a_type(entry)}, and a question sheet takes games and reports")
    page = entry if isinstance(entry, Page) else Page(entry)
    diagram = page.diagram and (page.diagram.unsolved or page.diagram)
    is_on_game = is_game(page.result) or any(isinstance(page.result, kind.report_type) for kind in KINDS)
    named = _page(page.result)[:1] if is_on_game and not page.statement else []
    return framed(named, page.title or (None if named else f"Problem {number}"), page.statement, diagram)


def _by_state(answers: Mapping[Any, Any]) -> Table:
    """Tables or lists by start, such as the fundamental matrix, get a row for each start."""
    names = map(Name, distinct_names(list(answers)))
    if not answers or not all(isinstance(each, (Mapping, list)) for each in answers.values()):
        return Table(
            ("state", "value"), in_natural_order(zip(names, map(_typeset, answers.values()), strict=True))
        )
    tables = [each if isinstance(each, Mapping) else dict(enumerate(each)) for each in answers.values()]
    keys = list(dict.fromkeys(key for table in tables for key in table))
    columns = in_natural_order(zip(map(Name, distinct_names(keys)), keys, strict=True))
    rows = [
        (name, *(_typeset(table[key]) if key in table else "" for _, key in columns))
        for name, table in zip(names, tables, strict=True)
    ]
    return Table(("start", *(name for name, _ in columns)), in_natural_order(rows))


def _listed(entries: Sequence[Any]) -> Document:
    if entries and all(isinstance(entry, AuditCase) for entry in entries):
        return [case_table(entries)]
    if entries and all(isinstance(entry, SeatRange) for entry in entries):
        return [range_table(entries)]
    if not any(map(_is_page, entries)):
        values = list(map(_typeset, entries))
        # A bare list is a roulette's seats, or a chain's lengths, which begin with the 0 of no step at all.
        is_lengths = values[:1] == [0] or any(isinstance(value, Decimal) for value in values)
        return [Table(("index" if is_lengths else "seat", "chance"), list(enumerate(values)))]
    for number, entry in enumerate(entries, 1):
        if not _is_page(entry):
            raise InputError(f"entry {number} is {a_type(entry)}, in a list of games and reports")
    return [block for entry in entries for block in _page(entry)]


def _typeset(value: Any) -> Any:
    if isinstance(value, RoundedText):
        return float(value) if value.endswith("inf") else Decimal(str(value), is_exact=False)
    if is_sympy(value):
        from exactprob.arithmetic.sympy_bridge import written_form

        return written_form(value)
    return value if is_infinite(value) else read_exact(value)
