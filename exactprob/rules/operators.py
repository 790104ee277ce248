"""Python's operators and containers, on values that may depend on the state."""

import math
import operator
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

from gmpy2 import mpq, mpz

from exactprob.model.moves import Between
from exactprob.rules import values as ops
from exactprob.rules.values import (
    LARGE,
    MISSING,
    Column,
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    OwnDict,
    OwnList,
    Path,
    Ratio,
    RatioText,
    Shape,
    Span,
    Stream,
    Value,
    is_tuple,
    join,
    kin_of,
    split,
    witness,
)

# Python's operators on values that may depend on the state. Without a rule here, they are pinned first.


INTEGERS = frozenset([int, bool, Int])
NUMBERS = INTEGERS | {Fraction, mpq, Ratio}
LISTS = frozenset([list, OwnList])
MAPPINGS = frozenset([dict, Counter])
SETS = frozenset([set, frozenset])
# No operation on these runs a user's code or changes anything.
SCALARS = frozenset([int, bool, str, bytes, float, type(None), Fraction, mpq, mpz, range])

_MACHINE: dict[Callable[..., Any], int] = {
    operator.add: ops.ADD,
    operator.sub: ops.SUB,
    operator.mul: ops.MUL,
    operator.floordiv: ops.DIV,
    operator.mod: ops.MOD,
    operator.lshift: ops.SHL,
    operator.rshift: ops.SHR,
    operator.and_: ops.AND,
    operator.or_: ops.OR,
    operator.xor: ops.XOR,
}
_FIELD = (operator.add, operator.sub, operator.mul, operator.truediv)
_HIGHEST_POWER = 8


def kind_of(value: Value) -> type:
    """The type of what the value stands for."""
    kind = type(value)
    if kind is Int:
        return bool if value.is_bool else int
    if kind is Ratio or kind is OwnDict:
        kind = value.kind
    elif kind is Span:
        kind = Between if value.is_between else range
    elif kind is OwnList or kind is RatioText:
        kind = list if kind is OwnList else str
    elif issubclass(kind, ops.Symbolic):
        raise DeclinedError("this use of an iterator or a function")
    return kind


def parts(number: Value) -> tuple[Integer, Integer]:
    if type(number) in INTEGERS:
        return number, 1
    if type(number) is Ratio:
        return number.numerator, number.denominator
    return int(number.numerator), int(number.denominator)


