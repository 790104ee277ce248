"""Many exact numbers as arrays, behind the interfaces of a list and a dict."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq, to_binary

from exactprob.base.running import Indices, zeros
from exactprob.model.masks import Mask, intersection, members
from exactprob.numbers.formulas import Exact, Formula, simplest

if TYPE_CHECKING:
    from exactprob.base.arrays import Array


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


def formulas_in(table: Iterable[Exact]) -> list[Formula]:
    return [] if isinstance(table, Ratios) else [each for each in table if type(each) is Formula]


def longest_denominator(table: Sequence[Exact]) -> int:
    """In bits, among the entries that are numbers."""
    if isinstance(table, Ratios):
        import numpy as np

        return int(np.asarray(table.denominators).max()).bit_length()
    return max(int(each.denominator.bit_length()) for each in table if type(each) is mpq)


def extended(
    table: Sequence[Exact], numerators: "Array", denominators: "Array"
) -> "tuple[Sequence[Exact], Array]":
    """A table of distinct entries with these fractions added at its end, and the place of each in it."""
    import numpy as np

    own = table if isinstance(table, Ratios) else _as_ratios(table)
    if own is None:
        entries = list(table)
        places = {to_binary(each): place for place, each in enumerate(table) if type(each) is mpq}
        added = list(map(mpq, numerators.tolist(), denominators.tolist()))
        for each in added:
            if places.setdefault(to_binary(each), len(entries)) == len(entries):
                entries.append(each)
        return entries, np.array([places[to_binary(each)] for each in added], np.int32)
    common = np.gcd(numerators, denominators)
    tops = np.concatenate([own.numerators, numerators // common])
    bottoms = np.concatenate([own.denominators, denominators // common])
    kept, ids = distinct_pairs(tops, bottoms)
    return Ratios(array("q", tops[kept].tobytes()), array("q", bottoms[kept].tobytes())), ids[len(own) :]


def distinct_pairs(lefts: "Array", rights: "Array") -> "tuple[Array, Array]":
    """Where each distinct pair first stands, in rising order, and for every pair its place in that list."""
    import numpy as np

    is_short = all(part.min(initial=0) >= 0 and part.max(initial=0) < 2**31 for part in (lefts, rights))
    order = np.argsort(lefts.astype(np.int64) << 31 | rights) if is_short else np.lexsort((rights, lefts))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(lefts[order]) != 0) | (np.diff(rights[order]) != 0)
    firsts = np.minimum.reduceat(order, np.flatnonzero(is_new))
    is_first, ids = np.zeros(len(order), bool), np.empty(len(order), np.int32)
    is_first[firsts] = True
    ids[order] = (np.cumsum(is_first, dtype=np.int32)[firsts] - 1)[np.cumsum(is_new, dtype=np.int32) - 1]
    return np.flatnonzero(is_first), ids


def _as_ratios(table: Sequence[Exact]) -> Ratios | None:
    if formulas_in(table):
        return None
    try:
        numerators = array("q", [each.numerator for each in table])
        return Ratios(numerators, array("q", [each.denominator for each in table]))
    except OverflowError:
        return None
