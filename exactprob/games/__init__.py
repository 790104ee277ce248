"""What the built-in games share: reading a size or a symbol for it, a limit, and the form of a report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.numbers.answers import Value
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described, is_sympy, read_exact
from exactprob.numbers.rationals import about, read_integer
from exactprob.pages.blocks import Document, heading, paragraph
from exactprob.pages.tables import ValueRow, value_table
from exactprob.pages.text import JsonObject, notes_json
from exactprob.reports.request import Answers, Chart, simulation_json, simulation_note

if TYPE_CHECKING:
    from exactprob.questions.estimates import Simulation

NO_FRACTION_ADVICE = "use --no-fraction, or in Python the game's decimal() or probability(mod=...)"


def count_or_symbol(value: Any, name: str) -> int | Formula:
    if not isinstance(value, (str, Formula)) and not is_sympy(value):
        return read_integer(value, name)
    try:
        exact = read_exact(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if isinstance(exact, Formula):
        if exact == Formula.symbol(exact.ring.names[0]):
            return exact
    elif exact.denominator == 1:
        return int(exact)
    raise InputError(f"{name} must be a whole number or a single name, not {described(exact)}")


def require_numbers(is_symbolic: bool, subject: str) -> None:
    if is_symbolic:
        raise InputError(f"{subject} needs numbers, and this game has a symbol")


def check_fraction(digits: float, size: str, way_out: str = NO_FRACTION_ADVICE) -> None:
    if digits > limits.MAX_FRACTION_DIGITS:
        raise LimitError(
            f"the fraction for {size} has about {about(digits)} digits, "
            f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; {way_out}"
        )


@dataclass(frozen=True, repr=False)
class ChanceReport(Answers):
    """Some players' chances. `holds` says for which values of their symbols, if they have any."""

    title: list[Any]
    values: Mapping[Any, Value]
    holds: list[Any]
    explanation: Document
    simulation: "Simulation | None"
    chart: Callable[[], Chart] = field(compare=False)

    def rows(self) -> list[ValueRow]:
        estimates = self.simulation.estimates if self.simulation else {}
        return [ValueRow(player, value, estimates.get(player)) for player, value in self.values.items()]

    def remarks(self) -> Document:
        lead = "The formulas hold " if len(self.values) > 1 else "The formula holds "
        return [paragraph(lead, *self.holds, ".")] if self.holds else simulation_note(self.simulation)

    def _document(self) -> Document:
        table = value_table("player", "chance", self.rows())
        return [heading(*self.title), table, *self.remarks(), *self.explanation]

    def _json(self) -> JsonObject:
        return {**self.values, **self._notes({row.label: row.estimate for row in self.rows()})}

    def _notes(self, estimates: JsonObject) -> JsonObject:
        notes = notes_json(self.values.values(), self.holds, self.explanation)
        return notes | simulation_json(self.simulation, estimates) if self.simulation else notes

    def _chart(self) -> Chart:
        return self.chart()
