"""Sparse Gaussian elimination, over a field or over the integers.

A matrix is a list of rows `{column: coefficient}`, and `matrix * x = right`. Both are used up.
"""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.linear.system import check_total_bits
from exactprob.numbers.fields import Scalar

# A fill-reducing order of elimination for a matrix of Python objects, from its structure alone.


class Pivot(NamedTuple):
    unknown: int
    users: set[int]  # the equations that still hold it
    cost: int  # multiplications to substitute it into them


def markowitz_pivots(rows: Sequence[Iterable[int]], last: Collection[int] = ()) -> Iterator[Pivot]:
    """Every unknown, always the cheapest next, with those in `last` at the end.

    Any order is safe: each principal minor of I - P is positive when the states can be left. Of equally
    cheap unknowns the one untouched for longest goes first, so a path is halved again and again and its
    numbers stay balanced.
    """
    successors = [set(row) - {unknown} for unknown, row in enumerate(rows)]
    users: list[set[int]] = [set() for _ in rows]
    for unknown, row in enumerate(successors):
        for other in row:
            users[other].add(unknown)
    clock = count()

    def entry_of(unknown: int) -> tuple[bool, int, int, int]:
        return unknown in last, max(4, len(successors[unknown]) * len(users[unknown])), next(clock), unknown

    current = [entry_of(unknown) for unknown in range(len(rows))]
    heap = sorted(current)
    while heap:
        entry = heapq.heappop(heap)
        unknown = entry[-1]
        if entry is not current[unknown]:
            continue
        yield Pivot(unknown, users[unknown], entry[1])
        for links, neighbours in ((successors, users[unknown]), (users, successors[unknown])):
            for other in neighbours:
                links[other] |= links[unknown]
                links[other].discard(unknown)
                links[other].discard(other)
        for other in users[unknown] | successors[unknown]:
            current[other] = entry_of(other)
            heapq.heappush(heap, current[other])


IntegerMatrix: TypeAlias = list[dict[int, mpz]]
Quotients: TypeAlias = dict[int, tuple[mpz, mpz]]  # unreduced fractions; equal denominators are one object

_LONG_ROW = 32  # entries more than the pivot's row has


def solve_in_field(
    matrix: list[dict[int, Scalar]], right: list[Scalar], pivots: Iterable[Pivot], wanted: Collection[int]
) -> dict[int, Scalar]:
    """At least the wanted values."""
    order = []
    for unknown, users, _ in pivots:
        order.append(unknown)
        inverse = 1 / matrix[unknown].pop(unknown)
        solved = matrix[unknown] = {column: value * inverse for column, value in matrix[unknown].items()}
        right[unknown] *= inverse
        for user in users:
            factor = -matrix[user].pop(unknown)
            _add_multiple(matrix[user], factor, solved)
            right[user] += factor * right[unknown]
    values: dict[int, Scalar] = {}
    for unknown in _back_to_wanted(order, wanted):
        value = right[unknown]
        for column, coefficient in matrix[unknown].items():
            value -= coefficient * values[column]
        values[unknown] = value
    return values


def solve_fraction_free(
    matrix: IntegerMatrix, right: list[mpz], pivots: Sequence[Pivot], wanted: Collection[int]
) -> Quotients:
    """Over the integers, at least the wanted values.

    Cross-multiplying leaves a common factor in a row. It is taken out only when the row has doubled in
    length, so most steps need no gcd. A long row would be multiplied through at every step, so it holds
    fractions until its own turn.
    """
    clean_bits = [row[unknown].bit_length() for unknown, row in enumerate(matrix)]
    diagonal, fractional = {}, set()
    for unknown, users, _ in pivots:
        if unknown in fractional:
            *entries, right[unknown] = _cleared([*matrix[unknown].values(), right[unknown]])
            matrix[unknown] = dict(zip(matrix[unknown], entries, strict=True))
        pivot = diagonal[unknown] = matrix[unknown].pop(unknown)
        for user in users:
            factor = -matrix[user].pop(unknown)
            if user in fractional or len(matrix[user]) > _LONG_ROW + 2 * len(matrix[unknown]):
                fractional.add(user)
                factor = mpq(factor) / pivot
                _add_multiple(matrix[user], factor, matrix[unknown])
                right[user] += factor * right[unknown]
                continue
            row = matrix[user] = {column: value * pivot for column, value in matrix[user].items()}
            _add_multiple(row, factor, matrix[unknown])
            right[user] = right[user] * pivot + factor * right[unknown]
            if row[user].bit_length() > 2 * clean_bits[user] + 64:
                content = gmpy2.gcd(*row.values(), right[user])
                matrix[user] = {column: gmpy2.divexact(value, content) for column, value in row.items()}
                right[user] = gmpy2.divexact(right[user], content)
                clean_bits[user] = matrix[user][user].bit_length()
    order = _back_to_wanted([pivot.unknown for pivot in pivots], wanted)
    return _substituted_back(matrix, right, diagonal, order)


