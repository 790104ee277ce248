"""The public face of a solved game."""

from collections.abc import Hashable
from enum import Enum
from itertools import compress
from typing import Any

from gmpy2 import mpq

from exactprob.display import Typeset
from exactprob.errors import InputError, a_type
from exactprob.linear import masks
from exactprob.memory import paused_collector
from exactprob.model.model import NOBODY
from exactprob.model.selection import as_known
from exactprob.model.states import State, is_hashable, mention, suggestion
from exactprob.play.solution import Solution
from exactprob.play.strategies import chain_of_play
from exactprob.questions.chain import Chain, chain_of
from exactprob.questions.finishing import as_python, read_form


class _Default(Enum):
    """None may be a state, so it cannot stand for the start."""

    START = "the start"


class Play(Typeset):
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

    __slots__ = ("_solution",)

    def __init__(self, solution: Solution) -> None:
        self._solution = solution

    def value(
        self, state: State = _Default.START, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The value with best play. A game with several starts answers with a dict keyed by them."""
        model, form = self._solution.model, read_form(mod, digits)
        starts = (
            self._solution.objective.starts if state is _Default.START else [{self._number(state): mpq(1)}]
        )
        values = [as_python(value, form, False) for value in self._solution.values(starts, form)]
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
        return as_python(self._solution.choice_values(self._number(state), form), form, False)

    def strategy(self) -> dict[State, Hashable]:
        """One best choice for each state in which a player chooses. Together they attain the value."""
        solution, model = self._solution, self._solution.model
        solution.check_attained(masks.members(solution.objective.start_mask))
        choosing = masks.difference(solution.attained, solution.arena.states_of(NOBODY))
        names = map(model.choice_names.__getitem__, compress(solution.policy, choosing))
        with paused_collector():
            return dict(zip(compress(model.states, choosing), names, strict=True))

    def chain(self) -> Chain:
        """The chain of `strategy`, with the play's reward and discount. It ends at the target too."""
        self._solution.check_attained(masks.members(self._solution.objective.start_mask))
        return chain_of(chain_of_play(self._solution))

    def __repr__(self) -> str:
        return f"<Play of {self._solution.model.shown:,} states>"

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


def number_of(play: Play, state: State) -> int:
    return play._number(state)


def solution_of(play: Play) -> Solution:
    return play._solution