class Arithmetic:
    """`work` counts small operations, of about a microsecond each, and may not pass `budget`."""

    def __init__(self) -> None:
        self.path = Path()
        self.work = self.budget = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self.budget:
            raise CostlyError("so many paths")

    def concrete(self, value: Value) -> Value:
        """The real value, on which Python's own operations are safe."""
        kind, pin = type(value), self.path.pin
        if kind in SCALARS:
            return value
        if kind is Int:
            return pin(value)
        if kind is Ratio:
            return value.kind(pin(value.numerator), pin(value.denominator))
        if kind is RatioText:
            return f"{pin(value.numerator)}/{pin(value.denominator)}"
        if kind is Span and not value.is_between:
            return range(pin(value.start), pin(value.stop))
        if kind in LISTS or is_tuple(value):
            self.spend(len(value))
            items = list(map(self.concrete, value))
            return items if kind in LISTS else tuple.__new__(kind, items)
        raise DeclinedError(f"this use of the type {kind_of(value).__name__}")

    def native(self, function: Callable[..., Any], *arguments: Value, **keywords: Value) -> Value:
        """For a pure function that gives a number, a text, or a flat tuple or new list of those."""
        found = function(
            *map(self.concrete, arguments), **{key: self.concrete(keywords[key]) for key in keywords}
        )
        return OwnList(found) if type(found) is list else found

    def as_bool(self, value: Value) -> Integer:
        kind = type(value)
        if kind is bool or (kind is Int and value.is_bool):
            truth: Integer = value
            return truth
        if kind is Int or kind is Ratio:
            return self.negation(self.path.compute(ops.EQUAL, parts(value)[0], 0, True))
        if kind is OwnDict:
            return bool(value.keys or value.unmerged)
        if kind is Stream:
            return value.size is None or value.size() > 0
        if kind in LISTS or kind in MAPPINGS or kind in SETS or is_tuple(value):
            return len(value) > 0
        return bool(self.concrete(value))

    def truth(self, value: Value) -> bool:
        if type(value) is Int and not value.is_bool:  # one step fewer than `as_bool`
            return not self.path.pin(self.path.compute(ops.EQUAL, value, 0, True))
        return bool(self.path.pin(self.as_bool(value)))

    def negation(self, value: Value) -> Integer:
        return self.path.compute(ops.EQUAL, value if type(value) is Int else self.as_bool(value), 0, True)

    def unary(self, function: Callable[[Any], Any], value: Value) -> Value:
        if type(value) is Int and function is operator.invert:
            return self.path.compute(ops.SUB, -1, value)
        if type(value) in (Int, Ratio) and function in (operator.neg, operator.pos):
            return self.binary(operator.sub if function is operator.neg else operator.add, 0, value)
        return self.native(function, value)

    def binary(self, function: Callable[[Any, Any], Any], left: Value, right: Value) -> Value:
        kinds = {type(left), type(right)}
        if kinds <= INTEGERS and function in _MACHINE:
            is_bool = (
                _MACHINE[function] in (ops.AND, ops.OR, ops.XOR) and kind_of(left) is kind_of(right) is bool
            )
            return self.path.compute(_MACHINE[function], left, right, is_bool)
        if kinds <= NUMBERS and not kinds.isdisjoint((Int, Ratio)):
            if function in _FIELD and not kinds <= INTEGERS:
                return self._rational(function, left, right)
            if function is operator.pow and type(right) is int and 2 <= right <= _HIGHEST_POWER:
                return reduce(lambda power, base: self.binary(operator.mul, power, base), [left] * right)
        if function is operator.mul and type(left) in INTEGERS:
            left, right = right, left
        if type(left) in LISTS or is_tuple(left):
            return self._sequence(function, left, right)
        return self.native(function, left, right)

    def ratio(self, kind: type, numerator: Integer, denominator: Integer) -> Value:
        compute = self.path.compute
        if not self.truth(self.less(0, denominator)):
            numerator, denominator = compute(ops.SUB, 0, numerator), compute(ops.SUB, 0, denominator)
            if not self.truth(self.less(0, denominator)):
                raise ZeroDivisionError
        return Ratio(kind, compute(ops.ADD, numerator, 0), compute(ops.ADD, denominator, 0))

    def less(self, left: Value, right: Value, or_equal: bool = False) -> Integer:
        if type(left) in NUMBERS and type(right) in NUMBERS:
            left, right = self._crossed(left, right)
            if not or_equal:
                return self.path.compute(ops.LESS, left, right, True)
            if isinstance(left, Int) and not isinstance(right, Int):
                return self.path.compute(ops.LESS, left, right + 1, True)
            return self.path.compute(ops.LESS, self.path.compute(ops.SUB, left, 1), right, True)
        if _are_alike(left, right):
            for first, second in zip(left, right, strict=False):
                if first is not second and not self.truth(self.equal(first, second)):
                    return self.less(first, second, or_equal)
            return len(left) < len(right) + or_equal
        truth: bool = self.native(operator.le if or_equal else operator.lt, left, right)
        return truth

    def equal(self, left: Value, right: Value) -> Integer:
        self.work += 1
        if _surely_differ(left, right):
            return False
        if type(left) in NUMBERS and type(right) in NUMBERS:
            return self.path.compute(ops.EQUAL, *self._crossed(left, right), True)
        if _are_alike(left, right):
            pairs = zip(left, right, strict=True)
            return self.combined(ops.AND, [self.equal(*pair) for pair in pairs if pair[0] is not pair[1]])
        if kind_of(left) is kind_of(right) is Between:
            return self.equal(ends_of(left), ends_of(right))
        if type(left) is type(right) is type:
            return left is right
        truth: bool = self.native(operator.eq, left, right)
        return truth

    def combined(self, operation: int, truths: list[Integer]) -> Integer:
        """AND or OR, with no guard."""
        decisive = operation == ops.OR
        if any(each is decisive for each in truths):
            return decisive
        open_ones: list[Integer] = [each for each in truths if isinstance(each, Int)]
        return reduce(lambda a, b: self.path.compute(operation, a, b, True), open_ones or [not decisive])

    def _crossed(self, left: Value, right: Value) -> tuple[Integer, Integer]:
        (a, b), (c, d) = parts(left), parts(right)
        if _is_same(b, d):
            return a, c
        return self.path.compute(ops.MUL, a, d), self.path.compute(ops.MUL, c, b)

    def _rational(self, function: Callable[[Any, Any], Any], left: Value, right: Value) -> Value:
        (a, b), (c, d), compute = parts(left), parts(right), self.path.compute
        kind = mpq if mpq in (kind_of(left), kind_of(right)) else Fraction
        if function is operator.mul:
            return Ratio(kind, compute(ops.MUL, a, c), compute(ops.MUL, b, d))
        if function is operator.truediv:
            return self.ratio(kind, compute(ops.MUL, a, d), compute(ops.MUL, b, c))
        if not _is_same(b, d):
            common = 1 if isinstance(b, Int) or isinstance(d, Int) else math.gcd(b, d)
            down, up = (each if common == 1 else compute(ops.DIV, each, common) for each in (b, d))
            a, c, b = compute(ops.MUL, a, up), compute(ops.MUL, c, down), compute(ops.MUL, b, up)
        return Ratio(kind, compute(_MACHINE[function], a, c), b)

    def _sequence(self, function: Callable[[Any, Any], Any], items: Value, other: Value) -> Value:
        if function is operator.mul and type(other) in INTEGERS:
            other = self.path.pin(other)
            self.spend(len(items) * max(other, 0) // 16)
        elif function is not operator.add or not _are_alike(items, other):
            raise DeclinedError("this operation on a list or tuple")
        return OwnList(function(items, other)) if type(items) in LISTS else function(items, other)


def ends_of(between: Value) -> tuple[Integer, Integer]:
    """Its first member, and the number after its last."""
    return (between.start, between.stop) if type(between) is Span else (between.low, between.high + 1)


def _are_alike(left: Value, right: Value) -> bool:
    return (type(left) in LISTS and type(right) in LISTS) or (is_tuple(left) and is_tuple(right))


def _is_same(left: Integer, right: Integer) -> bool:
    if isinstance(left, Int) and isinstance(right, Int):
        return (left.register, left.offset) == (right.register, right.offset)
    return not isinstance(left, Int) and not isinstance(right, Int) and left == right


def _family(value: Value) -> str:
    """Values of two families are never equal. An unknown type has none."""
    kind = type(value)
    if kind in NUMBERS:
        return "number"
    if kind is str or kind is RatioText:
        return "text"
    if kind is Between or (kind is Span and value.is_between):
        return "between"
    return "none" if value is None else "list" if kind in LISTS else "tuple" if is_tuple(value) else ""


def _surely_differ(left: Value, right: Value) -> bool:
    """At every state, as x and x + 1 do."""
    if type(left) is Int and type(right) is Int:
        return left.register == right.register and left.offset != right.offset
    if type(left) is type(right) and type(left) in (int, str):
        return bool(left != right)
    first, second = _family(left), _family(right)
    if first != second:
        return bool(first and second)
    return first in ("list", "tuple") and (len(left) != len(right) or any(map(_surely_differ, left, right)))


# Reading containers, and changing the function's own. A table from outside becomes the kernel's columns.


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
