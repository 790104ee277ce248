"""What a roulette is asked for: best seats, and seats' chances in every form."""

from collections.abc import Sequence

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.arithmetic.values import Value, value_of
from exactprob.games.roulette import sizes
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.recurrence import common_denominator, scaled_chances
from exactprob.games.roulette.rules import Rules


def best_seats(rules: Rules) -> tuple[int, ...]:
    """Every seat with the largest chance, in a game with no symbol."""
    return Chances(rules).best(range(rules.players))


def exact_chances(rules: Rules, seats: Sequence[int]) -> list[Exact]:
    """The reduced fractions or formulas of some seats."""
    if not rules.is_symbolic:
        return Chances(rules).fractions(seats)
    sizes.check_formulas(rules)
    numerators, denominator = scaled_chances(rules), common_denominator(rules)
    return [simplest(numerators[seat] / denominator) for seat in seats]


def seat_values(
    rules: Rules, seats: Sequence[int] | None, *, fraction: bool, places: int, prime: int
) -> tuple[tuple[int, ...], dict[int, Value]]:
    """For a game with no symbol: the best seats, and the values of `seats`, or else of the best."""
    chances, count = Chances(rules), 1 if seats is None else len(seats)
    chances.expect_decimals(places, count)
    if fraction:
        chances.expect_fractions(count)
    best = chances.best(range(rules.players))
    seats = best if seats is None else seats
    if fraction:
        values = [value_of(chance, places, prime) for chance in chances.fractions(seats)]
    else:
        forms = zip(chances.decimals(seats, places), chances.residues(seats, prime), strict=True)
        values = [Value(None, decimal, prime, residue) for decimal, residue in forms]
    return best, dict(zip(seats, values, strict=True))
