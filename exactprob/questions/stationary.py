"""The long-run share of time in each state. It is a time average, so periodic chains have one too."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.derivation import Unknown
from exactprob.linear.domains.base import Domain
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.questions.endings import entry_chances
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import BY, TARGET, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.tables import Groups, read_groups

VISITS_PER_RETURN = Unknown("w", "the expected number of visits between two returns to a state of value 1")


@dataclass(frozen=True)
class Stationary(Question):
    """A target only picks the states to show."""

    name = "stationary"
    takes = (TARGET, BY)
    labels: ClassVar = {"stationary": ("state", "long-run share")}
    skips_hidden = True
    method = "A state's share is its part of its closed class's visits, times the chance of that class."

    groups: Groups = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, None, shown_groups(process, options))

    @property
    def depends_on_start(self) -> bool:
        """With one closed class, every game settles there."""
        process = self.process
        if process.parent is not None or not (process.model.is_start_assumed or process.model.start_refusal):
            return True
        return len(process.endings) + len(process.system.closed_classes(process.trapped)) > 1

    def estimate(self, sampler: Sampler) -> Estimates:
        raise InputError("long-run shares cannot be simulated as games, which never end")

    @property
    def width(self) -> int:
        return len(self.groups)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        process, domain, system = self.process, transform.domain, self.process.system
        reachable = system.reachable(process.start_mask)
        cycles = system.closed_classes(masks.intersection(process.trapped, reachable))
        classes = [*([ending] for ending in sorted(process.endings) if reachable[ending]), *cycles]
        within = shares_within(process, domain, cycles)
        answers = []
        for chances in entry_chances(transform, system, classes, is_complete=True):
            shares = {
                state: chance * within[state] if len(states) > 1 else chance
                for states, chance in zip(classes, chances, strict=True)
                for state in states
                if state < process.model.shown
            }
            answers.append(
                {
                    key: domain.total(shares[s] for s in group if s in shares)
                    for key, group in self.groups.items()
                }
            )
        return self.keyed(dict(answer) for answer in answers)


def shown_groups(process: Process, options: Options) -> Groups:
    """All the chain's states, or those that the target picks."""
    targets = read_targets(process, options)
    return read_groups(
        process, masks.members(process.shown) if targets is None else sorted(targets), options.get("by")
    )


def shares_within(
    process: Process, domain: Domain[Scalar], classes: Sequence[list[int]]
) -> dict[int, Scalar]:
    """Each closed class's stationary distribution: the visits between two returns to one state, scaled."""
    if not classes:
        return {}
    inside = process.mask(state for states in classes for state in states)
    anchors = process.mask(states[0] for states in classes)
    arrivals = process.system.restricted(inside, masks.complement(anchors)).transposed
    visits = domain.solve(arrivals, Amounts.on(anchors), inside, VISITS_PER_RETURN)
    shares = {}
    for states in classes:
        counts = [visits[state] if state < process.model.shown else domain.zero for state in states]
        scale = 1 / domain.total(counts)
        shares.update({state: count * scale for state, count in zip(states, counts, strict=True)})
    return shares
