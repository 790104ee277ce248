"""The interpreter's stand-ins for what a function makes. Only these may be changed, so nothing else is."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from exactprob.model.compiler.path import Integer, Symbolic, Value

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
