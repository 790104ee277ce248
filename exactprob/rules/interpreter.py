"""An interpreter for a fixed list of Python's constructs, which changes nothing outside the function."""

import ast
import dataclasses
import gc
import inspect
import operator
from collections import Counter, defaultdict, namedtuple
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import EnumType
from fractions import Fraction
from functools import cache, partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeAlias

from gmpy2 import mpq

from exactprob.model.moves import Max, Min
from exactprob.numbers.parsing import is_sympy
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import is_mapping, is_real
from exactprob.rules.ir import DeclinedError, Term, make
from exactprob.rules.library import Library
from exactprob.rules.operators import SCALARS, SETS, NumpyBool
from exactprob.rules.source import KNOWN, Definition, definition_of, outline_of, stored_names
from exactprob.rules.values import MISSING, Either, OwnDict, OwnList, RaisedError, Value, integer, kind_of

# It is given a function, or a `Method`, with its arguments. It returns NotImplemented for one that it leaves.
Hook: TypeAlias = Callable[[Value, tuple[Value, ...], dict[str, Value]], Value]

OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{
        ast.FloorDiv: operator.floordiv,
        ast.Mod: operator.mod,
        ast.Pow: operator.pow,
        ast.BitAnd: operator.and_,
    },
    **{
        ast.BitOr: operator.or_,
        ast.BitXor: operator.xor,
        ast.LShift: operator.lshift,
        ast.RShift: operator.rshift,
    },
    **{ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert},
}
_CONVERSIONS: dict[int, Any] = {-1: lambda value: value, ord("r"): repr, ord("s"): str, ord("a"): ascii}
_CACHED = type(cache(len))
_FIELD = type(vars(namedtuple("Any", "field"))["field"])  # noqa: PYI024
_DEEPEST_OPEN_RECURSION = 12


@dataclass(eq=False)
class Scope:
    local: frozenset[str]
    parent: "Scope | None"
    function: Any  # the real one whose text this is in
    born: Any
    values: dict[str, Value] = field(default_factory=dict)
    exits: dict[type, v.Exit] = field(default_factory=dict)  # by the statement that leads there
    give: Any = None  # takes what a generator yields


@dataclass(eq=False)
class Closure(v.Symbolic):
    node: Definition
    scope: Scope
    defaults: dict[str, Value]


def _written(old: Value, truths: Sequence[Term], new: Value) -> Value:
    """A tree of the branches taken, so that each branch reads back just what it wrote."""
    if not truths:
        return new
    truth: Any = truths[0]
    is_second = truth.op == "not"
    truth = truth.args[0] if is_second else truth
    sides = [old.first, old.second] if type(old) is Either and old.truth is truth else [old, old]
    sides[is_second] = _written(sides[is_second], truths[1:], new)
    return Either(truth, *sides)


def _merged(value: Value) -> Value:
    if type(value) is not Either:
        return value
    if value.merged is MISSING:
        value.merged = v.merge(value.truth, _merged(value.first), _merged(value.second))
    return value.merged


def _is_plain_key(key: Value) -> bool:
    """A cache takes True for 1, and answers with whichever came first."""
    kind = kind_of(key)
    if kind is tuple:
        return all(map(_is_plain_key, key))
    return kind in (int, str, frozenset) or (is_real(key) and kind.__eq__ is object.__eq__) or key is None


