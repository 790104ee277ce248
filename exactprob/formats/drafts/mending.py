"""Turning each distinct row of texts into chances that add up to 1, or saying why it cannot be done."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.inputs import described
from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.drafts.mending_advice import advice_for, orientation_notes
from exactprob.formats.drafts.parsed_texts import parse_texts
from exactprob.formats.drafts.rounded_decimals import LONG_PLACES, FileDecimals
from exactprob.formats.read_options import AdvisedError
from exactprob.model.builder import check_row

Chances: TypeAlias = Sequence[Exact]
Texts: TypeAlias = tuple[str, ...]


class Mender:
    """`first_choice_with` finds a row of texts in the draft, and gives None for the start's chances."""

    def __init__(
        self, draft: Draft, rows: Sequence[Texts], first_choice_with: Callable[[Texts], int | None]
    ) -> None:
        self.draft, self.rows, self.first_choice_with = draft, rows, first_choice_with
        self.parsed = parse_texts(draft)
        self.decimals = FileDecimals(self.parsed, draft.spellings, draft.has_singles)
        self.mending = draft.options.mending
        self.divides = self.mending == "normalize" or draft.kind == "weights"
        self.changed: dict[str, Exact] = {}
        self.misses: dict[Texts, mpq] = {}  # how far each scaled row was from 1

    @cached_property
    def snaps(self) -> bool:
        """Whether the file's decimals are taken as rounded: on request, or because a row shows it."""
        if self.mending == "snap":
            return True
        if self.divides or not self.decimals.finest_places:
            return False
        return any(self.decimals.misses_by_rounding(texts, LONG_PLACES) for texts in self.rows)

    def chances(self, texts: Texts) -> Chances:
        """One chance for each text, or none at all for an ending."""
        if not texts or (self.draft.kind == "matrix" and not any(map(self.parsed.__getitem__, texts))):
            return ()
        remainders = () if self.draft.kind == "weights" else self.decimals.remainders(texts)
        kept = tuple(text for text in texts if text not in remainders) if remainders else texts
        row = [self.parsed[text] for text in kept]
        try:
            if self.divides:
                row = _divided([self.amount(text) for text in kept])
            elif self.snaps or remainders or not self.decimals.evident.isdisjoint(kept):
                row = self._snapped(kept, row)
            check_row(row, "")
        except InputError as error:
            raise self._fault(texts, str(error)) from None
        if not remainders:
            return row
        self.changed.update(dict.fromkeys(remainders, mpq(0)))
        rest = iter(row)
        return [mpq(0) if text in remainders else next(rest) for text in texts]

    def amount(self, text: str) -> Exact:
        """A reward or a weight. No row sum can confirm a fraction here, so it must be clearly shorter."""
        decimal = self.decimals.get(text) if self.snaps or text in self.decimals.evident else None
        if decimal and decimal.looks_rounded and (self.mending == "snap" or decimal.digits >= LONG_PLACES):
            return self.changed.setdefault(text, decimal.fraction)
        return self.parsed[text]

    def notes(self) -> Iterator[str]:
        """What the user should know about the file's numbers, once all of it has been read."""
        if self.changed:
            text, value = next(iter(self.changed.items()))
            more = f", and {len(self.changed) - 1:,} more likewise" if len(self.changed) > 1 else ""
            yield f"{self._place(text)}: read the rounded decimal {text} as {described(value)}{more}"
        if self.misses:
            miss = float(max(self.misses.values()))
            yield f"{self.draft.source.name}: scaled rows that miss 1 by rounding, by at most {miss:.1e}"
        if self.mending == "normalize" and self.draft.kind != "weights":
            yield from orientation_notes(self.draft, self.decimals, self.rows)

    def _snapped(self, texts: Texts, row: list[Exact]) -> list[Exact]:
        if mended := self.decimals.snapped(texts, on_request=self.mending == "snap"):
            self.changed.update(
                (text, new) for text, old, new in zip(texts, row, mended, strict=True) if new != old
            )
            return mended
        if self.decimals.misses_by_rounding(texts, LONG_PLACES):  # fitted numbers, which were never fractions
            self.misses[texts] = abs(mpq(self.decimals.miss(texts)))
            return _divided(row)
        return row

    def _fault(self, texts: Texts, cause: str) -> AdvisedError:
        draft, choice = self.draft, self.first_choice_with(texts)
        subject, line = "the chances of the start", None
        if choice is not None:
            what = "weights" if draft.kind == "weights" else "chances"
            if draft.choice_states and (name := draft.choice_names[choice]):
                what += f" of {quoted(name)}"
            subject = f"the {what} out of {quoted(draft.names[draft.state_of(choice)])}"
            line = draft.line_of(choice)
        error = AdvisedError(f"{draft.source.place(line)}: {subject}{cause}")
        error.advice = list(advice_for(draft, self.decimals, texts))
        error.total = sum((self.parsed[text] for text in texts), mpq(0))
        return error

    def _place(self, text: str) -> str:
        return self.draft.place_name(self.draft.chance_places.get(text) or self.draft.amount_places[text])


def _divided(weights: list[Exact]) -> list[Exact]:
    for weight in weights:
        if not isinstance(weight, Formula) and weight < 0:
            raise InputError(f" include the negative {described(weight)}")
    if not (total := sum(weights, mpq(0))):
        raise InputError(" add up to 0")
    return [simplest(weight / total) for weight in weights]
