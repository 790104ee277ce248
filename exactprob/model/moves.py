"""Short ways to write moves: weights in place of chances, and a range in place of its members."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from itertools import repeat
from typing import Any

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.inputs import described, read_rational
from exactprob.arithmetic.rationals import brief, read_integer
from exactprob.errors import InputError, a_type
from exactprob.model.growth import in_batches
from exactprob.model.states import State, mention

_PLAIN = frozenset([int, str, bool, type(None)])


class Between:
    """Each whole number from `low` to `high`, both included, with the same chance.

    It stands for a next state, or for one field of a tuple that is one. However wide, it costs about as much
    as one move.

    >>> from exactprob import Chain
    >>> print(Chain(0, lambda at: {Between(at + 1, at + 6): 1} if at < 2 else None).expected_steps())
    7/6
    """

    __slots__ = ("high", "low")

    def __init__(self, low: int, high: int) -> None:
        self.low = low if type(low) is int else read_integer(low, "the low end of Between")
        self.high = high if type(high) is int else read_integer(high, "the high end of Between")

    def __eq__(self, other: object) -> bool:
        return type(other) is Between and self.low == other.low and self.high == other.high

    def __hash__(self) -> int:
        return hash((self.low, self.high, None))

    def __repr__(self) -> str:
        return f"Between({brief(self.low)}, {brief(self.high)})"


def weighted(outcomes: Mapping[Any, Any] | Iterable[Any]) -> dict[Any, mpq]:
    """Moves from a mapping of weights, or from equally likely next states. Repeats add up.

    >>> weighted({"hit": 3, "miss": 1})
    {'hit': mpq(3,4), 'miss': mpq(1,4)}
    >>> weighted(min(roll, 3) for roll in range(1, 7))
    {1: mpq(1,6), 2: mpq(1,6), 3: mpq(2,3)}
    """
    if isinstance(outcomes, Mapping):
        weights = {state: _weight(state, weight) for state, weight in outcomes.items()}
    elif isinstance(outcomes, Iterable):
        weights = _counted(outcomes)
    else:
        raise InputError(f"weighted takes a mapping of weights or some next states, not {a_type(outcomes)}")
    total = sum(weights.values())
    if not total:
        raise InputError("weighted needs an outcome whose weight is above 0; return None for an ending")
    return {state: mpq(weight, total) for state, weight in weights.items()}


def _weight(state: State, written: object) -> Any:
    try:
        weight = written if type(written) is int else read_rational(written, "it")
    except InputError as error:
        raise InputError(f"in the weight of {mention(state)}, {error}") from None
    if weight < 0:
        raise InputError(f"the weight of {mention(state)} is the negative {described(mpq(weight))}")
    return weight


def _counted(outcomes: Iterable[Any]) -> Counter[Any]:
    if isinstance(outcomes, Sized) and len(outcomes) <= limits.MAX_STATES:
        return Counter(outcomes)
    counts: Counter[Any] = Counter()
    for batch in in_batches(outcomes, limits.MAX_STATES, "pass weighted a Counter of them"):
        counts.update(batch)
    return counts


def range_count(state: object) -> int:
    """How often a Between stands in the state, at any depth."""
    if not isinstance(state, (tuple, frozenset)):
        return type(state) is Between
    count, waiting = 0, [state]
    while waiting:
        if not _PLAIN.issuperset(map(type, items := waiting.pop())):
            count += sum(type(item) is Between for item in items)
            waiting += (item for item in items if isinstance(item, (tuple, frozenset)))
    return count


class Spread:
    """The states that a state with a Between stands for. `field` is its place in the tuple, or 0."""

    def __init__(self, state: Any) -> None:
        fields = state if isinstance(state, tuple) else (state,)
        if range_count(state) > 1:
            raise InputError(f"{mention(state)} has two Betweens, and may have one; roll them in two steps")
        if Between not in map(type, fields):
            raise InputError(f"the Between in {mention(state)} must be a field of the outermost tuple")
        self.state, self.field = state, list(map(type, fields)).index(Between)
        self.low: int = fields[self.field].low
        self.width: int = max(0, fields[self.field].high - self.low + 1)

    def member(self, index: int) -> State:
        state, field = self.state, self.field
        if type(state) is Between:
            return self.low + index
        member: State = tuple.__new__(type(state), (*state[:field], self.low + index, *state[field + 1 :]))
        return member

    def members(self) -> Iterable[State]:
        numbers = range(self.low, self.low + self.width)
        if type(self.state) is Between:
            return numbers
        columns = (numbers if type(each) is Between else repeat(each) for each in self.state)
        return map(tuple.__new__, repeat(type(self.state)), zip(*columns, strict=False))
