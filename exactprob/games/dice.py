"""The dice duel: its closed form, its derivation, and the class that users meet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import gmpy2
from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.games.parameters import NO_FRACTION_ADVICE, count_or_symbol, require_numbers
from exactprob.numbers.answers import Value, as_mpq_or_sympy, residue_or_raise, value_of
from exactprob.numbers.formulas import Exact, Expression, Formula, equal, simplest, written
from exactprob.numbers.parsing import described
from exactprob.numbers.rationals import (
    DEFAULT_PLACES,
    DIGITS_PER_BIT,
    RoundedText,
    about,
    brief,
    check_places,
    digit_count,
    fixed,
    in_own_context,
)
from exactprob.numbers.residues import check_prime, compute_p_adically

if TYPE_CHECKING:
    from exactprob.api.chain import Chain


# The duel's chances. With r = (n-2)/(n-1), the player who must beat t wins with chance r^(t-1).


Player: TypeAlias = Literal["first", "second", "mover"]


def read_sides(value: Any) -> int | Formula:
    sides = count_or_symbol(value, "the number of sides")
    if isinstance(sides, int) and sides < 2:
        raise InputError(f"the die needs at least 2 sides, not {brief(sides)}; with one the game never ends")
    if isinstance(sides, int) and digit_count(sides) > limits.MAX_SIDES_DIGITS:
        raise LimitError(f"the number of sides is over the limit of {limits.MAX_SIDES_DIGITS:,} digits")
    return sides


def read_to_beat(value: Any, sides: int | Formula) -> int | Formula:
    roll = count_or_symbol(value, "the number to beat")
    if isinstance(roll, int) and (roll < 1 or (isinstance(sides, int) and roll > sides)):
        faces = f"from 1 to {brief(sides)}" if isinstance(sides, int) else "at least 1"
        raise InputError(f"the number to beat must be {faces}, not {brief(roll)}")
    return roll


@dataclass(frozen=True)
class Chance:
    """One player's chance. The mover is the player who must beat `to_beat`."""

    sides: Any
    player: Player
    to_beat: Any = None

    @property
    def is_symbolic(self) -> bool:
        return isinstance(self.sides, Formula) or isinstance(self.to_beat, Formula)

    def value(self, *, fraction: bool, places: int, prime: int) -> Value:
        if self.is_symbolic:
            return Value(self.formula())
        if fraction:
            return value_of(self.fraction(), places, prime)
        return Value(None, self.decimal(places), prime, self.residue(prime))

    def formula(self) -> Expression | Exact:
        n = written(self.sides)
        if self.player != "mover":
            # With the two powers apart, as in (n-2)^n / (n-1)^(n-1), SymPy 1.14 finds the limit to be oo.
            power = ((n - 2) / (n - 1)) ** n
            return 1 / n + (n - 1) / n * power if self.player == "first" else (n - 1) / n * (1 - power)
        ratio = written((self.sides - 2) / (self.sides - mpq(1)))
        if isinstance(self.to_beat, Formula):
            return ratio ** (written(self.to_beat) - 1)
        return ratio**self._power if self._power > 1 else simplest(ratio.parts[0] ** self._power)

    def fraction(self) -> mpq:
        if self._bits > limits.MAX_FRACTION_DIGITS / DIGITS_PER_BIT:
            raise LimitError(
                f"the fraction for {brief(self.sides)} sides has about {about(self._bits * 3 // 10)} digits, "
                f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; " + NO_FRACTION_ADVICE
            )
        # A power of a reduced fraction is reduced, so every gcd here has one short side.
        return self._computed(mpq)

    def residue(self, prime: int) -> int | None:
        return compute_p_adically(prime, lambda embed: [self._computed(embed)])[0]

    def decimal(self, places: int) -> str:
        """Correctly rounded. Precision doubles until both bounds round alike or the fraction is cheap."""
        guard = self.sides.bit_length() + 64
        bits = int(places / DIGITS_PER_BIT) + guard
        most = limits.MAX_POWER_WORK // (self._power.bit_length() or 1)
        if min(bits, self._bits) > most:
            raise LimitError(
                f"{places:,} decimal places are over the limit of {int((most - guard) * DIGITS_PER_BIT):,} "
                "for a die of this size; ask for fewer digits"
            )
        while bits < self._bits:
            powers = (self._rounded_power(bits, way) for way in (gmpy2.RoundDown, gmpy2.RoundUp))
            one, other = (fixed(self._from_power(power), places) for power in powers)
            if one == other:
                return one
            bits *= 2
        return fixed(self._computed(mpq), places)

    @property
    def _power(self) -> int:
        return int(self.to_beat if self.player == "mover" else self.sides) - 1

    @property
    @in_own_context
    def _bits(self) -> int:
        return int(self._power * mpq(gmpy2.log2(self.sides - 1)))

    def _computed(self, embed: Callable[[mpq], Any]) -> Any:
        return self._from_power(embed(mpq(self.sides - 2, self.sides - 1)) ** self._power)

    def _rounded_power(self, bits: int, way: int) -> mpq:
        with gmpy2.context(precision=bits, round=way):
            ratio, power = gmpy2.mpfr(mpq(self.sides - 2, self.sides - 1)), gmpy2.mpfr(1)
            for digit in f"{self._power:b}":  # MPFR's own power is slower, and deaf to Ctrl-C
                power = power * power * ratio if digit == "1" else power * power
            return mpq(power)

    def _from_power(self, power: Any) -> Any:
        if self.player == "mover":
            return power
        first = (1 + (self.sides - 2) * power) / self.sides
        return first if self.player == "first" else 1 - first


