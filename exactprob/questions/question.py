"""What every kind of question has: its options, its table, its simulation and its answer's form."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, NoResidueError
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import CostEstimate, Finished, Form, Infinity, Leaf, Missing, Nested, evaluate
from exactprob.linear.system import SolvedSystem
from exactprob.model import masks
from exactprob.model.masks import Mask
from exactprob.model.model import Reward
from exactprob.model.states import mention
from exactprob.numbers.answers import as_mpq_or_sympy
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Formula
from exactprob.numbers.rationals import RoundedText, about, check_places, read_integer
from exactprob.numbers.residues import check_prime
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.selection import group_states, select_targets

# What a user may pass with a question. A question lists those that it takes, and may declare its own.


# By name, as the user wrote them. None is not given.
Options: TypeAlias = dict[str, object]


class Option(NamedTuple):
    """A keyword of `report`, and with a `metavar` also a flag of the solve command.

    `implies` names the question that it asks, where `ask` does not say.
    """

    name: str
    implies: str = ""
    metavar: str = ""
    help: str = ""
    is_integer: bool = False
    is_repeated: bool = False


TARGET = Option("target", "probability", "NAME", "a state or a label", is_repeated=True)
WITHIN = Option("within", "probability", "K", "count only the first K steps", is_integer=True)
DISCOUNT = Option("discount", "reward", "G", "what step t earns counts G^t times, as with 0.9; 1 is none")
BY = Option("by")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


# What a question may ask of a simulation, which plays the games and works out the intervals.


# In the shape of the exact answer, with an estimate for each number.
Estimates: TypeAlias = dict[str, object]

CUT_OFF = -1  # the last state of a game that a discount stopped


class Played(NamedTuple):
    last: int
    length: int
    total: float
    visits: Counter[int]  # of the states that a step left, if they were asked for


class Sampler(Protocol):
    """`counts` say how often each outcome came."""

    games: int

    def play(
        self,
        process: Process,
        final: Mask,
        within: int | None = None,
        *,
        reward: Reward | None = None,
        discount: mpq | None = None,
        counts_visits: bool = False,
    ) -> Iterator[Played]:
        """The games from the process's one start, each up to a final state or for `within` steps."""

    def share(self, count: int) -> object: ...
    def mean(self, counts: Mapping[float, int]) -> object: ...
    def variance(self, counts: Mapping[float, int]) -> object: ...
    def quantile(self, counts: Mapping[float, int], share: mpq) -> object: ...


def as_float(number: mpq) -> float:
    """The nearest double, whatever gmpy2's context, and an infinity past the largest."""
    try:
        return int(number.numerator) / int(number.denominator)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


# The rows of an answer that is a table: single states, or groups of them.


Groups: TypeAlias = Mapping[Hashable, Sequence[int]]


def read_groups(process: Process, states: Iterable[int], by: object) -> Groups:
    """Each state alone, or those that `by` maps to the same value together."""
    model = process.model
    if model.original is not None:
        return group_states(model, sorted(states, key=model.original_of), (lambda s: s) if by is None else by)
    return (
        {model.states[state]: (state,) for state in states} if by is None else group_states(model, states, by)
    )


def check_rows(process: Process, rows: int) -> None:
    """One start's table is no longer than the game, but those of many starts can be its square."""
    starts = len(process.starts)
    if starts > 1 and starts * rows > limits.MAX_TABLE_ENTRIES:
        raise LimitError(
            f"a table of {rows:,} rows for each of {starts:,} starts is over the limit of "
            f"{about(limits.MAX_TABLE_ENTRIES)} rows in all; name fewer starts with from_states or --start"
        )


def played_shares(sampler: Sampler, groups: Groups, lasts: Counter[int]) -> dict[Hashable, object]:
    return {key: sampler.share(sum(lasts[state] for state in group)) for key, group in groups.items()}


# What every kind of question has.


# From one start: each JSON key with a number, a table by state or group, or a list by length.
Answer: TypeAlias = dict[Hashable, Nested[Leaf]]
# Words and exact numbers, which a report sets in one line.
Phrase: TypeAlias = tuple[object, ...]


