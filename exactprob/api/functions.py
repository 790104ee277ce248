"""The public functions that report on, draw, play and typeset any game."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from exactprob.api.game import Game
from exactprob.base.errors import InputError, a_type
from exactprob.formats.saving import check_writable, write_together
from exactprob.numbers.answers import is_infinite
from exactprob.numbers.parsing import is_sympy, read_exact
from exactprob.numbers.rationals import DEFAULT_PLACES, RoundedText, check_places
from exactprob.numbers.residues import check_prime
from exactprob.pages import results
from exactprob.pages.blocks import Decimal, Display, Document, Table, Title, names_of
from exactprob.pages.latex import as_latex, value_as_latex
from exactprob.pages.results import Page, Report, Typeset, framed, read_text
from exactprob.pages.tables import in_natural_order, keyed
from exactprob.questions.estimates import Simulation, Trial
from exactprob.reports import checks
from exactprob.reports.request import Answers, Keywords, Request, Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def report(
    game: object,
    about: object = None,
    /,
    *,
    digits: int = DEFAULT_PLACES,
    mod: int | None = None,
    title: str | None = None,
    diagram: bool = False,
    fractions: bool = True,
    statement: str | None = None,
    **options: object,
) -> Report:
    """The game's answers as a page: `print` it, pass it to `latex`, or let a notebook show it.

    A roulette takes `seat` and shows every seat without it. A duel takes `to_beat`. A chain takes `target`,
    `ask` (one question or a list), `within`, `discount`, `reward`, `after`, `quantile`, `payoff`, `given` and
    `every_start`, as the solve command does, and `by` and `symbol`. A score takes `up_to`, and a solved game
    `state`. The first option of each may be given by position.

    `statement` is the problem in words, and `fractions=False` leaves the proved decimals alone. In place of a
    game may stand a finished result, such as a guess or an audit, to give it a title and a statement.

    >>> print(report(Dice(6), digits=3, fractions=False, title="One die"))
    One die
    =======
    <BLANKLINE>
    Dice duel: 6 sides
    ...
    """
    request = Request(bool(fractions), check_places(digits), None if mod is None else check_prime(mod))
    return _report(game, about, options, request, title, statement, diagram)


def explain(
    game: object,
    about: object = None,
    /,
    *,
    digits: int = DEFAULT_PLACES,
    mod: int | None = None,
    title: str | None = None,
    diagram: bool = False,
    fractions: bool = True,
    statement: str | None = None,
    **options: object,
) -> Report:
    """`report` with the worked derivation. Without a `seat`, a roulette's is for its best one.

    >>> print(explain(Roulette(2, hit="1/6"), seat=0))
    Roulette: 2 players, hit chance 1/6, 1 pass
    ...
        x[(1, 0)] = (5/36)/(1 - 25/36) = 5/11
    ...
    """
    if not fractions:
        raise InputError("a derivation needs the fractions; leave out fractions=False, or use report")
    request = Request(True, check_places(digits), None if mod is None else check_prime(mod), explain=True)
    return _report(game, about, options, request, title, statement, diagram)


def simulate(game: object, games: int = 10_000, *, seed: int | None = None, **options: object) -> Simulation:
    """Play the literal rules. The result's `estimates` hold a (mean, low, high) at 95% for each answer.

    Their keys are the seats; "first" and "second", or "mover"; or those of a chain's question in JSON.
    The options are those of `report`.

    >>> first = simulate(Dice(6), 1000, seed=1).estimates["first"]
    >>> first.low < 0.38512 < first.high
    True
    """
    subject, known = _checked(game, None, options)
    return subject._simulate(known, Trial(games, seed))


def check(answer: object, exact: object, *, tolerance: object = checks.DEFAULT_TOLERANCE) -> checks.Check:
    """Whether the absolute or the relative error of an answer is at most the tolerance, decided exactly.

    A float `answer` counts at its exact binary value, and text as it is typed.
    """
    found, expected = checks.read_answer(answer), checks.read_expected(exact)
    return checks.compare(found, expected, checks.read_tolerance(tolerance))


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
        document = _solved(subject)._document()
    elif isinstance(subject, Mapping):
        document = [_by_state(subject)]
    elif isinstance(subject, (list, tuple)):
        document = _listed(subject)
    elif title is None:
        return value_as_latex(_typeset(subject), standalone=standalone)
    else:
        document = [Display(_typeset(subject))]
    return as_latex(document if title is None else [Title(title, True), *document], standalone=standalone)


def plot(subject: object, path: str | os.PathLike[str] | None = None) -> "Figure":
    """Draw a Roulette, Dice, Chain, Score or solved Game, a report on one of them, or a sweep's result.

    A chain's report draws what it asks, as with `quantile` or `after`. A solved game whose turns are numbers,
    or pairs of them, gives its best choices. A `path` ends in .png, .svg or .pdf.

    >>> plot(Dice(6)).axes[0].get_title()
    'Dice duel'
    """
    results.require_matplotlib()
    from exactprob.pages.plots import as_picture, figure_of

    if path is not None:
        if not isinstance(path, (str, os.PathLike)):
            raise InputError(f"the path must be text or a Path, not {a_type(path)}")
        path = os.fsdecode(path)
        suffix = results.picture_format(path)
        check_writable(path)
    drawn, title = (subject.result, subject.title) if isinstance(subject, Page) else (subject, None)
    if isinstance(drawn, Game):
        raise InputError("a Game has no strategy to draw until it is solved; plot game.solve(...)")
    if not isinstance(drawn, (Subject, Answers)):
        known = "a Roulette, Dice, Chain, Score or solved Game, a report on one, or a sweep's result"
        raise InputError(f"expected {known}, not {a_type(drawn)}")
    figure = figure_of(drawn._chart(), title)
    if path is not None:
        write_together({path: as_picture(figure, suffix)})
    return figure


def _checked(game: object, about: object, options: Keywords) -> tuple[Subject, Keywords]:
    if isinstance(game, Game):
        advice = "pass game.solve(...), or game.chain(strategy)"
        raise InputError(f"a Game has no answers until it is solved; {advice}")
    if not isinstance(game, Subject):
        raise InputError(f"expected a Roulette, a Dice, a Chain, a Score or a Play, not {a_type(game)}")
    known = game._options
    for name in options:
        if name not in known:
            raise InputError(f"{a_type(game)} takes {', '.join(known)}, and not {name}")
    if about is not None and known[0] in options:
        raise InputError(f"{known[0]} is given twice")
    return game, options if about is None else {known[0]: about, **options}


def _report(
    game: Any, about: Any, options: Keywords, request: Request, title: Any, statement: Any, diagram: bool
) -> Report:
    title, statement = read_text(title, "title"), read_text(statement, "statement")
    if isinstance(game, Typeset) and not request.explain:
        if about is not None or options or diagram or request != Request():
            raise InputError(f"{a_type(game)} is solved already, and takes only a title and a statement")
        page = game if isinstance(game, Page) else Page(game)
        return replace(page, title=title or page.title, statement=statement or page.statement)
    subject, options = _checked(game, about, options)
    solved = subject._report(options, request)
    drawn = subject._diagram(options) if diagram else None
    return Page(solved, title, statement, drawn) if title or statement or diagram else solved


def _is_page(subject: object) -> bool:
    return isinstance(subject, (Typeset, Subject, Game))


def _solved(subject: object) -> Typeset:
    return subject if isinstance(subject, Typeset) else report(subject)


def _question(number: int, entry: object) -> Document:
    """A problem with no words of its own gets the heading that names its game, or else its number."""
    if not _is_page(entry):
        raise InputError(f"entry {number} is {a_type(entry)}, and a question sheet takes games and reports")
    page = entry if isinstance(entry, Page) else Page(_solved(entry))
    diagram = page.diagram and (page.diagram.unsolved or page.diagram)
    named = page.result._document()[:1] if isinstance(page.result, Answers) and not page.statement else []
    return framed(named, page.title or (None if named else f"Problem {number}"), page.statement, diagram)


def _by_state(answers: Mapping[Any, Any]) -> Table:
    """Tables or lists by start, such as the fundamental matrix, get a row for each start."""
    names = names_of(answers)
    if not answers or not all(isinstance(each, (Mapping, list)) for each in answers.values()):
        values = zip(names, map(_typeset, answers.values()), strict=True)
        return Table(("state", "value"), in_natural_order(values))
    tables = list(map(keyed, answers.values()))
    keys = list(dict.fromkeys(key for table in tables for key in table))
    columns = in_natural_order(zip(names_of(keys), keys, strict=True))
    rows = [
        (name, *(_typeset(table[key]) if key in table else "" for _, key in columns))
        for name, table in zip(names, tables, strict=True)
    ]
    return Table(("start", *(name for name, _ in columns)), in_natural_order(rows))


@runtime_checkable
class _Row(Protocol):
    """A list of these, such as audits or ranges of seats, is one table."""

    def _table(self, rows: Sequence[Any], /) -> Table: ...


def _listed(entries: Sequence[Any]) -> Document:
    if len(set(map(type, entries))) == 1 and isinstance(entries[0], _Row):
        return [entries[0]._table(entries)]
    if not any(map(_is_page, entries)):
        values = list(map(_typeset, entries))
        # A bare list is a roulette's seats, or a chain's lengths, which begin with the 0 of no step at all.
        is_lengths = values[:1] == [0] or any(isinstance(value, Decimal) for value in values)
        return [Table(("index" if is_lengths else "seat", "chance"), list(enumerate(values)))]
    for number, entry in enumerate(entries, 1):
        if not _is_page(entry):
            raise InputError(f"entry {number} is {a_type(entry)}, in a list of games and reports")
    return [block for entry in entries for block in _solved(entry)._document()]


def _typeset(value: Any) -> Any:
    if isinstance(value, RoundedText):
        return float(value) if value.endswith("inf") else Decimal(str(value), is_exact=False)
    if is_sympy(value):
        from exactprob.numbers.sympy_bridge import written_form

        return written_form(value)
    return value if is_infinite(value) else read_exact(value)
