"""Reading a user's functions into the IR."""

import ast
import itertools
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from gmpy2 import mpq

from exactprob.base.errors import ExactProbError
from exactprob.model.model import NOBODY
from exactprob.model.moves import Between, Max, Min
from exactprob.numbers.parsing import is_sympy, read_exact
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import is_mapping
from exactprob.rules.functions import Hook
from exactprob.rules.interpreter import OPERATORS, Interpreter
from exactprob.rules.ir import (
    Amount,
    Case,
    Choice,
    DeclinedError,
    Loop,
    Move,
    Pattern,
    Rule,
    Shape,
    Term,
    make,
)
from exactprob.rules.operators import SCALARS, NumpyBool
from exactprob.rules.values import Part, RaisedError, Value, kind_of

MOST_CASES = MOST_SHAPES = 256
_DEEPEST = 4000  # Python's frames
_READING = ("guard", "case", "loops", "required", "decisions", "decided", "waiting", "first_serial", "locked")


class Reader(Interpreter):
    """Each public method reads one function, within `seconds`, or raises `DeclinedError`.

    A loop over more than `widest` items stays a loop where it can. `partial` names the constructs that were
    read for some values only, with their places.
    """

    def __init__(self, seconds: float = 5.0, widest: int = 12, hook: Hook | None = None) -> None:
        super().__init__(hook)
        self.seconds, self.widest = seconds, widest
        self.partial: dict[str, str] = {}

    def rules(self, step: Value, shape: Shape) -> list[Rule]:
        found = self.cases(step, [self.value_of(ir.pattern_of(shape))], self._turn)
        return [Rule(each.guard, each.requires, *each.value) for each in found]

    def game(self, step: Value, shapes: Iterable[Shape]) -> dict[Shape, list[Rule]]:
        """The rules of those shapes, and of all that moves lead to."""
        waiting, found = list(dict.fromkeys(shapes)), {}
        outer = self.deadline
        self._begin()
        try:
            for shape in waiting:
                if len(waiting) > MOST_SHAPES:
                    raise DeclinedError(f"a game whose states have more than {MOST_SHAPES} forms")
                found[shape] = self.rules(step, shape)
                choices = (each for rule in found[shape] for each in ir.flattened(rule.choices))
                targets = (move.target.shape for each in choices for move in ir.flattened(each.moves))
                waiting += [each for each in dict.fromkeys(targets) if each not in waiting]
        finally:
            self.deadline = outer
        return found

    def amounts(self, function: Value, *arguments: Pattern) -> list[Case[Amount]]:
        return self.cases(
            function, map(self.value_of, arguments), lambda value, give: give(self.amount(value))
        )

    def truths(self, function: Value, *arguments: Pattern) -> list[Case[Term]]:
        return self.cases(
            function, map(self.value_of, arguments), lambda value, give: give(self.truth(value))
        )

    def labels(self, function: Value, *arguments: Pattern) -> list[Case[Pattern]]:
        return self.cases(function, map(self.value_of, arguments), self.alternatives)

    def family(self, function: Value, *names: str) -> list[Case[Value]]:
        """With a "param" for each name. The values are stand-ins, such as those that the hook has made."""
        return self.cases(
            function, [v.Int(ir.param(each)) for each in names], lambda value, give: give(value)
        )

    def cases(
        self, function: Value, arguments: Iterable[Value], convert: Callable[..., Any]
    ) -> list[Case[Any]]:
        """`convert(value, give)` hands what it makes of each result to `give`. A hook may call this too."""
        saved = {name: getattr(self, name) for name in (*_READING, "deadline", "entered", "most_rounds")}
        self.entered = None
        self._begin()
        depth = sys.getrecursionlimit()
        sys.setrecursionlimit(max(depth, _DEEPEST))
        read = partial(self._all_cases, function, list(arguments), convert)
        try:
            while True:
                try:
                    return read()
                except v.UnrollError as error:
                    if error.args[0] in self.unrolled:
                        raise DeclinedError("a loop whose rounds depend on one another") from None
                    self.unrolled.add(error.args[0])
        except Exception as error:
            if isinstance(error, DeclinedError) and (error.place or (error.args and not self.entered)):
                raise
            if not self.entered:
                raise DeclinedError(f"this {kind_of(function).__name__}") from error
            raise self.declined(error, *self.entered) from error
        finally:
            vars(self).update(saved)
            sys.setrecursionlimit(depth)

    def _begin(self) -> None:
        if self.deadline == ir.INFINITY:  # the user may have changed a table since the last reading
            self._derived.clear()
            self.deadline = time.monotonic() + self.seconds

    def _all_cases(
        self, function: Value, arguments: list[Value], convert: Callable[..., Any]
    ) -> list[Case[Any]]:
        found: list[Case[Any]] = []
        results: list[tuple[Term, Any]] = []

        def give(value: Value) -> None:
            results.append((ir.all_of(each.truth for each in self.guard.chain()), value))

        def run() -> None:
            self.each_way(lambda value: convert(value, give), self.call(function, *arguments))

        self.decisions = []
        for _ in range(MOST_CASES):
            self.guard, self.case, self.loops, self.required, self.locked = v.Guard(), v.Guard(), (), [], []
            self.decided, self.waiting, self.first_serial, self.most_rounds = 0, 0, self.serial + 1, v.WINDOW
            results.clear()
            self.attempt(run)
            case = ir.all_of(each.truth for each in self.case.chain())
            requires = ir.all_of(dict.fromkeys(self.required))
            found += (Case(make("and", case, guard), requires, value) for guard, value in results)
            while self.decisions and not self.decisions[-1]:
                self.decisions.pop()
            if not self.decisions:
                return [each for each in found if each.guard != 0]
            self.decisions[-1] = False
        raise DeclinedError("so many cases")

    def note_partial(self) -> None:
        if self.function:
            named: Any = self.declined(DeclinedError(), self.node, self.function)
            self.partial[str(named)] = named.place

    # Between values and the IR

    def value_of(self, pattern: Pattern) -> Value:
        fields = iter(pattern.fields)

        def value(shape: Shape) -> Value:
            if shape.form == "constant" and shape.kind is frozenset:  # equal sets may differ in their order
                return self.new_set(frozenset, shape.parts[0])
            if shape.form in ("number", "set"):
                return (
                    v.integer(next(fields), shape.kind)
                    if shape.form == "number"
                    else v.Bits(frozenset, next(fields))
                )
            return (
                shape.parts[0]
                if shape.form == "constant"
                else v.built(shape.kind, [*map(value, shape.parts)])
            )

        return value(pattern.shape)

    def alternatives(self, value: Value, action: Callable[[Pattern], Value]) -> Value:
        """The action on each pattern that the value may have, under its guard."""
        return self._definite(value, lambda each: action(self._pattern(each)))

    def _definite(self, value: Value, action: Callable[[Value], Value], first: int = 0) -> Value:
        if type(value) in (v.Either, v.Text):
            value = self.native(str, value) if type(value) is v.Text else value
            return self.each_way(lambda each: self._definite(each, action), value)
        inner = (
            tuple(self.listed(value)) if type(value) is v.Row and value.kind is tuple else v.members(value)
        )
        if inner is None or kind_of(value) is Between:
            return action(value)
        place = next(
            (at for at in range(first, len(inner)) if type(inner[at]) not in (v.Int, int, str)), None
        )
        if place is None:
            return action(v.built(kind_of(value), inner))

        def go_on(item: Value) -> Value:
            return self._definite(
                v.built(kind_of(value), (*inner[:place], item, *inner[place + 1 :])), action, place + 1
            )

        return self._definite(inner[place], go_on)

    def _pattern(self, value: Value) -> Pattern:
        kind = kind_of(value)
        if v.is_integer(value) and kind is not NumpyBool:
            term = v.term_of(value)
            while isinstance(term, ir.Expr) and term.op == "ite" and self.known(term.args[0]) in (0, 1):
                term = term.args[1 if self.known(term.args[0]) else 2]
            return Pattern(Shape("number", kind), (term,))
        if kind is frozenset and isinstance(value, v.Symbolic):
            if (mask := self.mask_of(value)) is not None:
                return Pattern(Shape("set", kind), (mask,))
            value = frozenset(self.listed(self.collected(value, True)))
        if kind is not Between and (inner := v.members(value)) is not None:
            parts = list(map(self._pattern, inner))
            shape = Shape(
                "tuple" if issubclass(kind, tuple) else "record", kind, tuple(e.shape for e in parts)
            )
            return Pattern(shape, tuple(term for each in parts for term in each.fields))
        if kind in (list, dict, set):
            raise RaisedError
        if isinstance(value, v.Symbolic):
            raise DeclinedError(f"a state that holds this {kind.__name__}")
        shape, fields = ir.encode(value)
        return Pattern(shape, tuple(fields))

    def amount(self, written: Value) -> Amount:
        """As the engine reads a chance or a reward."""
        if type(written) is v.Either:
            found = self.each_way(lambda each: v.Ratio(mpq, *self.amount(each)), written)
            return Amount(*v.parts(found))
        if kind_of(written) is NumpyBool:
            raise DeclinedError
        return Amount(*v.parts(written if v.is_number(written) else self.formula(written)))

    def formula(self, written: Value) -> Value:
        """Of a text or a SymPy expression. Python's grammar and the engine's agree on what is taken here."""
        pieces = written.pieces if type(written) is v.Text else [written]
        if type(written) is not v.Text:
            if type(written) not in SCALARS and not is_sympy(written):
                raise RaisedError if kind_of(written) in (list, tuple, dict) else DeclinedError
            try:
                if type(exact := read_exact(written)) is mpq:
                    return v.Ratio(v.Formula, *v.parts(exact))
            except ExactProbError:
                raise RaisedError from None
        numbers = {f"_{at}": each for at, each in enumerate(pieces) if type(each) is v.Int}
        texts = [f" _{at} " if type(each) is v.Int else str(each) for at, each in enumerate(pieces)]
        if any(sign in str(each) for each in pieces if type(each) is not v.Int for sign in "_#\n\\"):
            raise DeclinedError
        self.require(ir.all_of(make("lt", -1, each.term) for each in numbers.values()))
        text = "".join(texts).strip()

        def value(node: Any) -> Value:
            if isinstance(node, ast.Name) and node.id in numbers:
                return v.Ratio(v.Formula, numbers[node.id].term, 1)
            if isinstance(node, (ast.Name, ast.Constant)):
                exact = read_exact(word := ast.get_source_segment(text, node))
                return v.Ratio(
                    v.Formula, *(v.parts(exact) if type(exact) is mpq else (ir.symbol(str(word)), 1))
                )
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.USub, ast.UAdd)):
                return self.unary(OPERATORS[type(node.op)], value(node.operand))
            is_power = isinstance(node.op, ast.Pow) and type(node.right.value) is int
            return self.binary(
                OPERATORS[type(node.op)],
                value(node.left),
                node.right.value if is_power else value(node.right),
            )

        return value(ast.parse(text, mode="eval").body)

    def _turn(self, result: Value, give: v.Consume) -> None:
        chooser, choices = result._chooser if type(result) in (Max, Min) else NOBODY, self.new_list()

        def add_choice(name: Value, moves: Value) -> None:
            found = self.moves(moves)
            self.alternatives(name, lambda each: self.append(choices, Choice(1, each, found)))

        def add_choices(named: Value) -> None:
            if not is_mapping(named):  # no name may come twice
                named = self.new_dict(pairs := self.collected(named))
                self.require(make("eq", self.size(named), self.size(pairs)))
            self._each_entry(named, add_choice)

        if chooser == NOBODY:
            add_choice(None, result)
        else:
            self.each_way(add_choices, result._choices)
        give((chooser, _nested(choices)))

    def _each_entry(self, pairs: Value, action: Callable[[Value, Value], Any]) -> None:
        def take(pair: Value) -> None:
            self.require(int(len(pair := self.listed(pair)) == 2))
            action(*pair)

        if type(pairs) is v.OwnDict and is_mapping(pairs):
            added = list(pairs.pending.values())
            # A key takes its place when it is first added to, but a pair only when its chance is not 0.
            is_in_order = all(v.is_number(e.value) and ir.limits(v.parts(e.value)[0])[0] > 0 for e in added)
            entries = added if is_in_order and not pairs.entries else self.entries(pairs)
            items: list[Value] = [Part(each.guard, each.loops, (each.key, each.value)) for each in entries]
        else:  # a generator ends before any pair is read, since it may change one that it gave
            items = self.collected(
                self.method(pairs, "items") if is_mapping(pairs) else () if pairs is None else pairs
            )
        for each in items:
            part = each if type(each) is Part else Part(1, (), each)
            self.inside(part, partial(self.each_way, take, part.value))

    def moves(self, pairs: Value) -> tuple[Move | Loop[Move], ...]:
        """Of a mapping or a list of pairs, as a step function returns them."""
        moves = self.new_list()

        def add_move(chance: Amount, target: Value) -> None:
            items, spread = list(target) if isinstance(target, tuple) else [target], None
            if Between in (kinds := list(map(kind_of, items))):
                place = kinds.index(Between)
                items[place], stop = v.members(items[place])  # type: ignore[misc]
                spread = len(self._pattern(tuple(items[:place])).fields), v.term_of(stop)
                target = v.built(type(target), items) if isinstance(target, tuple) else items[0]
            self.append(moves, Move(1, self._pattern(target), chance, spread))

        def add_moves(target: Value, chance: Value) -> None:
            self._definite(target, partial(add_move, self.amount(chance)))

        self.each_way(lambda each: self._each_entry(each, add_moves), pairs)
        return _nested(moves)


def _nested(items: Iterable[Any], depth: int = 0) -> tuple[Any, ...]:
    found: list[Any] = []
    parts = (each if type(each) is Part else Part(1, (), each) for each in items)
    for loops, group in itertools.groupby(parts, lambda each: each.loops[depth : depth + 1]):
        if loops:
            found.append(
                Loop(
                    loops[0].index,
                    loops[0].start,
                    loops[0].stop,
                    _nested(group, depth + 1),
                    loops[0].is_ordered,
                )
            )
        else:
            found += (each.value._replace(guard=each.guard) for each in group if each.guard != 0)
    return tuple(found)
