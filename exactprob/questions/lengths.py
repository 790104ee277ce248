"""How long a game lasts: its mean, its distribution, its quantiles, and the time to return."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, compress
from typing import ClassVar, Self, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import Finished, Form, Infinity, Leaf, Nested, decide, finish
from exactprob.linear.system import LongFormulaError, SolvedSystem, System, Unknown
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.model import Distribution
from exactprob.model.states import mention
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described, read_exact, read_rational
from exactprob.numbers.rationals import brief, read_integer
from exactprob.questions.endings import Endings, Probability
from exactprob.questions.estimates import Trial
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process, scaled
from exactprob.questions.question import Answer, Estimates, Options, Phrase, Question
from exactprob.questions.selection import read_targets, select_targets

STEPS = Unknown("t", "the mean number of steps left")
SUMMED_STEPS = Unknown("u", "the mean sum of the steps left, counted afresh before every step")
GENERATING = Unknown("g", "the generating function of the number of steps left")
_BITS = 48
_QUICK_WORK = 200_000  # moves that plain Python follows in less time than a kernel takes to load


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
    process, domain, system, stops = transform.process, transform.domain, question.system, question.stops
    doubtful = may_miss(process, system, stops)
    finite = [not any(map(doubtful.__getitem__, start)) for start in process.starts]
    wanted = process.mask(chain.from_iterable(compress(process.starts, finite)))
    each_step = transform.gains(Column.on(process.moving(stops)))
    steps = domain.solve(system, each_step, system.reachable(wanted) if with_variance else wanted, STEPS)
    # A game of T steps has T, T - 1, ..., 1 steps left on the way, which add up to (T^2 + T) / 2.
    summed = domain.solve(system, steps.only(process.shown), wanted, SUMMED_STEPS) if with_variance else None
    answers: list[Answer[Scalar]] = []
    for start, ends in zip(process.starts, finite, strict=True):
        if not ends:
            answers.append(dict.fromkeys(("steps", "variance")[: 1 + with_variance], Infinity.PLUS))
            continue
        mean = transform.mean(start, steps)
        answers.append({"steps": mean})
        if summed is not None:
            answers[-1]["variance"] = transform.mean(start, summed) * 2 - mean - mean * mean
    return answers


def may_miss(process: Process, system: System, stops: frozenset[int]) -> masks.Mask:
    """The states from which the stops may never come."""
    return system.leading_to(masks.complement(system.leading_to(process.mask(stops))))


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

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        if form != Form():
            raise InputError(
                "a generating function is a formula, and has no residue or decimal; the lengths do"
            )
        try:
            return super()._answers(form, record)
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
        return self._found(transform.domain.embed)

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        return self._found(lambda steps: finish(steps, form))

    def _found(self, convert: Callable[[mpq], Leaf]) -> list[Answer[Leaf]]:
        return self.keyed(Infinity.PLUS if k is None else convert(mpq(k)) for k in self.least_steps())

    def least_steps(self) -> list[int | None]:
        """For each start; None where no number of steps will do."""
        if not self.share:
            return [0] * len(self.process.starts)
        are_met = self._is_ever_met()
        unsettled = [place for place, is_met in enumerate(are_met) if is_met]
        brackets: dict[int, tuple[int, int | None]] = {}
        for horizon in self._horizons():
            if unsettled:
                brackets |= dict(zip(unsettled, self._followed(self._from(unsettled), horizon), strict=True))
                unsettled = [place for place in unsettled if brackets[place][1] is None]
        return [self._bisected(at, *brackets[at]) if is_met else None for at, is_met in enumerate(are_met)]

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
        if 1 in masks.intersection(may_miss(process, system, self.stops), process.start_mask):
            signs = self._compared(process, None)
        else:
            signs = [int(self.share < 1)] * len(process.starts)
        # The chance of ever stopping is reached only if no cycle can delay the stop.
        return [
            sign > 0 or (sign == 0 and system.plan(process.mask(start), self.stopping).is_acyclic)
            for start, sign in zip(process.starts, signs, strict=True)
        ]

    def _followed(self, process: Process, horizon: int) -> list[tuple[int, int | None]]:
        """For each start, the steps that bounds show to be too few, and those that are enough."""
        brackets: list[tuple[int, int | None]] = [(-1, None)] * len(process.starts)

        def follow(domain: Domain[Scalar]) -> Nested[Scalar]:
            stopped = dict.fromkeys(range(len(brackets)), domain.zero)
            for steps, arrived in enumerate(HTransform(process, domain).arrivals(self.stops, horizon)):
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
        decide(follow, lambda _: True, process.cost(horizon), bits)
        return brackets

    def _bisected(self, place: int, too_few: int, enough: int | None) -> int:
        while enough is None or enough - too_few > 1:
            steps = 2 * too_few + 2 if enough is None else (too_few + enough) // 2
            is_short = self._compared(self._from([place]), steps)[0] < 0
            too_few, enough = (steps, enough) if is_short else (too_few, steps)
        return enough

    def _compared(self, process: Process, steps: int | None) -> list[int]:
        """For each start, the sign of the chance of stopping within the steps, less the share."""

        def verdict(bounds: Nested[Interval]) -> list[int] | None:
            chances = [own["probability"] for own in cast(list[dict[str, Interval]], bounds)]
            if any(each.low <= self.share <= each.high and each.low < each.high for each in chances):
                return None
            return [(each.low > self.share) - (each.high < self.share) for each in chances]

        question = Probability(process, self.stops, steps)
        found = decide(question.compute, verdict, question.cost, _BITS + (steps or 0).bit_length())
        if found is None:
            raise LimitError(
                f"bounds cannot tell the chance of having stopped from {brief(self.share)}, "
                "and its fraction is past the limits; try a slightly different share"
            )
        return found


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
        process, domain = self.process, transform.domain
        if not (following := self.first_moves()):
            return self.keyed([domain.one] * len(process.starts))
        if any(map(may_miss(process, self.system, self.stops).__getitem__, following)):
            return self.keyed([Infinity.PLUS] * len(process.starts))
        each_step = transform.gains(Column.on(process.moving(self.stops)))
        steps = domain.solve(self.system, each_step, process.mask(following), STEPS)
        return self.keyed([transform.mean(following, steps) + 1] * len(process.starts))

    def estimate(self, trial: Trial) -> Estimates:
        if not (following := self.first_moves()):
            return {"return": trial.mean({1: trial.games})}
        away = Steps(self.process.from_start(following), self.stops).played_lengths(trial)
        return {"return": trial.mean({steps + 1: count for steps, count in away.items()})}

    def first_moves(self) -> Distribution:
        """An ending has none. Of the state's copies before and after a condition is met, the first counts."""
        return dict(self.process.system.moves(min(filter(self.process.present.__getitem__, self.stops))))


class Summary(Endings):
    """What is reported when no question is asked: the endings and the length of the game."""

    name = "report"
    labels: ClassVar = {**Endings.labels, **Steps.labels, **Variance.labels}
    method = f"{Endings.method} {Variance.method}"

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        endings, lengths = super().solve(transform), _moments(self, transform, with_variance=True)
        return [first | second for first, second in zip(endings, lengths, strict=True)]
