"""The values of one policy, in any domain. The linear layer solves them."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.rationals import DIGITS_PER_BIT
from exactprob.linear import masks
from exactprob.linear.domains.base import Domain
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.ladder import CostEstimate
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.linear.sizes import LongFractionError
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts, Values
from exactprob.model.model import MINIMIZER, Indices
from exactprob.play.arena import Arena
from exactprob.play.kernels import graphs
from exactprob.play.objective import Objective
from exactprob.play.regions import Regions

if TYPE_CHECKING:
    from exactprob.arrays import Array
    from exactprob.linear.methods.enclosure import Enclosure
    from exactprob.play.screening import FloatBounds

FINGERPRINT_PRIME = 2**50 - 27

_MOST_NARROW_SOLVES = 2  # in one domain; a caller who asks for more states will probably ask for all
_MOST_KEPT_DOMAINS = 4


class Evaluation:
    """The policy must be proper. States with no finite value count as 0."""

    def __init__(self, arena: Arena, objective: Objective, regions: Regions, policy: Indices) -> None:
        self.arena, self.objective, self.regions, self.policy = arena, objective, regions, policy
        self.system = System(*arena.rows(policy, regions.open, arena.model), arena.model.chances)
        ids, paid = regions.settled_ids[:], bytearray(arena.size)
        arena.kernel(graphs.gather_gains)(objective.gain_ids, policy, regions.open, ids, paid)
        self.gains = Amounts(ids, objective.amounts, bytes(paid))
        self.cost = CostEstimate(not arena.is_large, arena.fraction_bits)
        self._solved: dict[Hashable, tuple[Mask, Values[Any]]] = {}
        self._solves: Counter[Hashable] = Counter()
        self._all_fractions_fit = True
        self._enclosed: tuple[int, Enclosure | None] = 0, None

    def __reduce__(self) -> tuple[object, ...]:
        return Evaluation, (self.arena, self.objective, self.regions, self.policy)

    @cached_property
    def estimate(self) -> "FloatBounds | None":
        """All values in doubles with proved errors, for a large game that doubles can solve."""
        if not self.arena.is_large or 1 not in self.regions.open:
            return None
        from exactprob.play.screening import estimated

        return estimated(self)

    @cached_property
    def fingerprints(self) -> "Array | None":
        """All values modulo a prime, or None if it divides a divisor."""
        from exactprob.linear.by_state import residues_by_state

        return residues_by_state(self.system, self.gains, FINGERPRINT_PRIME)

    def enclosure(self, bits: int) -> "Enclosure | None":
        """Bounds on all values, to at least that many bits below the largest gain."""
        from exactprob.play.enclosing import enclosed

        if bits > self._enclosed[0]:
            self._enclosed = bits, enclosed(self.system, self.gains, bits)
        return self._enclosed[1]

    def values(self, domain: Domain[Scalar], states: Collection[int]) -> Values[Scalar]:
        """At least those of the states. They are kept, so asking state by state takes no quadratic time."""
        key = (type(domain), *(getattr(domain, name, None) for name in ("prime", "precision", "bits")))
        if key in self._solved and all(map(self._solved[key][0].__getitem__, states)):
            return self._solved[key][1]
        self._solves[key] += 1
        is_exact = isinstance(domain, Fractions)
        is_wide = self._solves[key] > _MOST_NARROW_SOLVES and (self._all_fractions_fit or not is_exact)
        wanted = self.arena.everywhere if is_wide else masks.mask_of(self.arena.size, states)
        try:
            values = domain.solve(self.system, self.gains, wanted)
        except LongFractionError:
            if not is_wide or not is_exact:
                raise
            self._all_fractions_fit = False
            return self.values(domain, states)
        if is_exact and states:
            sample: mpq = values[min(states)]
            digits = sample.denominator.bit_length() * DIGITS_PER_BIT * self.arena.size
            self._all_fractions_fit &= 4 * digits < limits.MAX_TOTAL_DIGITS
        if len(self._solved) >= _MOST_KEPT_DOMAINS:
            del self._solved[next(iter(self._solved))]
        self._solved[key] = wanted, values
        return values

    def choice_values(self, domain: Domain[Scalar], choices: Collection[int]) -> list[Scalar]:
        """What each choice is worth if the policy is followed afterwards."""
        return self._worths(domain, choices, self._table(domain, choices))

    def advantages(self, domain: Domain[Scalar], choices: Collection[int]) -> list[Scalar]:
        """How much its chooser gains by taking each choice once."""
        owners, choosers = list(map(self.arena.owners.__getitem__, choices)), self.arena.choosers
        table = self._table(domain, choices)
        return [
            table[state] - worth if choosers[state] == MINIMIZER else worth - table[state]
            for state, worth in zip(owners, self._worths(domain, choices, table), strict=True)
        ]

    def _table(self, domain: Domain[Scalar], choices: Collection[int]) -> dict[int, Scalar]:
        """The values of the choices' states and of their successors."""
        first, targets = self.arena.model.first_move, self.arena.model.targets
        states = set(map(self.arena.owners.__getitem__, choices))
        for choice in choices:
            states.update(targets[first[choice] : first[choice + 1]])
        values = self.values(domain, states)
        return {state: values[state] for state in states}

    def _worths(
        self, domain: Domain[Scalar], choices: Iterable[int], table: dict[int, Scalar]
    ) -> list[Scalar]:
        model, gain_ids = self.arena.model, self.objective.gain_ids
        first, targets, chance_ids = model.first_move, model.targets, model.chance_ids
        chances, gains = _Embedded(domain, model.chances), _Embedded(domain, self.objective.amounts)
        worths = []
        for choice in choices:
            total = gains[gain_ids[choice]]
            for move in range(first[choice], first[choice + 1]):
                total = total + chances[chance_ids[move]] * table[targets[move]]
            worths.append(total)
        return worths


class _Embedded(dict[int, Scalar]):
    """Only what is used is embedded, since another number may have no residue."""

    def __init__(self, domain: Domain[Scalar], numbers: Sequence[Exact]) -> None:
        self._embed, self._numbers = domain.embed, numbers

    def __missing__(self, place: int) -> Scalar:
        self[place] = self._embed(self._numbers[place])
        return self[place]
