"""What a user's rules are read into: guarded moves, over terms of unbounded integers.

A term is an `int` or an `Expr`. A truth is a term that is 0 or 1, and may be used as a number. Every
operation is total, so a term has a value even where no guard leads to it. `MEANINGS` defines them, but for:

    field   (number, low, high)  a field of the state; the limits are stated by its shape, and may be infinite
    param   (name,)              a size, which may be any integer
    index   (number, low, high)  the variable of a `Loop`, "sum" or "any"; the limits follow from its range
    symbol  (name,)              a symbolic chance, only under "add", "sub", "mul", "ite", and "eq" with 0
    sum     (index, start, stop, body)  of the body, over start <= index < stop
    any     (index, start, stop, body)  whether the truth `body` holds for some such index
"""

import dataclasses
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum
from fractions import Fraction
from functools import reduce
from itertools import count
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from gmpy2 import mpq

from exactprob.model.moves import Between

INFINITY = math.inf
LEAVES = ("field", "param", "index", "symbol")
MOST_MEMBER = 1023  # of a set that is a mask
_MOST_FIELDS = 256
_MOST_TERMS_WRITTEN_OUT = 24


class DeclinedError(Exception):
    """The text names what is not read, and `place` is as in "line 3 of game.py"."""

    place = ""


class Table:
    """Integers, at least one. Tables are compared by identity."""

    def __init__(self, entries: Iterable[int]) -> None:
        self.entries = tuple(entries)
        self.low, self.high = min(self.entries), max(self.entries)


class Expr:
    """Equal ones are one object. Its value lies in `low..high`, and `leaves` are its unbound leaves."""

    __slots__ = ("__weakref__", "args", "high", "leaves", "low", "op")

    def __init__(self, op: str, args: tuple[Any, ...], low: Any, high: Any) -> None:
        self.op, self.args, self.low, self.high = op, args, low, high
        inner = [each.leaves for each in args if type(each) is Expr]
        self.leaves: frozenset[Expr] = frozenset([self]) if op in LEAVES else frozenset().union(*inner)
        if op in ("sum", "any"):
            self.leaves -= {args[0]}

    def __repr__(self) -> str:
        return f"{self.op}:{self.args[0]}" if self.op in LEAVES else f"{self.op}{self.args}"


Term: TypeAlias = int | Expr

MEANINGS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: a // b if b else 0,  # rounds down
    "mod": lambda a, b: a % b if b else 0,  # has the sign of b
    "pow": lambda a, b: a ** max(b, 0),
    "shl": lambda a, b: a << max(b, 0),
    "shr": lambda a, b: a >> max(b, 0),
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
    "min": min,
    "max": max,
    "gcd": math.gcd,
    "isqrt": lambda a: math.isqrt(max(a, 0)),
    "bit_count": int.bit_count,  # of the absolute value
    "bit_length": int.bit_length,  # of the absolute value
    "lt": lambda a, b: int(a < b),
    "eq": lambda a, b: int(a == b),
    "not": lambda a: 1 - a,  # this and the next two take truths
    "and": operator.and_,
    "or": operator.or_,
    "ite": lambda truth, a, b: a if truth else b,
    "load": lambda table, at: table.entries[min(max(at, 0), len(table.entries) - 1)],
}


# States. A state is a shape and a row of integers, its fields.


class Shape(NamedTuple):
    """One of these forms:

    "number"    one field; `kind` is int, bool (the field is 0 or 1) or an integer type of NumPy
    "set"       one field from 0 up, the mask of a frozenset
    "constant"  no field; `parts` holds the text, None, member of an Enum or other constant
    "tuple"     a tuple or named tuple of `parts`, whose fields follow one another
    "record"    the same for a frozen dataclass
    """

    form: str
    kind: Any
    parts: tuple[Any, ...] = ()

    @property
    def limits(self) -> list[tuple[Any, Any]]:
        """The least and the greatest value of each field. Nothing else is assumed of a field."""
        if self.form in ("tuple", "record"):
            return [each for part in self.parts for each in part.limits]
        if self.form == "number":
            return [(0, 1) if self.kind is bool else (-INFINITY, INFINITY)]
        return [(0, INFINITY)] if self.form == "set" else []

    @property
    def kin(self) -> Hashable:
        """States are equal if their kins and fields are: True is 1, and a named tuple is its tuple."""
        if self.form in ("tuple", "record"):
            return self.form == "tuple" or self.kind, tuple(part.kin for part in self.parts)
        return self.form, self.parts


