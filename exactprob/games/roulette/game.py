"""The roulette as Python users meet it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from exactprob.base.errors import InputError
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette import chances
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Rules, read_rules
from exactprob.numbers.answers import as_mpq_or_sympy, residue_or_raise
from exactprob.numbers.formulas import Exact, Formula
from exactprob.numbers.parsing import described
from exactprob.numbers.rationals import DEFAULT_PLACES, RoundedText, brief, check_places
from exactprob.numbers.residues import check_prime

if TYPE_CHECKING:
    from exactprob.api.chain import Chain


@dataclass(frozen=True, init=False, repr=False)
class Roulette:
    """Players in a circle take turns with a revolver, and the last one left wins.

    Seat 0 fires first. After a miss the gun moves `passes` places; after a hit, to the next player. Give
    either `chambers`, of which one fewer than the players left are loaded, or `hit`: a chance, or a
    function from the number of players left to a chance. A symbol for either asks for closed forms.

    >>> Roulette(players=3, chambers="c", passes=2).probability(2)
    c**2/(3*c**2 - 6*c + 4)
    """

    rules: Rules

    def __init__(self, players: int, chambers: Any = None, passes: int = 1, *, hit: Any = None) -> None:
        object.__setattr__(self, "rules", read_rules(players, chambers, passes, hit))

    @property
    def players(self) -> int:
        return self.rules.players

    @property
    def chambers(self) -> Any:
        """A whole number, a SymPy symbol, or None when the game has a hit chance instead."""
        chambers = self.rules.chambers
        return as_mpq_or_sympy(chambers) if isinstance(chambers, Formula) else chambers

    @property
    def passes(self) -> int:
        return self.rules.passes

    def best_seats(self) -> tuple[int, ...]:
        """Every seat with the largest chance, ascending."""
        require_numbers(self.rules.is_symbolic, "a best seat")
        return chances.best_seats(self.rules)

    def best_seats_by_chambers(self) -> Any:
        """With symbolic chambers: the ranges of whole numbers of chambers, each with its best seats."""
        from exactprob.games.roulette.chances import best_seat_ranges

        if not isinstance(self.rules.chambers, Formula):
            raise InputError('best_seats_by_chambers() needs a symbol for the chambers, such as chambers="c"')
        return best_seat_ranges(chances.exact_chances(self.rules, range(self.players)), self.players)

    def probability(self, seat: int, *, mod: int | None = None) -> Any:
        """The chance that a seat wins; with `mod`, its residue, found without building the fraction."""
        return self._chances([self.rules.check_seat(seat)], mod)[0]

    def probabilities(self, *, mod: int | None = None) -> list[Any]:
        """`probability` for every seat, in one pass."""
        return self._chances(range(self.players), mod)

    def decimal(self, seat: int, digits: int = DEFAULT_PLACES) -> str:
        """A seat's chance, correctly rounded from proved bounds, also where the fraction is too long."""
        require_numbers(self.rules.is_symbolic, "a decimal")
        seats, places = [self.rules.check_seat(seat)], check_places(digits)
        return RoundedText(Chances(self.rules).decimals(seats, places)[0])

    def chain(self, seat: int) -> "Chain":
        """A seat's game on the states (others left, gun position), ending in "win" or "lose".

        Positions count clockwise from the seat itself, among the players still in.
        """
        from exactprob.api.chain import Chain

        rules = self.rules

        def step(state: Any) -> list[tuple[Any, Exact | int]]:
            if isinstance(state, str):
                return []
            others, gun = state
            if not others:
                return [("win", 1), ("lose", 0)]
            hit = rules.hits[others - 1]
            after_miss = others, (gun + rules.passes) % (others + 1)
            if gun == 0:
                return [("lose", hit), (after_miss, 1 - hit), ("win", 0)]
            return [((others - 1, gun % others), hit), (after_miss, 1 - hit)]

        return Chain((rules.players - 1, -rules.check_seat(seat) % rules.players), step)

    def __repr__(self) -> str:
        chambers, hits = self.rules.chambers, set(self.rules.given_hits)
        if chambers is not None:
            gun = (
                f"chambers={repr(described(chambers)) if isinstance(chambers, Formula) else brief(chambers)}"
            )
        else:
            gun = f"hit={described(hits.pop())!r}" if len(hits) == 1 else "hit=..."
        return f"Roulette(players={self.players}, {gun}, passes={brief(self.passes)})"

    def _chances(self, seats: Sequence[int], mod: int | None) -> list[Any]:
        if mod is None:
            return [
                as_mpq_or_sympy(chance, self.rules.is_symbolic)
                for chance in chances.exact_chances(self.rules, seats)
            ]
        prime = check_prime(mod)
        require_numbers(self.rules.is_symbolic, "a residue")
        found = zip(seats, Chances(self.rules).residues(seats, prime), strict=True)
        return [residue_or_raise(residue, prime, f"the chance of seat {seat}") for seat, residue in found]
