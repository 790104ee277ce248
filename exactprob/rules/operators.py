"""Python's operators on numbers and tuples that may depend on the state, and tables of values."""

import itertools
import math
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.ir import DeclinedError, Expr, Table, Term, all_of, make
from exactprob.rules.values import MISSING, RaisedError, Value, is_number, kind_of, parts, term_of

# No operation on these runs a user's code or changes anything.
SCALARS = frozenset([int, bool, str, bytes, float, type(None), Fraction, mpq, mpz, Decimal, range])
SETS = (set, frozenset)
OPERATIONS: dict[Any, str] = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.floordiv: "div",
    operator.mod: "mod",
    operator.pow: "pow",
    operator.lshift: "shl",
    operator.rshift: "shr",
    operator.and_: "bitand",
    operator.or_: "bitor",
    operator.xor: "bitxor",
}
_MOST_TABULATED = 4096
_MOST_KINDS_IN_A_TABLE = 256
_WIDEST_ENTRY = 8


class NumpyBool:
    """The kind of a comparison of NumPy's, which is not added up as a bool is."""


def is_array(value: Value) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray and value.dtype.kind in "iu" and value.ndim > 0


def _check_inert(value: Value) -> None:
    if type(value) in (list, *SETS) or ir.is_tuple(type(value)):
        for each in value:
            _check_inert(each)
    elif type(value) not in SCALARS:
        raise DeclinedError


def _family(value: Value) -> object:
    """Values of two families are never equal."""
    kind = kind_of(value)
    if is_number(value) or kind in (float, mpz, Decimal):
        return int
    if kind in (str, bytes, type(None), list, range, type, *SETS) or ir.is_enum(kind):
        return set if kind is frozenset else kind
    if v.members(value) is None and not ir.is_tuple(kind):
        raise DeclinedError
    return tuple if issubclass(kind, tuple) else kind


