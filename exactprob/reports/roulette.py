"""The report on a roulette."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from exactprob import limits
from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.residues import CONTEST_PRIME
from exactprob.arithmetic.values import Value, value_of
from exactprob.display import Report
from exactprob.games.roulette import answers
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.ranges import SeatRange, best_seat_ranges
from exactprob.games.roulette.recurrence import cycle_length
from exactprob.games.roulette.rules import Rules
from exactprob.reports.request import Derivation, Request

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Simulation


@dataclass(frozen=True, repr=False)
class RouletteReport(Report):
    """A derivation is for the first of `seats`. A game too large for one has its `cycle_lengths` instead."""

    rules: Rules
    best_seats: tuple[int, ...]
    seats: Mapping[int, Value]
    ranges: tuple[SeatRange, ...] = ()
    derivation: Derivation | None = None
    cycle_lengths: tuple[int, ...] = ()
    simulation: "Simulation | None" = None


def roulette_report(game: Roulette, seats: Sequence[int] | None, request: Request) -> RouletteReport:
    """With no seats named, it shows the best ones, or all of them when the game has a symbol."""
    rules, prime, simulation = game.rules, request.prime or CONTEST_PRIME, None
    if request.trial:
        from exactprob.games.playing import play_roulette

        simulation = play_roulette(rules, request.trial)
    best: tuple[int, ...] = ()
    ranges: tuple[SeatRange, ...] = ()
    if rules.is_symbolic:
        formulas = answers.exact_chances(rules, range(rules.players))
        values = {
            seat: value_of(formulas[seat], request.places, None) for seat in seats or range(rules.players)
        }
        if isinstance(rules.chambers, Formula):
            ranges = best_seat_ranges(formulas, rules.players)
    else:
        best, values = answers.seat_values(
            rules, seats, fraction=request.fraction, places=request.places, prime=prime
        )
    derivation, lengths = None, []
    if request.explain and rules.states <= limits.MAX_EXPLAINED_STATES:
        from exactprob.reports.chains import derive_winning

        derivation = derive_winning(game.chain(next(iter(values))))
    elif request.explain:
        lengths = [cycle_length(size, rules.passes) for size in range(2, rules.players + 1)]
    return RouletteReport(rules, best, values, ranges, derivation, tuple(lengths), simulation)
