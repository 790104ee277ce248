"""What can be reported on, and what a report should hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from exactprob.base.errors import ExactProbError, LimitError
from exactprob.numbers.answers import Value
from exactprob.numbers.rationals import DEFAULT_PLACES
from exactprob.pages.blocks import Block, Document, StateDiagram, counted, paragraph
from exactprob.pages.results import Report
from exactprob.pages.text import JsonObject, as_text, modulus_json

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


class Answers(Report):
    """The report on a subject. Its document begins with the heading that names the game."""

    _explanation: Sequence[Block] = ()
    _simulation: "Simulation | None" = None

    @abstractmethod
    def _json(self) -> JsonObject: ...

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answers) and self._document() == other._document()

    def _chart(self) -> Chart:
        raise LimitError("this report has no picture, since it is of no one game that can be listed")

    @property
    def _estimates(self) -> JsonObject:
        return self._simulation.estimates if self._simulation else {}

    def _simulation_note(self) -> Document:
        if self._simulation is None:
            return []
        games, seed = counted(self._simulation.games, "game"), self._simulation.seed
        return [paragraph("Simulated: ", *games, " with the seed ", seed, "; the intervals are 95%.")]

    def _notes(self, values: Iterable[Value], holds: Sequence[Any], estimates: JsonObject) -> JsonObject:
        """The keys beside the answers. `holds` says where their formulas do."""
        notes = modulus_json(values)
        if holds:
            notes["holds"] = as_text([paragraph(*holds)], whole=True).strip()
        if self._explanation:
            notes["explanation"] = as_text([*self._explanation], whole=True)
        if played := self._simulation:
            notes["simulation"] = {"games": played.games, "seed": played.seed, **estimates}
        return notes


def notebook_report(subject: Subject, *, fraction: bool) -> str | None:
    """None makes the notebook show the plain `repr`."""
    try:
        return subject._report({}, Request(fraction))._repr_latex_()
    except ExactProbError:
        return None
