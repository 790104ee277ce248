"""The report on a game's best play."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from exactprob.arithmetic.values import Value
from exactprob.audits.play import PlayAudit
from exactprob.display import Report
from exactprob.model.model import Distribution
from exactprob.play.derivation import PlayDerivation, derive, is_explainable
from exactprob.play.improvement import written_out
from exactprob.play.play import Play, solution_of
from exactprob.reports.request import Request
from exactprob.reports.values import values_for

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Simulation, Trial


@dataclass(frozen=True, repr=False)
class PlayReport(Report):
    """`values` has one for each start. `choices` are those of the start, if that is one state.

    `key` names the value in JSON. An explained game past the limits has no `derivation`.
    """

    play: Play
    key: str
    starts: Sequence[Distribution]
    values: Sequence[Value]
    choices: Mapping[Hashable, Value]
    is_explained: bool = False
    derivation: PlayDerivation | None = None
    simulation: "Simulation | None" = None
    audit: PlayAudit | None = None


def play_report(play: Play, key: str, starts: Sequence[Distribution], request: Request) -> PlayReport:
    if request.explain and is_explainable(solution_of(play)):
        play = Play(written_out(solution_of(play)))
    solution, choices = solution_of(play), {}
    simulation = None if request.trial is None else simulated(play, key, starts, request.trial)
    if len(starts) == 1 and len(starts[0]) == 1:
        # This solve covers the start too, so it comes first.
        found = values_for(request, lambda form: solution.choice_values(min(starts[0]), form))
        choices = cast(dict[Hashable, Value], found)
    values = cast(list[Value], values_for(request, lambda form: solution.values(starts, form)))
    derivation = derive(solution) if request.explain else None
    return PlayReport(play, key, starts, values, choices, request.explain, derivation, simulation)


def simulated(play: Play, key: str, starts: Sequence[Distribution], trial: "Trial") -> "Simulation":
    from exactprob.play.simulating import estimate_value, sole_start

    return trial.result({key: estimate_value(solution_of(play), sole_start(starts), trial)})
