"""States as rows of integers, and compiled functions of them."""

import random
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from exactprob.base.arrays import Array
from exactprob.explore import kernel
from exactprob.explore.kernel import CALL, UNSEEN
from exactprob.model.states import IndexedStates, State
from exactprob.rules.tracing import Outcome, Tracer
from exactprob.rules.values import (
    FIRST_RESULT,
    GUARD,
    LARGE,
    LEAF,
    MOST_STEPS,
    SHAPE_BITS,
    Column,
    Constant,
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    Operand,
    Shape,
    Shapes,
    Step,
    foreign_kin,
    join,
    split,
)

# The paths of one function as a tree, in the arrays that the kernel reads.


_WIDTH = 6
_MOST_INSTRUCTIONS = 2_000_000
_END = Step(LEAF, 0, 0)


class Program:
    """An instruction is an operation, two registers, and three more numbers.

    Arithmetic has its result's register, and for a column its length. A guard that fails goes on to one of
    two other guards, by the bit of the value at its depth. A leaf has its place in `leaves`. Constants and
    columns lie in `registers`, after the results.
    """

    def __init__(self) -> None:
        self.code, self.leaves = array("i"), array("q", [0])
        self.registers = array("q", bytes(8 * (FIRST_RESULT + MOST_STEPS)))
        self.roots = array("i")  # by shape
        self.names: list[Hashable] = []
        self._name_ids: dict[str, int] = {}
        self._steps: list[Step] = []
        self._places: dict[Constant | Column, int] = {}

    def arrays(self, root_count: int) -> tuple[Array, ...]:
        """Views, which must be dropped before the next path is added."""
        self.roots.extend([UNSEEN] * (root_count - len(self.roots)))
        code = np.frombuffer(self.code, np.int32).reshape(-1, _WIDTH)
        return code, np.asarray(self.leaves), np.asarray(self.registers), np.asarray(self.roots)

    def add(self, root: int, steps: Sequence[Step], leaf: list[int] | None) -> None:
        """With no leaf, the real function is to be called. Paths must agree up to a guard that parts them."""
        self.roots.extend([UNSEEN] * (root + 1 - len(self.roots)))
        holder, slot, depth = self.roots, root, 0
        at, steps = holder[slot], [*steps, _END]
        for index, step in enumerate(steps):
            while at != UNSEEN and self._steps[at] != step:
                if step.operation != GUARD or self._steps[at][:2] != step[:2]:
                    raise DeclinedError("a function that does not always do the same")
                assert isinstance(step.right, Constant)
                depth = self.code[at * _WIDTH + 5]
                holder, slot = self.code, at * _WIDTH + 3 + (step.right.value >> depth & 1)
                at, depth = holder[slot], depth + 1
            if at == UNSEEN:
                holder[slot] = len(self._steps)
                self._append(steps, index, depth, leaf)
                return
            at += 1

    def step_leaf(self, outcome: Outcome | None) -> list[int] | None:
        """The chooser and the number of choices; for each its name and number of moves; and each move."""
        if outcome is None:
            return None
        leaf = [outcome.chooser, len(outcome.choices)]
        for name, moves in outcome.choices:
            leaf += (self._name_ids.setdefault(repr(name), len(self.names)), len(moves))
            if leaf[-2] == len(self.names):
                self.names.append(name)
            for row, numerator, denominator, spread in moves:
                field, column, stop = spread or (0, 0, 0)
                leaf += (*self._terms([numerator, denominator, stop]), field, column, *self._row(row))
        return leaf if all(-LARGE < each < LARGE for each in leaf) else None

    def value_leaf(self, row: list[Any]) -> list[int] | None:
        leaf = self._row(row)
        return leaf if all(-LARGE < each < LARGE for each in leaf) else None

    def _row(self, row: list[Any]) -> list[int]:
        return [row[0], len(row) - 1, *self._terms(row[1:])]

    def _terms(self, numbers: Iterable[Integer]) -> list[int]:
        """A register and an offset for each."""
        zero = self._register(Constant(0))
        pairs = (
            (each.register, each.offset) if isinstance(each, Int) else (zero, int(each)) for each in numbers
        )
        return [part for pair in pairs for part in pair]

    def _append(self, steps: Sequence[Step], first: int, depth: int, leaf: list[int] | None) -> None:
        if len(self._steps) + len(self.leaves) > _MOST_INSTRUCTIONS:
            raise CostlyError("so many paths")
        for index, (operation, left, right) in enumerate(steps[first:], first):
            if operation == LEAF:
                self.code.extend((LEAF, 0, 0, CALL if leaf is None else len(self.leaves), 0, 0))
                self.leaves.extend(leaf or ())
            elif operation == GUARD:
                more = (UNSEEN, UNSEEN, depth if index == first else 0)
                self.code.extend((GUARD, self._register(left), self._register(right), *more))
            elif any(isinstance(each, Constant) and abs(each.value) >= LARGE for each in (left, right)):
                self.code.extend((LEAF, 0, 0, UNSEEN, 0, 0))
            else:
                size = len(right.entries) if isinstance(right, Column) else 0
                self.code.extend(
                    (operation, self._register(left), self._register(right), FIRST_RESULT + index, size, 0)
                )
        self._steps += steps[first:]

    def _register(self, operand: Operand) -> int:
        if isinstance(operand, int):
            return operand
        if operand not in self._places:
            self._places[operand] = len(self.registers)
            if isinstance(operand, Column):
                self.registers.extend(operand.entries or [0])
            else:  # no result equals LARGE, so a guard for a longer value never holds
                self.registers.append(operand.value if abs(operand.value) < LARGE else LARGE)
        return self._places[operand]


