"""The dice duel as Python users meet it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.decimals import DEFAULT_PLACES, RoundedText, check_places
from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.inputs import described
from exactprob.arithmetic.python_answers import as_mpq_or_sympy, residue_or_raise
from exactprob.arithmetic.rationals import brief
from exactprob.arithmetic.residues import check_prime
from exactprob.errors import LimitError
from exactprob.games.dice.closed_form import Chance, read_sides, read_to_beat
from exactprob.games.parameters import require_numbers

if TYPE_CHECKING:
    from exactprob.questions.chain import Chain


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
        from exactprob.model.moves import Between
        from exactprob.questions.chain import Chain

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
