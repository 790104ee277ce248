"""Where a game spends its time, and what it earns there."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, filterfalse
from operator import mul
from typing import ClassVar, Self

from gmpy2 import mpq

from exactprob.base.errors import InputError
from exactprob.linear.domains import Domain, Formulas, Fractions
from exactprob.linear.ladder import Nested
from exactprob.linear.system import Gains, System, Unknown, Values
from exactprob.linear.walks import WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask
from exactprob.model.model import Distribution, Reward
from exactprob.model.states import mention
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Formula, simplest
from exactprob.numbers.rationals import read_integer
from exactprob.pages.blocks import counted
from exactprob.questions import selection
from exactprob.questions.endings import entry_chances
from exactprob.questions.estimates import Trial, as_float
from exactprob.questions.process import HTransform, Process, read_discount, with_loops_played
from exactprob.questions.question import Answer, Estimates, Groups, Options, Phrase, Question, Tabled

VISITS_PER_RETURN = Unknown("w", "the expected number of visits between two returns to a state of value 1")
NO_GAMES = "the long run cannot be simulated as games, which never end"
_LEAST_WALKED, _MOST_WALKED = 20, 100_000
_LAP_REWARD = Unknown("r", "the expected reward until the game next enters its closed class's anchor")
_LAP_STEPS = Unknown("t", "the expected number of steps until then")
MEAN_REWARD = Unknown("r", "the expected reward still to come")


class Stationary(Tabled):
    """A time average, so periodic chains have one too. A target only picks the states to show."""

    name = "stationary"
    takes = ("target", "by")
    labels: ClassVar = {"stationary": ("state", "long-run share")}
    method = "A state's share is its part of its closed class's visits, times the chance of that class."
    unplayable = "long-run shares cannot be simulated as games, which never end"

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, groups=_shown_groups(process, options))

    @property
    def depends_on_start(self) -> bool:
        """With one closed class, every game settles there."""
        process = self.process
        if process.parent is not None or not (process.model.is_start_assumed or process.model.start_refusal):
            return True
        return len(process.endings) + len(process.system.closed_classes(self.endless)) > 1

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        endings = [[ending] for ending in sorted(self.stops) if self.reached[ending]]
        classes, within = endings + self.endless_classes, self._shares_within(transform.domain)
        answers = []
        for chances in entry_chances(transform, self.system, classes, is_complete=True):
            shares = {
                state: chance * within[state] if len(states) > 1 else chance
                for states, chance in zip(classes, chances, strict=True)
                for state in states
            }
            answers.append(self.sums(shares, transform.domain))
        return self.keyed(answers)

    def _shares_within(self, domain: Domain[Scalar]) -> dict[int, Scalar]:
        """Each closed class's own shares: the visits between two returns to one state, scaled."""
        process, classes = self.process, self.endless_classes
        if not classes:
            return {}
        inside, anchors = process.mask(chain(*classes)), process.mask(states[0] for states in classes)
        arrivals = self.system.restricted(inside, masks.complement(anchors)).transposed
        visits = domain.solve(arrivals, Column.on(anchors), inside, VISITS_PER_RETURN).only(process.shown)
        shares = {}
        for states in classes:
            counts = [visits[state] for state in states]
            scale = 1 / domain.total(counts)
            shares.update({state: count * scale for state, count in zip(states, counts, strict=True)})
        return shares


def _shown_groups(process: Process, options: Options) -> Groups:
    """All the chain's states, or those that the target picks. In a part of a game, only the explored."""
    targets, end = selection.read_targets(process, options), process.model.explored
    shown = masks.members(process.shown[:end]) if targets is None else sorted(filter(end.__gt__, targets))
    return selection.read_groups(process, shown, options.get("by"))


@dataclass(frozen=True)
class After(Tabled):
    """An ending holds the game. A target only picks the states to show."""

    name = "after"
    takes = ("target", "after", "by")
    needs = "after", "the question after needs its number of steps, as in --after 3"
    labels: ClassVar = {"after": ("state", "chance")}

    within: int = 0

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        steps = read_integer(options.get("after"), "the number of steps", least=0)
        return cls(process, None, steps, _shown_groups(process, options))

    def settings(self) -> list[Phrase]:
        return [("after ", *counted(self.within, "step"))]

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        process, system, groups, steps = self.process, self.system, self.groups, self.within
        if process.parent is None and 0 < 2 * len(groups) < len(process.starts):
            columns = (Column.on(process.mask(group)) for group in groups.values())
            by_group = [transform.means_within(system, each, steps, self.stopping) for each in columns]
            return self.keyed(dict(zip(groups, own, strict=True)) for own in zip(*by_group, strict=True))
        shown, answers = process.mask(chain.from_iterable(groups.values())), []
        held = masks.intersection(shown, self.stopping)
        for start in process.starts:
            found = transform.settled(WalkSpec(system, start, steps, shown, held, len(process.starts)))
            if transform.chances is not None:
                scale = transform.scaled(start, transform.domain.one)
                found = {s: scale * transform.weighted(s, found[s]) for s in found if shown[s]}
            answers.append(self.sums(found, transform.domain))
        return self.keyed(answers)

    def estimate(self, trial: Trial) -> Estimates:
        return {"after": self.shares(trial, Counter(game.last for game in self.played(trial, self.stops)))}


