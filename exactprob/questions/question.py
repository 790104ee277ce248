"""What every kind of question has: its options, its table, its simulation and its answer's form."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, NoResidueError
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import CostEstimate, Finished, Form, Leaf, Nested, evaluate
from exactprob.linear.system import SolvedSystem, System
from exactprob.model import masks
from exactprob.model.model import Reward
from exactprob.model.states import mention
from exactprob.numbers.answers import to_sympy
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Formula
from exactprob.numbers.rationals import RoundedText, about, check_places
from exactprob.numbers.residues import check_prime
from exactprob.pages.blocks import counted
from exactprob.questions.estimates import Played, Simulation, Trial, Walker
from exactprob.questions.process import HTransform, Process, Solver, scaled
from exactprob.questions.selection import read_targets

# By name, as the user wrote them. None is not given.
Options: TypeAlias = dict[str, object]
# From one start: each JSON key with a number, a table by state or group, or a list by length.
Answer: TypeAlias = dict[Hashable, Nested[Leaf]]
# In the shape of the exact answer, with an estimate for each number.
Estimates: TypeAlias = dict[str, object]
Groups: TypeAlias = Mapping[Hashable, Sequence[int]]
# Words and exact numbers, which a report sets in one line.
Phrase: TypeAlias = tuple[object, ...]


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Question(ABC):
    """A checked question about a process. With no `targets`, the game stops at its endings.

    A subclass holds all that reports, derivations, simulations and the solve command know about it.
    """

    name: ClassVar[str]  # for --ask, and the JSON key
    takes: ClassVar[tuple[str, ...]] = ("target",)  # of the catalog's options
    needs: ClassVar[tuple[str, str] | None] = None  # an option that must be given, and how to say so
    labels: ClassVar[Mapping[str, tuple[str, ...]]]  # by key: a number's words, or a table's two headings
    method: ClassVar[str] = ""  # what a derivation adds to the equations
    stops_at_endings: ClassVar[bool] = False  # even where there is a target
    is_formula: ClassVar[bool] = False  # even where the chain has no symbol
    skips_hidden: ClassVar[bool] = True  # whether `solve` lets the hidden states of a Between take no step
    unplayable: ClassVar[str] = "this question cannot be simulated"  # the refusal, if it has no `estimate`

    process: Process
    targets: frozenset[int] | None = None
    within: int | None = None  # the number of steps that are followed, if that is bounded
    discount: mpq | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not self.skips_hidden or self.within is not None:
            object.__setattr__(self, "process", self.process.expanded)

    @classmethod
    def ask(cls, process: Process, options: Options) -> Self:
        own = {name: options.get(name) for name in cls.takes}
        process.model.check_settled(within=own.get("within", own.get("after")))
        if "discount" in cls.takes:
            process.model.check_settled(discount=options.get("discount"))
        question = cls.read(process, own)
        if question.depends_on_start:
            process.check_start()
        question.check_size(None)
        return question

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, read_targets(process, options))

    @cached_property
    def stops(self) -> frozenset[int]:
        return (self.process.ends if self.stops_at_endings else self.process.stops)(self.targets)

    @cached_property
    def stopping(self) -> masks.Mask:
        return self.process.mask(self.stops)

    @cached_property
    def system(self) -> System:
        """The moves up to the stops, each times any discount."""
        system = self.process.stopped_at(self.stops)
        return system if self.discount is None else scaled(system, self.discount)

    @cached_property
    def moving(self) -> masks.Mask:
        return self.process.moving(self.stops)

    @cached_property
    def reached(self) -> masks.Mask:
        return self.system.reachable(self.process.start_mask)

    @cached_property
    def endless(self) -> masks.Mask:
        """The states that lead to no stop."""
        return masks.difference(self.process.present, self.system.leading_to(self.stopping))

    @cached_property
    def are_sure(self) -> list[bool]:
        """For each start, whether its game surely stops."""
        doubtful = self.system.leading_to(self.endless)
        return [not any(map(doubtful.__getitem__, start)) for start in self.process.starts]

    @cached_property
    def endless_classes(self) -> list[list[int]]:
        """The recurrent classes that a game may enter and then never end."""
        ending = self.system.leading_to(self.process.mask(self.stops | self.process.endings))
        return self.system.closed_classes(masks.difference(self.reached, ending)) if 0 in ending else []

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
        return self.process.cost(self.within or 0, self.formulas, self.discount)

    def settings(self) -> list[Phrase]:
        """What a report lists after the target, as in "Target: win, within 5 steps"."""
        found: list[Phrase] = [] if self.within is None else [("within ", *counted(self.within, "step"))]
        if self.discount is not None:
            return [*found, ("discount ", self.discount)]
        overrides = "discount" in self.takes and self.process.model.discount is not None
        return found + [("no discount",)] * overrides

    def captions(self) -> list[Phrase]:
        """The lines of a report that say what is asked, where the labels do not."""
        return []

    @abstractmethod
    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        """For each start, in any domain."""

    def estimate(self, trial: Trial) -> Estimates:
        """The answer from the one start, by playing."""
        raise InputError(self.unplayable)

    def compute(self, domain: Domain[Scalar]) -> Nested[Scalar]:
        return list(self.solve(HTransform(self.process, domain)))

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        return self.evaluated(self.solve, form, self.cost, record)

    def evaluated(
        self, solve: Solver, form: Form, cost: CostEstimate, record: list[SolvedSystem] | None = None
    ) -> list[Answer[Finished]]:
        """What `solve` finds for each start, in that form."""
        self.check_size(form.places)
        found = evaluate(lambda domain: solve(HTransform(self.process, domain)), form, cost, record)
        return cast(list[Answer[Finished]], found)

    def check_size(self, places: int | None, rows: int = 1) -> None:
        """One start's table is no longer than the game, but those of many starts can be its square."""
        starts, rows = len(self.process.starts), max(rows, self.width)
        fewer = "name fewer starts with from_states or --start"
        if starts > 1 and starts * rows > limits.MAX_TABLE_ENTRIES:
            raise LimitError(
                f"a table of {rows:,} rows for each of {starts:,} starts is over the limit of "
                f"{about(limits.MAX_TABLE_ENTRIES)} rows in all; {fewer}"
            )
        if places and starts * rows * places > limits.MAX_TOTAL_DIGITS:
            advice = "ask for fewer places" + f", or {fewer}" * (starts > 1)
            raise LimitError(
                f"{starts * rows:,} numbers of {places:,} places are over the limit of "
                f"{about(limits.MAX_TOTAL_DIGITS)} digits in all; {advice}"
            )

    def check_single(self, purpose: str, is_symbolic: bool) -> None:
        """Floats stand for one game, of numbers."""
        if is_symbolic:
            raise InputError(f"{purpose} needs numbers, and this chain has symbols")
        if len(self.process.starts) > 1:
            advice = "choose one with --start or from_states"
            raise InputError(f"{purpose} needs one start, and this chain has several; {advice}")

    def keyed(self, by_start: Iterable[Nested[Leaf]]) -> list[Answer[Leaf]]:
        return [{self.name: entry} for entry in by_start]

    def for_users(self, answers: Iterable[Any], form: Form) -> Any:
        """The one answer in Python's types, or with several starts a dict of them."""
        process, is_symbolic = self.process, self.cost.is_symbolic
        found = [as_python(each, form, is_symbolic) for each in answers]
        starts = map(process.start_state, process.starts)
        return dict(zip(starts, found, strict=True)) if process.is_by_start else found[0]

    def played(
        self,
        trial: Trial,
        final: Iterable[int] | None = None,
        reward: Reward | None = None,
        counts_visits: bool = False,
    ) -> Iterator[Played]:
        """Games up to the step limit or a final state: by default a stop, or one that can no longer end."""
        self.check_single("a simulation", self.cost.is_symbolic)
        process = self.process
        final = chain(self.stops, process.endings, *self.endless_classes) if final is None else final
        walker = Walker(process, trial, reward, self.discount)
        return walker.games(process.starts[0], process.mask(final), self.within, counts_visits)

    def played_lengths(self, trial: Trial) -> Counter[float]:
        """How often each length came. A game that does not stop is infinitely long."""
        return Counter(game.length if game.last in self.stops else math.inf for game in self.played(trial))