def encode(state: object) -> tuple[Shape, list[int]]:
    fields: list[int] = []
    shape = _shape(state, fields)
    if len(fields) > _MOST_FIELDS:
        raise DeclinedError(f"a state of more than {_MOST_FIELDS} numbers")
    return shape, fields


def decode(shape: Shape, fields: Iterable[int]) -> Any:
    """Takes only as many fields as the shape has."""
    fields = iter(fields)
    if shape.form == "number":
        return shape.kind(next(fields))
    if shape.form == "set":
        mask = int(next(fields))
        return frozenset(bit for bit in range(mask.bit_length()) if mask >> bit & 1)
    if shape.form == "constant":
        return shape.parts[0]
    return built(shape.kind, [decode(part, fields) for part in shape.parts])


def _shape(state: Any, fields: list[int]) -> Shape:
    kind = type(state)
    if kind is int or kind is bool or is_numpy_integer(kind):
        fields.append(int(state))
        return Shape("number", kind)
    if kind is not Between and (inner := members(state)) is not None:
        form = "tuple" if isinstance(state, tuple) else "record"
        return Shape(form, kind, tuple(_shape(each, fields) for each in inner))
    if kind is frozenset and all(type(each) is int and 0 <= each <= MOST_MEMBER for each in state):
        fields.append(sum(1 << each for each in state))
        return Shape("set", kind)
    is_fraction = kind in (Fraction, mpq) and state.denominator != 1
    if state is None or kind in (str, bytes) or is_enum(kind) or is_fraction:
        return Shape("constant", kind, (state,))
    raise DeclinedError(f"a state that holds this {kind.__name__}")


def members(value: Any) -> tuple[Any, ...] | None:
    """Of a tuple, a Between or a frozen dataclass, which are equal if their members are."""
    if is_tuple(kind := type(value)):
        return tuple(value)
    if kind is Between:
        return value.low, value.high
    return tuple(getattr(value, each) for each in kind.__dataclass_fields__) if is_record(kind) else None


def built(kind: Any, parts: Iterable[Any]) -> Any:
    """The inverse of `members`. It checks nothing, so the parts may be stand-ins."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    record = object.__new__(kind)
    for name, part in zip(getattr(kind, "__dataclass_fields__", ("low", "high")), parts, strict=True):
        object.__setattr__(record, name, part)
    return record


def is_numpy_integer(kind: type) -> bool:
    return kind.__module__ == "numpy" and kind.__name__.startswith(("int", "uint"))


def is_tuple(kind: type) -> bool:
    """A tuple, or a named one that changes nothing of how a tuple works."""
    if kind is tuple or not issubclass(kind, tuple):
        return kind is tuple
    own = {name for name, each in vars(kind).items() if name.startswith("__") and callable(each)}
    is_named = kind.__bases__ == (tuple,) and hasattr(kind, "_fields")
    return is_named and own <= {"__new__", "__repr__", "__str__", "__getnewargs__", "__replace__"}


def is_enum(kind: Any) -> bool:
    """One whose members equal only themselves."""
    return issubclass(kind, Enum) and kind.__eq__ is object.__eq__


def is_record(kind: Any) -> bool:
    """A frozen dataclass that is made, compared and read by the generated code alone."""
    options = vars(kind).get("__dataclass_params__")
    if not (options and options.frozen and options.eq):
        return False
    codes = (getattr(getattr(kind, name), "__code__", None) for name in ("__init__", "__eq__", "__hash__"))
    is_generated = all(code and code.co_qualname.startswith("__create_fn__") for code in codes)
    plain = [each.name for each in dataclasses.fields(kind) if each.init and each.compare]
    own = {name for base in kind.__mro__[:-1] for name in vars(base)}
    hooks = {"__new__", "__getattribute__", "__post_init__", "__bool__", "__len__"}
    return is_generated and plain == list(kind.__dataclass_fields__) and own.isdisjoint(hooks)


# Rules. Inner guards hold only within outer ones, and do not repeat them all.


class Pattern(NamedTuple):
    """A state, a choice's name or a label, as terms."""

    shape: Shape
    fields: tuple[Term, ...]


