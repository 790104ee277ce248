"""Going through containers, reading them, and changing the function's own."""

import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from enum import EnumType
from functools import cache, partial, reduce
from typing import Any

from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.ir import DeclinedError, Expr, Table, Term, all_of, any_of, make
from exactprob.rules.operators import SCALARS, SETS, NumpyBool, Operators, is_array
from exactprob.rules.values import MISSING, OwnDict, Part, RaisedError, Value, kind_of, term_of

_MOST_COMPARED = 8  # a longer container from outside is searched in a table
_LARGEST_DENSE = 1 << 18
_ORDERED_BELOW = 8  # Python keeps a set of such numbers in rising order
_MASK_OPERATIONS = {operator.or_: "bitor", operator.and_: "bitand", operator.xor: "bitxor"}


def is_mapping(value: Value) -> bool:
    """A defaultdict from outside is none here, since reading changes it."""
    return type(value) in (dict, Counter) or (type(value) is OwnDict and value.kind not in SETS)


def is_indexed(value: Value) -> bool:
    """A sequence that cannot change."""
    kind = type(value)
    is_range = kind is v.Span and value.kind is range
    return kind in (list, range, str, bytes, v.Row) or is_range or ir.is_tuple(kind) or is_array(value)


def is_real(value: Value) -> bool:
    return not isinstance(value, v.Symbolic) and all(map(is_real, v.members(value) or ()))


def _fingerprint(key: Value) -> tuple[Hashable, Hashable]:
    """Keys with one first part are equal at all states or at none, as their second parts are."""
    if type(key) is v.Int:
        return ir.offset(key.term)
    if ir.is_tuple(type(key)):
        return tuple(zip(*map(_fingerprint, key), strict=True)) or (0, ())  # type: ignore[return-value]
    if kind_of(key) in (list, dict, set, Counter, defaultdict):
        raise RaisedError
    return (0, key) if type(key) in SCALARS else (object(), 0)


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


