"""What a report should hold, and the derivation that it may carry."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from exactprob.arithmetic.decimals import DEFAULT_PLACES

if TYPE_CHECKING:
    from exactprob.chains.derivation import Working
    from exactprob.chains.estimates import Trial
    from exactprob.chains.states import State


class Request(NamedTuple):
    fraction: bool = True
    places: int = DEFAULT_PLACES
    prime: int | None = None
    explain: bool = False
    trial: "Trial | None" = None


class Derivation(NamedTuple):
    """The solver's workings, which name states by their place in `states`."""

    states: "Sequence[State]"
    workings: "Sequence[Working]"
