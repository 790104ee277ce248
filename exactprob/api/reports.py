"""Reports, derivations and simulations of any kind of game."""

from exactprob.api.kinds.kind import Keywords
from exactprob.api.kinds.table import kind_of
from exactprob.arithmetic.decimals import DEFAULT_PLACES, check_places
from exactprob.arithmetic.residues import check_prime
from exactprob.display import Report
from exactprob.errors import InputError, a_type
from exactprob.reports.additions import IllustratedReport, TitledReport, check_title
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
    **options: object,
) -> Report:
    """The game's answers as a page: `print` it, pass it to `latex`, or let a notebook show it.

    A roulette takes `seat` and shows every seat without it. A duel takes `to_beat`. A chain takes `target`,
    `ask`, `within`, `reward`, `after`, `quantile`, `payoff`, `given` and `every_start`, as the solve command
    does, and `by` and `symbol`. The first option of each may be given by position.
    """
    return _report(game, _checked(game, about, options), _request(digits, mod, explain=False), title, diagram)


def explain(
    game: object,
    about: object = None,
    /,
    *,
    digits: int = DEFAULT_PLACES,
    mod: int | None = None,
    title: str | None = None,
    diagram: bool = False,
    **options: object,
) -> Report:
    """`report` with the worked derivation. Without a `seat`, a roulette's is for its best one."""
    return _report(game, _checked(game, about, options), _request(digits, mod, explain=True), title, diagram)


def simulate(game: object, games: int = 10_000, *, seed: int | None = None, **options: object) -> Simulation:
    """Play the literal rules. The result's `estimates` hold a (mean, low, high) at 95% for each answer.

    Their keys are the seats; "first" and "second", or "mover"; or those of a chain's question in JSON.
    The options are those of `report`.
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


def _request(digits: int, mod: int | None, explain: bool) -> Request:
    return Request(True, check_places(digits), None if mod is None else check_prime(mod), explain)


def _report(game: object, options: Keywords, request: Request, title: str | None, diagram: bool) -> Report:
    title = check_title(title)
    solved = kind_of(game).report(game, options, request)
    if diagram:
        solved = IllustratedReport(kind_of(game).diagram(game, options), solved)
    return solved if title is None else TitledReport(title, solved)
