"""How long a roulette's answers are, predicted before any work and held against the limits."""

import math
from collections import Counter

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.rationals import DIGITS_PER_BIT, about
from exactprob.errors import LimitError
from exactprob.games.parameters import NO_FRACTION_ADVICE
from exactprob.games.roulette.recurrence import cycle_length
from exactprob.games.roulette.rules import Rules


def denominator_bits(rules: Rules) -> float:
    """A little over the bits of the common denominator, whose factor for a layer is under l * b^(l-1)."""
    lengths = [cycle_length(size, rules.passes) for size in range(2, rules.players + 1)]
    if isinstance(rules.chambers, int):
        # A hit chance i/c in lowest terms has the denominator c / gcd(i, c).
        whole, chambers = math.log2(rules.chambers), rules.chambers
        logs = [whole - math.log2(math.gcd(others, chambers)) for others in range(1, rules.players)]
    else:
        logs = [_bits(hit) for hit in rules.hits]
    return sum((length - 1) * log + math.log2(length) for length, log in zip(lengths, logs, strict=True))


def fractions_fit(bits: float, count: int) -> bool:
    digits = bits * DIGITS_PER_BIT
    return digits <= limits.MAX_FRACTION_DIGITS and digits * count <= limits.MAX_TOTAL_DIGITS


def check_fractions(rules: Rules, bits: float, count: int, way_out: str = NO_FRACTION_ADVICE) -> None:
    digits = bits * DIGITS_PER_BIT
    if not fractions_fit(bits, 1):
        raise LimitError(
            f"the fraction for {rules.players:,} players has about {about(digits)} digits, "
            f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; {way_out}"
        )
    check_total(digits * count, f"the fractions of {count:,} seats", f"ask for one seat, or {way_out}")


def check_decimals(places: int, count: int) -> None:
    check_total(places * count, f"the decimals of {count:,} seats", "ask for one seat or fewer digits")


def check_total(digits: float, subject: str, way_out: str) -> None:
    if digits > limits.MAX_TOTAL_DIGITS:
        raise LimitError(
            f"{subject} have about {about(digits)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; {way_out}"
        )


def check_bounds(rules: Rules, bits: int) -> None:
    most = min(limits.MAX_BOUND_WORK / rules.states, limits.MAX_TOTAL_DIGITS / DIGITS_PER_BIT / rules.players)
    if bits > most:
        raise LimitError(
            f"proving this answer needs {about(bits)} bits of precision, over the limit of {about(most)} "
            f"for {rules.players:,} players; ask for fewer digits, players or chambers"
        )


def check_formulas(rules: Rules) -> None:
    way_out = "use fewer players, or a number in place of the symbol"
    if rules.players > limits.MAX_SYMBOLIC_PLAYERS:
        raise LimitError(
            f"closed forms for {rules.players:,} players are over the limit of "
            f"{limits.MAX_SYMBOLIC_PLAYERS} players; {way_out}"
        )
    degrees: Counter[str] = Counter()
    for size, hit in enumerate(rules.hits, start=2):
        for name, degree in hit.degrees().items() if isinstance(hit, Formula) else ():
            degrees[name] += degree * (cycle_length(size, rules.passes) - 1)
    terms = math.prod(degree + 1 for degree in degrees.values())
    digits = denominator_bits(rules) * DIGITS_PER_BIT
    for wording, predicted, limit in (
        ("a degree of {}", max(degrees.values(), default=0), limits.MAX_FORMULA_DEGREE),
        ("{} terms", terms, limits.MAX_FORMULA_TERMS),
        ("coefficients of {} digits", digits, limits.MAX_FORMULA_DIGITS),
        ("{} digits in all", terms * digits * rules.players, limits.MAX_TOTAL_DIGITS),
    ):
        if predicted > limit:
            raise LimitError(
                f"the closed forms may have {wording.format(about(predicted))}, "
                f"over the limit of {about(limit)}; {way_out}"
            )


def _bits(hit: Exact) -> float:
    if not isinstance(hit, Formula):
        return math.log2(int(hit.denominator))
    return math.log2(sum(abs(int(factor)) for factor in (*hit.numerator.coeffs(), *hit.denominator.coeffs())))
