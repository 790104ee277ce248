"""What goes into a system and what comes out: a number for each state."""

import copy
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.masks import Mask, intersection, mask_of
from exactprob.model.model import Indices
from exactprob.model.tables import StateAmounts

T = TypeVar("T")


class Amounts(NamedTuple):
    """State s has the exact amount `table[ids[s]]`. The id 0 stands for 0, and `support` marks the others."""

    ids: "bytes | Indices"
    table: Sequence[Exact]
    support: Mask

    @staticmethod
    def on(mask: Mask, amount: Exact | int = 1) -> "Amounts":
        """One amount for all the marked states."""
        marked = mask if amount else bytes(len(mask))
        return Amounts(marked, [mpq(0), mpq(0) + amount], marked)

    @staticmethod
    def of(size: int, amounts: Mapping[int, Exact]) -> "Amounts":
        if isinstance(amounts, StateAmounts) and len(amounts.support) == size:
            return Amounts(amounts.ids, amounts.table, amounts.support)
        ids, table, support = array("i", bytes(4 * size)), [mpq(0)], bytearray(size)
        known: dict[int, int] = {}  # by identity, since hashing a fraction is slow
        for state, amount in amounts.items():
            if amount:
                ids[state] = number = known.setdefault(id(amount), len(table))
                support[state] = 1
                if number == len(table):
                    table.append(amount)
        return Amounts(ids, table, bytes(support))


class Values(ABC, Generic[T]):
    """Numbers of one domain. Those outside `support` are 0; of the others, only the wanted ones are kept."""

    support: Mask

    @abstractmethod
    def __getitem__(self, state: int) -> T: ...

    def only(self, mask: Mask) -> "Values[T]":
        """With 0 outside the mask."""
        narrowed = copy.copy(self)
        narrowed.support = intersection(self.support, mask)
        return narrowed


class Listed(Values[T]):
    def __init__(self, size: int, entries: Mapping[int, T], zero: T) -> None:
        self.support, self._entries, self._zero = mask_of(size, entries), entries, zero

    def __getitem__(self, state: int) -> T:
        return self._entries[state] if self.support[state] else self._zero


class Computed(Values[T]):
    """Each number is made when it is asked for."""

    def __init__(self, support: Mask, value: Callable[[int], T], zero: T) -> None:
        self.support, self._value, self._zero = support, value, zero

    def __getitem__(self, state: int) -> T:
        return self._value(state) if self.support[state] else self._zero


class Combination(Computed[T]):
    """A sum of amounts times values, whose `terms` a solver may work on by array."""

    def __init__(
        self,
        support: Mask,
        value: Callable[[int], T],
        zero: T,
        terms: Sequence[tuple[Amounts, Values[T] | None]],
    ) -> None:
        super().__init__(support, value, zero)
        self.terms = terms
