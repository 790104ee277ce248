"""One run of a function as arithmetic on the state's integers, with the guards under which it holds."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeAlias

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
