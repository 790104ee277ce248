"""Following the distribution step by step: the chance of a target within a number of steps."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob import limits
from exactprob.arithmetic.rationals import about, brief
from exactprob.arithmetic.residues import reduce_modulo
from exactprob.chains import sizes
from exactprob.chains.components import leading_to, members
from exactprob.chains.equations import looking_ahead
from exactprob.chains.graph import Distribution, Graph
from exactprob.errors import LimitError
from exactprob.progress import progress

Weights: TypeAlias = dict[int, list[tuple[int, Any]]]

_ARRIVED = -1  # stands for every target, and keeps what it gets
_PYTHON_PER_FLINT = 100  # the cost of following one move here, in FLINT's multiplications


def chances_within(graph: Graph, targets: Collection[int], steps: int, prime: int | None) -> list[Any]:
    """For each start, the exact chance of a target within `steps`, or its residue (None if it has none)."""
    walk = _Walk(graph, targets)
    steps = min(steps, walk.longest) if walk.longest is not None else steps
    chances = [*(chance for moves in walk.moves.values() for _, chance in moves)]
    chances += [chance for start in graph.starts for chance in start.values()]
    if graph.formulas:
        sizes.check_formula_degree(steps * sizes.row_degree(chances), graph.formulas)
        return [mpq(0) + walk.arrived(walk.moves, walk.entered(start), steps, None) for start in graph.starts]

    # Whole weights over one denominator need no gcd.
    scale = gmpy2.lcm(*{chance.denominator for chance in chances})
    modulus = prime if prime and scale % prime else None
    if modulus is None:
        sizes.check_fraction_bits(steps * (scale - 1).bit_length())
    weights = {
        state: [(target, int(chance * scale)) for target, chance in moves]
        for state, moves in walk.moves.items()
    }
    answers = []
    for start in graph.starts:
        first = {state: int(chance * scale) for state, chance in walk.entered(start).items()}
        total = mpz(walk.arrived(weights, first, steps, modulus))
        chance = mpq(total, pow(scale, steps + 1, modulus) if modulus or scale > 1 else 1)
        answers.append(reduce_modulo(chance, prime) if prime else chance)
    return answers


def length_estimates(graph: Graph, stops: Collection[int], most_steps: int = 2000) -> list[float]:
    """For pictures only: in floats, the chance of stopping at step 0, 1, 2... from the first start."""
    walk = _Walk(graph, stops)
    weights = {state: [(to, float(chance)) for to, chance in moves] for state, moves in walk.moves.items()}
    first = {state: float(chance) for state, chance in walk.entered(graph.starts[0]).items()}
    chances, before = [], 0.0
    most_steps = min(most_steps, max(100, 2 * 10**7 // walk.move_count))
    for spread in islice(_spreads(weights, first, None), most_steps + 1):
        arrived = spread.get(_ARRIVED, 0.0)
        chances.append(arrived - before)
        before = arrived
        if sum(spread.values()) - arrived <= 0.001 * arrived:
            break
    return chances


class _Walk:
    """The moves among the states that can still reach a target."""

    def __init__(self, graph: Graph, targets: Collection[int]) -> None:
        equations = looking_ahead(graph, targets)
        self.targets = targets
        self.live = leading_to(equations.needs, equations.components, targets)
        self.moves: Weights = {_ARRIVED: [(_ARRIVED, mpq(1))]}
        depths = dict.fromkeys(targets, 0)
        cyclic = False
        for component in equations.components:
            for state in members(component):
                if state in self.live and state not in targets:
                    self.moves[state] = list(self.entered(dict(graph.moves(state))).items())
                    depths[state] = 1 + max(depths.get(other, 0) for other in equations.needs[state])
                    cyclic = cyclic or not isinstance(component, int)
        self.longest = None if cyclic else max(depths.values(), default=0)
        self.move_count = sum(map(len, self.moves.values()))

    def entered(self, chances: Distribution) -> dict[int, Any]:
        kept: dict[int, Any] = {}
        for state, chance in chances.items():
            if state in self.live:
                place = _ARRIVED if state in self.targets else state
                kept[place] = kept.get(place, 0) + chance
        return kept

    def arrived(self, weights: Weights, first: dict[int, Any], steps: int, modulus: int | None) -> Any:
        """The weight that has arrived after the steps, by stepping or by a power of the matrix."""
        stepping = steps * self.move_count
        squaring = len(weights) ** 3 * steps.bit_length() // _PYTHON_PER_FLINT + len(weights) ** 2
        by_power = weights is not self.moves and squaring + 10_000 < stepping
        # With no cycle, most states are passed once and not at every step.
        if self.longest is None and (work := squaring if by_power else stepping) > limits.MAX_STEPPING_WORK:
            raise LimitError(
                f"{brief(steps)} steps take about {about(work)} operations, "
                f"over the limit of {about(limits.MAX_STEPPING_WORK)}"
            )
        if by_power and self.longest is None:
            return _by_squaring(weights, first, steps, modulus)
        with progress("stepping", steps + 1) as advance:
            for spread in islice(_spreads(weights, first, modulus), steps + 1):
                total = spread.get(_ARRIVED, 0)
                advance(1)
        return total


def _spreads(weights: Weights, spread: Mapping[int, Any], modulus: int | None) -> Iterator[Mapping[int, Any]]:
    while True:
        yield spread
        following: dict[int, Any] = {}
        for state, amount in spread.items():
            if modulus:
                amount %= modulus
            for target, weight in weights[state]:
                following[target] = following.get(target, 0) + amount * weight
        spread = following


def _by_squaring(weights: Weights, first: dict[int, int], steps: int, modulus: int | None) -> int:
    import flint

    def matrix(rows: list[dict[int, int]]) -> Any:
        whole = flint.fmpz_mat([[row.get(state, 0) for state in weights] for row in rows])
        return flint.fmpz_mod_mat(whole, flint.fmpz_mod_ctx(modulus)) if modulus else whole

    spread, square = matrix([first]), matrix([dict(moves) for moves in weights.values()])
    for position in range(steps.bit_length()):
        square = square * square if position else square
        if steps >> position & 1:
            spread *= square
    return int(spread[0, 0])  # _ARRIVED is the first state
