"""The public faces of a game with choices and of its best play."""

from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

from gmpy2 import mpq

from exactprob.api.chain import Chain, Explorable
from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.base.running import paused_collector
from exactprob.explore.exploration import Exploration
from exactprob.model import masks
from exactprob.model.model import NOBODY, Distribution, Model
from exactprob.model.states import State, is_hashable, mention, suggestion
from exactprob.pages.blocks import StateDiagram
from exactprob.play.average import solve_average
from exactprob.play.mixes import MixedSolution
from exactprob.play.objective import Horizon, read_objective
from exactprob.play.solution import Solution, solve
from exactprob.play.strategies import chain_of_play, chain_of_reached, estimate_value
from exactprob.questions.estimates import Simulation, Trial
from exactprob.questions.process import read_discount
from exactprob.questions.question import as_python, read_form
from exactprob.questions.selection import as_known, read_within
from exactprob.reports.request import Answers, Chart, Keywords, Request, Subject, notebook_report

if TYPE_CHECKING:
    from exactprob.explore.walking import Walk


class _Default(Enum):
    """None may be a state, so it cannot stand for the start."""

    START = "the start"


class Play(Subject):
    """A game under best play, from `Game.solve`. Where a state is left out, the start is meant.

    Values are `gmpy2.mpq`; `int` with `mod=` a prime; the correctly rounded decimal as text with `digits=`;
    or an infinite float.

    >>> from exactprob import Game, Max
    >>> coins = Max({"fair": {"win": "1/2", "lose": "1/2"}, "bent": {"win": "2/3", "lose": "1/3"}})
    >>> play = Game("toss", {"toss": coins}.get).solve("win")
    >>> play.value(), play.value(digits=3), play.strategy()
    (mpq(2,3), '0.667', {'toss': 'bent'})
    >>> play.choice_values()
    {'fair': mpq(1,2), 'bent': mpq(2,3)}
    """

    __slots__ = ("_solved", "_walk")
    _options = ("state",)

    def __init__(self, solved: Solution | Callable[[], Solution], walk: "Walk | None" = None) -> None:
        """A game that was walked is stored and solved only for what the walk cannot answer."""
        self._solved, self._walk = solved, walk

    def __reduce__(self) -> tuple[object, ...]:
        return Play, (self._solution,)

    @property
    def _solution(self) -> Solution:
        if not isinstance(self._solved, Solution):
            self._solved, self._walk = self._solved(), None
        return self._solved

    def value(
        self, state: State = _Default.START, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The value with best play. A game with several starts answers with a dict keyed by them."""
        form = read_form(mod, digits)
        if self._walk and state is _Default.START and (walked := self._walk.answer(*form)) is not None:
            return as_python(walked, form)
        model, starts = self._solution.model, self._starts_at(state)
        values = [as_python(value, form) for value in self._solution.values(starts, form)]
        if len(starts) == 1:
            return values[0]
        return {model.states[next(iter(start))]: value for start, value in zip(starts, values, strict=True)}

    def best_choices(self, state: State = _Default.START) -> tuple[Hashable, ...]:
        """Every choice that is worth the state's value, in the order given; none where nobody chooses.

        A choice that only waits may tie and yet never win. `strategy` avoids those.
        """
        solution, number = self._solution, self._number(state)
        solution.check_valued([number])
        return tuple(solution.model.choice_names[choice] for choice in solution.best_choices(number))

    def choice_values(
        self, state: State = _Default.START, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """By choice, the value of taking it once and playing best afterwards."""
        form = read_form(mod, digits)
        return as_python(self._solution.choice_values(self._number(state), form), form)

    def mix(self, state: State = _Default.START, *, mod: int | None = None, digits: int | None = None) -> Any:
        """Best mixed strategies of Max and of Min: two dicts from each choice played to its chance."""
        form = read_form(mod, digits)
        return tuple(as_python(self._solution.mix(self._number(state), form), form))

    def strategy(self) -> dict[State, Hashable]:
        """One best choice for each state in which a player chooses. Together they attain the value."""
        solution, model = self._solution, self._solution.model
        solution.check_pure("no strategy of single choices is best")
        solution.check_attained(masks.members(solution.objective.start_mask))
        choosing = masks.difference(solution.attained, solution.arena.states_of(NOBODY))
        names = map(model.choice_names.__getitem__, compress(solution.policy, choosing))
        with paused_collector():
            return dict(zip(compress(model.states, choosing), names, strict=True))

    def chain(self) -> Chain:
        """The chain of `strategy`, with the play's reward and discount. It ends at the target too."""
        self._solution.check_attained(masks.members(self._solution.objective.start_mask))
        return Chain._of(chain_of_play(self._solution))

    def __repr__(self) -> str:
        return "<Play, not yet stored>" if self._walk else f"<Play of {self._solution.model.shown:,} states>"

    def _number(self, state: State) -> int:
        model = self._solution.model
        if state is _Default.START:
            start, *others = self._solution.objective.starts
            if others or len(start) > 1:
                raise InputError("the game has several starts; name the state")
            return min(start)
        if not is_hashable(state):
            raise InputError(f"a state must be hashable, such as a tuple, not {a_type(state)}")
        if self._solution.objective.base and isinstance(state, tuple) and state:
            state = as_known(state[0], self._solution.objective.base.model.numbers), *state[1:]
        state = as_known(state, model.numbers, model.labels)
        if state in model.numbers:
            return model.numbers[state]
        if isinstance(state, str) and len(model.labels.get(state, ())) == 1:
            return min(model.labels[state])
        if (steps := self._solution.objective.horizon.within) is not None:
            raise InputError(
                f"unknown state {mention(state)}; under within, a state is a pair of the game's state and "
                f"the steps left, from 0 to {steps:,}, such as {mention(model.states[0])}"
            )
        raise InputError(f"unknown state {mention(state)}{suggestion(state, model.numbers)}")

    def _starts_at(self, state: State) -> Sequence[Distribution]:
        return self._solution.objective.starts if state is _Default.START else [{self._number(state): mpq(1)}]

    def _starts(self, options: Keywords) -> Sequence[Distribution]:
        return self._starts_at(_Default.START if options.get("state") is None else options["state"])

    def _repr_latex_(self) -> str | None:
        return notebook_report(self, fraction=self._solution.evaluation.cost.is_light)

    def _report(self, options: Keywords, request: Request) -> Answers:
        from exactprob.reports.play import PlayReport

        return PlayReport(self._solution, self._solution.objective.key, self._starts(options), request)

    def _simulate(self, options: Keywords, trial: Trial) -> Simulation:
        estimate = estimate_value(self._solution, self._starts(options), trial)
        return trial.result({self._solution.objective.key: estimate})

    def _diagram(self, options: Keywords) -> StateDiagram:
        from exactprob.reports.pictures import play_diagram

        return play_diagram(self._solution)

    def _chart(self) -> Chart:
        from exactprob.reports.pictures import strategy_chart

        return strategy_chart(self._solution)


class Game(Explorable):
    """A game of chance in which one player or two have choices.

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

    __slots__ = ()
    _is_game = True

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

        options: Keywords = {"goal": goal, "start": start, "states": states, "choices": choices}
        return cls._of(game_model(transitions, rewards, **options, snap=snap, normalize=normalize))

    def solve(
        self,
        target: object = None,
        *,
        reward: object = None,
        payoff: object = None,
        discount: object = None,
        within: int | None = None,
        average: bool = False,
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
        With `average`, the value is one player's best mean reward a step in the long run.

        >>> from exactprob import Game, Max
        >>> game = Game("on", lambda state: Max({"rest": {"on": 1}, "work": {"on": 1}}))
        >>> game.solve(reward=lambda state, choice, to: 3 if choice == "work" else 1, discount=0.9).value()
        mpq(30,1)
        >>> game.solve(reward=2, within=5).value(("on", 3))
        mpq(6,1)
        """
        if average:
            others = {"target": target, "payoff": payoff, "discount": read_discount(discount)}
            for name in (key for key, each in (others | {"step limit": within}).items() if each is not None):
                raise InputError(f"the long-run average is of a reward earned forever, so it takes no {name}")
            return Play(solve_average(self._process.model, reward))
        goal = {"target": target, "reward": reward, "payoff": payoff}
        is_plain = discount is within is None and (target is None or payoff is None)
        if isinstance(self._source, Exploration) and is_plain and not (target is reward is payoff is None):
            walk = self._source.walk(**goal)
            if walk and walk.is_sound():
                return Play(partial(self._solved_later, walk, goal), walk)
        if within is None and (unlisted := self._unlisted()):
            raise LimitError(f"{unlisted.cause}; best play in such a game needs a step limit, within=")
        model = self._process_for(goal | {"within": within}).model
        return Play(_solved(model, goal, discount=discount, within=within))

    def _solved_later(self, walk: "Walk", goal: Keywords) -> Solution:
        model = self._process.model
        with walk.goal.surroundings.restored():
            return _solved(model, goal)

    def chain(self, strategy: object) -> Chain:
        """The chain of a strategy of one's own: a mapping or a function from state to choice."""
        self._process.check_start()
        return Chain._of(chain_of_reached(self._process.model, strategy))


def _solved(model: Model, goal: Keywords, discount: object = None, within: object = None) -> Solution:
    """`goal` has the target, the reward and the payoff."""
    model.check_settled(discount=discount, within=within)
    named, steps = [name for name in goal if goal[name] is not None], read_within({"within": within})
    horizon = Horizon(read_discount(discount, None if named == ["target"] else model.discount), steps)
    means_own_reward = model.rewards and (horizon.is_limited or discount is not None)
    if not (named or means_own_reward):
        raise InputError("give a target, a reward or a payoff, to say what the players are after")
    objective = read_objective(model, **goal, horizon=horizon)
    return MixedSolution(objective) if 1 in objective.simultaneous else solve(objective)
