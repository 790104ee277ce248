"""Exploring with the kernel: tracing each new path, and checking the kernel against the real function."""

import copy
import random
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.arrays import Array
from exactprob.explore import kernel
from exactprob.explore.explorer import Explorer
from exactprob.explore.kernel import CHANCES, CHOICES, CHOOSERS, EXPANDED, LINKS, MOVES, NAMED, RANGES, STATES
from exactprob.explore.packed import PackedStates, Program, RowSet
from exactprob.model.columns import extended
from exactprob.model.model import Distribution, Model
from exactprob.model.moves import Spread
from exactprob.model.states import State
from exactprob.rules.tracing import MOST_MOVES, Tracer
from exactprob.rules.values import LARGE, SHAPE_BITS, DeclinedError, Shapes

_BUFFERED = 1 << 17
_WORK_OF_A_CALL = 60
_MOVES_PER_WORK = 2  # a compiled move saves about a microsecond, and tracing may take half of that


class CompiledExplorer(Explorer):
    """Takes over from an explorer, which stays as it is. What the kernel cannot do, `expand` does."""

    states: PackedStates

    def __init__(
        self,
        explorer: Explorer,
        done: int,
        tracer: Tracer,
        shapes: Shapes,
        rows: list[tuple[int, ...]],
        has_own_limit: bool,
    ) -> None:
        most = explorer.max_states if has_own_limit else limits.MAX_COMPILED_STATES
        super().__init__(explorer.step, most, explorer.with_choices)
        if not has_own_limit:
            self.max_moves = min(self.max_moves, limits.MAX_COMPILED_MOVES)
        vars(self.builder).update((name, copy.copy(part)) for name, part in vars(explorer.builder).items())
        self.log.ranges, self.log.links = explorer.log.ranges[:], explorer.log.links[:]
        self.named, self._unusual, self._scale = set(explorer.named), set(explorer._unusual), explorer._scale
        self.states, self._done = PackedStates(shapes, rows), done
        self._tracer, self._program, self._python_limit = tracer, Program(), explorer.max_states
        self._chances, self._counts = RowSet(3), np.zeros(NAMED + 1, np.int64)
        self._buffers = [np.empty(_BUFFERED, np.int32) for _ in range(6)]
        self._ranges = self._links = np.empty((_BUFFERED, 3), np.int32)
        self._scratch = [np.zeros(size, np.int64) for size in (3, MOST_MOVES, MOST_MOVES)]
        self._reach: Array = np.zeros((0, 0), np.int32)
        self._named: Array = np.zeros((0, 0), np.int64)

    @property
    def current(self) -> State:
        state: State = self.states[min(self._done, len(self.states) - 1)]
        return state

    def number(self, state: State) -> int:
        return self.states.add(state)

    def finish(self, advance: Callable[[int], None]) -> None:
        dice, checked = random.Random(0), self._done
        while (before := self._done) < len(self.states):
            is_sampled = before >= checked
            status = self._run_checked() if is_sampled else self._run(checked)
            if status == kernel.UNSEEN:
                self._trace()
                status = self._run_checked()
            if status != kernel.DONE:
                self._tracer.spend(_WORK_OF_A_CALL)
                self._done += self.expand([self.current])
            if is_sampled:
                checked = before + dice.randint(1, 64 + before // 16)
            advance(self._done - before)
        self.states.set.close()

    def model(self, starts: Sequence[Distribution]) -> Model:
        """The kernel's chances join the table, in lowest terms."""
        model = self.builder.build(self.states, starts, is_checked=True)
        _, numerators, denominators = self._chances.rows[: self._chances.count].T
        table, places = extended(model.chances, numerators, denominators)
        places = np.concatenate([np.arange(len(model.chances)), places[::-1]], dtype=np.int32)
        ids = np.asarray(model.chance_ids)
        for at in range(0, len(ids), _BUFFERED):
            ids[at : at + _BUFFERED] = places[ids[at : at + _BUFFERED]]
        return replace(model, chances=table)

    def _trace(self) -> None:
        steps, outcome = self._tracer.step_at(self.current, self.states.shapes, self.with_choices)
        root = int(self.states.set.rows[self._done, 0]) % (1 << SHAPE_BITS)
        self._program.add(root, steps, self._program.step_leaf(outcome))

    def _run_checked(self) -> int:
        """Expand one state, and compare with the real function."""
        state, known, first = self.current, len(self.states), self.builder.first_move[-1]
        choice = len(self.builder.first_move) - 1
        if (status := self._run(self._done + 1, is_limited=False)) == kernel.DONE:
            real = _Unexpanded(self.step, limits.MAX_STATES, self.with_choices)
            real.expand([state])
            met = (each for each in real.states if type(each) is not _Range)
            new = {number: each for each in met if (number := self.states.find(each) or 0) >= known}
            is_spelled_alike = all(repr(self.states[number]) == repr(new[number]) for number in new)
            if not is_spelled_alike or _described(real, 0, 0) != _described(
                self, choice, first, self._chance
            ):
                raise DeclinedError("a function that gives other moves than its source says")
            self._check_limits()
        return status

    def _chance(self, number: int) -> Any:
        return mpq(*self._chances.rows[~number, 1:].tolist())

    def _run(self, last: int, is_limited: bool = True) -> int:
        """Up to that state at most. Returns DONE, UNSEEN or CALL."""
        states, chances, counts = self.states.set, self._chances, self._counts
        status = kernel.FULL
        while status in (kernel.FULL, kernel.NARROW):
            self._make_room(LARGE - 1 if status == kernel.NARROW else 0)
            counts[:] = 0
            counts[[EXPANDED, STATES, CHANCES]] = self._done, states.count, chances.count
            room = self.max_moves - len(self.builder.targets)
            status = kernel.expand(
                self._program.arrays(len(self.states.shapes.listed)),
                (states.rows, states.table, self._reach, self._links),
                (chances.rows, chances.table),
                (*self._buffers, self._ranges, self._named),
                (counts, np.zeros(states.rows.shape[1], np.int64), *self._scratch),
                (last, self.max_states, room, states.bound, len(self.log.ranges) // 3),
            )
            self._done, states.count, chances.count = counts[:CHOOSERS].tolist()
            self._flush()
        if is_limited and status == kernel.DONE:
            self._check_limits()
        return int(status)

    def _check_limits(self) -> None:
        if len(self.states) > self.max_states or len(self.builder.targets) > self.max_moves:
            raise self.too_large()

    def _make_room(self, longest: int) -> None:
        states, width = self.states.set, self.states.shapes.most_fields + 1
        copies = 2 if width > states.rows.shape[1] or longest else 1
        if (
            states.count > self._python_limit
            and copies * states.count * width * states.rows.itemsize > self._scale.limit
        ):
            raise self.too_heavy()
        states.reserve(states.count + 1, width, longest)
        self._chances.reserve(self._chances.count + 1)
        if self._reach.shape != states.rows.shape:  # pages of zeros take no memory until a range needs them
            self._reach = np.zeros(states.rows.shape, np.int32)
            self._links = np.empty((len(states.rows), 3), np.int32)
            self._named = np.empty((_BUFFERED, states.rows.shape[1]), np.int64)

    def _flush(self) -> None:
        builder, counts = self.builder, self._counts.tolist()
        choosers, choice_ends, names, move_ends, targets, ids = self._buffers
        if self.with_choices:
            builder.choosers += choosers[: counts[CHOOSERS]].astype(np.uint8).tobytes()
            builder.first_choice.frombytes(
                (choice_ends[: counts[CHOOSERS]] + builder.first_choice[-1]).tobytes()
            )
            builder.choice_names += map(self._program.names.__getitem__, names[: counts[CHOICES]].tolist())
        builder.first_move.frombytes((move_ends[: counts[CHOICES]] + len(builder.targets)).tobytes())
        builder.targets.frombytes(targets[: counts[MOVES]].tobytes())
        builder.chance_ids.frombytes(ids[: counts[MOVES]].tobytes())
        self.log.ranges.frombytes(self._ranges[: counts[RANGES]].tobytes())
        self.log.links.frombytes(self._links[: counts[LINKS]].tobytes())
        if counts[NAMED]:
            self.named.update(self.states.decoded(self._named[: counts[NAMED]]))
        self._tracer.budget += counts[MOVES] // _MOVES_PER_WORK


class _Range(tuple[Hashable, ...]):
    """A field, a first member and a width. No state equals it, since its first entry is this class."""


class _Unexpanded(Explorer):
    """Takes a range as one state, without going through its members."""

    def range_target(self, spread: Spread) -> int:
        first = spread.member(0)
        return self.number(
            first if spread.width == 1 else _Range((_Range, spread.field, first, spread.width))
        )


def _described(
    explorer: Explorer, choice: int, first: int, chance: Callable[[int], Any] | None = None
) -> object:
    """The latest state's chooser, choices and moves, which begin at that choice and move."""
    builder, states = explorer.builder, explorer.states

    def named(target: int) -> State:
        if target >= 0:
            return states[target]
        field, member, width = explorer.log.ranges[3 * ~target : 3 * ~target + 3]
        return _Range, field, states[member], width

    return (
        builder.choosers[-1:],
        builder.choice_names[choice:],
        [end - first for end in builder.first_move[choice:]],
        list(map(named, builder.targets[first:])),
        list(map(chance or builder.chances.__getitem__, builder.chance_ids[first:])),
    )
