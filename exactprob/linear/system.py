"""The sparse structure of the equations that every question comes down to."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.csr import Csr
from exactprob.linear.graphs import Graph, routines_for
from exactprob.linear.masks import Mask, everything, intersection
from exactprob.linear.plan import Plan
from exactprob.model.model import Indices

_MOST_KEPT_PLANS = 2


class System:
    """x[s] = gain[s] + the sum of coefficients[ids[m]] * x[columns[m]], for m from first[s] to first[s + 1].

    The arrays are `array("i")`, a row's columns are distinct, and `coefficients[0]` is 0 and unused.
    Coefficients that are numbers are above 0, and add up to at most 1 in each row, or else in each column.
    Whatever is found about the structure is kept, for other gains and other domains.
    """

    def __init__(self, first: Indices, columns: Indices, ids: Indices, coefficients: Sequence[Exact]) -> None:
        self.rows, self.coefficients, self.size = Csr(first, columns, ids), coefficients, len(first) - 1
        self._graph = Graph(self.rows)
        self._plans: dict[tuple[Mask, Mask], Plan] = {}

    @cached_property
    def transposed(self) -> "System":
        """The system in which each state depends on its predecessors."""
        return System(*routines_for(self.rows).transposed(self.rows), self.coefficients)

    def moves(self, state: int) -> Iterator[tuple[int, Exact]]:
        return ((column, self.coefficients[number]) for column, number in self.rows.entries(state))

    def restricted(self, sources: Mask, targets: Mask | None = None) -> "System":
        """Only the entries of the marked rows, and of those only the ones in the marked columns."""
        rows = routines_for(self.rows).restricted(self.rows, sources, targets or everything(self.size))
        return System(*rows, self.coefficients)

    def reachable(self, roots: Mask) -> Mask:
        """The roots and all that they lead to."""
        return self._graph.reachable(roots) if 0 in roots and 1 in roots else roots

    def leading_to(self, goals: Mask) -> Mask:
        """The goals and all that lead to one."""
        if 0 not in goals or 1 not in goals:
            return goals
        return self._graph.leading_to(goals) if self._graph.has_sccs else self.transposed.reachable(goals)

    def plan(self, wanted: Mask, sources: Mask) -> Plan:
        """For the wanted states, where only `sources` have gains. All that leads to no source is 0."""
        if (wanted, sources) not in self._plans:
            kept = intersection(self.reachable(wanted), self.leading_to(sources))
            plan = next((plan for plan in self._plans.values() if plan.kept == kept), None)
            if len(self._plans) == _MOST_KEPT_PLANS:
                del self._plans[next(iter(self._plans))]
            self._plans[wanted, sources] = plan or Plan(self._graph, self.coefficients, kept)
        return self._plans[wanted, sources]

    def closed_classes(self, among: Mask) -> list[list[int]]:
        """The components that nothing leaves, each in rising order. Nothing may lead out of `among`."""
        if 1 not in among:
            return []
        order, begins, ends = routines_for(self.rows).components(self.rows, among)
        end_of, closed, begin = dict(zip(begins, ends, strict=True)), [], 0
        while begin < len(order):
            states = set(order[begin : end_of.get(begin, begin + 1)])
            if all(states.issuperset(self.rows.successors(state)) for state in states):
                closed.append(sorted(states))
            begin += len(states)
        return closed
