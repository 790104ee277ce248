"""Python's operators on numbers and tuples that may depend on the state, and tables of values."""

import itertools
import math
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.ir import Expr, Table, Term, make
from exactprob.rules.values import MISSING, Either, Value, is_integer, is_number, kind_of, parts, term_of

# No operation on these runs a user's code or changes anything.
SCALARS = frozenset([int, bool, str, bytes, float, type(None), Fraction, mpq, mpz, Decimal, range])
SETS = (set, frozenset)
_OPERATIONS: dict[Any, str] = {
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
_WIDEST_ENTRY = _HIGHEST_POWER = 8


def is_array(value: Value) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray and value.dtype.kind in "iu" and value.ndim > 0


def _is_inert(value: Value) -> bool:
    is_container = type(value) in (list, *SETS) or ir.is_tuple(type(value))
    return all(map(_is_inert, value)) if is_container else type(value) in SCALARS


def _family(value: Value) -> object:
    """Values of two families are never equal."""
    kind = kind_of(value)
    if is_number(value) or kind in (float, mpz, Decimal):
        return int
    if kind in (str, bytes, type(None), list, range, type, *SETS) or ir.is_enum(kind):
        return set if kind is frozenset else kind
    v.supported(v.members(value) is not None or ir.is_tuple(kind))
    return tuple if issubclass(kind, tuple) else kind


def _signature(value: Value) -> Any:
    """Entries of a table with one signature differ only in their numbers."""
    kind, inner = type(value), v.members(value)
    if inner is not None and (len(inner) <= _WIDEST_ENTRY or kind is not tuple):
        return kind, len(inner)
    is_uniform = is_number(value) or kind in (list, tuple) or is_array(value)
    return kind if is_uniform else (kind, value) if kind is str else id(value)


def _table(items: Sequence[Value]) -> Callable[[Term], Value]:
    """What gives the item at a place."""
    first, kind = items[0], type(items[0])
    if set(map(type, items)) == {kind} and is_integer(first):
        load = partial(make, "load", Table(map(int, items)))
        return lambda at: v.integer(load(at), kind)
    v.supported(len(signatures := list(dict.fromkeys(map(_signature, items)))) <= _MOST_KINDS_IN_A_TABLE)
    if half := set(signatures[: len(signatures) // 2]):
        which = [_signature(each) in half for each in items]
        fillers = {side: items[which.index(side)] for side in (True, False)}
        marked = list(zip(items, which, strict=True))
        sides = [_table([each if own == side else fillers[side] for each, own in marked]) for side in fillers]
        test = _table(which)
        return lambda at: Either(term_of(test(at)), sides[0](at), sides[1](at))
    if is_number(first):
        pairs: list[Any] = list(map(parts, items))
        if len(bottoms := {b for _, b in pairs}) < 100 and (shared := math.lcm(*bottoms)) < 1 << 31:
            pairs = [(a * shared // b, shared) for a, b in pairs]
        both = _table(pairs)
        return lambda at: v.ratio(kind, *map(term_of, both(at)))
    if signatures[0] is kind:
        return lambda at: v.Row(kind, items, at)
    columns = list(map(_table, zip(*(v.members(each) or () for each in items), strict=True)))
    return lambda at: v.built(kind, [each(at) for each in columns]) if columns else first


class Operators(v.Paths):
    listed: Callable[..., list[Value]]
    size: Callable[..., Term]
    on_sets: Callable[..., Value]
    on_sequences: Callable[..., Value]

    def remembered(self, container: Value, use: Hashable, make_it: Callable[[], Any]) -> Any:
        """Nothing that is read can change a container from outside, so what is made of it stays right."""
        if (id(container), use) not in self.derived:
            self.derived[id(container), use] = make_it(), container  # kept, so that its id is not reused
        return self.derived[id(container), use][0]

    def selected(self, items: Sequence[Value], at: Term) -> Value:
        """For real items, and a place that is in range."""
        self.require(int(len(items) > 0))
        return items[at] if type(at) is int else self.remembered(items, "table", lambda: _table(items))(at)

    def native(self, function: Callable[..., Any], /, *arguments: Value) -> Value:
        """For a pure function. It is tabulated over the values of the terms in its arguments."""
        terms: dict[Term, range] = {}
        given = [self.listed(each) if type(each) is v.OwnList else each for each in arguments]

        def changed(change: Callable[[Term], Term]) -> list[Value]:
            mapped = partial(v.mapped, change=change)
            return [list(map(mapped, each)) if type(each) is list else mapped(each) for each in given]

        def note(term: Term) -> Term:
            if isinstance(term, Expr) and term not in terms:
                terms[term] = self.window(term, v.WINDOW if terms else _MOST_TABULATED)
            return term

        def result(*values: int) -> Value:
            self.check_time()
            known = dict(zip(terms, values, strict=True))
            v.supported(_is_inert(real := changed(lambda term: known.get(term, term))))
            try:
                return function(*real)
            except (ArithmeticError, LookupError, TypeError, ValueError):
                return MISSING

        changed(note)
        v.supported(math.prod(map(len, terms.values())) <= _MOST_TABULATED)
        results = list(itertools.starmap(result, itertools.product(*terms.values())))
        inside = self.known(ir.all_of(ir.within(term, each.start, each.stop) for term, each in terms.items()))
        v.supported(inside == 1 or float not in map(type, results))
        self.require(inside)
        return self.present(self.selected(results, ir.coded(list(terms.values()), list(terms))))

    def present(self, value: Value) -> Value:
        self.require(int(value is not MISSING))
        return self.each_way(self.present, value) if type(value) is Either else value

    def tested(self, test: Callable[..., Term], *values: Value) -> Term:
        return term_of(self.each_way(lambda *each: v.integer(test(*each)), *values))

    def truth(self, value: Value) -> Term:
        kind = kind_of(value)
        if type(value) in SCALARS:
            return int(bool(value))
        if kind is Either or kind is v.NumpyTruth:
            return self.tested(self.truth, value) if kind is Either else term_of(value)
        v.supported(kind is not v.Formula and kind.__name__ != "ndarray")
        if is_number(value):
            return make("not", make("eq", parts(value)[0], 0))
        is_sized = any({"__bool__", "__len__"} & vars(each).keys() for each in kind.__mro__)
        return make("lt", 0, self.size(value)) if is_sized or issubclass(kind, v.Symbolic) else 1

    def unary(self, function: Callable[[Any], Any], value: Value) -> Value:
        if type(value) is Either:
            return self.each_way(self.unary, function, value)
        if not (is_integer(value) if function is operator.invert else is_number(value)):
            return self.native(function, value)
        start = -1 if function is operator.invert else 0
        return self.binary(operator.add if function is operator.pos else operator.sub, start, value)

    def binary(self, function: Any, left: Value, right: Value) -> Value:
        op = _OPERATIONS.get(function, "")
        if type(left) is Either or type(right) is Either:
            return self.each_way(self.binary, function, left, right)
        if is_integer(left) and is_integer(right):
            if op and (op != "pow" or ir.limits(term_of(right))[1] >= 0):
                return self._integral(op, left, right)
        elif is_number(left) and is_number(right):
            if op in ("add", "sub", "mul", ""):
                return self.rational(op, left, right)
            if op == "pow" and type(right) is int and 0 < right <= _HIGHEST_POWER:
                return reduce(partial(self.rational, "mul"), [left] * right)
        if kind_of(left) in SETS and kind_of(right) in SETS:
            return self.on_sets(function, left, right)
        if op == "mul" and is_integer(left) and not is_number(right):
            left, right = right, left
        is_sequence = issubclass(kind_of(left), (list, tuple))
        return self.on_sequences(op, left, right) if is_sequence else self.native(function, left, right)

    def _integral(self, op: str, left: Value, right: Value) -> Value:
        a, b, kinds = term_of(left), term_of(right), {kind_of(left), kind_of(right)}
        if op in ("div", "mod", "pow", "shl", "shr"):
            self.require(make("not", make("eq" if op in ("div", "mod") else "lt", b, 0)))
        if kinds == {bool} and op.startswith("bit"):
            return v.integer(make("not", make("eq", a, b)) if op == "bitxor" else make(op[3:], a, b), bool)
        is_product = op == "pow" and type(b) is int and b <= _HIGHEST_POWER
        result = ir.folded("mul", [a] * self.pin(b), 1) if is_product else make(op, a, b)
        if not (kinds := kinds - {int, bool}):
            return v.integer(result)
        numpy = sys.modules["numpy"]
        width = numpy.iinfo(kind := numpy.result_type(*kinds).type)  # NumPy wraps around, or raises
        self.require(
            ir.all_of(ir.within(each, int(width.min), int(width.max) + 1) for each in (a, b, result))
        )
        return v.Int(result, kind)

    def rational(self, op: str, left: Value, right: Value, kind: Any = Fraction) -> Value:
        """With no `op`, the quotient."""
        (a, b), (c, d), kinds = parts(left), parts(right), {kind, kind_of(left), kind_of(right)}
        kind = next(each for each in (v.Formula, mpq, v.NumpyFraction, Fraction) if each in kinds)
        if narrow := {each.__name__ for each in kinds if ir.is_numpy_integer(each)}:
            v.supported(narrow == {"int64"} and kind in (Fraction, v.NumpyFraction))
            kind = v.NumpyFraction
        if kind is v.NumpyFraction:
            self.require(ir.all_of(ir.within(each, -(1 << 31) + 1, 1 << 31) for each in (a, b, c, d)))
        if op in ("add", "sub"):
            a, c, b = v.common((a, b), (c, d))
            return v.ratio(kind, make(op, a, c), b)
        self.require(1 if op else make("not", make("eq", c, 0)))
        return v.ratio(kind, make("mul", a, c if op else d), make("mul", b, d if op else c))

    def _crossed(self, left: Value, right: Value) -> tuple[Term, Term, Term] | None:
        """Two numbers over one denominator. Python compares a float exactly."""
        pair = [Fraction(x) if type(x) is float and math.isfinite(x) else x for x in (left, right)]
        if not all(map(is_number, pair)):
            return None
        v.supported(all(map(is_integer, pair)) or {int, bool, Fraction, mpq}.issuperset(map(kind_of, pair)))
        return v.common(*map(parts, pair))

    def less(self, left: Value, right: Value, or_equal: bool = False) -> Term:
        if type(left) is Either or type(right) is Either:
            return self.tested(self.less, left, right, or_equal)
        if crossed := self._crossed(left, right):
            a, b, sign = crossed
            a, b = (b, a) if or_equal else (a, b)
            is_less = make("ite", self.known(make("lt", 0, sign)), make("lt", a, b), make("lt", b, a))
            return make("not", is_less) if or_equal else is_less
        if (family := _family(left)) is _family(right) and family in (tuple, list):
            ours, theirs = self.listed(left), self.listed(right)
            truth: Term = int(len(ours) < len(theirs) + or_equal)
            for x, y in reversed(list(zip(ours, theirs, strict=False))):
                if (same := self.equal(x, y)) != 1:
                    truth = make("ite", same, truth, self.less(x, y))
            return truth
        compare = self.on_sets if family is _family(right) is set else self.native
        return self.truth(compare(operator.le if or_equal else operator.lt, left, right))

    def equal(self, left: Value, right: Value) -> Term:
        if type(left) is type(right) and type(left) in (int, str):
            return int(left == right)
        if type(left) is Either or type(right) is Either:
            return self.tested(self.equal, left, right)
        if crossed := self._crossed(left, right):
            return make("eq", *crossed[:2])
        if (family := _family(left)) is not _family(right) or family is type or ir.is_enum(family):
            return int(left is right)
        ours, theirs = map(self.listed if family in (list, tuple) else v.members, (left, right))
        if ours is None or theirs is None:
            return self.truth((self.on_sets if family is set else self.native)(operator.eq, left, right))
        pairs = (pair for pair in zip(ours, theirs, strict=True) if pair[0] is not pair[1])
        return ir.all_of(itertools.starmap(self.equal, pairs)) if len(ours) == len(theirs) else 0
