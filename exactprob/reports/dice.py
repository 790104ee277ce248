"""The report on a dice duel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from exactprob import limits
from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.residues import CONTEST_PRIME
from exactprob.arithmetic.values import Value
from exactprob.display import Report
from exactprob.games.dice.derivation import Deduction, derive
from exactprob.games.dice.game import Dice, chances_of
from exactprob.reports.request import Derivation, Request

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Simulation


@dataclass(frozen=True, repr=False)
class DiceReport(Report):
    """`deductions` derive the formula. A small die also has the `derivation` on its chain."""

    sides: int | Formula
    to_beat: int | Formula | None
    players: Mapping[str, Value]
    deductions: tuple[Deduction, ...] = ()
    derivation: Derivation | None = None
    simulation: "Simulation | None" = None


def dice_report(game: Dice, to_beat: Any, request: Request) -> DiceReport:
    chances, prime = chances_of(game, to_beat), request.prime or CONTEST_PRIME
    first, derivation, simulation = chances[0], None, None
    players: dict[str, Value] = {
        chance.player: chance.value(fraction=request.fraction, places=request.places, prime=prime)
        for chance in chances
    }
    if request.trial:
        from exactprob.games.playing import play_dice

        simulation = play_dice(first, request.trial)
    if request.explain and not first.is_symbolic and first.sides <= limits.MAX_EXPLAINED_SIDES:
        from exactprob.reports.chains import derive_winning

        derivation = derive_winning(game.chain(to_beat))
    deductions = derive(first.sides) if request.explain else ()
    return DiceReport(first.sides, first.to_beat, players, deductions, derivation, simulation)
