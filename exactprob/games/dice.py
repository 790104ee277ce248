"""The dice duel. With r = (n-2)/(n-1), the player who must beat t wins with chance r^(t-1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import gmpy2
from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.games import check_fraction, count_or_symbol, require_numbers, validity_note
from exactprob.model.moves import Between
from exactprob.numbers import rationals
from exactprob.numbers.answers import Value, residue_or_raise, to_sympy, value_of
from exactprob.numbers.formulas import Exact, Expression, Formula, equal, simplest, written
from exactprob.numbers.parsing import described
from exactprob.numbers.rationals import DEFAULT_PLACES, DIGITS_PER_BIT, RoundedText, brief, fixed
from exactprob.numbers.residues import CONTEST_PRIME, check_prime, compute_p_adically
from exactprob.pages.blocks import Display, Document, StateDiagram, heading, paragraph
from exactprob.pages.tables import ValueRow, conclusion, value_table
from exactprob.pages.text import JsonObject
from exactprob.reports.request import Answers, Chart, Keywords, Request, Subject

if TYPE_CHECKING:
    from exactprob.api.chain import Chain
    from exactprob.questions.estimates import Simulation, Trial

_ROLLS_EACH = 4  # no die needs more on average
_EVERY_DIE_UP_TO = 30
_LARGEST_DRAWN_DIE = 10**100


@dataclass(frozen=True, init=False, repr=False)
class Dice(Subject):
    """Two players share a die. After the first player's opening roll, they take turns to beat the last roll.

    A higher roll wins, an equal one is rolled again, and a lower one is the other player's to beat.
    A symbol for `sides` asks for closed forms.

    >>> Dice(3).probability()
    mpq(5,12)
    """

    _sides: int | Formula
    _options = ("to_beat",)

    def __init__(self, sides: Any) -> None:
        sides = count_or_symbol(sides, "the number of sides")
        if isinstance(sides, int) and sides < 2:
            raise InputError(
                f"the die needs at least 2 sides, not {brief(sides)}; with one the game never ends"
            )
        if isinstance(sides, int) and rationals.digit_count(sides) > limits.MAX_SIDES_DIGITS:
            raise LimitError(f"the number of sides is over the limit of {limits.MAX_SIDES_DIGITS:,} digits")
        object.__setattr__(self, "_sides", sides)

    @property
    def sides(self) -> Any:
        """A whole number or a SymPy symbol."""
        return to_sympy(self._sides) if isinstance(self._sides, Formula) else self._sides

    def probability(self, to_beat: Any = None, *, mod: int | None = None) -> Any:
        """The first player's chance, or with `to_beat` that of whoever must beat that roll.

        With `mod`, its residue, found without building the fraction.
        """
        return self._duel(to_beat).answers(mod)[0]

    def probabilities(self, *, mod: int | None = None) -> list[Any]:
        """The first player's chance and the second's."""
        return self._duel().answers(mod)

    def decimal(self, to_beat: Any = None, digits: int = DEFAULT_PLACES) -> str:
        """`probability`, correctly rounded from proved bounds, also where the fraction is too long."""
        return RoundedText(self._numeric(to_beat, "a decimal").decimals(rationals.check_places(digits))[0])

    def chain(self, to_beat: int | None = None) -> "Chain":
        """The game from "start" through states (whose turn, number to beat) to "win" or "lose".

        The players are "first" and "second", and the endings are the first player's. With `to_beat`,
        the game starts with the first player having to beat that roll.
        """
        from exactprob.api.chain import Chain

        sides, to_beat = self._numeric(to_beat, "a chain")
        if sides > limits.MAX_CHAIN_SIDES:
            raise LimitError(
                f"a chain for {brief(sides)} sides is over the limit of {limits.MAX_CHAIN_SIDES:,} sides; "
                "use the duel's own decimal() or probability(mod=...)"
            )
        return Chain(*self._rules(sides, to_beat))

    @staticmethod
    def _rules(sides: int, to_beat: int | None = None) -> tuple[Any, Any]:
        """The start and the step. `prove_formula` reads them in place of `chain`."""
        assert sides > 1
        assert to_beat is None or 0 < to_beat <= sides
        face = mpq(1, sides)

        def step(state: Any) -> dict[Any, mpq] | None:
            if isinstance(state, str):
                return {("second", Between(1, sides)): mpq(1)} if state == "start" else None
            mover, last = state
            other, ending, loss = ("second", "win", "lose") if mover == "first" else ("first", "lose", "win")
            lower = other, Between(1, last - 1)
            return {ending: (sides - last) * face, state: face, lower: (last - 1) * face, loss: mpq(0)}

        return "start" if to_beat is None else ("first", to_beat), step

    def __repr__(self) -> str:
        sides = self._sides
        return f"Dice({repr(described(sides)) if isinstance(sides, Formula) else brief(sides)})"

    def _duel(self, to_beat: Any = None) -> "Duel":
        sides, roll = self._sides, None if to_beat is None else count_or_symbol(to_beat, "the number to beat")
        if isinstance(roll, int) and (roll < 1 or (isinstance(sides, int) and roll > sides)):
            faces = f"from 1 to {brief(sides)}" if isinstance(sides, int) else "at least 1"
            raise InputError(f"the number to beat must be {faces}, not {brief(roll)}")
        return Duel(sides, roll)

    def _numeric(self, to_beat: Any, subject: str) -> "Duel":
        duel = self._duel(to_beat)
        require_numbers(duel.is_symbolic, subject)
        return duel

    def _report(self, options: Keywords, request: Request) -> "DuelReport":
        return DuelReport(self, options, request)

    def _simulate(self, options: Keywords, trial: "Trial") -> "Simulation":
        """By the literal rules, which share nothing with the formula."""
        sides, to_beat = duel = self._numeric(options.get("to_beat"), "a simulation")
        trial.check_steps(_ROLLS_EACH)
        roll, mover_wins = trial.random.randint, 0
        for _ in trial.rounds():
            last, movers_turn = to_beat or roll(1, sides), True
            while (face := roll(1, sides)) <= last:
                if face < last:
                    last, movers_turn = face, not movers_turn
            mover_wins += movers_turn
        wins = {"mover": mover_wins, "first": trial.games - mover_wins, "second": mover_wins}
        return trial.result({player: trial.share(wins[player]) for player in duel.players})

    def _diagram(self, options: Keywords) -> StateDiagram:
        from exactprob.reports.pictures import chain_diagram, no_diagram, with_remark

        sides, to_beat = duel = self._duel(options.get("to_beat"))
        if duel.is_symbolic:
            return no_diagram("its states depend on a symbol")
        if (to_beat or sides) > limits.MAX_DIAGRAM_STATES or sides > limits.MAX_CHAIN_SIDES:
            return no_diagram(f"a die of {brief(sides)} sides is too large to draw")
        remark = "A state is (whose turn, number to beat), and the endings are the first player's."
        return with_remark(chain_diagram(self.chain(to_beat)._process), remark)

    def _chart(self) -> Chart:
        return [partial(_draw_curve, self._sides)]


class Duel(NamedTuple):
    """Each list has a chance for each of the `players`. The mover is the player who must beat `to_beat`."""

    sides: Any
    to_beat: Any = None

    @property
    def players(self) -> list[str]:
        return ["first", "second"] if self.to_beat is None else ["mover"]

    @property
    def is_symbolic(self) -> bool:
        return isinstance(self.sides, Formula) or isinstance(self.to_beat, Formula)

    def answers(self, mod: int | None) -> list[Any]:
        if mod is not None:
            prime = check_prime(mod)
            require_numbers(self.is_symbolic, "a residue")
            return [residue_or_raise(residue, prime) for residue in compute_p_adically(prime, self._chances)]
        return list(map(to_sympy, self.formulas())) if self.is_symbolic else self.fractions()

    def formulas(self) -> list[Expression | Exact]:
        n, ratio = written(self.sides), written((self.sides - 2) / (self.sides - mpq(1)))
        if self.to_beat is None:
            # With the two powers apart, as in (n-2)^n / (n-1)^(n-1), SymPy 1.14 finds the limit to be oo.
            power = ((n - 2) / (n - 1)) ** n
            return [1 / n + (n - 1) / n * power, (n - 1) / n * (1 - power)]
        if isinstance(self.to_beat, Formula):
            return [ratio ** (written(self.to_beat) - 1)]
        return [ratio**self._power if self._power > 1 else simplest(ratio.parts[0] ** self._power)]

    def fractions(self) -> list[mpq]:
        check_fraction(int(self._bits * mpq(DIGITS_PER_BIT)), f"{brief(self.sides)} sides")
        # A power of a reduced fraction is reduced, so every gcd here has one short side.
        return self._chances(mpq)

    def decimals(self, places: int) -> list[str]:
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
            one, other = ([fixed(chance, places) for chance in self._from_power(power)] for power in powers)
            if one == other:
                return one
            bits *= 2
        return [fixed(chance, places) for chance in self._chances(mpq)]

    @property
    def _power(self) -> int:
        return int(self.to_beat or self.sides) - 1

    @property
    @rationals.in_own_context
    def _bits(self) -> int:
        return int(self._power * mpq(gmpy2.log2(self.sides - 1)))

    def _chances(self, embed: Callable[[mpq], Any]) -> list[Any]:
        return self._from_power(embed(mpq(self.sides - 2, self.sides - 1)) ** self._power)

    def _rounded_power(self, bits: int, way: int) -> mpq:
        with gmpy2.context(precision=bits, round=way):
            ratio, power = gmpy2.mpfr(mpq(self.sides - 2, self.sides - 1)), gmpy2.mpfr(1)
            for digit in f"{self._power:b}":  # MPFR's own power is slower, and deaf to Ctrl-C
                power = power * power * ratio if digit == "1" else power * power
            return mpq(power)

    def _from_power(self, power: Any) -> list[Any]:
        if self.to_beat:
            return [power]
        first = (1 + (self.sides - 2) * power) / self.sides
        return [first, 1 - first]


def _derive(sides: int | Formula) -> Document:
    """The steps for any number of sides, which keeps its symbol if it has one."""
    symbol = sides if isinstance(sides, Formula) else Formula.symbol("n")
    free = [name for name in "tijf" if name != symbol.ring.names[0]]
    n, t, i = written(symbol), written(Formula.symbol(free[0])), written(Formula.symbol(free[1]))
    letter = "f" if "f" in free else "g"

    def f(roll: Any) -> Expression:
        return Expression("call", (letter, roll))

    def total(term: Expression, index: Expression, last: Expression) -> Expression:
        return Expression("sum", (term, index, 1, last))

    lower, ratio, first = total(1 - f(i), i, t - 1), (n - 2) / (n - 1), Duel(symbol).formulas()[0]
    e, approach = Expression("e"), equal(ratio**n, (1 - 1 / (n - 1)) ** n)
    return [
        paragraph(
            *("With ", n, " sides, let ", f(t), " be the chance of the player who must beat ", t),
            ". A higher roll wins, an equal roll starts over, and a lower roll hands the turn on:",
        ),
        Display(equal(f(t), (n - t) / n + f(t) / n + 1 / n * lower)),
        paragraph("Moving ", f(t), " to the left closes the re-roll loop:"),
        Display(equal((n - 1) * f(t), n - t + lower)),
        paragraph("Nothing is lower than 1, so"),
        Display(equal(f(1), 1)),
        paragraph("The closed equations for ", t + 1, " and ", t, " differ by one term on each side:"),
        Display(equal((n - 1) * (f(t + 1) - f(t)), (1 - f(t)) - 1)),
        paragraph("So each value is a fixed multiple of the one before,"),
        Display(equal(f(t + 1), ratio * f(t))),
        paragraph("and the recurrence solves to"),
        Display(equal(f(t), ratio ** (t - 1))),
        paragraph("These values form a geometric series:"),
        Display(equal(total(f(t), t, n), (n - 1) * (1 - ratio**n))),
        paragraph(
            "The second player must beat the opening roll, and so wins with the mean of these values. "
            "The first player has the rest:"
        ),
        Display(equal(1 - 1 / n * total(f(t), t, n), first)),
        paragraph("As the die grows, ", approach, " tends to ", 1 / e, ", and so"),
        Display(equal(Expression("limit", (first, n)), 1 / e)),
    ]


class DuelReport(Answers):
    def __init__(self, game: Dice, options: Keywords, request: Request) -> None:
        duel = game._duel(options.get("to_beat"))
        places, prime = request.places, request.prime or CONTEST_PRIME
        require_numbers(not request.fraction and duel.is_symbolic, "a decimal")
        if duel.is_symbolic:
            values = list(map(Value, duel.formulas()))
        elif request.fraction:
            values = [value_of(chance, places, prime) for chance in duel.fractions()]
        else:
            forms = zip(duel.decimals(places), compute_p_adically(prime, duel._chances), strict=True)
            values = [Value(None, decimal, prime, residue) for decimal, residue in forms]
        self.game, self.duel, self.values = game, duel, dict(zip(duel.players, values, strict=True))
        self._simulation = game._simulate(options, request.trial) if request.trial else None
        self._explanation = _explanation(game, duel, values[0]) if request.explain else []

    def _document(self) -> Document:
        to_beat = [] if self.duel.to_beat is None else [", ", self.duel.to_beat, " to beat"]
        title = heading("Dice duel: ", self.duel.sides, " sides", *to_beat)
        rows = [ValueRow(player, value, self._estimates.get(player)) for player, value in self.values.items()]
        remarks = validity_note(self._validity(), len(rows)) + self._simulation_note()
        return [title, value_table("player", "chance", rows), *remarks, *self._explanation]

    def _json(self) -> JsonObject:
        return self.values | self._notes(self.values.values(), self._validity(), self._estimates)

    def _chart(self) -> Chart:
        return self.game._chart()

    def _validity(self) -> list[Any]:
        """Where the formulas hold, and nothing for a game with no symbol."""
        (sides, to_beat), spans = self.duel, []
        if isinstance(sides, Formula):
            spans += [" and ", sides, " from ", max(2, to_beat) if isinstance(to_beat, int) else 2, " up"]
        if isinstance(to_beat, Formula) and to_beat != sides:
            spans += [" and ", to_beat, " from 1 to ", sides]
        return spans and ["for every whole number ", *spans[1:]]


def _explanation(game: Dice, duel: Duel, value: Value) -> Document:
    """The formula's derivation. A small die also has that on its chain."""
    blocks: Document = [heading("Derivation"), *_derive(duel.sides)]
    most, who = limits.MAX_EXPLAINED_SIDES, "the first player" if duel.to_beat is None else "the mover"
    if not duel.is_symbolic and duel.sides <= most:
        from exactprob.reports.derivations import winning_blocks

        meaning = "A state is whose turn it is and the number to beat; the endings are the first player's."
        blocks += [heading("The same, state by state"), paragraph(meaning)]
        blocks += winning_blocks(game.chain(duel.to_beat)._process)
    elif not duel.is_symbolic:
        blocks.append(paragraph(f"Past {most} sides the states are not listed one by one."))
    if duel.to_beat is not None or not duel.is_symbolic:
        blocks += conclusion(["So with ", duel.sides, f" sides {who} wins with chance"], value)
    return blocks


def _draw_curve(sides: int | Formula, axes: Any) -> None:
    """The first player's chance for small dice, and for ever larger ones up to this one."""
    from exactprob.pages.plots import CHART_PLACES, MARKED, MOST_BARS, PLAIN, use_integer_ticks

    last = 0 if isinstance(sides, Formula) else min(sides, _LARGEST_DRAWN_DIE)
    dice = list(range(2, _EVERY_DIE_UP_TO + 1))
    while dice[-1] < last:
        dice.append(min(last, dice[-1] * 3 // 2))
    chances = {each: float(Duel(each).decimals(CHART_PLACES)[0]) for each in dice}
    axes.plot(list(map(float, chances)), list(chances.values()), ".-", color=PLAIN)
    axes.axhline(1 / math.e, color="gray", linestyle="--", label="1/e")
    if isinstance(sides, int) and sides in chances:
        axes.plot(float(sides), chances[sides], "o", color=MARKED, label=f"{brief(sides, 24)} sides")
    axes.set(title="Dice duel", xlabel="sides", ylabel="first player's chance")
    if max(chances) > MOST_BARS:
        axes.set_xscale("log")
    else:
        use_integer_ticks(axes.xaxis)
