"""Turning each distinct row of texts into chances that add up to 1, or saying why it cannot be done."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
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


class Mender:
    """`first_choice_with` finds a row of texts in the draft, and gives None for the start's chances."""

    def __init__(
        self, draft: Draft, rows: Sequence[Texts], first_choice_with: Callable[[Texts], int | None]
    ) -> None:
        self.draft, self.rows, self.first_choice_with = draft, rows, first_choice_with
        self.parsed = parse_texts(draft)
        self.decimals = _FileDecimals(self.parsed, draft.spellings, draft.has_singles)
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
        return any(self.decimals.misses_by_rounding(texts, _LONG_PLACES) for texts in self.rows)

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
        if decimal and decimal.looks_rounded and (self.mending == "snap" or decimal.digits >= _LONG_PLACES):
            return self.changed.setdefault(text, decimal.fraction)
        return self.parsed[text]

    def notes(self) -> Iterator[str]:
        """What the user should know about the file's numbers, once all of it has been read."""
        if self.changed:
            text, value = next(iter(self.changed.items()))
            more = f", and {len(self.changed) - 1:,} more likewise" if len(self.changed) > 1 else ""
            place = self.draft.chance_places.get(text) or self.draft.amount_places[text]
            change = f"read the rounded decimal {text} as {described(value)}{more}"
            yield f"{self.draft.place_name(place)}: {change}"
        if self.misses:
            miss = float(max(self.misses.values()))
            yield f"{self.draft.source.name}: scaled rows that miss 1 by rounding, by at most {miss:.1e}"
        if self.mending == "normalize" and self.draft.kind != "weights":
            yield from _orientation_notes(self.draft, self.decimals, self.rows)

    def _snapped(self, texts: Texts, row: list[Exact]) -> list[Exact]:
        if mended := self.decimals.snapped(texts, on_request=self.mending == "snap"):
            changes = zip(texts, row, mended, strict=True)
            self.changed |= {text: new for text, old, new in changes if new != old}
            return mended
        if self.decimals.misses_by_rounding(texts, _LONG_PLACES):  # fitted numbers, never fractions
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
        error.advice = list(_advice_for(draft, self.decimals, texts))
        error.is_like_choices = not isinstance(miss := self.decimals.miss(texts), Formula) and 2 * miss > 1
        return error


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
        miss = abs(self.value - round(self.value / gap) * gap)
        return self.digits >= _LONG_SINGLE_DIGITS and bool(miss <= self.slack)

    @property
    def looks_rounded(self) -> bool:
        return self.fraction != self.value and self.spare_digits >= _SPARE_DIGITS_OF_A_FRACTION


