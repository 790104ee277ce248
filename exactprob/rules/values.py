"""Stand-ins for values that depend on the state, and the guards under which the code runs.

Both sides of a branch run, one after the other, and each write is merged under its guard. Where that cannot
be, `decide` splits the states into cases, and the function is read once for each. A wide loop's body runs
once, with a symbol for its index; if one round proves to depend on another, reading starts again and unrolls.
"""

import itertools
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from math import lcm
from types import MethodType
from typing import Any, TypeAlias, dataclass_transform

from gmpy2 import mpq

from exactprob.model.moves import Turn
from exactprob.rules import ir
from exactprob.rules.ir import INFINITY, DeclinedError, Expr, Term, all_of, any_of, built, make, members

Value: TypeAlias = Any  # whatever a user's function computes with, or the stand-in for it
Consume: TypeAlias = Callable[[Value], Any]
Action: TypeAlias = Callable[[], Value]
MISSING: Any = object()
WINDOW = 64  # how many values of a number without limits are read, where it must be known


class RaisedError(Exception):
    """Python would raise here, or what follows is not read."""


class UnrollError(Exception):
    """The loop `args[0]` cannot stay a loop."""


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Symbolic:
    """A stand-in, which is a dataclass. Tuples, Betweens and frozen dataclasses hold them as they are."""

    def __init_subclass__(cls, eq: bool = False, init: bool = True) -> None:
        dataclass(cls, eq=eq, unsafe_hash=eq, init=init)


class Int(Symbolic, eq=True):
    term: Term
    kind: Any = int  # or bool, or a type of NumPy's


class Ratio(Symbolic):
    kind: Any
    numerator: Term
    denominator: Term


class Text(Symbolic):
    pieces: tuple[str | Int, ...]
    kind = str


class Span(Symbolic):
    """A range, or a row of a table from outside, which is the `items` at those places."""

    kind: type
    start: Term
    stop: Term
    step: int = 1
    items: Sequence[Value] = ()


class Either(Symbolic):
    truth: Term
    first: Value
    second: Value

    @cached_property
    def merged(self) -> Value:
        sides = (each.merged if type(each) is Either else each for each in (self.first, self.second))
        return merge(self.truth, *sides)


class Method(Symbolic):
    owner: Value
    name: str


class Guard:
    """A conjunction, as a chain of truths. `ranges` has what they say of single terms."""

    def __init__(self, parent: "Guard | None" = None, truth: Term = 1) -> None:
        self.truth = truth
        self.chain: tuple[Guard, ...] = (*parent.chain, self) if parent else (self,)
        self.whole: Term = make("and", parent.whole, truth) if parent else 1
        self.ranges: dict[Term, tuple[Any, Any]] = dict(parent.ranges) if parent else {}
        waiting = [(truth, 1)]
        while waiting:
            each, holds = waiting.pop()
            if not isinstance(each, Expr):
                continue
            self.ranges[each] = holds, holds
            if each.op in ("not", "and" if holds else "or"):
                waiting += ((arg, holds ^ (each.op == "not")) for arg in each.args)
            elif each.op in ("lt", "eq") and type(each.args[1]) is int:
                term, edge = each.args
                low, high = self.ranges.get(term) or ir.limits(term)
                if each.op == "lt":
                    self.ranges[term] = (low, min(high, edge - 1)) if holds else (max(low, edge), high)
                else:
                    others = low + (low == edge), high - (high == edge)
                    self.ranges[term] = (edge, edge) if holds else others


@dataclass(eq=False)
class Frame:
    """A loop that stays a loop. `uses` says how its body has used each thing that is older than it."""

    index: Expr
    start: Term
    stop: Term
    is_ordered: bool
    site: object
    guard: Any
    uses: dict[Hashable, str] = field(default_factory=dict)


@dataclass(eq=False)
class Mark:
    """Where something was made; or where jumps lead, and the guards and values that wait there."""

    serial: int
    guard: Any
    depth: int  # of the loops
    waiting: int
    flows: list[tuple[Guard, Value]]


