"""Best seats, fractions, residues and decimals, each by the cheapest method that proves it."""

from collections.abc import Sequence

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.residues import reduce_modulo
from exactprob.arithmetic.values import Value, value_of
from exactprob.games.roulette.recurrence import exact_chances
from exactprob.games.roulette.rules import Rules


def best_seats(rules: Rules) -> tuple[int, ...]:
    chances = exact_chances(rules, range(rules.players))
    best = max(chances)
    return tuple(seat for seat, chance in enumerate(chances) if chance == best)


def fractions(rules: Rules, seats: Sequence[int]) -> list[Exact]:
    return exact_chances(rules, seats)


def residues(rules: Rules, seats: Sequence[int], prime: int) -> list[int | None]:
    return [reduce_modulo(chance, prime) for chance in exact_chances(rules, seats)]


def seat_values(
    rules: Rules, seats: Sequence[int] | None, *, fraction: bool, places: int, prime: int
) -> tuple[tuple[int, ...], dict[int, Value]]:
    best = () if rules.is_symbolic else best_seats(rules)
    seats = (best or range(rules.players)) if seats is None else seats
    values = [value_of(chance, places, prime) for chance in exact_chances(rules, seats)]
    if not fraction and not rules.is_symbolic:
        values = [Value(None, value.decimal, prime, value.residue) for value in values]
    return best, dict(zip(seats, values))