class Amount(NamedTuple):
    """Not in lowest terms. The denominator may be negative, and `requires` keeps it from 0."""

    numerator: Term
    denominator: Term


class Move(NamedTuple):
    """Moves to one state add up: what a dict overwrites is already left out by the guards.

    With `spread` = (number, stop), that field of the target is a Between, from the field's term to just
    before `stop`, and the chance is that of the whole range.
    """

    guard: Term
    target: Pattern
    chance: Amount
    spread: tuple[int, Term] | None = None


Item = TypeVar("Item")


class Loop(NamedTuple, Generic[Item]):
    """The body, for each `index` from `start` up to just before `stop`.

    Unless `is_ordered`, it goes over a set: the moves are Python's, but their order may not be.
    """

    index: Expr  # type: ignore[assignment]  # hides the method of a tuple
    start: Term
    stop: Term
    body: "tuple[Item | Loop[Item], ...]"
    is_ordered: bool = True


class Choice(NamedTuple):
    guard: Term
    name: Pattern
    moves: tuple[Move | Loop[Move], ...]


class Rule(NamedTuple):
    """What the step function returns at the states of one shape where `guard` holds.

    At most one rule's guard holds at a state. If none does, or its `requires` fails, nothing is claimed:
    Python raises there, or does what was not read, so call the real function.

    A back end checks what the explorer checks, and calls the real function if that fails: chances are at
    least 0 and add up to 1, a Between with a chance above 0 is not empty, and a player has a choice.
    If `chooser` is NOBODY, there is one choice, with the guard 1 and the name None; and if none of its
    moves' guards holds, the game has ended. A move of chance 0 names its target, and does not reach it.
    """

    guard: Term
    requires: Term
    chooser: int
    choices: tuple[Choice | Loop[Choice], ...]


class Case(NamedTuple, Generic[Item]):
    """What another function returns. `guard` and `requires` are as in a `Rule`."""

    guard: Term
    requires: Term
    value: Item


def flattened(items: Iterable[Any]) -> Iterator[Any]:
    """The choices or moves, out of their loops."""
    for each in items:
        if isinstance(each, Loop):
            yield from flattened(each.body)
        else:
            yield each


# Making terms. Each is simplified, by what holds for all values of its leaves.


_MADE: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()
_INDICES = count()


def _interned(op: str, args: tuple[Any, ...], low: Any = -INFINITY, high: Any = INFINITY) -> Expr:
    if (found := _MADE.get((op, args))) is None:
        found = _MADE[op, args] = Expr(op, args, low, high)
    return found


def field(number: int, low: Any = -INFINITY, high: Any = INFINITY) -> Expr:
    return _interned("field", (number, low, high), low, high)


def param(name: str) -> Expr:
    return _interned("param", (name,))


def symbol(name: str) -> Expr:
    return _interned("symbol", (name,))


def new_index(start: Term, stop: Term) -> Expr:
    low = limits(start)[0]
    high = max(low, limits(stop)[1] - 1)
    return _interned("index", (next(_INDICES), low, high), low, high)