class Interpreter(Library):
    """There is a method for each construct, named after its class in `ast`."""

    def __init__(self, hook: Hook | None) -> None:
        super().__init__()
        self.hook, self.function = hook, None
        self._methods: dict[type, Any] = {kind: getattr(self, f"_{kind.__name__.lower()}_") for kind in KNOWN}
        self._open_calls: list[tuple[Definition, v.Guard]] = []

    def formula(self, written: Value) -> Value:
        raise NotImplementedError

    def declined(self, error: Exception, node: Any, function: Any) -> Exception:
        """Names the innermost construct, as the user wrote it."""
        if isinstance(error, (RaisedError, v.UnrollError)) or getattr(error, "place", ""):
            return error
        text = ast.unparse(node).splitlines()[0]
        text = f"`{text if len(text) < 70 else text[:66] + ' ...'}`"
        reason = "so deep a recursion" if isinstance(error, RecursionError) else error
        is_explained = isinstance(error, (DeclinedError, RecursionError)) and error.args
        named = DeclinedError(f"{reason}, in {text}," if is_explained else text)
        named.place, named.__cause__ = f"line {node.lineno} of {function.__code__.co_filename}", error
        return named

    # Calls

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        kind = type(function)
        if kind is Either:
            return self.each_way(lambda each: self.call(each, *arguments, **keywords), function)
        if self.hook and (found := self.hook(function, arguments, keywords)) is not NotImplemented:
            return found
        if known := self.known_calls.get(id(function)):
            return self.each_way(partial(known[0], **keywords), *arguments)
        if kind is Closure or kind is FunctionType:
            closure = (
                function
                if kind is Closure
                else self.remembered(function, "", lambda: self._closure(function))
            )
            return self._invoked(closure, arguments, keywords)
        if kind is v.Method:
            if type(function.name) is not str:  # a function of the owner's class
                return self.call(function.name, function.owner, *arguments, **keywords)
            action = partial(self.method, function.owner, function.name, **keywords)
            return action(*arguments) if function.name == "append" else self.each_way(action, *arguments)
        if kind is MethodType:
            return self.call(function.__func__, function.__self__, *arguments, **keywords)
        if kind is partial:
            return self.call(function.func, *function.args, *arguments, **function.keywords | keywords)
        if kind is _CACHED and not keywords:
            return self.each_way(partial(self._cached, function), *arguments)
        if kind is BuiltinFunctionType and type(function.__self__) in (dict, list, tuple, *SETS):
            special = {"__getitem__": self.item, "__contains__": lambda *a: integer(self.contains(*a), bool)}
            if function.__name__ in special:
                return special[function.__name__](function.__self__, *arguments)  # type: ignore[operator]
            return self.call(v.Method(function.__self__, function.__name__), *arguments, **keywords)
        if kind is EnumType and ir.is_enum(function) and len(arguments) == 1:
            return self.item(
                self.remembered(function, "", lambda: {e.value: e for e in function}), *arguments
            )
        if function is Max or function is Min or (kind is type and ir.is_tuple(function)):
            return function(*arguments, **keywords)
        if kind is type and ir.is_record(function):
            if any(each.default_factory is not dataclasses.MISSING for each in dataclasses.fields(function)):
                raise DeclinedError
            return v.Record(function, v.members(function(*arguments, **keywords)))  # type: ignore[arg-type]
        raise DeclinedError

    def _cached(self, function: Any, *arguments: Value) -> Value:
        """What the cache holds must be what the function gives now."""
        inner, held = function.__wrapped__, gc.get_referents(function)
        keys = [each for each in held if type(each) is dict and each is not vars(function)][-1]
        if id(inner) not in map(id, held) or not _is_plain_key(arguments):
            raise DeclinedError("this cache")
        answers, checked = self.remembered(function, "cache", lambda: ({}, set()))
        if is_real(arguments) and arguments in answers:
            return answers[arguments]
        found = self.call(inner, *arguments)
        for key in keys.keys() - checked:
            self.check_time()
            given = key if type(key) is tuple else (key,)
            if self.equal(given, arguments) != 0:
                if not _is_plain_key(given) or repr(function(*given)) != repr(inner(*given)):
                    raise DeclinedError("a cache that holds other values than its function gives")
                checked.add(key)
        if is_real(arguments) and is_real(found):
            answers[arguments] = found
        self._freeze(found)
        return found

    def _freeze(self, value: Value) -> None:
        """A later call would see a change."""
        if getattr(value, "born", None) and isinstance(value, v.Symbolic):
            value.born = value.born._replace(serial=-1)
        inner = v.members(value) or (value if type(value) is OwnList else ())
        inner = (value.first, value.second) if type(value) is Either else inner
        for each in (*value.entries, *value.pending.values()) if type(value) is OwnDict else inner:
            self._freeze(each.value if type(each) is v.Part else each)
        if type(value) in (Max, Min):
            self._freeze(value._choices)

    def _closure(self, function: FunctionType) -> Closure:
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        scope = Scope(frozenset(), None, function, None)
        return Closure(definition_of(function), scope, defaults | (function.__kwdefaults__ or {}))

    def _invoked(self, closure: Closure, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
        node, outline, function = closure.node, outline_of(closure.node), closure.scope.function
        self.check_time()
        if outline.unknown:
            error = DeclinedError(outline.unknown[0])
            error.place = f"line {outline.unknown[1]} of {function.__code__.co_filename}"
            raise error
        scope = Scope(outline.local, closure.scope, function, self.birth())
        if keywords or not len(arguments) == len(outline.positional) == len(outline.signature.parameters):
            given = outline.signature.bind_partial(*arguments, **keywords).arguments
            scope.values = closure.defaults | ({node.args.vararg.arg: ()} if node.args.vararg else {}) | given
            self.require(int(len(scope.values) == len(outline.signature.parameters)))
        else:
            scope.values = dict(zip(outline.positional, arguments, strict=True))

        def run(give: Any = None) -> Value:
            scope.born, scope.give, calls = self.birth(), give, self._open_calls
            if len({guard for each, guard in calls if each is node}) > _DEEPEST_OPEN_RECURSION:
                self.note_partial()
                raise RaisedError
            self._open_calls, end = [*calls, (node, self.guard)], self.exit()
            scope.exits[ast.Return] = end
            try:
                if isinstance(node, ast.Lambda):
                    return self._value(node.body, scope)
                self.attempt(self._block, node.body, scope)
            finally:
                self._open_calls = calls
            self.jump(end)
            return self.arrive(end)

        return self.lazy(run) if outline.is_generator else run()

    # Statements. One that leaves no state to go on with raises RaisedError.

    def _block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for each in statements:
            self.node, self.function = each, scope.function
            self._value(each, scope)

    def _expr_(self, node: ast.Expr, scope: Scope) -> None:
        if isinstance(inner := node.value, ast.Yield):
            scope.give(self._optional(inner.value, scope))
        elif isinstance(inner, ast.YieldFrom):
            self.each(self._value(inner.value, scope), scope.give)
        else:
            self._value(inner, scope)

    def _if_(self, node: ast.If, scope: Scope) -> None:
        self.branch(
            self._holds(node.test, scope), *(partial(self._block, b, scope) for b in (node.body, node.orelse))
        )

    def _for_(self, node: ast.For | ast.While, scope: Scope) -> None:
        end = self.exit()

        def one_round(item: Value) -> None:
            if isinstance(node, ast.For):
                self._bind(node.target, item, scope)
            outer, rest = scope.exits, self.exit()
            scope.exits = outer | {ast.Break: end, ast.Continue: rest}
            self.attempt(self._block, node.body, scope)
            scope.exits = outer
            self.jump(rest)
            self.arrive(rest)

        def run() -> None:
            if isinstance(node, ast.For):
                items, self.node = self._value(node.iter, scope), node
                self.each(items, one_round)
            else:
                self.repeat(lambda _: self._holds(node.test, scope), one_round)
            self._block(node.orelse, scope)

        self.attempt(run)
        self.jump(end)
        self.arrive(end)

    _while_ = _for_

    def _return_(self, node: ast.stmt, scope: Scope) -> None:
        self.leave(scope.exits[type(node)], self._optional(getattr(node, "value", None), scope))

    _break_ = _continue_ = _return_

    def _pass_(self, node: ast.Pass, scope: Scope) -> None:
        pass

    def _raise_(self, node: ast.stmt, scope: Scope) -> None:
        raise RaisedError

    def _assert_(self, node: ast.Assert, scope: Scope) -> None:
        if __debug__:
            self.require(self._holds(node.test, scope))

    def _assign_(self, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            value = self._value(node.value, scope)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._bind(target, value, scope)

    _annassign_ = _assign_

    def _augassign_(self, node: ast.AugAssign, scope: Scope) -> None:
        target, function = node.target, OPERATORS[type(node.op)]

        def changed(old: Value, other: Value) -> Value:
            if kind_of(old) is list and function is operator.add:
                self.extend(old, other)
                return old
            if (
                type(old) is v.Bits
                and old.kind is set
                and type(new := self.binary(function, old, other)) is v.Bits
            ):
                old.mask = make("ite", self.changing(old, "change")[0], new.mask, old.mask)
                return old
            if kind_of(old) in (list, set) or is_mapping(old) or hasattr(old, "ndim") or type(old) is v.Row:
                raise DeclinedError
            return self._operated(function, old, other)

        if isinstance(target, ast.Subscript):
            container, key = self._value(target.value, scope), self._value(target.slice, scope)
            factory = (
                {Counter: int, defaultdict: container.factory}.get(container.kind)
                if type(container) is OwnDict
                else None
            )
            if function is operator.add and factory in (int, Fraction, mpq):
                oldest, self.oldest_changed = self.oldest_changed, ir.INFINITY
                amount = self._operated(function, factory(), self._value(node.value, scope))
                if self.oldest_changed <= container.born.serial:  # Python has read the entry before
                    raise DeclinedError
                self.oldest_changed = min(oldest, self.oldest_changed)
                return self.add_to(container, key, amount)
            old = self.item(container, key)
            return self.store(container, key, self.each_way(changed, old, self._value(node.value, scope)))
        if not isinstance(target, ast.Name):
            raise DeclinedError("a change to something outside the function")
        loops = [
            each for each in self.loops[scope.born.depth :] if each.uses.get((scope, target.id)) != "set"
        ]
        if (
            loops
            and function in (operator.add, operator.sub)
            and kind_of(scope.values.get(target.id)) is not list
        ):
            return self._accumulate(
                target.id, scope, loops, self._operated(function, 0, self._value(node.value, scope))
            )
        old = self._value(target, scope)
        if (new := self.each_way(changed, old, self._value(node.value, scope))) is not old:
            self._bind(target, new, scope)
        return None

    def _accumulate(self, name: str, scope: Scope, loops: list[v.Frame], amount: Value) -> None:
        """Adds the sum over the loops, as if before they began."""
        self.use((scope, name), scope.born.depth, "add")
        part, saved = (
            v.Part(ir.all_of(self.since(loops[0].guard)), tuple(loops), amount),
            (self.guard, self.loops),
        )
        self.guard, self.loops = loops[0].guard, self.loops[: -len(loops)]
        try:
            self._set(name, self.added(self._settled(scope.values.get(name, MISSING)), part), scope)
        except RaisedError:
            self.unroll(loops)
        self.guard, self.loops = saved

    def _functiondef_(self, node: ast.FunctionDef, scope: Scope) -> None:
        self._set(node.name, self._lambda_(node, scope), scope)

    def _set(self, name: str, value: Value, scope: Scope) -> None:
        old, born = scope.values.get(name, MISSING), scope.born
        if len(self.loops) > born.depth:
            loop = self.loops[-1]
            old = old if (scope, name) in loop.uses else loop  # what an earlier round left is not known
            self.use((scope, name), born.depth, "set")
            scope.values[name] = _written(old, self.since(loop.guard), value)
        else:
            scope.values[name] = _written(old, self.since(born.guard), value)

    def _bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            self._set(target.id, value, scope)
        elif isinstance(target, ast.Subscript):
            self.store(self._value(target.value, scope), self._value(target.slice, scope), value)
        elif not isinstance(target, (ast.Tuple, ast.List)):
            raise DeclinedError("a change to something outside the function")
        elif type(value) is Either:
            self.each_way(lambda each: self._bind(target, each, scope), value)
        else:
            self.require(int((items := self._unpacked(target.elts, self.listed(value))) is not None))
            for each, item in zip(target.elts, items or (), strict=True):
                self._bind(each.value if isinstance(each, ast.Starred) else each, item, scope)

    def _unpacked(self, targets: Sequence[ast.AST], items: list[Value]) -> list[Value] | None:
        for place, each in enumerate(targets):
            if isinstance(each, (ast.Starred, ast.MatchStar)) and len(items) >= len(targets) - 1:
                rest = slice(place, len(items) - len(targets) + place + 1)
                items[rest] = [self.new_list(items[rest])]
        return items if len(items) == len(targets) else None

    def _match_(self, node: ast.Match, scope: Scope) -> None:
        def attempt(cases: list[ast.match_case], subject: Value) -> None:
            if cases:
                case, found = cases[0], Scope(frozenset(), scope, scope.function, self.birth())

                def is_taken() -> Value:
                    for name, value in found.values.items():
                        self._set(name, self._settled(value), scope)
                    return integer(self._holds(case.guard, scope) if case.guard else 1)

                truth = v.term_of(self.branch(self._fits(case.pattern, found, subject), is_taken, lambda: 0))
                self.branch(
                    truth, partial(self._block, case.body, scope), partial(attempt, cases[1:], subject)
                )

        self.each_way(partial(attempt, node.cases), self._value(node.subject, scope))

    def _fits(self, pattern: ast.pattern, found: Scope, value: Value) -> Term:
        """Names are bound in `found`."""
        if type(value) is Either:
            return v.term_of(self.each_way(lambda each: integer(self._fits(pattern, found, each)), value))
        kind, pairs = kind_of(value), None
        match pattern:
            case ast.MatchValue(value=wanted):
                return self.equal(value, self._value(wanted, found))
            case ast.MatchSingleton(value=constant):
                return self._is(value, constant)
            case ast.MatchAs(name=name) | ast.MatchStar(name=name):
                if name:
                    self._set(name, value, found)
                pairs = [(inner, value)] if (inner := getattr(pattern, "pattern", None)) else []
            case ast.MatchOr(patterns=[first, *rest]):
                others = partial(self._fits, ast.MatchOr(rest), found, value) if rest else lambda: 0
                return v.term_of(
                    self.branch(self._fits(first, found, value), lambda: 1, lambda: integer(others()))
                )
            case ast.MatchSequence(patterns=patterns):
                is_sequence = self.is_instance(value, (tuple, list, range))
                items = self._unpacked(patterns, self.listed(value)) if is_sequence else None
                pairs = None if items is None else list(zip(patterns, items, strict=True))
            case ast.MatchClass(cls=named, patterns=patterns):
                if not self.is_instance(value, wanted_kind := self._value(named, found)):
                    return 0
                names = (
                    () if wanted_kind.__module__ == "builtins" else getattr(wanted_kind, "__match_args__", ())
                )
                is_whole = len(patterns) == 1 and wanted_kind in (int, bool, str, tuple, frozenset)
                items = [value] if is_whole else [self._read(value, each) for each in names[: len(patterns)]]
                items += (self._read(value, each) for each in pattern.kwd_attrs)
                pairs = list(zip(patterns + pattern.kwd_patterns, items, strict=True))
            case _:
                raise DeclinedError(f"matching a {kind.__name__} to a mapping")
        return 0 if pairs is None else ir.all_of(self._fits(each, found, item) for each, item in pairs)

    # Expressions

    def _value(self, node: Any, scope: Scope) -> Value:
        try:
            return self._methods[type(node)](node, scope)
        except Exception as error:
            raise self.declined(error, node, scope.function)  # noqa: B904

    def _optional(self, node: ast.expr | None, scope: Scope) -> Value:
        return None if node is None else self._value(node, scope)

    def _holds(self, node: ast.expr, scope: Scope) -> Term:
        if type(node) is not ast.BoolOp:
            return self.truth(self._value(node, scope))
        is_and = isinstance(node.op, ast.And)
        return self._in_turn([partial(self._holds, each, scope) for each in node.values], is_and)

    def _in_turn(self, tests: list[Callable[[], Term]], is_and: bool) -> Term:
        """Each test runs only where those before it have not settled the matter."""
        truth = tests[0]()
        for test in tests[1:]:
            found: list[Term] = []
            self.branch(truth if is_and else make("not", truth), lambda: found.append(test()))  # noqa: B023
            truth = make("and" if is_and else "or", truth, found[0]) if found else int(not is_and)
        return truth

    def _constant_(self, node: ast.Constant, scope: Scope) -> Value:
        return node.value

    def _name_(self, node: ast.Name, scope: Scope) -> Value:
        name, function = node.id, scope.function
        while name not in scope.local:
            if scope.parent is None:
                if name in function.__code__.co_freevars:
                    return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
                names = function.__globals__ if name in function.__globals__ else function.__builtins__
                return self.present(names.get(name, MISSING))
            scope = scope.parent
        if self.loops:
            self.use((scope, name), scope.born.depth, "read")
        return self._settled(scope.values.get(name, MISSING))

    def _settled(self, value: Value) -> Value:
        while type(value) is Either and type(truth := self.known(value.truth)) is int:
            value = value.first if truth else value.second
        if type(value) is Either:
            return self.each_way(self._settled, value) if type(value := _merged(value)) is Either else value
        if type(value) is v.Frame:
            self.unroll([value])
        if value is MISSING:
            raise RaisedError
        return value

    def _namedexpr_(self, node: ast.NamedExpr, scope: Scope) -> Value:
        self._bind(node.target, value := self._value(node.value, scope), scope)
        return value

    def _lambda_(self, node: Definition, scope: Scope) -> Closure:
        args = node.args
        named = [*args.posonlyargs, *args.args][::-1][: len(args.defaults)][::-1] + args.kwonlyargs
        pairs = zip(named, [*args.defaults, *args.kw_defaults], strict=True)
        return Closure(
            node, scope, {arg.arg: self._value(default, scope) for arg, default in pairs if default}
        )

    def _ifexp_(self, node: ast.IfExp, scope: Scope) -> Value:
        sides = (partial(self._value, each, scope) for each in (node.body, node.orelse))
        return self.branch(self._holds(node.test, scope), *sides)

    def _boolop_(self, node: ast.BoolOp, scope: Scope, place: int = 0) -> Value:
        value = self._value(node.values[place], scope)
        if place + 1 == len(node.values):
            return value
        goes_on = make("eq", self.truth(value), int(isinstance(node.op, ast.And)))
        return self.branch(goes_on, lambda: self._boolop_(node, scope, place + 1), lambda: value)

    def _binop_(self, node: ast.BinOp, scope: Scope) -> Value:
        return self._operated(
            OPERATORS[type(node.op)], self._value(node.left, scope), self._value(node.right, scope)
        )

    def _operated(self, function: Any, left: Value, right: Value) -> Value:
        if function is operator.or_ and kind_of(left) is kind_of(right) is dict:
            self.update(own := self.new_dict(left), right)
            return own
        if type(left) is not int or type(right) is not int:
            left, right = (self.formula(each) if is_sympy(each) else each for each in (left, right))
        return self.binary(function, left, right)

    def _unaryop_(self, node: ast.UnaryOp, scope: Scope) -> Value:
        if isinstance(node.op, ast.Not):
            return integer(make("not", self._holds(node.operand, scope)), bool)
        return self.unary(OPERATORS[type(node.op)], self._value(node.operand, scope))

    def _compare_(self, node: ast.Compare, scope: Scope) -> Value:
        values = [self._value(node.left, scope)]

        def test(relation: Any, right: ast.expr) -> Term:
            values.append(self._value(right, scope))
            return self._related(type(relation), *values[-2:])

        truth = self._in_turn(
            [partial(test, *each) for each in zip(node.ops, node.comparators, strict=True)], True
        )
        is_numpy = any(map(_has_numpy, values)) and not isinstance(
            node.ops[0], (ast.In, ast.NotIn, ast.Is, ast.IsNot)
        )
        return integer(truth, NumpyBool if is_numpy else bool)

    def _related(self, relation: type, left: Value, right: Value) -> Term:
        if relation in (ast.Lt, ast.LtE):
            return self.less(left, right, relation is ast.LtE)
        if relation in (ast.Gt, ast.GtE):
            return self.less(right, left, relation is ast.GtE)
        if relation in (ast.Eq, ast.NotEq):
            truth = self.equal(left, right)
        else:
            truth = self.contains(right, left) if relation in (ast.In, ast.NotIn) else self._is(left, right)
        return make("not", truth) if relation in (ast.NotEq, ast.NotIn, ast.IsNot) else truth

    def _is(self, left: Value, right: Value) -> Term:
        """Whether equal numbers, texts or tuples are one object is Python's own affair."""
        if Either in (type(left), type(right)):
            return v.term_of(self.each_way(lambda a, b: integer(self._is(a, b)), left, right))
        if any(
            each is None or issubclass(type(each), type) or ir.is_enum(type(each)) for each in (left, right)
        ):
            return int(left is right)
        if bool not in (kinds := (kind_of(left), kind_of(right))) or NumpyBool in kinds:
            raise DeclinedError
        return self.equal(left, right) if kinds[0] is kinds[1] else 0

    def _list_(self, node: Any, scope: Scope, nodes: list[ast.expr] | None = None) -> OwnList:
        own = self.new_list()
        for each in node.elts if nodes is None else nodes:
            if isinstance(each, ast.Starred):
                items, self.node = self._value(each.value, scope), each
                self.extend(own, items)
            else:
                own.append(self._value(each, scope))
        return own

    def _tuple_(self, node: Any, scope: Scope, nodes: list[ast.expr] | None = None) -> tuple[Value, ...]:
        if ast.Starred in map(type, nodes := node.elts if nodes is None else nodes):
            return tuple(self.listed(self._list_(node, scope, nodes)))
        return tuple([self._value(each, scope) for each in nodes])

    def _set_(self, node: ast.Set, scope: Scope) -> Value:
        """Python may make a set of constants ahead of time, in another order."""
        own = self.new_set(set, items := self._list_(node, scope))
        is_computed = any(isinstance(each, (ast.Name, ast.Call)) for each in ast.walk(node))
        is_apart = all(map(is_real, items)) and len({hash(each) % 8 for each in items}) == len(items) <= 4
        own.is_ordered = ast.Starred not in map(type, node.elts) and (is_computed or is_apart)
        return own

    def _dict_(self, node: ast.Dict, scope: Scope) -> OwnDict:
        own = self.new_dict()
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                self.each_way(
                    lambda each: self.each_pair(each, lambda p: self.store(own, *p)),
                    self._value(value, scope),
                )
            else:
                self.store(own, self._value(key, scope), self._value(value, scope))
        return own

    def _generatorexp_(self, node: Any, scope: Scope) -> v.Stream:
        inner, first = (
            Scope(stored_names(node), scope, scope.function, None),
            self._value(node.generators[0].iter, scope),
        )
        made = (
            ast.Tuple([node.key, node.value], lineno=node.lineno)
            if isinstance(node, ast.DictComp)
            else node.elt
        )

        def run(give: v.Consume, depth: int = 0, in_any_order: bool = False) -> Value:
            if depth == len(node.generators):
                return give(self._value(made, inner))
            loop, inner.born = node.generators[depth], inner.born or self.birth()

            def take(item: Value) -> None:
                self._bind(loop.target, item, inner)
                truth = (
                    self._in_turn([partial(self._holds, each, inner) for each in loop.ifs], True)
                    if loop.ifs
                    else 1
                )
                self.branch(truth, partial(run, give, depth + 1, in_any_order))

            items, self.node = self._value(loop.iter, inner) if depth else first, loop.iter
            return self.each(items, take, in_any_order)

        return v.Stream(run, self.birth(), in_any_order=partial(run, in_any_order=True))

    def _listcomp_(self, node: ast.ListComp, scope: Scope) -> OwnList:
        return self.collected(self._generatorexp_(node, scope))

    def _setcomp_(self, node: ast.SetComp, scope: Scope) -> Value:
        return self.new_set(set, self._generatorexp_(node, scope))

    def _dictcomp_(self, node: ast.DictComp, scope: Scope) -> OwnDict:
        return self.new_dict(self._generatorexp_(node, scope))

    def _subscript_(self, node: ast.Subscript, scope: Scope) -> Value:
        return self.item(self._value(node.value, scope), self._value(node.slice, scope))

    def _slice_(self, node: ast.Slice, scope: Scope) -> slice:
        ends = [self._optional(each, scope) for each in (node.lower, node.upper, node.step)]
        return slice(*[each if each is None else self.pin(self._whole(each)) for each in ends])

    def _call_(self, node: ast.Call, scope: Scope) -> Value:
        function, arguments = self._value(node.func, scope), self._tuple_(node, scope, node.args)
        keywords = {str(each.arg): self._value(each.value, scope) for each in node.keywords}
        self.node, self.function = node, scope.function
        return self.call(function, *arguments, **keywords)

    def _joinedstr_(self, node: ast.JoinedStr, scope: Scope) -> Value:
        def joined(*pieces: Value) -> Value:
            return v.Text(pieces) if v.Int in map(type, pieces) else "".join(pieces)

        return self.each_way(joined, *self._tuple_(node, scope, node.values))

    def _formattedvalue_(self, node: ast.FormattedValue, scope: Scope) -> Value:
        """A text, or an int that is still to be printed."""
        value, layout = self._value(node.value, scope), self._optional(node.format_spec, scope) or ""
        if type(value) is v.Int and value.kind is int and node.conversion < 0 and layout == "":
            return value
        return self.native(
            lambda each, spec: format(_CONVERSIONS[node.conversion](each), spec), value, layout
        )

    def _attribute_(self, node: ast.Attribute, scope: Scope) -> Value:
        return self.each_way(self._read, self._value(node.value, scope), node.attr)

    def _read(self, owner: Value, name: str) -> Value:
        kind = kind_of(owner)
        if kind is ModuleType and (name in vars(owner) or owner.__name__ == "exactprob"):
            return getattr(owner, name)
        if name in ("numerator", "denominator") and kind in (int, Fraction):
            top, bottom = v.parts(owner)
            shared = make("mul", make("gcd", top, bottom), make("ite", make("lt", bottom, 0), -1, 1))
            return integer(make("div", top if name == "numerator" else bottom, shared if bottom != 1 else 1))
        if ir.is_tuple(kind) and type(inspect.getattr_static(kind, name, None)) is _FIELD:
            return getattr(owner, name)
        if type(owner) is v.Record and name in kind.__dataclass_fields__:
            return owner.parts[list(kind.__dataclass_fields__).index(name)]
        if kind is EnumType and name in owner.__members__:
            return owner[name]
        if ir.is_enum(kind) and name in ("name", "value") and name not in vars(kind):
            return vars(owner)[f"_{name}_"]
        is_builtin = kind in SCALARS or kind in (list, tuple, dict, Counter, *SETS)
        if is_builtin or (isinstance(owner, v.Symbolic) and type(owner) is not v.Record):
            return v.Method(owner, name)
        if ir.is_tuple(kind) and name in ("count", "index", "_replace"):
            return v.Method(owner, name)
        return self._member(owner, kind, name)

    def _member(self, owner: Value, kind: Any, name: str) -> Value:
        """Of a user's own object or class, where reading it runs no hidden code."""
        is_usual = (
            kind in (type, SimpleNamespace)
            or ir.is_tuple(kind)
            or kind.__getattribute__ is object.__getattribute__
        )
        holder = kind if type(owner) is v.Record else owner
        member = (
            inspect.getattr_static(holder, name, MISSING) if is_usual and kind not in (Max, Min) else MISSING
        )
        if member is not MISSING:
            is_shared = member is inspect.getattr_static(kind, name, MISSING)
            if type(member) is staticmethod and (is_shared or kind is type):
                return member.__func__
            if not hasattr(type(member), "__get__") or (type(member) is FunctionType and not is_shared):
                return member
            if (
                is_shared
                and type(member) in (FunctionType, _CACHED)
                and name not in getattr(owner, "__dict__", ())
            ):
                return v.Method(owner, member)
            if is_shared and type(member) is property:
                return self.call(member.fget, owner)
            if is_shared and type(member) is MemberDescriptorType:
                return member.__get__(owner)
        raise DeclinedError


def _has_numpy(value: Value) -> bool:
    if type(value) is Either:
        return _has_numpy(value.first) or _has_numpy(value.second)
    kind = kind_of(value)
    if kind is tuple or type(value) is OwnList:
        return type(value) is not v.Row and any(map(_has_numpy, value))
    return kind is not int and (kind in (NumpyBool, v.NumpyFraction) or ir.is_numpy_integer(kind))
