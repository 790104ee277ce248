"""From the IR to machine code: a table of operations on words, and the moves out of a state."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from exactprob.explore.assembly import WORD, Code, Value
from exactprob.explore.packed import Packing
from exactprob.rules import ir
from exactprob.rules.ir import Case, Choice, DeclinedError, Expr, Loop, Move, Pattern, Rule, Term, make

_MOST_ROUNDS = 1 << 26  # past the fuel; a state that needs more is left to Python, where Ctrl-C works
WIDEST_LOOPED = 128
_INNER = {Rule: "choices", Choice: "moves", Loop: "body"}
_UNIT = ir.param("the common denominator")

_Found = tuple[Value, Value, float]  # the parts of a `Checked`
Guarded = TypeVar("Guarded", Rule, Case[Any])


class Checked(NamedTuple):
    """Unless it is lost to an overflow, `value` is the term's, and at most `size` in absolute value."""

    value: Value
    is_lost: Value
    size: float


def _divided(a: Value, b: Value) -> tuple[Value, Value, Value]:
    """Python rounds down, and the machine towards 0. The machine also traps on 0, and on -2^63 / -1."""
    is_lost = a.equals(-WORD)
    a, divisor = (is_lost | b.equals(0)).pick(0, a), b.equals(0).pick(1, b)
    rest = a.apply("srem", divisor)
    is_under = rest.truth & ((rest ^ divisor) < 0)
    return a.apply("sdiv", divisor) - is_under.word, rest + is_under.pick(divisor, 0), is_lost


def _shifted(a: Value, b: Value) -> tuple[Value, Value]:
    places = _clamped(b, 63)
    return a << places, (a << places >> places).differs(a) | (b > 63) & a.truth


def _clamped(a: Value, most: int) -> Value:
    return a.intrinsic("smax", 0).intrinsic("smin", most)


def _power(a: Value, b: Value) -> tuple[Value, Value]:
    code = a.code
    result, is_lost = code.variable(1), code.variable(False)
    with code.loop(0, (b > 64).pick((b & 1) + 64, b)):  # by then only -1, 0 and 1 have not overflowed
        result.value, is_over = result.value.checked("mul", a)
        is_lost.value |= is_over
    return result.value, is_lost.value


def gcd(a: Value, b: Value) -> Value:
    """By Stein's method. That of -2^63 and 0 is negative."""
    code, a, b = a.code, a.intrinsic("abs", False), b.intrinsic("abs", False)
    result = code.variable(a | b)
    with code.when(a.truth & b.truth):
        odd, other = code.variable(a.apply("lshr", a.intrinsic("cttz", True))), code.variable(b)
        with code.block(repeats=True) as end:
            x, y = odd.value, (y := other.value).apply("lshr", y.intrinsic("cttz", True))
            odd.value, other.value = x.intrinsic("umin", y), (x - y).intrinsic("abs", False)
            code.leave(end, x.equals(y))
        result.value = odd.value << (a | b).intrinsic("cttz", True)
    return result.value  # type: ignore[no-any-return]


def _root(a: Value) -> tuple[Value, Value]:
    """The root in doubles is off by less than 1."""
    a = a.intrinsic("smax", 0)
    near = a.cast("sitofp", "double").intrinsic("sqrt").cast("fptosi", "i64")
    return near - (near * near > a).word + ((near + 1) * (near + 1) <= a).word, a >= WORD // 2


# Each gives a value, or a value and whether it is lost.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: a.checked("add", b),
    "sub": lambda a, b: a.checked("sub", b),
    "mul": lambda a, b: a.checked("mul", b),
    "div": lambda a, b: _divided(a, b)[::2],
    "mod": lambda a, b: _divided(a, b)[1:],
    "pow": _power,
    "shl": _shifted,
    "shr": lambda a, b: a >> _clamped(b, 63),
    "bitand": lambda a, b: a & b,
    "bitor": lambda a, b: a | b,
    "bitxor": lambda a, b: a ^ b,
    "min": lambda a, b: a.intrinsic("smin", b),
    "max": lambda a, b: a.intrinsic("smax", b),
    "gcd": lambda a, b: (common := gcd(a, b), common < 0),
    "isqrt": _root,
    "bit_count": lambda a: a.intrinsic("abs", False).intrinsic("ctpop"),
    "bit_length": lambda a: a.like(64) - a.intrinsic("abs", False).intrinsic("ctlz", False),
    "lt": lambda a, b: a < b,
    "eq": lambda a, b: a.equals(b),
}
# A bound on the result's size, from those of the operands. Where it rules an overflow out, none is checked.
_SIZES: dict[str, Callable[..., float]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "div": lambda a, _: a,
    "mod": lambda _, b: b,
    "shr": lambda a, _: a,
    **dict.fromkeys(["bitand", "bitor", "bitxor"], lambda a, b: 2 * max(a, b)),
    **dict.fromkeys(["min", "max", "gcd"], max),
    "bit_count": lambda _: 64,
    "bit_length": lambda _: 64,
}