class Operators(v.Paths):
    def __init__(self) -> None:
        super().__init__()
        self._derived: dict[Hashable, tuple[Any, object]] = {}

    def listed(self, items: Value) -> list[Value]:
        raise NotImplementedError

    def size(self, container: Value) -> Term:
        raise NotImplementedError

    def on_sets(self, function: Any, left: Value, right: Value) -> Value:
        raise NotImplementedError

    def new_list(self, items: Any = ()) -> v.OwnList:
        own = v.OwnList(items)
        own.born = self.birth()
        return own

    def remembered(self, container: Value, use: Hashable, make_it: Callable[[], Any]) -> Any:
        """Nothing that is read can change a container from outside, so what is made of it stays right."""
        if (id(container), use) not in self._derived:
            self._derived[id(container), use] = make_it(), container  # kept, so that its id is not reused
        return self._derived[id(container), use][0]

    def native(self, function: Callable[..., Any], /, *arguments: Value, **keywords: Value) -> Value:
        """For a pure function. It is tabulated over the values of the terms in its arguments."""
        terms: dict[Term, range] = {}
        given = (*arguments, *keywords.values())
        lists = [type(each) is v.OwnList for each in given]
        given = tuple(tuple(self.listed(each)) if type(each) is v.OwnList else each for each in given)

        def noted(term: Term) -> Term:
            if isinstance(term, Expr) and term not in terms:
                terms[term] = self.window(term, _MOST_TABULATED if not terms else 64)
            return term

        def result(*values: int) -> Value:
            self.check_time()
            known = dict(zip(terms, values, strict=True))
            real = v.mapped(given, lambda term: known.get(term, term))
            real = [list(each) if is_list else each for each, is_list in zip(real, lists, strict=True)]
            _check_inert(real)
            try:
                return function(
                    *real[: len(arguments)], **dict(zip(keywords, real[len(arguments) :], strict=True))
                )
            except (ArithmeticError, LookupError, TypeError, ValueError):
                return MISSING

        v.mapped(given, noted)
        if not terms:
            found = self.present(result())
            return self.new_list(found) if type(found) is list else found
        if math.prod(map(len, terms.values())) > _MOST_TABULATED:
            raise DeclinedError
        results, code = list(itertools.starmap(result, itertools.product(*terms.values()))), 0
        for term, values in terms.items():
            inside = self.known(self.within(term, values.start, values.stop))
            if inside != 1 and float in map(type, results):
                raise DeclinedError
            self.require(inside)
            code = make("add", make("mul", code, len(values)), make("sub", term, values.start))  # type: ignore[assignment]
        return self.present(self.selected(results, code))

    def present(self, value: Value) -> Value:
        if value is MISSING:
            raise RaisedError
        return self.each_way(self.present, value) if type(value) is v.Either else value

    def within(self, term: Term, start: Term, stop: Term) -> Term:
        return make("and", make("not", make("lt", term, start)), make("lt", term, stop))

    def selected(self, items: Sequence[Value], index: Term) -> Value:
        """`items[index]`, for real items and an index that is in range."""
        if not len(items):
            raise RaisedError
        return (
            items[index]
            if type(index) is int
            else self.remembered(items, "table", lambda: self._table(items))(index)
        )

    def _table(self, items: Sequence[Value]) -> Callable[[Term], Value]:
        def signature(value: Value) -> Any:
            kind, inner = type(value), v.members(value)
            if inner is not None and (len(inner) <= _WIDEST_ENTRY or kind is not tuple):
                return kind, len(inner)
            is_uniform = is_number(value) or kind in (list, tuple) or is_array(value)
            return kind if is_uniform else (kind, value) if kind is str else id(value)

        def column(entries: Any) -> Callable[[Term], Term]:
            table = Table(entries)
            return lambda at: make("load", table, at)

        self.check_time()
        items = list(items)
        first, kind = items[0], type(items[0])
        if set(map(type, items)) == {kind} and v.is_integer(first):
            load = column(map(int, items))
            return lambda at: v.integer(load(at), kind)
        signatures = list(map(signature, items))
        if len(samples := dict(zip(signatures, items, strict=True))) > _MOST_KINDS_IN_A_TABLE:
            raise DeclinedError
        if len(samples) > 1:
            half = set(list(samples)[: len(samples) // 2])
            is_first = [each in half for each in signatures]
            fillers = [items[is_first.index(side)] for side in (True, False)]
            sides = [
                self._table(
                    [each if own == side else filler for each, own in zip(items, is_first, strict=True)]
                )
                for side, filler in zip((True, False), fillers, strict=True)
            ]
            which = column(map(int, is_first))
            return lambda at: v.merge(which(at), sides[0](at), sides[1](at))
        if is_number(first):
            tops, bottoms = zip(*map(parts, items), strict=True)
            if len(set(bottoms)) < 100 and (shared := math.lcm(*set(bottoms))) < 1 << 31:
                tops, bottoms = tuple(a * shared // b for a, b in zip(tops, bottoms, strict=True)), (shared,)
            top, bottom = column(tops), column(bottoms)
            return lambda at: v.ratio(kind, top(at), bottom(at))
        if signatures[0] is kind:
            return lambda at: v.Row(kind, items, at)
        if v.members(first) is not None:
            columns = list(map(self._table, zip(*map(v.members, items), strict=True)))
            return lambda at: v.built(kind, [each(at) for each in columns])
        return lambda _: first

    def truth(self, value: Value) -> Term:
        kind = type(value)
        if kind in SCALARS:
            return int(bool(value))
        if kind is v.Either:
            return term_of(self.each_way(lambda each: v.integer(self.truth(each), bool), value))
        if is_number(value) and kind_of(value) is not v.Formula:
            return make("not", make("eq", parts(value)[0], 0))
        is_usual = not any({"__bool__", "__len__"} & vars(each).keys() for each in kind_of(value).__mro__)
        if is_usual and (v.members(value) is not None or not isinstance(value, v.Symbolic)):
            return 1
        if is_array(value) or (kind is v.Row and value.kind not in (list, tuple)):
            raise DeclinedError
        return make("lt", 0, self.size(value))

    def unary(self, function: Callable[[Any], Any], value: Value) -> Value:
        if type(value) is v.Either:
            return self.each_way(self.unary, function, value)
        if type(value) in SCALARS or not is_number(value):
            return self.native(function, value)
        if function is abs:
            sign = v.integer(make("ite", self.less(value, 0), -1, 1)) if type(value) is v.Ratio else None
            flipped = self.binary(operator.mul, value, sign or -1)
            return (
                flipped
                if sign
                else v.integer(make("max", term_of(value), term_of(flipped)), kind_of(flipped))
            )
        if function is operator.invert and not v.is_integer(value):
            raise RaisedError
        start = -1 if function is operator.invert else 0
        return self.binary(operator.add if function is operator.pos else operator.sub, start, value)

    def binary(self, function: Any, left: Value, right: Value) -> Value:
        op = OPERATIONS.get(function, "")
        if type(left) is int and type(right) in (int, bool) and op in ("add", "sub", "mul"):
            return function(left, right)
        if type(left) is v.Either or type(right) is v.Either:
            return self.each_way(self.binary, function, left, right)
        if (
            v.is_integer(left)
            and v.is_integer(right)
            and op
            and not (op == "pow" and ir.limits(term_of(right))[1] < 0)
        ):
            return self._integral(op, left, right)
        if is_number(left) and is_number(right) and not {type(left), type(right)} <= SCALARS:
            if op in ("add", "sub", "mul") or not (op or (v.is_integer(left) and v.is_integer(right))):
                return self.rational(op, left, right)
            if op == "pow" and kind_of(right) is int and kind_of(left) is not v.NumpyFraction:
                if type(right) is int and 0 < right <= _WIDEST_ENTRY:
                    return reduce(lambda a, b: self.rational("mul", a, b), [left] * right)
                if kind_of(left) is not v.Formula:
                    self.require(make("lt", -1, term_of(right)))
                    return v.ratio(
                        kind_of(left), *(make("pow", each, term_of(right)) for each in parts(left))
                    )
        if kind_of(left) in SETS and kind_of(right) in SETS:
            return self.on_sets(function, left, right)
        if op == "mul" and v.is_integer(left) and not is_number(right):
            left, right = right, left
        if (family := kind_of(left)) is list or issubclass(family, tuple):
            return self._sequences(op, left, right)
        return self.native(function, left, right)

    def _sequences(self, op: str, left: Value, right: Value) -> Value:
        raise NotImplementedError

    def _integral(self, op: str, left: Value, right: Value) -> Value:
        a, b, kinds = term_of(left), term_of(right), {kind_of(left), kind_of(right)}
        if NumpyBool in kinds:
            raise DeclinedError
        if op in ("div", "mod", "pow", "shl", "shr"):
            self.require(make("not", make("eq" if op in ("div", "mod") else "lt", b, 0)))
        if kinds == {bool} and op.startswith("bit"):
            return v.integer(make("not", make("eq", a, b)) if op == "bitxor" else make(op[3:], a, b), bool)
        is_short = op == "pow" and type(a) is Expr and type(b) is int and b <= _WIDEST_ENTRY
        result = ir.folded("mul", [a] * self.pin(b), 1) if is_short else make(op, a, b)
        if not (kinds := kinds - {int, bool}):
            return v.integer(result)
        numpy = sys.modules["numpy"]
        if not ir.is_numpy_integer(kind := numpy.result_type(*kinds).type):
            raise DeclinedError
        for each in (a, b, result):  # NumPy wraps around, or raises
            self.require(self.within(each, int(numpy.iinfo(kind).min), int(numpy.iinfo(kind).max) + 1))
        return v.Int(result, kind)

    def rational(self, op: str, left: Value, right: Value, kind: Any = None) -> Value:
        """With no `op`, the quotient."""
        (a, b), (c, d), kinds = parts(left), parts(right), {kind, kind_of(left), kind_of(right)}
        if NumpyBool in kinds:
            raise DeclinedError
        kind = next((each for each in (v.Formula, mpq, v.NumpyFraction) if each in kinds), Fraction)
        if narrow := {each.__name__ for each in kinds if each and ir.is_numpy_integer(each)}:
            if narrow != {"int64"} or kind not in (Fraction, v.NumpyFraction):
                raise DeclinedError
            kind = v.NumpyFraction
        if op in ("add", "sub"):
            a, c, b = v.common((a, b), (c, d))
            a = make(op, a, c)
        else:
            if not op:
                self.require(make("not", make("eq", c, 0)))
            a, b = make("mul", a, c if op else d), make("mul", b, d if op else c)
        if kind is v.NumpyFraction:
            self._require_short(a, b, *parts(left), *parts(right))
        return v.ratio(kind, a, b)

    def _require_short(self, *terms: Term) -> None:
        self.require(all_of(self.within(each, -(1 << 31), 1 << 31) for each in terms))

    def _crossed(self, left: Value, right: Value) -> tuple[Term, Term, Term] | None:
        """Two numbers over one denominator. Python compares a float exactly."""
        left, right = (Fraction(x) if type(x) is float and math.isfinite(x) else x for x in (left, right))
        if not (is_number(left) and is_number(right)):
            return None
        if v.Formula in (kinds := (kind_of(left), kind_of(right))):
            raise DeclinedError
        if v.NumpyFraction in kinds or (
            any(map(ir.is_numpy_integer, kinds)) and not v.is_integer(left) & v.is_integer(right)
        ):
            self._require_short(*parts(left), *parts(right))
        return v.common(parts(left), parts(right))

    def less(self, left: Value, right: Value, or_equal: bool = False) -> Term:
        if type(left) is int and type(right) is int:
            return int(left < right + or_equal)
        if type(left) is v.Either or type(right) is v.Either:
            return term_of(
                self.each_way(lambda a, b: v.integer(self.less(a, b, or_equal), bool), left, right)
            )
        if crossed := self._crossed(left, right):
            a, b, sign = crossed
            sides = [
                make("not", make("lt", y, x)) if or_equal else make("lt", x, y) for x, y in ((a, b), (b, a))
            ]
            return make("ite", self.known(make("lt", 0, sign)), *sides)
        if is_number(left) != is_number(right) and float in (type(left), type(right)):  # infinite, or nan
            left, right = (0 if is_number(each) else each for each in (left, right))
        if (family := _family(left)) is _family(right) is set:
            return self.truth(self.on_sets(operator.le if or_equal else operator.lt, left, right))
        if family is _family(right) and family in (tuple, list):
            ours, theirs = self.listed(left), self.listed(right)
            truth: Term = int(len(ours) < len(theirs) + or_equal)
            for x, y in reversed(list(zip(ours, theirs, strict=False))):
                if (same := self.equal(x, y)) != 1:
                    truth = make("ite", same, truth, self.less(x, y))
            return truth
        return self.truth(self.native(operator.le if or_equal else operator.lt, left, right))

    def equal(self, left: Value, right: Value) -> Term:
        if type(left) is type(right) and type(left) in (int, str):
            return int(left == right)
        if type(left) is v.Either or type(right) is v.Either:
            return term_of(self.each_way(lambda a, b: v.integer(self.equal(a, b), bool), left, right))
        if crossed := self._crossed(left, right):
            return make("eq", *crossed[:2])
        if (family := _family(left)) is not _family(right):
            return 0
        if family is set:
            return self.truth(self.on_sets(operator.eq, left, right))
        ours, theirs = (
            self.listed(each) if family in (list, tuple) else v.members(each) for each in (left, right)
        )
        if ours is not None and theirs is not None:
            pairs = (pair for pair in zip(ours, theirs, strict=True) if pair[0] is not pair[1])
            return all_of(itertools.starmap(self.equal, pairs)) if len(ours) == len(theirs) else 0
        if family is type or ir.is_enum(family):
            return int(left is right)
        return self.truth(self.native(operator.eq, left, right))
