"""An interpreter for a fixed list of Python's constructs, which records its path and changes nothing."""

import ast
import gc
import inspect
import operator
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from enum import Enum, auto
from functools import cache, partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple, TypeAlias

from exactprob.model.moves import Max, Min
from exactprob.rules.library import Library
from exactprob.rules.operators import LISTS, MAPPINGS, SCALARS, SETS, kind_of
from exactprob.rules.source import KNOWN, Definition, definition_of, outline_of, stored_names
from exactprob.rules.values import (
    MISSING,
    Bound,
    Closure,
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    Method,
    OwnDict,
    OwnList,
    RatioText,
    Scope,
    Step,
    Stream,
    Symbolic,
    Value,
    is_tuple,
)

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
_RATIO = re.compile(r"(\0|0|[1-9][0-9]{0,17})/(\0|[1-9][0-9]{0,17})")
_CACHED = type(cache(len))
_FIELD = type(vars(Step)["left"])


class _Jump(Enum):
    BREAK = auto()
    CONTINUE = auto()


class _Return(NamedTuple):
    value: Value


# Running statements yields what they yield, and returns how they were left, if early.
_Run: TypeAlias = Generator[Value, None, _Jump | _Return | None]


class Interpreter(Library):
    """There is a method for each construct, named after its class in `ast`."""

    def __init__(self) -> None:
        super().__init__()
        self._closures: dict[FunctionType, Closure] = {}
        self._methods: dict[type, Any] = {kind: getattr(self, f"_{kind.__name__.lower()}") for kind in KNOWN}
        self._latest: tuple[Any, int] = (None, 0)

    @property
    def place(self) -> str:
        """Where the interpreter was last."""
        function, line = self._latest
        return f"line {line} of {function.__code__.co_filename}" if function else ""

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        kind = type(function)
        if meaning := self.meaning_of(function):
            return meaning(*arguments, **keywords)
        if kind is Closure or kind is FunctionType:
            return self._invoked(
                function if kind is Closure else self._closure(function), arguments, keywords
            )
        if kind is Method:
            return self.method(function.owner, function.name, *arguments, **keywords)
        if kind is Bound or kind is MethodType:
            inner, owner = (
                (function.function, function.owner)
                if kind is Bound
                else (function.__func__, function.__self__)
            )
            return self.call(inner, owner, *arguments, **keywords)
        if kind is partial:
            return self.call(function.func, *function.args, *arguments, **function.keywords | keywords)
        if kind is _CACHED:
            return self._cached(function, arguments, keywords)
        if kind is BuiltinFunctionType and type(function.__self__) in (dict, list, tuple):
            if function.__name__ == "__getitem__":
                return self.item(function.__self__, *arguments)
            return self.method(function.__self__, function.__name__, *arguments, **keywords)
        name = function.__name__ if kind is BuiltinFunctionType or issubclass(kind, type) else kind.__name__
        raise DeclinedError(f"the call of {name}")

    def _cached(self, function: Any, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
        """The real cache answers, since it may hold anything. Tracing shows that a miss is harmless."""

        def real(value: Value) -> Value:
            return self.concrete(value) if issubclass(type(value), (Symbolic, tuple, list)) else value

        inner = function.__wrapped__  # `functools.wraps` may have put another function here
        if not self._remembered(function, "inner", lambda: id(inner) in map(id, gc.get_referents(function))):
            raise DeclinedError("a cache that is named after another function")
        arguments, keywords = list(map(real, arguments)), {key: real(keywords[key]) for key in keywords}
        self.call(inner, *arguments, **keywords)
        if (info := function.cache_info()).currsize == info.maxsize:  # what it drops depends on every call
            raise CostlyError("a full cache")
        return function(*arguments, **keywords)

    def _closure(self, function: FunctionType) -> Closure:
        if function not in self._closures:
            if self._latest[0] is None:
                self._latest = function, function.__code__.co_firstlineno
            node = definition_of(function)
            positional = function.__code__.co_varnames[: function.__code__.co_argcount]
            defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
            scope = Scope(frozenset(), None, function)
            self._closures[function] = Closure(node, scope, defaults | (function.__kwdefaults__ or {}))
        return self._closures[function]

    def _invoked(self, closure: Closure, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
        node, outline = closure.node, outline_of(closure.node)
        if outline.unknown:
            self._latest = closure.scope.function, outline.unknown[1]
            raise DeclinedError(outline.unknown[0])
        scope = Scope(outline.local, closure.scope, closure.scope.function)
        if (
            keywords
            or len(arguments) != len(outline.positional)
            or len(arguments) != len(outline.signature.parameters)
        ):
            self.spend(5)
            given = outline.signature.bind_partial(*arguments, **keywords).arguments
            scope.values = closure.defaults | ({node.args.vararg.arg: ()} if node.args.vararg else {}) | given
        else:
            scope.values = dict(zip(outline.positional, arguments, strict=True))
        if isinstance(node, ast.Lambda):
            return self._value(node.body, scope)
        run = self._block(node.body, scope)
        if outline.is_generator:
            return Stream.of(run)
        try:
            next(run)
        except StopIteration as stop:
            return None if stop.value is None else stop.value.value
        raise AssertionError("only a generator yields")

    # Statements

    def _block(self, statements: list[ast.stmt], scope: Scope) -> _Run:
        for node in statements:
            self._latest = scope.function, node.lineno
            result = self._methods[type(node)](node, scope)
            jump: _Jump | _Return | None = (yield from result) if type(result) is GeneratorType else result
            if jump is not None:
                return jump
        return None

    def _expr(self, node: ast.Expr, scope: Scope) -> _Run:
        inner = node.value
        if isinstance(inner, ast.Yield):
            yield self._optional(inner.value, scope)
        elif isinstance(inner, ast.YieldFrom):
            yield from self.iterate(self._value(inner.value, scope))
        else:
            self._value(inner, scope)
        return None

    def _if(self, node: ast.If, scope: Scope) -> _Run:
        return self._block(node.body if self._holds(node.test, scope) else node.orelse, scope)

    def _for(self, node: ast.For, scope: Scope) -> _Run:
        items = self.iterate(self._value(node.iter, scope))
        return self._loop(node, map(partial(self._bind, node.target, scope=scope), items), scope)

    def _while(self, node: ast.While, scope: Scope) -> _Run:
        return self._loop(node, iter(lambda: self._holds(node.test, scope), False), scope)

    def _loop(self, node: ast.For | ast.While, rounds: Iterator[object], scope: Scope) -> _Run:
        for _ in rounds:
            jump = yield from self._block(node.body, scope)
            if jump is not None and jump is not _Jump.CONTINUE:
                return None if jump is _Jump.BREAK else jump
        return (yield from self._block(node.orelse, scope))

    def _return(self, node: ast.Return, scope: Scope) -> _Return:
        return _Return(self._optional(node.value, scope))

    def _break(self, node: ast.Break, scope: Scope) -> _Jump:
        return _Jump.BREAK

    def _continue(self, node: ast.Continue, scope: Scope) -> _Jump:
        return _Jump.CONTINUE

    def _pass(self, node: ast.Pass, scope: Scope) -> None:
        pass

    def _raise(self, node: ast.stmt, scope: Scope) -> None:
        raise DeclinedError("an exception")

    def _assert(self, node: ast.Assert, scope: Scope) -> None:
        if __debug__ and not self._holds(node.test, scope):
            self._raise(node, scope)

    def _assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self._value(node.value, scope)
        for target in node.targets:
            self._bind(target, value, scope)

    def _annassign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self._bind(node.target, self._value(node.value, scope), scope)

    def _augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        target, function = node.target, _OPERATORS[type(node.op)]

        def changed(old: Value) -> Value:
            other = self._value(node.value, scope)
            if type(old) in LISTS and function is operator.add:
                self.extend(old, other)
                return old
            if type(old) in LISTS:
                raise DeclinedError("this change of a list")
            return self.binary(function, old, other)

        if isinstance(target, ast.Subscript):
            container, key = self._value(target.value, scope), self._value(target.slice, scope)
            self.store(container, key, changed(self.item(container, key)))
        else:
            self._bind(target, changed(self._value(target, scope)), scope)

    def _functiondef(self, node: ast.FunctionDef, scope: Scope) -> None:
        scope.values[node.name] = self._lambda(node, scope)

    def _bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.values[target.id] = value
        elif isinstance(target, ast.Subscript):
            self.store(self._value(target.value, scope), self._value(target.slice, scope), value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            items = list(self.iterate(value))
            for place, each in enumerate(target.elts):
                if isinstance(each, ast.Starred):
                    rest = slice(place, len(items) - len(target.elts) + place + 1)
                    if rest.stop < place:
                        raise ValueError
                    items[rest] = [OwnList(items[rest])]
            for each, item in zip(target.elts, items, strict=True):
                self._bind(each.value if isinstance(each, ast.Starred) else each, item, scope)
        else:
            raise DeclinedError("a change to something outside the function")

    # Expressions

    def _value(self, node: ast.expr, scope: Scope) -> Value:
        self.spend(1)
        return self._methods[type(node)](node, scope)

    def _optional(self, node: ast.expr | None, scope: Scope) -> Value:
        return None if node is None else self._value(node, scope)

    def _holds(self, node: ast.expr, scope: Scope) -> bool:
        return self.truth(self._value(node, scope))

    def _constant(self, node: ast.Constant, scope: Scope) -> Value:
        return node.value

    def _name(self, node: ast.Name, scope: Scope) -> Value:
        name, function = node.id, scope.function
        while name not in scope.local:
            if scope.parent is None:
                if name in function.__code__.co_freevars:
                    return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
                return (function.__globals__ if name in function.__globals__ else function.__builtins__)[name]
            scope = scope.parent
        return scope.values[name]

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Value:
        self._bind(node.target, value := self._value(node.value, scope), scope)
        return value

    def _lambda(self, node: Definition, scope: Scope) -> Closure:
        args = node.args
        positional = [*args.posonlyargs, *args.args]
        pairs = zip(
            positional[len(positional) - len(args.defaults) :] + args.kwonlyargs,
            [*args.defaults, *args.kw_defaults],
            strict=True,
        )
        return Closure(
            node, scope, {arg.arg: self._value(default, scope) for arg, default in pairs if default}
        )

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Value:
        return self._value(node.body if self._holds(node.test, scope) else node.orelse, scope)

    def _boolop(self, node: ast.BoolOp, scope: Scope) -> Value:
        for each in node.values[:-1]:
            value = self._value(each, scope)
            if self.truth(value) == isinstance(node.op, ast.Or):
                return self.concrete(value) if type(value) is Int and value.is_bool else value
        return self._value(node.values[-1], scope)

    def _binop(self, node: ast.BinOp, scope: Scope) -> Value:
        left, right = self._value(node.left, scope), self._value(node.right, scope)
        if isinstance(node.op, ast.BitOr) and kind_of(left) is kind_of(right) is dict:
            return self.new_dict((*self.pairs(left), *self.pairs(right)))
        return self.binary(_OPERATORS[type(node.op)], left, right)

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Value:
        value = self._value(node.operand, scope)
        return (
            self.negation(value)
            if isinstance(node.op, ast.Not)
            else self.unary(_OPERATORS[type(node.op)], value)
        )

    def _compare(self, node: ast.Compare, scope: Scope) -> Integer:
        left, truth = self._value(node.left, scope), True
        for relation, each in zip(node.ops, node.comparators, strict=True):
            if not self.truth(truth):
                return False
            right = self._value(each, scope)
            left, truth = right, self._related(type(relation), left, right)
        return truth

    def _related(self, relation: type, left: Value, right: Value) -> Any:
        if relation in (ast.Lt, ast.LtE):
            return self.less(left, right, relation is ast.LtE)
        if relation in (ast.Gt, ast.GtE):
            return self.less(right, left, relation is ast.GtE)
        if relation in (ast.Eq, ast.NotEq):
            truth = self.equal(left, right)
        else:
            truth = self.contains(right, left) if relation in (ast.In, ast.NotIn) else self._is(left, right)
        return self.negation(truth) if relation in (ast.NotEq, ast.NotIn, ast.IsNot) else truth

    def _is(self, left: Value, right: Value) -> Integer:
        """Whether equal numbers, texts or tuples are one object is Python's own affair."""
        if any(each is None or issubclass(type(each), type) for each in (left, right)):
            return left is right
        if bool not in (kind_of(left), kind_of(right)):
            raise DeclinedError("this use of `is`")
        return kind_of(left) is kind_of(right) and self.equal(left, right)

    def _items(self, nodes: list[ast.expr], scope: Scope) -> list[Value]:
        items: list[Value] = []
        for each in nodes:
            if isinstance(each, ast.Starred):
                items += self.iterate(self._value(each.value, scope))
            else:
                items.append(self._value(each, scope))
        return items

    def _tuple(self, node: ast.Tuple, scope: Scope) -> Value:
        return tuple(self._items(node.elts, scope))

    def _list(self, node: ast.List, scope: Scope) -> OwnList:
        return OwnList(self._items(node.elts, scope))

    def _set(self, node: ast.Set, scope: Scope) -> OwnDict:
        return self.new_set(tuple(self._items(node.elts, scope)))

    def _dict(self, node: ast.Dict, scope: Scope) -> OwnDict:
        pairs: list[Value] = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                pairs += self.pairs(self._value(value, scope))
            else:
                pairs.append((self._value(key, scope), self._value(value, scope)))
        return self.new_dict(tuple(pairs))

    def _generatorexp(
        self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp, scope: Scope
    ) -> Stream:
        inner = Scope(stored_names(node), scope, scope.function)
        made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]

        def results(depth: int, items: Iterator[Value]) -> Iterator[Value]:
            loop = node.generators[depth]
            for item in items:
                self._bind(loop.target, item, inner)
                if not all(self._holds(test, inner) for test in loop.ifs):
                    continue
                if depth + 1 < len(node.generators):
                    yield from results(
                        depth + 1, self.iterate(self._value(node.generators[depth + 1].iter, inner))
                    )
                else:
                    yield tuple(self._items(made, inner)) if len(made) == 2 else self._value(made[0], inner)

        return Stream.of(results(0, self.iterate(self._value(node.generators[0].iter, scope))))

    def _listcomp(self, node: ast.ListComp, scope: Scope) -> OwnList:
        return OwnList(self._generatorexp(node, scope).items())

    def _setcomp(self, node: ast.SetComp, scope: Scope) -> OwnDict:
        return self.new_set(self._generatorexp(node, scope))

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> OwnDict:
        return self.new_dict(self._generatorexp(node, scope))

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Value:
        return self.item(self._value(node.value, scope), self._value(node.slice, scope))

    def _slice(self, node: ast.Slice, scope: Scope) -> slice:
        return slice(
            *[self.concrete(self._optional(each, scope)) for each in (node.lower, node.upper, node.step)]
        )

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        function, arguments = self._value(node.func, scope), self._items(node.args, scope)
        keywords = {str(each.arg): self._value(each.value, scope) for each in node.keywords}
        result = self.call(function, *arguments, **keywords)
        self._latest = scope.function, node.lineno
        return result

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Value:
        pieces = self._items(node.values, scope)
        match = _RATIO.fullmatch("".join("\0" if type(each) is Int else each for each in pieces))
        numbers = [each for each in pieces if type(each) is Int]
        if match and numbers and match[0].count("\0") == len(numbers):
            return RatioText(*[numbers.pop(0) if part == "\0" else int(part) for part in match.groups()])
        return "".join(str(self.concrete(each)) for each in pieces)

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> Value:
        """A text, or an integer that is still to be printed."""
        value = self._value(node.value, scope)
        if type(value) is Int and not value.is_bool and node.conversion < 0 and not node.format_spec:
            return value
        value = self.concrete(value)
        layout = self.concrete(self._optional(node.format_spec, scope)) or ""
        return format(value if node.conversion < 0 else _CONVERSIONS[node.conversion](value), layout)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Value:
        owner, name = self._value(node.value, scope), node.attr
        kind = type(owner)
        if kind is ModuleType and (name in vars(owner) or owner.__name__ == "exactprob"):
            return getattr(owner, name)
        if issubclass(kind, Symbolic) or kind in SCALARS | LISTS | MAPPINGS | SETS:
            is_part = name in ("numerator", "denominator")
            return getattr(self.concrete(owner), name) if is_part else Method(owner, name)
        if (
            is_tuple(owner)
            and name in getattr(kind, "_fields", ())
            and type(inspect.getattr_static(kind, name)) is _FIELD
        ):
            return getattr(owner, name)
        if is_tuple(owner) and name in ("count", "index", "_replace"):
            return Method(owner, name)
        return self._member(owner, name)

    def _member(self, owner: Value, name: str) -> Value:
        """Of a user's own object or class, where reading it runs no hidden code."""
        kind: Any = type(owner)
        self.spend(10)
        is_usual = (
            kind in (type, SimpleNamespace)
            or is_tuple(owner)
            or kind.__getattribute__ is object.__getattribute__
        )
        member = (
            inspect.getattr_static(owner, name, MISSING) if is_usual and kind not in (Max, Min) else MISSING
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
                return Bound(member, owner)
            if is_shared and type(member) is property:
                return self.call(member.fget, owner)
            if is_shared and type(member) is MemberDescriptorType:
                return member.__get__(owner)
        raise DeclinedError(f"the attribute {name}")
