"""Turning each distinct row of texts into chances that add up to 1, or saying why it cannot be done."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, TypeAlias

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.inputs import described
from exactprob.errors import InputError, quoted
from exactprob.formats.readers.draft import Draft, Place
from exactprob.formats.readers.rounding import LONG_PLACES, Decimal, as_decimal, misses_by_rounding, snapped
from exactprob.model.builder import check_row

Row: TypeAlias = tuple[Exact, ...]
Texts: TypeAlias = tuple[str, ...]
Mending: TypeAlias = Literal["long decimals", "snap", "normalize"]

_DATE_SERIALS = range(36_526, 73_051)  # how spreadsheets count the days of this century


class RowChecker:
    """`rows` maps each distinct row of texts to its first state, or to None for the start's chances."""

    def __init__(
        self, draft: Draft, parsed: Mapping[str, Exact], rows: Mapping[Texts, int | None], mending: Mending
    ) -> None:
        self.draft, self.parsed, self.mending = draft, parsed, mending
        self.rows = rows
        self.divides = mending == "normalize" or draft.kind == "weights"
        self.least_places = 1 if mending == "snap" else LONG_PLACES
        self.changed: dict[str, Exact] = {}

    @cached_property
    def decimals(self) -> dict[str, Decimal]:
        spellings = self.draft.spellings
        found = ((text, as_decimal(spellings.get(text, text), value)) for text, value in self.parsed.items())
        return {text: decimal for text, decimal in found if decimal}

    @cached_property
    def snaps(self) -> bool:
        """Whether the file's decimals are taken as rounded: on request, or because a row shows it."""
        if self.mending == "snap":
            return True
        if self.divides or not any(decimal.is_long for decimal in self.decimals.values()):
            return False
        return any(
            sum(self._typed(texts), mpq(0)) != 1 and self._is_near(texts, LONG_PLACES) for texts in self.rows
        )

    def chances(self, texts: Texts) -> Row:
        """One chance for each text, or none at all for an ending."""
        row = self._typed(texts)
        if not texts or (self.draft.kind == "matrix" and not any(row)):
            return ()
        try:
            if self.divides:
                return self._divided(texts)
            if self.snaps:
                row = self._snapped(texts, row)
            check_row(row, self._subject(texts))
        except InputError as error:
            state = self.rows[texts]
            line = None if state is None else self.draft.line_of(state)
            raise self.draft.source.error(line, f"{error}{self._advice(texts)}") from None
        return tuple(row)

    def amount(self, text: str) -> Exact:
        """A reward or a weight. No sum can confirm its fraction, so it must speak for itself."""
        decimal = self.decimals.get(text) if self.snaps else None
        if decimal and decimal.looks_rounded and (self.mending == "snap" or decimal.digits >= LONG_PLACES):
            return self.changed.setdefault(text, decimal.fraction)
        return self.parsed[text]

    def note(self) -> str | None:
        """What the user should know about the file's decimals, once all of it has been read."""
        if self.changed:
            text, value = next(iter(self.changed.items()))
            more = f", and {len(self.changed) - 1:,} more likewise" if len(self.changed) > 1 else ""
            return f"{self._place(text)}: read the rounded decimal {text} as {described(value)}{more}"
        if self.mending != "long decimals":
            return None
        for text, decimal in self.decimals.items():
            if max(decimal.places, decimal.digits) >= LONG_PLACES and decimal.looks_rounded:
                return (
                    f"{self._place(text)}: {text} is used as typed, but looks like "
                    f"{described(decimal.fraction)} rounded; --snap reads it as that"
                )
        return None

    def _typed(self, texts: Iterable[str]) -> list[Exact]:
        return [self.parsed[text] for text in texts]

    def _decimals_of(self, texts: Texts) -> list[Decimal | None]:
        return [self.decimals.get(text) for text in texts]

    def _is_near(self, texts: Texts, least_places: int) -> bool:
        return misses_by_rounding(self._typed(texts), self._decimals_of(texts), least_places)

    def _snapped(self, texts: Texts, row: list[Exact]) -> list[Exact]:
        decimals = self._decimals_of(texts)
        if sum(row, mpq(0)) == 1 and all(not decimal or decimal.spare_digits < 0 for decimal in decimals):
            return row  # such as 0.3 and 0.7, which would also add up to 1 as 1/3 and 2/3
        mended = snapped(row, decimals, self.least_places) or row
        self.changed.update(
            (text, new) for text, old, new in zip(texts, row, mended, strict=True) if new != old
        )
        return mended

    def _divided(self, texts: Texts) -> Row:
        weights = [self.amount(text) for text in texts]
        for weight in weights:
            if not isinstance(weight, Formula) and weight < 0:
                raise InputError(f"{self._subject(texts)} include the negative {described(weight)}")
        if not (total := sum(weights, mpq(0))):
            raise InputError(f"{self._subject(texts)} add up to 0")
        row = tuple(simplest(weight / total) for weight in weights)
        check_row(row, self._subject(texts))
        return row

    def _subject(self, texts: Texts) -> str:
        if (state := self.rows[texts]) is None:
            return "the chances of the start"
        what = "weights" if self.draft.kind == "weights" else "chances"
        return f"the {what} out of {quoted(self.draft.names[state])}"

    def _advice(self, texts: Texts) -> str:
        row = self._typed(texts)
        if self.divides or any(isinstance(chance, Formula) or chance < 0 for chance in row):
            return ""
        if serial := next((text for text in texts if _is_date_serial(self.parsed[text])), None):
            return f"; {serial} may be a fraction that a spreadsheet turned into a date"
        if self._is_near(texts, 1):
            if self.mending != "snap" and snapped(row, self._decimals_of(texts), 1):
                return "; if they are rounded, --snap reads them as the simplest fractions"
            return "; if they are rounded, --normalize divides them by their sum"
        if self.draft.kind == "matrix" and self._columns_add_up():
            return "; the columns do, so transpose the matrix: a row holds the chances out of one state"
        if any(row) and all(text.isdigit() for text in texts):
            return "; for weights or percentages, --normalize divides them by their sum"
        return ""

    def _columns_add_up(self) -> bool:
        totals: list[Exact] = [mpq(0)] * len(self.draft.names)
        for targets, texts in zip(self.draft.targets, self.draft.chances, strict=True):
            for target, text in zip(targets, texts, strict=True):
                totals[target] += self.parsed[text]
        return all(total == 1 for total in totals)

    def _place(self, text: str) -> str:
        place: Place = self.draft.chance_places.get(text) or self.draft.amount_places[text]
        return place.source.place(place.line or self.draft.line_of(place.state))


def _is_date_serial(value: Exact) -> bool:
    return not isinstance(value, Formula) and value.denominator == 1 and int(value) in _DATE_SERIALS
