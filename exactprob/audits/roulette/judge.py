"""Judging a contestant's output: a best seat and its chance for each case."""

import re
from collections.abc import Sequence

from gmpy2 import mpq, mpz

from exactprob.arithmetic.decimals import DEFAULT_PLACES
from exactprob.arithmetic.grammar import parse_exact
from exactprob.arithmetic.rationals import digit_count
from exactprob.arithmetic.residues import CONTEST_PRIME
from exactprob.errors import ExactProbError, quoted
from exactprob.games.roulette.bounds import Interval, SeatBounds
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.contest import SolvedCase, answer_text, solve_contest
from exactprob.games.roulette.rules import Case

_WHOLE = re.compile(r"[+-]?[0-9]+")
_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_MOST_PLACES = 50
_MOST_SEATS_SHOWN = 8


def first_mistake(cases: Sequence[Case], words: Sequence[str], tolerance: mpq | None) -> str | None:
    """One line on the first wrong case, or None. With a tolerance the chances are decimals, else residues."""
    # The expected decimal that a mistake shows must itself be within the tolerance.
    needed = digit_count(tolerance.denominator // tolerance.numerator) if tolerance else 0
    places = min(max(DEFAULT_PLACES, needed), _MOST_PLACES)
    reached = cases[: len(words) // 2 + 1]
    solutions = solve_contest(
        reached, easy=tolerance is not None, fractions=False, places=places, prime=CONTEST_PRIME
    )
    for index, (case, solution) in enumerate(zip(reached, solutions, strict=True)):
        given = words[2 * index : 2 * index + 2]
        if len(given) < 2 or not _is_right(case, solution, given, tolerance, places):
            best, value = solution
            seats = " or ".join(map(str, best[:_MOST_SEATS_SHOWN])) + " or ..." * (
                len(best) > _MOST_SEATS_SHOWN
            )
            found = [quoted(" ".join(given))] * bool(given) + ["the end of the output"] * (len(given) < 2)
            expected = f"seat {seats} with {answer_text(value)}"
            return f"case {index + 1}: expected {expected}, found {' and '.join(found)}"
    if len(words) > 2 * len(cases):
        return (
            f"after case {len(cases)}: expected the end of the output, found {quoted(words[2 * len(cases)])}"
        )
    return None


def _is_right(
    case: Case, solution: SolvedCase, given: Sequence[str], tolerance: mpq | None, places: int
) -> bool:
    (best, value), (seat, chance) = solution, given
    if _whole(seat) not in best:
        return False
    if tolerance is None:
        return chance == "none" if value.residue is None else _whole(chance) == value.residue
    if (answer := _decimal(chance)) is None:
        return False

    # No chance is over 1, so the absolute error is the lesser one.
    def is_within(exact: Interval) -> bool | None:
        if exact.high < answer - tolerance or answer + tolerance < exact.low:
            return False
        return True if answer - tolerance <= exact.low and exact.high <= answer + tolerance else None

    def decided(bounds: SeatBounds) -> bool | None:
        return is_within(bounds.interval(best[0]))

    rounded, half_place = mpq(value.decimal), mpq(1, 2 * 10**places)
    verdict = is_within(Interval(rounded - half_place, rounded + half_place))
    return Chances(case.rules).settle(best[:1], decided) if verdict is None else verdict


def _whole(word: str) -> mpz | None:
    return mpz(word.removeprefix("+")) if _WHOLE.fullmatch(word) else None


def _decimal(word: str) -> mpq | None:
    try:
        return parse_exact(word) if _DECIMAL.fullmatch(word) else None
    except ExactProbError:  # too long to read
        return None
