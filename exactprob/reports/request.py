"""What can be reported on, and what a report should hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from exactprob.base.errors import ExactProbError
from exactprob.numbers.rationals import DEFAULT_PLACES
from exactprob.pages.blocks import Document, StateDiagram, counted, paragraph
from exactprob.pages.results import Displayed, Report
from exactprob.pages.text import JsonObject

if TYPE_CHECKING:
    from exactprob.questions.estimates import Simulation, Trial

Keywords: TypeAlias = Mapping[str, Any]  # the values are the user's, still unchecked
Chart: TypeAlias = Sequence[Callable[[Any], None]]  # each panel draws on matplotlib's axes


class Request(NamedTuple):
    """With neither `fraction` nor `decimal`, a chain or a game gives its residues alone."""

    fraction: bool = True
    places: int = DEFAULT_PLACES
    prime: int | None = None
    explain: bool = False
    trial: "Trial | None" = None
    decimal: bool = True


class Subject(ABC):
    """A game that has answers. The public functions and the commands reach every kind through these methods.

    They get only the `_options`, of which the first may be given by position. They import their builders
    when they are called, so that a program loads only what it uses.
    """

    __slots__ = ()
    _options: ClassVar[tuple[str, ...]]

    @abstractmethod
    def _report(self, options: Keywords, request: Request) -> "Answers": ...

    @abstractmethod
    def _simulate(self, options: Keywords, trial: "Trial") -> "Simulation": ...

    @abstractmethod
    def _diagram(self, options: Keywords) -> StateDiagram: ...

    @abstractmethod
    def _chart(self) -> Chart: ...


class Charted(Displayed):
    """A result that `plot` draws."""

    @abstractmethod
    def _chart(self) -> Chart: ...


class Answers(Charted, Report):
    """The report on a subject. Its document begins with the heading that names the game."""

    @abstractmethod
    def _json(self) -> JsonObject: ...


def notebook_report(subject: Subject, *, fraction: bool) -> str | None:
    """None makes the notebook show the plain `repr`."""
    try:
        return subject._report({}, Request(fraction))._repr_latex_()
    except ExactProbError:
        return None


def simulation_note(simulation: "Simulation | None") -> Document:
    if simulation is None:
        return []
    games = counted(simulation.games, "game")
    return [paragraph("Simulated: ", *games, " with the seed ", simulation.seed, "; the intervals are 95%.")]


def simulation_json(simulation: "Simulation", estimates: Mapping[Any, Any]) -> JsonObject:
    from exactprob.linear.ladder import map_numbers

    def spelled_out(estimate: Any) -> dict[str, str]:
        return {key: f"{number:.8g}" for key, number in estimate._asdict().items()}

    texts: Any = map_numbers(dict(estimates), spelled_out)
    return {"simulation": {"games": simulation.games, "seed": simulation.seed, **texts}}
