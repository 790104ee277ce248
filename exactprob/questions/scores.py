"""A score as a question. Its distribution unfolds the game into pairs of a state and a score."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, filterfalse, pairwise
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, UnsettledError
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import CostEstimate, Finished, Form, Nested
from exactprob.linear.system import SolvedSystem, System
from exactprob.linear.walks import WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column, totals
from exactprob.model.model import Distribution, ModelBuilder, Reward
from exactprob.model.states import mention
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import read_rational
from exactprob.numbers.rationals import about, brief
from exactprob.questions.endings import signs_against
from exactprob.questions.estimates import Trial, as_float, rough_mean
from exactprob.questions.process import HTransform, Process, read_discount
from exactprob.questions.question import Answer, Estimates, Options, Phrase
from exactprob.questions.score_moments import Scoring, check_scored_moves
from exactprob.questions.selection import read_payoff, read_reward, read_targets, read_within

Number: TypeAlias = int | mpq  # whole scores are int, which adds and hashes faster

_BITS = 64
_FIRST_SCORES = 16  # a quantile of infinitely many looks at about as many, and then at twice as many
_MOMENTS = "ask for the mean and the variance"
_WAY_OUT = f"{_MOMENTS}, or for fewer steps or scores with within or up_to"
_MOST_SQUARED_NODES = 8_000  # more can only be followed step by step
_PILOT = 256  # steps or scores, after which it pays to look whether the rest is within the limits


class _Outcome(NamedTuple):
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
    outcomes: Sequence[_Outcome]

    def scores(self) -> list[Number]:
        return sorted({outcome.score for outcome in self.outcomes})

    def chances(self, transform: HTransform[Scalar]) -> dict[Number, Scalar]:
        """Of each score, in rising order."""
        domain, system = transform.domain, self.system
        read = masks.mask_of(system.size, (outcome.node for outcome in self.outcomes))
        if self.steps is None:
            visits = domain.solve(system.transposed, Column.of(system.size, self.initial), read)
            amounts = {node: visits[node] for node in masks.members(read)}
        else:
            stopped = (each.node for each in self.outcomes if each.chance is None)
            held = masks.mask_of(system.size, filterfalse(system.rows.successors, stopped))
            amounts = transform.settled(WalkSpec(system, self.initial, self.steps, read, held))
        terms: dict[Number, list[Scalar]] = {}
        for node, state, score, chance in self.outcomes:
            amount = transform.weighted(state, amounts.get(node, domain.zero))
            terms.setdefault(score, []).append(amount if chance is None else amount * domain.embed(chance))
        return {score: transform.scaled(self.start, domain.total(terms[score])) for score in sorted(terms)}


def _plain(number: mpq | int) -> Number:
    return int(number) if number.denominator == 1 else number


def _without_reward(scoring: Scoring, start: Distribution) -> Unfolding:
    """The score is the last state's payoff, so the states themselves are the nodes."""
    system, steps = scoring.system, scoring.within
    if steps is None:
        reached = system.reachable(scoring.process.mask(start))
        lasts = list(masks.members(masks.intersection(reached, scoring.stopping)))
    else:
        last, seen = _layers(lambda layer: set().union(*map(system.rows.successors, layer)), start, steps)
        lasts = sorted(last.union(filter(scoring.stopping.__getitem__, seen)))
    outcomes = [_Outcome(state, state, _plain(scoring.payoff.get(state, 0))) for state in lasts]
    return Unfolding(start, system, start, steps, outcomes)