# States as rows of integers, which become Python objects only when they are asked for.


_NARROW = 1 << 31
_DECODED_AT_ONCE = 1 << 15


class RowSet:
    """Distinct rows, numbered as they come. The hash table is made when it is needed."""

    def __init__(self, width: int, is_narrow: bool = False) -> None:
        self.rows: Array = np.zeros((0, width), np.int32 if is_narrow else np.int64)
        self.count = 0
        self._table: Array | None = None

    def __getstate__(self) -> dict[str, object]:
        return {"rows": self.rows[: self.count], "count": self.count, "_table": None}

    @property
    def bound(self) -> int:
        """Every field is smaller in size."""
        return _NARROW if self.rows.dtype == np.int32 else LARGE

    @property
    def table(self) -> Array:
        if self._table is None:
            self._table = np.zeros(1 << (2 * len(self.rows) + 1).bit_length(), np.uint32)
            kernel.index_rows(self.rows, self.count, self._table)
        return self._table

    def reserve(self, count: int = 0, width: int = 0, longest: int = 0) -> None:
        """Make room for so many rows of such fields."""
        old = self.rows
        if count > len(old) or width > old.shape[1] or longest >= self.bound:
            bits = max(count, 1 << 12).bit_length() + (count < 1 << 20)
            size = len(old) if count <= len(old) else (1 << bits) - 1
            self._table = None
            self.rows = np.zeros(
                (size, max(width, old.shape[1])), old.dtype if longest < self.bound else np.int64
            )
            self.rows[: self.count, : old.shape[1]] = old[: self.count]

    def number(self, row: Sequence[int], *, is_added: bool = True) -> int:
        """Negative for a row that is missing and not added."""
        if is_added:
            self.reserve(self.count + 1, len(row), max(map(abs, row)))
        elif len(row) > self.rows.shape[1]:
            return -1
        key = np.zeros(self.rows.shape[1], np.int64)
        key[: len(row)] = row
        number: int = kernel.number_row(
            key, self.rows, self.table, self.count if is_added else len(self.rows)
        )
        self.count += number == self.count
        return number

    def close(self) -> None:
        """No more rows will come."""
        self.rows, self._table = self.rows[: self.count], None


