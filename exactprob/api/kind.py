"""What the public functions need to know about one kind of game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from exactprob.base.display import Report
from exactprob.pages.blocks import Document
from exactprob.questions.estimates import Simulation, Trial
from exactprob.reports.charts import Chart
from exactprob.reports.diagrams import StateDiagram
from exactprob.reports.request import Request

Subject = TypeVar("Subject")
Keywords: TypeAlias = Mapping[str, Any]  # the values are the user's, still unchecked


@dataclass(frozen=True)
class Kind(Generic[Subject]):
    """The first of the `options` may be given by position. The functions get only options named there.

    `report` returns a `report_type`, which `document` and `report_chart` take. `is_light` says whether a
    notebook may build the fractions unasked.
    """

    game_type: type[Subject]
    options: tuple[str, ...]
    report: Callable[[Subject, Keywords, Request], Report]
    simulate: Callable[[Subject, Keywords, Trial], Simulation]
    diagram: Callable[[Subject, Keywords], StateDiagram]
    report_type: type[Report]
    document: Callable[[Any], Document]
    chart: Callable[[Subject], Chart]
    report_chart: Callable[[Any], Chart]
    is_light: Callable[[Subject], bool] = lambda _: True
