"""States as rows of integers."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from exactprob.explore.assembly import WORD, RowSet, Vector
from exactprob.model.states import IndexedStates, State
from exactprob.rules import ir
from exactprob.rules.ir import DeclinedError, Shape

if TYPE_CHECKING:
    from exactprob.base.arrays import Array

SPELLING_BITS = 8
_DECODED_AT_ONCE = 1 << 15


class Packing:
    """A row is a tag, the state's fields, and zeros. The tags of equal states differ only in spelling."""

    def __init__(self, shapes: Collection[Shape]) -> None:
        self.width = 1 + max(len(shape.limits) for shape in shapes)
        self.shapes: dict[int, Shape] = {}
        self.tags: dict[Shape, int] = {}
        self.kins: dict[Hashable, list[int]] = {}
        for shape in shapes:
            self.tag(shape)

    def tag(self, shape: Shape) -> int:
        if shape not in self.tags:
            kin = self.kins.setdefault(shape.kin, [])
            if len(kin) >> SPELLING_BITS:
                raise DeclinedError("so many spellings of a state")
            kin.append(kin[-1] + 1 if kin else len(self.kins) - 1 << SPELLING_BITS)
            self.tags[shape], self.shapes[kin[-1]] = kin[-1], shape
        return self.tags[shape]

    def parts(self, state: State) -> tuple[Shape, list[int]]:
        """A state that fits no row is a constant, with a tag of its own."""
        shape, fields = ir.encode(state)
        if len(fields) >= self.width or not all(-WORD <= each < WORD for each in fields):
            shape, fields = Shape("constant", type(state), (state,)), []
        return shape, fields + [0] * (self.width - 1 - len(fields))

    def row(self, state: State) -> list[int]:
        shape, fields = self.parts(state)
        return [self.tag(shape), *fields]

    def rows_like(self, state: State) -> list[list[int]]:
        """Every row that an equal state may have."""
        try:
            shape, fields = self.parts(_plain(state))
        except DeclinedError:
            return []
        return [[tag, *fields] for tag in self.kins.get(shape.kin, ())]

    def state(self, row: Sequence[int]) -> Any:
        return ir.decode(self.shapes[row[0]], row[1:])


def key_of(row: Sequence[Any]) -> list[Any]:
    """The same for equal states."""
    return [row[0] >> SPELLING_BITS, *row[1:]]


def _plain(state: Any) -> Any:
    """The equal state of built-in types, as 2 is for 2.0."""
    if isinstance(state, (tuple, frozenset)):
        return (tuple if isinstance(state, tuple) else frozenset)(map(_plain, state))
    if isinstance(state, str):
        return "".join(state)
    with suppress(TypeError, ValueError, ArithmeticError):
        return int(state) if state == int(state) else state
    return state


class PackedStates(IndexedStates):
    """They become Python objects only when they are asked for."""

    def __init__(self, packing: Packing, rows: Vector) -> None:
        self.packing, self.rows = packing, rows

    def __reduce__(self) -> Any:
        return PackedStates, (self.packing, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        return list(self.take(number)) if isinstance(number, range) else self.packing.state(self.rows[number])

    def __iter__(self) -> Iterator[State]:
        return self.take(range(len(self)))

    def find(self, state: State) -> int | None:
        return next(
            (number for number in map(self._index, self.packing.rows_like(state)) if number >= 0), None
        )

    def take(self, numbers: Sequence[int]) -> Iterator[State]:
        parts = (numbers[at : at + _DECODED_AT_ONCE] for at in range(0, len(numbers), _DECODED_AT_ONCE))
        return chain.from_iterable(map(self._decoded, parts))

    @property
    def matrix(self) -> "Array":
        import numpy as np

        return np.asarray(self.rows.items).reshape(-1, self.packing.width)

    @cached_property
    def _index(self) -> Callable[[Sequence[int]], int]:
        return RowSet(self.rows.items.typecode, self.packing.width, self.rows.items).find

    def _decoded(self, numbers: Sequence[int]) -> Iterator[State]:
        is_run = isinstance(numbers, range) and numbers.step == 1  # NumPy would go through it one by one
        rows = self.matrix[slice(numbers[0], numbers[-1] + 1) if is_run else numbers]
        tags, shapes = rows[:, 0].tolist(), self.packing.shapes
        by_tag = {tag: _column(shapes[tag], iter(rows[rows[:, 0] == tag].T[1:])) for tag in {*tags}}
        return map(next, map(by_tag.__getitem__, tags))


def _column(shape: Shape, fields: "Iterator[Array]") -> Iterator[Any]:
    """`ir.decode` for many rows at once."""
    if shape.form == "number":
        numbers = iter(next(fields).tolist())
        return numbers if shape.kind is int else map(shape.kind, numbers)
    if shape.form == "tuple" and shape.parts:
        items = zip(*[_column(each, fields) for each in shape.parts], strict=False)
        return items if shape.kind is tuple else map(partial(tuple.__new__, shape.kind), items)
    own = [next(fields).tolist() for _ in shape.limits]
    return map(partial(ir.decode, shape), zip(*own, strict=True)) if own else repeat(ir.decode(shape, ()))
