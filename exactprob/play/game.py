"""The public face of a game with choices."""

from typing import Self

from exactprob import limits
from exactprob.memory import paused_collector
from exactprob.model.exploration import Step, explore, sure_start
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.model.turns import Moves
from exactprob.play.arena import Arena
from exactprob.play.improvement import solve
from exactprob.play.objective import check_numeric, read_objective
from exactprob.play.play import Play
from exactprob.play.strategies import chain_of_reached
from exactprob.questions.chain import Chain, chain_of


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

    def solve(self, target: object = None, *, reward: object = None, payoff: object = None) -> Play:
        """Find and prove best play, from every state.

        With a target alone, the value is the chance of reaching it. With a target and a reward, it is the
        total until the target, and infinite if the play may miss it. With no target, it is the total reward
        until an ending plus that ending's payoff, over the strategies that surely end.

        A target and a reward are as for a `Chain`. A reward may also be a function of the state, the choice
        and the next state. A payoff is a mapping or a function of the ending.
        """
        check_numeric(self._model)
        objective = read_objective(self._model, target, reward, payoff)
        with paused_collector():
            return Play(solve(Arena(self._model), objective))

    def chain(self, strategy: object) -> Chain:
        """The chain of a strategy of one's own: a mapping or a function from state to choice."""
        return chain_of(chain_of_reached(self._model, strategy))

    def __repr__(self) -> str:
        return f"<Game of {len(self._model.states):,} states>"


def game_of(model: Model) -> Game:
    game = Game.__new__(Game)
    game._model = model
    return game


def model_of_game(game: Game) -> Model:
    return game._model
