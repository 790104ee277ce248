"""Python's operators on values that may depend on the state. Without a rule here, they are pinned first."""

import math
import operator
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.model.compiler import path as ops
from exactprob.model.compiler.path import (
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    Path,
    Ratio,
    RatioText,
    Value,
)
from exactprob.model.compiler.shapes import is_tuple
from exactprob.model.compiler.values import OwnDict, OwnList, Span, Stream
from exactprob.model.moves import Between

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
