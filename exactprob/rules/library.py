"""The operators, functions and methods that rules may use. All others are declined.

Many are written in plain Python, which the interpreter reads in place of the built-in ones.
"""

import dataclasses
import itertools
import math
import operator
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from types import FunctionType
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.model.moves import Between, weighted
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import LONGEST, SETS, Containers, is_indexed, is_mapping
from exactprob.rules.ir import DeclinedError, Expr, Term, make
from exactprob.rules.values import MISSING, Either, Value, integer, is_integer, is_number, kind_of, term_of

# No operation on these runs a user's code or changes anything.
SCALARS = frozenset([int, bool, str, bytes, float, type(None), Fraction, mpq, mpz, Decimal, range])
_PURE = (str, repr, float, round, ord, chr, bin, pow, math.comb, math.factorial, math.floor, math.ceil)
_COMBINING = (itertools.combinations, itertools.combinations_with_replacement, itertools.permutations)
# The IR's names, where they are not those of `operator`.
_OPERATIONS = {"truediv": "", "floordiv": "div", "lshift": "shl", "rshift": "shr"}
_OPERATIONS |= {"and_": "bitand", "or_": "bitor", "xor": "bitxor"}
_MOST_TABULATED = 4096
_HIGHEST_POWER = 8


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
    v.supported(ir.members(value) is not None or ir.is_tuple(kind))
    return tuple if issubclass(kind, tuple) else kind


def _enumerate(items: Value, /, start: int = 0) -> Value:
    def numbered(rest: Value, place: int) -> Value:
        for each in rest:
            yield place, each
            place += 1

    v.supported(type(start) is int)
    if is_indexed(items):  # so that a wide loop stays a loop
        return ((start + place, items[place]) for place in range(len(items)))
    return numbered(iter(items), start)


def _zip(*rows: Value, strict: bool = False) -> Value:
    def zipped() -> Value:
        sizes = [len(each) for each in rows]
        for place in range(min(sizes, default=0)):
            yield tuple(row[place] for row in rows)
        if sizes != [len(each) for each in rows] or (strict and min(sizes) < max(sizes)):
            raise ValueError

    v.supported(all(is_indexed(each) or type(each) is list for each in rows))
    return zipped()


def _reversed(items: Value, /) -> Value:
    v.supported(is_indexed(items) or type(items) is list)
    return (items[place] for place in range(len(items) - 1, -1, -1))


def _extreme(is_most: bool, items: Value, key: Value = None, default: Value = MISSING) -> Value:
    best = None
    for each in items:
        rank = each if key is None else key(each)
        if best is None or (rank > best[0] if is_most else rank < best[0]):
            best = rank, each
    return default if best is None else best[1]


def _sorted(items: tuple[Value, ...], key: Value = None, reverse: bool = False) -> Value:
    v.supported(isinstance(reverse, int))
    rows = [(each if key is None else key(each), each) for each in items]
    ranks = (part for rank, _ in rows for part in (rank if isinstance(rank, tuple) else (rank,)))
    v.supported(not any(type(each) in SETS for each in ranks))  # their order is partial
    for at in (at for last in range(len(rows)) for at in range(last, 0, -1)):
        if rows[at - 1][0] < rows[at][0] if reverse else rows[at][0] < rows[at - 1][0]:
            rows[at - 1], rows[at] = rows[at], rows[at - 1]
    return [each for _, each in rows]


def _prod(items: Value, /, *, start: Value = 1) -> Value:
    for each in items:
        start = start * each
    return start


class _Sequence:
    def count(self: Value, wanted: Value, /) -> Value:
        return sum(each == wanted for each in self)

    def index(self: Value, wanted: Value, /) -> Value:
        return next(place for place, each in enumerate(self) if each == wanted)

    def remove(self: Value, wanted: Value, /) -> None:
        self.pop(self.index(wanted))

    def sort(self: Value, *, key: Value = None, reverse: bool = False) -> None:
        self[:] = sorted(self, key=key, reverse=reverse)


