"""The duel's chances. With r = (n-2)/(n-1), the player who must beat t wins with chance r^(t-1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import gmpy2
from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.contexts import in_own_context
from exactprob.arithmetic.decimals import fixed
from exactprob.arithmetic.expressions import Expression, written
from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.rationals import DIGITS_PER_BIT, about, brief, digit_count
from exactprob.arithmetic.residues import compute_p_adically
from exactprob.arithmetic.values import Value, value_of
from exactprob.errors import InputError, LimitError
from exactprob.games.parameters import NO_FRACTION_ADVICE, count_or_symbol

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
