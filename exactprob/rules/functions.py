"""A user's functions and objects: finding their source, calling them, and reading their attributes."""

import __future__

import ast
import dataclasses
import gc
import inspect
import linecache
import sys
import warnings
from collections import Counter, defaultdict, namedtuple
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import EnumType
from fractions import Fraction
from functools import lru_cache, partial
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, TypeAlias

from gmpy2 import mpq

from exactprob.model.moves import Max, Min, Turn
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import SETS
from exactprob.rules.ir import DeclinedError
from exactprob.rules.library import SCALARS, Library
from exactprob.rules.values import MISSING, Either, OwnList, RaisedError, Value, kind_of

Definition: TypeAlias = ast.FunctionDef | ast.Lambda
# It is given a function, or a `Method`, with its arguments. It returns NotImplemented for one that it leaves.
Hook: TypeAlias = Callable[[Value, tuple[Value, ...], dict[str, Value]], Value]

# These change nothing, call nothing back, and take a time that the size of their arguments bounds.
_HARMLESS = (abs, all, any, enumerate, len, list, max, min, reversed, sorted, sum, tuple, zip)
_SIMPLE = (
    *(ast.Name, ast.Constant, ast.Call, ast.keyword, ast.Subscript, ast.Slice, ast.Tuple, ast.expr_context),
    *(ast.Compare, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq, ast.BinOp, ast.Add, ast.Sub),
    *(ast.GeneratorExp, ast.comprehension),
)
_COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
_SCOPES = (ast.FunctionDef, ast.Lambda, *_COMPREHENSIONS)
_LOCALS = ast.parse("__locals()", mode="eval").body
_FIELD = type(vars(namedtuple("Any", "field"))["field"])
_DEEPEST_OPEN_RECURSION = 12
CACHE = type(lru_cache(len))


@dataclass(eq=False)
class Scope:
    local: frozenset[str]
    parent: "Scope | None"
    function: Any  # the real one whose text this is in
    born: Any
    values: dict[str, Value] = field(default_factory=dict)
    exits: dict[type, v.Mark] = field(default_factory=dict)  # by the statement that leads there
    give: Any = None  # takes what a generator yields


class Closure(v.Symbolic):
    node: Definition
    scope: Scope
    defaults: Any
    keyword_defaults: Any
    kind = FunctionType


# The syntax tree of a function, proved to be that of the code that it runs.


def _texts(function: FunctionType) -> Iterator[str]:
    """Wherever Python may have kept the source. A wrong text does no harm."""
    code, modules = function.__code__, sys.modules
    yield "".join(linecache.getlines(code.co_filename, function.__globals__))
    yield "".join(getattr(linecache, "_getlines_from_code", lambda _: ())(code))  # the prompt, from 3.13
    if code.co_filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        yield sys.orig_argv[sys.orig_argv.index("-c") + 1]
    if code.co_filename.startswith("<timed") and (shell := modules["IPython"].get_ipython()):
        for cell in filter(None, map(_parsed, shell.history_manager.input_hist_parsed[:-200:-1])):
            texts = (each.value for each in ast.walk(cell) if isinstance(each, ast.Constant))
            yield from (shell.transform_cell(each) for each in texts if isinstance(each, str))
    if code.co_filename == "<stdin>" and (history := modules.get("readline")):
        count = history.get_current_history_length()
        lines = [history.get_history_item(at + 1) + "\n" for at in range(max(count - 500, 0), count)]
        starts = [at for at, line in enumerate(lines) if not line[0].isspace()] + [len(lines)]
        for place in reversed(range(len(starts))):
            yield from ("".join(lines[starts[place] : end]) for end in starts[place + 1 : place + 5])


@lru_cache(maxsize=128)
def _definition(code: CodeType, text: str) -> Definition | None:
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if (tree := _parsed(text)) is None:
        return None
    line = code.co_firstlineno
    around = [each for each in tree.body if _first_line(each) <= line <= (each.end_lineno or 0)]
    # A notebook compiles each statement alone, and a module's imports change how its calls are compiled.
    is_same = any(code in _codes(body, flags) for body in (around, tree.body))
    return _located(code, around) if is_same else None


@lru_cache(maxsize=4)
def _parsed(text: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError):
        return ast.parse(text)
    return None


def _codes(body: list[ast.stmt], flags: int) -> Iterator[CodeType]:
    with suppress(SyntaxError):
        found = [compile(ast.Module(body, []), "", "exec", flags, dont_inherit=True)]
        for code in found:
            yield code
            found += (each for each in code.co_consts if isinstance(each, CodeType))