def pattern_of(shape: Shape, first: int = 0) -> Pattern:
    """Any state of the shape. Its fields are numbered from `first`."""
    return Pattern(shape, tuple(field(first + place, *each) for place, each in enumerate(shape.limits)))


def limits(term: Term) -> tuple[Any, Any]:
    return (term.low, term.high) if isinstance(term, Expr) else (term, term)


def offset(term: Term) -> tuple[Term, int]:
    """The term as something plus a constant."""
    if not isinstance(term, Expr):
        return 0, term
    return (term.args[0], term.args[1]) if term.op == "add" and type(term.args[1]) is int else (term, 0)


def make(op: str, *args: Any) -> Term:
    if Expr not in map(type, args):
        if op in ("pow", "shl") and args[1] > 1 << 20:
            raise DeclinedError("so long a number")
        return MEANINGS[op](*args)
    if op in ("add", "mul", "eq", "and", "or", "min", "max", "bitand", "bitor") and type(args[0]) is int:
        args = args[::-1]
    if (known := _MADE.get((op, args))) is not None:
        return known
    simpler: Term | None = _simplified(op, *args)
    if simpler is not None:
        return simpler
    low, high = _limits(op, *args)
    return low if low == high else _interned(op, args, low, high)


def folded(op: str, terms: Iterable[Term], start: Term) -> Term:
    return reduce(lambda a, b: make(op, a, b), terms, start)


def all_of(truths: Iterable[Term]) -> Term:
    return folded("and", truths, 1)


def any_of(truths: Iterable[Term]) -> Term:
    return folded("or", truths, 0)


def within(term: Term, start: Term, stop: Term) -> Term:
    return make("and", make("not", make("lt", term, start)), make("lt", term, stop))


def coded(spans: Sequence[range], digits: Sequence[Term]) -> Term:
    code: Term = 0
    for span, each in zip(spans, digits, strict=False):
        code = make("add", make("mul", code, span.stop - span.start), make("sub", each, span.start))
    return code


def over(op: str, index: Expr, start: Term, stop: Term, body: Term) -> Term:
    """A "sum" or an "any". Each has an index of its own."""
    size = make("max", make("sub", stop, start), 0)
    if not isinstance(body, Expr) or index not in body.leaves:
        return make("mul", size, body) if op == "sum" else make("and", make("lt", start, stop), body)
    if type(start) is type(size) is int and (size <= _MOST_TERMS_WRITTEN_OUT or body.leaves == {index}):
        if size > 1 << 17:
            raise DeclinedError("so long a loop")
        terms = [substituted(body, {index: start + each}) for each in range(size)]
        return folded("add", terms, 0) if op == "sum" else any_of(terms)
    own = new_index(start, stop)
    low, high = (0, 1) if op == "any" else _products(limits(size), limits(body))
    return _interned(op, (own, start, stop, substituted(body, {index: own})), low, high)


def substituted(term: Term, values: dict[Expr, Term]) -> Term:
    """With other terms for some leaves, within whose limits they must lie."""
    done = dict(values)

    def new(each: Any) -> Any:
        if type(each) is not Expr or each.leaves.isdisjoint(values):
            return each
        if each not in done:
            args = [new(arg) for arg in each.args]
            done[each] = over(each.op, *args) if each.op in ("sum", "any") else make(each.op, *args)
        return done[each]

    result: Term = new(term)
    return result


def _simplified(op: str, a: Any, b: Any = None, c: Any = None) -> Any:
    if op in ("add", "sub", "eq", "lt"):
        return _linear(op, a, b)
    if op == "not":
        return a.args[0] if a.op == "not" else None
    if op == "ite":
        if type(a) is int or b == c:
            return b if a else c
        if (b, c) in ((1, 0), (0, 1)):
            return a if b else make("not", a)
        return make("ite", a.args[0], c, b) if a.op == "not" else None
    if op in ("and", "or"):
        if type(b) is int:
            return a if b == (op == "and") else b
        return a if a is b else int(op == "or") if make("not", a) is b else None
    if op in ("min", "max"):
        if a is b or limits(a)[1] <= limits(b)[0]:
            return a if op == "min" else b
        return (b if op == "min" else a) if limits(b)[1] <= limits(a)[0] else None
    if op == "mod" and type(b) is int and a.low >= 0 and a.high < b:
        return a
    if op in ("mul", "bitand") and b == 0:
        return 0
    is_neutral = b == 1 if op in ("mul", "div", "pow") else b == 0 and op in ("shl", "shr", "bitor", "bitxor")
    return a if is_neutral else None


