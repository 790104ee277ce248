"""Reading a user's functions into the IR."""

import ast
import itertools
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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
from exactprob.rules.ir import Amount, Case, DeclinedError, Pattern, Shape, Term, make
from exactprob.rules.library import SCALARS
from exactprob.rules.values import RaisedError, Value, kind_of

MOST_CASES = MOST_SHAPES = 256
_DEEPEST = 4000  # Python's frames


class Reader(Interpreter):
    """Each public method reads one function, within `seconds` of CPU time, or raises `DeclinedError`.

    A loop over more than `widest` items stays a loop where it can. `partial` names the constructs that were
    read for some values only, with their places.
    """

    def __init__(self, seconds: float = 2.0, widest: int = 12, hook: Hook | None = None) -> None:
        super().__init__(hook)
        self.seconds, self.widest = seconds, widest
        self.partial: dict[str, str] = {}

    def rules(self, step: Value, shape: Shape) -> list[ir.Rule]:
        found = self.cases(step, [ir.pattern_of(shape)], self._turn)
        return [ir.Rule(each.guard, each.requires, *each.value) for each in found]

    def game(self, step: Value, shapes: Iterable[Shape]) -> dict[Shape, list[ir.Rule]]:
        """The rules of those shapes, and of all that moves lead to."""
        waiting, found = list(dict.fromkeys(shapes)), {}
        with self._apart():
            for shape in waiting:
                if len(waiting) > MOST_SHAPES:
                    raise DeclinedError(f"a game whose states have more than {MOST_SHAPES} forms")
                found[shape] = self.rules(step, shape)
                choices = (each for rule in found[shape] for each in ir.flattened(rule.choices))
                targets = (move.target.shape for each in choices for move in ir.flattened(each.moves))
                waiting += [each for each in dict.fromkeys(targets) if each not in waiting]
        return found

    def amounts(self, function: Value, *arguments: Pattern) -> list[Case[Amount]]:
        return self.cases(function, arguments, lambda value, give: give(self.amount(value)))

    def truths(self, function: Value, *arguments: Pattern) -> list[Case[Term]]:
        return self.cases(function, arguments, lambda value, give: give(self.truth(value)))

    def labels(self, function: Value, *arguments: Pattern) -> list[Case[Pattern]]:
        return self.cases(function, arguments, self.alternatives)

    def cases(self, function: Value, given: Iterable[Value], convert: Callable[..., Any]) -> list[Case[Any]]:
        """`convert(value, give)` hands what it makes of each result to `give`. A hook may call this too."""
        arguments = [self.value_of(x.shape, iter(x.fields)) if type(x) is Pattern else x for x in given]
        with self._apart():
            while True:
                try:
                    return self._all_cases(lambda: self.call(function, *arguments), convert)
                except v.UnrollError as error:
                    if error.args[0] in self.unrolled:
                        raise DeclinedError("a loop whose rounds depend on one another") from None
                    self.unrolled.add(error.args[0])
                except Exception as error:
                    if not self.entered and "place" not in vars(error):
                        raise DeclinedError(f"this {kind_of(function).__name__}") from error
                    raise self.declined(error, *self.entered or (None, None))  # noqa: B904

    @contextmanager
    def _apart(self) -> Iterator[None]:
        """From any reading that is under way."""
        saved, depth = dict(vars(self)), sys.getrecursionlimit()
        if is_outermost := self.deadline == ir.INFINITY:  # the user may have changed a table since the last
            self.derived, self.caches, self.deadline = {}, {}, time.thread_time() + self.seconds
        sys.setrecursionlimit(max(depth, _DEEPEST))
        try:
            yield
            if is_outermost:
                self.check_caches()
        finally:
            vars(self).update(saved, serial=self.serial)
            sys.setrecursionlimit(depth)

    def _all_cases(self, call: Callable[[], Value], convert: Callable[..., Any]) -> list[Case[Any]]:
        found: list[Case[Any]] = []
        results: list[tuple[Term, Any]] = []
        self.decisions, self.entered = [], None

        def take(value: Value) -> None:
            convert(value, lambda each: results.append((self.guard.whole, each)))

        for _ in range(MOST_CASES):
            self.start_case()
            results.clear()
            self.attempt(lambda: self.each_way(take, call()))
            requires = ir.all_of(dict.fromkeys(self.required))
            found += (Case(make("and", self.case.whole, guard), requires, value) for guard, value in results)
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

    def value_of(self, shape: Shape, fields: Iterator[Term]) -> Value:
        if shape.form in ("tuple", "record"):
            return ir.built(shape.kind, [self.value_of(each, fields) for each in shape.parts])
        if shape.form == "set":
            return v.Bits(frozenset, next(fields))
        return v.integer(next(fields), shape.kind) if shape.form == "number" else shape.parts[0]

    def alternatives(self, value: Value, action: Callable[[Pattern], Value]) -> Value:
        """The action on each pattern that the value may have, under its guard."""
        return self._definite(value, lambda each: action(self._pattern(each)))

    def _definite(self, value: Value, action: v.Consume, *done: Value) -> Value:
        """With no `Either` at any depth. `done` are the first members, which have none."""
        if type(value) in (v.Either, v.Text):
            value = self.native(str, value) if type(value) is v.Text else value
            return self.each_way(self._definite, value, action)
        if (inner := self.listed(value) if kind_of(value) is tuple else ir.members(value)) is None:
            return action(value)
        if len(done) == len(inner):
            return action(ir.built(kind_of(value), done))
        return self._definite(inner[len(done)], partial(self._definite, value, action, *done))

    def _pattern(self, value: Value) -> Pattern:
        kind = kind_of(value)
        if v.is_integer(value):
            term = v.term_of(value)
            while isinstance(term, ir.Expr) and term.op == "ite" and self.known(term.args[0]) in (0, 1):
                term = term.args[1 if self.known(term.args[0]) else 2]
            return Pattern(Shape("number", kind), (term,))
        if kind is frozenset and isinstance(value, v.Symbolic):
            return Pattern(Shape("set", kind), (self.mask_of(value),))
        if kind is not Between and (inner := ir.members(value)) is not None:
            parts, form = list(map(self._pattern, inner)), "tuple" if issubclass(kind, tuple) else "record"
            fields = tuple(term for each in parts for term in each.fields)
            return Pattern(Shape(form, kind, tuple(each.shape for each in parts)), fields)
        v.check_key(value)
        if isinstance(value, v.Symbolic):
            raise DeclinedError(f"a state that holds this {kind.__name__}")
        shape, numbers = ir.encode(value)
        return Pattern(shape, tuple(numbers))

    def amount(self, written: Value) -> Amount:
        """As the engine reads a chance or a reward."""
        if type(written) is v.Either:
            written = self.each_way(lambda each: v.Ratio(mpq, *self.amount(each)), written)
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
        v.supported(not any(set("_#\n\\") & set(str(each)) for each in pieces if type(each) is not v.Int))
        self.require(ir.all_of(make("lt", -1, each.term) for each in numbers.values()))
        source: Any = partial(ast.get_source_segment, text := "".join(texts).strip())

        def value(node: Any) -> Value:
            if isinstance(node, (ast.Name, ast.Constant)):
                number = numbers[word] if (word := source(node)) in numbers else read_exact(word)
                return v.Ratio(v.Formula, *(v.parts(number) if v.is_number(number) else (ir.symbol(word), 1)))
            function = OPERATORS[type(node.op)]
            if isinstance(node, ast.UnaryOp):
                return self.unary(function, value(node.operand))
            right = int(source(node.right)) if isinstance(node.op, ast.Pow) else value(node.right)
            return self.binary(function, value(node.left), right)

        return value(ast.parse(text, mode="eval").body)

    def _turn(self, result: Value, give: v.Consume) -> None:
        chooser, choices = result._chooser if type(result) in (Max, Min) else NOBODY, self.new_list()

        def add_choice(name: Value, moves: Value) -> None:
            found = self.moves(moves)
            self.alternatives(name, lambda each: self.append(choices, ir.Choice(1, each, found)))

        def add_choices(named: Value) -> None:
            if not is_mapping(named):  # no name may come twice
                named = self.new_dict(pairs := self.collected(named))
                self.require(make("eq", self.size(named), self.size(pairs)))
            self._each_entry(named, add_choice)

        if chooser == NOBODY:
            add_choice(None, result)
        else:
            self.each_way(add_choices, result._choices)
        give((chooser, tuple(_nested(choices))))

    def _each_entry(self, pairs: Value, action: Callable[[Value, Value], Any]) -> None:
        if type(pairs) is v.OwnDict and is_mapping(pairs):
            # A key takes its place when it is first added to, but a pair only when its chance is not 0.
            items: Any = list(pairs.pending.values())
            amounts = (each.value[1] for each in items)
            if pairs.entries or not all(v.is_number(e) and ir.limits(v.parts(e)[0])[0] > 0 for e in amounts):
                items = self.entries(pairs)
        else:  # a generator ends before any pair is read, since it may change one that it gave
            items = self.collected(self.method(pairs, "items") if is_mapping(pairs) else pairs)
        for each in items:
            self.inside(v.as_part(each), lambda pair: action(*self.pair(pair)))

    def moves(self, pairs: Value) -> tuple[ir.Move | ir.Loop[ir.Move], ...]:
        """Of a mapping or a list of pairs, as a step function returns them."""
        moves = self.new_list()

        def add_move(chance: Amount, target: Value) -> None:
            items, spread = list(target) if isinstance(target, tuple) else [target], None
            if Between in (kinds := list(map(kind_of, items))):
                place = kinds.index(Between)
                items[place], high = items[place].low, v.term_of(items[place].high)
                spread = len(self._pattern(tuple(items[:place])).fields), make("add", high, 1)
                target = ir.built(type(target), items) if isinstance(target, tuple) else items[0]
            self.append(moves, ir.Move(1, self._pattern(target), chance, spread))

        def add_moves(target: Value, chance: Value) -> None:
            self._definite(target, partial(add_move, self.amount(chance)))

        self.each_way(lambda each: self._each_entry(() if each is None else each, add_moves), pairs)
        return tuple(_nested(moves))


def _nested(items: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    for loops, group in itertools.groupby(map(v.as_part, items), lambda each: each.loops[depth : depth + 1]):
        if loop := loops and loops[0]:
            body = tuple(_nested(group, depth + 1))
            yield ir.Loop(loop.index, loop.start, loop.stop, body, loop.is_ordered)
        else:
            yield from (each.value._replace(guard=each.guard) for each in group if each.guard != 0)
