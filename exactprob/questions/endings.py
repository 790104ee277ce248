"""Where and when a game ends: the chances of its endings, what they pay, and the length until then."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, takewhile
from typing import Any, ClassVar, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.linear.ladder import CostEstimate, Finished, Form, Nested, check_form, enclosures, finish
from exactprob.linear.system import CHANCE, LongFormulaError, SolvedSystem, System, Unknown
from exactprob.model import masks
from exactprob.model.columns import Column, formulas_in
from exactprob.model.states import mention
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described, read_exact, read_rational
from exactprob.numbers.rationals import brief, read_integer
from exactprob.questions.estimates import Trial, as_float
from exactprob.questions.process import HTransform, Process, Solver, decided, read_discount, scaled
from exactprob.questions.question import Answer, Estimates, Options, Phrase, Question, Tabled
from exactprob.questions.selection import read_groups, read_payoff, read_targets, read_within, select_targets

MEAN_PAYOFF = Unknown("y", "the expected payoff of the game's ending")
_LEADER_BITS, _TRIES = 64, 2  # of the bounds that rule endings out
STEPS = Unknown("t", "the mean number of steps left")
SUMMED_STEPS = Unknown("u", "the mean sum of the steps left, counted afresh before every step")
GENERATING = Unknown("g", "the generating function of the number of steps left")
_Bracket: TypeAlias = tuple[int, int | None]  # steps that are too few for a share, and steps that are enough
_BITS = 48
_QUICK_WORK = 200_000  # moves that plain Python follows in less time than a kernel takes to load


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
        for bounds in takewhile(bool, enclosures(self.compute, _LEADER_BITS, _TRIES)):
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


class Steps(Question):
    name = "steps"
    labels: ClassVar = {"steps": ("mean length",)}

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return _moments(self, transform, with_variance=False)

    def estimate(self, trial: Trial) -> Estimates:
        return {"steps": trial.mean(self.played_lengths(trial))}


class Variance(Question):
    name = "variance"
    labels: ClassVar = {"variance": ("variance of the length",)}
    method = "At the start the mean square of the steps is 2u - t, and the variance is that less t squared."

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(each["variance"] for each in _moments(self, transform, with_variance=True))

    def estimate(self, trial: Trial) -> Estimates:
        return {"variance": trial.variance(self.played_lengths(trial))}


def _moments(question: Question, transform: HTransform[Scalar], with_variance: bool) -> list[Answer[Scalar]]:
    """The mean and the variance of the length. Both are infinite if the stop may never come."""
    process, domain, system = transform.process, transform.domain, question.system
    wanted = process.mask(chain.from_iterable(compress(process.starts, question.are_sure)))
    each_step = transform.gains(Column.on(question.moving))
    steps = domain.solve(system, each_step, system.reachable(wanted) if with_variance else wanted, STEPS)
    # A game of T steps has T, T - 1, ..., 1 steps left on the way, which add up to (T^2 + T) / 2.
    summed = domain.solve(system, steps.only(process.shown), wanted, SUMMED_STEPS) if with_variance else None
    answers: list[Answer[Scalar]] = []
    for start, ends in zip(process.starts, question.are_sure, strict=True):
        if not ends:
            answers.append(dict.fromkeys(("steps", "variance")[: 1 + with_variance], math.inf))
            continue
        mean = transform.mean(start, steps)
        answers.append({"steps": mean})
        if summed is not None:
            answers[-1]["variance"] = transform.mean(start, summed) * 2 - mean - mean * mean
    return answers


@dataclass(frozen=True)
class Lengths(Question):
    name = "lengths"
    takes = ("target", "within")
    needs = "within", "a list of lengths needs its longest, as in --within 20"
    labels: ClassVar = {"lengths": ("length", "chance")}

    within: int = 0

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        within = read_integer(options.get("within"), "the longest length", least=0)
        if (count := within * len(process.starts)) > limits.MAX_LISTED_LENGTHS:
            raise LimitError(
                f"a list of {brief(count)} lengths is over the limit of {limits.MAX_LISTED_LENGTHS:,}; "
                "ask for a quantile, or for the probability within that many steps"
            )
        return cls(process, read_targets(process, options), within)

    @property
    def width(self) -> int:
        return self.within + 1

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(map(list, zip(*transform.arrivals(self.stops, self.within), strict=True)))

    def estimate(self, trial: Trial) -> Estimates:
        counts = self.played_lengths(trial)
        return {"lengths": [trial.share(counts[length]) for length in range(self.within + 1)]}


@dataclass(frozen=True, kw_only=True)
class Generating(Question):
    """The sum of P(length = k) z^k."""

    name = "generating"
    takes = ("target", "symbol")
    labels: ClassVar = {"generating": ("generating function",)}
    is_formula, skips_hidden = True, False
    unplayable = "a generating function is a formula, and cannot be simulated; the lengths can"

    symbol: Formula

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        symbol = read_exact("z" if options.get("symbol") is None else options.get("symbol"))
        names = list(symbol.degrees()) if isinstance(symbol, Formula) else []
        if len(names) != 1 or symbol != Formula.symbol(names[0]):
            raise InputError(f'the symbol must be a name, such as "z", not {described(symbol)}')
        if any(names[0] in formula.degrees() for formula in process.model.formulas):
            raise InputError(
                f"the chain's chances already hold the symbol {quoted(names[0])}; "
                "rename it with --set, or pass another symbol"
            )
        return cls(process, read_targets(process, options), symbol=symbol)

    @property
    def formulas(self) -> list[Formula]:
        return [self.symbol]

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        counted = scaled(self.system, self.symbol)
        return self.keyed(transform.means(counted, Column.on(self.stopping), GENERATING))

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        if form != Form():
            raise InputError("a generating function is a formula, with no residue or decimal; use lengths")
        try:
            return super().answers(form, record)
        except LongFormulaError as error:
            raise LimitError(f"the generating function {error.size}; ask for the lengths instead") from None


@dataclass(frozen=True, kw_only=True)
class Quantile(Question):
    """Bounds place it, and fractions decide where its chance is met exactly."""

    name = "quantile"
    takes = ("target", "quantile")
    needs = "quantile", "a quantile needs its share, as in --quantile 9/10"
    labels: ClassVar = {"quantile": ("quantile of the length",)}
    method = "The chance of having stopped is followed step by step, and compared with the share exactly."
    skips_hidden = False

    share: mpq

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        share = read_share(options.get("quantile"))
        if process.model.formulas:
            raise InputError("a quantile depends on the symbols; give them values, or ask for the lengths")
        return cls(process, read_targets(process, options), share=share)

    def captions(self) -> list[Phrase]:
        return [("The fewest steps within which the game stops with a chance of at least ", self.share)]

    def estimate(self, trial: Trial) -> Estimates:
        return {"quantile": trial.quantile(self.played_lengths(trial), self.share)}

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        embed = transform.domain.embed
        return self.keyed(math.inf if k is None else embed(mpq(k)) for k in self.least_steps)

    @cached_property
    def least_steps(self) -> list[int | None]:
        """For each start; None where no number of steps will do."""
        places = range(len(self.process.starts))
        if not self.share:
            return [0 for _ in places]
        brackets: dict[int, _Bracket] = dict.fromkeys(compress(places, self._is_ever_met()), (-1, None))
        for horizon in self._horizons():
            if unsettled := [place for place, (_, enough) in brackets.items() if enough is None]:
                brackets.update(zip(unsettled, self._followed(self._from(unsettled), horizon), strict=True))
        return [self._bisected(place, *brackets[place]) if place in brackets else None for place in places]

    def _horizons(self) -> list[int]:
        """How far to follow the game: for an instant, without a kernel, and until squaring is cheaper."""
        moves = max(1, len(self.process.model.targets))
        longest = min(limits.MAX_STEPPING_WORK // moves, max(4096, self.process.size**3 // moves), 10**6)
        return sorted({min(steps, longest) for steps in (16, _QUICK_WORK // moves, longest)})

    def _from(self, places: list[int]) -> Process:
        process = self.process
        if len(places) == len(process.starts):
            return process
        return process.from_states(state for place in places for state in process.starts[place])

    def _is_ever_met(self) -> list[bool]:
        process, system = self.process, self.system
        signs = [int(self.share < 1)] * len(process.starts)
        if not all(self.are_sure):
            asked = Probability(process, self.stops)
            signs = signs_against(self.share, asked.chances, process, asked.cost, _BITS, tells_ties=True)
        # The chance of ever stopping is reached only if no cycle can delay the stop.
        return [
            sign > 0 or (sign == 0 and system.plan(process.mask(start), self.stopping).is_acyclic)
            for start, sign in zip(process.starts, signs, strict=True)
        ]

    def _followed(self, process: Process, horizon: int) -> list[_Bracket]:
        """For each start, as far as bounds can tell."""
        brackets: list[_Bracket] = [(-1, None)] * len(process.starts)

        def follow(transform: HTransform[Scalar]) -> list[Scalar]:
            stopped = dict.fromkeys(range(len(brackets)), transform.domain.zero)
            for steps, arrived in enumerate(transform.arrivals(self.stops, horizon)):
                for place in list(stopped):
                    stopped[place] += arrived[place]
                    chance = Interval.of(stopped[place])
                    if chance.high < self.share:
                        brackets[place] = (steps, None)
                    elif chance.low >= self.share:
                        brackets[place] = (brackets[place][0], steps)
                        del stopped[place]
                if not stopped:
                    break
            return []

        bits = _BITS + horizon.bit_length() + min(self.share.denominator.bit_length(), 256)
        decided(process, follow, lambda _: True, process.cost(horizon), bits)
        return brackets

    def _bisected(self, place: int, too_few: int, enough: int | None) -> int:
        while enough is None or enough - too_few > 1:
            steps = 2 * too_few + 2 if enough is None else (too_few + enough) // 2
            asked, bits = Probability(self._from([place]), self.stops, steps), _BITS + steps.bit_length()
            (sign,) = signs_against(self.share, asked.chances, asked.process, asked.cost, bits)
            too_few, enough = (steps, enough) if sign < 0 else (too_few, steps)
        return enough


def signs_against(
    share: mpq, chances: Solver, process: Process, cost: CostEstimate, bits: int, tells_ties: bool = False
) -> list[int]:
    """The sign of each of the chances less the share. Unless it `tells_ties`, a 0 may stand for a 1."""

    def verdict(bounds: list[Interval]) -> list[int] | None:
        if any(x.low < share <= x.high or (tells_ties and x.low == share < x.high) for x in bounds):
            return None
        return [(each.low > share) - (each.high < share) for each in bounds]

    if (signs := decided(process, chances, verdict, cost, bits)) is None:
        raise LimitError(
            f"bounds cannot tell a chance from the share {brief(share)}, "
            "and its fraction is past the limits; try a slightly different share"
        )
    return signs


def read_share(written: object) -> mpq:
    share = read_rational(written, "the share")
    if not 0 <= share <= 1:
        raise InputError(f"the share must be from 0 to 1, such as 9/10 or 90%, not {brief(share)}")
    return share


class Return(Question):
    """The mean number of steps from a state back to it. It is the same whatever the start."""

    name = "return"
    needs = "target", "a return needs its state as the target, as in --target dry"
    labels: ClassVar = {"return": ("mean return time",)}
    method = "The return takes one step, and then the mean number of steps left from where that leads."

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        model = process.model
        targets = select_targets(model, options.get("target"))
        if (count := len(set(map(model.original_of, targets)))) != 1:
            raise InputError(f"a return is to one state, and the target names {count:,}")
        if not any(map(process.present.__getitem__, targets)):
            named = mention(model.states[min(targets)])
            raise InputError(f"the state {named} is in no game that meets the condition")
        return cls(process, targets)

    @property
    def depends_on_start(self) -> bool:
        return self.process.parent is not None

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        back = cast(list[Any], self.away.compute(transform.domain))[0]["steps"]
        return self.keyed([back if isinstance(back, float) else back + 1] * len(self.process.starts))

    def estimate(self, trial: Trial) -> Estimates:
        lengths = self.away.played_lengths(trial)
        return {"return": trial.mean({steps + 1: count for steps, count in lengths.items()})}

    @cached_property
    def away(self) -> Steps:
        """The way back after the first step, in which an ending stays put.

        Of the state's copies before and after a condition is met, the first counts.
        """
        state = min(filter(self.process.present.__getitem__, self.stops))
        following = dict(self.process.system.moves(state)) or {state: mpq(1)}
        return Steps(self.process.from_start(following), self.stops)


class Summary(Endings):
    """What is reported when no question is asked: the endings and the length of the game."""

    name = "report"
    labels: ClassVar = {**Endings.labels, **Steps.labels, **Variance.labels}
    method = f"{Endings.method} {Variance.method}"

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        endings, lengths = super().solve(transform), _moments(self, transform, with_variance=True)
        return [first | second for first, second in zip(endings, lengths, strict=True)]
