"""Endless chains with one counter, whose rules are proved to be the same from some level on.

A state whose counter is that far from 0 is in the tail. Its phase is all of it but the counter's height.
Until the height first falls, play goes alike from every height. docs/exactness.md has the proof.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.explore.exploration import explore, first_moves
from exactprob.explore.explorer import Step, call
from exactprob.model.moves import Moves, expanded, weighted
from exactprob.model.states import State
from exactprob.proofs.algebraic import Number, Rows, eliminate, least_root
from exactprob.rules import ir
from exactprob.rules.rays import IrregularError, Ray, Rules, sign
from exactprob.rules.reader import Reader

Landing: TypeAlias = tuple[Ray, int]  # a phase, and a change of height
# The chance of that first landing below 0, from a phase and a height.
Unknown: TypeAlias = tuple[Ray, int, Landing]

_MOST_PHASES = _MOST_UNKNOWNS = 150
_MOST_RESTARTS = 50


class Goal(NamedTuple):
    """Play stops at the states and where a predicate holds, or with neither at the endings."""

    states: frozenset[State] | None
    predicates: Sequence[Callable[[Any], object]]
    counts_steps: bool  # or else the chance of stopping is wanted

    def is_target(self, state: State) -> bool:
        return state in (self.states or ()) or any(call("target", each, state) for each in self.predicates)


def solve_counter(rules: Rules, step: Step, starts: Moves, goal: Goal, sample: Sequence[State]) -> Number:
    """The counter is the field that varies most in the sample. A LimitError says why there is no answer."""
    try:
        values = defaultdict(set)
        for place, value in (pair for state in sample for pair in enumerate(ir.encode(state)[1])):
            values[place].add(value)
        counter = max(values, key=lambda place: len(values[place]), default=0)
        level = 2 + max((abs(x) for state in goal.states or () for x in ir.encode(state)[1]), default=0)
        period = 1
        for _ in range(_MOST_RESTARTS):
            try:
                return _Tail(rules, step, goal, counter, level, period).solve(starts)
            except IrregularError as error:
                if not error.skipped and error.period == 1:
                    break
                level, period = level + error.skipped * period, period * error.period
    except (ir.DeclinedError, RecursionError, InputError):  # the state at fault may be out of reach
        pass
    raise LimitError("its rules were not proved to be the same from some value of one field on")


class _Tail:
    """A phase is the ray of its states, from the level outwards, one period apart."""

    def __init__(self, rules: Rules, step: Step, goal: Goal, counter: int, level: int, period: int) -> None:
        self.rules, self.step, self.goal = rules, step, goal
        self.counter, self.level, self.period = counter, level, period
        self.jumps: dict[Ray, dict[Landing, mpq]] = {}
        self.exits: dict[Ray, dict[State, mpq]] = {}  # to one state, from every height
        self.stops: set[Ray] = set()
        self._truths = cache(
            lambda place, shape: Reader().truths(goal.predicates[place], ir.pattern_of(shape))
        )
        self.terms: dict[tuple[Ray, int], dict[Landing, list[tuple[mpq, tuple[Unknown, ...]]]]] = {}

    def solve(self, starts: Moves) -> Number:
        far: dict[State, tuple[Ray, int]] = {}

        def folded(state: State) -> Any:
            """In the tail, only where play may go on from. The chances come later."""
            shape, fields = ir.encode(state)
            if len(fields) <= self.counter or (height := abs(fields[self.counter])) < self.level:
                return None if self.goal.is_target(state) else self.step(state)
            side = self.period if fields[self.counter] > 0 else -self.period
            phase = self._phase(
                Ray(shape, tuple((a, side * (at == self.counter)) for at, a in enumerate(fields)))
            )
            far[state] = phase, height
            self._learn(phase)
            onward = [_state(to, height + fall) for to, fall in self.terms[phase, 0]]
            onward += (to for exits in self.exits.values() for to in exits)
            return weighted(onward) if onward else None

        try:
            model = expanded(explore(starts, folded, limits.MAX_COUNTER_STATES, compiled=False))
        except (InputError, LimitError) as error:
            if isinstance(error.__cause__, ir.DeclinedError):
                raise error.__cause__ from None
            raise LimitError("too many states lie before those whose rules are all the same") from None
        unknowns = {(*source, end): terms for source, own in self.terms.items() for end, terms in own.items()}
        places = {unknown: place for place, unknown in enumerate(unknowns)}
        equations = [
            [(c, tuple(places[x] for x in factors)) for c, factors in own] for own in unknowns.values()
        ]
        field, root = least_root(equations)
        rows: Rows = {}

        def add(key: Hashable, entries: Iterable[tuple[Hashable, Any]], is_stop: bool | None = None) -> None:
            """A step earns 1 where steps are counted, and otherwise a stop does."""
            row = rows[key] = {None: field.of(1)} if is_stop is (not self.goal.counts_steps) else {}
            for to, entry in () if is_stop else entries:
                entry = entry if isinstance(entry, Number) else field.of(entry)
                row[to] = row[to] + entry if to in row else entry

        def falls(phase: Ray) -> list[tuple[Ray, int, Number]]:
            return [(*end, root[places[phase, 0, end]]) for end in self.terms[phase, 0]]

        # The row of a phase and a height is what play earns from there until it falls below height 0.
        for phase, height in self.terms:
            if height:
                rest = [((to, height + fall), c) for to, fall, c in falls(phase) if height + fall >= 0]
                add((phase, height), [((phase, 0), 1), *rest])
            else:
                exits = [(model.numbers[to], c) for to, c in self.exits[phase].items()]
                rises = [((to, rise), c) for (to, rise), c in self.jumps[phase].items() if rise >= 0]
                add((phase, 0), [*exits, *rises], phase in self.stops)
        for number, state in reversed(list(enumerate(model.states))):
            if state in far:
                phase, height = far[state]
                below = [(model.numbers[_state(to, height + fall)], c) for to, fall, c in falls(phase)]
                add(number, [((phase, 0), 1), *below])
            else:
                is_stop = model.is_ending(number) if self.goal.states is None else self.goal.is_target(state)
                add(number, list(model.moves(number)) or [(number, 1)], is_stop)
        add("start", model.starts[0].items())
        eliminate(rows)
        return rows["start"].get(None, field.of(0))

    def _phase(self, ray: Ray) -> Ray:
        """The counter may have moved to another field, or changed its sign."""
        if [abs(b) for _, b in ray.fields if b] != [self.period]:
            raise IrregularError
        height = self.level + (_height(ray) - self.level) % self.period
        return Ray(ray.shape, tuple((height * b // self.period if b else a, b) for a, b in ray.fields))

    def _learn(self, first: Ray) -> None:
        """The moves of all phases that it leads to, and then the equations of their landings."""
        if first in self.jumps:
            return
        for phase in (waiting := [first]):
            if phase not in self.jumps:
                if len(self.jumps) > _MOST_PHASES:
                    raise IrregularError
                self._read(phase)
                waiting += (to for to, _ in self.jumps[phase])
        highest = max((rise for own in self.jumps.values() for _, rise in own), default=0)
        sources = [(phase, height) for height in range(max(highest, 0) + 1) for phase in self.jumps]
        while (before := sum(map(len, self.terms.values()))) <= _MOST_UNKNOWNS:
            for source in sources:
                self.terms[source] = self._landings(*source)
            if sum(map(len, self.terms.values())) == before:
                return
        raise IrregularError

    def _read(self, phase: Ray) -> None:
        """From the IR, which must agree with the real functions at the phase's first state."""
        state, is_target = _first(phase), False
        for place in range(len(self.goal.predicates)):
            truth = phase.case(self._truths(place, phase.shape)).value
            is_target = is_target or bool(phase.line(truth, {})[0])
        moves: dict[Ray, mpq] = defaultdict(mpq)
        for to, (a, b), (c, d) in () if is_target else phase.moves(self.rules):
            if a * d != b * c:  # the chance varies
                raise IrregularError
            moves[to] += mpq(a, c)
            for new, old in zip(to.fields, phase.fields, strict=False):
                sign((new[0] - old[0], new[1] - old[1]))  # or one state might stay put, and be an ending
        moves, at_first = moves or {phase: mpq(1)}, defaultdict[State, mpq](mpq)
        for to, chance in moves.items():
            at_first[_first(to)] += chance
        if is_target != self.goal.is_target(state):
            raise IrregularError
        if not is_target and at_first != first_moves(self.step, state):
            raise IrregularError
        self.jumps[phase], self.exits[phase] = {}, defaultdict(mpq)
        if is_target or (self.goal.states is None and list(at_first) == [state]):
            self.stops.add(phase)
            return
        for to, chance in moves.items():
            if any(b for _, b in to.fields):
                self.jumps[phase][self._phase(to), _height(to) - _height(phase)] = chance
            else:
                self.exits[phase][_first(to)] += chance

    def _landings(self, phase: Ray, height: int) -> dict[Landing, list[tuple[mpq, tuple[Unknown, ...]]]]:
        """From height 0 by the first move, and from higher up by the first fall."""
        firsts: list[tuple[Landing, mpq, tuple[Unknown, ...]]]
        firsts = [(end, c, ()) for end, c in self.jumps[phase].items()]
        if height:
            firsts = [(end, mpq(1), ((phase, 0, end),)) for end in self.terms[phase, 0]]
        found = defaultdict(list)
        for (to, change), chance, factors in firsts:
            if (reached := height + change) < 0:
                found[to, reached].append((chance, factors))
            for end in self.terms.get((to, reached), ()):
                found[end].append((chance, (*factors, (to, reached, end))))
        return found


def _height(ray: Ray) -> int:
    return next(a if b > 0 else -a for a, b in ray.fields if b)


def _first(ray: Ray) -> State:
    state: State = ir.decode(ray.shape, (a for a, _ in ray.fields))
    return state


def _state(phase: Ray, height: int) -> State:
    state: State = ir.decode(phase.shape, (height * b // abs(b) if b else a for a, b in phase.fields))
    return state
