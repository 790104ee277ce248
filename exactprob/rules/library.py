"""The functions and methods that rules may call. All others are declined.

Most are written in plain Python, which the interpreter reads in place of the built-in ones.
"""

import dataclasses
import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from gmpy2 import mpq

from exactprob.model.moves import Between, weighted
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import Containers, is_indexed, is_mapping
from exactprob.rules.ir import make
from exactprob.rules.operators import SCALARS, SETS
from exactprob.rules.values import (
    MISSING,
    Consume,
    OwnDict,
    Part,
    Value,
    integer,
    kind_of,
    supported,
    term_of,
)

_PURE = (str, repr, float, round, ord, chr, bin, pow, math.comb, math.factorial, math.floor, math.ceil)
_COMBINING = (itertools.combinations, itertools.combinations_with_replacement, itertools.permutations)


def _enumerate(items: Value, start: int = 0) -> Value:
    supported(type(start) is int)
    if is_indexed(items):  # so that a wide loop stays a loop
        yield from ((start + place, items[place]) for place in range(len(items)))
    else:
        for each in items:
            yield start, each
            start += 1


def _zip(*rows: Value, strict: bool = False) -> Value:
    supported(all(is_indexed(each) or type(each) is list for each in rows))
    sizes = [len(each) for each in rows]
    for place in range(min(sizes, default=0)):
        yield tuple(row[place] for row in rows)
    if sizes != [len(each) for each in rows] or (strict and min(sizes) < max(sizes)):
        raise ValueError


def _reversed(items: Value, /) -> Value:
    supported(is_indexed(items) or type(items) is list)
    return (items[place] for place in range(len(items) - 1, -1, -1))


def _extreme(is_most: bool, items: Value, key: Value = None, default: Value = MISSING) -> Value:
    best = None
    for each in items:
        rank = each if key is None else key(each)
        if best is None or (rank > best[0] if is_most else rank < best[0]):
            best = rank, each
    return default if best is None else best[1]


def _sorted(items: tuple[Value, ...], key: Value = None, reverse: bool = False) -> Value:
    rows = [(each if key is None else key(each), each) for each in items]
    ranks = (part for rank, _ in rows for part in (rank if isinstance(rank, tuple) else (rank,)))
    supported(not any(type(each) in SETS for each in ranks))  # their order is partial
    for at in (at for last in range(len(rows)) for at in range(last, 0, -1)):
        if rows[at - 1][0] < rows[at][0] if reverse else rows[at][0] < rows[at - 1][0]:
            rows[at - 1], rows[at] = rows[at], rows[at - 1]
    return [each for _, each in rows]


def _prod(items: Value, /, *, start: Value = 1) -> Value:
    for each in items:
        start = start * each
    return start


def _counter(items: Value, counts: Value) -> Value:
    for key in items:
        if is_mapping(items):
            counts[key] = items[key]
        else:
            counts[key] += 1
    return counts


class _Sequence:
    def count(self: Value, wanted: Value, /) -> Value:
        return sum(each == wanted for each in self)

    def index(self: Value, wanted: Value, /) -> Value:
        return next(place for place, each in enumerate(self) if each == wanted)

    def remove(self: Value, wanted: Value, /) -> None:
        self.pop(self.index(wanted))

    def insert(self: Value, place: int, value: Value, /) -> None:
        self[place:place] = [value]

    def reverse(self: Value) -> None:
        self[:] = self[::-1]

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
    divmod: lambda a, b, /: (a // b, a % b),
    filter: lambda test, items, /: (each for each in items if (each if test is None else test(each))),
    itertools.chain: lambda *rows: (each for row in rows for each in row),
    map: lambda function, items, /: (function(each) for each in items),
}


