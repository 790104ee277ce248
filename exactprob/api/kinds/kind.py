"""What the public functions need to know about one kind of game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from exactprob.display import Report
from exactprob.reports.diagrams import StateDiagram, diagram_of
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial

Subject = TypeVar("Subject")
Keywords: TypeAlias = Mapping[str, Any]  # the values are the user's, still unchecked


@dataclass(frozen=True)
class Kind(Generic[Subject]):
    """The first of the `options` may be given by position. The functions get only options named there.

    `diagram` gives the state diagram of a report with those options.
    """

    game_type: type[Subject]
    options: tuple[str, ...]
    report: Callable[[Subject, Keywords, Request], Report]
    simulate: Callable[[Subject, Keywords, Trial], Simulation]
    diagram: Callable[[Subject, Keywords], StateDiagram] = lambda game, _: diagram_of(game)
