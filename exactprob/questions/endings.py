"""Where a game ends: the chance of a target or of each ending, the likeliest, and what they pay."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import ClassVar, Self, cast

from gmpy2 import mpq

from exactprob.base.errors import InputError
from exactprob.linear.ladder import Finished, Form, Nested, check_form, enclosures, finish
from exactprob.linear.system import CHANCE, SolvedSystem, System, Unknown
from exactprob.model import masks
from exactprob.model.columns import Column, formulas_in
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Formula
from exactprob.questions.estimates import Trial, as_float
from exactprob.questions.process import HTransform, Process, read_discount
from exactprob.questions.question import Answer, Estimates, Options, Question, Tabled
from exactprob.questions.selection import read_groups, read_payoff, read_targets, read_within, select_targets

MEAN_PAYOFF = Unknown("y", "the expected payoff of the game's ending")
_BITS, _TRIES = 64, 2  # of the bounds that rule endings out


class Probability(Question):
    name = "probability"
    takes = ("target", "within")
    needs = "target", "a probability needs a target"
    labels: ClassVar = {"probability": ("probability",)}

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, select_targets(process.model, options.get("target")), read_within(options))

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(self.chances(transform))

    def chances(self, transform: HTransform[Scalar]) -> list[Scalar]:
        if self.within is None:
            return transform.means(self.system, Column.on(self.stopping), CHANCE)
        return transform.means_within(self.system, transform.gains(Column.on(self.stopping)), self.within + 1)

    def estimate(self, trial: Trial) -> Estimates:
        return {"probability": trial.share(sum(game.last in self.stops for game in self.played(trial)))}


class Endings(Tabled):
    """The chance of each ending, and of playing forever. A target ends the game too."""

    name = "endings"
    takes = ("target", "by")
    labels: ClassVar = {"endings": ("ending", "chance"), "never": ("never ends",)}
    stops_at_endings = True
    method = "A chance that is not derived here is what the others leave of 1."

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options)
        stops = filter(process.present.__getitem__, sorted(process.ends(targets)))
        return cls(process, targets, groups=read_groups(process, stops, options.get("by")))

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        groups = [*self.groups.values(), list(masks.members(self.endless))]
        return [
            {"endings": dict(zip(self.groups, chances, strict=False)), "never": chances[-1]}
            for chances in entry_chances(transform, self.system, groups, is_complete=True)
        ]

    def estimate(self, trial: Trial) -> Estimates:
        """The likeliest endings get the estimates of all endings, since games cannot tell which they are."""
        lasts: Counter[int] = Counter()
        lengths: Counter[float] = Counter()
        for (last, length, _, _), count in Counter(self.played(trial)).items():
            lasts[last] += count
            lengths[length if last in self.stops else math.inf] += count
        found: Estimates = {"endings": self.shares(trial, lasts), "never": trial.share(lengths[math.inf])}
        if "steps" in self.labels:
            found |= {"steps": trial.mean(lengths), "variance": trial.variance(lengths)}
        return found


class Never(Question):
    name = "never"
    labels: ClassVar = {"never": ("never ends",)}

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        groups = [list(masks.members(self.endless)), sorted(self.stops)]
        return self.keyed(own[0] for own in entry_chances(transform, self.system, groups, is_complete=True))


def entry_chances(
    transform: HTransform[Scalar], system: System, groups: Sequence[Sequence[int]], is_complete: bool
) -> list[list[Scalar]]:
    """For each start, the chance of each group of states, none of which can be left for another.

    If `is_complete`, every game enters one of them.
    """
    process, domain = transform.process, transform.domain
    reachable = system.reachable(process.start_mask)
    reached = [place for place, group in enumerate(groups) if any(map(reachable.__getitem__, group))]
    final = process.mask(state for group in groups for state in group)
    if any(system.rows.successors(state) for state in masks.members(final)):
        system = system.restricted(masks.complement(final))
    chances = [[domain.zero] * len(groups) for _ in process.starts]
    # One system for each group, or one for each start: whichever is fewer.
    if len(reached) - is_complete > len(process.starts):
        for start, own in zip(process.starts, chances, strict=True):
            visits = transform.visits(system, start, final)
            for place in reached:
                own[place] = transform.scaled(start, domain.total(map(visits.__getitem__, groups[place])))
        return chances
    for place in reached[: len(reached) - is_complete]:
        means = transform.means(system, Column.on(process.mask(groups[place])), CHANCE)
        for own, mean in zip(chances, means, strict=True):
            own[place] = mean
    for own in chances if is_complete else ():
        own[reached[-1]] = 1 - domain.total(own[place] for place in reached[:-1])
    return chances


class Likeliest(Endings):
    """Every ending of the largest chance. Bounds rule endings out, and fractions compare the rest."""

    name = "likeliest"
    labels: ClassVar = {"likeliest": ("likeliest ending", "chance")}

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        """The chance of each of `groups`, which may be only some of the endings."""
        groups = list(self.groups.values())
        is_complete = sum(map(len, groups)) == len(self.stops) and 1 not in self.endless
        by_start = entry_chances(transform, self.system, groups, is_complete)
        return [dict(zip(self.groups, chances, strict=True)) for chances in by_start]

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        self.check_size(form.places)
        check_form(form, self.cost.is_symbolic)
        is_plain = self.cost.is_light or self.cost.is_symbolic or record is not None
        leaders = [] if is_plain else self._leaders()
        kept = set().union(*leaders) or self.groups
        rivals = replace(self, groups={key: group for key, group in self.groups.items() if key in kept})
        if leaders and all(len(keys) == 1 for keys in leaders):
            found = zip(leaders, Question.answers(rivals, form), strict=True)
            return self.keyed({key: chances[key]} for (key,), chances in found)
        return self.keyed(_largest(chances, form) for chances in Question.answers(rivals, Form(), record))

    def _leaders(self) -> list[list[Hashable]]:
        """For each start, the groups that bounds cannot rule out. Nothing, if a start may have none."""
        leaders = []
        for bounds in takewhile(bool, enclosures(self.compute, _BITS, _TRIES)):
            by_start = cast(list[dict[Hashable, Interval]], bounds)
            floors = [max((chance.low for chance in own.values()), default=0) for own in by_start]
            if min(floors) > 0:
                pairs = zip(by_start, floors, strict=True)
                leaders = [[key for key in own if own[key].high >= floor] for own, floor in pairs]
                if all(len(keys) == 1 for keys in leaders):
                    break
        return leaders


def _largest(chances: dict[Hashable, mpq], form: Form) -> Nested[Finished]:
    if Formula in map(type, chances.values()):
        raise InputError(
            "the likeliest ending depends on the symbols; give them values, or ask for all endings"
        )
    top = max(chances.values(), default=0)
    return {key: finish(chance, form) for key, chance in chances.items() if chance == top and top}


@dataclass(frozen=True, kw_only=True)
class Payoff(Question):
    """The mean of what the endings pay. Endless play pays 0, and a target ends the game too."""

    name = "payoff"
    takes = ("target", "payoff", "discount")
    needs = "payoff", "a payoff needs what the endings pay, as in --payoff win=10"
    labels: ClassVar = {"payoff": ("expected payoff",)}
    stops_at_endings = True

    amounts: Column

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        discount = read_discount(options.get("discount"), process.model.discount)
        process = process if discount is None else process.expanded
        targets = read_targets(process, options)
        amounts = read_payoff(process, options.get("payoff"), process.ends(targets))
        return cls(process, targets, amounts=Column.within(process.present, amounts), discount=discount)

    @property
    def formulas(self) -> list[Formula]:
        return formulas_in(self.amounts.table)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(transform.means(self.system, self.amounts, MEAN_PAYOFF))

    def estimate(self, trial: Trial) -> Estimates:
        paid = (0 if game.last < 0 else self.amounts.get(game.last, 0) for game in self.played(trial))
        return {"payoff": trial.mean(Counter(map(as_float, paid)))}
