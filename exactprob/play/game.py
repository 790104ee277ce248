"""The public face of a game with choices."""

from typing import Self

from exactprob import limits
from exactprob.model.exploration import Step, explore, sure_start
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.model.turns import Moves


class Game:
    """A game of chance with finitely many states, in which one player or two have choices.

    `step(state)` is as for a `Chain`, but at a player's turn it returns `Max` or `Min` of
    `{choice: {next state: chance}}`. `Max` raises the value and `Min` lowers it.
    """

    __slots__ = ("_model",)
    _model: Model

    def __init__(self, start: State, step: Step, *, max_states: int = limits.MAX_STATES) -> None:
        self._model = explore(sure_start(start), step, max_states, with_choices=True)

    @classmethod
    def from_distribution(cls, starts: Moves, step: Step, *, max_states: int = limits.MAX_STATES) -> Self:
        """A game whose first state is drawn from `{state: chance}`. The draw is not a step."""
        game = cls.__new__(cls)
        game._model = explore(starts, step, max_states, with_choices=True)
        return game

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(self._model.states)

    def __repr__(self) -> str:
        return f"<Game of {len(self._model.states):,} states>"


def game_of(model: Model) -> Game:
    game = Game.__new__(Game)
    game._model = model
    return game


def model_of_game(game: Game) -> Model:
    return game._model