def _linear(op: str, a: Term, b: Term) -> Term | None:
    """Constants move outwards and to the right, so that x + 1 and x + 2 are seen to differ."""
    (x, c), (y, d) = offset(a), offset(b)
    if op in ("add", "sub"):
        rest = c + d if op == "add" else c - d
        if y == 0:
            return x if rest == 0 else None if op == "add" and c == 0 else make("add", x, rest)
        if op == "sub" and (x is y or (isinstance(x, Expr) and x.op == "add" and y in x.args)):
            return rest if x is y else make("add", x.args[x.args[0] is y], rest)  # type: ignore[union-attr]
        return make("add", make(op, x, y), rest) if d or (c and x != 0) else None
    if x is y:
        return MEANINGS[op](c, d)
    if x == 0:
        return make("not", make("lt", y, c - d + 1))
    if c:
        return make(op, x, make("add", y, d - c))
    if op == "eq" and y == 0 and isinstance(x, Expr):
        if (x.low, x.high) == (0, 1) and d in (0, 1):
            return x if d else make("not", x)
        if x.op == "min" and type(x.args[1]) is int and d < x.args[1]:
            return make("eq", x.args[0], d)
    return None


def _products(first: Sequence[Any], second: Sequence[Any]) -> tuple[Any, Any]:
    products = [a * b if a and b else 0 for a in first for b in second]
    return min(products), max(products)


def _limits(op: str, *args: Any) -> tuple[Any, Any]:
    if op == "load":
        return args[0].low, args[0].high
    (a, b), (c, d) = limits(args[-2 if len(args) > 1 else 0]), limits(args[-1])
    if op in ("lt", "eq", "not", "and", "or"):
        return {"lt": (int(b < c), int(a < d)), "eq": (0, int(a <= d and c <= b))}.get(op, (0, 1))
    if op in ("min", "max", "ite"):
        return (min(a, c), max(b, d)) if op == "ite" else (MEANINGS[op](a, c), MEANINGS[op](b, d))
    if any(1 << 256 < abs(each) < INFINITY for each in (a, b, c, d)):  # too long to meet an infinite float
        return -INFINITY, INFINITY
    return _arithmetic_limits(op, a, b, c, d)


def _arithmetic_limits(op: str, a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    if op in ("add", "sub", "mul"):
        return (a + c, b + d) if op == "add" else (a - d, b - c) if op == "sub" else _products((a, b), (c, d))
    if op == "mod":
        return min(c + 1, 0), max(d - 1, 0)
    if op == "div" and c == d and c > 0:
        return (a if a == -INFINITY else a // c), (b if b == INFINITY else b // c)
    if op == "shr" or (op == "div" and c >= 0):
        return min(a, 0), max(b, 0)
    if op == "shl":
        return _products((a, b), (1, 1 << max(d, 0) if d < 256 else INFINITY))
    if op == "bitand" and max(a, c) >= 0:
        return 0, min(b if a >= 0 else INFINITY, d if c >= 0 else INFINITY)
    if op in ("bitor", "bitxor") and min(a, c) >= 0:
        return 0, b + d
    if op in ("bit_count", "bit_length", "isqrt", "gcd"):
        most = max(-a, b, -c, d)
        return 0, most.bit_length() if op.startswith("bit") and most < INFINITY else most
    return 0 if op == "pow" and a >= 0 else -INFINITY, INFINITY
