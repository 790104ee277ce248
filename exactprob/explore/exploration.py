"""From a step function to a checked model, at once or when a question needs it."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.explore import explorer
from exactprob.explore.explorer import Explorer, Starts, Step
from exactprob.explore.surroundings import Surroundings
from exactprob.model.model import Model
from exactprob.model.moves import Moves, expanded
from exactprob.model.states import State
from exactprob.numbers.rationals import read_integer

if TYPE_CHECKING:
    from exactprob.explore.compiled import Program
    from exactprob.explore.walking import Walk

_LARGE = 20_000  # states and moves; Python takes about as long over them as reading the rules does
_WORK_PER_WRITTEN_MOVE = 2_000  # likewise; long rules take long to compile
_LEAST_COMPILED = 50_000  # likewise; Python takes about as long over them as compiling does
_PATIENCE, _LONGEST_READING = 0.2, 10.0  # seconds
# Python and the reader take turns until one is through: Python's size and seconds, and the reader's seconds.
_TURNS = [(_LARGE, _PATIENCE, 0.3), (math.inf, 1.6, _LONGEST_READING)]


def explore(starts: Moves, step: Step, max_states: int | None, **options: Any) -> Model:
    """Every state that the game can reach from a distribution of starts, breadth first."""
    return Exploration(starts, step, max_states, **options).model


def first_moves(step: Step, state: State) -> Starts:
    """Checked, and written out. An ending stays put."""
    model = explore([(state, 1)], lambda at: step(at) if at == state else None, None, compiled=False)
    model = expanded(model)
    return {model.states[target]: chance for target, chance in model.moves(0)} or {state: mpq(1)}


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
        self.program: Program | None = None  # the rules, as they stood when the game proved large
        self.unchanged: Callable[[], AbstractContextManager[None]] = nullcontext  # puts variables back
        self._most, self._has_own_limit, self._compiled = most, max_states is not None, compiled
        self._declined = ""  # why the rules do not run as machine code
        self._outcome: Model | LimitError | None = None
        self._python = python = self._explorer()
        self.starts = python.read_starts(starts) if is_by_start else python.read_start(starts)
        first = explorer.first_member(next(iter(self.starts)))
        if compiled and not self._read():
            python.expand([first])  # its own error goes first
            raise InputError(f"cannot compile: {self._declined}; leave out compiled=True")
        if compiled is False or self._is_small() or self._has_own_limit:
            _ = self.model
        elif self.program:
            self._outcome, self.unchanged = self._endlessness(python), self.program.surroundings.restored
        else:
            with suppress(LimitError):
                _ = self.model
            self.unchanged = nullcontext if self.is_explored else Surroundings(step, first).restored

    @property
    def is_explored(self) -> bool:
        return isinstance(self._outcome, Model)

    @property
    def model(self) -> Model:
        if self._outcome is None:
            try:
                with self.unchanged():
                    self._outcome = self._explored()
            except LimitError as error:
                reason = f"; it is not compiled, since {self._declined}" if self._declined else ""
                self._outcome = LimitError(f"{error}{reason}")
            finally:
                self._python = self._explorer()  # frees the old one, which points back here
        if isinstance(self._outcome, LimitError):
            raise LimitError(*self._outcome.args)
        return self._outcome

    def walk(self, **goal: object) -> "Walk | None":
        """The total of a reward until a target or a payoff, or with no reward the chance of the target.

        None for a game that is small, has several starts, or cannot be solved as it is walked.
        """
        start, *others = self.starts
        if self._outcome or self.is_by_start or others or not self.program:
            return None
        from exactprob.explore.walking import Walk

        return Walk.of(self.program, start, **goal)

    def part(self, starts: Any, steps: float = math.inf, size: float = math.inf) -> Model:
        """The states within so many steps, or about so many states and moves. The next get no move."""
        python, layers = self._explorer(), list[int]()
        python.begin(starts, self.is_by_start and starts is self.starts)
        with self.unchanged(), progress("exploring", None, unit="states") as advance:
            while len(layers) <= steps and len(python.states) + len(python.builder.targets) <= size:
                if not (layer := python.states[python.done :]):
                    break
                python.done += python.expand(layer)
                layers.append(python.done)
                python.weigh()
                if math.inf > steps * len(python.builder.targets) > 100 * limits.MAX_STEPPING_WORK:
                    raise LimitError(f"{steps:,} steps of a game too large to list are over the limit")
                advance(len(layer))
        python.step = lambda state: None
        python.expand(python.states[python.done :])
        return replace(python.model(), layers=layers)

    def may_have(self, state: object) -> bool:
        """Whether the rules could lead to a state of that form."""
        from exactprob.rules.ir import DeclinedError, encode

        with suppress(DeclinedError):
            kin = encode(state)[0].kin
            if self.program:
                return any(shape.kin == kin for shape in self.program.rules)
            return not isinstance(state, frozenset) or any(isinstance(x, frozenset) for x in self.starts)
        return False

    def _is_small(self) -> bool:
        """Whether Python gets through the game sooner than compiling would. If not, the rules are read."""
        python, is_lazy = self._python, prefers("laziness", False)
        for size, patience, reading in [(0, 0, _LONGEST_READING)] if is_lazy else _TURNS:
            if self._goes_through(size, patience):
                return True
            if self._read(reading) or self._declined:
                break
        if not self.program:
            return False
        size = 0 if is_lazy or self._compiled else _WORK_PER_WRITTEN_MOVE * len(self.program.sites)
        is_small = self._goes_through(size, _PATIENCE)
        self.program.take_hints(python)
        return is_small

    def _goes_through(self, size: float, patience: float) -> bool:
        try:
            if not self._python.starts:
                self._python.meets_range = self._meets_range
                self._python.begin(self.starts, self.is_by_start)
            return self._python.finish(size, patience)
        except _TooWideError:  # in the middle of a state; rules that compile have no side effect to repeat
            self._python = self._explorer()
            return False

    def _read(self, most: float = _LONGEST_READING) -> "Program | None":
        """Rules are declined for lack of time only in the longest reading."""
        from exactprob.explore.compiled import Program
        from exactprob.rules.ir import DeclinedError

        if not (self.program or self._declined):
            starts, began = map(explorer.first_member, self.starts), time.process_time()
            seconds = max(2.0, 1000 * self._python.seconds / (self._python.done or 1))  # slow to run and read
            try:
                self.program = Program(self.step, starts, self.with_choices, min(seconds, most))
            except DeclinedError as error:
                if most == _LONGEST_READING or time.process_time() - began < most:
                    self._declined = _reason(error)
        return self.program

    def _endlessness(self, python: Explorer) -> LimitError | None:
        """A proof spares exploring up to the limit. It is tried from some late states and some early ones."""
        from exactprob.rules.rays import is_endless

        sample = [*python.states[: python.done][-2:], *python.states[python.done // 99 :][:2]]
        if self.program and not self._has_own_limit and is_endless(self.program.rules, sample):
            return LimitError("the game has infinitely many states")
        return None

    def _explorer(self) -> Explorer:
        return Explorer(self.step, self._most, self.with_choices)

    def _meets_range(self, width: int) -> None:
        is_wide = _LEAST_COMPILED < width <= max(self._most, limits.MAX_COMPILED_STATES)
        if is_wide and self._compiled is not False and self._read() and not self._declined:
            raise _TooWideError

    def _explored(self) -> Model:
        if self.program and (self._compiled or not self._goes_through(_LEAST_COMPILED, _PATIENCE)):
            from exactprob.rules.ir import DeclinedError

            if endless := self._endlessness(self._python):
                raise endless
            try:
                most = self._most if self._has_own_limit else None
                return self.program.explored(self.starts, self.is_by_start, most)
            except DeclinedError as error:
                self._declined = _reason(error)
        self._goes_through(math.inf, math.inf)
        explorer.log("explored %s states in Python", f"{len(self._python.states):,}")
        model = self._python.model()
        vars(model)["numbers"] = self._python.numbers  # fills the cached property
        return model


def _reason(error: Any) -> str:
    """Why the rules are declined. It is logged too."""
    reason = f"{error} is not understood in {error.place or 'the step function'}"
    explorer.log("the rules are not compiled: %s", reason)
    return reason
