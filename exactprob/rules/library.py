"""The functions and methods that rules may call. All others are declined."""

import dataclasses
import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.model.moves import Between, weighted
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import Containers, is_indexed, is_mapping, is_real
from exactprob.rules.ir import INFINITY, DeclinedError, Term, make
from exactprob.rules.operators import SCALARS, SETS, NumpyBool
from exactprob.rules.values import (
    MISSING,
    Consume,
    OwnDict,
    OwnList,
    Part,
    Stream,
    Value,
    integer,
    kind_of,
    term_of,
)

_PURE = (str, repr, format, float, round, ord, chr, bin, mpz, math.comb, math.perm, math.factorial, math.lcm)
_PURE_METHODS = """count endswith find format index isdigit join lower lstrip partition replace rfind
    rstrip split startswith strip upper zfill""".split()  # noqa: SIM905
_COMBINING = (itertools.combinations, itertools.combinations_with_replacement, itertools.permutations)
_SET_METHODS = {
    "union": operator.or_,
    "intersection": operator.and_,
    "difference": operator.sub,
    "symmetric_difference": operator.xor,
    "issubset": operator.le,
}
_MOST_SORTED = 16  # by a network of comparisons


class Library(Containers):
    def __init__(self) -> None:
        super().__init__()
        binary, stream = self.binary, self.stream
        known: dict[Any, Callable[..., Value]] = {
            **{each: partial(self.native, each) for each in (*_PURE, math.sqrt)},
            **{each: partial(self._combining, each) for each in _COMBINING},
            **{each: partial(self._fraction, each) for each in (Fraction, mpq)},
            **{each: partial(self._extreme, each) for each in (min, max)},
            **{each: partial(self.new_set, each) for each in SETS},
            **{each: partial(self.on_integers, each.__name__) for each in (math.gcd, math.isqrt)},
            **{each: partial(self._rounded, each) for each in (math.floor, math.ceil)},
            Between: self._between,
            weighted: self._weighted,
            abs: partial(self.unary, abs),
            all: lambda items: integer(make("not", self._some(items, 0)), bool),
            any: lambda items: integer(self._some(items, 1), bool),
            bool: lambda value=False: integer(self.truth(value), bool),
            Counter: self._counter,
            dataclasses.replace: self._replaced,
            defaultdict: lambda factory=None: OwnDict(defaultdict, self.birth(), factory),
            dict: self.new_dict,
            divmod: lambda a, b: (binary(operator.floordiv, a, b), binary(operator.mod, a, b)),
            enumerate: lambda items, start=0: self._zip(items, first=self._whole(start)),
            filter: lambda test, items: stream(items, partial(self._filter, test)),
            int: self._integer,
            isinstance: self.is_instance,
            itertools.chain: lambda *all_: self.lazy(
                lambda give: self.push(all_, lambda x: self.each(x, give))
            ),
            itertools.product: self._product,
            len: lambda items: integer(self.size(items)),
            list: lambda items=(): self.collected(items),
            map: lambda call, *items: stream(self._zip(*items), lambda give, xs: give(self.call(call, *xs))),
            math.prod: lambda items, start=1: self._folded(partial(binary, operator.mul), items, start),
            next: self._next,
            pow: lambda a, b, *m: self.native(pow, a, b, *m) if m else binary(operator.pow, a, b),
            range: self._range,
            reversed: self._reversed,
            sorted: self._sorted,
            sum: self._sum,
            tuple: lambda items=(): tuple(self.listed(items)),
            type: self._type,
            zip: lambda *items, strict=False: self._zip(*items, is_strict=self.decide(self.truth(strict))),
        }
        self.known_calls = {id(function): (meaning, function) for function, meaning in known.items()}

    # Streams

    def lazy(self, run: Callable[[Consume], None]) -> Stream:
        return Stream(run, self.birth())

    def stream(self, items: Value, action: Callable[[Consume, Value], Any]) -> Stream:
        return self.lazy(lambda give: self.each(items, partial(action, give)))

    def _filter(self, test: Value, give: Consume, each: Value) -> None:
        self.branch(self.truth(each if test is None else self.call(test, each)), partial(give, each))

    def drained(
        self, items: Value, convert: Consume = lambda each: each, in_any_order: bool = False
    ) -> list[Part]:
        """All at once, where Python may stop early or look at each on the way; so nothing may change."""
        before, serial, self.oldest_changed = self.oldest_changed, self.serial, INFINITY
        try:
            found = self.converted(items, convert, in_any_order)
        finally:
            oldest, self.oldest_changed = self.oldest_changed, min(before, self.oldest_changed)
        is_lazy = type(items) is Stream and items.is_lazy
        if oldest <= serial or (is_lazy and any(kind_of(each.value) is list for each in found)):
            raise DeclinedError
        return found

    def _zip(self, *columns: Value, first: Term | None = None, is_strict: bool = False) -> Stream:
        """With `first`, it enumerates. A lazy column pushes, and the others are looked up."""
        lazy = [each for each in columns if type(each) is Stream and each.is_lazy]
        lazy = list(columns) if first is not None and not is_indexed(columns[0]) else lazy
        if len(lazy) > 1 or (lazy and is_strict) or not columns:
            raise DeclinedError

        def run(give: Consume) -> None:
            others = [each for each in columns if not lazy or each is not lazy[0]]
            self.locked += (held := [getattr(each, "source", each) for each in others])
            rows = [each if is_indexed(each) else tuple(self.listed(each)) for each in others]
            sizes = [self.size(each) for each in rows]
            self.require(ir.all_of(make("eq", each, sizes[0]) for each in sizes) if is_strict else 1)
            size, end, before = reduce(partial(make, "min"), sizes or [0]), self.exit(), self.new_list()

            def give_row(place: Term, pushed: Value = MISSING) -> None:
                items = iter([self.at(row, place) for row in rows])
                row = [pushed if lazy and each is lazy[0] else next(items) for each in columns]
                give(tuple(row) if first is None else (integer(make("add", first, place)), *row))

            def take(pushed: Value) -> None:
                place = self.size(before)
                self.append(before, None)
                self.branch(
                    make("lt", place, size) if rows else 1,
                    lambda: give_row(place, pushed),
                    lambda: self.jump(end),
                )

            self.attempt(
                partial(self.each, lazy[0], take) if lazy else partial(self.count, 0, size, give_row)
            )
            del self.locked[len(self.locked) - len(held) :]
            self.jump(end)
            self.arrive(end)

        return Stream(run, self.birth())

    def _product(self, *pools: Value, repeat: Value = 1) -> Stream:
        pools = tuple(each if is_indexed(each) else tuple(self.listed(each)) for each in pools)
        pools *= self.pin(self._whole(repeat))

        def run(give: Consume, chosen: tuple[Value, ...] = ()) -> None:
            if len(chosen) == len(pools):
                give(chosen)
            else:
                self.each(pools[len(chosen)], lambda each: run(give, (*chosen, each)))

        return Stream(run, self.birth(), is_lazy=False)

    def _combining(self, function: Any, items: Value, *sizes: Value) -> Stream:
        found = function(self.listed(items), *(self.pin(self._whole(each)) for each in sizes))
        return Stream(partial(self.push, found), self.birth(), is_lazy=False)

    def _reversed(self, items: Value) -> Stream:
        if type(items) is not OwnList and not is_indexed(items):
            raise DeclinedError
        size = self.size(items if is_indexed(items) else tuple(kept := self.listed(items)))

        def run(give: Consume) -> None:
            if type(items) is OwnList and list(map(id, kept)) != list(map(id, self.listed(items))):
                raise DeclinedError
            self.locked.append(items)
            row = items if is_indexed(items) else tuple(kept)
            self.count(0, size, lambda at: give(self.at(row, make("sub", make("sub", size, 1), at))))
            self.locked.pop()

        return Stream(run, self.birth(), items, is_lazy=False)

    def _next(self, items: Value, default: Value = MISSING) -> Value:
        if type(items) is not Stream or items.is_view:
            raise DeclinedError
        end = self.exit()
        self.attempt(self.each, items, partial(self.leave, end))
        self.jump(end, default)
        return self.present(self.arrive(end))

    def leave(self, end: v.Exit, value: Value = None) -> None:
        self.jump(end, value)
        raise v.RaisedError  # with no guard left, it only unwinds

    # Folding

    def _some(self, items: Value, wanted: int) -> Term:
        return self.any(self.drained(items, lambda each: integer(make("eq", self.truth(each), wanted)), True))

    def _folded(self, step: Callable[[Value, Value], Value], items: Value, start: Value) -> Value:
        entries = items if type(items) is list and Part in map(type, items[:1]) else self.drained(items)
        self.unroll([loop for each in entries for loop in each.loops])
        for each in entries:
            taken = partial(self.each_way, step, start, each.value)
            start = self.branch(each.guard, taken, partial(lambda kept: kept, start))
        return start

    def _sum(self, items: Value, start: Value = 0) -> Value:
        if (
            type(items) in (list, tuple)
            and set(map(type, items)) <= {int, Fraction, mpq}
            and type(start) is int
        ):
            return sum(items, start)
        for each in self.drained(items, in_any_order=v.is_number(start)):
            if float in (type(start), type(each.value)):  # Python adds floats with more care than by `+`
                return self.native(sum, items, start)
            start = self.added(start, each)
        return start

    def added(self, start: Value, part: Part) -> Value:
        """The start, plus the entry wherever it is there."""
        if not part.loops:
            return self.branch(
                part.guard, lambda: self.binary(operator.add, start, part.value), lambda: start
            )
        if type(either := part.value) is v.Either:
            for truth, side in ((either.truth, either.first), (make("not", either.truth), either.second)):
                start = self.added(start, Part(make("and", part.guard, truth), part.loops, side))
            return start
        if (kind := kind_of(part.value)) not in (int, bool, Fraction, mpq) or kind_of(start) in (list, tuple):
            self.unroll(part.loops)
        top, bottom = v.parts(part.value)
        self.unroll([each for each in part.loops if each.index in getattr(bottom, "leaves", ())])
        top = v.total("sum", part.loops, make("ite", part.guard, top, 0))
        amount = integer(top) if kind in (int, bool) else v.ratio(kind, top, bottom)
        is_alike = kind_of(start) is kind_of(amount) and type(bottom) is int
        is_added = 1 if is_alike else v.total("any", part.loops, part.guard)
        return self.branch(is_added, lambda: self.binary(operator.add, start, amount), lambda: start)

    def _extreme(
        self, function: Any, /, *arguments: Value, key: Value = None, default: Value = MISSING
    ) -> Value:
        def better(best: Value, each: Value) -> Value:
            if best is MISSING or (key is None and kind_of(best[0]) is kind_of(each[0]) is int):
                both = (
                    each[0]
                    if best is MISSING
                    else integer(make(function.__name__, *map(term_of, (best[0], each[0]))))
                )
                return each if best is MISSING else (both, both)
            is_better = self.less(each[0], best[0]) if function is min else self.less(best[0], each[0])
            return v.merge(is_better, each, best)

        items = arguments[0] if len(arguments) == 1 else arguments
        if type(items) is v.Bits and key is None and default is MISSING:
            self.require(make("lt", 0, mask := self.mask_of(items)))
            mask = mask if function is max else make("bitand", mask, make("sub", 0, mask))
            return integer(make("sub", make("bit_length", mask), 1))
        is_set = key is None and kind_of(items) in SETS
        keyed = self.drained(
            items, lambda each: (each if key is None else self.call(key, each), each), is_set
        )
        if type(items) is Stream and any(kind_of(each.value[1]) is list for each in keyed):
            raise DeclinedError
        best = self._folded(better, keyed, MISSING) if keyed else MISSING
        return self.each_way(lambda each: self.present(default) if each is MISSING else each[1], best)

    def _sorted(self, items: Value, *, key: Value = None, reverse: Value = False) -> OwnList:
        is_falling, is_set = self.decide(self.truth(reverse)), key is None and kind_of(items) in SETS
        if type(items) is v.Bits and is_set and not is_falling:
            return self.collected(items, True)
        values = self.listed(self.collected(items, True) if is_set else items)
        keys = values if key is None else [self.call(key, each) for each in values]
        if set(map(type, keys)) <= {int} or (all(map(is_real, keys)) and self.native(len, tuple(keys)) >= 0):
            order = sorted(range(len(keys)), key=keys.__getitem__, reverse=is_falling)
            return self.new_list(map(values.__getitem__, order))
        if len(values) > _MOST_SORTED or any(kind_of(each) in SETS for each in keys):
            raise DeclinedError
        rows = list(zip(keys, values, strict=True))
        for place in (place for last in range(1, len(rows)) for place in range(last, 0, -1)):
            a, b = rows[place - 1 : place + 1]
            if key is None and kind_of(a[0]) is kind_of(b[0]) is int:
                ends = [integer(make(op, term_of(a[0]), term_of(b[0]))) for op in ("min", "max")]
                rows[place - 1 : place + 1] = [(each, each) for each in ends[:: -1 if is_falling else 1]]
            else:
                is_swapped = self.less(a[0], b[0]) if is_falling else self.less(b[0], a[0])
                rows[place - 1 : place + 1] = v.merge(is_swapped, b, a), v.merge(is_swapped, a, b)
        return self.new_list(value for _, value in rows)

    # Numbers and types

    def _whole(self, value: Value) -> Term:
        if not v.is_integer(value) or kind_of(value) is NumpyBool:
            raise DeclinedError
        return term_of(value)

    def on_integers(self, op: str, *arguments: Value) -> Value:
        terms = list(map(self._whole, arguments))
        self.require(make("lt", -1, terms[0]) if op == "isqrt" else 1)
        return integer(ir.folded(op, terms, 0) if op == "gcd" else make(op, *terms))

    def _between(self, low: Value, high: Value) -> v.Span:
        self.require(int(bool not in (kind_of(low), kind_of(high))))
        return v.Span(Between, self._whole(low), make("add", self._whole(high), 1))

    def _rounded(self, function: Any, value: Value) -> Value:
        if kind_of(value) not in (int, Fraction):
            return self.native(function, value)
        (top, bottom), sign = v.parts(value), 1 if function is math.floor else -1
        return integer(make("mul", make("div", make("mul", top, sign), bottom), sign))

    def _range(self, *ends: Value) -> Value:
        start, stop, stride = (*map(self._whole, ends if len(ends) > 1 else (0, *ends)), 1)[:3]
        self.require(int((step := self.pin(stride)) != 0 and len(ends) < 4))
        if type(start) is int and type(stop) is int:
            return range(start, stop, step)
        if step == 1:
            return v.Span(range, start, stop)
        places = v.Span(range, 0, make("sub", 0, make("div", make("sub", start, stop), step)))
        run = self.stream(
            places, lambda give, at: give(integer(make("add", start, make("mul", term_of(at), step))))
        ).run
        return Stream(run, self.birth(), places, is_lazy=False, is_view=True)

    def _integer(self, value: Value = 0, *base: Value) -> Value:
        if base or not v.is_number(value) or kind_of(value) is v.Formula:
            return self.native(int, value, *base)
        top, bottom = v.parts(value)
        rounded_up = make("sub", 0, make("div", make("sub", 0, top), bottom))
        return integer(
            top if bottom == 1 else make("ite", self.less(value, 0), rounded_up, make("div", top, bottom))
        )

    def _fraction(self, kind: type, top: Value = 0, bottom: Value = 1) -> Value:
        if v.is_number(top) and v.is_number(bottom) and v.Formula not in (kind_of(top), kind_of(bottom)):
            if kind is Fraction and mpq in (kind_of(top), kind_of(bottom)):  # it would hold an mpz
                return v.ratio(kind, *v.parts(self.rational("", top, bottom)))
            return self.rational("", top, bottom, kind)
        return (
            self.native(kind, top) if type(bottom) is int and bottom == 1 else self.native(kind, top, bottom)
        )

    def _type(self, value: Value) -> Any:
        if issubclass(kind := kind_of(value), (v.Symbolic, v.Formula, NumpyBool)):
            raise DeclinedError
        return Fraction if kind is v.NumpyFraction else kind

    def is_instance(self, value: Value, kinds: Value) -> bool:
        if type(kinds) is tuple:
            return any(self.is_instance(value, each) for each in kinds)
        kind = self._type(value)
        is_known = kind in SCALARS or kind in (list, dict, *SETS) or v.members(value) is not None
        if not (is_known or ir.is_enum(kind) or ir.is_numpy_integer(kind)):
            raise DeclinedError
        if not (type(kinds) is type or kinds is Fraction or ir.is_enum(kinds)):
            raise DeclinedError
        return issubclass(kind, kinds)

    def _replaced(self, record: Value, /, **changes: Value) -> Value:
        kind = kind_of(record)
        names = kind._fields if ir.is_tuple(kind) else [each.name for each in dataclasses.fields(kind)]
        self.require(int(changes.keys() <= set(names)))
        return v.built(kind, [changes.get(*pair) for pair in zip(names, v.members(record), strict=True)])  # type: ignore[arg-type]

    # Dicts, and methods

    def new_dict(self, pairs: Value = (), /, **keywords: Value) -> OwnDict:
        self.update(own := OwnDict(dict, self.birth()), pairs, **keywords)
        return own

    def update(self, own: Value, pairs: Value = (), /, **keywords: Value) -> None:
        def take(pair: Value) -> None:
            self.require(int(len(pair := self.listed(pair)) == 2))
            self.store(own, *pair)

        (self.each_pair if is_mapping(pairs) else self.each)(pairs, partial(self.each_way, take))
        self.push(keywords.items(), take)

    def _counter(self, items: Value = ()) -> OwnDict:
        own = OwnDict(Counter, self.birth())
        if is_mapping(items):
            self.update(own, items)
        else:
            self.each(items, lambda each: self.add_to(own, each, 1))
        return own

    def _weighted(self, outcomes: Value) -> OwnDict:
        own = outcomes if type(outcomes) is OwnDict and is_mapping(outcomes) else self._counter(outcomes)
        self.reading(own)
        weights = self.entries(own) if own.entries else list(own.pending.values())
        whole: Value = 0
        for each in weights:
            if not v.is_number(each.value) and type(each.value) is not v.Either:
                raise DeclinedError
            self.inside(each, lambda each=each: self.require(make("not", self.less(each.value, 0))))  # type: ignore[misc]
            whole = self.added(whole, each)
        self.require(self.truth(whole))

        def share(weight: Value, whole: Value) -> Value:
            if not v.is_number(weight):
                raise DeclinedError
            (a, b), (c, d) = v.parts(weight), v.parts(whole)
            return v.ratio(mpq, a, c) if b == d else v.ratio(mpq, make("mul", a, d), make("mul", b, c))

        new = {id(e): Part(e.guard, e.loops, self.each_way(share, e.value, whole), e.key) for e in weights}
        groups = {
            name: {k: [new[id(e)] for e in es] for k, es in group.items()}
            for name, group in own.groups.items()
        }
        pending = {name: new[id(each)] for name, each in own.pending.items()}
        return OwnDict(
            dict, self.birth(), None, True, [new[id(each)] for each in own.entries], pending, groups
        )

    def inside(self, part: Part, action: Callable[[], Value]) -> None:
        """Under the entry's guard, and in its loops."""
        entry, loops = self.guard, self.loops
        self.loops += part.loops
        self.attempt(self.branch, part.guard, action)
        self.guard, self.loops = entry, loops

    def method(self, owner: Value, name: str, /, *arguments: Value, **keywords: Value) -> Value:
        kind, methods = kind_of(owner), {}
        if is_mapping(owner):
            methods = self._mapping_methods(owner)
        elif kind in SETS:
            methods = self._set_methods(owner)
        elif kind is list or ir.is_tuple(kind):
            methods = self._sequence_methods(owner)
        elif kind in (int, bool):
            methods = {op: partial(self.on_integers, op, owner) for op in ("bit_count", "bit_length")}
        elif kind is str and name in _PURE_METHODS:
            given = (self.collected(each) if type(each) is Stream else each for each in arguments)
            return self.native(getattr(str, name), owner, *given, **keywords)
        if name not in methods or not hasattr(kind, name):
            raise DeclinedError
        return methods[name](*arguments, **keywords)

    def _mapping_methods(self, owner: Value) -> dict[str, Callable[..., Value]]:
        def view(pick: Consume) -> Stream:
            def run(give: Consume) -> None:
                self.each_pair(owner, lambda pair: give(pick(pair)))

            return Stream(run, self.birth(), owner, is_lazy=False, is_view=True)

        def get(key: Value, default: Value = None) -> Value:
            return self.each_way(lambda each: default if each is MISSING else each, self.get(owner, key))

        def setdefault(key: Value, default: Value = None) -> Value:
            self.store(owner, key, found := get(key, default))
            return found

        picks = {"items": tuple, "keys": operator.itemgetter(0), "values": operator.itemgetter(1)}
        methods: dict[str, Any] = {name: partial(view, pick) for name, pick in picks.items()}  # type: ignore[arg-type]
        if kind_of(owner) is dict:
            methods |= {"update": partial(self.update, owner), "copy": lambda: self.new_dict(owner)}
        return methods | {"get": get, "setdefault": setdefault}

    def _set_methods(self, owner: Value) -> dict[str, Callable[..., Value]]:
        def apply(function: Any, other: Value) -> Value:
            return self.on_sets(
                function, owner, other if kind_of(other) in SETS else self.new_set(set, other)
            )

        def change(function: Any, key: Value, must_hold: bool = False) -> None:
            self.require(self.contains(owner, key) if must_hold else 1)
            if type(owner) is not v.Bits and function is operator.or_:
                return self.store(owner, key, None)
            guard, changed = self.changing(owner, "change")[0], apply(function, (key,))
            if type(owner) is not v.Bits or type(changed) is not v.Bits:
                raise DeclinedError
            owner.mask = make("ite", guard, changed.mask, owner.mask)
            return None

        return {name: partial(apply, function) for name, function in _SET_METHODS.items()} | {
            "issuperset": lambda other: self.on_sets(operator.le, self.new_set(set, other), owner),
            "isdisjoint": lambda other: integer(make("not", self.truth(apply(operator.and_, other))), bool),
            "copy": lambda: self.new_set(kind_of(owner), owner),
            "add": partial(change, operator.or_),
            "discard": partial(change, operator.sub),
            "remove": partial(change, operator.sub, must_hold=True),
        }

    def _sequence_methods(self, owner: Value) -> dict[str, Callable[..., Value]]:
        def matches(wanted: Value) -> list[Term]:
            return [int(each is wanted) or self.equal(each, wanted) for each in self.listed(owner)]

        def index(wanted: Value) -> Value:
            self.require(ir.any_of(truths := matches(wanted)))
            return integer(
                ir.folded(
                    "add", itertools.accumulate((make("not", t) for t in truths), partial(make, "and")), 0
                )
            )

        def pop(place: Value = -1) -> Value:
            at, items = self.place_in(self.plain(owner), place), list(owner)
            owner[:] = [v.merge(make("lt", k, at), *items[k : k + 2]) for k in range(len(items) - 1)]
            return self.at(tuple(items), at)

        return {
            "count": lambda wanted: integer(ir.folded("add", matches(wanted), 0)),
            "index": index,
            "copy": lambda: self.collected(owner),
            "append": partial(self.append, owner),
            "extend": partial(self.extend, owner),
            "insert": lambda place, value: self.plain(owner).insert(self.pin(self._whole(place)), value),
            "pop": pop,
            "remove": lambda wanted: [pop(index(wanted)), None][1],
            "reverse": lambda: self.plain(owner).reverse(),
            "sort": lambda **options: self.store(owner, slice(None), self._sorted(owner, **options)),
            "_replace": partial(self._replaced, owner),
        }

    def extend(self, owner: Value, items: Value) -> None:
        self.changing(owner)
        self.each(self.collected(items) if items is owner else items, partial(self.append, owner))