# The way from the duel's rules to its formula, as data.


class Deduction(NamedTuple):
    """`reason` alternates words and mathematics."""

    name: str
    reason: tuple[Any, ...]
    claim: Expression


def derive(sides: int | Formula) -> tuple[Deduction, ...]:
    """The steps for any number of sides, which keeps its symbol if it has one."""
    symbol = sides if isinstance(sides, Formula) else Formula.symbol("n")
    free = [name for name in "tijf" if name != symbol.ring.names[0]]
    n, t, i = written(symbol), written(Formula.symbol(free[0])), written(Formula.symbol(free[1]))
    letter = "f" if "f" in free else "g"

    def f(roll: Any) -> Expression:
        return Expression("call", (letter, roll))

    def total(term: Expression, index: Expression, last: Expression) -> Expression:
        return Expression("sum", (term, index, 1, last))

    lower, ratio, first = total(1 - f(i), i, t - 1), (n - 2) / (n - 1), Chance(symbol, "first").formula()
    return (
        Deduction(
            "loop",
            (
                *("With ", n, " sides, let ", f(t), " be the chance of the player who must beat ", t),
                ". A higher roll wins, an equal roll starts over, and a lower roll hands the turn on:",
            ),
            equal(f(t), (n - t) / n + f(t) / n + 1 / n * lower),
        ),
        Deduction(
            "closed",
            ("Moving ", f(t), " to the left closes the re-roll loop:"),
            equal((n - 1) * f(t), n - t + lower),
        ),
        Deduction("base", ("Nothing is lower than 1, so",), equal(f(1), 1)),
        Deduction(
            "difference",
            ("The closed equations for ", t + 1, " and ", t, " differ by one term on each side:"),
            equal((n - 1) * (f(t + 1) - f(t)), (1 - f(t)) - 1),
        ),
        Deduction(
            "ratio", ("So each value is a fixed multiple of the one before,",), equal(f(t + 1), ratio * f(t))
        ),
        Deduction("solution", ("and the recurrence solves to",), equal(f(t), ratio ** (t - 1))),
        Deduction(
            "sum",
            ("These values form a geometric series:",),
            equal(total(f(t), t, n), (n - 1) * (1 - ratio**n)),
        ),
        Deduction(
            "first",
            (
                "The second player must beat the opening roll, and so wins with the mean of these values. "
                "The first player has the rest:",
            ),
            equal(1 - 1 / n * total(f(t), t, n), first),
        ),
        Deduction(
            "limit",
            (
                "As the die grows, ",
                equal(ratio**n, (1 - 1 / (n - 1)) ** n),
                " tends to ",
                1 / Expression("e"),
                ", and so",
            ),
            equal(Expression("limit", (first, n)), 1 / Expression("e")),
        ),
    )


