"""The syntax tree of a function, proved to be that of the code that it runs."""

import __future__

import ast
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import TypeAlias

from exactprob.model.compiler.path import DeclinedError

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
