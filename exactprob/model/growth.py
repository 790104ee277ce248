"""Noticing an endless game by the memory that it takes, long before it has too many states."""

import gc
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from gmpy2 import mpq, mpz

from exactprob import limits
from exactprob.errors import LimitError

_SAMPLE = 4
_MOST_IN_BATCH = 1024
_MOVE_BYTES = 200  # what a listed move takes besides its own objects
_NUMBERS = (int, mpz, mpq)


def batch_after(done: int) -> int:
    """How many to take before weighing again. Few at first, since a number may square at every step."""
    return min(done // 8, _MOST_IN_BATCH) or 8 - done


class Scale:
    """Estimates from samples the bytes that growing lists hold. What their items share counts once."""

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
