"""The functions and methods that a traced function may call. All others are declined."""

import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.model.moves import Between, Max, Min, weighted
from exactprob.rules import values as ops
from exactprob.rules.operators import (
    INTEGERS,
    LISTS,
    NUMBERS,
    SCALARS,
    Containers,
    is_mapping,
    kind_of,
    parts,
)
from exactprob.rules.values import (
    MISSING,
    DeclinedError,
    Int,
    OwnDict,
    OwnList,
    Ratio,
    Span,
    Stream,
    Value,
    is_named_tuple,
    is_tuple,
)

_MOST_SORTED_WITHOUT_GUARDS = 12
_PURE = (
    *(str, repr, format, float, round, pow, ord, chr, bin, mpz),
    *(math.comb, math.perm, math.factorial, math.gcd, math.lcm, math.isqrt, math.sqrt, math.floor, math.ceil),
)
_PURE_METHODS = frozenset(
    """bit_count bit_length count endswith find format index isdigit join lower lstrip partition replace rfind
    rstrip split startswith strip upper zfill""".split()  # noqa: SIM905
)


class Library(Containers):
    def __init__(self) -> None:
        super().__init__()
        iterate, fold = self.iterate, self._fold
        known: dict[Any, Callable[..., Value]] = {
            **{each: partial(self.native, each) for each in _PURE},
            **{each: partial(self._streamed, each, 1) for each in _OVER_ONE},
            **{each: partial(self._streamed, each, None) for each in _OVER_ALL},
            **{each: partial(self._fraction, each) for each in (Fraction, mpq)},
            **{each: partial(self._extreme, each) for each in (min, max)},
            Max: Max,
            Min: Min,
            Between: self._between,
            weighted: self._weighted,
            abs: self._absolute,
            all: lambda items: all(map(self.truth, iterate(items))),
            any: lambda items: any(map(self.truth, iterate(items))),
            bool: lambda value=False: self.as_bool(value),
            Counter: lambda items=(): self._counter(items),
            defaultdict: partial(OwnDict, defaultdict),
            dict: self.new_dict,
            divmod: lambda a, b: (self.binary(operator.floordiv, a, b), self.binary(operator.mod, a, b)),
            filter: lambda test, items: Stream.of(
                each for each in iterate(items) if self.truth(each if test is None else self.call(test, each))
            ),
            int: self._integer,
            isinstance: self._is_instance,
            len: self.length,
            list: lambda items=(): OwnList(iterate(items)),
            map: lambda function, *items: Stream.of(map(partial(self.call, function), *map(iterate, items))),
            math.prod: lambda items, start=1: fold(operator.mul, items, start),
            next: self._next,
            range: self._range,
            reversed: self._reversed,
            set: self.new_set,
            sorted: self._sorted,
            sum: lambda items, start=0: fold(operator.add, items, start),
            tuple: lambda items=(): tuple(iterate(items)),
            type: lambda value: kind_of(value),
        }
        self._known = {id(function): (meaning, function) for function, meaning in known.items()}

    def meaning_of(self, function: Value) -> Callable[..., Value] | None:
        if id(function) in self._known:
            return self._known[id(function)][0]
        return function if type(function) is type and is_named_tuple(function) else None

    def new_dict(self, pairs: Value = (), /, **keywords: Value) -> OwnDict:
        own = OwnDict()
        self._update(own, pairs, **keywords)
        return own

    def new_set(self, items: Value = ()) -> OwnDict:
        own = OwnDict(set)
        for each in self.iterate(items):
            self.store(own, each, None)
        return own

    def method(self, owner: Value, name: str, /, *arguments: Value, **keywords: Value) -> Value:
        methods: dict[str, Callable[..., Value]] = {}
        if is_mapping(owner):
            methods = self._mapping_methods(owner)
        elif type(owner) is OwnDict:
            methods = {"add": lambda key: self.store(owner, key, None)}
        elif type(owner) in LISTS or is_tuple(owner):
            methods = self._sequence_methods(owner)
        elif kind_of(owner) in SCALARS and name in _PURE_METHODS:
            listed = (OwnList(self.iterate(each)) if type(each) is Stream else each for each in arguments)
            return self.native(getattr(self.concrete(owner), name), *listed, **keywords)
        if name not in methods or not hasattr(kind_of(owner), name):
            raise DeclinedError(f"the method {name} of the type {kind_of(owner).__name__}")
        return methods[name](*arguments, **keywords)

    def _mapping_methods(self, owner: Value) -> dict[str, Callable[..., Value]]:
        def view(pick: Callable[[Any], Value]) -> Stream:
            return Stream(lambda: map(pick, self.pairs(owner)), lambda: self.length(owner))

        def get(key: Value, default: Value = None) -> Value:
            return default if (found := self.get(owner, key)) is MISSING else found

        def setdefault(key: Value, default: Value = None) -> Value:
            self.store(owner, key, found := get(key, default))
            return found

        methods: dict[str, Callable[..., Value]] = {
            "get": get,
            "items": lambda: view(tuple),
            "keys": lambda: view(operator.itemgetter(0)),
            "values": lambda: view(operator.itemgetter(1)),
            "setdefault": setdefault,
        }
        if kind_of(owner) is dict:
            methods |= {"update": partial(self._update, owner), "copy": lambda: self.new_dict(owner)}
        return methods

    def _sequence_methods(self, owner: Value) -> dict[str, Callable[..., Value]]:
        def matches(wanted: Value) -> Stream:
            return Stream.of(each is wanted or self.equal(each, wanted) for each in self.iterate(owner))

        def index(wanted: Value) -> int:
            return operator.indexOf(map(self.truth, matches(wanted).items()), True)

        return {
            "count": lambda wanted: self._fold(operator.add, matches(wanted), 0),
            "index": index,
            "copy": lambda: OwnList(owner),
            "append": lambda value: self.writable(owner).append(value),
            "extend": lambda items: self.extend(owner, items),
            "insert": lambda place, value: self.writable(owner).insert(self.concrete(place), value),
            "pop": lambda place=-1: self.writable(owner).pop(self.concrete(place)),
            "remove": lambda wanted: self.writable(owner).__delitem__(index(wanted)),
            "reverse": lambda: self.writable(owner).reverse(),
            "sort": lambda **options: self.store(owner, slice(None), self._sorted(owner, **options)),
            "_replace": lambda **changes: owner._replace(**changes),
        }

    def extend(self, owner: Value, items: Value) -> None:
        self.writable(owner).extend(self.iterate(OwnList(items) if items is owner else items))

    def _update(self, own: Value, pairs: Value = (), /, **keywords: Value) -> None:
        given = self.pairs(pairs) if is_mapping(pairs) else map(self.iterate, self.iterate(pairs))
        for key, value in itertools.chain(given, keywords.items()):
            self.store(own, key, value)

    def _streamed(self, function: Any, count: int | None, /, *arguments: Value, **keywords: Value) -> Stream:
        """For one that never looks at the items of its first `count` arguments."""
        iterables = list(map(self.iterate, arguments[:count]))
        others = map(self.concrete, arguments[len(iterables) :])
        return Stream.of(
            function(*iterables, *others, **{key: self.concrete(keywords[key]) for key in keywords})
        )

    def _unordered(self, items: Value) -> Iterator[Value]:
        """Where the order cannot matter, a set of integers may be gone through too."""
        if type(items) is OwnDict and items.kind is set and all(kind_of(each) is int for each in items.keys):
            return iter(items.keys)
        return self.iterate(items)

    def _fold(self, function: Callable[[Any, Any], Any], items: Value, start: Value) -> Value:
        if type(start) in LISTS:  # each is added before a generator can change it
            return reduce(partial(self.binary, function), self.iterate(items), start)
        listed = [start, *self._unordered(items)]
        if float in map(type, listed):  # Python adds floats with more care than by `+`
            return self.native(sum if function is operator.add else math.prod, tuple(listed))
        return reduce(partial(self.binary, function), listed)

    def _order(self, key: Value) -> Callable[[Value], Any]:
        """Python's own sorting, and its `min` and `max`, then decide ties as they do."""
        tracer = self

        class Ordered:
            def __init__(self, value: Value) -> None:
                self.key = value if key is None else tracer.call(key, value)

            def __lt__(self, other: "Ordered") -> bool:
                return tracer.truth(tracer.less(self.key, other.key))

        return Ordered

    def _extreme(self, function: Any, /, *arguments: Value, key: Value = None, **default: Value) -> Value:
        items: Value = arguments[0] if len(arguments) == 1 else arguments
        items = self._unordered(items) if key is None else self.iterate(items)
        first = list(itertools.islice(items, 1))  # lists are compared before a generator can change them
        items = itertools.chain(first, items)
        if key is None and _are_integers(first) and _are_integers(items := list(items)):
            return reduce(partial(self.path.compute, ops.MIN if function is min else ops.MAX), items)
        return function(items, key=self._order(key), **default)

    def _sorted(self, items: Value, *, key: Value = None, reverse: Value = False) -> OwnList:
        listed = list(self._unordered(items) if key is None else self.iterate(items))
        is_falling = self.truth(reverse)
        if key is not None or not _are_integers(listed) or len(listed) > _MOST_SORTED_WITHOUT_GUARDS:
            return OwnList(sorted(listed, key=self._order(key), reverse=is_falling))
        for last in range(1, len(listed)):
            for place in range(last, 0, -1):
                pair = listed[place - 1 : place + 1]
                listed[place - 1 : place + 1] = (
                    self.path.compute(each, *pair) for each in (ops.MIN, ops.MAX)
                )
        return OwnList(listed[::-1] if is_falling else listed)

    def _reversed(self, items: Value) -> Stream:
        if type(items) is Stream:  # a dict's values may change on the way
            raise DeclinedError("this call of reversed")
        is_live = type(items) in LISTS  # a list may change on the way
        return Stream.of(reversed(items if is_live else list(self.iterate(items))))

    def _next(self, stream: Value, default: Value = MISSING) -> Value:
        if type(stream) is not Stream or (found := next(stream.items(), default)) is MISSING:
            raise DeclinedError("this call of next")
        return found

    def _range(self, *ends: Value) -> Value:
        if len(ends) > 2 or Int not in map(type, ends) or not INTEGERS.issuperset(map(type, ends)):
            return self.native(range, *ends)
        start, stop = (self.path.compute(ops.ADD, each, 0) for each in (0, *ends)[-2:])
        return Span(start, stop)

    def _between(self, low: Value, high: Value) -> Value:
        if not _are_integers([low, high]):
            return self.native(Between, low, high)
        return Span(low, self.path.compute(ops.ADD, high, 1), is_between=True)

    def _counter(self, items: Value) -> OwnDict:
        own = OwnDict(Counter)
        own.unmerged = (
            list(self.pairs(items)) if is_mapping(items) else [(each, 1) for each in self.iterate(items)]
        )
        return own

    def _weighted(self, outcomes: Value) -> OwnDict:
        is_counted = type(outcomes) is OwnDict and outcomes.kind is Counter and outcomes.unmerged
        pairs = outcomes.unmerged if is_counted else self._counter(outcomes).unmerged
        if any(type(weight) not in NUMBERS or self.truth(self.less(weight, 0)) for _, weight in pairs):
            raise DeclinedError("a weight that is no int, Fraction or mpq from 0 up")
        total = self._fraction(mpq, self._fold(operator.add, tuple(weight for _, weight in pairs), 0))
        own, share = OwnDict(), self.binary(operator.truediv, 1, total)
        own.unmerged = [(state, self.binary(operator.mul, weight, share)) for state, weight in pairs]
        return own

    def _fraction(self, kind: type, /, *arguments: Value) -> Value:
        kinds = set(map(type, arguments))
        if kinds.isdisjoint((Int, Ratio)) or not kinds <= NUMBERS or len(arguments) > 2:
            return self.native(kind, *arguments)
        if kinds <= INTEGERS:
            return self.ratio(kind, arguments[0], arguments[1] if len(arguments) == 2 else 1)
        value = reduce(partial(self.binary, operator.truediv), arguments)
        return Ratio(kind, *parts(value))

    def _integer(self, *arguments: Value) -> Value:
        if list(map(type, arguments)) == [Int]:
            return self.path.compute(ops.ADD, arguments[0], 0)
        return self.native(int, *arguments)

    def _absolute(self, value: Value) -> Value:
        if type(value) is Int:
            return self.path.compute(ops.MAX, value, self.path.compute(ops.SUB, 0, value))
        if type(value) is Ratio:
            return Ratio(value.kind, self._absolute(value.numerator), value.denominator)
        return self.native(abs, value)

    def _is_instance(self, value: Value, kinds: Value) -> bool:
        if type(kinds) is tuple:
            return any(self._is_instance(value, each) for each in kinds)
        kind = kind_of(value)
        is_known = kind in SCALARS or kind in (list, dict, set, frozenset) or is_tuple(value)
        if not is_known or not (type(kinds) is type or kinds is Fraction):
            raise DeclinedError("this call of isinstance")
        return issubclass(kind, kinds)


_OVER_ONE = (
    enumerate,
    itertools.combinations,
    itertools.combinations_with_replacement,
    itertools.permutations,
)
_OVER_ALL = (zip, itertools.product, itertools.chain)


def _are_integers(items: list[Value]) -> bool:
    """With no bool among them, so that equal ones are spelled alike."""
    return bool(items) and all(type(each) in INTEGERS and kind_of(each) is int for each in items)
