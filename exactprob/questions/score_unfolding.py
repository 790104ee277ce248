"""A game unfolded into pairs of a state and the score so far, whose chances are the score's distribution."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.rationals import about, brief
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.linear.walks.spec import WalkSpec
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import Distribution
from exactprob.questions.h_transform import HTransform
from exactprob.questions.scoring import Scoring, check_scored_moves

Number: TypeAlias = int | mpq  # whole scores are int, which adds and hashes faster

_WAY_OUT = "ask for the mean and the variance, or for fewer steps or scores with within or up_to"
_MOST_SQUARED_NODES = 8_000  # more can only be followed step by step


class Outcome(NamedTuple):
    """From that node the game stops in that state with that score: at once, or by a last move of `chance`."""

    node: int
    state: int
    score: Number
    chance: Exact | None = None


class Unfolding(NamedTuple):
    """From one start. The walk takes that many `steps`, or with None goes on until it is absorbed."""

    start: Distribution
    system: System
    initial: Mapping[int, Exact]
    steps: int | None
    outcomes: Sequence[Outcome]

    def chances(self, transform: HTransform[Scalar]) -> dict[Number, Scalar]:
        """Of each score, in rising order."""
        domain, system = transform.domain, self.system
        read = masks.mask_of(system.size, (outcome.node for outcome in self.outcomes))
        if self.steps is None:
            visits = domain.solve(system.transposed, Amounts.of(system.size, self.initial), read)
            amounts = {node: visits[node] for node in masks.members(read)}
        else:
            absorbing = (
                each.node
                for each in self.outcomes
                if each.chance is None and not system.rows.successors(each.node)
            )
            held = masks.mask_of(system.size, absorbing)
            amounts = transform.settled(WalkSpec(system, self.initial, self.steps, read, held))
        terms: dict[Number, list[Scalar]] = {}
        for node, state, score, chance in self.outcomes:
            amount = transform.weighted(state, amounts.get(node, domain.zero))
            terms.setdefault(score, []).append(amount if chance is None else amount * domain.embed(chance))
        return {score: transform.scaled(self.start, domain.total(terms[score])) for score in sorted(terms)}


def unfold(
    scoring: Scoring, start: Distribution, up_to: mpq | None, ceiling: mpq | None, spent: int
) -> Unfolding:
    """Its outcomes are the possible ones up to that score. A game whose total passes `ceiling` is dropped.

    `spent` counts the moves that other starts have taken of the limit.
    """
    if scoring.has_reward and scoring.within != 0:
        unfolding = _Pairs(scoring, ceiling, spent).unfolded(start)
    else:
        system, steps = scoring.system, scoring.within
        if steps is None:
            lasts = list(
                masks.members(
                    masks.intersection(system.reachable(scoring.process.mask(start)), scoring.stopping)
                )
            )
        else:
            last, seen = _layers(lambda layer: set().union(*map(system.rows.successors, layer)), start, steps)
            lasts = sorted(last.union(filter(scoring.stopping.__getitem__, seen)))
        outcomes = [Outcome(state, state, plain(scoring.payoff.get(state, 0))) for state in lasts]
        unfolding = Unfolding(start, system, start, steps, outcomes)
    return unfolding._replace(
        outcomes=[each for each in unfolding.outcomes if up_to is None or each.score <= up_to]
    )


def plain(number: mpq | int) -> Number:
    return int(number) if number.denominator == 1 else number


class _Pairs:
    """A node is a row of moves with a total. States with the same row, such as a die's faces, share it.

    For that, the least reward of a state's moves is added on arriving there, and the row holds the rest.
    """

    def __init__(self, scoring: Scoring, ceiling: mpq | None, spent: int) -> None:
        self._scoring, self._spent = scoring, spent
        self._ceiling = None if ceiling is None else plain(ceiling)
        self._builder = ModelBuilder()
        self._arrivals: dict[int, tuple[int, Number]] = {}  # by state: who stands for it, and what is added
        self._firsts: dict[Hashable, int] = {}
        self._rows: dict[int, list[tuple[int, Number, int]]] = {}
        self._numbers: dict[tuple[int, Number], int] = {}
        self._nodes: list[tuple[int, Number]] = []
        self._successors: list[list[int]] = []

    def unfolded(self, start: Distribution) -> Unfolding:
        scoring, builder, nodes = self._scoring, self._builder, self._nodes
        initial: dict[int, Exact] = {}
        for state, chance in start.items():
            node = self._numbers.setdefault(self._arrival(state), len(nodes))
            nodes += [self._arrival(state)] * (node == len(nodes))
            initial[node] = initial.get(node, 0) + chance
        # The last step is taken apart, since the payoff tells apart the states that share a row.
        steps = None if scoring.within is None else scoring.within - 1
        last: Collection[int] = ()
        if steps is None:
            while len(self._successors) < len(nodes):
                self._expand()
        else:
            last = _layers(self._following, initial, steps)[0]
        builder.first_move.extend([len(builder.targets)] * (len(nodes) - len(self._successors)))
        payoff = {state: plain(amount) for state, amount in scoring.payoff.items()}
        outcomes = [
            Outcome(node, state, plain(total + payoff.get(state, 0)))
            for node, (state, total) in enumerate(nodes)
            if scoring.stopping[state]
        ]
        for node in last:
            state, total = nodes[node]
            total -= self._arrival(state)[1]
            outcomes += (
                Outcome(node, target, plain(total + amount + payoff.get(target, 0)), chance)
                for target, chance, amount in scoring.rows[state]
            )
        system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
        return Unfolding(start, system, initial, steps, outcomes)

    def _following(self, layer: Collection[int]) -> set[int]:
        self._expand()
        return set().union(*map(self._successors.__getitem__, layer))

    def _expand(self) -> None:
        """Give each node found so far its moves."""
        builder, numbers, nodes, ceiling = self._builder, self._numbers, self._nodes, self._ceiling
        for state, total in nodes[len(self._successors) :]:
            targets, ids = [], []
            for target, amount, chance in self._rows.get(state) or self._row(state):
                pair = (target, total + amount)
                if ceiling is None or pair[1] <= ceiling:
                    targets.append(node := numbers.setdefault(pair, len(nodes)))
                    ids.append(chance)
                    if node == len(nodes):
                        nodes.append(pair)
            self._successors.append(targets)
            builder.add_tidy_choices([len(builder.targets) + len(targets)], targets, ids)
            # A node costs as much as a few moves.
            check_scored_moves(
                self._spent + len(builder.targets) + 2 * len(nodes), "the distribution", _WAY_OUT
            )

    def _row(self, state: int) -> list[tuple[int, Number, int]]:
        chances: dict[tuple[int, Number], Exact] = {}
        for target, chance, amount in self._scoring.rows[state]:
            first, added = self._arrival(target)
            key = (first, plain(amount - self._arrival(state)[1] + added))
            chances[key] = chances.get(key, 0) + chance
        row = self._rows[state] = [(*key, self._builder.chance_id(chance)) for key, chance in chances.items()]
        return row

    def _arrival(self, state: int) -> tuple[int, Number]:
        if state not in self._arrivals:
            row = self._scoring.rows[state]
            least = min((plain(amount) for _, _, amount in row), default=0)
            key = tuple((target, chance, amount - least) for target, chance, amount in row)
            self._arrivals[state] = (self._firsts.setdefault(key, state) if row else state, least)
        return self._arrivals[state]


def _layers(
    following: Callable[[Collection[int]], set[int]], first: Collection[int], steps: int
) -> tuple[set[int], set[int]]:
    """Where a walk can be after exactly that many steps, and by then at all.

    Brent's method finds the period of the layers, so that very many steps take no longer.
    """
    layer, seen, done, work = set(first), set(first), 0, 0
    saved, saved_at = layer, 0
    while done < steps:
        layer, done = following(layer), done + 1
        seen |= layer
        work += len(layer)
        if layer == saved:
            steps = done + (steps - done) % (done - saved_at)
        elif done >= 2 * saved_at:
            saved, saved_at = layer, done
        # Layers that are far fewer than all seen will pass, as where the game has no cycle.
        is_lasting = len(layer) > _MOST_SQUARED_NODES and 4 * len(layer) > len(seen)
        if work + is_lasting * (steps - done) * len(layer) > limits.MAX_STEPPING_WORK // 2:
            raise LimitError(
                f"the distribution after {brief(steps)} steps takes more than the limit of "
                f"{about(limits.MAX_STEPPING_WORK)} operations; {_WAY_OUT}"
            )
    return layer, seen