def _located(code: CodeType, statements: list[ast.stmt]) -> Definition | None:
    """Lambdas may share a line. The right one is the innermost whose body holds all the instructions."""
    nodes = (node for each in statements for node in ast.walk(each) if isinstance(node, Definition))
    found = [node for node in nodes if _first_line(node) == code.co_firstlineno]
    found = [node for node in found if getattr(node, "name", "<lambda>") == code.co_name]
    spans = [((top, left), (bottom, right)) for top, bottom, left, right in code.co_positions() if right]

    def holds(body: Any) -> bool:
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return bool(spans) and all(first <= begin <= end <= last for begin, end in spans)

    return next((node for node in reversed(found) if len(found) == 1 or holds(node.body)), None)


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


# What can be told of a function before it runs: its names, and the calls that Python can run by itself.


@lru_cache(maxsize=256)
def _outline(node: Definition) -> tuple[frozenset[str], CodeType, bool]:
    """Its local names, code with the same parameters that returns them, and whether it is a generator."""
    scopes = (each for each in ast.walk(node) if each is not node and isinstance(each, _SCOPES))
    inner = {each for scope in scopes for each in ast.walk(scope) if each is not scope}
    own = set(ast.walk(node)) - inner - {node}
    binder = compile(ast.fix_missing_locations(ast.Expression(ast.Lambda(node.args, _LOCALS))), "", "eval")
    binder = [each for each in binder.co_consts if isinstance(each, CodeType)][-1]
    local = {getattr(each, "name", None) for each in own} | set(binder.co_varnames)
    local |= {each.id for each in own if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return frozenset(filter(None, local)), binder, bool({ast.Yield, ast.YieldFrom} & set(map(type, own)))


@lru_cache(maxsize=256)
def stored_names(node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp) -> frozenset[str]:
    names = (each for loop in node.generators for each in ast.walk(loop.target) if isinstance(each, ast.Name))
    return frozenset(each.id for each in names if isinstance(each.ctx, ast.Store))


@lru_cache(maxsize=1024)
def _compiled(node: ast.Call) -> tuple[CodeType, list[ast.Name]] | None:
    """A call of built-in functions on names, with the names that it takes from around it."""
    nodes = list(ast.walk(node))
    loops = [each for each in nodes if isinstance(each, ast.GeneratorExp)]
    if len(loops) > 1 or not all(isinstance(each, _SIMPLE) for each in nodes):
        return None
    bound = stored_names(loops[0]) if loops else frozenset()
    names = {each.id: each for each in nodes if isinstance(each, ast.Name) and each.id not in bound}
    return compile(ast.Expression(node), "", "eval"), list(names.values())


def _is_whole(value: Value) -> bool:
    is_short = type(value) is tuple and len(value) < 99
    return all(map(_is_whole, value)) if is_short else type(value) in (int, bool)


def _inside(cache: Any) -> tuple[list[tuple[Any, ...]], Any]:
    """The arguments that a `functools.cache` holds, and its function, which `__wrapped__` need not be."""
    held = gc.get_referents(cache)
    mark = max(at for at, each in enumerate(held) if type(each) is object)
    keys, function = held[mark - 2 : mark]
    v.supported(len(keys) == cache.cache_info().currsize and not cache.cache_parameters()["typed"])
    return [key if type(key) is tuple else (key,) for key in keys], function


def _key(arguments: Sequence[Value]) -> tuple[Value, ...]:
    """With None for an object that equals only itself, such as a method's owner."""
    plain: Any = object.__eq__
    return tuple(x if isinstance(x, v.Symbolic) or type(x).__eq__ is not plain else None for x in arguments)


def _only_holds(kind: type) -> bool:
    """Whether making one runs none of the user's code."""
    if not ir.is_record(kind):
        return ir.is_tuple(kind)
    return all(each.default_factory is dataclasses.MISSING for each in dataclasses.fields(kind))


def _spelled(value: Any) -> tuple[str, Any]:
    return repr(value), value._choices if isinstance(value, Turn) else value


class Functions(Library):
    _value: Callable[..., Value]
    _block: Callable[..., Value]

    def __init__(self, hook: Hook | None) -> None:
        super().__init__()
        self.hook = hook
        methods = ((kind, getattr(self, f"_{name.lower()}_", None)) for name, kind in vars(ast).items())
        self.constructs = {kind: method for kind, method in methods if method}  # the interpreter has them
        self.function: Any = None  # the real one whose text holds `node`
        self.entered: Any = None  # the first function of this reading
        self.caches: dict[Any, dict[Hashable, ir.Shape]] = {}  # the shapes of their arguments, by kin
        self._open_calls: list[tuple[Definition, v.Guard]] = []

    def declined(self, error: Exception, node: Any, function: Any) -> Exception:
        """Names the innermost construct, as the user wrote it."""
        is_final = isinstance(error, (RaisedError, v.UnrollError)) or "place" in vars(error)
        if is_final or function.__module__ == Library.__module__:
            return error
        text = ast.unparse(node).splitlines()[0]
        text = f"`{text if len(text) < 70 else text[:66] + ' ...'}`"
        reason = "so deep a recursion" if isinstance(error, RecursionError) else error
        is_explained = isinstance(error, (DeclinedError, RecursionError)) and error.args
        named = DeclinedError(f"{reason}, in {text}," if is_explained else text)
        named.place, named.__cause__ = f"line {node.lineno} of {function.__code__.co_filename}", error
        return named

    def visit(self, node: ast.AST, scope: Scope) -> None:
        if scope.function.__module__ != Library.__module__:
            self.node, self.function = node, scope.function

    def _closure(self, function: FunctionType) -> Closure:
        """The file may have changed since it was run, so its text must compile to the same code."""
        code = function.__code__
        with warnings.catch_warnings(action="ignore"):
            node = next(filter(None, map(partial(_definition, code), _texts(function))), None)
        if node is None:
            error = DeclinedError(f"the function {code.co_name}, whose source is missing or has changed,")
            error.place = f"line {code.co_firstlineno} of {code.co_filename}"
            raise error
        for parent in ast.walk(node):
            for each in filter(partial(self._is_odd, parent), ast.iter_child_nodes(parent)):
                raise self.declined(DeclinedError(), each, function)
        scope = Scope(frozenset(), None, function, None)
        return Closure(node, scope, function.__defaults__, function.__kwdefaults__)

    def _is_odd(self, parent: ast.AST, node: Any) -> bool:
        """Such a construct is declined even if it is never run, since it may change what a name means."""
        if isinstance(node, (ast.Yield, ast.YieldFrom, ast.Starred)):
            return not isinstance(parent, ast.Expr) and not isinstance(node, ast.Starred)
        if isinstance(node, (*_COMPREHENSIONS, ast.arguments, ast.AugAssign)):
            return ast.NamedExpr in map(type, ast.walk(node))
        is_unknown = isinstance(node, (ast.stmt, ast.expr)) and type(node) not in self.constructs
        is_renamed = getattr(node, "id", getattr(node, "attr", "")).startswith("__")  # within a class
        is_spread = getattr(node, "arg", "") is None or node is getattr(parent, "kwarg", None)
        return is_unknown or is_renamed or is_spread or bool(getattr(node, "decorator_list", None))

    def shortcut(self, node: ast.Call, scope: Scope) -> Value:
        """Python itself runs a call of built-in functions on known numbers, many times faster."""
        if self.loops or not (compiled := _compiled(node)):
            return MISSING
        names: dict[str, Any] = {"__builtins__": {}}
        try:
            for name in compiled[1]:
                value = self._value(name, scope)
                if type(value) is v.Int and len(ends := set(self.limits(value.term))) == 1:
                    value = v.integer(ends.pop(), value.kind)
                is_known = all(map(_is_whole, value)) if type(value) is OwnList else _is_whole(value)
                if not is_known and id(value) not in map(id, _HARMLESS):
                    return MISSING
                names[name.id] = list(value) if type(value) is OwnList else value
            found = eval(compiled[0], names)
        except (ArithmeticError, LookupError, NameError, TypeError, ValueError):
            return MISSING
        if type(found) is list and names.get(getattr(node.func, "id", "")) in (list, sorted):
            return self.new_list(found) if all(map(_is_whole, found)) else MISSING
        return found if _is_whole(found) else MISSING

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        kind = type(function)
        if kind is Either:
            return self.each_way(lambda each: self.call(each, *arguments, **keywords), function)
        if self.hook and (found := self.hook(function, arguments, keywords)) is not NotImplemented:
            return found
        if meaning := self.meanings.get(id(function)):
            return self.each_way(partial(meaning, **keywords), *arguments)
        if kind is FunctionType:
            function = self.remembered(function, "", partial(self._closure, function))
        if type(function) is Closure:
            return self._invoked(function, arguments, keywords)
        if kind is v.Method:
            action = partial(self.method, function.owner, function.name, **keywords)
            return action(*arguments) if function.name == "append" else self.each_way(action, *arguments)
        if kind is CACHE and not keywords:
            return self.each_way(self._through_cache, function, *arguments)
        if kind is MethodType:
            return self.call(function.__func__, function.__self__, *arguments, **keywords)
        if kind is partial:
            return self.call(function.func, *function.args, *arguments, **function.keywords | keywords)
        if kind is type(len) and type(function.__self__) in (dict, list, tuple, *SETS):
            return self.call(v.Method(function.__self__, function.__name__), *arguments, **keywords)
        if kind is EnumType and ir.is_enum(function) and len(arguments) == 1 and not keywords:
            return self.item({each.value: each for each in function}, *arguments)
        v.supported(function is Max or function is Min or (kind is type and _only_holds(function)))
        return function(*arguments, **keywords)

    def _through_cache(self, cache: Any, *arguments: Value) -> Value:
        """The function is read as if it had no cache. `check_caches` sees that this makes no difference."""
        first = self.serial + 1
        self.alternatives(_key(arguments), lambda key: self._note_shape(cache, key.shape))
        value = self.call(self.remembered(cache, "", lambda: _inside(cache)[1]), *arguments)
        self.cached.update(range(first, self.serial + 1))
        return value

    def _note_shape(self, cache: Any, shape: ir.Shape) -> None:
        if self.caches.setdefault(cache, {}).setdefault(shape.kin, shape) != shape:
            raise DeclinedError("a cache that is given equal values of two types")

    def check_caches(self) -> None:
        """What they hold must be what their functions give now, which were read to change nothing."""
        held = []  # all are looked up first, since a call may push one out
        for cache, shapes in self.caches.items():
            keys, function = _inside(cache)
            for key in keys:
                if (shape := ir.encode(_key(key))[0]).kin in shapes:
                    self._note_shape(cache, shape)
                    held.append((function, key, cache(*key)))
        for function, key, value in held:
            self.check_time()
            with suppress(Exception):
                if _spelled(function(*key)) == _spelled(value):
                    continue
            raise DeclinedError("a cache that holds values from earlier settings")

    def _invoked(self, closure: Closure, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
        node, function = closure.node, closure.scope.function
        self.check_time()
        self.entered = self.entered or (node, function)
        local, code, is_generator = _outline(node)
        binder = FunctionType(code, {"__locals": locals}, None, closure.defaults)
        binder.__kwdefaults__ = closure.keyword_defaults
        scope = Scope(local, closure.scope, function, None, dict(binder(*arguments, **keywords)))

        def body(end: v.Mark) -> Value:
            scope.born = scope.exits[ast.Return] = end
            return (self._value if isinstance(node, ast.Lambda) else self._block)(node.body, scope)

        def run(give: Any = None, _: bool = False) -> Value:
            scope.give, calls = give, self._open_calls
            if len({guard for each, guard in calls if each is node}) > _DEEPEST_OPEN_RECURSION:
                self.note_partial()
                raise RaisedError
            self._open_calls = [*calls, (node, self.guard)]
            try:
                return self.block(body)
            finally:
                self._open_calls = calls

        return v.Stream(run, self.mark()) if is_generator else run()

    def attribute(self, owner: Value, name: str) -> Value:
        kind = kind_of(owner)
        is_export = kind is ModuleType and (name in vars(owner) or owner.__name__ == "exactprob")
        if is_export or (name in ("numerator", "denominator") and type(owner) in (Fraction, mpq)):
            return getattr(owner, name)
        if kind is EnumType and name in owner.__members__:
            return owner[name]
        if ir.is_enum(kind) and name in ("name", "value") and name not in vars(kind):
            return vars(owner)[f"_{name}_"]
        is_builtin = kind in SCALARS or kind in (list, tuple, dict, Counter, defaultdict, *SETS)
        self.require(int(not is_builtin or hasattr(kind, name)))
        is_method = is_builtin or isinstance(owner, v.Foreign)
        if is_method or (ir.is_tuple(kind) and name in {"count", "index", "_replace"} - set(kind._fields)):
            return v.Method(owner, name)
        return self._member(owner, kind, name)

    def _member(self, owner: Value, kind: Any, name: str) -> Value:
        """Of a user's own object or class, where reading it runs no hidden code."""
        is_usual = kind in (type, SimpleNamespace) or kind.__getattribute__ is object.__getattribute__
        v.supported(not isinstance(owner, (v.Symbolic, Turn)) and (is_usual or ir.is_tuple(kind)))
        member = inspect.getattr_static(owner, name)
        is_shared = member is inspect.getattr_static(kind, name, MISSING)
        if type(member) is staticmethod and (is_shared or kind is type):
            return member.__func__
        is_function = type(member) in (FunctionType, CACHE)
        if not hasattr(type(member), "__get__") or (is_function and not is_shared):
            return member
        v.supported(is_shared)
        if is_function and name not in getattr(owner, "__dict__", ()):
            return MethodType(member, owner)
        if type(member) is property:
            return self.call(member.fget, owner)
        v.supported(type(member) in (MemberDescriptorType, _FIELD))
        return member.__get__(owner)