def _in_pairs(scoring: Scoring, start: Distribution, ceiling: Number | None, spent: int) -> Unfolding:
    """A node is a row of moves with a total. States with the same row, such as a die's faces, share it.

    For that, the least reward of a state's moves is added on arriving there, and the row holds the rest.
    A game whose total passes `ceiling` is dropped. Other starts have `spent` some moves of the limit.
    """
    builder = ModelBuilder()
    firsts: dict[Hashable, int] = {}
    successors: list[list[int]] = []

    @cache
    def arrival(state: int) -> tuple[int, Number]:
        """Who stands for the state, and what is added."""
        row = scoring.rows[state]
        least = min((_plain(amount) for _, _, amount in row), default=0)
        key = tuple((target, chance, amount - least) for target, chance, amount in row)
        return firsts.setdefault(key, state) if row else state, least

    @cache
    def row_of(state: int) -> list[tuple[int, Number, int]]:
        least, moves = arrival(state)[1], ((*arrival(to), p, paid) for to, p, paid in scoring.rows[state])
        chances = totals(((first, _plain(paid - least + added)), p) for first, added, p, paid in moves)
        return [(*key, builder.chance_id(chance)) for key, chance in chances.items()]

    def following(layer: Collection[int]) -> set[int]:
        """First gives each node found so far its moves."""
        for state, total in nodes[len(successors) :]:
            targets, ids = [], []
            for target, amount, chance in row_of(state):
                pair = (target, total + amount)
                if ceiling is None or pair[1] <= ceiling:
                    targets.append(node := numbers.setdefault(pair, len(nodes)))
                    ids.append(chance)
                    if node == len(nodes):
                        nodes.append(pair)
            successors.append(targets)
            builder.add_tidy_choices([len(builder.targets) + len(targets)], targets, ids)
            # A node costs as much as a few moves.
            check_scored_moves(spent + len(builder.targets) + 2 * len(nodes), "the distribution", _WAY_OUT)
        return set().union(*map(successors.__getitem__, layer))

    numbers: dict[tuple[int, Number], int] = {}
    initial = totals((numbers.setdefault(arrival(state), len(numbers)), start[state]) for state in start)
    nodes = list(numbers)
    # The last step is taken apart, since the payoff tells apart the states that share a row.
    steps = None if scoring.within is None else scoring.within - 1
    while steps is None and len(successors) < len(nodes):
        following(())
    rise = max(scoring.amounts)
    uncut = int(ceiling // rise) if ceiling is not None and rise else steps  # steps that drop no game
    growth = range(max(_PILOT, len(scoring.rows) ** 2), min(steps or 0, uncut or 0))
    last = () if steps is None else _layers(following, initial, steps, growth)[0]
    builder.first_move.extend([len(builder.targets)] * (len(nodes) - len(successors)))
    payoff = {state: _plain(amount) for state, amount in scoring.payoff.items()}
    outcomes = [
        _Outcome(node, state, _plain(total + payoff.get(state, 0)))
        for node, (state, total) in enumerate(nodes)
        if scoring.stopping[state]
    ]
    for node in last:
        state, total = nodes[node]
        total -= arrival(state)[1]
        outcomes += (
            _Outcome(node, target, _plain(total + amount + payoff.get(target, 0)), chance)
            for target, chance, amount in scoring.rows[state]
        )
    system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
    return Unfolding(start, system, initial, steps, outcomes)


def _layers(
    following: Callable[[Collection[int]], set[int]],
    first: Collection[int],
    steps: int,
    growth: range = range(0),
) -> tuple[set[int], set[int]]:
    """Where a walk can be after exactly that many steps, and by then at all.

    Brent's method finds the period of the layers, so that very many steps take no longer. A layer that still
    widens in the steps of `growth` does so by its totals alone, and will go on at that rate until their end.
    """
    layer, seen, done, work = set(first), set(first), 0, 0
    saved, saved_at = layer, 0
    while done < steps:
        layer, done = following(layer), done + 1
        seen |= layer
        work, width = work + len(layer), len(layer)
        if layer == saved:
            steps = done + (steps - done) % (done - saved_at)
        elif done >= 2 * saved_at:
            if saved_at in growth and 2 * len(layer) > 3 * len(saved):
                width = max(width, width * growth.stop // done)
            saved, saved_at = layer, done
        # Layers that are far fewer than all seen will pass, as where the game has no cycle.
        is_lasting = width > _MOST_SQUARED_NODES and 4 * len(layer) > len(seen)
        if work + is_lasting * (steps - done) * width > limits.MAX_STEPPING_WORK // 2:
            raise LimitError(
                f"the distribution after {brief(steps)} steps takes more than the limit of "
                f"{about(limits.MAX_STEPPING_WORK)} operations; {_WAY_OUT}"
            )
    return layer, seen


@dataclass(frozen=True)
class ScoreQuestion(Scoring):
    """The mean, the variance and, where it can be listed, the distribution."""

    name = "score"
    takes = ("target", "reward", "payoff", "within", "up_to", "discount")
    labels: ClassVar = {
        "score.mean": ("mean score",),
        "score.variance": ("variance of the score",),
        "score.distribution": ("score", "chance"),
        "at_least": ("score", "at least"),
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
            stops = process.ends(targets) if within is None else frozenset(range(process.size))
            paid = read_payoff(process, payoff, stops)
        question = cls(process, targets, within, reward, paid, read_up_to(options.get("up_to")))
        for states in question.endless_classes if within is None else ():
            raise InputError(
                f"the game may never stop, as through state {mention(process.model.states[states[0]])}, "
                "so it has no score; count only the games that reach an ending, with given or --given, "
                "or limit the steps with within"
            )
        return question

    def settings(self) -> list[Phrase]:
        return super().settings() + [("scores up to ", self.up_to)] * (self.up_to is not None)

    def captions(self) -> list[Phrase]:
        obstacle = self.obstacle(is_cut=self.up_to is not None)
        return [(f"The distribution is left out: {obstacle}.",)] if obstacle else []

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        moments = self.moments(transform, (1, 2))
        return self.keyed({"mean": mean, "variance": square - mean * mean} for mean, square in moments)

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        if self.up_to is None and self.obstacle(is_cut=False):
            return super().answers(form, record)
        tables = self.chances(form, self.up_to, _with_tails)
        answers = cast(list[Any], super().answers(form, record))
        for answer, (chances, tails) in zip(answers, tables, strict=True):
            answer["score"]["distribution"], answer["at_least"] = chances, tails
        return answers

    def estimate(self, trial: Trial) -> Estimates:
        games = self.played(trial, self.stops, self.reward)
        scored = Counter(game.total + as_float(self.payoff.get(game.last, mpq(0))) for game in games)
        found: Estimates = {"mean": trial.mean(scored), "variance": trial.variance(scored)}
        if not self.obstacle(is_cut=self.up_to is not None):
            counts = _counted(scored, self.unfolded(self.process.starts, self.up_to)[0].scores())
            found["distribution"] = {score: trial.share(count) for score, count in counts.items()}
        return {"score": found}

    def obstacle(self, is_cut: bool) -> str | None:
        """Why there is no distribution, even if it `is_cut` off at some score."""
        if self.formulas:
            return "the scores have symbols, and so no order; give them values, or ask for the moments"
        if (state := self.growing) is None:
            return None
        named = mention(self.process.model.states[state])
        cause = f"a cycle through state {named} makes the scores infinitely many"
        if min(self.amounts) < 0:
            if max(self.amounts) > 0:
                cause += ", and the rewards are of both signs; limit the steps with within"
            else:
                cause += ", and the rewards are negative; count them as costs above 0"
            return f"{cause}, or ask for the moments"
        return None if is_cut else f"{cause}; name the highest to list, with up_to or --up-to"

    @cached_property
    def growing(self) -> int | None:
        """A state on a cycle whose rewards do not add up to 0. With none, the scores are finitely many."""
        if self.within is not None or not self.has_reward:
            return None
        for state in masks.members(self.reached):
            if any(amount for target, _, amount in self.moves(state) if target == state):
                return state
        plan = self.plan
        for begin, end in zip(plan.begins, plan.ends, strict=True):
            component = set(plan.states[begin:end])
            sums = {min(component): mpq(0)}  # on some way from there; every other way must agree
            for state in (waiting := list(sums)):
                for target, _, amount in self.moves(state):
                    if target in component and target not in sums:
                        sums[target] = sums[state] + amount
                        waiting.append(target)
                    elif target in component and sums[target] != sums[state] + amount:
                        return min(component)
        return None

    def chances(
        self, form: Form, up_to: mpq | None, shaped: Callable[[dict[Any, Any], Domain[Any]], Nested[Any]]
    ) -> list[Any]:
        """For each start, what `shaped` makes of the chances of the scores up to that one."""
        unfoldings = self.unfolded(self.process.starts, up_to)
        self.check_size(form.places, max(len(each.scores()) for each in unfoldings))

        def solve(transform: HTransform[Any]) -> list[Nested[Any]]:
            return [shaped(each.chances(transform), transform.domain) for each in unfoldings]

        return self.evaluated(solve, form, self._cost(unfoldings))

    def quantile(self, start: Distribution, share: mpq) -> Number | None:
        """The least score whose chance of not being exceeded is at least the share. None is infinity."""
        if self.process.model.formulas:
            raise InputError(
                "a quantile depends on the symbols; give them values, or ask for the distribution"
            )
        if obstacle := self.obstacle(is_cut=True):
            raise InputError(obstacle)
        if self.growing is None:
            return self._least(start, share, None)
        if len(self.process.starts) > 1:
            return replace(self, process=self.process.from_start(start)).quantile(start, share)
        if share == 1:
            return None
        unit = min(filter(None, self.amounts))
        span = _FIRST_SCORES * unit
        while (found := self._least(start, share, self._least_payoff + span)) is None:
            if span == _PILOT * unit:
                self._check_reach(share)
            span *= 2
        return found

    def _check_reach(self, share: mpq) -> None:
        """Refuse a quantile past the highest total x that can be unfolded, by Chernoff's bound.

        P(total <= x) is at most e times the mean of exp(-total / x), and exp(-r / x) at most x / (x + r).
        """
        builder = ModelBuilder()
        highest = max(self.amounts) * (limits.MAX_SCORED_MOVES // 3 + 3)
        for state in range(self.process.size):
            row = self.rows.get(state, ())
            ids = [builder.chance_id(chance * highest / (highest + amount)) for _, chance, amount in row]
            builder.add_choice([move[0] for move in row], ids)
        system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
        bound = rough_mean(self.process, system, self.stopping)
        if bound is not None and 3 * bound < share:
            check_scored_moves(self._least_moves(highest), "the quantile", _MOMENTS)

    def _least_moves(self, ceiling: Number) -> int:
        """A game that goes round a cycle for ever meets a new node at least once for each largest reward."""
        return 3 * int(ceiling // max(self.amounts) - 2)

    def _least(self, start: Distribution, share: mpq, up_to: mpq | None) -> Number | None:
        (unfolding,) = self.unfolded([start], up_to)
        scores = unfolding.scores()
        if not scores or share in (0, 1):
            return scores[-int(share)] if scores else None

        def at_most(transform: HTransform[Scalar]) -> list[Scalar]:
            """If these are all the scores, the last total is 1, and does not fall short."""
            return list(accumulate(unfolding.chances(transform).values()))[: len(scores) - (up_to is None)]

        short = signs_against(share, at_most, self.process, self._cost([unfolding]), _BITS).count(-1)
        return scores[short] if short < len(scores) else None

    def unfolded(self, starts: Sequence[Distribution], up_to: mpq | None) -> list[Unfolding]:
        if obstacle := self.obstacle(is_cut=up_to is not None):
            raise InputError(obstacle)
        unfoldings, spent, earns = [], 0, self.has_reward and self.within != 0
        only_rises = up_to is not None and self.has_reward and min(self.amounts) >= 0
        ceiling = _plain(up_to - self._least_payoff) if up_to is not None and only_rises else None
        if ceiling is not None and self.growing is not None:
            check_scored_moves(self._least_moves(ceiling), "the distribution", _WAY_OUT)
        for start in starts:
            whole = _in_pairs(self, start, ceiling, spent) if earns else _without_reward(self, start)
            listed = [each for each in whole.outcomes if up_to is None or each.score <= up_to]
            unfoldings.append(whole._replace(outcomes=listed))
            spent += len(whole.system.rows.columns)
        return unfoldings

    def _cost(self, unfoldings: Sequence[Unfolding]) -> CostEstimate:
        systems = [each.system for each in unfoldings]
        size = max(system.size for system in systems), max(len(system.rows.columns) for system in systems)
        return self.process.cost(self.within or 0, unfolded=size)

    @cached_property
    def _least_payoff(self) -> mpq:
        lasts = masks.intersection(self.reached, self.stopping) if self.within is None else self.reached
        return min(_plain(self.payoff.get(state, 0)) for state in masks.members(lasts))


def read_up_to(written: object) -> mpq | None:
    return None if written is None else read_rational(written, "the highest score")


def _with_tails(chances: dict[Any, Scalar], domain: Domain[Scalar]) -> Nested[Scalar]:
    lower = accumulate(chances.values(), initial=domain.zero)
    return [dict(chances), {score: 1 - total for score, total in zip(chances, lower, strict=False)}]


def _counted(played: Mapping[float, int], scores: list[Number]) -> dict[Number, int]:
    """A played total is a sum of floats, so it counts for the score that it all but equals."""
    counts, floats = dict.fromkeys(scores, 0), [as_float(mpq(score)) for score in scores]
    middles = [(low + high) / 2 for low, high in pairwise(floats)]
    for total, count in played.items() if scores else ():
        if total <= floats[-1] or math.isclose(total, floats[-1], abs_tol=1e-9):
            counts[scores[bisect(middles, total)]] += count
    return counts
