"""The distribution of a score, and a score as a question."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, UnsettledError
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import CostEstimate, Finished, Form, Nested, decide, evaluate
from exactprob.linear.system import SolvedSystem, System
from exactprob.linear.walks import WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.model import Distribution, ModelBuilder, Reward
from exactprob.model.states import mention
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import read_rational
from exactprob.numbers.rationals import about, brief
from exactprob.questions.endings import PAYOFF, read_payoff
from exactprob.questions.h_transform import HTransform
from exactprob.questions.occupancy import REWARD, read_reward
from exactprob.questions.process import Process, read_discount
from exactprob.questions.question import (
    DISCOUNT,
    TARGET,
    WITHIN,
    Answer,
    Estimates,
    Option,
    Options,
    Phrase,
    Sampler,
    as_float,
    check_rows,
    discount_setting,
    read_targets,
    read_within,
)
from exactprob.questions.score_moments import Scoring, check_scored_moves, mean_and_variance

# A game unfolded into pairs of a state and the score so far, whose chances are the score's distribution.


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
            visits = domain.solve(system.transposed, Column.of(system.size, self.initial), read)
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


# Which scores are possible, with what chances, and their quantiles.


_BITS = 64
_FIRST_SCORES = 16  # a quantile of infinitely many looks at about as many, and then at twice as many


class Scores:
    """All that needs the scores to be numbers."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring

    def obstacle(self, is_cut: bool) -> str | None:
        """Why there is no distribution, even if it `is_cut` off at some score."""
        if self._scoring.formulas:
            return "the scores have symbols, and so no order; give them values, or ask for the moments"
        if (state := self.growing) is None:
            return None
        named = mention(self._scoring.process.model.states[state])
        cause = f"a cycle through state {named} makes the scores infinitely many"
        if self._least_reward < 0:
            signs = "of both signs" if max(self._rewards) > 0 else "negative"
            way_out = (
                "limit the steps with within" if max(self._rewards) > 0 else "count them as costs above 0"
            )
            return f"{cause}, and the rewards are {signs}; {way_out}, or ask for the moments"
        return None if is_cut else f"{cause}; name the highest to list, with up_to or --up-to"

    @cached_property
    def growing(self) -> int | None:
        """A state on a cycle whose rewards do not add up to 0. With none, the scores are finitely many."""
        scoring = self._scoring
        if scoring.within is not None or not scoring.has_reward:
            return None
        for state in masks.members(scoring.reached):
            if any(amount for target, _, amount in scoring.moves(state) if target == state):
                return state
        plan = scoring.system.plan(scoring.process.start_mask, masks.everything(scoring.process.size))
        for begin, end in zip(plan.begins, plan.ends, strict=True):
            component = set(plan.states[begin:end])
            totals = {min(component): mpq(0)}  # on some way from there; every other way must agree
            for state in (waiting := list(totals)):
                for target, _, amount in scoring.moves(state):
                    if target in component and target not in totals:
                        totals[target] = totals[state] + amount
                        waiting.append(target)
                    elif target in component and totals[target] != totals[state] + amount:
                        return min(component)
        return None

    def chances(
        self, form: Form, up_to: mpq | None, shaped: Callable[[dict[Any, Any], Domain[Any]], Nested[Any]]
    ) -> list[Nested[Finished]]:
        """For each start, what `shaped` makes of the chances of the scores up to that one."""
        unfoldings = self._unfolded(self._scoring.process.starts, up_to)
        rows = max(len({outcome.score for outcome in each.outcomes}) for each in unfoldings)
        check_rows(self._scoring.process, rows)
        self._scoring.check_places(form.places, rows)

        def compute(domain: Domain[Any]) -> Nested[Any]:
            transform = HTransform(self._scoring.process, domain)
            return [shaped(each.chances(transform), domain) for each in unfoldings]

        return cast(list[Nested[Finished]], evaluate(compute, form, self._cost(unfoldings)))

    def possible(self, up_to: mpq | None) -> list[Number]:
        """From the first start."""
        return sorted(
            {each.score for each in self._unfolded(self._scoring.process.starts[:1], up_to)[0].outcomes}
        )

    def quantile(self, start: Distribution, share: mpq) -> Number | None:
        """The least score whose chance of not being exceeded is at least the share. None is infinity."""
        if self._scoring.process.model.formulas:
            raise InputError(
                "a quantile depends on the symbols; give them values, or ask for the distribution"
            )
        self._check(is_cut=True)
        if self.growing is None:
            return self._least(self._unfolded([start], None)[0], share, is_whole=True)
        scoring = self._scoring
        if share == 1:
            alone = Scores(replace(scoring, process=scoring.process.from_start(start)))
            return alone.quantile(start, share) if alone.growing is None else None
        span = _FIRST_SCORES * min(filter(None, self._rewards))
        while (
            found := self._least(self._unfolded([start], self._least_payoff + span)[0], share, False)
        ) is None:
            span *= 2
        return found

    def _least(self, unfolding: Unfolding, share: mpq, is_whole: bool) -> Number | None:
        scores = sorted({outcome.score for outcome in unfolding.outcomes})
        if not scores or share in (0, 1):
            return scores[-int(share)] if scores else None

        def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
            return list(accumulate(unfolding.chances(HTransform(self._scoring.process, domain)).values()))

        def verdict(found: Nested[Interval]) -> int | None:
            """How many scores fall short. If these are all the scores, the last one does not."""
            totals = cast(list[Interval], found)[: len(scores) - is_whole]
            short = sum(total.high < share for total in totals)
            return short if short == sum(total.low < share for total in totals) else None

        short = decide(compute, verdict, self._cost([unfolding]), _BITS)
        if short is None:
            raise LimitError(
                f"bounds cannot tell a score's chance of not being exceeded from {brief(share)}, "
                "and its fraction is past the limits; try a slightly different share"
            )
        return scores[short] if short < len(scores) else None

    def _check(self, is_cut: bool) -> None:
        if obstacle := self.obstacle(is_cut):
            raise InputError(obstacle)

    def _unfolded(self, starts: Sequence[Distribution], up_to: mpq | None) -> list[Unfolding]:
        self._check(is_cut=up_to is not None)
        scoring, unfoldings, spent = self._scoring, [], 0
        only_rises = up_to is not None and scoring.has_reward and self._least_reward >= 0
        ceiling = up_to - self._least_payoff if up_to is not None and only_rises else None
        for start in starts:
            unfoldings.append(unfold(scoring, start, up_to, ceiling, spent))
            spent += len(unfoldings[-1].system.rows.columns)
        return unfoldings

    def _cost(self, unfoldings: Sequence[Unfolding]) -> CostEstimate:
        systems = [each.system for each in unfoldings]
        size = max(system.size for system in systems), max(len(system.rows.columns) for system in systems)
        return self._scoring.process.cost(self._scoring.within or 0, unfolded=size)

    @cached_property
    def _rewards(self) -> list[mpq]:
        return [amount for row in self._scoring.rows.values() for _, _, amount in row]

    @cached_property
    def _least_reward(self) -> mpq:
        return min(self._rewards, default=mpq(0))

    @cached_property
    def _least_payoff(self) -> mpq:
        scoring = self._scoring
        lasts = (
            masks.intersection(scoring.reached, scoring.stopping)
            if scoring.within is None
            else scoring.reached
        )
        return min(plain(scoring.payoff.get(state, 0)) for state in masks.members(lasts))


