"""What a state diagram shows of a small game, or why it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, a_type
from exactprob.games.dice.game import Dice, chances_of
from exactprob.games.roulette.game import Roulette
from exactprob.model.model import NOBODY, Model
from exactprob.model.states import distinct_names
from exactprob.play.game import Game, model_of_game
from exactprob.play.play import Play, solution_of
from exactprob.play.solution import Solution
from exactprob.questions.chain import Chain, model_of, process_of


class ShownChoice(NamedTuple):
    name: str | None  # None where nobody chooses
    is_best: bool
    moves: Sequence[tuple[int, Exact]]


class ShownState(NamedTuple):
    name: str
    chooser: int
    choices: Sequence[ShownChoice]  # none at an ending


@dataclass(frozen=True)
class StateDiagram:
    """A start has a chance only if it is drawn. With no states, the `remark` says why there are none."""

    states: Sequence[ShownState] = ()
    starts: Mapping[int, Exact | None] = field(default_factory=dict)
    remark: str = ""


def diagram_of(subject: object, *, seat: int | None = None, to_beat: object = None) -> StateDiagram:
    """A roulette is seen from the `seat`, by default its best one, as in its derivation."""
    if isinstance(subject, Roulette):
        return _roulette_diagram(subject, seat)
    if isinstance(subject, Dice):
        return _dice_diagram(subject, to_beat)
    if isinstance(subject, Chain):
        # Checked first, since writing out a condition takes fractions.
        return _too_many_states(process_of(subject).present.count(1)) or _diagram(model_of(subject))
    if isinstance(subject, Game):
        return _diagram(model_of_game(subject))
    if isinstance(subject, Play):
        return _diagram(solution_of(subject).model, solution_of(subject))
    raise InputError(f"a diagram is of a game or a chain, not of {a_type(subject)}")


def _roulette_diagram(game: Roulette, seat: int | None) -> StateDiagram:
    if game.rules.states > limits.MAX_DIAGRAM_STATES:
        return _absent(f"{game.players:,} players need more than {limits.MAX_DIAGRAM_STATES} states")
    if seat is None:
        seat = 0 if game.rules.is_symbolic else game.best_seats()[0]
    remark = (
        f"A state is (others left, places from seat {seat} on to the gun), and the endings are that seat's."
    )
    return _explained(diagram_of(game.chain(seat)), remark)


def _dice_diagram(game: Dice, to_beat: object) -> StateDiagram:
    chance = chances_of(game, to_beat)[0]
    if chance.is_symbolic:
        return _absent("its states depend on a symbol")
    if chance.sides > limits.MAX_DIAGRAM_STATES and (
        to_beat is None or chance.sides > limits.MAX_CHAIN_SIDES
    ):
        return _absent(f"a die of {brief(chance.sides)} sides is too large to draw")
    remark = "A state is (whose turn, number to beat), and the endings are the first player's."
    return _explained(diagram_of(game.chain(chance.to_beat)), remark)


def _diagram(model: Model, solution: Solution | None = None) -> StateDiagram:
    if absent := _too_many_states(len(model.states)):
        return absent
    states = [
        _shown(model, state, name, solution) for state, name in enumerate(distinct_names(list(model.states)))
    ]
    moves = sum(len(choice.moves) for state in states for choice in state.choices)
    if moves > limits.MAX_DIAGRAM_MOVES:
        return _absent(f"the game has {moves:,} moves, and at most {limits.MAX_DIAGRAM_MOVES} are drawn")
    starts = {
        state: chance if len(start) > 1 else None for start in model.starts for state, chance in start.items()
    }
    return StateDiagram(states, starts)


def _shown(model: Model, state: int, name: str, solution: Solution | None) -> ShownState:
    if state in model.endings or (solution and not solution.objective.moving[state]):
        return ShownState(name, NOBODY, ())
    chooser, choices = model.choosers[state] if model.choosers else NOBODY, model.choices(state)
    if chooser == NOBODY:
        return ShownState(name, chooser, [ShownChoice(None, False, list(model.moves(choices[0])))])
    best = solution.best_choices(state) if solution else []
    named = zip(distinct_names([model.choice_names[choice] for choice in choices]), choices, strict=True)
    return ShownState(
        name,
        chooser,
        [ShownChoice(text, choice in best, list(model.moves(choice))) for text, choice in named],
    )


def _explained(diagram: StateDiagram, remark: str) -> StateDiagram:
    return replace(diagram, remark=remark) if diagram.states else diagram


def _too_many_states(count: int) -> StateDiagram | None:
    if count <= limits.MAX_DIAGRAM_STATES:
        return None
    return _absent(f"the game has {count:,} states, and at most {limits.MAX_DIAGRAM_STATES} are drawn")


def _absent(cause: str) -> StateDiagram:
    return StateDiagram(remark=f"There is no diagram: {cause}.")
