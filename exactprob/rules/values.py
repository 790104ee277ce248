"""One run of a function as arithmetic on the state's integers, and the values that it makes."""

import ast
import operator
import sys
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple, NoReturn, TypeAlias

from gmpy2 import mpq

from exactprob.model.states import State

# Whatever a user's function computes with, or the interpreter's stand-in for it.
Value: TypeAlias = Any

# The kernel is compiled with these numbers in it, so a change here needs one in its file too.
ADD, SUB, MUL, DIV, MOD, AND, OR, XOR, SHL, SHR, MIN, MAX, LESS, EQUAL, LOAD, SEARCH, GUARD, LEAF = range(18)
LARGE = 1 << 60  # the kernel computes with integers of a smaller size
MOST_FIELDS = 64  # integers in one state
FIRST_RESULT = 2 * MOST_FIELDS  # the registers before it hold the fields of up to two states
MOST_STEPS = 20_000

_MEANINGS: dict[int, Callable[[int, int], int]] = {
    ADD: operator.add,
    SUB: operator.sub,
    MUL: operator.mul,
    DIV: operator.floordiv,
    MOD: operator.mod,
    AND: operator.and_,
    OR: operator.or_,
    XOR: operator.xor,
    SHL: operator.lshift,
    SHR: operator.rshift,
    MIN: min,
    MAX: max,
    LESS: operator.lt,
    EQUAL: operator.eq,
}


class DeclinedError(Exception):
    """Something is not understood, so Python must run the function. `place` is a file and line."""

    place = ""


class CostlyError(DeclinedError):
    """All is understood, but tracing would take longer than calling."""


class Symbolic:
    """A value that depends on the state. Python's own operations must never look at one."""

    __slots__ = ()

    def _leaked(self, *_: object) -> NoReturn:
        raise DeclinedError("this use of a number")

    __bool__ = __eq__ = __hash__ = __repr__ = _leaked


class Int(Symbolic):
    """A register plus `offset`. `value` is what that is at the state being traced."""

    __slots__ = ("is_bool", "offset", "register", "value")

    def __init__(self, register: int, offset: int, value: int, is_bool: bool = False) -> None:
        self.register, self.offset, self.value, self.is_bool = register, offset, value, is_bool


class Ratio(Symbolic):
    """A Fraction or an mpq, as `kind` says. It may be unreduced, but its denominator is above 0."""

    __slots__ = ("denominator", "kind", "numerator")

    def __init__(self, kind: type, numerator: "Integer", denominator: "Integer") -> None:
        self.kind, self.numerator, self.denominator = kind, numerator, denominator


class RatioText(Symbolic):
    """The text f"{numerator}/{denominator}"."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: "Integer", denominator: "Integer") -> None:
        self.numerator, self.denominator = numerator, denominator


class Constant(NamedTuple):
    value: int


class Column:
    """Integers that a step may load from or search in. Equal columns are one object."""

    def __init__(self, entries: tuple[int, ...]) -> None:
        self.entries = entries


Integer: TypeAlias = Int | int
Operand: TypeAlias = int | Constant | Column  # an int is a register


class Step(NamedTuple):
    """Step i puts its result in register FIRST_RESULT + i. A GUARD says that `left` holds `right`."""

    operation: int
    left: Operand
    right: Operand


def witness(number: Integer) -> int:
    return number.value if isinstance(number, Int) else number


class Path:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._registers: dict[Step, int] = {}

    def compute(self, operation: int, left: Integer, right: Integer, is_bool: bool = False) -> Integer:
        """Raises as Python would here. Elsewhere the kernel stops, so division needs no guard."""
        value = _MEANINGS[operation](witness(left), witness(right))
        if isinstance(right, Int) and not isinstance(left, Int) and operation in (ADD, MUL, EQUAL):
            left, right = right, left
        if not isinstance(left, Int):
            if not isinstance(right, Int):
                return value
        elif not isinstance(right, Int):
            if operation in (ADD, SUB) or (operation == MUL and right == 1):
                return Int(
                    left.register,
                    left.offset + value - left.value if operation != MUL else left.offset,
                    value,
                )
            if operation in (LESS, EQUAL):
                left, right = Int(left.register, 0, 0), right - left.offset
        elif left.register == right.register and operation in (SUB, LESS, EQUAL):
            return value
        return self.record(operation, self.operand(left), self.operand(right), int(value), is_bool)

    def record(self, operation: int, left: Operand, right: Operand, value: int, is_bool: bool = False) -> Int:
        step = Step(operation, left, right)
        if (register := self._registers.get(step)) is None:
            if len(self.steps) == MOST_STEPS:
                raise CostlyError("so long a computation")
            register = self._registers[step] = FIRST_RESULT + len(self.steps)
            self.steps.append(step)
        return Int(register, 0, value, is_bool)

    def operand(self, number: Integer) -> Operand:
        if not isinstance(number, Int):
            return Constant(int(number))
        if not number.offset:
            return number.register
        return self.record(ADD, number.register, Constant(number.offset), number.value).register

    def pin(self, number: Integer) -> int:
        """The number as it is here. The rest of the path then holds only where it is the same."""
        if not isinstance(number, Int):
            return number
        self.record(GUARD, number.register, Constant(number.value - number.offset), 0)
        return bool(number.value) if number.is_bool else number.value


# The interpreter's stand-ins for what a function makes. Only these may be changed, so nothing else is.


MISSING: Any = object()


class OwnList(list[Value]):
    """A list that the traced call made."""


class OwnDict(Symbolic):
    """A dict, defaultdict, Counter or set that the traced call made. Keys are compared, never hashed.

    `unmerged` has pairs that are still to be added up. As moves they need no comparing, which saves guards.
    """

    __slots__ = ("factory", "keys", "kind", "unmerged", "values")

    def __init__(self, kind: type = dict, factory: Value = None) -> None:
        self.kind, self.factory = kind, factory
        self.keys: list[Value] = []
        self.values: list[Value] = []
        self.unmerged: list[tuple[Value, Value]] = []


class Stream(Symbolic):
    """An iterator that the traced call made, or with a `size` a dict's view."""

    __slots__ = ("items", "size")

    def __init__(self, items: Callable[[], Iterator[Value]], size: Callable[[], int] | None = None) -> None:
        self.items, self.size = items, size

    @staticmethod
    def of(iterator: Iterator[Value]) -> "Stream":
        return Stream(lambda: iterator)