@dataclass(frozen=True)
class Tabled(Question):
    """A question whose answer has a row for each state, or for each group of them."""

    groups: Groups = field(default_factory=dict)

    @property
    def width(self) -> int:
        return len(self.groups)

    def sums(self, by_state: Mapping[int, Scalar], domain: Domain[Scalar]) -> Nested[Scalar]:
        return {
            key: by_state.get(group[0], domain.zero)
            if len(group) == 1
            else domain.total(by_state[state] for state in group if state in by_state)
            for key, group in self.groups.items()
        }

    def shares(self, trial: Trial, lasts: Counter[int]) -> dict[Hashable, object]:
        """Of the played games, by the group of their last state."""
        return {key: trial.share(sum(lasts[state] for state in group)) for key, group in self.groups.items()}


def play_chain(questions: Sequence[Question], trial: Trial) -> Simulation:
    """Estimates in the shape of the exact answers. Each question plays its own games."""
    return trial.result({key: each for asked in questions for key, each in asked.estimate(trial).items()})


def read_form(mod: object, digits: object) -> Form:
    if mod is not None and digits is not None:
        raise InputError("give either mod or digits, not both")
    return Form(None if mod is None else check_prime(mod), None if digits is None else check_places(digits))


def as_python(answer: Any, form: Form, is_symbolic: bool = False, keys: tuple[Hashable, ...] = ()) -> Any:
    """The answer in the types that users get. `keys` lead to this part, for a NoResidueError to name."""
    if isinstance(answer, str):  # the commonest leaves come first, since a table may have millions
        return RoundedText(answer)
    if isinstance(answer, (int, float)) or (type(answer) is mpq and not is_symbolic):
        return answer
    if isinstance(answer, dict):
        return {key: as_python(entry, form, is_symbolic, (key,)) for key, entry in answer.items()}
    if isinstance(answer, list):
        return [as_python(entry, form, is_symbolic, (place,)) for place, entry in enumerate(answer)]
    if answer is None:
        raise NoResidueError(form.prime or 0, f"the answer for {mention(keys[0])}" if keys else "the answer")
    return to_sympy(answer) if is_symbolic or isinstance(answer, Formula) else answer
