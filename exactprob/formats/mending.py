"""Turning each distinct row of texts into chances that add up to 1, or saying why it cannot be done."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from gmpy2 import mpq, mpz

from exactprob.base.errors import InputError, quoted
from exactprob.formats.drafts import Draft, parse_texts
from exactprob.formats.sources import Advice, AdvisedError, Refusal
from exactprob.model.model import check_row
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.parsing import described
from exactprob.numbers.rationals import digit_count

Chances: TypeAlias = Sequence[Exact]
Texts: TypeAlias = tuple[str, ...]

_LONG_PLACES = 9
_DATE_SERIALS = range(36_526, 73_051)  # how spreadsheets count the days of this century
_DECIMAL = re.compile(r"[+-]?([0-9]{0,20})\.([0-9]{1,400})(?:[eE]([+-]?[0-9]{1,3}))?\s*(%?)")
_DOUBLE_DIGITS = range(15, 18)
_LONG_SINGLE_DIGITS = 6
_EPSILONS = mpq(1, 2**52), mpq(1, 2**23)  # the gap between doubles near 1, and that between singles
_SPARE_DIGITS_OF_A_FRACTION = 3  # about one decimal in a thousand has as many by accident


@dataclass(frozen=True)
class _TypedDecimal:
    """A decimal as typed, with its number of places and of significant digits."""

    value: mpq
    places: int
    digits: int
    is_single: bool = False

    @cached_property
    def slack(self) -> mpq:
        """How far the number that was rounded may lie from this one."""
        half_unit, size = mpq(1, 2) / mpq(10) ** self.places, abs(self.value)
        if self.is_single:
            return max(half_unit, size / 2**22)
        if not self.is_double:
            return half_unit
        # A double printed in full also shows the error of its arithmetic, as in 0.30000000000000004.
        return max(half_unit, min(max(size, 1) / mpq(2**51), size / 10**12))

    @property
    def is_double(self) -> bool:
        """Whether it is a double printed in full. Past 17 digits, it must match one digit for digit."""
        if self.digits <= _DOUBLE_DIGITS[-1] or not mpq(1, 10**300) < abs(self.value) < 10**300:
            return self.digits in _DOUBLE_DIGITS
        double = mpq(*(int(self.value.numerator) / int(self.value.denominator)).as_integer_ratio())
        return bool(2 * abs(double - self.value) * mpq(10) ** self.places <= 1)

    @cached_property
    def fraction(self) -> mpq:
        """The simplest fraction within the rounding."""
        size = abs(self.value)
        fraction = _simplest_between(size - self.slack, size + self.slack)
        return fraction if self.value > 0 else -fraction

    @cached_property
    def spare_digits(self) -> int:
        """How many digits shorter the fraction is. Negative for 0.3, which is hardly meant as 1/3."""
        return self.digits - digit_count(self.fraction.numerator) - digit_count(self.fraction.denominator)

    @property
    def length(self) -> int:
        """The places, with all long decimals counted alike."""
        is_long_single = self.is_single and self.digits >= _LONG_SINGLE_DIGITS
        return _LONG_PLACES if is_long_single else min(self.places, _LONG_PLACES)

    @property
    def has_few_bits(self) -> bool:
        """Whether a tiny number is a multiple of the gap between floats of ordinary size."""
        gap = _EPSILONS[self.is_single] / 2**10
        miss = min(self.value % gap, -self.value % gap)
        return self.digits >= _LONG_SINGLE_DIGITS and bool(miss <= self.slack)

    @property
    def looks_rounded(self) -> bool:
        return self.fraction != self.value and self.spare_digits >= _SPARE_DIGITS_OF_A_FRACTION


class Mender:
    """`rows` are the distinct rows of the draft, which together decide how its decimals are read."""

    def __init__(self, draft: Draft, rows: Sequence[Texts]) -> None:
        self.draft, self.rows, self.parsed = draft, rows, parse_texts(draft)
        self.mending = draft.options.mending
        self.divides = self.mending == "normalize" or draft.kind == "weights"
        self.decimals: dict[str, _TypedDecimal] = {}  # the plain ones, other than 0
        for text, value in self.parsed.items():
            if value and (match := _DECIMAL.fullmatch(draft.spellings.get(text, text))):
                integer, places, exponent, percent = match.groups()
                count, digits = len(places) - int(exponent or 0) + 2 * len(percent), integer + places
                self.decimals[text] = _TypedDecimal(value, count, len(digits.lstrip("0")), draft.has_singles)
        long = (each.places for each in self.decimals.values() if each.length == _LONG_PLACES)
        self.finest_places = max(long, default=0)
        most = 16 * _EPSILONS[draft.has_singles]
        self.tiny = {text for text, each in self.decimals.items() if abs(each.value) <= most}
        self.changed: dict[str, Exact] = {}
        self.largest_miss = mpq(0)  # how far a scaled row was from 1

    @cached_property
    def snaps(self) -> bool:
        """Whether the file's decimals are taken as rounded: on request, or because a row shows it."""
        if self.mending == "snap" or self.divides or not self.finest_places:
            return self.mending == "snap"
        return any(self._misses_by_rounding(texts, _LONG_PLACES) for texts in self.rows)

    @cached_property
    def evident(self) -> set[str]:
        """The long decimals that are rounded fractions, even where no sum shows it.

        Among many that are shorter than a double, a few look so by accident, so those count all or none.
        """
        decimals = self.decimals.items()
        long = {text: each for text, each in decimals if max(each.length, each.digits) >= _LONG_PLACES}
        are_all = all(each.looks_rounded or each.fraction == each.value for each in long.values())
        return {text for text, each in long.items() if (are_all or each.is_double) and each.looks_rounded}

    def chances(self, texts: Texts, choice: int | None = None) -> Chances:
        """One chance for each text, or none at all for an ending. The start's have no choice."""
        if not texts or (self.draft.kind == "matrix" and not any(map(self.parsed.__getitem__, texts))):
            return ()
        remainders = self._remainders(texts) if self.tiny and self.draft.kind != "weights" else ()
        kept = tuple(text for text in texts if text not in remainders) if remainders else texts
        try:
            if self.divides:
                row = _divided([self.amount(text) for text in kept])
            elif self.snaps or remainders or not self.evident.isdisjoint(kept):
                row = self._snapped(kept)
            else:
                row = [self.parsed[text] for text in kept]
            check_row(row, "")
        except InputError as error:
            raise self._fault(texts, choice, str(error)) from None
        for place, text in enumerate(texts if remainders else ()):
            if text in remainders:
                row.insert(place, self.changed.setdefault(text, mpq(0)))
        return row

    def amount(self, text: str) -> Exact:
        """A reward or a weight. No row sum can confirm a fraction here, so it must be clearly shorter."""
        decimal = self.decimals.get(text) if self.snaps or text in self.evident else None
        if decimal and decimal.looks_rounded and (self.mending == "snap" or decimal.digits >= _LONG_PLACES):
            return self.changed.setdefault(text, decimal.fraction)
        return self.parsed[text]

    def notes(self) -> Iterator[str]:
        """What the user should know about the file's numbers, once all of it has been read."""
        draft, name = self.draft, self.draft.source.name
        if self.changed:
            text, value = next(iter(self.changed.items()))
            more = f", and {len(self.changed) - 1:,} more likewise" if len(self.changed) > 1 else ""
            place = draft.place_name(draft.chance_places.get(text) or draft.amount_places[text])
            yield f"{place}: read the rounded decimal {text} as {described(value)}{more}"
        if self.largest_miss:
            yield f"{name}: scaled rows that miss 1 by rounding, by at most {float(self.largest_miss):.1e}"
        # Dividing rows by their sums would hide that the table is the wrong way round.
        if self.mending == "normalize" and draft.kind != "weights" and (turning := self._turning()):
            way_out = "if they are weights as they stand, list the moves under the header from,to,weight"
            yield Refusal(f"{name}: the chances out of a state do not add up to 1, but {turning}; {way_out}")

    def _miss(self, texts: Texts, total: int = 1) -> Exact:
        return simplest(sum(map(self.parsed.__getitem__, texts), mpq(-total)))

    def _misses_by_rounding(self, texts: Texts, least_places: int, total: int = 1) -> bool:
        miss = self._miss(texts, total)
        if isinstance(miss, Formula) or not miss:
            return False
        decimals = filter(None, map(self.decimals.get, texts))
        return bool(abs(miss) <= sum(decimal.slack for decimal in decimals if decimal.length >= least_places))

    def _remainders(self, texts: Texts) -> set[str]:
        """What floats leave of a 0, as in 1 - 0.9 - 0.1.

        A positive one could be a rare move. So it must have the few bits of a difference, and the others
        must add up to 1 without it, as fractions that floats cannot hold.
        """
        if not (tiny := self.tiny.intersection(texts)) or any("/" in text for text in texts):
            return set()
        decimals = {text: self.decimals[text] for text in texts if text in self.decimals}
        rounded = {text: each.fraction for text, each in decimals.items() if each.looks_rounded}
        others = [rounded.get(text, self.parsed[text]) for text in texts if text not in tiny]
        is_full = sum(others, mpq(0)) == 1 and any(
            not isinstance(other, Formula) and mpz(other.denominator).bit_count() > 1 for other in others
        )
        return {
            text for text in tiny if decimals[text].value < 0 or (is_full and decimals[text].has_few_bits)
        }

    def _snapped(self, texts: Texts) -> list[Exact]:
        """The row with decimals read as simplest fractions, if it then adds up to 1."""
        typed, miss, on_request = (
            [self.parsed[text] for text in texts],
            self._miss(texts),
            self.mending == "snap",
        )
        decimals = {text: self.decimals[text] for text in texts if text in self.decimals}
        if not miss and all(each.spare_digits < 0 for each in decimals.values()):
            return typed  # such as 0.3 and 0.7, which would also add up to 1 as 1/3 and 2/3
        # Shorter decimals change only if needed, so that 0.1 in 0.333, 0.333, 0.233, 0.1 is not 1/7.
        lengths = sorted({each.length for each in decimals.values()}, reverse=True)
        tried = [
            {text: each for text, each in decimals.items() if each.length >= length}
            for length in lengths
            if length >= (1 if on_request else _LONG_PLACES)
        ]
        # A program that prints many places drops zeros at the end. Its 0.12 is 3/25, and not 1/8 rounded.
        if self.finest_places > _LONG_PLACES and (miss or on_request):
            short = {text: each for text, each in decimals.items() if each.length < _LONG_PLACES}
            padded = {text: replace(each, places=self.finest_places) for text, each in short.items()}
            is_likeliest = on_request and not any(each.looks_rounded for each in short.values())
            tried.insert(0 if is_likeliest else len(tried), decimals | padded)
        for rounded in tried:
            row = [rounded[text].fraction if text in rounded else self.parsed[text] for text in texts]
            if sum(row, mpq(0)) == 1:
                self.changed |= {
                    text: new for text, old, new in zip(texts, typed, row, strict=True) if new != old
                }
                return row
        if not self._misses_by_rounding(texts, _LONG_PLACES):
            return typed
        self.largest_miss = max(self.largest_miss, abs(mpq(miss)))  # fitted numbers, never fractions
        return _divided(typed)

    def _fault(self, texts: Texts, choice: int | None, cause: str) -> AdvisedError:
        draft, subject, line = self.draft, "the chances of the start", None
        if choice is not None:
            what = "weights" if draft.kind == "weights" else "chances"
            if draft.choice_states and (name := draft.choice_names[choice]):
                what += f" of {quoted(name)}"
            subject = f"the {what} out of {quoted(draft.names[draft.state_of(choice)])}"
            line = draft.line_of(choice)
        error = AdvisedError(f"{draft.source.place(line)}: {subject}{cause}")
        error.advice = () if self.divides else list(self._advice(texts))
        error.is_like_choices = not isinstance(miss := self._miss(texts), Formula) and 2 * miss > 1
        return error

    def _advice(self, texts: Texts) -> Iterator[Advice]:
        """The likeliest first."""
        options, row = self.draft.options, [self.parsed[text] for text in texts]
        if self.draft.kind == "matrix" and (turning := self._turning()):
            turned = {"by_columns": not options.by_columns}
            yield f"; {turning}", turned
            for mending in ("snap", "normalize") if self.mending == "long decimals" else ():
                yield f"; {turning}, and give {options.flag(mending)}", turned | {"mending": mending}
        if any(isinstance(chance, Formula) or chance < 0 for chance in row):
            return
        for serial in (whole for whole in map(mpq, row) if whole % 1 == 0 and int(whole) in _DATE_SERIALS):
            yield f"; {serial} may be a fraction that a spreadsheet turned into a date", {}
        instead = f" in place of {options.flag('snap')}" * (self.mending == "snap")
        dividing = f"{options.flag('normalize')}{instead} divides them by their sum"
        if self._misses_by_rounding(texts, 1):
            snapping = f"{options.flag('snap')} reads them as the simplest fractions"
            yield f"; if they are rounded, {snapping}", {"mending": "snap"}
            yield f"; if they are rounded, {dividing}", {"mending": "normalize"}
        elif all(map(str.isdigit, texts)) or sum(row, mpq(0)) > mpq(2):
            yield f"; for weights or percentages, {dividing}", {"mending": "normalize"}

    def _turning(self) -> str | None:
        """What to do if the columns add up to 1 or to 100 within their rounding, and the rows do not."""

        def add_up(rows: Iterable[Texts], total: int) -> bool:
            return all(
                self._miss(texts, total) in (0, -total)
                or self._misses_by_rounding(texts, 2 * (total == 1), total)
                for texts in rows
            )

        draft, options = self.draft, self.draft.options
        if add_up(self.rows, 1) or add_up(self.rows, 100):
            return None
        columns: dict[int, list[str]] = {}
        for target, text in zip(draft.targets, draft.chances, strict=True):
            columns.setdefault(target, []).append(text)
        is_full_matrix = draft.kind == "matrix" and len(columns) == len(draft.names) > 1
        has_fractions = not all(map(str.isdigit, draft.chance_places))  # else these may be counts
        for total in (1, 100) if is_full_matrix else (1,) * has_fractions:
            if add_up(set(map(tuple, columns.values())), total):
                lines, verb = ("rows", "leave out") if options.by_columns else ("columns", "give")
                turning = f"the {lines} add up to {total}, so {verb} {options.flag('by_columns')}"
                return (
                    turning if draft.kind == "matrix" else 'those into each state do, so swap "from" and "to"'
                )
        return None


def _simplest_between(low: mpq, high: mpq) -> mpq:
    """The fraction of smallest denominator in [low, high], for 0 < low <= high, by continued fractions."""
    numerator, denominator, last_numerator, last_denominator = mpz(1), mpz(0), mpz(0), mpz(1)
    while (term := -(-low.numerator // low.denominator)) > high:
        term -= 1
        numerator, last_numerator = term * numerator + last_numerator, numerator
        denominator, last_denominator = term * denominator + last_denominator, denominator
        low, high = 1 / (high - term), 1 / (low - term)
    return mpq(term * numerator + last_numerator, term * denominator + last_denominator)


def _divided(weights: list[Exact]) -> list[Exact]:
    for weight in weights:
        if not isinstance(weight, Formula) and weight < 0:
            raise InputError(f" include the negative {described(weight)}")
    if not (total := sum(weights, mpq(0))):
        raise InputError(" add up to 0")
    return [simplest(weight / total) for weight in weights]