class Visits(Tabled):
    """To each state that is no ending, with the start. A target ends the game too."""

    name = "visits"
    takes = ("target", "by")
    labels: ClassVar = {"visits": ("state", "mean visits")}
    stops_at_endings = True

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = selection.read_targets(process, options)
        moving = masks.members(process.moving(process.ends(targets)))
        return cls(process, targets, groups=selection.read_groups(process, moving, options.get("by")))

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        recurrent = self.process.mask(chain(*self.system.closed_classes(self.endless)))
        return self.keyed(self._from(start, recurrent, transform) for start in self.process.starts)

    def estimate(self, trial: Trial) -> Estimates:
        group_of = {state: key for key, group in self.groups.items() for state in group}
        counts, lasts = {key: Counter[float]() for key in self.groups}, set()
        for game in self.played(trial, counts_visits=True):
            lasts.add(game.last)
            for key, visits in Counter(map(group_of.__getitem__, Counter(game.visits).elements())).items():
                counts[key][visits] += 1
        for state in group_of.keys() & chain(*filterfalse(lasts.isdisjoint, self.endless_classes)):
            counts[group_of[state]] = Counter({math.inf: trial.games})
        return {"visits": {k: trial.mean({0: trial.games - own.total(), **own}) for k, own in counts.items()}}

    def _from(self, start: Distribution, recurrent: Mask, transform: HTransform[Scalar]) -> Nested[Scalar]:
        process, system = self.process, self.system
        endless = masks.intersection(recurrent, system.reachable(process.mask(start)))
        visits = transform.visits(system, start, masks.difference(process.present, recurrent))
        return {
            key: math.inf
            if any(map(endless.__getitem__, group))
            else transform.scaled(start, transform.domain.total(map(visits.__getitem__, group)))
            for key, group in self.groups.items()
        }