class _Set:
    def union(self: Value, other: Value, /) -> Value:
        return self | set(other)

    def intersection(self: Value, other: Value, /) -> Value:
        return self & set(other)

    def difference(self: Value, other: Value, /) -> Value:
        return self - set(other)

    def discard(self: Value, key: Value, /) -> None:
        self -= {key}

    def remove(self: Value, key: Value, /) -> None:
        if key not in self:
            raise KeyError
        self -= {key}


_READ_IN_PLACE: dict[Any, Callable[..., Value]] = {
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    math.prod: _prod,
    all: lambda items, /: not any(not each for each in items),
    divmod: lambda a, b, /: (a // b, a % b),
    filter: lambda test, items, /: (each for each in items if (each if test is None else test(each))),
    itertools.chain: lambda *rows: (each for row in rows for each in row),
    map: lambda function, items, /: (function(each) for each in items),
}


class Library(Containers):
    def __init__(self) -> None:
        super().__init__()
        named = (abs, Between, Counter, defaultdict, int, list, next, itertools.product, range, sorted, sum)
        self.meanings: dict[Any, Callable[..., Value]] = {
            **{each: getattr(self, f"_{each.__name__.lower()}") for each in (*named, type, weighted)},
            **{each: partial(self.call, meaning) for each, meaning in _READ_IN_PLACE.items()},
            **{each: each for each in (v.supported, is_indexed)},
            **{each: partial(self.native, each) for each in _PURE},
            **{each: partial(self._combining, each) for each in _COMBINING},
            **{each: partial(self._fraction, each) for each in (Fraction, mpq)},
            **{each: partial(self._extreme, each) for each in (min, max)},
            **{each: partial(self.new_set, each) for each in SETS},
            any: lambda items, /: integer(self.some(items, self.truth), bool),
            bool: lambda value=False, /: integer(self.truth(value), bool),
            dataclasses.replace: partial(self._replaced, "__dataclass_fields__"),
            dict: self.new_dict,
            isinstance: self.is_instance,
            iter: self.iterator,
            len: lambda items, /: integer(self.size(items)),
            math.gcd: lambda *numbers: integer(ir.folded("gcd", map(v.whole, numbers), 0)),
            math.isqrt: partial(self._of_integer, "isqrt"),
            tuple: lambda items=(), /: tuple(self.listed(items)),
        }
        self.meanings = {id(function): meaning for function, meaning in self.meanings.items()}

    # Operators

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

    def truth(self, value: Value) -> Term:
        kind = kind_of(value)
        if type(value) in SCALARS:
            return int(bool(value))
        if kind is Either or kind is v.NumpyTruth:
            return self.tested(self.truth, value) if kind is Either else term_of(value)
        v.supported(kind is not v.Formula and kind.__name__ != "ndarray")
        if is_number(value):
            return make("not", make("eq", v.parts(value)[0], 0))
        is_sized = any({"__bool__", "__len__"} & vars(each).keys() for each in kind.__mro__)
        return make("lt", 0, self.size(value)) if is_sized or issubclass(kind, v.Symbolic) else 1

    def unary(self, function: Callable[[Any], Any], value: Value) -> Value:
        if not (is_integer(value) if function is operator.invert else is_number(value)):
            return self.native(function, value)
        start = -1 if function is operator.invert else 0
        return self.binary(operator.add if function is operator.pos else operator.sub, start, value)

    def binary(self, function: Any, left: Value, right: Value) -> Value:
        op = _OPERATIONS.get(function.__name__, function.__name__)
        if type(left) is type(right) is int and op in ("add", "sub", "mul"):
            return function(left, right)
        if type(left) is Either or type(right) is Either:
            return self.each_way(self.binary, function, left, right)
        if is_integer(left) and is_integer(right):
            if op and (op != "pow" or ir.limits(term_of(right))[1] >= 0):
                return self._integral(op, left, right)
        elif is_number(left) and is_number(right):
            if op in ("add", "sub", "mul", ""):
                return self._rational(op, left, right)
            if op == "pow" and type(right) is int and 0 < right <= _HIGHEST_POWER:
                return reduce(partial(self._rational, "mul"), [left] * right)
        if kind_of(left) in SETS and kind_of(right) in SETS:
            return self.on_sets(function, left, right)
        if op == "mul" and is_integer(left) and not is_number(right):
            left, right = right, left
        is_sequence = issubclass(kind_of(left), (list, tuple))
        return self._on_sequences(op, left, right) if is_sequence else self.native(function, left, right)

    def _on_sequences(self, op: str, left: Value, right: Value) -> Value:
        is_list = kind_of(left) is list
        if op == "mul" and kind_of(right) in (int, bool):
            if (times := self.pin(term_of(right))) * len(items := self.listed(left)) <= LONGEST:
                return self.new_list(items * times) if is_list else tuple(items) * times
        elif op == "add" and (kind_of(right) is list if is_list else ir.is_tuple(kind_of(right))):
            self.extend(joined := self.collected(left), right)
            return joined if is_list else tuple(self.listed(joined))
        raise DeclinedError

    def _integral(self, op: str, left: Value, right: Value) -> Value:
        a, b, kinds = term_of(left), term_of(right), {kind_of(left), kind_of(right)}
        if op in ("div", "mod", "pow", "shl", "shr"):
            self.require(make("not", make("eq" if op in ("div", "mod") else "lt", b, 0)))
        if kinds == {bool} and op.startswith("bit"):
            return integer(make("not", make("eq", a, b)) if op == "bitxor" else make(op[3:], a, b), bool)
        is_product = op == "pow" and type(b) is int and b <= _HIGHEST_POWER
        result = ir.folded("mul", [a] * self.pin(b), 1) if is_product else make(op, a, b)
        if not (kinds := kinds - {int, bool}):
            return integer(result)
        numpy = sys.modules["numpy"]
        width = numpy.iinfo(kind := numpy.result_type(*kinds).type)  # NumPy wraps around, or raises
        self.require(
            ir.all_of(ir.within(each, int(width.min), int(width.max) + 1) for each in (a, b, result))
        )
        return v.Int(result, kind)

    def _rational(self, op: str, left: Value, right: Value, kind: Any = Fraction) -> Value:
        """With no `op`, the quotient."""
        (a, b), (c, d), kinds = v.parts(left), v.parts(right), {kind, kind_of(left), kind_of(right)}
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
        return v.common(*map(v.parts, pair))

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
        ours, theirs = map(self.listed if family in (list, tuple) else ir.members, (left, right))
        if ours is None or theirs is None:
            return self.truth((self.on_sets if family is set else self.native)(operator.eq, left, right))
        pairs = (pair for pair in zip(ours, theirs, strict=True) if pair[0] is not pair[1])
        return ir.all_of(itertools.starmap(self.equal, pairs)) if len(ours) == len(theirs) else 0

    # Functions

    def _list(self, items: Value = (), /) -> v.OwnList:
        return self.collected(items)

    def _counter(self, items: Value = (), /) -> v.OwnDict:
        own = v.OwnDict(Counter, self.new_list())
        if is_mapping(items):
            self.update(own, items)
        else:
            self.each(items, lambda key: self.add_to(own, key, 1))
        return own

    def _defaultdict(self, factory: Value, /) -> v.OwnDict:
        v.supported(callable(factory) or kind_of(factory) is FunctionType)
        return v.OwnDict(defaultdict, self.new_list(), factory)

    def _product(self, *pools: Value, repeat: Value = 1) -> v.Stream:
        pools = tuple(each if is_indexed(each) else tuple(self.listed(each)) for each in pools)
        self.require(int((times := self.pin(v.whole(repeat))) >= 0))
        pools *= times

        def run(give: v.Consume, _: bool, chosen: tuple[Value, ...] = ()) -> None:
            if len(chosen) == len(pools):
                give(chosen)
            else:
                self.each(pools[len(chosen)], lambda each: run(give, False, (*chosen, each)))

        return v.Stream(run, self.mark())

    def _combining(self, function: Any, items: Value, /, *sizes: Value) -> v.Stream:
        found = function(self.listed(items), *(self.pin(v.whole(each)) for each in sizes))
        return v.Stream(lambda give, _: self.push(found, give), self.mark())

    def _next(self, items: Value, default: Value = MISSING, /) -> Value:
        def first(end: v.Mark) -> Value:
            self.each(items, partial(self.leave, end))
            return default

        v.supported(type(items) is v.Stream and items.source is None)
        return self.present(self.block(first))

    def _sum(self, items: Value, /, start: Value = 0) -> Value:
        if type(items) in (list, tuple) and set(map(type, [*items, start])) <= {int, Fraction, mpq}:
            return sum(items, start)
        v.supported(is_number(start))
        for each in self.drained(items, lambda each: each):
            start = self.added(start, each)
        return start

    def added(self, start: Value, part: v.Part) -> Value:
        """The start, plus the number wherever it is there."""
        if type(value := part.value) is Either:
            for truth, side in ((value.truth, value.first), (make("not", value.truth), value.second)):
                start = self.added(start, v.Part(make("and", part.guard, truth), part.loops, side))
            return start
        self.unroll(() if is_number(value) else part.loops)
        v.supported(is_number(value))  # Python adds floats with more care than by `+`
        if part.loops:
            (top, bottom), kind = v.parts(value), kind_of(value)
            is_fixed = kind in (int, bool, Fraction, mpq)
            self.unroll([e for e in part.loops if not is_fixed or e.index in getattr(bottom, "leaves", ())])
            top = v.total("sum", part.loops, make("ite", part.guard, top, 0))
            value = integer(top) if kind in (int, bool) else v.ratio(kind, top, bottom)
            if kind_of(start) is kind_of(value) and type(bottom) is int:
                return self.binary(operator.add, start, value)
        is_there = v.total("any", part.loops, part.guard)
        return self.branch(is_there, lambda: self.binary(operator.add, start, value), lambda: start)

    def _extreme(self, function: Any, /, *arguments: Value, **options: Value) -> Value:
        items = arguments[0] if len(arguments) == 1 else arguments
        self.require(int(len(arguments) == 1 or "default" not in options))
        if type(items) in (tuple, list, v.OwnList) and set(map(kind_of, items)) == {int} and not options:
            self.reading(items)
            return integer(ir.folded(function.__name__, map(term_of, items), term_of(items[0])))
        items = self._sorted(items) if kind_of(items) in SETS and "key" not in options else items
        return self.call(_extreme, function is max, items, **options)

    def _sorted(self, items: Value, /, **options: Value) -> Value:
        is_set = kind_of(items) in SETS and "key" not in options
        if type(items) is v.Bits and not options:
            return self.collected(items, True)
        items = self.collected(items, True) if is_set else items
        return self.call(_sorted, tuple(self.listed(items)), **options)

    def _of_integer(self, op: str, number: Value, /) -> Value:
        self.require(make("lt", -1, v.whole(number)) if op == "isqrt" else 1)
        return integer(make(op, term_of(number)))

    def _abs(self, value: Value, /) -> Value:
        ends = [self.binary(function, 0, value) for function in (operator.sub, operator.add)]
        if kind_of(ends[0]) is int:
            return integer(make("max", *map(term_of, ends)))
        return v.merge(self.less(value, 0), *ends)

    def _between(self, low: Value, high: Value) -> Value:
        self.require(int(bool not in (kind_of(low), kind_of(high))))
        return ir.built(Between, [integer(v.whole(each)) for each in (low, high)])

    def _range(self, *ends: Value) -> Value:
        start, stop, stride = (*map(v.whole, ends if len(ends) > 1 else (0, *ends)), 1)[:3]
        self.require(int((step := self.pin(stride)) != 0 and len(ends) < 4))
        if type(start) is int and type(stop) is int:
            return range(start, stop, step)
        return v.Span(range, start, stop, step)

    def _int(self, value: Value = 0, /, *base: Value) -> Value:
        if base or not (is_number(value) or type(value) is v.NumpyTruth):
            return self.native(int, value, *base)
        if type(value) is v.NumpyTruth or is_integer(value):
            return integer(term_of(value))
        top, bottom = v.parts(value)
        rounded_up = make("sub", 0, make("div", make("sub", 0, top), bottom))
        return integer(make("ite", self.less(value, 0), rounded_up, make("div", top, bottom)))

    def _fraction(self, kind: type, /, *arguments: Value) -> Value:
        if not 0 < len(arguments) < 3 or not all(map(is_number, arguments)):
            return self.native(kind, *arguments)
        v.supported(v.Formula not in map(kind_of, arguments))
        found = self._rational("", arguments[0], arguments[1] if arguments[1:] else 1, kind)
        return v.ratio(kind, *v.parts(found)) if kind_of(found) is mpq else found

    def _type(self, value: Value, /) -> Any:
        v.supported(not issubclass(kind := kind_of(value), v.Symbolic))
        return kind

    def is_instance(self, value: Value, kinds: Value, /) -> bool:
        if type(kinds) is tuple:
            return any(self.is_instance(value, each) for each in kinds)
        kind = self._type(value)
        is_known = kind in SCALARS or kind in (list, dict, *SETS) or ir.members(value) is not None
        v.supported(is_known or ir.is_enum(kind) or ir.is_numpy_integer(kind))
        v.supported(type(kinds) is type or kinds is Fraction or ir.is_enum(kinds))
        return issubclass(kind, kinds)

    def _replaced(self, listing: str, record: Value, /, **changes: Value) -> Value:
        kind, old = kind_of(record), ir.members(record) or ()
        self.require(int(changes.keys() <= set(names := getattr(kind, listing))))
        return ir.built(kind, [changes.get(*pair) for pair in zip(names, old, strict=True)])

    def _weighted(self, outcomes: Value) -> v.OwnDict:
        own = outcomes if type(outcomes) is v.OwnDict and is_mapping(outcomes) else self._counter(outcomes)
        self.reading(own)
        total = 0
        for each in (*own.entries, *own.pending.values()):
            total = self.added(total, v.Part(each.guard, each.loops, each.value[1]))
            self.inside(each, lambda pair: self.require(make("not", self.less(pair[1], 0))))
        self.require(self.truth(total))

        def share(weight: Value, total: Value) -> Value:
            return v.ratio(mpq, *v.common(v.parts(weight), v.parts(total))[:2])

        def shared(part: v.Part) -> v.Part:
            return v.Part(part.guard, part.loops, (part.value[0], self.each_way(share, part.value[1], total)))

        pending = {key: shared(each) for key, each in own.pending.items()}
        return v.OwnDict(dict, self.new_list(map(shared, own.entries)), pending=pending)

    # Methods

    def method(self, owner: Value, name: str, /, *arguments: Value, **keywords: Value) -> Value:
        kind, methods = kind_of(owner), dict[str, Any]()
        if kind is str:
            given = (self.collected(each) if type(each) is v.Stream else each for each in arguments)
            return self.native(getattr(str, name), owner, *given, **keywords)
        if is_mapping(owner):
            methods = {"items": tuple, "keys": operator.itemgetter(0), "values": operator.itemgetter(1)}
            methods = {each: partial(self._view, pick) for each, pick in methods.items()} | {"get": self._get}
            methods |= {"update": self.update, "copy": self.new_dict} if kind is dict else {}
        elif kind in SETS:
            methods = {"add": self.add_member}
        elif kind is list or ir.is_tuple(kind):
            methods = {"append": self.append, "extend": self.extend, "copy": self._list}
            methods |= {"pop": self._pop, "_replace": partial(self._replaced, "_fields")}
        elif kind is int:
            methods = {op: partial(self._of_integer, op) for op in ("bit_count", "bit_length")}
        written = vars(_Set if kind in SETS else _Sequence if "pop" in methods else object)
        v.supported(hasattr(kind, name) and (name in methods or name in written))
        return (methods.get(name) or partial(self.call, written[name]))(owner, *arguments, **keywords)

    def _view(self, pick: v.Consume, own: Value) -> v.Stream:
        return v.Stream(lambda give, _: self.each(self.pairs(own), lambda e: give(pick(e))), self.mark(), own)

    def _get(self, mapping: Value, key: Value, default: Value = None, /) -> Value:
        return self.each_way(lambda each: default if each is MISSING else each, self.get(mapping, key))

    def _pop(self, own: Value, place: Value = -1, /) -> Value:
        at = self.pin(self.place_in(self.plain(own), place))
        return own.pop(at)
