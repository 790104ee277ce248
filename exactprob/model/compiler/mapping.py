"""A user's predicate, reward, payoff or `by`, for many packed states at once."""

import random
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactprob.arrays import Array
from exactprob.model.compiler import kernel
from exactprob.model.compiler.packed import PackedStates, RowSet
from exactprob.model.compiler.path import DeclinedError
from exactprob.model.compiler.program import Program
from exactprob.model.compiler.shapes import SHAPE_BITS, Shape, join, split
from exactprob.model.compiler.tracing import Tracer

_AT_ONCE = 1 << 18
_FREE_WORK = 1_000
_CALLS_PER_FREE_WORK = 32
_WORK_OF_A_CALL = 60


class Mapped(NamedTuple):
    """Call i gives `values[ids[i]]`. The values stand in the order of their first calls, and may repeat."""

    ids: Array
    values: list[Any]


def mapped(
    states: PackedStates,
    function: Callable[..., Any],
    arguments: Sequence[Array],
    *,
    names: tuple[Array, Sequence[Hashable]] | None = None,
    as_bool: bool = False,
) -> Mapped | None:
    """None if Python must do it, which includes raising any error.

    `arguments` has the numbers of one state for each call, or of two. A choice's name may go between them,
    given by its place in a list.
    """
    mapper, count = _Mapper(states, function, as_bool), len(arguments[0])
    mapper.tracer.budget = _FREE_WORK + count // _CALLS_PER_FREE_WORK
    ids = np.empty(count, np.int32)
    try:
        for at in range(0, count, _AT_ONCE):
            part = slice(at, at + _AT_ONCE)
            mapper.run([each[part] for each in arguments], names and (names[0][part], names[1]), ids[part])
    except DeclinedError:
        return None
    return Mapped(ids, list(map(mapper.decoded, mapper.results.rows[: mapper.results.count].tolist())))


class _Mapper:
    def __init__(self, states: PackedStates, function: Callable[..., Any], as_bool: bool) -> None:
        self.states, self.as_bool = states, as_bool
        self.tracer, self.program, self.results = Tracer(function), Program(), RowSet(1)
        self._shapes: list[Shape] = []
        self._tags: dict[Shape, int] = {}
        self._roots: dict[int, int] = {}
        self._dice = random.Random(0)

    def decoded(self, row: list[int]) -> Any:
        return join(self._shapes[row[0] >> SHAPE_BITS], iter(row[1:]))

    def run(self, arguments: list[Array], names: tuple[Array, Sequence[Hashable]] | None, ids: Array) -> None:
        calls = np.stack([self._roots_of(arguments, names), *arguments], 1, dtype=np.int32)
        done = checked = 0
        while done < len(ids):
            reached, status = self._evaluate(calls, ids, done, max(checked, done))
            self.tracer.budget += (reached - done) // 4
            if reached < len(ids):
                states = [self.states[number] for number in calls[reached, 1:]]
                between = [names[1][names[0][reached]]] if names else []
                self._check_one(calls, ids, reached, states, between)
                if status == kernel.DONE:
                    checked = reached + self._dice.randint(1, 64 + reached // 2)
            done = reached + 1

    def _roots_of(self, arguments: list[Array], names: tuple[Array, Sequence[Hashable]] | None) -> Array:
        """Calls share a root if their states have the same shapes, and their choices the same name."""
        kinds = np.zeros(len(arguments[0]), np.int64) if names is None else names[0].astype(np.int64)
        for numbers in arguments:
            kinds = kinds << SHAPE_BITS | self.states.set.rows[:, 0][numbers] & (1 << SHAPE_BITS) - 1
        changes = np.flatnonzero(np.diff(kinds, prepend=-1))
        distinct, places = np.unique(kinds[changes], return_inverse=True)
        roots = np.array([self._roots.setdefault(each, len(self._roots)) for each in distinct.tolist()])
        return np.repeat(roots[places], np.diff(changes, append=len(kinds)))

    def _evaluate(self, calls: Array, ids: Array, done: int, last: int) -> tuple[int, int]:
        status, results = kernel.FULL, self.results
        while status == kernel.FULL:
            results.reserve(results.count + 1)
            counts, program = np.array([done, results.count]), self.program.arrays(len(self._roots))
            store = (results.rows, results.table, np.zeros(results.rows.shape[1], np.int64))
            status = kernel.evaluate(
                program, (self.states.set.rows, calls, ids, counts), store, min(last, len(ids))
            )
            done, results.count = counts.tolist()
        return done, status

    def _check_one(
        self, calls: Array, ids: Array, call: int, states: list[Any], between: list[Hashable]
    ) -> None:
        """By the real function, which the kernel must agree with wherever it has an answer."""
        status = self._evaluate(calls, ids, call, call + 1)[1]
        if status == kernel.UNSEEN:
            steps, shape, fields = self.tracer.value_at(states, between, self.as_bool)
            self.results.reserve(width=len(fields) + 1)
            self.program.add(calls[call, 0], steps, self.program.value_leaf([self._tag(shape), *fields]))
            status = self._evaluate(calls, ids, call, call + 1)[1]
        try:
            real = self.tracer.function(states[0], *between, *states[1:])
        except Exception as error:
            raise DeclinedError("an exception") from error
        row: list[Any] = [0]
        shape = split(real := bool(real) if self.as_bool else real, row)
        if status != kernel.DONE:
            self.tracer.spend(_WORK_OF_A_CALL)
            ids[call] = self.results.number([self._tag(shape), *row[1:]])
            return
        found = self.decoded(self.results.rows[ids[call]].tolist())
        if found != real or split(found, []) != shape:
            raise DeclinedError("a function that gives another value than its source says")

    def _tag(self, shape: Shape) -> int:
        if shape not in self._tags:
            self._tags[shape] = len(self._shapes) << SHAPE_BITS
            self._shapes.append(shape)
        return self._tags[shape]