class Part(Symbolic):
    """An entry that is there where its guard holds, once for each round of its loops."""

    guard: Term
    loops: tuple[Frame, ...]
    value: Value


class OwnList(list[Value], Symbolic, init=False):
    """One that the function has made. Some items may be a `Part`."""

    kind = list
    born: Mark


class OwnDict(Symbolic):
    """Or a set. Its `entries` are parts that hold pairs, and no two that are there have equal keys."""

    kind: Any
    entries: OwnList
    factory: Value = None
    is_ordered: bool = True
    pending: dict[Hashable, Part] = field(default_factory=dict)  # amounts that are still to be added in
    born = property(lambda self: self.entries.born)


class Bits(Symbolic):
    kind: type  # set or frozenset
    mask: Term
    born: Any = None


class Stream(Symbolic):
    """An iterator, or a view of `source`. It pushes its items, so that they run in Python's order."""

    run: Callable[[Consume, bool], Any]  # is told whether any order will do
    born: Mark
    source: Value = None
    is_spent: bool = False


class Foreign(Symbolic):
    """What a hook makes. Its methods, subscripts and operators are handed back to the hook."""


class NumpyTruth(Symbolic):
    """What a comparison of NumPy's gives, which does not add up as a bool does."""

    term: Term


class NumpyFraction(Symbolic):
    """The kind of a Fraction that holds integers of NumPy's, which may overflow."""


class Formula(Symbolic):
    """The kind of a ratio that holds a symbolic chance."""


def kind_of(value: Value) -> Any:
    """The type of what the value stands for."""
    return getattr(value, "kind", type(value)) if isinstance(value, Symbolic) else type(value)


def is_integer(value: Value) -> bool:
    kind = type(value)
    return kind is int or kind is Int or kind is bool or ir.is_numpy_integer(kind)


def is_number(value: Value) -> bool:
    return type(value) in (Ratio, Fraction, mpq) or is_integer(value)


def term_of(value: Value) -> Term:
    return value.term if type(value) in (Int, NumpyTruth) else int(value)


def supported(holds: object) -> None:
    if not holds:
        raise DeclinedError


def whole(value: Value) -> Term:
    supported(is_integer(value))
    return term_of(value)


def is_real(value: Value) -> bool:
    return not isinstance(value, Symbolic) and all(map(is_real, members(value) or ()))


def check_key(key: Value) -> None:
    if not kind_of(key).__hash__:
        raise RaisedError
    for each in (key.first, key.second) if type(key) is Either else members(key) or ():
        check_key(each)
    supported(type(key) is not Stream)  # a dict's keys have no hash
    hash(key)


def as_part(item: Value) -> Part:
    return item if type(item) is Part else Part(1, (), item)


def integer(term: Term, kind: Any = int) -> Value:
    return kind(term) if type(term) is int and (kind is int or kind is bool) else Int(term, kind)


def ratio(kind: Any, numerator: Term, denominator: Term) -> Value:
    if type(numerator) is type(denominator) is int and denominator and kind in (Fraction, mpq):
        return kind(numerator, denominator)
    return Ratio(kind, numerator, denominator)


def joined(*pieces: Value) -> Value:
    return Text(pieces) if Int in map(type, pieces) else "".join(map(str, pieces))


def parts(number: Value) -> tuple[Term, Term]:
    if type(number) is Ratio:
        return number.numerator, number.denominator
    return (term_of(number), 1) if is_integer(number) else (int(number.numerator), int(number.denominator))