def common_multiple(numbers: Iterable[mpz]) -> mpz:
    common = mpz(1)
    for number in numbers:
        if common % number:
            common = gmpy2.lcm(common, number)
    return common


def _substituted_back(
    matrix: IntegerMatrix, right: list[mpz], diagonal: dict[int, mpz], order: Sequence[int]
) -> Quotients:
    """The values share one denominator, which grows only when a division does not come out."""
    values: Quotients = {}
    common = mpz(1)
    for unknown in order:
        total = right[unknown] * common
        for column, coefficient in matrix[unknown].items():
            numerator, denominator = values[column]
            total -= coefficient * (
                numerator if denominator is common else numerator * gmpy2.divexact(common, denominator)
            )
        numerator, remainder = divmod(total, diagonal[unknown])
        if remainder:
            shared = gmpy2.gcd(remainder, diagonal[unknown])
            numerator, common = total // shared, common * (diagonal[unknown] // shared)
            check_total_bits(len(order) * common.bit_length())
        values[unknown] = numerator, common
    return values


def _cleared(values: Sequence[mpq]) -> list[mpz]:
    common = common_multiple(value.denominator for value in values)
    return [value.numerator * (common // value.denominator) for value in values]


def _add_multiple(row: dict[int, Scalar], factor: Scalar, other: dict[int, Scalar]) -> None:
    for column, value in other.items():
        present = row.get(column)
        row[column] = factor * value if present is None else present + factor * value


def _back_to_wanted(order: Sequence[int], wanted: Collection[int]) -> Sequence[int]:
    """From the last pivot back to the earliest wanted one."""
    first = next((place for place, unknown in enumerate(order) if unknown in wanted), len(order))
    return order[first:][::-1]


# Cycle closure for a component whose cycles all pass through a few states, its feedback states.
#
# Every other state is written in terms of those, and one small system gives their values.


_LONGEST_SCALE = 20_000  # bits; a longer cycle of narrow rows is better halved by elimination
WIDE = 16  # entries; the values that a wider row uses are kept over its denominator


class Feedback(NamedTuple):
    """Each of `others` depends only on `states` and on the others before it."""

    states: list[int]
    others: list[int]


def find_feedback(columns: Sequence[Iterable[int]], most: int) -> Feedback | None:
    """The targets of the back edges of a depth-first search from the most used state, if they are few."""
    root = Counter(chain.from_iterable(columns)).most_common(1)[0][0]
    is_open: dict[int, bool] = {root: True}
    feedback: dict[int, None] = {}
    path, finished = [(root, iter(columns[root]))], []
    while path:
        state, remaining = path[-1]
        for target in remaining:
            if target not in is_open:
                is_open[target] = True
                path.append((target, iter(columns[target])))
                break
            if is_open[target] and target != state:
                feedback[target] = None
                if len(feedback) > most:
                    return None
        else:
            is_open[state] = False
            finished.append(path.pop()[0])
    return Feedback(list(feedback), [state for state in finished if state not in feedback])


def feedback_system(
    matrix: IntegerMatrix, right: list[mpz], feedback: Feedback
) -> tuple[IntegerMatrix, list[mpz]] | None:
    """The equations of the feedback states alone, or None if their numbers grow too long."""
    count = len(feedback.states)
    longest = _LONGEST_SCALE * (1 + sum(map(len, matrix)) // (WIDE * len(matrix)))
    # State s is (terms[s][-1] + the sum of terms[s][i] * feedback state i) / scales[s].
    scales = [mpz(1)] * len(matrix)
    terms: list[list[mpz]] = [[]] * len(matrix)
    for place, state in enumerate(feedback.states):
        terms[state] = [int(other == place) for other in range(count + 1)]

    def expanded(state: int) -> tuple[mpz, list[mpz]]:
        row = matrix[state].copy()
        pivot = row.pop(state)
        distinct = {id(scales[column]): scales[column] for column in row}
        scale = common_multiple(distinct.values())
        ratios = {key: scale // each for key, each in distinct.items()}
        sums = [0] * count + [right[state] * scale]
        for column, value in row.items():
            factor = ratios[id(scales[column])]
            if len(row) > WIDE:  # the next rows use this state too, and will need only a short ratio
                scales[column], terms[column], factor = scale, [factor * each for each in terms[column]], 1
            factor *= value
            for place, term in enumerate(terms[column]):
                sums[place] -= factor * term
        return scale * pivot, sums

    for state in feedback.others:
        scales[state], terms[state] = expanded(state)
        if scales[state].bit_length() > longest:
            return None
    rows = [expanded(state) for state in feedback.states]
    reduced = [
        {column: scale * (column == place) - sums[column] for column in range(count)}
        for place, (scale, sums) in enumerate(rows)
    ]
    return reduced, [sums[-1] for _, sums in rows]