class Span(Symbolic):
    """range(start, stop), or Between(start, stop - 1) if `is_between`."""

    __slots__ = ("is_between", "start", "stop")

    def __init__(self, start: Integer, stop: Integer, is_between: bool = False) -> None:
        self.start, self.stop, self.is_between = start, stop, is_between


class Method(Symbolic):
    """A method of one of Python's own types."""

    __slots__ = ("name", "owner")

    def __init__(self, owner: Value, name: str) -> None:
        self.owner, self.name = owner, name


class Bound(Symbolic):
    """A user's method with its object."""

    __slots__ = ("function", "owner")

    def __init__(self, function: Value, owner: Value) -> None:
        self.function, self.owner = function, owner


class Scope:
    """Names that are not in `local` belong to the parent. The outermost scope reads a real function's."""

    __slots__ = ("function", "local", "parent", "values")

    def __init__(self, local: frozenset[str], parent: "Scope | None", function: Any) -> None:
        self.local, self.parent, self.function = local, parent, function
        self.values: dict[str, Value] = {}


class Closure(Symbolic):
    __slots__ = ("defaults", "node", "scope")

    def __init__(self, node: ast.FunctionDef | ast.Lambda, scope: Scope, defaults: dict[str, Value]) -> None:
        self.node, self.scope, self.defaults = node, scope, defaults


# A value as a shape and the integers that fill it.
#
# A shape is `int` or `bool` for one integer; `Fraction` or `mpq` for two; a tuple's type followed by the
# shapes of its fields; a text, None or a long integer for itself; or an `Opaque`.


Shape: TypeAlias = Any

SHAPE_BITS = 15  # the kernel is compiled with this number in it
_LONGEST_CONSTANT = 1_000  # bytes; Python's explorer knows how to refuse states that keep growing
_PACKED_AT_ONCE = 512
_NAMED = dict(vars(namedtuple("Named", "")))