class PackedStates(IndexedStates):
    def __init__(self, shapes: Shapes, rows: list[tuple[int, ...]]) -> None:
        """From distinct states that `shapes` has packed."""
        self.shapes, self.set = shapes, RowSet(1, is_narrow=True)
        width = shapes.most_fields + 1
        padded = (row + (0,) * (width - len(row)) for row in rows)
        matrix = np.fromiter(chain.from_iterable(padded), np.int64).reshape(-1, width)
        self.set.reserve(len(rows), width, int(np.abs(matrix).max()))
        self.set.rows[: len(rows)], self.set.count = matrix, len(rows)

    def __len__(self) -> int:
        return self.set.count

    def __getitem__(self, index: Any) -> Any:
        rows = self.set.rows[: self.set.count][index]
        if rows.ndim == 2:
            return list(self.decoded(rows))
        tag, *fields = rows.tolist()
        return join(self.shapes.of(tag), iter(fields))

    def __iter__(self) -> Iterator[State]:
        return chain.from_iterable(
            self[at : at + _DECODED_AT_ONCE] for at in range(0, len(self), _DECODED_AT_ONCE)
        )

    def find(self, state: State) -> int | None:
        row: list[Any] = [0]
        kin = self.shapes.kins.get(foreign_kin(state, row))
        if kin is None:
            return None
        number = self.set.number([kin << SHAPE_BITS, *row[1:]], is_added=False)
        return number if number >= 0 else None

    def take(self, numbers: Sequence[int]) -> Iterator[State]:
        parts = (numbers[at : at + _DECODED_AT_ONCE] for at in range(0, len(numbers), _DECODED_AT_ONCE))
        return chain.from_iterable(self[np.asarray(part)] for part in parts)

    def mapped(self, *arguments: Any, **options: Any) -> Any:
        """As `mapping.mapped`, for callers that must not load it before they meet packed states."""
        return mapped(self, *arguments, **options)

    def add(self, state: State) -> int:
        return self.set.number(self.shapes.packed(state))

    def decoded(self, rows: Array) -> Iterator[State]:
        tags = rows[:, 0]
        by_tag = {
            tag: _column(self.shapes.of(tag), iter(rows[tags == tag].T[1:]))
            for tag in np.unique(tags).tolist()
        }
        return map(next, map(by_tag.__getitem__, tags.tolist()))


def _column(shape: Shape, fields: Iterator[Array]) -> Iterator[Any]:
    """`join` for many rows at once."""
    if shape is int or shape is bool:
        values: list[int] = next(fields).astype(shape).tolist()
        return iter(values)
    if type(shape) is not tuple:
        return repeat(shape)
    items = zip(*[_column(each, fields) for each in shape[1:]], strict=False) if shape[1:] else repeat(())
    return items if shape[0] is tuple else map(partial(tuple.__new__, shape[0]), items)


# A user's predicate, reward, payoff or `by`, for many packed states at once.


_AT_ONCE = 1 << 18
_FREE_WORK = 1_000
_CALLS_PER_FREE_WORK = 32
_WORK_OF_A_CALL = 60


class Mapped(NamedTuple):
    """Call i gives `values[ids[i]]`. The values stand in the order of their first calls, and may repeat."""

    ids: Array
    values: list[Any]


def mapped(
    states: PackedStates,
    function: Callable[..., Any],
    arguments: Sequence[Array],
    *,
    names: tuple[Array, Sequence[Hashable]] | None = None,
    as_bool: bool = False,
) -> Mapped | None:
    """None if Python must do it, which includes raising any error.

    `arguments` has the numbers of one state for each call, or of two. A choice's name may go between them,
    given by its place in a list.
    """
    mapper, count = _Mapper(states, function, as_bool), len(arguments[0])
    mapper.tracer.budget = _FREE_WORK + count // _CALLS_PER_FREE_WORK
    ids = np.empty(count, np.int32)
    try:
        for at in range(0, count, _AT_ONCE):
            part = slice(at, at + _AT_ONCE)
            mapper.run([each[part] for each in arguments], names and (names[0][part], names[1]), ids[part])
    except DeclinedError:
        return None
    return Mapped(ids, list(map(mapper.decoded, mapper.results.rows[: mapper.results.count].tolist())))