def common(first: tuple[Term, Term], second: tuple[Term, Term]) -> tuple[Term, Term, Term]:
    """Two numerators, over one denominator."""
    (a, b), (c, d) = first, second
    if b == d:
        return a, c, b
    if type(b) is int and type(d) is int and (both := lcm(b, d)):
        return make("mul", a, both // b), make("mul", c, both // d), both
    return make("mul", a, d), make("mul", c, b), make("mul", b, d)


def merge(truth: Term, first: Value, second: Value) -> Value:
    if type(truth) is int or first is second or (type(first) is type(second) is str and first == second):
        return first if truth else second
    if type(first) is Either:
        return merge(make("and", truth, first.truth), first.first, merge(truth, first.second, second))
    if type(second) is Either:  # a chain, with one link for each form
        if type(both := merge(truth, first, second.first)) is not Either:
            return Either(make("or", truth, second.truth), both, second.second)
        is_kept = make("and", make("not", truth), second.truth)
        return Either(is_kept, second.first, merge(truth, first, second.second))
    if (kind := kind_of(first)) is kind_of(second):
        if is_integer(first):
            return integer(make("ite", truth, term_of(first), term_of(second)), kind)
        if is_number(first):
            (a, b), (c, d) = parts(first), parts(second)
            if type(b) is type(d) is int:
                a, c, b = common((a, b), (c, d))
                d = b
            return ratio(kind, make("ite", truth, a, c), make("ite", truth, b, d))
        if type(first) is type(second) is Bits and kind is frozenset:
            return Bits(kind, make("ite", truth, first.mask, second.mask))
        ours, theirs = members(first), members(second)
        if ours is not None and theirs is not None and len(ours) == len(theirs):
            return built(kind, [merge(truth, *pair) for pair in zip(ours, theirs, strict=True)])
    return Either(truth, first, second)


def mapped(value: Value, change: Callable[[Term], Term]) -> Value:
    """With each term changed. What then depends on nothing becomes the real value."""
    kind = type(value)
    if kind is Int:
        return integer(change(value.term), value.kind)
    if kind is Ratio:
        return ratio(value.kind, change(value.numerator), change(value.denominator))
    if kind is Either:
        return merge(change(value.truth), mapped(value.first, change), mapped(value.second, change))
    if kind is Text:
        return joined(*mapped(value.pieces, change))
    if kind is Span:
        return replace(value, start=change(value.start), stop=change(value.stop))
    if kind is Bits and value.kind is frozenset:
        return Bits(frozenset, change(value.mask))
    if (inner := members(value)) is not None:
        return built(kind, [mapped(each, change) for each in inner])
    supported(not isinstance(value, (Symbolic, MethodType, Turn)))  # the last two may hold stand-ins
    return value


def total(op: str, loops: Sequence[Frame], body: Term) -> Term:
    for loop in reversed(loops):
        body = ir.over(op, loop.index, loop.start, loop.stop, body)
    return body


class Paths:
    """`guard` is None where no state gets. `case` holds what has been decided in this reading."""

    note_partial: Callable[..., None]
    node: Any = None  # the construct that is being read

    def __init__(self) -> None:
        self.serial, self.deadline, self.oldest_changeable = 0, INFINITY, 0
        self.decisions: list[bool] = []
        self.derived: dict[Hashable, tuple[Any, object]] = {}
        self.unrolled: set[object] = set()
        self.cached: set[int] = set()  # the serials of what was made for a cache, and so outlives the call
        self.start_case()

    def start_case(self) -> None:
        self.guard: Any = Guard()
        self.loops: tuple[Frame, ...] = ()
        self.case, self.required = Guard(), list[Term]()
        self.decided, self.waiting, self.first_serial, self.most_rounds = 0, 0, self.serial + 1, WINDOW

    def mark(self) -> Mark:
        self.serial += 1
        return Mark(self.serial, self.guard, len(self.loops), self.waiting, [])

    def check_time(self) -> None:
        if time.thread_time() > self.deadline:
            raise DeclinedError("so much work for one state")

    def limits(self, term: Term) -> tuple[Any, Any]:
        """Here, which may be narrower than anywhere."""
        base, shift = ir.offset(term)
        if not isinstance(base, Expr):
            return shift, shift
        found = [each.ranges.get(base) or ir.limits(base) for each in (self.guard, self.case)]
        if base.op in ("min", "max"):
            found.append(tuple(map(ir.MEANINGS[base.op], *map(self.limits, base.args))))
        low, high = max(each[0] for each in found), min(each[1] for each in found)
        return (low if low == -INFINITY else low + shift), (high if high == INFINITY else high + shift)

    def known(self, truth: Term, depth: int = 3) -> Term:
        """The truth, without what is sure here."""
        if not isinstance(truth, Expr):
            return truth
        if found := self.guard.ranges.get(truth) or self.case.ranges.get(truth):
            return int(found[0]) if found[0] == found[1] else truth
        if truth.op in ("not", "and", "or") and depth:
            return make(truth.op, *(self.known(each, depth - 1) for each in truth.args))
        if truth.op in ("lt", "eq") and type(edge := truth.args[1]) is int:
            low, high = self.limits(truth.args[0])
            if low == high or not (low < edge <= high if truth.op == "lt" else low <= edge <= high):
                return ir.MEANINGS[truth.op](low, edge)
        return truth

    def since(self, older: Guard, guard: Guard | None = None) -> list[Term]:
        """The truths that make the guard out of an older one."""
        if (guard := guard or self.guard) is older:
            return []
        shared = set(older.chain)
        return [each.truth for each in guard.chain[1:] if each not in shared]

    def require(self, truth: Term) -> None:
        if (truth := self.known(truth)) == 0:
            raise RaisedError
        if truth != 1:
            self._forbid(make("not", truth))

    def _forbid(self, truth: Term) -> None:
        self.required.append(make("not", total("any", self.loops, make("and", self.guard.whole, truth))))

    def attempt(self, action: Callable[..., Value], *arguments: Any) -> Value:
        try:
            return action(*arguments)
        except RaisedError:
            if self.guard:
                self._forbid(1)
            self.guard = None
            return MISSING

    def branch(self, truth: Term, first: Action, second: Action = lambda: None) -> Value:
        if type(truth := self.known(truth)) is int:
            return first() if truth else second()
        self.check_time()
        end = self.mark()
        for side, action in ((truth, first), (make("not", truth), second)):
            self.guard = Guard(end.guard, side)
            self.jump(end, self.attempt(action))
        return self.arrive(end)

    def block(self, action: Callable[[Mark], Value]) -> Value:
        """The action is given the block's end, for which it may leave."""
        end = self.mark()
        self.jump(end, self.attempt(action, end))
        return self.arrive(end)

    def leave(self, end: Mark, value: Value = None) -> None:
        self.jump(end, value)
        raise RaisedError  # with no guard left, it only unwinds

    def jump(self, end: Mark, value: Value) -> None:
        if self.guard:
            if len(self.loops) > end.depth:
                raise UnrollError(self.loops[end.depth].site)
            end.flows.append((self.guard, value))
            self.guard, self.waiting = None, self.waiting + 1

    def arrive(self, end: Mark) -> Value:
        """Go on with all that waits there."""
        self.waiting -= len(end.flows)
        if not end.flows:
            raise RaisedError
        (self.guard, value), *others = end.flows[::-1]
        for guard, each in others:
            value = merge(all_of(self.since(self.guard, guard)), each, value)
            shared = [a for a, b in zip(self.guard.chain, guard.chain, strict=False) if a is b][-1]
            either = any_of(all_of(self.since(shared, side)) for side in (guard, self.guard))
            self.guard = shared if either == 1 else Guard(shared, either)
        if self.waiting == end.waiting:  # what did not arrive has raised, and `required` rules that out
            self.guard = end.guard
        return value

    def each_way(self, action: Callable[..., Value], *values: Value) -> Value:
        """The action on values of which none is an `Either`."""
        for place, value in enumerate(values):
            if type(value) is Either:
                take, rest = partial(self.each_way, action, *values[:place]), values[place + 1 :]
                sides = (partial(take, each, *rest) for each in (value.first, value.second))
                return self.branch(value.truth, *sides)
        return action(*values)

    def present(self, value: Value) -> Value:
        self.require(int(value is not MISSING))
        return self.each_way(self.present, value) if type(value) is Either else value

    def tested(self, test: Callable[..., Term], *values: Value) -> Term:
        return term_of(self.each_way(lambda *each: integer(test(*each)), *values))

    def decide(self, truth: Term) -> bool:
        if not isinstance(truth := self.known(truth), Expr):
            return bool(truth)
        self.unroll([each for each in self.loops if each.index in truth.leaves])
        if self.decided == len(self.decisions):
            self.decisions.append(True)
        holds, self.decided = self.decisions[self.decided], self.decided + 1
        self.case = Guard(self.case, truth if holds else make("not", truth))
        return holds

    def window(self, term: Term, most: int) -> range:
        """The values that are read: all, if there are at most so many."""
        low, high = self.limits(term)
        if low == -INFINITY or high == INFINITY or high - low >= most:
            self.note_partial()
            low = max(low, min(0, high - 7))
            low = 0 if low < 0 <= high else low
            high = min(high, low + WINDOW - 1)
        return range(low, high + 1)

    def pin(self, term: Term) -> int:
        if not isinstance(term, Expr):
            return term
        if term.op in ("add", "sub", "mul"):
            return ir.MEANINGS[term.op](*map(self.pin, term.args))
        for each in self.window(term, WINDOW):
            if self.decide(make("eq", term, each)):
                return each
        raise RaisedError

    def unroll(self, loops: Sequence[Frame]) -> None:
        if loops:
            raise UnrollError(loops[0].site)

    def use(self, thing: Hashable, depth: int, how: str) -> None:
        """A round may only "read" an older thing, only "add" to it, or "set" it before all else."""
        for loop in self.loops[depth:]:
            if loop.uses.setdefault(thing, how) not in (how, "set"):
                self.unroll([loop])

    def changing(self, own: Value, how: str = "add") -> tuple[Term, tuple[Frame, ...]]:
        """The guard and the loops of a change to a container. Only adding is possible in a loop."""
        born = getattr(own, "born", None) if isinstance(own, Symbolic) else None
        if born is None or born.serial < self.first_serial or born.serial in self.cached:
            raise DeclinedError("a change to something outside the function")
        if born.serial < self.oldest_changeable:
            raise DeclinedError("a change in the midst of another operation")
        if how != "add":
            self.unroll(self.loops[born.depth :])
        self.use(id(own), born.depth, how)
        return all_of(self.since(born.guard)), self.loops[born.depth :]

    def reading(self, own: Value) -> None:
        if self.loops and type(own) in (OwnList, OwnDict, Bits) and own.born:
            self.use(id(own), own.born.depth, "read")

    @contextmanager
    def unchanging(self, serial: int) -> Iterator[None]:
        """Meanwhile, no container that is older than that may change."""
        outer, self.oldest_changeable = self.oldest_changeable, max(serial, self.oldest_changeable)
        try:
            yield
        finally:
            self.oldest_changeable = outer

    def new_list(self, items: Any = ()) -> OwnList:
        own = OwnList(items)
        own.born = self.mark()
        return own

    def in_loop(self, start: Term, stop: Term, body: Consume, site: object, is_ordered: bool = True) -> None:
        loop = Frame(ir.new_index(start, stop), start, stop, is_ordered, site, self.guard)
        self.loops += (loop,)
        self.attempt(body, loop.index)
        self.loops, self.guard = self.loops[:-1], loop.guard
        for thing, how in loop.uses.items():
            if how == "set":
                scope, name = thing  # type: ignore[misc]
                scope.values[name] = loop  # type: ignore[has-type]  # reading it unrolls

    def repeat(self, holds: Callable[[int], Term], body: Consume) -> None:
        """While something holds. Rounds that depend on the state are read up to a number only."""
        most = self.most_rounds

        def rounds(end: Mark) -> None:
            open_rounds = 0
            for done in itertools.count():
                self.check_time()
                entry = self.guard
                self.branch(make("not", holds(done)), partial(self.leave, end))
                if open_rounds == most:
                    self.note_partial()
                    raise RaisedError
                self.most_rounds = most if self.guard is end.guard else min(most, 6)  # for loops within
                body(done)
                open_rounds += self.guard is not entry

        try:
            self.block(rounds)
        finally:
            self.most_rounds = most