class Opaque:
    """Any other object, equal only to itself."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


def is_tuple(value: object) -> bool:
    """A tuple, or a named one that behaves as all do."""
    kind: Any = type(value)
    return kind is tuple or (issubclass(kind, tuple) and is_named_tuple(kind))


@lru_cache(maxsize=256)
def is_named_tuple(kind: Any) -> bool:
    if type(kind) is not type or kind.__mro__[-2:] != (tuple, object) or not hasattr(kind, "_fields"):
        return False
    for name, member in ((name, each) for base in kind.__mro__[:-2] for name, each in vars(base).items()):
        function = getattr(member, "__func__", member)
        if name == "__new__":
            if "_tuple_new" not in getattr(function, "__globals__", ()):
                return False
        elif callable(function) and (name.startswith("__") or name in _NAMED or name in vars(tuple)):
            usual = getattr(_NAMED.get(name), "__func__", _NAMED.get(name))
            if not (type(function) is type(usual) is FunctionType and function.__code__ is usual.__code__):
                return False
    return True


def split(value: Value, fields: list[Integer], widest: int = LARGE) -> Shape:
    """The shape. Its integers are added to `fields`. A wider tuple is opaque."""
    kind = type(value)
    if kind is int and not -LARGE < value < LARGE:
        return value
    if kind is int or kind is bool or kind is Int:
        fields.append(value)
        return kind if kind is not Int else bool if value.is_bool else int
    if kind is str or value is None:
        return value
    if is_tuple(value) and len(value) <= widest:
        return (kind, *[split(each, fields, widest) for each in value])
    if kind is Ratio:
        fields += (value.numerator, value.denominator)
        return value.kind
    if (kind is Fraction or kind is mpq) and abs(value.numerator) < LARGE > value.denominator:
        fields += (int(value.numerator), int(value.denominator))
        return kind
    return Opaque(value)


def _columns(states: Sequence[Any]) -> list[Sequence[int]] | None:
    """The fields that `split` finds in each. None unless all have one shape."""
    first = states[0]
    if len(set(map(type, states))) > 1:
        return None
    if type(first) in (int, bool):
        return [states] if min(states) > -LARGE and max(states) < LARGE else None
    if not is_tuple(first) or len(set(map(len, states))) > 1:
        return [] if states.count(first) == len(states) else None
    parts = list(map(_columns, zip(*states, strict=True)))
    return None if None in parts else [column for part in parts for column in part or ()]


def join(shape: Shape, fields: Iterator[Integer]) -> Value:
    if shape is int:
        return next(fields)
    if type(shape) is tuple:
        return tuple.__new__(shape[0], [join(each, fields) for each in shape[1:]])
    if shape is bool:
        field = next(fields)
        return Int(field.register, 0, field.value, True) if isinstance(field, Int) else bool(field)
    if shape is Fraction or shape is mpq:
        parts: tuple[Any, Any] = next(fields), next(fields)
        return Ratio(shape, *parts) if Int in map(type, parts) else shape(*parts)
    return shape.value if type(shape) is Opaque else shape


def kin_of(shape: Shape) -> Hashable:
    """What is left of a shape when values are compared: True is 1, and a named tuple is a tuple."""
    if shape is int or shape is bool:
        return ()
    if type(shape) is tuple:
        return (tuple, *map(kin_of, shape[1:]))
    if type(shape) in (Opaque, type(Fraction), type):
        raise DeclinedError("a state that holds more than integers, booleans, texts, None and tuples")
    if sys.getsizeof(shape) > _LONGEST_CONSTANT:
        raise CostlyError("so long a state")
    kin: Hashable = shape
    return kin


def foreign_kin(value: Any, fields: list[Integer]) -> Hashable:
    """The kin of the states that any hashable value may equal, as 1.0 equals 1."""
    if isinstance(value, tuple):
        return (tuple, *[foreign_kin(each, fields) for each in value])
    for number in (hash(value), -1):  # every other short integer is its own hash
        if abs(number) < LARGE and value == number:
            fields.append(number)
            return ()
    kin: Hashable = value
    return kin


class Shapes:
    """Numbers the shapes of states. A tag has the shape's number in its low bits, and its kin's above."""

    def __init__(self) -> None:
        self.listed: list[Shape] = []
        self.kins: dict[Hashable, int] = {}
        self.most_fields = 0
        self._tags: dict[Shape, int] = {}

    def packed(self, state: Value) -> list[Any]:
        """The tag, and then the fields."""
        row: list[Any] = [0]
        shape = split(state, row)
        if (tag := self._tags.get(shape)) is None:
            kin = self.kins.setdefault(kin_of(shape), len(self.kins))
            if len(row) > MOST_FIELDS or len(self.listed) >> SHAPE_BITS:
                raise CostlyError("so many kinds of state, or so long a state")
            tag = self._tags[shape] = kin << SHAPE_BITS | len(self.listed)
            self.listed.append(shape)
            self.most_fields = max(self.most_fields, len(row) - 1)
        row[0] = tag
        return row

    def all_packed(self, states: Sequence[State]) -> Iterator[tuple[int, ...]]:
        """As `packed`, and by column where many in a row have one shape."""
        for begin in range(0, len(states), _PACKED_AT_ONCE):
            batch = states[begin : begin + _PACKED_AT_ONCE]
            tags, columns = [self.packed(batch[0])[0]] * len(batch), _columns(batch)
            yield from (
                map(tuple, map(self.packed, batch)) if columns is None else zip(tags, *columns, strict=True)
            )

    def of(self, tag: int) -> Shape:
        return self.listed[tag % (1 << SHAPE_BITS)]
