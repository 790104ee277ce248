"""What a function reads from outside. A game that is left for later must not change with it."""

import gc
import sys
import types
from collections.abc import Callable, Iterator, MappingView
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import lru_cache, partial
from operator import delitem, is_, setitem
from types import CellType, CodeType, FunctionType
from typing import Any

from gmpy2 import mpq

_LIBRARIES = {*sys.stdlib_module_names, "exactprob", "gmpy2", "numpy", "sympy"} - {"__main__"}
_CACHE = type(lru_cache(abs))
_ATOMS = int, str, Fraction, mpq
_OF_FUNCTIONS = {"__code__", "__closure__", "__defaults__", "__kwdefaults__"}
_METHODS = types.MethodType, types.BuiltinMethodType, partial, property, staticmethod, classmethod
_FIXED = tuple, frozenset, types.MappingProxyType, MappingView, *_METHODS  # they only point to other things


class Surroundings:
    """All containers that these things lead to, and the attributes and globals that their code names."""

    def __init__(self, *things: object) -> None:
        self._names = {"__wrapped__", "__call__", *_OF_FUNCTIONS}
        self._containers: list[tuple[Any, list[Any]]] = []
        waiting, seen, holders = list(things), dict[int, Any](), dict[int, Any]()
        while waiting:
            while waiting:
                if type(each := waiting.pop()) in _ATOMS or id(each) in seen:
                    continue
                seen[id(each)] = each
                if isinstance(each, CodeType):
                    self._names.update(each.co_names)
                    waiting += each.co_consts
                elif not _is_library(each):
                    waiting += each.__mro__ if isinstance(each, type) else [type(each)]
                    waiting += gc.get_referents(each) if isinstance(each, _FIXED) else ()
                    if isinstance(each, (list, set, dict, CellType)) or _is_array(each):
                        self._containers.append((each, contents := _contents(each)))
                        waiting += contents
                    if isinstance(each, FunctionType):
                        holders[id(each.__globals__)] = each.__globals__
                    if _slots(type(each)) or getattr(each, "__dict__", None) is not None:  # type: ignore[arg-type]
                        holders[id(each)] = each
            # More names may show more of what was met before.
            self._holders = [(each, self._attributes(each)) for each in holders.values()]
            named = (x for _, own in self._holders for x in own.values())
            waiting = [x for x in named if type(x) not in _ATOMS and id(x) not in seen]

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Puts back for a while what has changed since, such as the variable of a loop over sizes."""
        changes: list[tuple[Callable[[Any], None], Any, Any]] = []  # how to set it, from what, and to what
        for container, old in self._containers:
            new = _contents(container)
            is_same = len(new) == len(old) and all(map(is_, new, old))
            if not (is_same or (_is_array(container) and new == old)):
                changes.append((partial(_fill, container), new, old))
        for holder, before in self._holders:
            for name in {*before, *(now := self._attributes(holder))}:
                if before.get(name, self) is not now.get(name, self):
                    changes.append((partial(_assign, holder, name), now, before))
        with ExitStack() as undoing:
            # What a function gave under one setting must not be taken for what it gives under another.
            for cache in (each for each, _ in self._holders if changes and type(each) is _CACHE):
                undoing.callback(cache.cache_clear)
                cache.cache_clear()
            for put, present, past in changes:
                undoing.callback(put, present)
                put(past)
            yield

    def _attributes(self, holder: Any) -> dict[str, Any]:
        own = holder if type(holder) is dict else getattr(holder, "__dict__", {})
        found = {name: own[name] for name in own.keys() & self._names}
        for name in _slots(type(holder)) & self._names:  # type: ignore[arg-type]
            with suppress(AttributeError):
                found[name] = getattr(holder, name)
        return found


def _is_library(value: object) -> bool:
    """A function or module of Python's own, or of a library that rules may use."""
    attribute = {FunctionType: "__module__", types.ModuleType: "__name__"}.get(type(value))
    return bool(attribute and str(getattr(value, attribute)).partition(".")[0] in _LIBRARIES)


def _is_array(value: object) -> bool:
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


@lru_cache
def _slots(kind: type) -> set[str]:
    members = (each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).items())
    slots = {name for name, each in members if type(each) is types.MemberDescriptorType}
    return _OF_FUNCTIONS if kind is FunctionType else slots


def _contents(container: Any) -> list[Any]:
    if isinstance(container, CellType):
        return gc.get_referents(container)
    if isinstance(container, dict):
        return [*container, *container.values()]
    return [container.tobytes()] if _is_array(container) else list(container)


def _fill(container: Any, contents: list[Any]) -> None:
    if isinstance(container, CellType):
        (setattr if contents else delattr)(container, "cell_contents", *contents)
    elif isinstance(container, dict):
        container.clear()
        for key, value in zip(contents, contents[len(contents) // 2 :], strict=False):
            container[key] = value
    elif isinstance(container, (list, set)):
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(contents)
    else:
        container.flat = sys.modules["numpy"].frombuffer(contents[0], container.dtype)


def _assign(holder: Any, name: str, attributes: dict[str, Any]) -> None:
    """As it is among those attributes, or is not. Even a frozen object may have cached something."""
    kind: Any = type if isinstance(holder, type) else object
    put, drop = (setitem, delitem) if type(holder) is dict else (kind.__setattr__, kind.__delattr__)
    put(holder, name, attributes[name]) if name in attributes else drop(holder, name)
