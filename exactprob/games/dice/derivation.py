"""The way from the duel's rules to its formula, as data."""

from typing import Any, NamedTuple

from exactprob.arithmetic.expressions import Expression, equal, written
from exactprob.arithmetic.formulas import Formula
from exactprob.games.dice.closed_form import Chance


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
