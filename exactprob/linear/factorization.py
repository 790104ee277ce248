"""A sparse LU factorisation modulo a prime in a fill-reducing order, and Dixon's lifting on it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq, mpz
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import spilu

from exactprob.base import limits
from exactprob.base.arrays import Array, indices, row_of_entries
from exactprob.base.errors import LimitError
from exactprob.base.running import interruptible, progress
from exactprob.linear.graphs import Csr, Graph, scc
from exactprob.linear.kernels import residues as kernels
from exactprob.linear.kernels.ordering import markowitz, multiplications
from exactprob.linear.system import Plan, check_total_bits
from exactprob.model.masks import everything
from exactprob.numbers.rationals import about
from exactprob.numbers.residues import primes_under, residue_of

_BAND = 12  # a component whose moves span no more rows is left as it is
_MOST_BY_MARKOWITZ = 12_000  # rows; that search takes quadratic time and memory
_COSTLY = 30_000_000  # multiplications; past this, trying other orders is cheap beside the factorisation
_HUB_DEGREE = 10  # times the root of the size; the minimum degree order takes quadratic time on such states
_MOST_FEEDBACK = 256  # states; with no more, putting them last beats an order that ignores direction
_HOPELESS = 10**12  # multiplications; counting further would only fill the memory
_PRIME_BITS = 31  # of the prime for lifting
_SPARE_BITS = 20  # a random residue passes for a fraction once in 2^40


class Blocks(NamedTuple):
    """A block triangular matrix without its diagonal, in compressed rows, in the order of elimination.

    Row r was row `rows[r]`, and entry e was `entries[e]`. Its block is `begins[r]` to `ends[r]`.
    """

    first: Array
    columns: Array
    begins: Array
    ends: Array
    rows: Array
    entries: Array


def blocks_of_plan(plan: Plan) -> Blocks:
    first, columns, _ = map(np.asarray, plan.rows)
    return ordered_blocks(first, columns, np.asarray(plan.begins), np.asarray(plan.ends))


def ordered_blocks(first: Array, columns: Array, begins: Array, ends: Array) -> Blocks:
    """`begins` and `ends` bound the components of several rows."""
    size, owners = len(first) - 1, row_of_entries(first)
    order, lengths = np.arange(size, dtype=np.int32), np.ones(size, np.int32)
    lengths[begins] = ends - begins
    row_ends = np.maximum.accumulate(order + lengths)
    row_begins = np.maximum.accumulate(np.where(np.diff(row_ends, prepend=0), order, 0))
    is_far = (abs(columns - owners) > _BAND) & (columns >= row_begins[owners])
    wide = np.flatnonzero(np.bincount(row_begins[owners[is_far]]))
    with progress("ordering", int(lengths[wide].sum())) as advance:
        for begin, end in zip(wide.tolist(), row_ends[wide].tolist(), strict=True):
            work = markowitz(first, columns, begin, end, order) if end - begin <= _MOST_BY_MARKOWITZ else -1
            if not 0 <= work <= _COSTLY:
                _improve(order, work, first, columns, begin, end)
            advance(end - begin)
    graph = Graph(Csr(indices(first), indices(columns), indices(np.arange(len(columns)))), is_compiled=True)
    new_first, new_columns, entries = map(np.asarray, graph.renumbered(indices(order), everything(size))[0])
    return Blocks(new_first, new_columns, row_begins, row_ends, order, entries)


def _improve(order: Array, work: int, first: Array, columns: Array, begin: int, end: int) -> None:
    """Replace a component's order, which takes that work or with -1 is none, by the cheapest one found.

    No one order suits all games. That of A + A' is best where moves can be undone, as on a grid. That of
    A'A may be five times cheaper where they mostly go one way, as in a race.
    """
    inner = columns[first[begin] : first[end]]
    links = csr_array((np.ones(len(inner)), inner, first[begin : end + 1] - first[begin]), (end - begin, end))
    links = links[:, begin:]
    if 2 * links.multiply(links.T).nnz > links.nnz:
        if work < 0:
            order[begin:end] = begin + _minimum_degree_order(links, "MMD_AT_PLUS_A")
        return
    if work < 0 and (found := _feedback_last(links)) is not None:
        order[begin:end] = begin + found
        return
    squaring_work = int(np.sum(np.diff(links.indptr).astype(np.int64) ** 2))
    for method in ("MMD_AT_PLUS_A", "COLAMD") if work < 0 else ("COLAMD",):
        if work < 0 or work > max(_COSTLY, 10 * squaring_work):
            found = _minimum_degree_order(links, method)
            moved = links[found][:, found]
            most = work if work >= 0 else _HOPELESS
            own_work = interruptible(partial(multiplications, moved.indptr, moved.indices, most))
            if work < 0 or own_work < work:
                order[begin:end], work = begin + found, own_work


def _feedback_last(links: Any) -> Array | None:
    """Depth-first postorder with the targets of back edges last, if they are few. Only their columns fill."""
    first, columns, most_used = links.indptr, links.indices, int(np.bincount(links.indices).argmax())
    order = np.asarray(scc(indices(first), indices(columns), everything(len(first) - 1), True, most_used)[0])
    places = np.argsort(order)
    feedback = np.unique(columns[places[columns] > places[row_of_entries(first)]])
    return (
        np.append(np.delete(order, places[feedback]), feedback) if len(feedback) <= _MOST_FEEDBACK else None
    )


def _minimum_degree_order(links: Any, method: str) -> Array:
    degrees = links.sum(axis=0) + links.sum(axis=1)
    is_hub = degrees > _HUB_DEGREE * np.sqrt(len(degrees))
    others = np.flatnonzero(~is_hub)
    if not len(others):
        return np.arange(len(degrees))
    if is_hub.any():
        links = links[others][:, others]
    # SciPy gives its order only with a factorisation, so this asks for one that drops everything.
    matrix = (diags_array(1e6 * (degrees[others] + 1)) - links).tocsc()
    order = interruptible(
        lambda: np.argsort(spilu(matrix, 1e9, 1, permc_spec=method, options={"SymmetricMode": True}).perm_c)
    )
    return np.concatenate([others[order], np.flatnonzero(is_hub)])


class ModularFactors:
    """For `diagonal[r] * x[r] = gain[r] + the sum of weight * x[column]`, in the order of the blocks.

    Raises ZeroDivisionError if a pivot vanishes.
    """

    def __init__(self, blocks: Blocks, diagonal: Array, weights: Array, prime: int) -> None:
        size, modulus = len(diagonal), kernels.modulus_of(prime)
        inverses, bounds, places = diagonal.copy(), np.zeros(2 * size + 1, np.int64), np.empty(0, np.uint32)
        entries = np.empty(0, np.uint32 if prime < kernels.NARROW else np.int64)
        self.arguments = *blocks[:4], weights, bounds, places, entries, inverses, modulus
        work = np.zeros(size, np.int64), np.zeros(size, np.int32)
        is_lone = blocks.ends - blocks.begins == 1
        lone = diagonal[is_lone]
        row = 0 if kernels.quotients(np.ones_like(lone), lone.copy(), modulus, lone) else -1
        inverses[is_lone] = lone
        with progress("solving", size) as advance:
            while 0 <= row < size:
                width = int(blocks.ends[row] - blocks.begins[row])
                if bounds[2 * row] + width > len(places):
                    if bounds[2 * row] > limits.MAX_FACTOR_ENTRIES:
                        raise LimitError(
                            f"the states are so interlinked that eliminating them takes more than the limit "
                            f"of {about(limits.MAX_FACTOR_ENTRIES)} numbers"
                        )
                    room = len(places) * 3 // 2 + 16 * width + 4096
                    places.resize(room, refcheck=False)
                    entries.resize(room, refcheck=False)
                done, row = row, kernels.factor_rows(*self.arguments, row, *work)
                advance(max(0, row - done))
        if row < 0:
            raise ZeroDivisionError("a pivot vanishes modulo the prime")

    def solve(self, vector: Array) -> Array:
        """Turn the gains into the values, in place."""
        kernels.solve_in_place(*self.arguments, vector)
        return vector


def residues_of(table: Sequence[mpq], ids: Array, prime: int) -> Array:
    """The residue of each id's fraction. One that is not in use need not have any."""
    used = np.zeros(len(table), bool)
    used[ids] = True
    residues = np.zeros(len(table), np.int64)
    residues[used] = [residue_of(table[number], prime) for number in np.flatnonzero(used).tolist()]
    by_id: Array = residues[ids]
    return by_id


