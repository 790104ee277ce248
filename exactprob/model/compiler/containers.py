"""Reading containers, and changing the function's own. A table from outside becomes the kernel's columns."""

import math
import operator
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from exactprob.model.compiler import path as ops
from exactprob.model.compiler.arithmetic import INTEGERS, LISTS, MAPPINGS, SETS, Arithmetic, kind_of
from exactprob.model.compiler.path import LARGE, Column, DeclinedError, Int, Integer, Value, witness
from exactprob.model.compiler.shapes import Shape, is_tuple, join, kin_of, split
from exactprob.model.compiler.values import MISSING, OwnDict, OwnList, Span, Stream

_MOST_COMPARED = 12  # a longer sequence is searched by bisection
_WIDEST_ENTRY = 8


class _Table(NamedTuple):
    """Entry i has the shape `shapes[kinds[i]]`, and its fields in the columns."""

    shapes: list[Shape]
    kinds: Column
    columns: list[Column]


class _Index(NamedTuple):
    """Keys as sorted codes, whose digits are their fields less `lows`. Both extreme digits are spare."""

    lows: list[int]
    sizes: list[int]
    codes: Column
    entries: list[Value]  # by code, and then MISSING


class Containers(Arithmetic):
    def __init__(self) -> None:
        super().__init__()
        self._columns: dict[tuple[int, ...], Column] = {}
        self._derived: dict[tuple[int, Hashable], tuple[Any, object]] = {}

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        raise NotImplementedError

    def iterate(self, value: Value) -> Iterator[Value]:
        kind, items = type(value), value
        if kind is Stream:
            items = value.items()
        elif kind is OwnDict and value.kind is not set:  # a set's order depends on its hashes
            items = self.merged(value).keys
        elif kind is Span and not value.is_between:
            items = (self.path.compute(ops.ADD, value.start, index) for index in range(self.length(value)))
        elif not (kind in LISTS or kind in MAPPINGS or kind in SETS or is_tuple(value)):
            items = self.concrete(value)
        return self._counted(iter(items))

    def length(self, value: Value) -> int:
        kind = type(value)
        if kind is Span and not value.is_between:
            size = self.path.compute(ops.SUB, value.stop, value.start)
            return self.path.pin(self.path.compute(ops.MAX, size, 0))
        if kind is OwnDict:
            return len(self.merged(value).keys)
        if kind is Stream and value.size:
            return int(value.size())
        is_sized = kind in LISTS or kind in MAPPINGS or kind in SETS or is_tuple(value)
        return len(value if is_sized else self.concrete(value))

    def pairs(self, mapping: Value) -> Iterator[tuple[Value, Value]]:
        if not is_mapping(mapping):
            raise DeclinedError(f"the type {kind_of(mapping).__name__} as a mapping")
        if type(mapping) is OwnDict:
            return self._counted(zip(self.merged(mapping).keys, mapping.values, strict=True))
        return self._counted(iter(mapping.items()))

    def item(self, container: Value, key: Value) -> Value:
        kind = type(container)
        if is_mapping(container):
            return self._mapped(container, key)
        if kind is Span and type(key) is not slice:
            container, kind = OwnList(self.iterate(container)), OwnList
        elif not (kind in LISTS or is_tuple(container)):
            container = self.concrete(container)
        if type(key) is slice:
            return OwnList(container[key]) if kind in LISTS else container[key]
        if type(key) is Int and (table := self._table(container)):
            if self.truth(self.less(key, 0)):
                key = self.path.compute(ops.ADD, key, len(container))
            return self._loaded(table, key)
        return container[self.concrete(key)]

    def get(self, container: Value, key: Value) -> Value:
        """The entry of a mapping, or anything for a member of another container, or else MISSING."""
        if type(container) is OwnDict:
            place = self._place(self.merged(container), key)
            return MISSING if place is None else container.values[place]
        fields: list[Integer] = []
        shape = split(key, fields)
        if Int in map(type, fields) and (index := self._index(container, shape)):
            return self.item(index.entries, self._searched(index, fields))
        key = self.concrete(key)
        if type(container) in MAPPINGS:
            return container.get(key, MISSING)
        return (
            None if key in (container if type(container) in SETS else self.concrete(container)) else MISSING
        )

    def contains(self, container: Value, key: Value) -> Integer:
        kind = type(container)
        if type(key) in INTEGERS and kind_of(container) is range and (kind is Span or container.step == 1):
            return self.combined(
                ops.AND, [self.less(container.start, key, True), self.less(key, container.stop)]
            )
        if kind is OwnDict:
            container, kind = OwnList(self.merged(container).keys), OwnList
        if kind in LISTS or is_tuple(container):
            if len(container) <= _MOST_COMPARED or not self._table(container):
                return self.combined(
                    ops.OR, [each is key or self.equal(each, key) for each in self.iterate(container)]
                )
        elif kind not in MAPPINGS and kind not in SETS:
            return self.concrete(key) in self.concrete(container)
        return self.get(container, key) is not MISSING

    def store(self, container: Value, key: Value, value: Value) -> None:
        if type(self.writable(container)) is OwnList:
            is_slice = type(key) is slice
            container[key if is_slice else self.concrete(key)] = (
                list(self.iterate(value)) if is_slice else value
            )
        elif (place := self._place(self.merged(container), key)) is None:
            container.keys.append(key)
            container.values.append(value)
        else:
            container.values[place] = value

    def writable(self, container: Value) -> Value:
        if type(container) not in (OwnList, OwnDict):
            raise DeclinedError("a change to something outside the function")
        return container

    def merged(self, own: OwnDict) -> OwnDict:
        pairs, own.unmerged = own.unmerged, []
        for key, amount in pairs:
            if (place := self._place(own, key)) is None:
                own.keys.append(key)
                own.values.append(amount)
            else:
                own.values[place] = self.binary(operator.add, own.values[place], amount)
        return own

    def _counted(self, items: Iterator[Value]) -> Iterator[Value]:
        for each in items:
            self.spend(1)
            yield each

    def _place(self, own: OwnDict, key: Value) -> int | None:
        places = (
            place for place, each in enumerate(own.keys) if each is key or self.truth(self.equal(each, key))
        )
        return next(places, None)

    def _mapped(self, mapping: Value, key: Value) -> Value:
        if (found := self.get(mapping, key)) is not MISSING:
            return found
        if kind_of(mapping) is Counter:
            return 0
        if kind_of(mapping) is not defaultdict:
            raise KeyError
        self.store(mapping, key, found := self.call(mapping.factory))
        return found

    def _remembered(self, container: Value, use: Hashable, make: Callable[[], Any]) -> Any:
        """No traced call can change a container from outside, so what is made of it stays right."""
        if type(container) is OwnList or (type(container) is tuple and len(container) <= _MOST_COMPARED):
            return make()
        if (id(container), use) not in self._derived:
            self._derived[id(container), use] = make(), container  # kept, so that its id is not reused
        return self._derived[id(container), use][0]

    def _column(self, entries: Sequence[int]) -> Column:
        entries = tuple(map(int, entries))
        return self._columns.setdefault(entries, Column(entries))

    def _table(self, items: Sequence[Value]) -> _Table | None:
        """None if the entries themselves depend on the state, or do not fit the kernel."""

        def make() -> _Table | None:
            self.spend(len(items) // 256)
            if set(map(type, items)) == {int} and min(items) > -LARGE and max(items) < LARGE:
                return _Table([int], Column(()), [self._column(items)])
            self.spend(len(items))
            rows: list[list[Any]] = [[] for _ in items]
            shapes: dict[Shape, int] = {}
            pairs = zip(items, rows, strict=True)
            kinds = [shapes.setdefault(split(each, row, _WIDEST_ENTRY), len(shapes)) for each, row in pairs]
            if any(type(each) is Int or abs(each) >= LARGE for row in rows for each in row):
                return None
            columns = zip_longest(*rows, fillvalue=0)
            return _Table(list(shapes), self._column(kinds), list(map(self._column, columns)))

        table: _Table | None = self._remembered(items, "table", make)
        return table

    def _loaded(self, table: _Table, index: Integer) -> Value:
        """The kernel stops at an index outside the column, so some column must always be loaded from."""
        if witness(index) < 0:
            raise IndexError
        operand = self.path.operand(index)

        def load(column: Column) -> Int:
            return self.path.record(ops.LOAD, operand, column, column.entries[witness(index)])

        is_uniform = len(table.shapes) == 1 and table.columns
        shape = table.shapes[0 if is_uniform else self.path.pin(load(table.kinds))]
        return join(shape, map(load, table.columns))

    def _index(self, container: Value, shape: Shape) -> _Index | None:
        """For the keys that may equal one of that shape. None if any key is of a type with other equals."""

        def make() -> _Index | None:
            self.spend(2 * len(container))
            entries = {}
            for key in container:
                fields: list[Any] = []
                if (other := _kin(split(key, fields))) is MISSING or _has_long_integer(other):
                    return None
                if other == kin:
                    entries[tuple(fields)] = container[key] if type(container) in MAPPINGS else None
            digits = list(zip(*entries, strict=True))
            lows, sizes = [min(each) - 1 for each in digits], [max(each) - min(each) + 3 for each in digits]
            if math.prod(sizes) >= LARGE:
                return None
            keys, scales = sorted(entries), [math.prod(sizes[place + 1 :]) for place in range(len(sizes))]
            codes = [sum(map(operator.mul, map(operator.sub, key, lows), scales)) for key in keys]
            return _Index(lows, sizes, self._column(codes), [*map(entries.get, keys), MISSING])

        kin = _kin(shape)
        index: _Index | None = None if kin is MISSING else self._remembered(container, ("index", kin), make)
        return index

    def _searched(self, index: _Index, fields: list[Integer]) -> Integer:
        compute, codes = self.path.compute, index.codes.entries
        code: Integer = 0
        for field, low, size in zip(fields, index.lows, index.sizes, strict=False):
            digit = compute(ops.MIN, compute(ops.MAX, compute(ops.SUB, field, low), 0), size - 1)
            code = compute(ops.ADD, compute(ops.MUL, code, size), digit)
        place = bisect_left(codes, witness(code))
        place = place if codes[place : place + 1] == (witness(code),) else len(codes)
        return self.path.record(ops.SEARCH, self.path.operand(code), index.codes, place)


def is_mapping(value: Value) -> bool:
    """A defaultdict from outside is none here, since reading changes it."""
    return type(value) in MAPPINGS or (type(value) is OwnDict and value.kind is not set)


def _has_long_integer(kin: Hashable) -> bool:
    """It is no field, and yet a field plus a constant may equal it."""
    return type(kin) is int or (type(kin) is tuple and any(map(_has_long_integer, kin)))


def _kin(shape: Shape) -> Any:
    try:
        return kin_of(shape)
    except DeclinedError:
        return MISSING