@dataclass(frozen=True)
class Question(ABC):
    """A checked question about a process. With no `targets`, the game stops at its endings.

    A subclass holds all that reports, derivations, simulations and the solve command know about it.
    """

    name: ClassVar[str]  # for --ask, and the JSON key
    takes: ClassVar[tuple[Option, ...]] = (TARGET,)
    needs: ClassVar[tuple[Option, str] | None] = None  # an option that must be given, and how to say so
    labels: ClassVar[Mapping[str, tuple[str, ...]]]  # by key: a number's words, or a table's two headings
    method: ClassVar[str] = ""  # what a derivation adds to the equations
    stops_at_endings: ClassVar[bool] = False  # even where there is a target
    is_formula: ClassVar[bool] = False  # even where the chain has no symbol
    skips_hidden: ClassVar[bool] = False  # whether `solve` lets the hidden states of a Between take no step
    is_for_games: ClassVar[bool] = False  # whether best play has such an objective

    process: Process
    targets: frozenset[int] | None = None

    def __post_init__(self) -> None:
        if not self.skips_hidden or self.horizon is not None:
            object.__setattr__(self, "process", self.process.expanded)

    @classmethod
    def ask(cls, process: Process, options: Options) -> Self:
        own = {option.name: options.get(option.name) for option in cls.takes}
        process.model.check_settled(within=own.get("within", own.get("after")))
        if DISCOUNT in cls.takes:
            process.model.check_settled(discount=options.get("discount"))
        question = cls.read(process, own)
        if question.depends_on_start:
            process.check_start()
        check_rows(process, question.width)
        return question

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, read_targets(process, options))

    @property
    def stops(self) -> frozenset[int]:
        stops = self.process.stops(self.targets)
        return self.process.endings | stops if self.stops_at_endings and self.targets is not None else stops

    @property
    def horizon(self) -> int | None:
        """The number of steps that are followed, if that is bounded."""
        return None

    @property
    def depends_on_start(self) -> bool:
        return True

    @property
    def formulas(self) -> Sequence[Formula]:
        """Those of the question itself, such as a reward's."""
        return ()

    @property
    def width(self) -> int:
        """About how many numbers one start's answer has."""
        return 1

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(self.horizon or 0, self.formulas)

    @property
    def always_stops(self) -> bool:
        return not self.endless_classes()

    def settings(self) -> list[Phrase]:
        """What a report lists after the target, as in "Target: win, within 5 steps"."""
        return [] if self.horizon is None else [("within ", *counted_steps(self.horizon))]

    def captions(self) -> list[Phrase]:
        """The lines of a report that say what is asked, where the labels do not."""
        return []

    @abstractmethod
    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        """For each start, in any domain."""

    def estimate(self, sampler: Sampler) -> Estimates:
        """The answer from the one start, by playing."""
        raise InputError(f"the question {self.name} cannot be simulated")

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        self.check_places(form.places)
        return self._answers(form, record)

    def check_places(self, places: int | None, width: int = 1) -> None:
        count = max(width, self.width) * len(self.process.starts)
        if places and count * places > limits.MAX_TOTAL_DIGITS:
            raise LimitError(
                f"{count:,} numbers of {places:,} places are over the limit of "
                f"{about(limits.MAX_TOTAL_DIGITS)} digits in all; ask for fewer places"
                + ", or name fewer starts with from_states or --start"
                * (len(self.process.starts) > 1)
            )

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        return cast(list[Answer[Finished]], evaluate(self.compute, form, self.cost, record))

    def compute(self, domain: Domain[Scalar]) -> Nested[Scalar]:
        return list(self.solve(HTransform(self.process, domain)))

    def keyed(self, by_start: Iterable[Nested[Leaf]]) -> list[Answer[Leaf]]:
        return [{self.name: entry} for entry in by_start]

    def endless_classes(self) -> list[list[int]]:
        """The recurrent classes that a game may enter and then never stop."""
        process, system = self.process, self.process.stopped_at(self.stops)
        stopping = system.leading_to(process.mask(self.stops | process.endings))
        trapped = masks.difference(system.reachable(process.start_mask), stopping) if 0 in stopping else b""
        return system.closed_classes(trapped) if 1 in trapped else []

    def played(
        self, sampler: Sampler, counts_visits: bool = False, discount: mpq | None = None
    ) -> Iterator[Played]:
        """Games up to a stop or the horizon. One that can no longer end is cut off."""
        endless = (state for states in self.endless_classes() for state in states)
        final = self.process.mask([*self.stops, *self.process.endings, *endless])
        return sampler.play(self.process, final, self.horizon, discount=discount, counts_visits=counts_visits)

    def played_lengths(self, sampler: Sampler) -> Counter[float]:
        """How often each length came. A game that does not stop is infinitely long."""
        stops = self.stops
        return Counter(game.length if game.last in stops else math.inf for game in self.played(sampler))


def read_targets(process: Process, options: Options) -> frozenset[int] | None:
    return None if (target := options.get("target")) is None else select_targets(process.model, target)


def read_within(options: Options) -> int | None:
    return None if (steps := options.get("within")) is None else read_integer(steps, "within", least=0)


def discount_setting(process: Process, discount: mpq | None) -> list[Phrase]:
    if discount is None:
        return [("no discount",)] * (process.model.discount is not None)
    return [("discount ", discount)]


def counted_steps(count: int) -> Phrase:
    return count, " step" if count == 1 else " steps"


# Answers in the types that Python users get.


def read_form(mod: object, digits: object) -> Form:
    if mod is not None and digits is not None:
        raise InputError("give either mod or digits, not both")
    return Form(None if mod is None else check_prime(mod), None if digits is None else check_places(digits))


def as_python(
    answer: Nested[Finished], form: Form, is_symbolic: bool, keys: tuple[Hashable, ...] = ()
) -> Any:
    """Raises NoResidueError where a residue is missing. `keys` lead to this part of the whole answer."""
    if isinstance(answer, str):  # the commonest leaves come first, since a table may have millions
        return RoundedText(answer)
    if isinstance(answer, int) or (type(answer) is mpq and not is_symbolic):
        return answer
    if isinstance(answer, dict):
        return {key: as_python(entry, form, is_symbolic, (key,)) for key, entry in answer.items()}
    if isinstance(answer, list):
        return [as_python(entry, form, is_symbolic, (place,)) for place, entry in enumerate(answer)]
    if isinstance(answer, Infinity):
        return answer.value
    if isinstance(answer, Missing):
        raise NoResidueError(form.prime or 0, f"the answer for {mention(keys[0])}" if keys else "the answer")
    return as_mpq_or_sympy(answer, is_symbolic)


def by_start(process: Process, answers: Sequence[object]) -> Any:
    """The one answer, or with several starts a dict of them."""
    if not process.is_by_start:
        return answers[0]
    return dict(zip(map(process.start_state, process.starts), answers, strict=True))
