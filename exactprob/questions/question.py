"""What every kind of question has."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.rationals import about, read_integer
from exactprob.errors import InputError, LimitError
from exactprob.linear import masks
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.domains.base import Domain
from exactprob.linear.ladder import CostEstimate, Finished, Form, Leaf, Nested, evaluate
from exactprob.linear.scalars import Scalar
from exactprob.model.selection import select_targets
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import DISCOUNT, TARGET, Option
from exactprob.questions.options import Options as Options
from exactprob.questions.process import Process
from exactprob.questions.sampling import Estimates, Played, Sampler
from exactprob.questions.tables import check_rows
from exactprob.questions.tables import read_groups as read_groups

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
