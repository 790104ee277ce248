"""What a walk is to follow, and what every way of following it offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Generic, NamedTuple

from gmpy2 import mpz

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.rationals import about, brief
from exactprob.errors import LimitError
from exactprob.linear.graphs import routines_for
from exactprob.linear.masks import Mask, mask_of, union
from exactprob.linear.methods.elimination import common_multiple
from exactprob.linear.plan import Plan
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System

_COMPILED_WORK = 1_000_000  # moves to follow; past this, a kernel repays its loading
_LEAST_REPEATED_STEPS = 8  # fewer reach so few states that plain Python is quicker
_MOVES_PER_PRODUCT = 100  # multiplications in FLINT's matrices that count as one move


class Position(NamedTuple, Generic[Scalar]):
    """By state, what is there after k steps, and at steps 0 to k - 1 in all.

    Only a true 0 may be absent. A residue of 0 is listed, since its factor may have the prime as a divisor.
    """

    spread: Mapping[int, Scalar]
    totals: Mapping[int, Scalar]


class WalkSpec:
    """A step takes the row vector v to v A, from `initial`, for up to `steps` steps.

    No entry may ever be negative or above 1. The results are right for the states in `read`, and totals
    are kept for those in `totalled`. States that matter to neither are left out. `repeats` says how
    many such walks the caller takes, which together may repay loading a kernel.
    """

    def __init__(
        self,
        system: System,
        initial: Mapping[int, Exact],
        steps: int,
        read: Mask,
        totalled: Mask | None = None,
        repeats: int = 1,
    ) -> None:
        self.totalled, self.repeats = totalled or bytes(system.size), repeats
        plan = system.plan(mask_of(system.size, initial), union(read, self.totalled))
        self.system = plan.once(_restricted) if 0 in plan.kept else system
        self.states, self.is_acyclic = plan.states, plan.is_acyclic
        self.initial = {state: amount for state, amount in initial.items() if plan.kept[state]}
        self.moves = len(self.system.rows.columns)
        # With no cycle, nothing is left after as many steps as there are states.
        self.steps = min(steps, plan.size) if plan.is_acyclic else steps

    @cached_property
    def coefficients(self) -> Mapping[int, Exact]:
        """Those in use, by id."""
        return {number: self.system.coefficients[number] for number in set(self.system.rows.ids)}

    @cached_property
    def scale(self) -> mpz:
        """The common denominator of the coefficients."""
        return common_multiple(coefficient.denominator for coefficient in self.coefficients.values())

    @property
    def stepping_work(self) -> int:
        return self.steps * max(1, self.moves)

    @property
    def squaring_work(self) -> int:
        size = len(self.states)
        return (size**3 // _MOVES_PER_PRODUCT + size**2 + 100) * self.steps.bit_length()

    @property
    def suits_a_kernel(self) -> bool:
        """A kernel looks at every state in every step, which a long path cannot afford."""
        looks = self.steps * self.system.size
        repeats = self.repeats if self.steps >= _LEAST_REPEATED_STEPS else 1
        return self.stepping_work * repeats > _COMPILED_WORK and looks <= 4 * limits.MAX_STEPPING_WORK

    def check_work(self, work: int) -> None:
        # With no cycle, most states are passed once and not at every step.
        if work > limits.MAX_STEPPING_WORK and not self.is_acyclic:
            raise LimitError(
                f"{brief(self.steps)} steps take about {about(work)} operations, "
                f"over the limit of {about(limits.MAX_STEPPING_WORK)}"
            )


def _restricted(plan: Plan) -> System:
    rows = plan.graph.rows
    return System(*routines_for(rows).restricted(rows, plan.kept, plan.kept), plan.coefficients)


class Walk(ABC, Generic[Scalar]):
    @abstractmethod
    def advance(self, steps: int) -> None: ...

    @abstractmethod
    def position(self) -> Position[Scalar]: ...

    @abstractmethod
    def sum_over(self, states: Collection[int]) -> Scalar:
        """Of the present spread."""