class _FileDecimals(dict[str, _TypedDecimal]):
    """The texts of one file that are plain decimals other than 0."""

    def __init__(self, parsed: Mapping[str, Exact], spellings: Mapping[str, str], are_singles: bool) -> None:
        self.parsed = parsed
        for text, value in parsed.items():
            if value and (match := _DECIMAL.fullmatch(spellings.get(text, text))):
                integer, places, exponent, percent = match.groups()
                count = len(places) - int(exponent or 0) + 2 * len(percent)
                self[text] = _TypedDecimal(value, count, len((integer + places).lstrip("0")), are_singles)
        # The most places among the long decimals, or 0 if there are none.
        self.finest_places = max([0, *(each.places for each in self.values() if each.length == _LONG_PLACES)])
        self._tiny = {text for text, each in self.items() if abs(each.value) <= 16 * _EPSILONS[are_singles]}

    @cached_property
    def evident(self) -> set[str]:
        """The long decimals that are rounded fractions, even where no sum shows it.

        Among many that are shorter than a double, a few look so by accident, so those count all or none.
        """
        long = {text: each for text, each in self.items() if max(each.length, each.digits) >= _LONG_PLACES}
        are_all = all(each.looks_rounded or each.fraction == each.value for each in long.values())
        return {text for text, each in long.items() if (are_all or each.is_double) and each.looks_rounded}

    def remainders(self, texts: Sequence[str]) -> set[str]:
        """What floats leave of a 0, as in 1 - 0.9 - 0.1.

        A positive one could be a rare move. So it must have the few bits of a difference, and the others
        must add up to 1 without it, as fractions that floats cannot hold.
        """
        if not (tiny := self._tiny and self._tiny.intersection(texts)) or any("/" in text for text in texts):
            return set()
        rounded = {text: self[text].fraction for text in texts if text in self and self[text].looks_rounded}
        others = [rounded.get(text, self.parsed[text]) for text in texts if text not in tiny]
        is_full = sum(others, mpq(0)) == 1 and any(
            not isinstance(other, Formula) and mpz(other.denominator).bit_count() > 1 for other in others
        )
        return {text for text in tiny if self[text].value < 0 or (is_full and self[text].has_few_bits)}

    def adds_up(self, texts: Sequence[str]) -> bool:
        """Whether the row is all zeros, or adds up to 1 within its rounding."""
        return self.miss(texts) in (0, -1) or self.misses_by_rounding(texts, 2)

    def misses_by_rounding(self, texts: Sequence[str], least_places: int) -> bool:
        miss = self.miss(texts)
        if isinstance(miss, Formula) or not miss:
            return False
        decimals = filter(None, map(self.get, texts))
        return bool(abs(miss) <= sum(decimal.slack for decimal in decimals if decimal.length >= least_places))

    def snapped(self, texts: Sequence[str], on_request: bool) -> list[Exact] | None:
        """The row with decimals read as simplest fractions, or None if it then does not add up to 1."""
        decimals, miss = list(map(self.get, texts)), self.miss(texts)
        if not miss and all(not decimal or decimal.spare_digits < 0 for decimal in decimals):
            return None  # such as 0.3 and 0.7, which would also add up to 1 as 1/3 and 2/3
        if not on_request:
            return self._longest_first(texts, _LONG_PLACES) or (self._padded(texts) if miss else None)
        if any(decimal and decimal.length < _LONG_PLACES and decimal.looks_rounded for decimal in decimals):
            return self._longest_first(texts, 1) or self._padded(texts)
        return self._padded(texts) or self._longest_first(texts, 1)

    def miss(self, texts: Sequence[str]) -> Exact:
        """The row's sum less 1."""
        return simplest(sum(map(self.parsed.__getitem__, texts), mpq(-1)))

    def _longest_first(self, texts: Sequence[str], least_places: int) -> list[Exact] | None:
        """Shorter decimals change only if needed, so that 0.1 in 0.333, 0.333, 0.233, 0.1 is not 1/7."""
        decimals = {text: self[text] for text in texts if text in self}
        lengths = {each.length for each in decimals.values() if each.length >= least_places}
        for length in sorted(lengths, reverse=True):
            long = {text: each for text, each in decimals.items() if each.length >= length}
            if row := self._full(texts, long):
                return row
        return None

    def _padded(self, texts: Sequence[str]) -> list[Exact] | None:
        """A program that prints many places drops zeros at the end. Its 0.12 is 3/25, and not 1/8 rounded."""
        if self.finest_places <= _LONG_PLACES:
            return None
        decimals = {text: self[text] for text in texts if text in self}
        short = {text: each for text, each in decimals.items() if each.length < _LONG_PLACES}
        padded = {text: replace(each, places=self.finest_places) for text, each in short.items()}
        return self._full(texts, decimals | padded)

    def _full(self, texts: Sequence[str], decimals: Mapping[str, _TypedDecimal]) -> list[Exact] | None:
        """The row with these decimals as fractions, if it then adds up to 1."""
        row = [decimals[text].fraction if text in decimals else self.parsed[text] for text in texts]
        return row if sum(row, mpq(0)) == 1 else None


