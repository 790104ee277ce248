"""What a step function returns: turns, weights and ranges; and a watch on the memory that they take."""

import gc
import random
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import cache
from itertools import islice, pairwise, repeat
from types import FunctionType, ModuleType
from typing import Any, ClassVar, TypeAlias, cast

from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.base.tuning import chooses
from exactprob.model.model import BOTH, MAXIMIZER, MINIMIZER, Model, ModelBuilder
from exactprob.model.states import State, mention
from exactprob.numbers.parsing import described, read_rational
from exactprob.numbers.rationals import brief, read_integer

# Next states and their chances. Both are whatever the user wrote, and are checked when explored.
Moves: TypeAlias = Mapping[Any, Any] | Iterable[tuple[Any, Any]]

_SAMPLE = 4
_MOST_IN_BATCH = 1024
_MOVE_BYTES = 200  # what a listed move takes besides its own objects
_NUMBERS = (int, mpz, mpq)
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


class Turn:
    __slots__ = ("_choices",)
    _chooser: ClassVar[int]

    def __init__(self, choices: Mapping[Any, Moves] | Iterable[tuple[Hashable, Moves]]) -> None:
        self._choices = choices

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._choices!r})"


class Max(Turn):
    """The turn of the player who raises the value: `{choice: {next state: chance}}`."""

    __slots__ = ()
    _chooser = MAXIMIZER


class Min(Turn):
    """The turn of the player who lowers the value: `{choice: {next state: chance}}`."""

    __slots__ = ()
    _chooser = MINIMIZER


class Simultaneous(Turn):
    """Both choose at once, unseen: `{(choice of Max, choice of Min): moves}` for every pair."""

    __slots__ = ()
    _chooser = BOTH


class RangeLog:
    """Until the exploring ends, a move to range r has the target ~r.

    `ranges` has three numbers for each: its field, the state that is its first member, and its width, at
    least 2. `links` has three for each pair of neighbours in a range: the field, the state and the next.
    """

    def __init__(self) -> None:
        self.ranges, self.links = array("i"), array("i")
        self._known: dict[tuple[int, int, int], int] = {}
        self._jumps: dict[int, dict[int, tuple[int, int]]] = {}

    def target(self, spread: Spread, number: Callable[[State], int]) -> int:
        """Number the members in rising order, skipping the stretches that earlier ranges have covered."""
        state = number(spread.member(0))
        if spread.width == 1:
            return state
        key = (spread.field, state, spread.width)
        if key not in self._known:
            self._known[key] = ~(len(self.ranges) // 3)
            self.ranges.extend(key)
            jumps, index, passed = self._jumps.setdefault(spread.field, {}), 0, []
            while index < spread.width - 1:
                passed.append((state, index))
                following, distance = jumps.get(state) or (number(spread.member(index + 1)), 1)
                if state not in jumps:
                    self.links.extend((spread.field, state, following))
                state, index = following, index + distance
            jumps.update((each, (state, index - place)) for each, place in passed)
        return self._known[key]

    def resolved(self, model: Model, max_moves: int) -> Model:
        """The model with every target a state."""
        if not self.ranges:
            return model
        if chooses("hidden_states", max(len(model.targets), sum(self.ranges[2::3]))):
            from exactprob.model.hidden_states import with_hidden_states

            return with_hidden_states(model, self.ranges, self.links, max_moves)
        links = self.links
        following = dict(zip(zip(links[::3], links[1::3], strict=True), links[2::3], strict=True))

        def members(target: int) -> Iterator[int]:
            field, state, width = self.ranges[3 * ~target : 3 * ~target + 3]
            for _ in range(width):
                yield state
                state = following.get((field, state), -1)

        builder = ModelBuilder()
        share = cache(lambda chance, width: builder.chance_id(model.chances[chance] / width))
        for begin, end in pairwise(model.first_move):
            targets: list[int] = []
            ids: list[int] = []
            for target, chance in zip(model.targets[begin:end], model.chance_ids[begin:end], strict=True):
                targets += (reached := [target] if target >= 0 else list(members(target)))
                ids += [share(chance, len(reached))] * len(reached)
            builder.add_choice(targets, ids)
        return builder.moves_of(model)


def expanded(model: Model) -> Model:
    """The model without hidden states. The others keep their numbers, and so do their choices."""
    if model.hidden and "expanded" not in vars(model):
        from exactprob.model.hidden_states import without_hidden_states

        vars(model)["expanded"] = without_hidden_states(model)
    return cast(Model, vars(model)["expanded"]) if model.hidden else model


def batch_after(done: int) -> int:
    """How many to take before weighing again. Few at first, since a number may square at every step."""
    return min(done // 8, _MOST_IN_BATCH) or 8 - done


class Scale:
    """Notices an endless game by its memory, long before it has too many states.

    It estimates from samples the bytes that growing lists hold. What their items share counts once.
    """

    def __init__(self, max_states: int = limits.MAX_STATES) -> None:
        self.limit = max(max_states, limits.MAX_STATES) * limits.MAX_BYTES_PER_STATE
        self.total = 0
        self._seen: dict[int, object] = {}  # keeps them alive, so that no id is reused
        self._random: random.Random | None = None

    def add(self, items: Sequence[object]) -> None:
        if len(items) <= 2 * _SAMPLE:
            self.total += self._weight(items)
            return
        self._random = self._random or random.Random(0)
        sample = self._random.sample(items, 2 * _SAMPLE)
        self.total += self._weight(sample[:_SAMPLE])  # with all that is shared, so it stands for itself alone
        self.total += self._weight(sample[_SAMPLE:]) * (len(items) - _SAMPLE) // _SAMPLE

    def _weight(self, level: Sequence[object]) -> int:
        """Hashing takes time too, so long numbers and long or deep tuples count for more than their bytes."""
        seen, total, depth = self._seen, 0, 0
        while level:
            opened: list[object] = []
            for key, each in dict(zip(map(id, level), level, strict=True)).items():
                if key in seen:
                    if isinstance(each, tuple) and any(isinstance(item, tuple) for item in each):
                        total += 2 * depth
                        opened.append(each)
                elif not isinstance(each, (type, ModuleType, FunctionType)):
                    seen[key], size = each, sys.getsizeof(each)
                    power = 3 if isinstance(each, _NUMBERS) else 2 if isinstance(each, tuple) else 0
                    total += size + (size**power >> 14)
                    opened.append(each)
            level, depth = gc.get_referents(*opened), depth + 1
        return total


def in_batches(items: Iterable[Any], max_states: int, advice: str) -> Iterator[list[Any]]:
    """The items of an iterable that may never end."""
    remaining = iter(items)
    batch = list(islice(remaining, 64))
    yield batch
    if len(batch) == 64:
        scale, done = Scale(max_states), len(batch)
        while batch := list(islice(remaining, batch_after(done))):
            scale.add(batch)
            done += len(batch)
            if scale.total + done * _MOVE_BYTES > scale.limit:
                raise LimitError(f"its moves have not ended after {done:,}; make them finite, or {advice}")
            yield batch