class Containers(Operators):
    widest = 12

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        raise NotImplementedError

    # Going through

    def count(self, start: Term, stop: Term, body: v.Consume, is_ordered: bool = True) -> None:
        size, site = make("sub", stop, start), self.node
        is_wide = self.limits(size)[1] > (self.widest if type(size) is int else min(self.widest, 3))
        if is_wide and site not in self.unrolled:
            return self.in_loop(start, stop, body, site, is_ordered)
        if not is_ordered:
            self.note_partial()
            self.require(make("lt", stop, _ORDERED_BELOW + 1))
            size = make("min", size, _ORDERED_BELOW)
        if type(size) is int:
            return self.push(map(partial(make, "add", start), range(size)), body)
        return self.repeat(lambda done: make("lt", done, size), lambda done: body(make("add", start, done)))

    def push(self, items: Any, consume: v.Consume) -> None:
        for place, each in enumerate(items):
            consume(each)
            if not place & 63:
                self.check_time()

    def each(self, value: Value, consume: v.Consume, in_any_order: bool = False) -> None:
        kind = type(value)
        if kind is v.OwnList:
            self.reading(value)
            self._push_parts(value, consume)
        elif kind is v.Either:
            self.each_way(lambda each: self.each(each, consume, in_any_order), value)
        elif kind is v.Stream:
            self.unroll(self.loops[value.born.depth :] if not value.is_view else ())
            if value.is_spent or value.born.serial < self.first_serial:
                raise DeclinedError("an iterator that is used twice")
            value.is_spent = not value.is_view
            ((in_any_order and value.in_any_order) or value.run)(consume)
        elif kind is v.Bits:
            self._push_bits(value, consume, in_any_order)
        elif kind is OwnDict and value.kind in SETS and not in_any_order:
            self._push_set(value, consume)
        elif kind is OwnDict:
            self.each_pair(value, lambda pair: consume(pair[0]))
        elif kind is v.Span and value.kind is range:
            self.count(value.start, value.stop, lambda at: consume(v.integer(at)))
        elif is_indexed(value) and (kind is v.Row or (len(value) > self.widest and self._is_table(value))):
            self.count(0, self.size(value), lambda at: consume(self.at(value, at)))
        elif is_indexed(value) or kind in (dict, Counter, EnumType, *SETS):
            self.push(value, consume)
        elif kind is v.Text:
            self.each(self.native(str, value), consume)
        else:
            raise RaisedError if v.is_number(value) or value is None else DeclinedError

    def _push_bits(self, value: v.Bits, consume: v.Consume, in_any_order: bool) -> None:
        self.reading(value)
        mask = value.mask

        def member(bit: Term) -> None:
            self.branch(make("bitand", make("shr", mask, bit), 1), lambda: consume(v.integer(bit)))
            if value.mask is not mask:
                raise DeclinedError("a set that changes in a loop over it")

        self.count(0, make("bit_length", mask), member, in_any_order or self.limits(mask)[1] < 256)

    def _is_table(self, items: Value) -> bool:
        return type(items) is range or self.remembered(items, "real", lambda: all(map(is_real, items)))

    def _push_parts(self, items: Sequence[Value], consume: v.Consume, renamed: Any = None) -> None:
        """Each loop runs again, with a new index. The list may grow on the way."""
        place, renamed = 0, renamed or {}
        passed: tuple[int, Value] | None = None
        change = partial(ir.substituted, values=renamed)
        while place < len(items):
            each, first, place = items[place], place, place + 1
            passed = passed or ((first, each) if type(each) is Part else None)
            if type(each) is not Part:
                consume(each)
            elif len(each.loops) == len(renamed):
                try:
                    value = v.mapped(each.value, change) if renamed else each.value
                except DeclinedError:
                    self.unroll(each.loops)
                self.branch(change(each.guard), partial(consume, value))
            else:
                loop, depth = each.loops[len(renamed)], len(renamed)
                while place < len(items) and type(items[place]) is Part and loop in items[place].loops:
                    place += 1

                def body(index: Term, inner: Any = items[first:place], old: Any = each.loops[depth]) -> None:
                    self._push_parts(inner, consume, renamed | {old.index: index})

                self.in_loop(change(loop.start), change(loop.stop), body, loop.site, loop.is_ordered)
            if passed and items[passed[0] : passed[0] + 1] != [passed[1]]:  # the places have moved
                raise DeclinedError("a list that changes in a loop over it")

    def each_pair(self, mapping: Value, consume: v.Consume) -> None:
        if type(mapping) is not OwnDict:
            if not is_mapping(mapping):
                raise DeclinedError
            return self.each(self.remembered(mapping, "items", lambda: list(mapping.items())), consume)
        count = len(entries := self.entries(mapping))

        def give(entry: Part) -> None:
            self.branch(entry.guard, lambda: consume((entry.key, entry.value)))
            if len(mapping.entries) != count or mapping.pending:
                raise DeclinedError("a dict or set that changes in a loop over it")

        if any(each.loops for each in entries):
            self.locked.append(mapping)
            self._push_parts([Part(e.guard, e.loops, (e.key, e.value)) for e in entries], consume)
            self.locked.pop()
        else:
            self.push(entries[:], give)
        return None

    def _push_set(self, own: OwnDict, consume: v.Consume) -> None:
        entries = self.entries(own)
        self.unroll([loop for each in entries for loop in each.loops])
        self.locked.append(own)
        if all(each.guard == 1 and is_real(each.key) for each in entries):
            keys = [each.key for each in entries]
            if not own.is_ordered and not all(type(key) is int and 0 <= key < _ORDERED_BELOW for key in keys):
                raise DeclinedError("the order of this set")
            self.push(set(keys), consume)
        elif own.is_ordered and len(entries) <= 4 and all(kind_of(each.key) is int for each in entries):
            absent, code = 32 if len(entries) < 4 else 13, 0
            self.note_partial()
            for each in entries:
                self.require(make("or", make("not", each.guard), self.within(term_of(each.key), 0, absent)))
                digit = make("ite", each.guard, term_of(each.key), absent)
                code = make("add", make("mul", code, absent + 1), digit)  # type: ignore[assignment]
            order = make("load", _set_orders(len(entries), absent), code)
            digits = [make("bitand", make("shr", order, 6 * place), 63) for place in range(len(entries))]
            self._push_parts(
                [Part(make("lt", 0, d), (), v.integer(make("sub", d, 1))) for d in digits], consume
            )
        else:
            raise DeclinedError("the order of this set")
        self.locked.pop()

    def append(self, own: Value, value: Value) -> None:
        guard, loops = self.changing(own)
        own.append(Part(guard, loops, value) if loops or guard != 1 else value)

    def collected(self, items: Value, in_any_order: bool = False) -> v.OwnList:
        if type(items) is v.OwnList:
            self.reading(items)
            return self.new_list(items)
        own = self.new_list()
        self.each(items, partial(self.append, own), in_any_order)
        return own

    def listed(self, items: Value) -> list[Value]:
        """Splits into cases, where it depends on the state which items there are."""
        if type(items) in (tuple, list) or (type(items) in (range, str) and len(items) < _LARGEST_DENSE):
            return list(items)
        while type(items) is v.Either:
            items = items.first if self.decide(items.truth) else items.second
        if Part not in map(type, own := self.collected(items)):
            return list(own)
        self.unroll([loop for each in own if type(each) is Part for loop in each.loops])
        kept = [each for each in own if type(each) is not Part or self.decide(each.guard)]
        return [each.value if type(each) is Part else each for each in kept]

    def plain(self, own: Value) -> v.OwnList:
        """The list itself, for a change that no guard can express."""
        truth, guard = self.changing(own, "change")[0], self.guard
        self.guard = own.born.guard
        is_reached, self.guard = self.decide(truth), guard
        if not is_reached:
            raise RaisedError  # no state of this case gets here
        own[:] = self.listed(own)
        return own  # type: ignore[no-any-return]

    def _sequences(self, op: str, left: Value, right: Value) -> Value:
        is_list = kind_of(left) is list
        if op == "mul" and kind_of(right) in (int, bool):
            if (times := self.pin(term_of(right))) * len(items := self.listed(left)) > _LARGEST_DENSE:
                raise DeclinedError
            return self.new_list(items * times) if is_list else tuple(items) * times
        if op != "add" or not (kind_of(right) is list if is_list else ir.is_tuple(kind_of(right))):
            raise DeclinedError
        if not is_list:
            return (*self.listed(left), *self.listed(right))
        self.each(right, partial(self.append, joined := self.collected(left)))
        return joined

    # Reading

    def size(self, container: Value) -> Term:
        kind = type(container)
        if kind is v.OwnList or kind is OwnDict:
            self.reading(container)
            items = container if kind is v.OwnList else self.entries(container)
            sizes = [v.total("sum", each.loops, each.guard) for each in items if type(each) is Part]
            return ir.folded("add", sizes, len(items) - len(sizes))
        if kind is v.Bits:
            self.reading(container)
            return make("bit_count", container.mask)
        if kind is v.Span and container.kind is range:
            return make("max", make("sub", container.stop, container.start), 0)
        if kind is v.Row:
            rows = container.rows
            return term_of(
                self.selected(self.remembered(rows, "len", lambda: [*map(len, rows)]), container.index)
            )
        if kind is v.Stream and container.is_view:
            return self.size(container.source)
        if is_indexed(container) or kind in (dict, Counter, EnumType, *SETS):
            return len(container)
        return term_of(self.native(len, container))

    def at(self, items: Value, place: Term) -> Value:
        """For a place that is in range."""
        kind = type(items)
        if kind is v.Span or kind is range:
            return v.integer(make("add", items.start, make("mul", place, getattr(items, "step", 1))))
        if kind is v.Row:
            rows = items.rows
            flat = self.remembered(rows, "flat", lambda: [each for row in rows for each in row])
            starts = self.remembered(rows, "starts", lambda: [0, *itertools.accumulate(map(len, rows))])
            return self.selected(flat, make("add", term_of(self.selected(starts, items.index)), place))
        if type(place) is int:
            return items[place]
        if all(map(is_real, items)) if kind is v.OwnList else self._is_table(items):
            return self.selected(list(items) if kind is v.OwnList else items, place)
        found = MISSING
        for number, each in reversed(list(enumerate(items))):
            found = each if found is MISSING else v.merge(make("eq", place, number), each, found)
        return self.present(found)

    def place_in(self, items: Value, key: Value) -> Term:
        if not v.is_integer(key) or kind_of(key) is NumpyBool:
            raise DeclinedError
        place, size = term_of(key), self.size(items)
        place = make("ite", self.known(make("lt", place, 0)), make("add", place, size), place)
        self.require(self.within(place, 0, size))
        return place

    def item(self, container: Value, key: Value) -> Value:
        if type(container) is v.Either or type(key) is v.Either:
            return self.each_way(self.item, container, key)
        if is_mapping(container):
            return self.each_way(partial(self._or_default, container, key), self.get(container, key))
        kind = kind_of(container)
        if is_array(container) or (type(container) is v.Row and kind not in (list, tuple)):
            keys = key if type(key) is tuple else (key,)
            if any(kind_of(each) in (bool, slice) for each in keys):
                raise DeclinedError
            if type(key) is tuple:
                return reduce(self.item, keys, container)
        if type(key) is slice:
            if type(container) in (str, range, bytes):
                return container[key]
            if kind is not list and not ir.is_tuple(kind):
                raise DeclinedError
            return (self.new_list if kind is list else tuple)(self.listed(container)[key])
        if type(container) is v.OwnList:
            self.reading(container)
            if Part in map(type, container):
                return self._nth(container, key)
        elif not is_indexed(container):
            return self.native(operator.getitem, container, key)
        return self.at(container, self.place_in(container, key))

    def _nth(self, own: v.OwnList, key: Value) -> Value:
        items = [each if type(each) is Part else Part(1, (), each) for each in own]
        self.unroll([loop for each in items for loop in each.loops])
        place, found = self.place_in(own, key), items[0].value
        for each, before in zip(
            items, itertools.accumulate((e.guard for e in items), partial(make, "add")), strict=True
        ):
            found = v.merge(
                make("and", each.guard, make("eq", before, make("add", place, 1))), each.value, found
            )
        return found

    def _or_default(self, mapping: Value, key: Value, found: Value) -> Value:
        if found is MISSING and kind_of(mapping) is defaultdict and mapping.factory is not None:
            self.store(mapping, key, found := self.call(mapping.factory))
        return 0 if found is MISSING and kind_of(mapping) is Counter else self.present(found)

    def get(self, container: Value, key: Value) -> Value:
        """The entry of a mapping, or None for a member of another container, or else MISSING."""
        print_ = _fingerprint(key)
        if type(container) is OwnDict:
            self.unroll([loop for each in self.entries(container) for loop in each.loops])
            hits = self._hits(container, key, print_)
            return reduce(lambda rest, hit: v.merge(hit[0], hit[1].value, rest), hits, MISSING)
        pairs = self.remembered(container, "pairs", partial(self._pairs, container))
        if len(pairs) <= _MOST_COMPARED:
            return reduce(
                lambda rest, pair: v.merge(self.equal(pair[0], key), pair[1], rest), pairs[::-1], MISSING
            )
        return self.alternatives(key, partial(self._searched, container, pairs))

    def _pairs(self, container: Value) -> list[tuple[Value, Value]]:
        return list(container.items() if is_mapping(container) else ((each, None) for each in container))

    def alternatives(self, value: Value, action: Callable[[ir.Pattern], Value]) -> Value:
        raise NotImplementedError

    def _searched(self, container: Value, pairs: list[tuple[Value, Value]], key: ir.Pattern) -> Value:
        def index() -> tuple[list[range], list[int], list[Value]]:
            """Keys become codes, whose digits are their fields."""
            encoded = ((*ir.encode(each), value) for each, value in pairs)
            rows = {tuple(fields): value for shape, fields, value in encoded if shape.kin == key.shape.kin}
            spans = [range(min(each), max(each) + 1) for each in zip(*rows, strict=True)]
            codes = {coded(spans, fields): value for fields, value in rows.items()}
            size = math.prod(each.stop - each.start for each in spans)
            listed: Any = range(size) if size <= min(_LARGEST_DENSE, 4096 + 64 * len(rows)) else sorted(codes)
            return spans, listed, [codes.get(each, MISSING) for each in listed]

        def coded(spans: list[range], fields: Sequence[Term]) -> Term:
            code: Term = 0
            for span, each in zip(spans, fields, strict=False):
                code = make("add", make("mul", code, span.stop - span.start), make("sub", each, span.start))
            return code

        spans, codes, values = self.remembered(container, key.shape.kin, index)
        inside = all_of(
            self.within(each, span.start, span.stop) for span, each in zip(spans, key.fields, strict=False)
        )
        place = code = coded(spans, key.fields)
        if type(codes) is list:  # by bisection
            place = 0
            for bit in reversed(range(len(codes).bit_length())):
                further = make("min", make("add", place, 1 << bit), len(codes) - 1)
                place = make("ite", make("lt", code, term_of(self.selected(codes, further))), place, further)
            inside = make("and", inside, make("eq", code, term_of(self.selected(codes, place))))
        return self.branch(inside, lambda: self.selected(values, place), lambda: MISSING)

    def contains(self, container: Value, key: Value) -> Term:
        kind = type(container)
        if kind is v.Either or type(key) is v.Either:
            return term_of(self.each_way(lambda a, b: v.integer(self.contains(a, b), bool), container, key))
        if kind is v.Bits or (kind_of(container) is range and getattr(container, "step", 1) == 1):
            if not v.is_integer(key):
                if kind_of(key) not in (str, tuple, type(None)):
                    raise DeclinedError
                return 0
            if kind is not v.Bits:
                return self.within(term_of(key), container.start, container.stop)
            self.reading(container)
            bit = make("bitand", make("shr", container.mask, term_of(key)), 1)
            return make("and", make("lt", -1, term_of(key)), bit)
        if kind_of(container) in (str, bytes, range):
            return self.truth(self.native(operator.contains, container, key))
        is_long = kind in (list, tuple) and len(container) > _MOST_COMPARED and self._is_table(container)
        if is_long or kind in (dict, Counter, OwnDict, *SETS):
            return term_of(self.each_way(lambda each: each is not MISSING, self.get(container, key)))
        if (kind is v.Stream and not container.is_view) or kind is EnumType:
            raise DeclinedError
        return self.any(
            self.converted(container, lambda each: v.integer(int(each is key) or self.equal(each, key)))
        )

    def converted(self, items: Value, convert: v.Consume, in_any_order: bool = False) -> list[Part]:
        own = self.new_list()
        self.each(items, lambda each: self.append(own, convert(each)), in_any_order)
        return [each if type(each) is Part else Part(1, (), each) for each in own]

    def any(self, truths: list[Part]) -> Term:
        return any_of(
            v.total("any", each.loops, make("and", each.guard, term_of(each.value))) for each in truths
        )

    # Changing

    def entries(self, own: OwnDict) -> list[Part]:
        self.reading(own)
        if own.pending:
            self.unroll([loop for each in own.pending.values() for loop in each.loops])
            guard, pending, own.pending = self.guard, own.pending, {}
            self.guard = own.born.guard  # the entries must be right wherever the dict is
            for each in pending.values():
                self._put(own, each, is_added=True)
            self.guard = guard
        return own.entries

    def _hits(self, own: OwnDict, key: Value, print_: tuple[Hashable, Hashable]) -> list[tuple[Term, Part]]:
        self.check_time()
        near = [*own.groups.get(print_[0], {}).get(print_[1], ())]
        near += (
            e for name, group in own.groups.items() if name != print_[0] for es in group.values() for e in es
        )
        hits = ((make("and", each.guard, self.equal(each.key, key)), each) for each in near)
        return [hit for hit in hits if hit[0] != 0]

    def _put(self, own: OwnDict, new: Part, is_added: bool = False) -> None:
        print_ = _fingerprint(new.key)
        for old in own.entries if new.loops or None in own.groups else ():
            self._keep_apart(old, new)
        for hit, old in [] if new.loops else self._hits(own, new.key, print_):
            value = self.binary(operator.add, old.value, new.value) if is_added else new.value
            old.value = v.merge(make("and", hit, new.guard), value, old.value)
            new.guard = make("and", new.guard, make("not", hit))
        if new.guard != 0:
            own.entries.append(new)
            if new.loops:
                own.groups[None] = {}
            else:
                own.groups.setdefault(print_[0], {}).setdefault(print_[1], []).append(new)

    def _keep_apart(self, old: Part, new: Part) -> None:
        """A key from a loop must equal no other key."""
        if loops := old.loops + new.loops:
            fresh: Any = {each.index: ir.new_index(each.start, each.stop) for each in old.loops if new.loops}
            same = self.equal(v.mapped(old.key, partial(ir.substituted, values=fresh)), new.key)
            is_short = all(ir.limits(make("sub", each.stop, each.start))[1] <= v.WINDOW for each in loops)
            if same != 0:
                self.unroll(loops if is_short or fresh else ())
                self.require(make("not", v.total("any", old.loops, make("and", old.guard, same))))

    def store(self, container: Value, key: Value, value: Value) -> None:
        if type(container) is v.Either or (type(container) is v.OwnList and type(key) is v.Either):
            self.each_way(lambda a, b: self.store(a, b, value), container, key)
        elif type(container) is v.OwnList:
            if type(key) is slice:
                items = self.listed(value)
                self.plain(container)[key] = items
                return
            guard = self.changing(
                self.plain(container) if Part in map(type, container) else container, "change"
            )[0]
            place = self.place_in(container, key)
            for each in [place] if type(place) is int else range(len(container)):
                container[each] = v.merge(make("and", guard, make("eq", place, each)), value, container[each])
        else:
            guard, loops = self.changing(container)
            if type(container) is not OwnDict:
                raise RaisedError
            indices = {each.index for each in loops}
            terms = [each.term for each in v.members(key) or (key,) if type(each) is v.Int]
            self.unroll(
                [each for each in loops if not any(_tells_apart(t, each.index, indices) for t in terms)]
            )
            if container.pending:
                self.entries(container)
            self._put(container, Part(guard, loops, value, key))

    def add_to(self, own: OwnDict, key: Value, amount: Value) -> None:
        """As `own[key] += amount` in a Counter, without asking yet which keys are equal."""
        guard, loops = self.changing(own)
        name = guard, loops, _fingerprint(key)
        if old := own.pending.get(name):
            old.value = self.binary(operator.add, old.value, amount)
        else:
            own.pending[name] = Part(guard, loops, amount, key)

    # Sets

    def new_set(self, kind: type, items: Value = ()) -> Value:
        if type(items) is v.Bits:
            self.reading(items)
            return v.Bits(kind, items.mask, self.birth() if kind is set else None)
        own = OwnDict(kind, self.birth(), is_ordered=kind_of(items) not in SETS and not is_mapping(items))
        self.each(items, lambda each: self.store(own, each, None), kind_of(items) in SETS)
        return own

    def mask_of(self, items: Value) -> Term | None:
        """None if a member is no int."""
        if type(items) is v.Bits:
            self.reading(items)
            return items.mask
        is_own, mask = type(items) is OwnDict, 0
        for each in self.entries(items) if is_own else [Part(1, (), None, key) for key in items]:
            if kind_of(each.key) is not int:
                return None
            bit = term_of(each.key)
            outside = make("and", each.guard, make("not", self.within(bit, 0, ir.MOST_MEMBER + 1)))
            self.require(make("not", v.total("any", each.loops, outside)))
            power = make("ite", each.guard, make("shl", 1, make("min", bit, ir.MOST_MEMBER)), 0)
            mask = make("bitor", mask, v.total("sum", each.loops, power))  # type: ignore[assignment]
        return mask

    def on_sets(self, function: Any, left: Value, right: Value) -> Value:
        kind = kind_of(left)
        if function in (operator.le, operator.lt, operator.eq):
            is_within = make("eq", self.size(self.on_sets(operator.sub, left, right)), 0)
            sizes = (self.size(left), self.size(right))
            return v.integer(
                make("and", is_within, 1 if function is operator.le else make(function.__name__, *sizes)),
                bool,
            )
        if function is not operator.sub and function not in _MASK_OPERATIONS:
            raise RaisedError
        if v.Bits in (type(left), type(right)):
            a, b = self.mask_of(left), self.mask_of(right)
            if a is not None and b is not None:
                b = make("bitand", a, b) if function is operator.sub else b
                mask = make(_MASK_OPERATIONS.get(function, "bitxor"), a, b)
                return v.Bits(kind, mask, self.birth() if kind is set else None)
            self.require(make("eq", b if a is None else a, 0))  # a set of texts starts as an empty one
            left, right = (frozenset() if type(each) is v.Bits else each for each in (left, right))
        own = OwnDict(kind, self.birth(), is_ordered=False)

        def take(other: Value, wanted: int, key: Value) -> None:
            is_kept = 1 if function is operator.or_ else make("eq", self.contains(other, key), wanted)
            self.branch(is_kept, lambda: self.store(own, key, None))

        self.each(left, partial(take, right, int(function is operator.and_)), True)
        if function in (operator.or_, operator.xor):
            self.each(right, partial(take, left, 0), True)
        return own
