"""What a report should hold, and the derivation that it may carry."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from exactprob.arithmetic.decimals import DEFAULT_PLACES

if TYPE_CHECKING:
    from exactprob.linear.derivation import SolvedSystem
    from exactprob.model.model import Distribution
    from exactprob.model.states import State
    from exactprob.simulation.estimates import Trial


class Request(NamedTuple):
    """With neither `fraction` nor `decimal`, a chain or a game gives its residues alone."""

    fraction: bool = True
    places: int = DEFAULT_PLACES
    prime: int | None = None
    explain: bool = False
    trial: "Trial | None" = None
    decimal: bool = True


class Derivation(NamedTuple):
    """The systems that were solved, in order. They name states by their place in `states`.

    `moves` has those of each state that is not absorbing, for a small chain.
    """

    states: "Sequence[State]"
    systems: "Sequence[SolvedSystem]"
    moves: "Mapping[int, Distribution] | None" = None
