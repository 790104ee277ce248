"""What the solver did, as data."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar

from exactprob.arithmetic.formulas import Exact


class Method(StrEnum):
    SUBSTITUTION = "substitution"
    CLOSURE = "cycle closure"
    ELIMINATION = "elimination"
    DENSE = "dense solving"
    LIFTING = "p-adic lifting"
    INTERPOLATION = "interpolation"


@dataclass(frozen=True)
class Unknown:
    """What a derivation calls a system's unknowns: "Let `letter` be, for each state, `words`".

    `conditioned` is added to the words under a condition. Each question declares its own unknowns.
    """

    letter: str = "x"
    words: str = "the value"
    conditioned: str = ", given the condition, times h"

    REWARD: ClassVar["Unknown"]


# A derivation ends the words of these two with the states that are reached.
CHANCE = Unknown("x", "the chance of reaching ")
CONDITION = Unknown("h", CHANCE.words, " and meeting the conditions before it")

VALUE = Unknown.REWARD = Unknown()


@dataclass(frozen=True)
class Equation:
    """x[state] = gain + the sum of coefficient * x[other], which comes to `value`."""

    state: int
    gain: Exact
    terms: tuple[tuple[Exact, int], ...]
    value: Exact


@dataclass(frozen=True)
class Stage:
    """One component. A cycle is in its order, and `lap` is (g, s) in x = g + s x for its first state."""

    method: Method
    equations: tuple[Equation, ...]
    lap: tuple[Exact, Exact] | None = None


@dataclass
class SolvedSystem:
    """Past the limit of explained states it has the counts of components and no stages."""

    unknown: Unknown
    state_count: int
    stages: list[Stage] = field(default_factory=list)
    components: Counter[Method] = field(default_factory=Counter)
    largest: int = 1