@dataclass(frozen=True)
class TotalReward(Question):
    """Any ending stops the total, and so does a target. Under a limit, a written loop is no ending."""

    name = "reward"
    takes: ClassVar[tuple[str, ...]] = ("target", "reward", "within", "discount")
    labels: ClassVar[Mapping[str, tuple[str, ...]]] = {"reward": ("expected reward",)}
    stops_at_endings = True

    reward: Reward = field(default_factory=Reward)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        discount = read_discount(options.get("discount"), process.model.discount)
        within, targets = selection.read_within(options), selection.read_targets(process, options)
        is_plain = within is None and discount is None and process.parent is None
        if not is_plain or (reward := selection.mean_reward(process.model, options["reward"])) is None:
            process, reward = selection.read_reward(process, options["reward"], targets, within, discount)
        return cls(process, targets, within, reward, discount=discount)

    @property
    def formulas(self) -> list[Formula]:
        return self.reward.formulas

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        process, system, gains = self.process, self.system, self.gains(transform)
        if self.within is not None:
            return self.keyed(transform.means_within(system, gains, self.within))
        totals = list(zip(process.starts, self._infinities, strict=True))
        wanted = process.mask(state for start, infinity in totals if infinity is None for state in start)
        values = transform.domain.solve(system, gains, wanted, MEAN_REWARD)
        return self.keyed(infinity or transform.mean(start, values) for start, infinity in totals)

    def estimate(self, trial: Trial) -> Estimates:
        idle = list(filterfalse(self._earns, self.endless_classes))
        if idle != self.endless_classes and self.within is None and self.discount is None:
            raise InputError("the reward cannot be simulated, since the game may go on earning it forever")
        games = self.played(trial, chain(self.stops, *idle), self.reward)
        return {"reward": trial.mean(Counter(game.total for game in games))}

    def _earns(self, states: list[int]) -> bool:
        return any(any(self.reward.amounts(self.process.model, at)) for at in states if self.moving[at])

    @cached_property
    def _step_means(self) -> Column:
        """The mean of one step by the model's own chances, which also hold once every condition is met."""
        by_state, by_move = self.reward.by_step(self.moving), self.reward.by_move
        if not by_move:
            return by_state
        earned = dict(by_state)
        for state in {state for state, _ in by_move if self.moving[state]}:
            earned[state] = simplest(earned.get(state, 0) + self.reward.mean(self.process.model, state))
        return Column.of(len(self.moving), earned)

    @cached_property
    def _infinities(self) -> list[float | None]:
        """For each start, the infinity that its total is."""
        process, system = self.process, self.system
        earners: dict[int, list[int]] = {}  # a state of each recurrent class, by the sign of its mean reward
        for states in filter(self._earns, self.endless_classes if self.discount is None else ()):
            earners.setdefault(self._drift_sign(states), []).append(states[0])
        reaching = {sign: system.leading_to(process.mask(states)) for sign, states in earners.items()}
        totals: list[float | None] = []
        for start in process.starts:
            signs = [sign for sign, states in reaching.items() if any(map(states.__getitem__, start))]
            if len(signs) > 1 or 0 in signs:
                state = mention(process.model.states[earners[0 if 0 in signs else signs[0]][0]])
                raise InputError(
                    "the total reward has no expected value: the game may go on forever, "
                    f"as through state {state}, with rewards that have no one sign on average"
                )
            totals.append((math.inf if signs[0] > 0 else -math.inf) if signs else None)
        return totals

    def gains(self, transform: HTransform[Scalar]) -> Gains[Scalar]:
        if self.process.parent is None or not self.reward.by_move:
            return transform.gains(self._step_means)
        # Under a condition, a move's reward is weighted by the h of its target.
        domain, earned, paying = transform.domain, {}, {state for state, _ in self.reward.by_move}
        for state in filter(self.moving.__getitem__, paying.union(self.reward.by_step(self.moving))):
            moves = self.reward.scored(state, self.process.system.moves(state))
            if paid := [transform.weighted(to, domain.embed(p * r)) for to, p, r in moves if r]:
                earned[state] = domain.total(paid)
        return Values.listed(self.process.size, earned, domain.zero)

    def _drift_sign(self, states: list[int]) -> int:
        """The sign of the long-run reward for a step in a closed class; 0 also when symbols leave it open."""
        amounts: list[mpq] = [self._step_means.get(state, mpq(0)) for state in states]
        if any(isinstance(amount, Formula) for amount in amounts):
            return 0
        if len(signs := {1 if amount > 0 else -1 for amount in amounts if amount}) == 1:
            return signs.pop()
        domain = Formulas() if self.process.model.formulas else Fractions()
        (drift,) = map(simplest, class_means(domain, self.system, states[:1], self._step_means, self.moving))
        return 0 if isinstance(drift, Formula) else (drift > 0) - (drift < 0)


class Average(TotalReward):
    """A written loop is played, and a state with no move earns 0 from then on."""

    name = "average"
    takes = ("reward",)
    labels: ClassVar = {"average": ("long-run average reward",)}
    method = "A closed class earns r/t a step at its anchor, and counts with the chance of entering it."
    depends_on_start = Stationary.depends_on_start

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        process = process.expanded if selection.needs_moves(options["reward"]) else process
        model = with_loops_played(process.model)
        return cls(replace(process, model=model), reward=selection.select_reward(model, options["reward"]))

    def estimate(self, trial: Trial) -> Estimates:
        raise InputError(NO_GAMES)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        domain, system, classes = transform.domain, self.system, self.endless_classes
        anchors = [anchor_of(system, states) for states in classes]
        means = class_means(domain, system, anchors, self._step_means, self.moving)
        by_start = entry_chances(transform, system, [*classes, list(self.stops)], is_complete=True)
        return self.keyed(domain.total(map(mul, chances, means)) for chances in by_start)


def anchor_of(system: System, states: Sequence[int]) -> int:
    """Any state of a closed class will do. A walk finds a common one, whose laps are short."""
    state, steps = states[0], min(4 * len(states), _MOST_WALKED) * (len(states) > _LEAST_WALKED)
    for choose in [random.Random(0).choices] * steps if steps else ():
        targets, chances = zip(*system.moves(state), strict=True)
        (state,) = choose(targets, [1 if type(each) is Formula else as_float(each) for each in chances])
    return state


def class_means(
    domain: Domain[Scalar], system: System, anchors: Sequence[int], earned: Column, stepping: Mask
) -> list[Scalar]:
    """For each closed class, the mean reward of a lap from its anchor back to it, over its mean steps."""
    wanted = masks.mask_of(system.size, anchors)
    laps = system.restricted(masks.everything(system.size), masks.complement(wanted))
    rewards = domain.solve(laps, earned, wanted, _LAP_REWARD)
    steps = domain.solve(laps, Column.on(stepping), wanted, _LAP_STEPS)
    return [rewards[at] / steps[at] if steps.support[at] else domain.zero for at in anchors]