class Terms:
    """Terms at one state. Where the real function is needed, the code leaves by the label `fault`."""

    def __init__(self, code: Code, fields: Sequence[Value], size: float = WORD, fault: str = "fault"):
        self.code, self.fields, self.size, self.fault = code, fields, size, fault

    def word(self, term: Term) -> Value:
        return self._value(term).word

    def truth(self, term: Term) -> Value:
        return self._value(term).truth if isinstance(term, Expr) else self.code.value(bool(term))

    def _value(self, term: Term) -> Value:
        found = self.checked(term)
        self.code.leave(self.fault, found.is_lost)
        return found.value

    def checked(self, term: Term) -> Checked:
        code = self.code
        if not isinstance(term, Expr):
            is_long = abs(term) >= WORD
            return Checked(code.value(0 if is_long else int(term)), code.value(is_long), abs(term))
        waiting = [term]  # terms may be too deep for recursion
        while waiting:
            top = waiting[-1]
            inner = top.args[1:3] if top.op in ("sum", "any") else top.args
            if (self, top) in code.known:
                waiting.pop()
            elif new := [each for each in inner if type(each) is Expr and (self, each) not in code.known]:
                waiting += new
            else:
                value, is_lost, size = self._worked_out(top)
                code.known[self, top] = Checked(value, is_lost, min(size, max(-top.low, top.high), WORD))
        found: Checked = code.known[self, term]
        return found

    def _worked_out(self, term: Expr) -> _Found:
        code, op, sound = self.code, term.op, self.code.value(False)
        if op == "field":
            return self.fields[term.args[0]], sound, self.size
        if op in ir.LEAVES:
            raise DeclinedError("a symbol")
        if op in ("sum", "any"):
            return self._folded(term)
        if op == "load":
            table, at = term.args[0], self.checked(term.args[1])
            if table not in code.tables:  # an entry that is too long is -2^63
                code.tables[table] = array("q", [x if abs(x) < WORD else -WORD for x in table.entries])
            entry = code.memory(code.tables[table])[_clamped(at.value.word, len(table.entries) - 1)].value
            is_long = entry.equals(-WORD) if max(-table.low, table.high) >= WORD else sound
            return entry, at.is_lost | is_long, WORD
        first, *rest = operands = list(map(self.checked, term.args))
        if op in ("not", "and", "or", "ite"):
            return self._logical(op, first.value.truth, first.is_lost, rest)
        words, is_lost = [each.value.word for each in operands], first.is_lost | operands[-1].is_lost
        size = _SIZES[op](*(each.size for each in operands)) if op in _SIZES else WORD
        if op in ("add", "sub", "mul") and size < WORD:
            return words[0].apply(op, words[1]), is_lost, size
        found = _OPERATIONS[op](*words)
        return (found[0], is_lost | found[1], size) if type(found) is tuple else (found, is_lost, size)

    def _logical(self, op: str, test: Value, is_lost: Value, rest: list[Checked]) -> _Found:
        """An overflow counts only on the side that is taken."""
        if op == "not":
            return ~test, is_lost, 1
        if op == "ite":
            a, b = rest
            is_lost |= test.pick(a.is_lost, b.is_lost)
            return test.pick(a.value.word, b.value.word), is_lost, max(a.size, b.size)
        is_lost |= rest[0].is_lost & (test if op == "and" else ~test)
        return test.apply(op, rest[0].value.truth), is_lost, 1

    def _folded(self, term: Expr) -> _Found:
        code, (index, start, stop, body) = self.code, term.args
        total, is_lost = code.variable(0), code.variable(True)
        with code.block() as end:
            own = code.variable(False)
            with self._loop(index, start, stop, [body], end):
                each = self.checked(body)
                total.value, is_over = total.value.checked("add", each.value.word)
                own.value |= is_over | each.is_lost
            is_lost.value = own.value
        return total.value if term.op == "sum" else total.value.truth, is_lost.value, WORD

    @contextmanager
    def _loop(self, index: Expr, start: Term, stop: Term, body: Iterable[Term], fault: str) -> Iterator[None]:
        code, low, high = self.code, self.checked(start), self.checked(stop)
        rounds = self.checked(make("max", make("sub", stop, start), 0))
        is_long = rounds.value.word > code.memory(code.fuel).value + _MOST_ROUNDS
        code.leave(fault, low.is_lost | high.is_lost | rounds.is_lost | is_long)
        code.burn(rounds.value.word)
        self._hoist(body)
        with code.loop(low.value.word, high.value.word) as value:
            size = min(max(low.size, high.size), WORD)
            code.known[self, index] = Checked(value, code.value(False), size)
            yield

    def _hoist(self, terms: Iterable[Term]) -> None:
        """Work out before a loop what does not change in it."""
        waiting, seen = list(terms), set()
        while waiting:
            if type(term := waiting.pop()) is Expr and term not in seen:
                seen.add(term)
                if self._is_fixed(term):
                    self.checked(term)
                else:
                    waiting += term.args

    def _is_fixed(self, term: Term) -> bool:
        leaves = term.leaves if isinstance(term, Expr) else ()
        return all(each.op == "field" or (self, each) in self.code.known for each in leaves)

    # These generators write the code around what their caller writes for each item.

    def cases(self, cases: Iterable[Guarded]) -> Iterator[Guarded]:
        with self.code.block() as end:
            for case in cases:
                with self.code.when(self.truth(case.guard)):
                    if case.requires != 1:
                        self.code.leave(self.fault, ~self.truth(case.requires))
                    yield case
                    self.code.leave(end)
            self.code.leave(self.fault)

    def choices(self, rule: Rule) -> Iterator[tuple[Choice, Term]]:
        """Each with a common denominator of its chances."""
        has_choice = self.code.variable(False)
        for choice in self._guarded(rule.choices):
            has_choice.value = True
            yield choice, self._unit(choice)
        self.code.leave(self.fault, ~has_choice.value)

    def moves(self, rule: Rule, choice: Choice, unit: Term) -> Iterator[tuple[Move, Term]]:
        """Each with its chance times the unit. They are checked as the explorer checks them."""
        left, is_due = self.code.variable(self.word(unit)), self.code.variable(bool(rule.chooser))
        for move in self._guarded(choice.moves):
            top, bottom = move.chance
            if unit == _absolute(bottom):
                weight = make("ite", make("lt", bottom, 0), make("sub", 0, top), top)
            else:
                weight = make("mul", top, make("div", unit, bottom))
            self.code.leave(self.fault, ~left.value.is_past(self.word(weight)))
            left.value, is_due.value = left.value - self.word(weight), True
            yield move, weight
        self.code.leave(self.fault, is_due.value & left.value.truth)

    def row(self, packing: Packing, pattern: Pattern) -> list[Value]:
        row = [self.code.value(packing.tags[pattern.shape]), *map(self.word, pattern.fields)]
        return row + [self.code.value(0)] * (packing.width - len(row))

    def _guarded(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            if isinstance(item, Loop):
                with self._loop(item.index, item.start, item.stop, terms_in(item.body), self.fault):
                    yield from self._guarded(item.body)
            else:
                if isinstance(item, Move):  # what the moves share is then worked out once
                    self._hoist(terms_in([item]))
                with self.code.when(self.truth(item.guard)):
                    yield item

    def _unit(self, choice: Choice) -> Term:
        bottoms: set[Any] = {move.chance.denominator for move in ir.flattened(choice.moves)}
        if Expr not in map(type, bottoms):
            return math.lcm(*bottoms - {0})  # no move is made with the denominator 0
        if len(bottoms) == 1 and self._is_fixed(*bottoms):
            return _absolute(*bottoms)
        unit = self.code.variable(1)
        for move in self._guarded(choice.moves):
            bottom = self.word(_absolute(move.chance.denominator))
            with self.code.when(bottom.differs(unit.value)):
                unit.value, is_lost = bottom.checked("mul", unit.value.apply("udiv", gcd(unit.value, bottom)))
                self.code.leave(self.fault, is_lost)
        self.code.known[self, _UNIT] = Checked(unit.value, self.code.value(False), WORD)
        return _UNIT


def without_spreads(items: Iterable[Any]) -> Iterator[Any]:
    """Rules, choices or moves, with each Between as a loop."""
    for each in items:
        if inner := _INNER.get(type(each)):
            yield each._replace(**{inner: tuple(without_spreads(getattr(each, inner)))})
        elif each.spread is None:
            yield each
        else:
            (field, stop), (shape, fields), (top, bottom) = each.spread, each.target, each.chance
            width = make("sub", stop, low := fields[field])
            is_odd = make("or", is_wide := make("lt", WIDEST_LOOPED, width), make("lt", width, 1))
            stop = make("ite", make("and", each.guard, make("not", is_odd)), stop, low)
            index, bottom = ir.new_index(low, stop), make("mul", bottom, make("max", width, 1))
            # One that is too wide, or is empty and has a chance, gets the chance -1, which is a fault.
            odd = make("mul", make("sub", 0, make("or", is_wide, make("not", make("eq", top, 0)))), bottom)
            yield Move(make("and", each.guard, is_odd), each.target, ir.Amount(odd, bottom))
            target = Pattern(shape, (*fields[:field], index, *fields[field + 1 :]))
            yield Loop(index, low, stop, (Move(1, target, ir.Amount(top, bottom)),))


def _absolute(denominator: Term) -> Term:
    """It is 0 only where no move is made."""
    return make("max", make("max", denominator, make("sub", 0, denominator)), 1)


def terms_in(items: Iterable[Any]) -> Iterator[Expr]:
    """Those of rules, choices, moves or loops, without their parts."""
    for each in items:
        if type(each) is Expr:
            yield each
        elif isinstance(each, (tuple, list)) and type(each) is not ir.Shape:
            yield from terms_in(each)
