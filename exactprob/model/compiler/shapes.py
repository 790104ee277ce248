"""A value as a shape and the integers that fill it.

A shape is `int` or `bool` for one integer; `Fraction` or `mpq` for two; a tuple's type followed by the shapes
of its fields; a text, None or a long integer for itself; or an `Opaque`.
"""

import sys
from collections import namedtuple
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from types import FunctionType
from typing import Any, TypeAlias

from gmpy2 import mpq

from exactprob.model.compiler.path import (
    LARGE,
    MOST_FIELDS,
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    Ratio,
    Value,
)
from exactprob.model.states import State

Shape: TypeAlias = Any

SHAPE_BITS = 15  # the kernel is compiled with this number in it
_LONGEST_CONSTANT = 1_000  # bytes; Python's explorer knows how to refuse states that keep growing
_PACKED_AT_ONCE = 512
_NAMED = dict(vars(namedtuple("Named", "")))


class Opaque:
    """Any other object, equal only to itself."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


def is_tuple(value: object) -> bool:
    """A tuple, or a named one that behaves as all do."""
    kind: Any = type(value)
    return kind is tuple or (issubclass(kind, tuple) and is_named_tuple(kind))


@lru_cache(maxsize=256)
def is_named_tuple(kind: Any) -> bool:
    if type(kind) is not type or kind.__mro__[-2:] != (tuple, object) or not hasattr(kind, "_fields"):
        return False
    for name, member in ((name, each) for base in kind.__mro__[:-2] for name, each in vars(base).items()):
        function = getattr(member, "__func__", member)
        if name == "__new__":
            if "_tuple_new" not in getattr(function, "__globals__", ()):
                return False
        elif callable(function) and (name.startswith("__") or name in _NAMED or name in vars(tuple)):
            usual = getattr(_NAMED.get(name), "__func__", _NAMED.get(name))
            if not (type(function) is type(usual) is FunctionType and function.__code__ is usual.__code__):
                return False
    return True


def split(value: Value, fields: list[Integer], widest: int = LARGE) -> Shape:
    """The shape. Its integers are added to `fields`. A wider tuple is opaque."""
    kind = type(value)
    if kind is int and not -LARGE < value < LARGE:
        return value
    if kind is int or kind is bool or kind is Int:
        fields.append(value)
        return kind if kind is not Int else bool if value.is_bool else int
    if kind is str or value is None:
        return value
    if is_tuple(value) and len(value) <= widest:
        return (kind, *[split(each, fields, widest) for each in value])
    if kind is Ratio:
        fields += (value.numerator, value.denominator)
        return value.kind
    if (kind is Fraction or kind is mpq) and abs(value.numerator) < LARGE > value.denominator:
        fields += (int(value.numerator), int(value.denominator))
        return kind
    return Opaque(value)


def _columns(states: Sequence[Any]) -> list[Sequence[int]] | None:
    """The fields that `split` finds in each. None unless all have one shape."""
    first = states[0]
    if len(set(map(type, states))) > 1:
        return None
    if type(first) in (int, bool):
        return [states] if min(states) > -LARGE and max(states) < LARGE else None
    if not is_tuple(first) or len(set(map(len, states))) > 1:
        return [] if states.count(first) == len(states) else None
    parts = list(map(_columns, zip(*states, strict=True)))
    return None if None in parts else [column for part in parts for column in part or ()]


def join(shape: Shape, fields: Iterator[Integer]) -> Value:
    if shape is int:
        return next(fields)
    if type(shape) is tuple:
        return tuple.__new__(shape[0], [join(each, fields) for each in shape[1:]])
    if shape is bool:
        field = next(fields)
        return Int(field.register, 0, field.value, True) if isinstance(field, Int) else bool(field)
    if shape is Fraction or shape is mpq:
        parts: tuple[Any, Any] = next(fields), next(fields)
        return Ratio(shape, *parts) if Int in map(type, parts) else shape(*parts)
    return shape.value if type(shape) is Opaque else shape


def kin_of(shape: Shape) -> Hashable:
    """What is left of a shape when values are compared: True is 1, and a named tuple is a tuple."""
    if shape is int or shape is bool:
        return ()
    if type(shape) is tuple:
        return (tuple, *map(kin_of, shape[1:]))
    if type(shape) in (Opaque, type(Fraction), type):
        raise DeclinedError("a state that holds more than integers, booleans, texts, None and tuples")
    if sys.getsizeof(shape) > _LONGEST_CONSTANT:
        raise CostlyError("so long a state")
    kin: Hashable = shape
    return kin


def foreign_kin(value: Any, fields: list[Integer]) -> Hashable:
    """The kin of the states that any hashable value may equal, as 1.0 equals 1."""
    if isinstance(value, tuple):
        return (tuple, *[foreign_kin(each, fields) for each in value])
    for number in (hash(value), -1):  # every other short integer is its own hash
        if abs(number) < LARGE and value == number:
            fields.append(number)
            return ()
    kin: Hashable = value
    return kin


class Shapes:
    """Numbers the shapes of states. A tag has the shape's number in its low bits, and its kin's above."""

    def __init__(self) -> None:
        self.listed: list[Shape] = []
        self.kins: dict[Hashable, int] = {}
        self.most_fields = 0
        self._tags: dict[Shape, int] = {}

    def packed(self, state: Value) -> list[Any]:
        """The tag, and then the fields."""
        row: list[Any] = [0]
        shape = split(state, row)
        if (tag := self._tags.get(shape)) is None:
            kin = self.kins.setdefault(kin_of(shape), len(self.kins))
            if len(row) > MOST_FIELDS or len(self.listed) >> SHAPE_BITS:
                raise CostlyError("so many kinds of state, or so long a state")
            tag = self._tags[shape] = kin << SHAPE_BITS | len(self.listed)
            self.listed.append(shape)
            self.most_fields = max(self.most_fields, len(row) - 1)
        row[0] = tag
        return row

    def all_packed(self, states: Sequence[State]) -> Iterator[tuple[int, ...]]:
        """As `packed`, and by column where many in a row have one shape."""
        for begin in range(0, len(states), _PACKED_AT_ONCE):
            batch = states[begin : begin + _PACKED_AT_ONCE]
            tags, columns = [self.packed(batch[0])[0]] * len(batch), _columns(batch)
            yield from (
                map(tuple, map(self.packed, batch)) if columns is None else zip(tags, *columns, strict=True)
            )

    def of(self, tag: int) -> Shape:
        return self.listed[tag % (1 << SHAPE_BITS)]