class Library(Containers):
    def __init__(self) -> None:
        super().__init__()
        self.meanings: dict[Any, Callable[..., Value]] = {
            **{each: partial(self.call, meaning) for each, meaning in _READ_IN_PLACE.items()},
            **{each: each for each in (supported, is_indexed, is_mapping)},
            **{each: partial(self.native, each) for each in _PURE},
            **{each: partial(self._combining, each) for each in _COMBINING},
            **{each: partial(self._fraction, each) for each in (Fraction, mpq)},
            **{each: partial(self._extreme, each) for each in (min, max)},
            **{each: partial(self.new_set, each) for each in SETS},
            **{each: partial(self._on_integers, each.__name__) for each in (math.gcd, math.isqrt)},
            Between: self._between,
            weighted: self._weighted,
            abs: self._absolute,
            all: self._all,
            any: lambda items: integer(self.some(items, self.truth), bool),
            bool: lambda value=False: integer(self.truth(value), bool),
            Counter: lambda items=(): self.call(_counter, items, OwnDict(Counter, self.new_list())),
            dataclasses.replace: partial(self._replaced, "__dataclass_fields__"),
            defaultdict: lambda factory: OwnDict(defaultdict, self.new_list(), factory),
            dict: self.new_dict,
            int: self._integer,
            isinstance: self.is_instance,
            itertools.product: self._product,
            len: lambda items: integer(self.size(items)),
            list: lambda items=(): self.collected(items),
            next: self._next,
            range: self._range,
            sorted: self._sorted,
            sum: self._sum,
            tuple: lambda items=(): tuple(self.listed(items)),
            type: self._type,
        }
        self.meanings = {id(function): meaning for function, meaning in self.meanings.items()}

    def _product(self, *pools: Value, repeat: Value = 1) -> v.Stream:
        pools = tuple(each if is_indexed(each) else tuple(self.listed(each)) for each in pools)
        self.require(int((times := self.pin(v.whole(repeat))) >= 0))
        pools *= times

        def run(give: Consume, _: bool, chosen: tuple[Value, ...] = ()) -> None:
            if len(chosen) == len(pools):
                give(chosen)
            else:
                self.each(pools[len(chosen)], lambda each: run(give, False, (*chosen, each)))

        return v.Stream(run, self.birth())

    def _combining(self, function: Any, items: Value, *sizes: Value) -> v.Stream:
        found = function(self.listed(items), *(self.pin(v.whole(each)) for each in sizes))
        return v.Stream(lambda give, _: self.push(found, give), self.birth())

    def _next(self, items: Value, default: Value = MISSING) -> Value:
        supported(type(items) is v.Stream and items.source is None)
        end = self.exit()
        self.attempt(self.each, items, partial(self.leave, end))
        self.jump(end, default)
        return self.present(self.arrive(end))

    def _all(self, items: Value) -> Value:
        return integer(make("not", self.some(items, lambda each: make("not", self.truth(each)))), bool)

    def _sum(self, items: Value, start: Value = 0) -> Value:
        if type(items) in (list, tuple) and set(map(type, [*items, start])) <= {int, Fraction, mpq}:
            return sum(items, start)
        supported(v.is_number(start))
        for each in self.drained(items, lambda each: each):
            start = self.added(start, each)
        return start

    def added(self, start: Value, part: Part) -> Value:
        """The start, plus the number wherever it is there."""
        if type(value := part.value) is v.Either:
            for truth, side in ((value.truth, value.first), (make("not", value.truth), value.second)):
                start = self.added(start, Part(make("and", part.guard, truth), part.loops, side))
            return start
        self.unroll(() if v.is_number(value) else part.loops)
        supported(v.is_number(value))  # Python adds floats with more care than by `+`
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

    def _sorted(self, items: Value, **options: Value) -> Value:
        is_set = kind_of(items) in SETS and "key" not in options
        if type(items) is v.Bits and not options:
            return self.collected(items, True)
        items = self.collected(items, True) if is_set else items
        return self.call(_sorted, tuple(self.listed(items)), **options)

    def _on_integers(self, op: str, *arguments: Value) -> Value:
        terms = list(map(v.whole, arguments))
        self.require(make("lt", -1, terms[0]) if op == "isqrt" else 1)
        return integer(ir.folded(op, terms, 0) if op == "gcd" else make(op, *terms))

    def _absolute(self, value: Value) -> Value:
        ends = [self.binary(function, 0, value) for function in (operator.sub, operator.add)]
        if kind_of(ends[0]) is int:
            return integer(make("max", *map(term_of, ends)))
        return v.merge(self.less(value, 0), *ends)

    def _between(self, low: Value, high: Value) -> v.Span:
        self.require(int(bool not in (kind_of(low), kind_of(high))))
        return v.Span(Between, v.whole(low), make("add", v.whole(high), 1))

    def _range(self, *ends: Value) -> Value:
        start, stop, stride = (*map(v.whole, ends if len(ends) > 1 else (0, *ends)), 1)[:3]
        self.require(int((step := self.pin(stride)) != 0 and len(ends) < 4))
        if type(start) is int and type(stop) is int:
            return range(start, stop, step)
        return v.Span(range, start, stop, step)

    def _integer(self, value: Value = 0, *base: Value) -> Value:
        if base or not (v.is_number(value) or type(value) is v.NumpyTruth):
            return self.native(int, value, *base)
        if type(value) is v.NumpyTruth or v.is_integer(value):
            return integer(term_of(value))
        top, bottom = v.parts(value)
        rounded_up = make("sub", 0, make("div", make("sub", 0, top), bottom))
        return integer(make("ite", self.less(value, 0), rounded_up, make("div", top, bottom)))

    def _fraction(self, kind: type, /, *arguments: Value) -> Value:
        if not 0 < len(arguments) < 3 or not all(map(v.is_number, arguments)):
            return self.native(kind, *arguments)
        supported(v.Formula not in map(kind_of, arguments))
        found = self.rational("", arguments[0], arguments[1] if arguments[1:] else 1, kind)
        return v.ratio(kind, *v.parts(found)) if kind_of(found) is mpq else found

    def _type(self, value: Value) -> Any:
        supported(not issubclass(kind := kind_of(value), v.Symbolic))
        return kind

    def is_instance(self, value: Value, kinds: Value) -> bool:
        if type(kinds) is tuple:
            return any(self.is_instance(value, each) for each in kinds)
        kind = self._type(value)
        is_known = kind in SCALARS or kind in (list, dict, *SETS) or v.members(value) is not None
        supported(is_known or ir.is_enum(kind) or ir.is_numpy_integer(kind))
        supported(type(kinds) is type or kinds is Fraction or ir.is_enum(kinds))
        return issubclass(kind, kinds)

    def _replaced(self, listing: str, record: Value, /, **changes: Value) -> Value:
        kind, old = kind_of(record), v.members(record) or ()
        self.require(int(changes.keys() <= set(names := getattr(kind, listing))))
        return v.built(kind, [changes.get(*pair) for pair in zip(names, old, strict=True)])

    def _weighted(self, outcomes: Value) -> OwnDict:
        own = outcomes
        if not is_mapping(own) or type(own) is not OwnDict:
            own = self.new_dict(own) if is_mapping(own) else self.call(Counter, own)
        self.reading(own)
        weights, whole = list(self.entries(own) if own.entries else own.pending.values()), 0
        for each in weights:
            whole = self.added(whole, Part(each.guard, each.loops, each.value[1]))
            self.inside(each, lambda pair: self.require(make("not", self.less(pair[1], 0))))
        self.require(self.truth(whole))

        def share(weight: Value, whole: Value) -> Value:
            return v.ratio(mpq, *v.common(v.parts(weight), v.parts(whole))[:2])

        pairs = [(each.value[0], self.each_way(share, each.value[1], whole)) for each in weights]
        shares = [Part(each.guard, each.loops, pair) for each, pair in zip(weights, pairs, strict=True)]
        if own.entries:
            return OwnDict(dict, self.new_list(shares))
        return OwnDict(dict, self.new_list(), pending=dict(zip(own.pending, shares, strict=True)))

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
            methods = {"append": self.append, "extend": self.extend, "copy": self.collected}
            methods |= {"pop": self._pop, "_replace": partial(self._replaced, "_fields")}
        elif kind is int:
            methods = {op: partial(self._on_integers, op) for op in ("bit_count", "bit_length")}
        written = vars(_Set if kind in SETS else _Sequence if "pop" in methods else object)
        supported(hasattr(kind, name) and (name in methods or name in written))
        return (methods.get(name) or partial(self.call, written[name]))(owner, *arguments, **keywords)

    def _view(self, pick: Consume, own: Value) -> v.Stream:
        return v.Stream(lambda give, _: self.each_pair(own, lambda e: give(pick(e))), self.birth(), own)

    def _get(self, mapping: Value, key: Value, default: Value = None, /) -> Value:
        return self.each_way(lambda each: default if each is MISSING else each, self.get(mapping, key))

    def _pop(self, own: Value, place: Value = -1, /) -> Value:
        at = self.pin(self.place_in(self.plain(own), place))
        return own.pop(at)
