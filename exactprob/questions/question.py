"""What every kind of question has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, TypeAlias, cast

from exactprob.arithmetic.rationals import read_integer
from exactprob.errors import InputError, a_type
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.domains.base import Domain
from exactprob.linear.ladder import CostEstimate, Finished, Form, Leaf, Nested, evaluate
from exactprob.linear.scalars import Scalar
from exactprob.model.selection import call, select_targets
from exactprob.model.states import is_hashable, mention
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process

# From one start: each JSON key with a number, a table by state or group, or a list by length.
Answer: TypeAlias = dict[Hashable, Nested[Leaf]]
Groups: TypeAlias = Mapping[Hashable, Sequence[int]]


class Options(NamedTuple):
    """What a user may pass with a question, as written. None is not given."""

    target: object = None
    within: object = None
    reward: object = None
    after: object = None
    quantile: object = None
    payoff: object = None
    by: object = None
    symbol: object = None


@dataclass(frozen=True)
class Question(ABC):
    """A checked question about a process. With no `targets`, the game stops at its endings."""

    name: ClassVar[str]  # for --ask, and the JSON key
    takes: ClassVar[tuple[str, ...]] = ("target",)  # the options that go with it
    labels: ClassVar[Mapping[str, tuple[str, ...]]]  # by key: a number's words, or a table's two headings
    method: ClassVar[str] = ""  # what a derivation adds to the equations

    process: Process
    targets: frozenset[int] | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, read_targets(process, options.target))

    @property
    def stops(self) -> frozenset[int]:
        return self.process.stops(self.targets)

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost()

    @abstractmethod
    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        """For each start, in any domain."""

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        return cast(list[Answer[Finished]], evaluate(self.compute, form, self.cost, record))

    def compute(self, domain: Domain[Scalar]) -> Nested[Scalar]:
        return list(self.solve(HTransform(self.process, domain)))

    def keyed(self, by_start: Iterable[Nested[Leaf]]) -> list[Answer[Leaf]]:
        return [{self.name: entry} for entry in by_start]


def read_targets(process: Process, target: object) -> frozenset[int] | None:
    return None if target is None else select_targets(process.model, target)


def read_steps(steps: object, name: str) -> int | None:
    return None if steps is None else read_integer(steps, name, least=0)


def read_groups(process: Process, states: Iterable[int], by: object) -> Groups:
    """Each state alone, or those that `by` maps to the same value together."""
    named = process.model.states
    if by is None:
        return {named[state]: (state,) for state in states}
    if not callable(by):
        raise InputError(f"by must be a function of the state, not {a_type(by)}")
    groups: dict[Hashable, list[int]] = {}
    for state in states:
        group = call("by", cast(Callable[..., object], by), named[state])
        if not is_hashable(group):
            raise InputError(
                f"by must give hashable values, such as tuples, not {a_type(group)} "
                f"at state {mention(named[state])}"
            )
        groups.setdefault(group, []).append(state)
    return groups