class _Mapper:
    def __init__(self, states: PackedStates, function: Callable[..., Any], as_bool: bool) -> None:
        self.states, self.as_bool = states, as_bool
        self.tracer, self.program, self.results = Tracer(function), Program(), RowSet(1)
        self._shapes: list[Shape] = []
        self._tags: dict[Shape, int] = {}
        self._roots: dict[int, int] = {}
        self._dice = random.Random(0)

    def decoded(self, row: list[int]) -> Any:
        return join(self._shapes[row[0] >> SHAPE_BITS], iter(row[1:]))

    def run(self, arguments: list[Array], names: tuple[Array, Sequence[Hashable]] | None, ids: Array) -> None:
        calls = np.stack([self._roots_of(arguments, names), *arguments], 1, dtype=np.int32)
        done = checked = 0
        while done < len(ids):
            reached, status = self._evaluate(calls, ids, done, max(checked, done))
            self.tracer.budget += (reached - done) // 4
            if reached < len(ids):
                states = [self.states[number] for number in calls[reached, 1:]]
                between = [names[1][names[0][reached]]] if names else []
                self._check_one(calls, ids, reached, states, between)
                if status == kernel.DONE:
                    checked = reached + self._dice.randint(1, 64 + reached // 2)
            done = reached + 1

    def _roots_of(self, arguments: list[Array], names: tuple[Array, Sequence[Hashable]] | None) -> Array:
        """Calls share a root if their states have the same shapes, and their choices the same name."""
        kinds = np.zeros(len(arguments[0]), np.int64) if names is None else names[0].astype(np.int64)
        for numbers in arguments:
            kinds = kinds << SHAPE_BITS | self.states.set.rows[:, 0][numbers] & (1 << SHAPE_BITS) - 1
        changes = np.flatnonzero(np.diff(kinds, prepend=-1))
        distinct, places = np.unique(kinds[changes], return_inverse=True)
        roots = np.array([self._roots.setdefault(each, len(self._roots)) for each in distinct.tolist()])
        return np.repeat(roots[places], np.diff(changes, append=len(kinds)))

    def _evaluate(self, calls: Array, ids: Array, done: int, last: int) -> tuple[int, int]:
        status, results = kernel.FULL, self.results
        while status == kernel.FULL:
            results.reserve(results.count + 1)
            counts, program = np.array([done, results.count]), self.program.arrays(len(self._roots))
            store = (results.rows, results.table, np.zeros(results.rows.shape[1], np.int64))
            status = kernel.evaluate(
                program, (self.states.set.rows, calls, ids, counts), store, min(last, len(ids))
            )
            done, results.count = counts.tolist()
        return done, status

    def _check_one(
        self, calls: Array, ids: Array, call: int, states: list[Any], between: list[Hashable]
    ) -> None:
        """By the real function, which the kernel must agree with wherever it has an answer."""
        status = self._evaluate(calls, ids, call, call + 1)[1]
        if status == kernel.UNSEEN:
            steps, shape, fields = self.tracer.value_at(states, between, self.as_bool)
            self.results.reserve(width=len(fields) + 1)
            self.program.add(calls[call, 0], steps, self.program.value_leaf([self._tag(shape), *fields]))
            status = self._evaluate(calls, ids, call, call + 1)[1]
        try:
            real = self.tracer.function(states[0], *between, *states[1:])
        except Exception as error:
            raise DeclinedError("an exception") from error
        row: list[Any] = [0]
        shape = split(real := bool(real) if self.as_bool else real, row)
        if status != kernel.DONE:
            self.tracer.spend(_WORK_OF_A_CALL)
            ids[call] = self.results.number([self._tag(shape), *row[1:]])
            return
        found = self.decoded(self.results.rows[ids[call]].tolist())
        if found != real or split(found, []) != shape:
            raise DeclinedError("a function that gives another value than its source says")

    def _tag(self, shape: Shape) -> int:
        if shape not in self._tags:
            self._tags[shape] = len(self._shapes) << SHAPE_BITS
            self._shapes.append(shape)
        return self._tags[shape]
