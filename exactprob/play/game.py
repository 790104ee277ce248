"""The public face of a game with choices."""

from collections.abc import Hashable, Sequence
from typing import Self

from exactprob.errors import InputError
from exactprob.model.exploration import Step, explore, sure_start
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.model.turns import Moves
from exactprob.play.horizon import Horizon
from exactprob.play.improvement import solve
from exactprob.play.objective import check_numeric, read_objective
from exactprob.play.play import Play
from exactprob.play.strategies import chain_of_reached
from exactprob.play.unrolling import check_size, unrolled
from exactprob.questions.chain import Chain, chain_of
from exactprob.questions.defaults import check_start


class Game:
    """A game of chance with finitely many states, in which one player or two have choices.

    `step(state)` is as for a `Chain`, but at a player's turn it returns `Max` or `Min` of
    `{choice: {next state: chance}}`. `Max` raises the value and `Min` lowers it.

    >>> from exactprob import Game, Max
    >>> def bet(purse):
    ...     if 0 < purse < 4:
    ...         stakes = range(1, min(purse, 4 - purse) + 1)
    ...         return Max({stake: {purse + stake: "2/5", purse - stake: "3/5"} for stake in stakes})
    >>> Game(2, bet).solve(4).value()
    mpq(2,5)
    """

    __slots__ = ("_model",)
    _model: Model

    def __init__(
        self, start: State, step: Step, *, max_states: int | None = None, compiled: bool | None = None
    ) -> None:
        self._model = explore(sure_start(start), step, max_states, with_choices=True, compiled=compiled)

    @classmethod
    def from_distribution(
        cls, starts: Moves, step: Step, *, max_states: int | None = None, compiled: bool | None = None
    ) -> Self:
        """A game whose first state is drawn from `{state: chance}`. The draw is not a step."""
        game = cls.__new__(cls)
        game._model = explore(starts, step, max_states, with_choices=True, compiled=compiled)
        return game

    @classmethod
    def from_matrix(
        cls,
        transitions: object,
        rewards: object = None,
        *,
        goal: str = "max",
        start: object = None,
        states: Sequence[State] | None = None,
        choices: Sequence[Hashable] | None = None,
        snap: bool = False,
        normalize: bool = False,
    ) -> Self:
        """A Markov decision process from `transitions[choice][state][next]`, dense or sparse.

        `rewards` go by state, by (state, choice) or by (choice, state, next). A Gymnasium environment,
        or its table `{state: {choice: [(chance, next, reward, done), ...]}}`, may stand for both. `start` is
        a state, or a mapping or an array of chances. Floats are read as in `Chain.from_matrix`, and a float
        reward as typed.

        >>> safe, bold = [[0, 1], [0, 0]], [[0.5, 0.5], [0, 0]]
        >>> Game.from_matrix([safe, bold], [[3, 2], [0, 0]]).solve(reward="reward").value()
        mpq(4,1)
        """
        from exactprob.formats.game_matrices import game_model

        game = cls.__new__(cls)
        game._model = game_model(
            transitions,
            rewards,
            goal=goal,
            start=start,
            states=states,
            choices=choices,
            snap=snap,
            normalize=normalize,
        )
        return game

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(self._model.shown_states)

    def solve(
        self,
        target: object = None,
        *,
        reward: object = None,
        payoff: object = None,
        discount: object = None,
        within: int | None = None,
    ) -> Play:
        """Find and prove best play, from every state.

        With a target alone, the value is the chance of reaching it. With a target and a reward, it is the
        total until the target, and infinite if the play may miss it. With no target, it is the total reward
        until an ending plus that ending's payoff, over the strategies that surely end.

        A target and a reward are as for a `Chain`. A reward may also be a function of the state, the choice
        and the next state. A payoff is a mapping or a function of the ending.

        With a `discount` g, what is earned or reached after t steps counts g^t times. With `within`, play
        stops after that many steps, and the play's states are pairs `(state, steps_left)`. Under either,
        play need not end, missing a target costs nothing, and a state whose moves lead to itself earns on.
        A file's discount is the default of a total, and a discount of 1 means none.

        >>> from exactprob import Game, Max
        >>> game = Game("on", lambda state: Max({"rest": {"on": 1}, "work": {"on": 1}}))
        >>> game.solve(reward=lambda state, choice, to: 3 if choice == "work" else 1, discount=0.9).value()
        mpq(30,1)
        >>> game.solve(reward=2, within=5).value(("on", 3))
        mpq(6,1)
        """
        model, names_no_total = self._model, reward is None and payoff is None
        model.check_settled(discount=discount, within=within)
        check_numeric(model)
        is_chance = names_no_total and target is not None
        horizon = Horizon.read(discount, within, None if is_chance else model.discount)
        means_own_reward = model.rewards and (horizon.is_limited or discount is not None)
        if names_no_total and target is None and not means_own_reward:
            raise InputError("give a target, a reward or a payoff, to say what the players are after")
        check_size(model, horizon.within or 0)
        objective = read_objective(model, target, reward, payoff, horizon)
        solution = solve(objective if horizon.within is None else unrolled(objective, horizon.within))
        solution.check_not_missed(objective.moving if objective.start_refusal else objective.start_mask)
        return Play(solution)

    def chain(self, strategy: object) -> Chain:
        """The chain of a strategy of one's own: a mapping or a function from state to choice."""
        check_start(self._model)
        return chain_of(chain_of_reached(self._model, strategy))

    def __repr__(self) -> str:
        return f"<Game of {self._model.shown:,} states>"


def game_of(model: Model) -> Game:
    game = Game.__new__(Game)
    game._model = model
    return game


def model_of_game(game: Game) -> Model:
    return game._model
