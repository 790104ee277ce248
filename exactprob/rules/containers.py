"""Going through containers, reading them, and changing the function's own."""

import itertools
import math
import operator
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import EnumType
from functools import cache, partial, reduce
from typing import Any

from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.ir import DeclinedError, Expr, Table, Term, make
from exactprob.rules.values import MISSING, Consume, OwnDict, OwnList, Part, Value, integer, kind_of, term_of

SETS = (set, frozenset)
LONGEST = 1 << 18
_MOST_KINDS_IN_A_TABLE = 256
_WIDEST_ENTRY = 8
_MOST_COMPARED = 8  # a longer container from outside is searched in a table
_ORDERED_BELOW = 8  # Python keeps a set of such numbers in rising order


def is_array(value: Value) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray and value.dtype.kind in "iu" and value.ndim > 0


def is_mapping(value: Value) -> bool:
    """A defaultdict from outside is none here, since reading changes it."""
    return type(value) in (dict, Counter) or (type(value) is OwnDict and value.kind not in SETS)


def is_indexed(value: Value) -> bool:
    """A sequence that cannot change."""
    return type(value) in (list, str, range, v.Span) or ir.is_tuple(type(value)) or is_array(value)


def _is_sized(value: Value) -> bool:
    return type(value) in (OwnList, OwnDict, v.Bits, dict, Counter, EnumType, *SETS) or is_indexed(value)


def _signature(value: Value) -> Any:
    """Entries of a table with one signature differ only in their numbers."""
    kind, inner = type(value), ir.members(value)
    if inner is not None and (len(inner) <= _WIDEST_ENTRY or kind is not tuple):
        return kind, len(inner)
    is_uniform = v.is_number(value) or kind in (list, tuple) or is_array(value)
    return kind if is_uniform else (kind, value) if kind is str else id(value)


