"""What a state diagram shows of a small game, or why it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from exactprob.api.chain import process_of
from exactprob.base import limits
from exactprob.games.dice import Dice, chances_of
from exactprob.games.roulette.game import Roulette
from exactprob.model.model import NOBODY, Model
from exactprob.model.moves import expanded
from exactprob.model.states import distinct_names
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import brief
from exactprob.play.evaluation import Solution
from exactprob.questions.h_transform import written_out
from exactprob.questions.process import Process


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
    """A start has a chance only if it is drawn. With no states, the `remark` says why there are none.

    `unsolved` stands in for it on a question sheet, where it would give an answer away.
    """

    states: Sequence[ShownState] = ()
    starts: Mapping[int, Exact | None] = field(default_factory=dict)
    remark: str = ""
    unsolved: "StateDiagram | None" = None


def chain_diagram(process: Process) -> StateDiagram:
    # The size is checked first, since writing out a condition takes fractions.
    shown = _too_many_states(process.shown.count(1)) or _diagram(written_out(process, may_split=True))
    if process.parent is None:
        return shown
    plain = chain_diagram(process.parent)
    return replace(
        _explained(shown, "The chances are those given the condition."), unsolved=plain.unsolved or plain
    )


def play_diagram(solution: Solution) -> StateDiagram:
    shown = _diagram(solution.model, solution)
    unmarked = [
        state._replace(choices=[choice._replace(is_best=False) for choice in state.choices])
        for state in shown.states
    ]
    return replace(shown, unsolved=replace(shown, states=unmarked))


def roulette_diagram(game: Roulette, seat: int | None) -> StateDiagram:
    """It is seen from the `seat`, by default the best one, as in its derivation."""
    if game.rules.states > limits.MAX_DIAGRAM_STATES:
        return _absent(f"{game.players:,} players need more than {limits.MAX_DIAGRAM_STATES} states")
    if seat is None:
        best = 0 if game.rules.is_symbolic else game.best_seats()[0]
        return replace(roulette_diagram(game, best), unsolved=roulette_diagram(game, 0))
    remark = (
        f"A state is (others left, places from seat {seat} on to the gun), and the endings are that seat's."
    )
    return _explained(chain_diagram(process_of(game.chain(seat))), remark)


def dice_diagram(game: Dice, to_beat: object) -> StateDiagram:
    chance = chances_of(game, to_beat)[0]
    if chance.is_symbolic:
        return _absent("its states depend on a symbol")
    if (chance.to_beat or chance.sides) > limits.MAX_DIAGRAM_STATES or chance.sides > limits.MAX_CHAIN_SIDES:
        return _absent(f"a die of {brief(chance.sides)} sides is too large to draw")
    remark = "A state is (whose turn, number to beat), and the endings are the first player's."
    return _explained(chain_diagram(process_of(game.chain(chance.to_beat))), remark)


def _diagram(model: Model, solution: Solution | None = None) -> StateDiagram:
    if absent := _too_many_states(model.shown):
        return absent
    model = expanded(model)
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
