"""Tracing a function at one state: its path, and its result in terms of that path's registers."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from gmpy2 import mpq, mpz

from exactprob.base.errors import ExactProbError
from exactprob.model.model import NOBODY
from exactprob.model.moves import Between, Max, Min
from exactprob.model.states import State
from exactprob.numbers.parsing import read_exact
from exactprob.rules.interpreter import Interpreter
from exactprob.rules.operators import NUMBERS, ends_of, is_mapping, parts
from exactprob.rules.values import (
    MOST_FIELDS,
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    Opaque,
    OwnDict,
    Path,
    RatioText,
    Shape,
    Shapes,
    Span,
    Step,
    Value,
    is_tuple,
    join,
    split,
)

MOST_MOVES = 4_096  # out of one state

_WORK_TO_BEGIN = 40


class Range(NamedTuple):
    """A field of the tuple runs from its value in the row's `column` to just before `stop`."""

    field: int
    column: int
    stop: Integer


class Move(NamedTuple):
    row: list[Any]  # the next state's tag and fields
    numerator: Integer
    denominator: Integer
    spread: Range | None


class Outcome(NamedTuple):
    chooser: int
    choices: list[tuple[Hashable, list[Move]]]


class Tracer(Interpreter):
    """A function that it has traced changes nothing on that path, so calling it once more does no harm."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def step_at(self, state: State, shapes: Shapes, with_choices: bool) -> tuple[list[Step], Outcome | None]:
        """With no outcome if the kernel cannot take it, as with a symbol for a chance."""
        with self._declining():
            result = self.call(self.function, self._symbolic(state, 0))
            chooser = result._chooser if type(result) in (Max, Min) else NOBODY
            named = self._listed(result._choices) if chooser else [(None, result)]
            rows = [(self.concrete(name), self._listed(moves)) for name, moves in named]
            choices = [(name, [self._move(*pair, shapes) for pair in pairs]) for name, pairs in rows]
            if sum(len(pairs) for _, pairs in rows) + len(rows) > MOST_MOVES:
                raise CostlyError("so many moves")
            is_fit = all(all(moves) for _, moves in choices) and 0 < len(dict(rows)) == len(rows)
            if not is_fit or (chooser and not with_choices):
                return self.path.steps, None
            return self.path.steps, Outcome(
                chooser, [(name, list(filter(None, row))) for name, row in choices]
            )

    def value_at(
        self, states: Sequence[State], between: Sequence[Hashable], as_bool: bool
    ) -> tuple[list[Step], Shape, list[Integer]]:
        """Of a function of one or two states, with the constants `between` after the first."""
        with self._declining():
            first, *rest = (self._symbolic(state, place) for place, state in enumerate(states))
            result = self.call(self.function, first, *between, *rest)
            result = self.as_bool(result) if as_bool else result
            fields: list[Integer] = []
            shape = split(self.concrete(result) if type(result) is RatioText else result, fields)
            if _is_opaque(shape) or len(fields) > MOST_FIELDS:
                raise DeclinedError("this kind of result")
            return self.path.steps, shape, fields

    @contextmanager
    def _declining(self) -> Iterator[None]:
        """Whatever goes wrong, the real function knows best what to raise."""
        self.path = Path()
        try:
            self.spend(_WORK_TO_BEGIN)
            yield
        except DeclinedError as error:
            error.place = self.place
            raise
        except Exception as error:
            declined = DeclinedError("the way that this line is written")
            declined.place = self.place
            raise declined from error

    def _symbolic(self, state: State, place: int) -> Value:
        fields: list[Any] = []
        shape = split(state, fields)
        return join(
            shape, (Int(place * MOST_FIELDS + index, 0, int(each)) for index, each in enumerate(fields))
        )

    def _listed(self, pairs: Value) -> list[tuple[Value, Value]]:
        if type(pairs) is OwnDict and pairs.unmerged:
            return pairs.unmerged
        if is_mapping(pairs):
            return list(self.pairs(pairs))
        # As in `Explorer`, a generator ends before any pair is read, since it may change one that it gave.
        listed = [] if pairs is None else list(self.iterate(pairs))
        return [(key, value) for key, value in map(self.iterate, listed)]

    def _move(self, target: Value, chance: Value, shapes: Shapes) -> Move | None:
        fields, spread = list(target) if is_tuple(target) else [target], None
        for place, each in enumerate(fields):
            if type(each) is Between or (type(each) is Span and each.is_between):
                fields[place], stop = ends_of(each)
                column: list[Integer] = [0]
                if split(tuple(fields[: place + 1]), column)[-1] is not int:
                    return None
                target = tuple.__new__(type(target), fields) if is_tuple(target) else fields[0]
                spread = Range(place, len(column) - 1, stop)
                break
        row = shapes.packed(target)
        if type(chance) in (str, Decimal, mpz):
            chance = _read(chance)
        if type(chance) is RatioText:
            return Move(row, chance.numerator, chance.denominator, spread)
        return Move(row, *parts(chance), spread) if type(chance) in NUMBERS else None


@lru_cache(maxsize=256, typed=True)
def _read(written: object) -> mpq | None:
    try:
        chance = read_exact(written)
    except ExactProbError:
        return None
    return chance if type(chance) is mpq else None


def _is_opaque(shape: Shape) -> bool:
    return type(shape) is Opaque or (type(shape) is tuple and any(map(_is_opaque, shape)))
