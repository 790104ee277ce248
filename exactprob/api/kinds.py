"""Every kind of game."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gmpy2 import mpq

from exactprob.api.chain import Chain, Score, process_of, question_of_score
from exactprob.api.game import Game, Play, number_of, solution_of
from exactprob.api.kind import Keywords, Kind
from exactprob.base.display import Report
from exactprob.base.errors import InputError, a_type
from exactprob.games.dice import Dice, chances_of
from exactprob.games.dice_report import DiceReport, dice_document, dice_report
from exactprob.games.parameters import require_numbers
from exactprob.games.playing import play_dice, play_roulette
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.report import RouletteReport, roulette_document, roulette_report
from exactprob.model.model import Distribution
from exactprob.questions.catalog import OPTIONS, read_questions
from exactprob.questions.estimates import Simulation, Trial
from exactprob.questions.question import Question
from exactprob.questions.scores import ScoreQuestion, read_up_to
from exactprob.reports.chain_charts import chain_chart, question_chart
from exactprob.reports.chains import ChainReport, chain_document, chain_report, narrowed
from exactprob.reports.charts import dice_chart, roulette_chart, strategy_chart
from exactprob.reports.diagrams import (
    StateDiagram,
    chain_diagram,
    dice_diagram,
    play_diagram,
    roulette_diagram,
)
from exactprob.reports.play import PlayReport, play_document, play_report, simulated
from exactprob.reports.request import Request

# Reporting on a chain, and playing it.


def _questions(chain: Chain, options: Keywords) -> list[Question]:
    return read_questions(process_of(_narrowed(chain, options)), options.get("ask"), dict(options))


def _narrowed(chain: Chain, options: Keywords) -> Chain:
    every_start = options.get("every_start")
    if every_start not in (None, False, True):
        raise InputError("every_start is True or False; for some starts, pass chain.from_states(states)")
    return narrowed(chain, options.get("given"), bool(every_start))


def _report_chain(game: Chain, options: Keywords, request: Request) -> Report:
    return chain_report(_questions(game, options), request)


def _simulate_chain(game: Chain, options: Keywords, trial: Trial) -> Simulation:
    from exactprob.questions.simulation import play_chain

    return play_chain(_questions(game, options), trial)


def _diagram_chain(game: Chain, options: Keywords) -> StateDiagram:
    return chain_diagram(process_of(_narrowed(game, options)))


CHAIN = Kind(
    Chain,
    (*OPTIONS, "ask", "given", "every_start"),
    _report_chain,
    _simulate_chain,
    _diagram_chain,
    report_type=ChainReport,
    document=chain_document,
    chart=chain_chart,
    report_chart=lambda report: question_chart(report.question),
)


# Reporting on a dice duel, and playing it.


def _report_dice(game: Dice, options: Keywords, request: Request) -> Report:
    require_numbers(
        not request.fraction and chances_of(game, options.get("to_beat"))[0].is_symbolic, "a decimal"
    )
    return dice_report(game, options.get("to_beat"), request)


def _simulate_dice(game: Dice, options: Keywords, trial: Trial) -> Simulation:
    return play_dice(chances_of(game, options.get("to_beat"))[0], trial)


def _diagram_dice(game: Dice, options: Keywords) -> StateDiagram:
    return dice_diagram(game, options.get("to_beat"))


DICE = Kind(
    Dice,
    ("to_beat",),
    _report_dice,
    _simulate_dice,
    _diagram_dice,
    report_type=DiceReport,
    document=dice_document,
    chart=lambda game: dice_chart(chances_of(game)[0].sides),
    report_chart=lambda report: dice_chart(report.sides),
)


# Reporting on a game's best play, and playing it.


def _report_play(game: Play, options: Keywords, request: Request) -> Report:
    return play_report(game, solution_of(game).objective.key, _starts(game, options), request)


def _simulate_play(game: Play, options: Keywords, trial: Trial) -> Simulation:
    return simulated(game, solution_of(game).objective.key, _starts(game, options), trial)


def _starts(game: Play, options: Keywords) -> Sequence[Distribution]:
    state = options.get("state")
    return solution_of(game).objective.starts if state is None else [{number_of(game, state): mpq(1)}]


PLAY = Kind(
    Play,
    ("state",),
    _report_play,
    _simulate_play,
    lambda game, _: play_diagram(solution_of(game)),
    report_type=PlayReport,
    document=play_document,
    chart=lambda game: strategy_chart(solution_of(game)),
    report_chart=lambda report: strategy_chart(solution_of(report.play)),
    is_light=lambda game: solution_of(game).evaluation.cost.is_light,
)


# Reporting on a roulette, and playing it.


def _report_roulette(game: Roulette, options: Keywords, request: Request) -> Report:
    require_numbers(not request.fraction and game.rules.is_symbolic, "a decimal")
    seats = _seats(game, options) or (None if request.explain else range(game.players))
    return roulette_report(game, seats, request)


def _simulate_roulette(game: Roulette, options: Keywords, trial: Trial) -> Simulation:
    seats = _seats(game, options) or range(game.players)
    played = play_roulette(game.rules, trial)
    return replace(played, estimates={seat: played.estimates[seat] for seat in seats})


def _seats(game: Roulette, options: Keywords) -> list[int] | None:
    seat = options.get("seat")
    return None if seat is None else [game.rules.check_seat(seat)]


def _diagram_roulette(game: Roulette, options: Keywords) -> StateDiagram:
    return roulette_diagram(game, options.get("seat"))


ROULETTE = Kind(
    Roulette,
    ("seat",),
    _report_roulette,
    _simulate_roulette,
    _diagram_roulette,
    report_type=RouletteReport,
    document=roulette_document,
    chart=lambda game: roulette_chart(game.rules, () if game.rules.is_symbolic else game.best_seats()),
    report_chart=lambda report: roulette_chart(report.rules, report.best_seats),
)


# Reporting on a score, and playing it.


def _question(score: Score, options: Keywords) -> ScoreQuestion:
    return replace(question_of_score(score), up_to=read_up_to(options.get("up_to")))


def _simulate_score(score: Score, options: Keywords, trial: Trial) -> Simulation:
    from exactprob.questions.simulation import play_chain

    return play_chain([_question(score, options)], trial)


SCORE = Kind(
    Score,
    ("up_to",),
    lambda score, options, request: chain_report([_question(score, options)], request),
    _simulate_score,
    lambda score, _: chain_diagram(question_of_score(score).process),
    report_type=ChainReport,
    document=chain_document,
    chart=lambda score: question_chart(question_of_score(score)),
    report_chart=lambda report: question_chart(report.question),
    is_light=lambda score: question_of_score(score).cost.is_light,
)


# Every kind of game. A new one needs a file beside this one, and a place in `KINDS`.


KINDS: tuple[Kind[Any], ...] = (ROULETTE, DICE, CHAIN, SCORE, PLAY)


def is_game(subject: object) -> bool:
    return isinstance(subject, Game) or any(isinstance(subject, kind.game_type) for kind in KINDS)


def kind_of(game: object) -> Kind[object]:
    for kind in KINDS:
        if isinstance(game, kind.game_type):
            return kind
    if isinstance(game, Game):
        raise InputError(
            "a Game has no answers until it is solved; pass game.solve(...), or game.chain(strategy)"
        )
    *others, last = (f"a {kind.game_type.__name__}" for kind in KINDS)
    raise InputError(f"expected {', '.join(others)} or {last}, not {a_type(game)}")
