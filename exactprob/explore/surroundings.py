"""What a function reads from outside. A game that is left for later must not change with it."""

import gc
import sys
import types
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MappingView
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import lru_cache, partial
from operator import delitem, is_, setitem
from types import CellType, CodeType, FunctionType
from typing import Any

from gmpy2 import mpq

# Their functions read no setting of the user's, though their modules may hold one, such as `sys.argv`.
_LIBRARIES = {*sys.stdlib_module_names, "exactprob", "gmpy2", "numpy", "sympy"} - {"__main__", "os"}
_CACHE = type(lru_cache(abs))
_ATOMS = int, str, Fraction, mpq
_OF_FUNCTIONS = {"__code__", "__closure__", "__defaults__", "__kwdefaults__"}
_BUILT_IN_SLOTS = {FunctionType: _OF_FUNCTIONS, CellType: {"cell_contents"}}
_METHODS = types.MethodType, types.BuiltinMethodType, partial, property, staticmethod, classmethod
_FIXED = tuple, frozenset, types.MappingProxyType, MappingView, *_METHODS  # they only point to other things


class Surroundings:
    """All containers that these things lead to, and the attributes and globals that their code names."""

    def __init__(self, *things: object) -> None:
        self._names = {"__wrapped__", "__call__", "cell_contents", *_OF_FUNCTIONS}
        self._containers: list[tuple[Any, list[Any]]] = []
        self._holders: dict[int, Any] = {}
        waiting, seen = list(things), dict[int, Any]()
        while waiting:
            while waiting:
                if type(each := waiting.pop()) not in _ATOMS and id(each) not in seen:
                    seen[id(each)] = each
                    waiting += self._note(each)
            # More names may show more of what was met before.
            self._before = [(each, self._attributes(each)) for each in self._holders.values()]
            named = (x for _, own in self._before for x in own.values())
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
        for holder, before in self._before:
            for name in {*before, *(now := self._attributes(holder))}:
                if before.get(name, self) is not now.get(name, self):
                    changes.append((partial(_assign, holder, name), now, before))
        with ExitStack() as undoing:
            # What a function gave under one setting must not be taken for what it gives under another.
            for cache in (each for each, _ in self._before if changes and type(each) is _CACHE):
                undoing.callback(cache.cache_clear)
                cache.cache_clear()
            for put, present, past in changes:
                undoing.callback(put, present)
                put(past)
            yield

    def _note(self, thing: Any) -> list[Any]:
        """Returns what it leads to, but for its attributes."""
        if isinstance(thing, CodeType):
            self._names.update(thing.co_names)
            return list(thing.co_consts)
        if isinstance(thing, FunctionType):
            if str(thing.__module__).partition(".")[0] in _LIBRARIES:
                return []
            self._holders[id(thing.__globals__)] = thing.__globals__
        if (own := getattr(thing, "__dict__", None)) is not None or _slots(type(thing)):  # type: ignore[arg-type]
            self._holders[id(thing)] = thing
        if own and isinstance(thing, Mapping):  # `os.environ` keeps its items under a name of its own
            self._names.update(own)
        inner = gc.get_referents(thing) if isinstance(thing, _FIXED) or thing is sys.modules else []
        if not inner and (isinstance(thing, (list, deque, bytearray, set, dict)) or _is_array(thing)):
            self._containers.append((thing, inner := _contents(thing)))
        return [*(thing.__mro__ if isinstance(thing, type) else [type(thing)]), *inner]

    def _attributes(self, holder: Any) -> dict[str, Any]:
        own = holder if type(holder) is dict else getattr(holder, "__dict__", {})
        found = {name: own[name] for name in own.keys() & self._names}
        for name in _slots(type(holder)) & self._names:  # type: ignore[arg-type]
            with suppress(AttributeError, ValueError):  # the latter from an empty cell
                found[name] = getattr(holder, name)
        return found


def _is_array(value: object) -> bool:
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


@lru_cache
def _slots(kind: type) -> set[str]:
    members = (each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).items())
    slots = {name for name, each in members if type(each) is types.MemberDescriptorType}
    return _BUILT_IN_SLOTS.get(kind, slots)


def _contents(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return [*container, *container.values()]
    return [container.tobytes()] if _is_array(container) else list(container)


def _fill(container: Any, contents: list[Any]) -> None:
    if _is_array(container):
        container.flat = sys.modules["numpy"].frombuffer(contents[0], container.dtype)
        return
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(contents, contents[len(contents) // 2 :], strict=False):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(contents)


def _assign(holder: Any, name: str, attributes: dict[str, Any]) -> None:
    """As it is among those attributes, or is not. Even a frozen object may have cached something."""
    kind: Any = type if isinstance(holder, type) else object
    put, drop = (setitem, delitem) if type(holder) is dict else (kind.__setattr__, kind.__delattr__)
    put(holder, name, attributes[name]) if name in attributes else drop(holder, name)
