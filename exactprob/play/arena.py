"""A game's graph: where a player can force the play to go, whatever the chances are."""

from collections.abc import Callable
from functools import cached_property

from gmpy2 import mpq

from exactprob.linear import masks
from exactprob.linear.csr import Csr
from exactprob.linear.kernels.running import Arguments, Result, prepared, zeros
from exactprob.linear.masks import Mask
from exactprob.linear.scc import Sccs, scc
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY, Indices, Model
from exactprob.model.tables import longest_denominator
from exactprob.play.doubles import Doubles, as_doubles
from exactprob.play.kernels import graphs
from exactprob.questions.discounts import discounted
from exactprob.simulation.estimates import as_float

# Up to these, fractions and plain Python mostly take under a tenth of a second, and load nothing.
_MOST_PLAIN_STATES = 1_500
_MOST_PLAIN_MOVES = 8_000
_MOST_PLAIN_BITS = 100_000


def opponent(player: int) -> int:
    return MAXIMIZER + MINIMIZER - player


class Arena:
    """A policy is an array with the number of a choice for each state. `usable` is a mask of choices.

    With a discount, the chances out of the `discounted` states add up to that, and `leak` is the rest.
    """

    def __init__(self, model: Model, discount: mpq | None = None) -> None:
        self.discounted, self.leak = bytes(len(model.states)), 0.0
        if discount is not None:
            self.discounted, self.leak = model.shown_mask, as_float(1 - discount)
            model = discounted(model, discount)
        self.model, self.size, self.choice_count = model, len(model.states), len(model.first_move) - 1
        self.choosers = model.choosers or bytes([NOBODY]) * self.size
        self.everywhere = masks.everything(self.size)
        self.fraction_bits = self.size * longest_denominator(model.chances)
        self.is_large = (
            self.size > _MOST_PLAIN_STATES
            or len(model.targets) > _MOST_PLAIN_MOVES
            or self.fraction_bits > _MOST_PLAIN_BITS
        )
        self._rounds = 1
        self.graph = model.first_choice, model.first_move, model.targets
        self.owners = zeros(self.choice_count)
        self.kernel(graphs.fill_owners)(model.first_choice, self.owners)

    def kernel(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        return prepared(function, self.is_large)

    def count_round(self) -> None:
        """A small game whose policy needs many rounds of improvement comes to count as large."""
        self._rounds += 1
        self.is_large |= self._rounds * len(self.model.targets) > _MOST_PLAIN_MOVES

    @cached_property
    def start_mask(self) -> Mask:
        return masks.mask_of(self.size, (state for start in self.model.starts for state in start))

    @cached_property
    def float_chances(self) -> Doubles:
        return as_doubles(self.model.chances)

    @cached_property
    def _arrivals(self) -> tuple[Indices, Indices]:
        arrivals = zeros(self.size + 1), zeros(len(self.model.targets))
        self.kernel(graphs.fill_predecessors)(*self.graph[1:], *arrivals)
        return arrivals

    def first_choices(self) -> Indices:
        return self.model.first_choice[:-1]

    def states_of(self, player: int) -> Mask:
        return self.choosers.translate(bytes(int(chooser == player) for chooser in range(256)))

    def choices(self, sources: Mask, region: Mask | None = None) -> Mask:
        """The choices of the sources, or with a region those that surely lead into it."""
        marks = bytearray(self.choice_count)
        self.kernel(graphs.mark_choices)(*self.graph, sources, region or self.everywhere, marks)
        return bytes(marks)

    def pick_first(self, usable: Mask, policy: Indices) -> None:
        self.kernel(graphs.pick_first)(self.model.first_choice, usable, policy)

    def attractor(self, goals: Mask, player: int, usable: Mask, policy: "Indices | None" = None) -> Mask:
        """The states from which the player can reach a goal with a chance above 0, against any opponent.

        The player's way there is written into `policy`. For NOBODY, they are those where no play avoids it.
        """
        inside, work = bytearray(goals), (zeros(self.size), zeros(self.size))
        self.kernel(graphs.attract)(
            self.owners, *self._arrivals, self.choosers, player,
            bytearray(usable), inside, policy or zeros(self.size), *work,
        )  # fmt: skip
        return bytes(inside)

    def leading_to(self, goals: Mask, usable: Mask, policy: "Indices | None" = None) -> Mask:
        """The states from which some play may reach a goal. A way there is written into `policy`."""
        inside, work = bytearray(goals), (zeros(self.size), zeros(self.size))
        self.kernel(graphs.attract)(
            self.owners, *self._arrivals, bytes(self.size), NOBODY,
            bytearray(usable), inside, policy or zeros(self.size), *work,
        )  # fmt: skip
        return bytes(inside)

    def sure_attractor(
        self, goals: Mask, player: int, moving: Mask, policy: Indices, most_rounds: int | None = None
    ) -> Mask | None:
        """As `attractor`, with chance 1. None if that takes more rounds; each is linear in the moves."""
        region, every_choice = self.everywhere, self.choices(moving)
        # Waiting in place saves nobody, and would hold back the opponent's attractor for a round each time.
        idle = bytearray(self.choice_count)
        self.kernel(graphs.mark_idle)(self.owners, *self.graph[1:], idle)
        usable, leaving = every_choice, masks.difference(every_choice, bytes(idle))
        for _ in range(most_rounds or self.size + 1):
            hopeful = self.attractor(goals, player, usable, policy)
            if hopeful == region:
                return region
            region = masks.complement(self.attractor(masks.complement(hopeful), opponent(player), leaving))
            usable = self.choices(masks.intersection(region, moving), region)
        return None

    def fix_policy(self, player: int, policy: Indices, usable: Mask) -> Mask:
        """The usable choices that are left when the player follows the policy."""
        left = bytearray(usable)
        self.kernel(graphs.fix_policy)(self.owners, self.choosers, player, policy, left)
        return bytes(left)

    def rows(self, policy: Indices, moving: Mask, model: Model) -> Csr:
        """The policy's chain in the model, which may be the undiscounted one. Other states are endings."""
        rows = Csr(zeros(self.size + 1), zeros(len(model.targets)), zeros(len(model.targets)))
        self.kernel(graphs.gather_moves)(
            model.first_move, model.targets, model.chance_ids, policy, moving, *rows
        )
        del rows.columns[rows.first[-1] :], rows.ids[rows.first[-1] :]
        return rows

    def components(self, kept: Mask) -> Sccs:
        """The strongly connected components of the kept states, under all choices."""
        model, first = self.model, zeros(self.size + 1)
        self.kernel(graphs.gather_first_moves)(model.first_choice, model.first_move, first)
        return scc(first, model.targets, kept, self.is_large)
