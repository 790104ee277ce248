"""From a step function to a checked model, at once or when a question needs it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.explore.explorer import (
    Explorer,
    Step,
    check_no_choice,
    checked_start,
    failure,
    first_member,
    log,
    required_parameters,
)
from exactprob.model.model import Model
from exactprob.model.moves import Moves
from exactprob.model.states import State
from exactprob.numbers.rationals import read_integer

if TYPE_CHECKING:
    from exactprob.explore.compiled import Program
    from exactprob.explore.walking import Walk

__all__ = [
    "Exploration",
    "Step",
    "check_no_choice",
    "explore",
    "explore_each",
    "required_parameters",
    "sure_start",
]

_LARGE = 12_000  # states and moves
_LEAST_COMPILED = 50_000  # likewise; Python takes about as long over them as compiling does


def sure_start(start: State) -> Moves:
    return [(checked_start(start), 1)]


def explore(
    starts: Moves,
    step: Step,
    max_states: int | None,
    *,
    with_choices: bool = False,
    compiled: bool | None = None,
) -> Model:
    """Every state that the game can reach from a distribution of starts, breadth first."""
    return Exploration(starts, step, max_states, with_choices=with_choices, compiled=compiled).model


def explore_each(
    states: Iterable[State], step: Step, max_states: int | None, *, compiled: bool | None = None
) -> Model:
    """A chain with each of the states as a start of its own."""
    return Exploration(states, step, max_states, compiled=compiled, is_by_start=True).model


class _TooWideError(Exception):
    """Python has met a range that machine code should go through."""


class Exploration:
    """A game's starts, its step function and its rules; and its model, once that is needed.

    A small game is explored at once. So is one whose rules are declined, since such a function may do
    anything, though the default limit is then raised only by `model`.
    """

    def __init__(
        self,
        starts: Any,
        step: Step,
        max_states: int | None,
        *,
        with_choices: bool = False,
        compiled: bool | None = None,
        is_by_start: bool = False,
    ) -> None:
        most = limits.MAX_STATES if max_states is None else read_integer(max_states, "max_states", least=1)
        if not callable(step):
            raise InputError(f"step must be a function of the state, not {a_type(step)}")
        if compiled is not None and not isinstance(compiled, bool):
            raise InputError(f"compiled must be True, False or None, not {a_type(compiled)}")
        self.step, self.with_choices, self.is_by_start = step, with_choices, is_by_start
        self.declined: str | None = None  # why the rules do not run as machine code
        self._most, self._has_own_limit, self._compiled = most, max_states is not None, compiled
        self._outcome: Model | LimitError | None = None
        python = self._explorer()
        self.starts = python.read_starts(starts) if is_by_start else python.read_start(starts)
        self._python: Explorer | None = python  # None where it has stopped in the middle of a state
        if compiled and not self.program:
            python.expand([first_member(next(iter(self.starts)))])  # its own error goes first
            raise InputError(f"cannot compile: {self.declined}; leave out compiled=True")
        is_small = self._goes_through(python, _LARGE, is_new=True)
        if not is_small and self.program:
            self.program.take_hints(python)
        if is_small or self._has_own_limit or compiled is False:
            _ = self.model
        elif not self.program:
            with suppress(LimitError):
                _ = self.model

    @property
    def is_explored(self) -> bool:
        return isinstance(self._outcome, Model)

    @property
    def model(self) -> Model:
        if self._outcome is None:
            program = vars(self).get("program")
            try:
                with program.surroundings.restored() if program else nullcontext():
                    self._outcome = self._explored()
            except LimitError as error:
                reason = f"; it is not compiled, since {self.declined}" if self.declined else ""
                self._outcome = LimitError(f"{error}{reason}")
            finally:
                self._python = None
        if isinstance(self._outcome, LimitError):
            raise LimitError(*self._outcome.args)
        return self._outcome

    @cached_property
    def program(self) -> "Program | None":
        """The rules, as they stood when the game proved large."""
        if self._compiled is False:
            return None
        from exactprob.explore.compiled import Program

        per_call = self._python.seconds / (self._python.done or 1) if self._python else 0
        with self._declining():
            return Program(self.step, map(first_member, self.starts), self.with_choices, per_call)
        return None

    def walk(self, **goal: object) -> "Walk | None":
        """The total of a reward until a target or a payoff, or with no reward the chance of the target.

        None for a game that is small, or not of the kind that can be solved as it is walked.
        """
        if self.is_explored or self.is_by_start or not self.program:
            return None
        from exactprob.explore.walking import Walk

        return Walk.of(self.program, self.starts, **goal)

    def _explorer(self) -> Explorer:
        explorer = Explorer(self.step, self._most, self.with_choices)
        explorer.meets_range = self._meets_range
        return explorer

    def _meets_range(self, width: int) -> None:
        if width > _LEAST_COMPILED and self.program and self.program.is_ordered and not self.declined:
            raise _TooWideError

    def _goes_through(self, python: Explorer, most: int, is_new: bool = False) -> bool:
        try:
            if is_new:
                python.begin(self.starts, self.is_by_start)
            return python.finish(most)
        except _TooWideError:
            self._python = None
            return False

    def _explored(self) -> Model:
        is_small = self._python and not self._compiled and self._goes_through(self._python, _LEAST_COMPILED)
        if not is_small and self.program:
            with self._declining():
                return self.program.explored(
                    self._explorer(), self.starts, self.is_by_start, self._has_own_limit
                )
        if (python := self._python) is None:
            python = self._explorer()
            python.begin(self.starts, self.is_by_start)
        python.finish()
        log("explored %s states in Python", f"{len(python.states):,}")
        model = python.model()
        vars(model)["numbers"] = python.numbers  # fills the cached property
        return model

    @contextmanager
    def _declining(self) -> Iterator[None]:
        from exactprob.rules.ir import DeclinedError

        try:
            yield
        except DeclinedError as error:
            self.declined = f"{error} is not understood in {error.place or 'the step function'}"
            log("the rules are not compiled: %s", self.declined)


def call(role: str, function: Callable[..., Any], *states: State) -> Any:
    """Call a user's function. If it fails, the error names its role and the first state."""
    try:
        return function(*states)
    except Exception as error:
        raise failure(role, states[0], error) from error


def may_compile(model: Model, calls: int) -> bool:
    return False