# The dice duel as Python users meet it.


@dataclass(frozen=True, init=False, repr=False)
class Dice:
    """Two players share a die. After the first player's opening roll, they take turns to beat the last roll.

    A higher roll wins, an equal one is rolled again, and a lower one is the other player's to beat.
    A symbol for `sides` asks for closed forms.

    >>> Dice(3).probability()
    mpq(5,12)
    """

    _sides: int | Formula

    def __init__(self, sides: Any) -> None:
        object.__setattr__(self, "_sides", read_sides(sides))

    @property
    def sides(self) -> Any:
        """A whole number or a SymPy symbol."""
        return as_mpq_or_sympy(self._sides) if isinstance(self._sides, Formula) else self._sides

    def probability(self, to_beat: Any = None, *, mod: int | None = None) -> Any:
        """The first player's chance, or with `to_beat` that of whoever must beat that roll.

        With `mod`, its residue, found without building the fraction.
        """
        return _answer(chances_of(self, to_beat)[0], mod)

    def probabilities(self, *, mod: int | None = None) -> list[Any]:
        """The first player's chance and the second's."""
        return [_answer(chance, mod) for chance in chances_of(self)]

    def decimal(self, to_beat: Any = None, digits: int = DEFAULT_PLACES) -> str:
        """`probability`, correctly rounded from proved bounds, also where the fraction is too long."""
        return RoundedText(_numeric(chances_of(self, to_beat)[0], "a decimal").decimal(check_places(digits)))

    def chain(self, to_beat: int | None = None) -> "Chain":
        """The game from "start" through states (whose turn, number to beat) to "win" or "lose".

        The players are "first" and "second", and the endings are the first player's. With `to_beat`,
        the game starts with the first player having to beat that roll.
        """
        from exactprob.api.chain import Chain
        from exactprob.model.moves import Between

        chance = _numeric(chances_of(self, to_beat)[0], "a chain")
        sides, face = chance.sides, mpq(1, chance.sides)
        if sides > limits.MAX_CHAIN_SIDES:
            raise LimitError(
                f"a chain for {brief(sides)} sides is over the limit of {limits.MAX_CHAIN_SIDES:,} sides; "
                "use the duel's own decimal() or probability(mod=...)"
            )

        def step(state: Any) -> dict[Any, mpq] | None:
            if isinstance(state, str):
                return {("second", Between(1, sides)): mpq(1)} if state == "start" else None
            mover, last = state
            other, ending, loss = ("second", "win", "lose") if mover == "first" else ("first", "lose", "win")
            lower = other, Between(1, last - 1)
            return {ending: (sides - last) * face, state: face, lower: (last - 1) * face, loss: mpq(0)}

        return Chain("start" if to_beat is None else ("first", chance.to_beat), step)

    def __repr__(self) -> str:
        sides = self._sides
        return f"Dice({repr(described(sides)) if isinstance(sides, Formula) else brief(sides)})"


def chances_of(game: Dice, to_beat: Any = None) -> tuple[Chance, ...]:
    """Both players' chances, or the mover's alone."""
    sides = game._sides
    if to_beat is None:
        return Chance(sides, "first"), Chance(sides, "second")
    return (Chance(sides, "mover", read_to_beat(to_beat, sides)),)


def _answer(chance: Chance, mod: int | None) -> Any:
    if mod is None:
        return as_mpq_or_sympy(chance.formula(), symbolic=True) if chance.is_symbolic else chance.fraction()
    prime = check_prime(mod)
    return residue_or_raise(_numeric(chance, "a residue").residue(prime), prime)


def _numeric(chance: Chance, subject: str) -> Chance:
    require_numbers(chance.is_symbolic, subject)
    return chance
