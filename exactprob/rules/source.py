"""The syntax tree of a function, and what can be told of it before it runs."""

import __future__

import ast
import linecache
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from inspect import Parameter, Signature
from types import CodeType, FunctionType
from typing import NamedTuple, TypeAlias

from exactprob.rules.ir import DeclinedError

# The syntax tree of a function, proved to be that of the code that it runs.


Definition: TypeAlias = ast.FunctionDef | ast.Lambda


def definition_of(function: FunctionType) -> Definition:
    """The file may have changed since it was run, so its text must compile to the same code."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if (found := _definition(code, text)) is None:
        raise DeclinedError(f"the function {code.co_name}, whose source is missing or has changed")
    return found


@lru_cache(maxsize=128)
def _definition(code: CodeType, text: str) -> Definition | None:
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if (tree := _parsed(text)) is None:
        return None
    line = code.co_firstlineno
    around = [each for each in tree.body if _first_line(each) <= line <= (each.end_lineno or 0)]
    # A notebook compiles each statement alone, and a module's imports change how its calls are compiled.
    for body in (around, tree.body):
        for twin in _codes(body, flags):
            if twin == code:
                return _located(twin, around)
    return None


@lru_cache(maxsize=4)
def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


def _codes(body: list[ast.stmt], flags: int) -> Iterator[CodeType]:
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting = [compile(ast.Module(body, []), "", "exec", flags, dont_inherit=True)]
    except SyntaxError:
        return
    while waiting:
        yield (code := waiting.pop())
        waiting += (each for each in code.co_consts if isinstance(each, CodeType))


def _located(code: CodeType, statements: list[ast.stmt]) -> Definition | None:
    """Lambdas may share a line. The right one is the innermost whose body holds all the instructions."""
    found = [
        node
        for statement in statements
        for node in ast.walk(statement)
        if isinstance(node, (ast.FunctionDef, ast.Lambda))
        and (getattr(node, "name", "<lambda>"), _first_line(node)) == (code.co_name, code.co_firstlineno)
    ]
    if len(found) > 1:
        spans = [((top, left), (bottom, right)) for top, bottom, left, right in code.co_positions() if right]
        found = [node for node in found if spans and all(_holds(node, *span) for span in spans)][-1:]
    return found[0] if found else None


def _holds(node: Definition, begin: tuple[int | None, ...], end: tuple[int | None, ...]) -> bool:
    body = node.body
    return isinstance(body, ast.expr) and (body.lineno, body.col_offset) <= begin <= end <= (
        body.end_lineno,
        body.end_col_offset,
    )


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


# What can be told of a function before it runs: its names, and whether all its constructs are known.


_COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
KNOWN = frozenset(
    [
        *(ast.Expr, ast.If, ast.For, ast.While, ast.Return, ast.Break, ast.Continue, ast.Pass, ast.Raise),
        *(ast.Assert, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.FunctionDef, ast.Lambda, ast.NamedExpr),
        *(ast.Constant, ast.Name, ast.IfExp, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call),
        *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Subscript, ast.Slice, ast.Attribute, *_COMPREHENSIONS),
        *(ast.JoinedStr, ast.FormattedValue, ast.Match),
    ]
)


class Outline(NamedTuple):
    local: frozenset[str]
    positional: list[str]
    signature: Signature  # without the defaults
    is_generator: bool
    unknown: tuple[str, int] | None  # the first construct that is not known, and its line


@lru_cache(maxsize=256)
def outline_of(node: Definition) -> Outline:
    args = node.args
    groups: tuple[Sequence[ast.arg | None], ...] = (
        args.posonlyargs,
        args.args,
        [args.vararg],
        args.kwonlyargs,
        [args.kwarg],
    )
    kinds = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL", "KEYWORD_ONLY", "VAR_KEYWORD")
    parameters = [
        Parameter(each.arg, getattr(Parameter, kind))
        for group, kind in zip(groups, kinds, strict=True)
        for each in group
        if each
    ]
    own = [each for top in (node.body if isinstance(node.body, list) else [node.body]) for each in _own(top)]
    local = {each.name for each in parameters} | {
        each.name for each in own if isinstance(each, ast.FunctionDef)
    }
    local |= {each.id for each in own if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    local |= {each.name for each in own if isinstance(each, (ast.MatchAs, ast.MatchStar)) and each.name}
    return Outline(
        frozenset(local),
        [each.arg for each in (*args.posonlyargs, *args.args)],
        Signature(parameters),
        any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in own),
        min(_unknown(node), key=lambda found: found[1], default=None),
    )


@lru_cache(maxsize=256)
def stored_names(node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp) -> frozenset[str]:
    names = (each for loop in node.generators for each in ast.walk(loop.target) if isinstance(each, ast.Name))
    return frozenset(each.id for each in names if isinstance(each.ctx, ast.Store))


def _own(node: ast.AST) -> Iterator[ast.AST]:
    """The node and those inside it, short of inner scopes."""
    yield node
    if not isinstance(node, (ast.FunctionDef, ast.Lambda, *_COMPREHENSIONS)):
        for child in ast.iter_child_nodes(node):
            yield from _own(child)


def _unknown(root: Definition) -> Iterator[tuple[str, int]]:
    """Even where it is never run, since it may change what a name means."""
    if root.args.kwarg:
        yield "a parameter with **", root.lineno
    for parent in ast.walk(root):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, (ast.stmt, ast.expr)) and (words := _objection(node, parent)):
                yield words, node.lineno


def _objection(node: ast.stmt | ast.expr, parent: ast.AST) -> str:
    if isinstance(node, (ast.Yield, ast.YieldFrom)):
        return "" if isinstance(parent, ast.Expr) else "the value of a yield"
    if type(node) not in KNOWN and not isinstance(node, ast.Starred):
        return f"`{ast.unparse(node).split()[0].rstrip(':')}`"
    name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
    if name.startswith("__"):  # a class renames these
        return f"the name {name}"
    if isinstance(node, ast.Call) and not all(each.arg for each in node.keywords):
        return "an argument with **"
    if isinstance(node, ast.FunctionDef):
        annotations = [
            node.returns,
            *(each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg)),
        ]
        if node.decorator_list or _has_node(ast.Call, annotations):
            return "a decorator, or a call in an annotation"
    is_scope = isinstance(node, _COMPREHENSIONS)
    inside = [node] if is_scope else [node.args] if isinstance(node, (ast.FunctionDef, ast.Lambda)) else []
    return ":= in a comprehension or a default" if _has_node(ast.NamedExpr, inside) else ""


def _has_node(kind: type, nodes: Sequence[ast.AST | None]) -> bool:
    return any(isinstance(each, kind) for node in nodes if node for each in ast.walk(node))