def _table(items: Sequence[Value]) -> Callable[[Term], Value]:
    """What gives the item at a place."""
    first, kind = items[0], type(items[0])
    if set(map(type, items)) == {kind} and v.is_integer(first):
        load = partial(make, "load", Table(map(int, items)))
        return lambda at: v.integer(load(at), kind)
    v.supported(len(signatures := list(dict.fromkeys(map(_signature, items)))) <= _MOST_KINDS_IN_A_TABLE)
    if half := set(signatures[: len(signatures) // 2]):
        which = [_signature(each) in half for each in items]
        fillers = {side: items[which.index(side)] for side in (True, False)}
        marked = list(zip(items, which, strict=True))
        sides = [_table([each if own == side else fillers[side] for each, own in marked]) for side in fillers]
        test = _table(which)
        return lambda at: v.Either(term_of(test(at)), sides[0](at), sides[1](at))
    if v.is_number(first):
        pairs: list[Any] = list(map(v.parts, items))
        if len(bottoms := {b for _, b in pairs}) < 100 and (shared := math.lcm(*bottoms)) < 1 << 31:
            pairs = [(a * shared // b, shared) for a, b in pairs]
        both = _table(pairs)
        return lambda at: v.ratio(kind, *map(term_of, both(at)))
    if signatures[0] is kind:
        flat, sizes = [each for row in items for each in row], list(map(len, items))
        start, size = (partial(make, "load", Table(x)) for x in ([0, *itertools.accumulate(sizes)], sizes))
        return lambda at: v.Span(kind, start(at), make("add", start(at), size(at)), items=flat)
    columns = list(map(_table, zip(*(ir.members(each) or () for each in items), strict=True)))
    return lambda at: ir.built(kind, [each(at) for each in columns]) if columns else first


def _tells_apart(term: Term, index: Expr, indices: set[Expr]) -> bool:
    """Whether the term differs whenever the index does."""
    if not isinstance(term, Expr) or term is index:
        return term is index
    moving = [each for each in term.args if type(each) is Expr and not each.leaves.isdisjoint(indices)]
    is_linear = term.op in ("add", "sub") or (term.op == "mul" and type(term.args[1]) is int)
    return is_linear and len(moving) == 1 and _tells_apart(moving[0], index, indices)


@cache
def _set_orders(count: int, absent: int) -> Table:
    """For each list of so many small numbers, Python's order of their set, in digits of six bits."""
    lists = itertools.product(range(absent + 1), repeat=count)
    sets = (set(filter(absent.__ne__, each)) for each in lists)
    return Table(sum(member + 1 << 6 * place for place, member in enumerate(each)) for each in sets)


class Containers(v.Paths):
    widest: int
    call: Callable[..., Value]
    alternatives: Callable[..., Value]
    binary: Callable[..., Value]
    equal: Callable[..., Term]
    native: Callable[..., Value]

    # Going through

    def count(self, size: Term, body: Consume, start: Term = 0, is_ordered: bool = True) -> None:
        is_wide = self.limits(size)[1] > (self.widest if type(size) is int else min(self.widest, 3))
        if is_wide and self.node not in self.unrolled:
            self.in_loop(start, make("add", start, size), body, self.node, is_ordered)
        else:
            if not is_ordered:
                self.note_partial()
                self.require(make("lt", size, _ORDERED_BELOW + 1))
                size = make("min", size, _ORDERED_BELOW)
            self.repeat(lambda done: make("lt", done, size), lambda done: body(make("add", start, done)))

    def push(self, items: Iterable[Value], consume: Consume) -> None:
        for each in items:
            self.check_time()
            consume(each)

    def each(self, items: Value, consume: Consume, in_any_order: bool = False) -> None:
        self.each_way(lambda each: self.iterator(each).run(consume, in_any_order), items)

    def iterator(self, items: Value, /) -> v.Stream:
        """As `iter`, which raises at once for a number, and later for a dict or set that has grown."""
        if type(items) is not v.Stream and not _is_sized(items):
            raise v.RaisedError if v.is_number(items) or items is None else DeclinedError
        before = self._extent(own := items.source if type(items) is v.Stream else items)

        def check() -> None:
            if self._extent(own) != before:
                raise DeclinedError("a dict or set that changes in a loop over it")

        def run(consume: Consume, in_any_order: bool) -> None:
            def give(item: Value) -> None:
                consume(item)
                check()

            check()
            self._push_any(items, give, in_any_order)

        return v.Stream(run, self.mark())

    def _extent(self, own: Value) -> Term:
        return len(self.entries(own)) if type(own) is OwnDict else own.mask if type(own) is v.Bits else 0

    def _push_any(self, value: Value, consume: Consume, in_any_order: bool) -> None:
        kind = type(value)
        self.reading(value)
        if kind is OwnList:
            self._push_parts(value, consume, {})
        elif kind is v.Stream:
            self.unroll(self.loops[value.born.depth :] if value.source is None else ())
            if value.is_spent or value.born.serial < self.first_serial or value.born.serial in self.cached:
                raise DeclinedError("an iterator that is used twice")
            value.is_spent = value.source is None
            value.run(consume, in_any_order)
        elif kind is v.Bits:
            self._push_bits(value.mask, consume, in_any_order)
        elif kind is OwnDict:
            pairs = self._set_order(value) if value.kind in SETS and not in_any_order else value.entries
            self._push_parts(pairs, lambda pair: consume(pair[0]), {})
        elif kind is v.Span and value.kind is range and value.step == 1:
            self.count(make("sub", value.stop, value.start), lambda at: consume(integer(at)), value.start)
        elif kind is v.Span or (is_indexed(value) and len(value) > self.widest):
            self.count(self.size(value), lambda at: consume(self.at(value, at)))
        else:
            self.push(value, consume)

    def _push_bits(self, mask: Term, consume: Consume, in_any_order: bool) -> None:
        def member(bit: Term) -> None:
            self.branch(make("bitand", make("shr", mask, bit), 1), lambda: consume(integer(bit)))

        self.count(make("bit_length", mask), member, 0, in_any_order or self.limits(mask)[1] < 256)

    def _push_parts(self, items: Sequence[Value], consume: Consume, renamed: dict[Expr, Term]) -> None:
        """Each loop runs again, with a new index. The list may grow on the way."""
        place, passed, change = 0, dict[int, Part](), partial(ir.substituted, values=renamed)
        while place < len(items):
            each, first, place = items[place], place, place + 1
            passed = passed or ({first: each} if type(each) is Part else {})
            if type(each) is not Part:
                consume(each)
            elif len(each.loops) == len(renamed):
                try:
                    value = v.mapped(each.value, change) if renamed else each.value
                except DeclinedError:
                    self.unroll(each.loops)
                self.branch(change(each.guard), partial(consume, value))
            else:
                loop = each.loops[len(renamed)]
                while place < len(items) and type(items[place]) is Part and loop in items[place].loops:
                    place += 1

                def body(index: Term, inner: Any = items[first:place], old: Expr = loop.index) -> None:
                    self._push_parts(inner, consume, renamed | {old: index})

                self.in_loop(change(loop.start), change(loop.stop), body, loop.site, loop.is_ordered)
            if any(items[at : at + 1] != [part] for at, part in passed.items()):  # the places have moved
                raise DeclinedError("a list that changes in a loop over it")

    def pairs(self, container: Value) -> Any:
        """The entries of a mapping, or the members of another container, each with None."""
        if type(container) is OwnDict:
            return self.entries(container)
        pairs = container.items() if is_mapping(container) else ((each, None) for each in container)
        return self.remembered(container, "pairs", lambda: list(pairs))

    def _set_order(self, own: OwnDict) -> list[Value]:
        """Python's own sets say what the order is."""
        keys = [(each.guard, each.value[0]) for each in self._unrolled(own)]
        if own.is_ordered and all(guard == 1 and v.is_real(key) for guard, key in keys):
            return [(each, None) for each in {key for _, key in keys}]
        if not own.is_ordered or len(keys) > 4 or any(kind_of(key) is not int for _, key in keys):
            raise DeclinedError("the order of this set")
        absent = 32 if len(keys) < 4 else 13
        self.note_partial()
        for guard, key in keys:
            self.require(make("or", make("not", guard), ir.within(term_of(key), 0, absent)))
        digits = [make("ite", guard, term_of(key), absent) for guard, key in keys]
        code = ir.coded([range(absent + 1)] * len(keys), digits)
        order = make("load", _set_orders(len(keys), absent), code)
        digits = [make("bitand", make("shr", order, 6 * place), 63) for place in range(len(keys))]
        return [Part(make("lt", 0, each), (), (integer(make("sub", each, 1)), None)) for each in digits]

    def collected(self, items: Value, in_any_order: bool = False) -> OwnList:
        if type(items) is OwnList:
            self.reading(items)
            return self.new_list(items)
        own = self.new_list()
        self.each(items, partial(self.append, own), in_any_order)
        return own

    def listed(self, items: Value) -> list[Value]:
        """Splits into cases, where it depends on the state which items there are."""
        if type(items) in (tuple, list):
            return list(items)
        if Part not in map(type, own := self.collected(items)):
            return list(own)
        self.unroll([loop for each in own for loop in v.as_part(each).loops])
        return [each.value for each in map(v.as_part, own) if self.decide(each.guard)]

    def drained(self, items: Value, convert: Consume) -> list[Part]:
        """All at once and in any order, where Python may stop early; so nothing may change on the way."""
        own = self.new_list()
        with self.unchanging(own.born.serial):
            self.each(items, lambda each: self.append(own, convert(each)), True)
        return list(map(v.as_part, own))

    def some(self, items: Value, test: Callable[[Value], Term]) -> Term:
        found = self.drained(items, test)
        return ir.any_of(v.total("any", each.loops, make("and", each.guard, each.value)) for each in found)

    def inside(self, part: Part, action: Consume) -> None:
        """On the entry's value, under its guard and in its loops."""
        entry, loops = self.guard, self.loops
        self.loops += part.loops
        self.attempt(self.branch, part.guard, lambda: self.each_way(action, part.value))
        self.guard, self.loops = entry, loops

    # Reading

    def remembered(self, container: Value, use: Hashable, make_it: Callable[[], Any]) -> Any:
        """Nothing that is read can change a container from outside, so what is made of it stays right."""
        if (id(container), use) not in self.derived:
            self.derived[id(container), use] = make_it(), container  # kept, so that its id is not reused
        return self.derived[id(container), use][0]

    def selected(self, items: Sequence[Value], at: Term) -> Value:
        """For real items, and a place that is in range."""
        self.require(int(len(items) > 0))
        return items[at] if type(at) is int else self.remembered(items, "table", lambda: _table(items))(at)

    def size(self, container: Value) -> Term:
        kind = type(container)
        self.reading(container)
        if kind is OwnList or kind is OwnDict:
            items = map(v.as_part, container if kind is OwnList else self.entries(container))
            return ir.folded("add", (v.total("sum", each.loops, each.guard) for each in items), 0)
        if kind is v.Bits:
            return make("bit_count", container.mask)
        if kind is v.Span:
            step, width = container.step, make("sub", container.stop, container.start)
            return make("max", make("div", make("add", width, step - step // abs(step)), step), 0)
        if kind is v.Stream and container.source is not None:
            return self.size(container.source)
        return len(container) if _is_sized(container) else term_of(self.native(len, container))

    def at(self, items: Value, place: Term) -> Value:
        """For a place that is in range."""
        if type(items) in (range, v.Span):
            place = make("add", items.start, make("mul", place, items.step))
            return integer(place) if kind_of(items) is range else self.selected(items.items, place)
        if type(place) is int or self._is_table(items):
            return self.selected(items, place)
        others = enumerate(items[1:], 1)
        return reduce(lambda rest, each: v.merge(make("eq", place, each[0]), each[1], rest), others, items[0])

    def _is_table(self, row: Value) -> Any:
        return type(row) is not OwnList and self.remembered(row, "real", lambda: all(map(v.is_real, row)))

    def place_in(self, items: Value, key: Value) -> Term:
        place, size = v.whole(key), self.size(items)
        place = make("ite", self.known(make("lt", place, 0)), make("add", place, size), place)
        self.require(ir.within(place, 0, size) if size != 0 else 0)
        return place

    def item(self, container: Value, key: Value) -> Value:
        if type(container) is v.Either or type(key) is v.Either:
            return self.each_way(self.item, container, key)
        if is_mapping(container):
            return self.each_way(partial(self._or_default, container, key), self.get(container, key))
        kind = kind_of(container)
        if kind.__name__ == "ndarray" and kind_of(key) in (tuple, bool):
            keys = key if type(key) is tuple else (key,)
            v.supported(bool not in map(kind_of, keys))  # a mask, to NumPy
            return reduce(self.item, keys, container)
        if type(key) is slice and (kind is list or ir.is_tuple(kind)):
            return (self.new_list if kind is list else tuple)(self.listed(container)[key])
        if type(key) is slice:
            return self.native(lambda text: text[key], container)
        if kind is not list and not is_indexed(container):
            raise v.RaisedError if v.is_number(container) or container is None else DeclinedError
        items = self.new_list(self.listed(container)) if type(container) is OwnList else container
        return self.at(items, self.place_in(items, key))

    def _or_default(self, mapping: Value, key: Value, found: Value) -> Value:
        if found is MISSING and kind_of(mapping) is defaultdict:
            self.store(mapping, key, found := self.call(mapping.factory))
        return 0 if found is MISSING and kind_of(mapping) is Counter else self.present(found)

    def get(self, container: Value, key: Value) -> Value:
        """The entry of a mapping, or None for a member of another container, or else MISSING."""
        v.check_key(key)
        pairs = self._unrolled(container) if type(container) is OwnDict else self.pairs(container)
        if type(container) is not OwnDict and len(pairs) > _MOST_COMPARED:
            return self.alternatives(key, partial(self._searched, pairs))
        found = MISSING
        for each in map(v.as_part, pairs):
            found = v.merge(make("and", each.guard, self.equal(each.value[0], key)), each.value[1], found)
        return found

    def _searched(self, pairs: list[tuple[Value, Value]], key: ir.Pattern) -> Value:
        def index() -> tuple[list[range], Any, list[Value]]:
            """Keys become codes, whose digits are their fields."""
            encoded = ((*ir.encode(each), value) for each, value in pairs)
            rows = {tuple(fields): value for shape, fields, value in encoded if shape.kin == key.shape.kin}
            spans = [range(min(each), max(each) + 1) for each in zip(*rows, strict=True)]
            codes: dict[Any, Value] = {ir.coded(spans, fields): value for fields, value in rows.items()}
            size = math.prod(each.stop - each.start for each in spans)
            listed = range(size) if size <= min(LONGEST, 4096 + 64 * len(rows)) else sorted(codes)
            return spans, listed, [codes.get(each, MISSING) for each in listed]

        spans, codes, values = self.remembered(pairs, key.shape.kin, index)
        truths = list(map(lambda span, each: ir.within(each, span.start, span.stop), spans, key.fields))
        place = code = ir.coded(spans, key.fields)
        if type(codes) is list:  # by bisection
            place = 0
            for bit in reversed(range(len(codes).bit_length())):
                further = make("min", make("add", place, 1 << bit), len(codes) - 1)
                place = make("ite", make("lt", code, term_of(self.selected(codes, further))), place, further)
            truths.append(make("eq", code, term_of(self.selected(codes, place))))
        return self.branch(ir.all_of(truths), lambda: self.selected(values, place), lambda: MISSING)

    def contains(self, container: Value, key: Value) -> Term:
        kind = type(container)
        self.reading(container)
        if kind is v.Bits and v.is_integer(key):
            bit = make("bitand", make("shr", container.mask, term_of(key)), 1)
            return make("and", make("lt", -1, term_of(key)), bit)
        if kind_of(container) is range and container.step == 1 and v.is_integer(key):
            return ir.within(term_of(key), container.start, container.stop)
        if kind is v.Bits:
            v.check_key(key)
        is_long = kind in (list, tuple) and len(container) > _MOST_COMPARED and self._is_table(container)
        if is_long or kind in (dict, Counter, OwnDict, *SETS):
            return self.tested(lambda each: int(each is not MISSING), self.get(container, key))
        if kind_of(container) in (str, EnumType) or (kind is v.Stream and container.source is None):
            return self.tested(term_of, self.native(operator.contains, container, key))
        return self.some(container, lambda each: int(each is key) or self.equal(each, key))

    # Changing

    def append(self, own: Value, value: Value, /) -> None:
        guard, loops = self.changing(own)
        own.append(Part(guard, loops, value) if loops or guard != 1 else value)

    def extend(self, own: Value, items: Value, /) -> None:
        self.changing(own)
        self.each(self.collected(items) if items is own else items, partial(self.append, own))

    def plain(self, own: Value) -> Value:
        """The list itself, for a change that no guard can express."""
        truth, guard = self.changing(own, "change")[0], self.guard
        self.guard = own.born.guard
        is_reached, self.guard = self.decide(truth), guard
        self.require(int(is_reached))  # else no state of this case gets here
        own[:] = self.listed(own)
        return own

    def entries(self, own: OwnDict) -> OwnList:
        self.reading(own)
        self.unroll([loop for each in own.pending.values() for loop in each.loops])
        guard, pending, own.pending = self.guard, own.pending, {}
        self.guard = own.born.guard  # the entries must be right wherever the dict is
        for each in pending.values():
            self._put(own, each, is_added=True)
        self.guard = guard
        return own.entries

    def _unrolled(self, own: OwnDict) -> OwnList:
        self.unroll([loop for each in self.entries(own) for loop in each.loops])
        return own.entries

    def _put(self, own: OwnDict, new: Part, is_added: bool = False) -> None:
        self.check_time()
        key, value = new.value
        for old in own.entries:
            if old.loops or new.loops:
                self._keep_apart(old, new)
            elif (hit := make("and", old.guard, self.equal(old.value[0], key))) != 0:
                changed = self.binary(operator.add, old.value[1], value) if is_added else value
                old.value = old.value[0], v.merge(make("and", hit, new.guard), changed, old.value[1])
                new.guard = make("and", new.guard, make("not", hit))
        own.entries += [new] if new.guard != 0 else []

    def _keep_apart(self, old: Part, new: Part) -> None:
        """A key from a loop must equal no other key."""
        fresh: Any = {each.index: ir.new_index(each.start, each.stop) for each in old.loops if new.loops}
        same = self.equal(v.mapped(old.value[0], partial(ir.substituted, values=fresh)), new.value[0])
        loops = old.loops + new.loops if same != 0 else ()
        is_short = all(ir.limits(make("sub", each.stop, each.start))[1] <= v.WINDOW for each in loops)
        self.unroll(loops if is_short or fresh else ())
        self.require(make("not", v.total("any", old.loops, make("and", old.guard, same))))

    def store(self, own: Value, key: Value, value: Value) -> None:
        if type(own) is v.Either or (type(own) is OwnList and type(key) is v.Either):
            self.each_way(lambda a, b: self.store(a, b, value), own, key)
        elif type(own) is OwnList and type(key) is slice:
            self.plain(own)[key] = self.listed(value)
        elif type(own) is OwnList:
            guard = self.changing(self.plain(own) if Part in map(type, own) else own, "change")[0]
            place = self.place_in(own, key)
            for each in [place] if type(place) is int else range(len(own)):
                own[each] = v.merge(make("and", guard, make("eq", place, each)), value, own[each])
        else:
            self.require(int(kind_of(own) not in SETS))
            self._enter(own, key, value)

    def _enter(self, own: OwnDict, key: Value, value: Value) -> None:
        guard, loops = self.changing(own)
        v.check_key(key)
        indices = {each.index for each in loops}
        terms = [each.term for each in ir.members(key) or (key,) if type(each) is v.Int]
        self.unroll([e for e in loops if not any(_tells_apart(each, e.index, indices) for each in terms)])
        if own.pending:
            self.entries(own)
        self._put(own, Part(guard, loops, (key, value)))

    def add_to(self, own: OwnDict, key: Value, amount: Value) -> None:
        """As `own[key] += amount` in a Counter, without asking yet which keys are equal."""
        v.check_key(key)
        guard, loops = self.changing(own)
        for each in () if own.pending else own.entries:  # Python raises at once if one takes no sum
            self.each_way(lambda old: v.supported(v.is_number(old)), each.value[1])
        entry = own.pending.setdefault((guard, loops, key), Part(guard, loops, (key, 0)))
        entry.value = entry.value[0], self.binary(operator.add, entry.value[1], amount)

    def new_dict(self, pairs: Value = (), /) -> OwnDict:
        self.update(own := OwnDict(dict, self.new_list()), pairs)
        return own

    def update(self, own: Value, pairs: Value, /) -> None:
        self.each(self.pairs(pairs) if is_mapping(pairs) else pairs, lambda e: self.store(own, *self.pair(e)))

    def pair(self, value: Value) -> list[Value]:
        self.require(int(len(items := self.listed(value)) == 2))
        return items

    # Sets

    def new_set(self, kind: type, items: Value = (), /) -> Value:
        if type(items) is v.Bits:
            return v.Bits(kind, self.mask_of(items), self.mark())
        own = OwnDict(kind, self.new_list(), is_ordered=kind_of(items) not in SETS and not is_mapping(items))
        self.each(items, partial(self.add_member, own), kind_of(items) in SETS)
        return own

    def add_member(self, own: Value, key: Value, /) -> None:
        if type(own) is v.Bits:
            self.change_set(operator.or_, own, self.new_set(set, (key,)))
        else:
            self._enter(own, key, None)

    def change_set(self, function: Any, own: v.Bits, other: Value) -> None:
        guard = self.changing(own, "change")[0]
        own.mask = make("ite", guard, self.on_sets(function, own, other).mask, own.mask)

    def mask_of(self, items: Value) -> Term:
        self.reading(items)
        mask: Term = items.mask if type(items) is v.Bits else 0
        for each in [] if type(items) is v.Bits else self.drained(items, lambda key: key):
            if kind_of(each.value) is not int:
                raise DeclinedError("a set that holds more than integers")
            self.inside(each, lambda key: self.require(ir.within(term_of(key), 0, ir.MOST_MEMBER + 1)))
            power = make("shl", 1, make("min", term_of(each.value), ir.MOST_MEMBER))
            mask = make("bitor", mask, v.total("sum", each.loops, make("ite", each.guard, power, 0)))
        return mask

    def on_sets(self, function: Any, left: Value, right: Value) -> Value:
        a, b = self.mask_of(left), self.mask_of(right)
        shared, is_same = make("bitand", a, b), make("eq", a, b)
        is_within = make("eq", shared, a)
        truths = {"eq": is_same, "le": is_within, "lt": make("and", is_within, make("not", is_same))}
        if function.__name__ in truths:
            return integer(truths[function.__name__], bool)
        op = {"or_": "bitor", "and_": "bitand", "xor": "bitxor", "sub": "bitxor"}[function.__name__]
        return v.Bits(kind_of(left), make(op, a, shared if function is operator.sub else b), self.mark())