def _simplest_between(low: mpq, high: mpq) -> mpq:
    """The fraction of smallest denominator in [low, high], for 0 < low <= high, by continued fractions."""
    numerator, denominator, last_numerator, last_denominator = mpz(1), mpz(0), mpz(0), mpz(1)
    while (term := -(-low.numerator // low.denominator)) > high:
        term -= 1
        numerator, last_numerator = term * numerator + last_numerator, numerator
        denominator, last_denominator = term * denominator + last_denominator, denominator
        low, high = 1 / (high - term), 1 / (low - term)
    return mpq(term * numerator + last_numerator, term * denominator + last_denominator)


def _advice_for(draft: Draft, decimals: _FileDecimals, texts: Sequence[str]) -> Iterator[Advice]:
    """The likeliest first."""
    options, row = draft.options, [decimals.parsed[text] for text in texts]
    if draft.kind == "weights" or options.mending == "normalize":
        return
    if draft.kind == "matrix" and not decimals.adds_up(texts) and all(map(decimals.adds_up, _columns(draft))):
        turning, turned = f"; {_turning(draft)}", {"by_columns": not options.by_columns}
        yield turning, turned
        for mending in ("snap", "normalize") if options.mending == "long decimals" else ():
            yield f"{turning}, and give {options.flag(mending)}", turned | {"mending": mending}
    if any(isinstance(chance, Formula) or chance < 0 for chance in row):
        return
    for serial in (whole for whole in map(mpq, row) if whole % 1 == 0 and int(whole) in _DATE_SERIALS):
        yield f"; {serial} may be a fraction that a spreadsheet turned into a date", {}
    instead = f" in place of {options.flag('snap')}" * (options.mending == "snap")
    dividing = f"{options.flag('normalize')}{instead} divides them by their sum"
    if decimals.misses_by_rounding(texts, 1):
        snapping = f"{options.flag('snap')} reads them as the simplest fractions"
        yield f"; if they are rounded, {snapping}", {"mending": "snap"}
        yield f"; if they are rounded, {dividing}", {"mending": "normalize"}
    elif all(map(str.isdigit, texts)) or sum(row, mpq(0)) > mpq(2):
        yield f"; for weights or percentages, {dividing}", {"mending": "normalize"}


def _orientation_notes(draft: Draft, decimals: _FileDecimals, rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Dividing rows by their sums would hide that the table is the wrong way round."""

    def is_in_percent(texts: Sequence[str]) -> bool:
        miss = decimals.miss(texts)
        slack = sum(decimals[text].slack for text in texts if text in decimals)
        return not isinstance(miss, Formula) and (miss == -1 or abs(miss - 99) <= slack)

    name, columns = draft.source.name, _columns(draft)
    is_full_matrix = draft.kind == "matrix" and len(set(draft.targets)) == len(draft.names) > 1
    has_fractions = any(not text.isdigit() for text in draft.chance_places)  # else these may be counts
    if all(map(decimals.adds_up, rows)) or all(map(is_in_percent, rows)):
        return
    if is_full_matrix and all(map(is_in_percent, columns)):
        turning = _turning(draft, 100)
    elif not (is_full_matrix or has_fractions) or not all(map(decimals.adds_up, columns)):
        return
    elif draft.kind == "matrix":
        turning = _turning(draft)
    else:
        turning = 'those into each state do, so swap "from" and "to"'
    way_out = "if they are weights as they stand, list the moves under the header from,to,weight"
    yield Refusal(f"{name}: the chances out of a state do not add up to 1, but {turning}; {way_out}")


def _turning(draft: Draft, total: int = 1) -> str:
    flag = draft.options.flag("by_columns")
    if draft.options.by_columns:
        return f"the rows add up to {total}, so leave out {flag}"
    return f"the columns add up to {total}, so give {flag}"


def _columns(draft: Draft) -> set[tuple[str, ...]]:
    columns: dict[int, list[str]] = {}
    for target, text in zip(draft.targets, draft.chances, strict=True):
        columns.setdefault(target, []).append(text)
    return set(map(tuple, columns.values()))


def _divided(weights: list[Exact]) -> list[Exact]:
    for weight in weights:
        if not isinstance(weight, Formula) and weight < 0:
            raise InputError(f" include the negative {described(weight)}")
    if not (total := sum(weights, mpq(0))):
        raise InputError(" add up to 0")
    return [simplest(weight / total) for weight in weights]