def solve_by_lifting(
    matrix: list[dict[int, mpz]], right: list[mpz], wanted: Collection[int]
) -> dict[int, tuple[mpz, mpz]]:
    """Dixon's p-adic lifting. Each digit of the solution costs one pair of triangular solves.

    Digits are added until the fractions that they suggest are proved, so short answers are found early.
    """
    system = _IntegerSystem(matrix)
    order, prime = system.order.tolist(), mpz(system.prime)
    vectors = system.digits([int(right[unknown]) for unknown in order])
    # The denominator of a random sum of the values is nearly always that of them all.
    mixture = np.random.default_rng(0).integers(1, 2**31 // len(order) + 2, len(order))
    digits: list[Array] = []
    mixed, modulus, largest = mpz(0), mpz(1), max(map(abs, right))
    with progress("solving", None, unit="digits") as advance:
        while True:
            batch = 8 + len(digits) // 6
            check_total_bits(len(order) * _PRIME_BITS * (len(digits) + batch))
            for digit in islice(vectors, batch):
                digits.append(digit.astype(np.uint32))
                mixed += int(digit @ mixture) * modulus
                modulus *= prime
                advance(9)
            guess = _reconstructed(mixed % modulus, modulus, largest // system.norm)
            if guess and (proved := _proved(digits, system, *guess, largest)):
                numerators, denominator = proved
                pairs = zip(order, numerators, strict=True)
                return {unknown: (each, denominator) for unknown, each in pairs if unknown in wanted}


class _IntegerSystem:
    """The matrix in the order of elimination, with its factors. `norm` is its largest absolute row sum."""

    def __init__(self, matrix: list[dict[int, mpz]]) -> None:
        self.norm = max(sum(map(abs, row.values())) for row in matrix)
        kind = np.int64 if self.norm < 2**_PRIME_BITS else object
        diagonal = np.array([row.pop(unknown) for unknown, row in enumerate(matrix)], kind)
        first = np.cumsum([0, *map(len, matrix)], dtype=np.int32)
        columns = np.fromiter(chain.from_iterable(matrix), np.int32)
        weights = -np.array([value for row in matrix for value in row.values()], kind)
        self.blocks = ordered_blocks(first, columns, np.zeros(1, np.int32), np.array([len(matrix)], np.int32))
        self.order = self.blocks.rows
        self.diagonal, self.weights = diagonal[self.order], weights[self.blocks.entries]
        for self.prime in primes_under(2**_PRIME_BITS):
            residues = ((part % self.prime).astype(np.int64) for part in (self.diagonal, self.weights))
            with suppress(ZeroDivisionError):
                self.factors = ModularFactors(self.blocks, next(residues), next(residues), self.prime)
                break

    def digits(self, right: list[int]) -> Iterator[Array]:
        """The solution's digits in base `prime`, a vector at a time."""
        (first, columns), weights = self.blocks[:2], self.weights
        is_narrow = weights.dtype != object
        links: Any = csr_array((weights, columns, first), shape=(len(right),) * 2) if is_narrow else None
        residual = np.zeros(len(right), self.weights.dtype)
        for gain in _digits_of(right, self.prime):
            residual = residual + gain
            digit = self.factors.solve((residual % self.prime).astype(np.int64))
            moved = links @ digit if is_narrow else np.add.reduceat(weights * digit[columns], first[:-1])
            residual = (residual - (self.diagonal * digit - moved)) // self.prime
            yield digit


def _digits_of(numbers: list[int], prime: int) -> Iterator[Array]:
    """Vectors of short integers that give the numbers in base `prime`, and then zeros without end."""
    rest = np.array(numbers, object)
    for _ in range(max(map(abs, numbers)).bit_length() // (2 * prime.bit_length() - 2) + 1):
        pairs = (rest % prime**2).astype(np.int64)
        rest //= prime**2
        yield from np.divmod(pairs, prime)[::-1]
    yield rest.astype(np.int64)  # -1 for a negative number
    yield from repeat(np.zeros(len(numbers), np.int64))


def _proved(
    digits: list[Array], system: _IntegerSystem, numerator: mpz, denominator: mpz, largest: mpz
) -> tuple[list[mpz], mpz] | None:
    """All the numerators and their denominator, if they are short enough to be right.

    They satisfy matrix * numerators = denominator * right modulo a power of the prime. Where neither side
    can reach half that power, they are equal. So about half of the digits suffice. `numerator` and
    `denominator` are only suggestions, and `largest` is the largest absolute value on the right side.
    """
    bits = max(numerator * system.norm, denominator * largest).bit_length() + 4 * _PRIME_BITS
    for count in sorted({min(len(digits), bits // (_PRIME_BITS - 1)), len(digits)}):
        modulus = mpz(system.prime) ** count
        expansions = _from_digits(np.array(digits[:count]), system.prime)
        longest = modulus // (4 * system.norm << _SPARE_BITS)
        numerators = _short_multiples(expansions, denominator, modulus, longest)
        if isinstance(numerators, int):  # the sum has lost a factor of this value's denominator
            whole = mpz(system.prime) ** len(digits)
            (value,) = _from_digits(np.array([[digit[numerators]] for digit in digits]), system.prime)
            missing = _reconstructed(value * denominator % whole, whole, largest // system.norm)
            if missing and missing[1] > 1 and (denominator * missing[1]) ** 2 < whole:
                return _proved(digits, system, numerator * missing[1], denominator * missing[1], largest)
        elif 4 * denominator * largest < modulus:
            return numerators, denominator
    return None


def _short_multiples(expansions: list[mpz], factor: mpz, modulus: mpz, longest: mpz) -> list[mpz] | int:
    """The residues of least size of the multiples, or the place of the first that is too long."""
    multiples = []
    for place, expansion in enumerate(expansions):
        multiple = expansion * factor % modulus
        if multiple > longest and (multiple := multiple - modulus) < -longest:
            return place
        multiples.append(multiple)
    return multiples


def _from_digits(digits: Array, prime: int) -> list[mpz]:
    """The numbers whose digits are the rows, lowest first.

    Each round joins neighbours within one long integer, in which every digit has a slot of its own.
    """
    count, size = digits.shape
    slots = 1 << (count - 1).bit_length()
    padded = np.zeros((size, slots), "<u4")
    padded[:, :count] = digits.T
    rounds = []
    for level in range(slots.bit_length() - 1):
        width = 4 << level
        lows = mpz(int.from_bytes((b"\xff" * width + bytes(width)) * (slots >> level + 1), "little"))
        rounds.append((lows, 8 * width, mpz(prime) ** (1 << level)))
    numbers = []
    for row in padded:
        packed = mpz(int.from_bytes(row.tobytes(), "little"))
        for lows, shift, base in rounds:
            packed = (packed & lows) + (packed >> shift & lows) * base
        numbers.append(packed)
    return numbers


def _reconstructed(residue: mpz, modulus: mpz, size: mpz) -> tuple[mpz, mpz] | None:
    """A short fraction with that residue, as its numerator's size and its denominator.

    This is Wang's rational reconstruction: Euclid's algorithm, stopped halfway. The fraction is expected to
    be at least about `size`, so its numerator gets that much more of the room.
    """
    bits = (modulus.bit_length() - size.bit_length()) // 2 - _SPARE_BITS
    previous, previous_factor, factor = modulus, mpz(0), mpz(1)
    while bits > 0 and residue.bit_length() > bits + size.bit_length():
        quotient, remainder = divmod(previous, residue)
        previous, residue = residue, remainder
        previous_factor, factor = factor, previous_factor - quotient * factor
    return (residue, abs(factor)) if factor.bit_length() <= bits else None
