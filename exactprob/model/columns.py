"""Many exact numbers as arrays, behind the interfaces of a list and a dict."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from gmpy2 import mpq, to_binary

from exactprob.base.running import Indices, zeros
from exactprob.model.masks import Mask, intersection, members
from exactprob.numbers.formulas import Exact, Formula, simplest

Key = TypeVar("Key")


class Column(Mapping[int, Exact]):
    """State s has the amount `table[ids[s]]`. The id 0 stands for 0, and `support` marks the other states.

    As a mapping it has only those.
    """

    def __init__(self, ids: "bytes | Indices", table: Sequence[Exact], support: Mask | None = None) -> None:
        self.ids, self.table = ids, table
        self.support = bytes(map(bool, ids)) if support is None else support

    @staticmethod
    def on(mask: Mask, amount: Exact | int = 1) -> "Column":
        """One amount for all the marked states."""
        marked = mask if amount else bytes(len(mask))
        return Column(marked, [mpq(0), mpq(0) + amount], marked)

    @staticmethod
    def of(size: int, amounts: Mapping[int, Exact]) -> "Column":
        if isinstance(amounts, Column) and len(amounts.support) == size:
            return amounts
        ids, table, support = zeros(size), [mpq(0)], bytearray(size)
        known: dict[int, int] = {}  # by identity, since hashing a fraction is slow
        for state, amount in amounts.items():
            if amount:
                ids[state] = number = known.setdefault(id(amount), len(table))
                support[state] = 1
                if number == len(table):
                    table.append(amount)
        return Column(ids, table, bytes(support))

    @staticmethod
    def within(kept: Mask, amounts: Mapping[int, Exact]) -> "Column":
        """The amounts of the kept states alone."""
        if not isinstance(amounts, Column):
            return Column.of(len(kept), {state: amount for state, amount in amounts.items() if kept[state]})
        # They may have been selected before the hidden states were written out.
        if (support := intersection(amounts.support[: len(kept)], kept)) == amounts.support:
            return amounts
        from exactprob.base.arrays import indices, marks

        return Column(indices(marks(support) * memoryview(amounts.ids)[: len(kept)]), amounts.table, support)

    def changed(self, change: Callable[[Exact], Exact]) -> "Column":
        """A function of each amount that is not 0."""
        table = [self.table[0], *(simplest(change(amount)) for amount in self.table[1:])]
        changed = Column(self.ids, table, self.support)
        return changed if all(table[1:]) else Column.of(len(self.support), dict(changed))

    def __len__(self) -> int:
        return self.support.count(1)

    def __getitem__(self, state: int) -> Exact:
        if not self.ids[state]:
            raise KeyError(state)
        return self.table[self.ids[state]]

    def __iter__(self) -> Iterator[int]:
        return members(self.support)


class Amounts:
    """Distinct amounts by number. The first is 0."""

    def __init__(self) -> None:
        self.amounts: list[Any] = [mpq(0)]
        self.numbers: dict[bytes | Formula, int] = {to_binary(mpq(0)): 0}  # hashing an mpq is slow

    def number(self, amount: Exact) -> int:
        if type(amount) is not mpq:
            amount = simplest(amount)
        key = amount if type(amount) is Formula else to_binary(amount)
        number = self.numbers.setdefault(key, len(self.amounts))
        if number == len(self.amounts):
            self.amounts.append(amount)
        return number


class Ratios(Sequence[Exact]):
    """Distinct fractions in lowest terms, of 64-bit integers. The first is 0/1."""

    def __init__(self, numerators: "array[int]", denominators: "array[int]") -> None:
        self.numerators, self.denominators = numerators, denominators

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is slice:
            return list(map(mpq, self.numerators[index], self.denominators[index]))
        return mpq(self.numerators[index], self.denominators[index])

    def __iter__(self) -> Iterator[Exact]:
        return map(mpq, self.numerators, self.denominators)


def totals(amounts: Iterable[tuple[Key, Exact]]) -> dict[Key, Exact]:
    """The total for each key, without zeros."""
    sums: dict[Key, Exact] = {}
    for key, amount in amounts:
        sums[key] = simplest(sums[key] + amount) if key in sums else amount
    return {key: total for key, total in sums.items() if total}


def formulas_in(table: Iterable[Exact]) -> list[Formula]:
    return [] if isinstance(table, Ratios) else [each for each in table if type(each) is Formula]


def longest_denominator(table: Sequence[Exact]) -> int:
    """In bits, among the entries that are numbers."""
    if isinstance(table, Ratios):
        import numpy as np

        return int(np.asarray(table.denominators).max()).bit_length()
    return max(int(each.denominator.bit_length()) for each in table if type(each) is mpq)