# A score as a question: its mean, its variance and, where it can be listed, its distribution.


UP_TO = Option("up_to", "score", "X", "the highest score to list")

_DRAWN_SHARE = mpq(999, 1000)
_DRAWN = Form(places=15)


@dataclass(frozen=True)
class ScoreQuestion(Scoring):
    name = "score"
    takes = (TARGET, REWARD, PAYOFF, WITHIN, UP_TO, DISCOUNT)
    labels: ClassVar = {
        "score.mean": ("mean score",),
        "score.variance": ("variance of the score",),
        "score.distribution": ("score", "chance"),
        "score.at_least": ("score", "at least"),
    }
    method = (
        "The variance is the mean square of the score less the square of its mean. "
        "The chances of the scores are those of the pairs of a state and a score so far."
    )

    up_to: mpq | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        written, payoff, within = options.get("reward"), options.get("payoff"), read_within(options)
        if written is None and payoff is None and not (process.model.rewards or process.model.default_reward):
            raise InputError("a score needs a reward or a payoff, and the chain has no rewards of its own")
        if (discount := read_discount(options.get("discount"), process.model.discount)) is not None:
            raise UnsettledError(
                f"a score cannot apply the discount {brief(discount)}",
                "pass discount=1 for the score with none, or ask for expected_reward or expected_payoff",
                "give --discount 1 for the score with none, or ask for the reward or the payoff",
            )
        process = process if within is None else process.expanded
        targets, reward = read_targets(process, options), Reward()
        if written is not None or payoff is None:
            process, reward = read_reward(process, written, targets, within)
        paid: Mapping[int, Exact] = {}
        if payoff is not None:
            stops = process.endings | process.stops(targets)
            paid = read_payoff(process, payoff, stops if within is None else frozenset(range(process.size)))
        question = cls(process, targets, reward, paid, within, read_up_to(options.get("up_to")))
        for states in question.endless_classes() if within is None else ():
            raise InputError(
                f"the game may never stop, as through state {mention(process.model.states[states[0]])}, "
                "so it has no score; count only the games that reach an ending, with given or --given, "
                "or limit the steps with within"
            )
        return question

    @cached_property
    def scores(self) -> Scores:
        return Scores(self)

    def settings(self) -> list[Phrase]:
        listed = [("scores up to ", self.up_to)] * (self.up_to is not None)
        return [*super().settings(), *discount_setting(self.process, None), *listed]

    def captions(self) -> list[Phrase]:
        obstacle = self.scores.obstacle(is_cut=self.up_to is not None)
        return [(f"The distribution is left out: {obstacle}.",)] if obstacle else []

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        pairs = mean_and_variance(self, transform)
        return self.keyed({"mean": mean, "variance": variance} for mean, variance in pairs)

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        if self.up_to is None and self.scores.obstacle(is_cut=False):
            return super()._answers(form, record)
        tables = cast(list[Answer[Finished]], self.scores.chances(form, self.up_to, _with_tails))
        numbers = cast(list[dict[str, Answer[Finished]]], super()._answers(form, record))
        return self.keyed(own["score"] | table for own, table in zip(numbers, tables, strict=True))

    def estimate(self, sampler: Sampler) -> Estimates:
        games = sampler.play(self.process, self.stopping, self.within, reward=self.reward)
        totals = Counter(game.total + as_float(self.payoff.get(game.last, mpq(0))) for game in games)
        found = {"mean": sampler.mean(totals), "variance": sampler.variance(totals)}
        if not self.scores.obstacle(is_cut=self.up_to is not None):
            counts = _counted(totals, self.scores.possible(self.up_to))
            found["distribution"] = {score: sampler.share(count) for score, count in counts.items()}
        return {"score": found}

    def histogram(self) -> tuple[dict[Number, float], float]:
        """The chances from the one start and the mean, for a picture. Endless scores are cut far out."""
        up_to = self.up_to
        if up_to is None and not self.scores.obstacle(is_cut=True) and self.scores.growing is not None:
            up_to = mpq(self.scores.quantile(self.process.starts[0], _DRAWN_SHARE))
        (chances,) = cast(list[dict[Number, str]], self.scores.chances(_DRAWN, up_to, lambda found, _: found))
        (answer,) = cast(list[Any], super()._answers(_DRAWN, None))
        return {score: float(text) for score, text in chances.items()}, float(answer["score"]["mean"])


def read_up_to(written: object) -> mpq | None:
    return None if written is None else read_rational(written, "the highest score")


def _with_tails(chances: dict[Any, Scalar], domain: Domain[Scalar]) -> Nested[Scalar]:
    lower = accumulate(chances.values(), initial=domain.zero)
    tails: dict[Any, Any] = {score: 1 - total for score, total in zip(chances, lower, strict=False)}
    return {"distribution": dict(chances), "at_least": tails}


def _counted(totals: Mapping[float, int], scores: list[Number]) -> dict[Number, int]:
    """A played total is a sum of floats, so it counts for the score that it all but equals."""
    counts, floats = dict.fromkeys(scores, 0), [as_float(mpq(score)) for score in scores]
    middles = [(low + high) / 2 for low, high in pairwise(floats)]
    for total, count in totals.items() if scores else ():
        place = bisect(middles, total)
        if total <= floats[-1] or math.isclose(total, floats[-1], abs_tol=1e-9):
            counts[scores[place]] += count
    return counts
