"""How long a game lasts: its mean, its distribution, its quantiles, and the time to return."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any, ClassVar, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.linear.ladder import CostEstimate, Finished, Form, Infinity
from exactprob.linear.system import LongFormulaError, SolvedSystem, Unknown
from exactprob.model.columns import Column
from exactprob.model.states import mention
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described, read_exact, read_rational
from exactprob.numbers.rationals import brief, read_integer
from exactprob.questions.endings import Endings, Probability
from exactprob.questions.estimates import Trial
from exactprob.questions.process import HTransform, Process, Solver, decided, scaled
from exactprob.questions.question import Answer, Estimates, Options, Phrase, Question
from exactprob.questions.selection import read_targets, select_targets

STEPS = Unknown("t", "the mean number of steps left")
SUMMED_STEPS = Unknown("u", "the mean sum of the steps left, counted afresh before every step")
GENERATING = Unknown("g", "the generating function of the number of steps left")
_Bracket: TypeAlias = tuple[int, int | None]  # steps that are too few for a share, and steps that are enough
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
    process, domain, system = transform.process, transform.domain, question.system
    wanted = process.mask(chain.from_iterable(compress(process.starts, question.are_sure)))
    each_step = transform.gains(Column.on(question.moving))
    steps = domain.solve(system, each_step, system.reachable(wanted) if with_variance else wanted, STEPS)
    # A game of T steps has T, T - 1, ..., 1 steps left on the way, which add up to (T^2 + T) / 2.
    summed = domain.solve(system, steps.only(process.shown), wanted, SUMMED_STEPS) if with_variance else None
    answers: list[Answer[Scalar]] = []
    for start, ends in zip(process.starts, question.are_sure, strict=True):
        if not ends:
            answers.append(dict.fromkeys(("steps", "variance")[: 1 + with_variance], Infinity.PLUS))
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
        return self.keyed(Infinity.PLUS if k is None else embed(mpq(k)) for k in self.least_steps)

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
        return self.keyed([back if back is Infinity.PLUS else back + 1] * len(self.process.starts))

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
