"""Reports, derivations and simulations of any kind of game."""

from dataclasses import replace

from exactprob.api.documents import is_result
from exactprob.api.kinds.kind import Keywords
from exactprob.api.kinds.table import kind_of
from exactprob.arithmetic.decimals import DEFAULT_PLACES, check_places
from exactprob.arithmetic.residues import check_prime
from exactprob.display import Report
from exactprob.errors import InputError, a_type
from exactprob.reports.pages import IllustratedPage, Page, read_text
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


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
    title, statement = read_text(title, "title"), read_text(statement, "statement")
    request = _request(fractions, digits, mod, explain=False)
    if not is_result(game):
        return _report(game, _checked(game, about, options), request, title, statement, diagram)
    if about is not None or options or diagram or request != Request():
        raise InputError(f"{a_type(game)} is solved already, and takes only a title and a statement")
    page = game if isinstance(game, Page) else Page(game)
    return replace(page, title=title or page.title, statement=statement or page.statement)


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
    title, statement = read_text(title, "title"), read_text(statement, "statement")
    request = _request(fractions, digits, mod, explain=True)
    return _report(game, _checked(game, about, options), request, title, statement, diagram)


def simulate(game: object, games: int = 10_000, *, seed: int | None = None, **options: object) -> Simulation:
    """Play the literal rules. The result's `estimates` hold a (mean, low, high) at 95% for each answer.

    Their keys are the seats; "first" and "second", or "mover"; or those of a chain's question in JSON.
    The options are those of `report`.

    >>> first = simulate(Dice(6), 1000, seed=1).estimates["first"]
    >>> first.low < 0.38512 < first.high
    True
    """
    return kind_of(game).simulate(game, _checked(game, None, options), Trial(games, seed))


def _checked(game: object, about: object, options: Keywords) -> Keywords:
    known = kind_of(game).options
    for name in options:
        if name not in known:
            raise InputError(f"{a_type(game)} takes {', '.join(known)}, and not {name}")
    if about is not None and known[0] in options:
        raise InputError(f"{known[0]} is given twice")
    return options if about is None else {known[0]: about, **options}


def _request(fractions: bool, digits: int, mod: int | None, explain: bool) -> Request:
    if explain and not fractions:
        raise InputError("a derivation needs the fractions; leave out fractions=False, or use report")
    return Request(bool(fractions), check_places(digits), None if mod is None else check_prime(mod), explain)


def _report(
    game: object, options: Keywords, request: Request, title: str | None, statement: str | None, diagram: bool
) -> Report:
    kind = kind_of(game)
    solved = kind.report(game, options, request)
    if diagram:
        return IllustratedPage(solved, title, statement, kind.diagram(game, options))
    return Page(solved, title, statement) if title or statement else solved
