"""Many roulettes at once, as a contest file asks for them."""

from collections.abc import Sequence

from exactprob.arithmetic.values import Value
from exactprob.games.roulette.answers import seat_values
from exactprob.games.roulette.rules import Case, Rules


def solve_contest(
    cases: Sequence[Case], *, easy: bool, fractions: bool, places: int, prime: int
) -> list[tuple[tuple[int, ...], Value]]:
    answers = []
    for players, chambers, passes in cases:
        rules = Rules(players, passes, chambers)
        best, values = seat_values(rules, None, fraction=fractions, places=places, prime=prime)
        answers.append((best, values[best[0]]))
    return answers
