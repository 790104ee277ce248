"""The checked parameters of one roulette."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.inputs import described, is_sympy, read_exact
from exactprob.arithmetic.rationals import brief, read_integer
from exactprob.errors import ExactProbError, InputError, LimitError, printable
from exactprob.games.parameters import count_or_symbol


class Case(NamedTuple):
    """One line of a contest file."""

    players: int
    chambers: int
    passes: int

    @property
    def rules(self) -> "Rules":
        return Rules(self.players, self.passes, self.chambers)


@dataclass(frozen=True)
class Rules:
    """Exactly one of `chambers` and `given_hits` is set."""

    players: int
    passes: int
    chambers: int | Formula | None = None
    given_hits: tuple[Exact, ...] = ()

    @cached_property
    def hits(self) -> tuple[Exact, ...]:
        """`hits[i - 1]` is `hit(i)`."""
        return tuple(map(self.hit, range(1, self.players)))

    def hit(self, others: int) -> Exact:
        """The chance of a hit while the holder has that many others left."""
        return self.given_hits[others - 1] if self.chambers is None else mpq(others) / self.chambers

    @cached_property
    def least_hit(self) -> mpq:
        """The smallest hit chance of a game with no symbol; 1 if nobody ever fires."""
        return min(map(mpq, self.given_hits), default=mpq(1)) if self.chambers is None else self.hit(1)

    @property
    def states(self) -> int:
        """The pairs (others left, gun position) that the recurrence visits."""
        return self.players * (self.players + 1) // 2

    @cached_property
    def is_symbolic(self) -> bool:
        return any(isinstance(value, Formula) for value in (self.chambers, *self.given_hits))

    def check_seat(self, seat: object) -> int:
        number = read_integer(seat, "the seat")
        if not 0 <= number < self.players:
            raise InputError(f"there is no seat {brief(number)}: the seats are 0 to {self.players - 1}")
        return number


def read_rules(players: Any, chambers: Any, passes: Any, hit: Any = None) -> Rules:
    """Check a game. `hit` is a chance, or a function from the number of players left to one."""
    players, passes = _cycle_count(players, "players"), _cycle_count(passes, "passes")
    if (chambers is None) == (hit is None):
        raise InputError("give either the number of chambers or a hit chance")
    if chambers is not None:
        chambers = count_or_symbol(chambers, "the number of chambers")
        if isinstance(chambers, int) and chambers < players:
            raise InputError(
                f"{brief(players)} players need at least {brief(players)} chambers, not {brief(chambers)}"
            )
    if players > limits.MAX_PLAYERS:
        raise LimitError(f"{brief(players)} players are over the limit of {limits.MAX_PLAYERS:,}")
    if chambers is not None:
        return Rules(players, passes, chambers)
    if callable(hit) and not is_sympy(hit):
        hits = tuple(_hit_from(hit, left) for left in range(2, players + 1))
    else:
        hits = (_checked_hit(hit),) * max(1, players - 1)  # a lone player's game keeps its symbol too
    return Rules(players, passes, None, hits)


def read_case(players: Any, chambers: Any, passes: Any) -> Case:
    """Check a game as the contest has them, with a whole number of chambers."""
    rules = None if chambers is None else read_rules(players, chambers, passes)
    if rules is None or not isinstance(rules.chambers, int):
        raise InputError("an audit needs a whole number of chambers")
    return Case(rules.players, rules.chambers, rules.passes)


def _cycle_count(value: Any, name: str) -> int:
    count = count_or_symbol(value, f"the number of {name}")
    if isinstance(count, Formula):
        raise InputError(f"the number of {name} cannot be a symbol, because the gun's cycles depend on it")
    return read_integer(count, f"the number of {name}", least=1)


def _checked_hit(value: Any) -> Exact:
    hit = read_exact(value)
    if not isinstance(hit, Formula) and not 0 < hit <= 1:
        raise InputError(f"the hit chance must be above 0 and at most 1, not {described(hit)}")
    return hit


def _hit_from(function: Any, players_left: int) -> Exact:
    try:
        return _checked_hit(function(players_left))
    except InputError as error:
        raise InputError(f"with {players_left} players left, {error}") from None
    except ExactProbError:
        raise
    except Exception as error:
        cause = printable(f"{type(error).__name__}: {error}")
        raise InputError(f"the hit function failed with {players_left} players left: {cause}") from error
