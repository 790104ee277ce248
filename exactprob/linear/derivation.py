"""What the solver did, as data."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from exactprob.arithmetic.formulas import Exact


class Method(StrEnum):
    SUBSTITUTION = "substitution"
    CLOSURE = "cycle closure"
    ELIMINATION = "elimination"
    DENSE = "dense solving"
    LIFTING = "p-adic lifting"


class Unknown(Enum):
    """What the unknown of a state stands for."""

    CHANCE = auto()
    STEPS = auto()
    SUMMED_STEPS = auto()
    REWARD = auto()
    PAYOFF = auto()
    VISITS = auto()
    VISITS_PER_RETURN = auto()
    GENERATING = auto()
    CONDITION = auto()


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
