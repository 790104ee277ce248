"""Cycle closure for a component whose cycles all pass through a few states, its feedback states.

Every other state is written in terms of those, and one small system gives their values.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from gmpy2 import mpz

from exactprob.linear.methods.elimination import IntegerMatrix, common_multiple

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
