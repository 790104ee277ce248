"""Solving equations one component at a time, in any field."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Formula, simplest
from exactprob.arithmetic.residues import Embedding
from exactprob.chains import sizes
from exactprob.chains.closure import one_lap
from exactprob.chains.components import Component, members
from exactprob.chains.derivation import Equation, Stage, Unknown, Working
from exactprob.chains.elimination import Matrix
from exactprob.chains.equations import Equations
from exactprob.chains.graph import Distribution
from exactprob.chains.methods import Method, as_cycle, solve_component
from exactprob.progress import progress

_BATCH = 1024  # components between looks at the sizes

Values = list[Any]  # None is a value that is 0 by the structure alone


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Solver:
    """Works exactly by default, or in the field of `embed`. Adds its workings to `record`, if given."""

    embed: Embedding = _unchanged
    record: list[Working] | None = None

    @property
    def zero(self) -> Any:
        return self.embed(mpq(0))

    @property
    def one(self) -> Any:
        return self.embed(mpq(1))

    def solve(
        self, equations: Equations, gains: Values, unknown: Unknown, everywhere: bool = False
    ) -> Values:
        """Turn the gains into the values, in place, for the wanted states or `everywhere`.

        A component that nothing leaves must gain nothing.
        """
        formulas = [chance for row in equations.rows for chance in row if type(chance) is Formula]
        if formulas:
            sizes.check_formula_degree(sizes.predicted_degree(equations), formulas)
        run = _Run(self, equations, gains, everywhere)
        if self.record is not None:
            run.working = Working(unknown, len(equations.states))
            self.record.append(run.working)
        components, samples = equations.components, []
        with progress("solving", len(components)) as advance:
            for first in range(0, len(components), _BATCH):
                if first:
                    samples.append(gains[members(components[first - 1])[0]])
                    sizes.check_growth(samples[:: len(samples) // 64 + 1], len(components))
                run.solve_all(components[first : first + _BATCH])
                advance(_BATCH)
        return gains

    def mean(self, start: Distribution, values: Values) -> Any:
        terms = (
            self.embed(chance) * values[state] for state, chance in start.items() if values[state] is not None
        )
        return sum(terms, self.zero)


class _Run:
    def __init__(self, solver: Solver, equations: Equations, values: Values, everywhere: bool) -> None:
        self.equations, self.values, self.everywhere = equations, values, everywhere
        self.zero = solver.zero
        self.working: Working | None = None
        self.rows = equations.rows
        if solver.embed is not _unchanged:
            self.rows = [tuple(map(solver.embed, row)) for row in equations.rows]

    def solve_all(self, components: list[Component]) -> None:
        values, needs, rows, row_of = self.values, self.equations.needs, self.rows, self.equations.row_of
        if self.working is not None:
            components = list(map(members, components))
        for state in components:
            if not isinstance(state, int):
                self._solve_together(state)
                continue
            # Substitution, spelled out because most states take this path.
            total, place = values[state], 0
            for other in needs[state]:
                value = values[other]
                if value is not None:
                    value = rows[row_of[state]][place] * value
                    total = value if total is None else total + value
                place += 1  # noqa: SIM113 - faster than enumerate on rows this short
            values[state] = total

    def _solve_together(self, states: list[int]) -> None:
        values, equations = self.values, self.equations
        place_of = {state: place for place, state in enumerate(states)}
        rows: Matrix = []
        gains, gaining = [], False
        for state in states:
            gain, row = values[state], {}
            for other, chance in zip(
                equations.needs[state], self.rows[equations.row_of[state]], strict=False
            ):
                if other in place_of:
                    row[place_of[other]] = chance
                elif (value := values[other]) is not None:
                    gain = chance * value if gain is None else gain + chance * value
            rows.append(row)
            gains.append(self.zero if gain is None else gain)
            gaining = gaining or gain is not None
        method = Method.SUBSTITUTION
        solved: dict[int, Any] = {}
        if gaining:
            method, solved = solve_component(rows, gains.copy(), lambda: self._wanted(states))
        if self.working is not None:
            self._record(self.working, states, rows, gains, method, solved)
        for place, value in solved.items():
            values[states[place]] = value

    def _wanted(self, states: list[int]) -> Collection[int]:
        if self.everywhere or (self.working and self.working.state_count <= limits.MAX_EXPLAINED_STATES):
            return range(len(states))
        entries = self.equations.entries
        return {place for place, state in enumerate(states) if state in entries}

    def _record(
        self,
        working: Working,
        states: list[int],
        rows: Matrix,
        gains: Values,
        method: Method,
        solved: dict[int, Any],
    ) -> None:
        working.components[method] += 1
        working.largest = max(working.largest, len(states))
        if working.state_count > limits.MAX_EXPLAINED_STATES:
            return
        cycle = as_cycle(rows, gains) if method is Method.CLOSURE else None
        written = []
        for place in cycle.order if cycle else range(len(states)):
            state = states[place]
            terms = zip(self.rows[self.equations.row_of[state]], self.equations.needs[state], strict=False)
            own_gain, value = self.values[state] or self.zero, solved.get(place, self.zero)
            written.append(Equation(state, simplest(own_gain), tuple(terms), simplest(value)))
        working.stages.append(
            Stage(method, tuple(written), one_lap(cycle.gains, cycle.stays) if cycle else None)
        )
