"""Numbers as spreadsheets save them: decimal commas, grouped thousands, and fractions lost to dates."""

import re
import unicodedata
from collections.abc import Iterable

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.tables.spreadsheet_names import MONTH

_DATE = re.compile(
    rf"""
    (?: [0-9]{{1,2}} [-./\s]+ {MONTH} \.? (?:[-./\s]+ [0-9]{{2,4}})?     # 6-Jan, 01. Jun 2024
      | {MONTH} [-./\s]+ [0-9]{{1,4}} (?:[-,/\s]+ [0-9]{{2,4}})?         # Jan-36, Jun 1, 2024
      | [0-9]{{1,2}} ([-./]) [0-9]{{1,2}} \1 (?:[0-9]{{2}}){{1,2}}       # 1/6/2024, 01.06.24
      | [0-9]{{4}} ([-./]) [0-9]{{1,2}} \2 [0-9]{{1,2}}                  # 2024-01-06
      | [0-9]{{1,2}} \. [0-9]{{1,2}} \.
      | [0-9]{{1,2}} [月월] \s* [0-9]{{1,2}} [日일]
    ) (?:[\sT] [0-9:.]+ \s* (?:[ap]m|z)?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_PLAIN = re.compile(r"[0-9]+(?:/[0-9]+)?")
_NUMBER = re.compile(r"(?<![0-9])[0-9]*+(?:[.,][0-9]+|(?<=[0-9])['\s][0-9]{3}(?![0-9/]))+")
_EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")  # 1,234 may be over a thousand or just over one
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'\s])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)([.,])[0-9]+)?")
_FORCED_TEXT = re.compile(r"""'(.+)|="(.+)"|=([^A-Za-z]+)""")  # '1/6, ="1/6" and =1/6
_ONE_CHARACTER_FRACTION = re.compile(r"[¼-¾⅐-⅞]")
_BRACKETED_NUMBER = re.compile(r"\([0-9.,\s]+\)")
_CURRENCY = re.compile(r"^([+-]?)[$€£]\s*|\s?[€£]$")
_SIGNS = str.maketrans("\N{FRACTION SLASH}\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "/--'")
_SIGNS.update((0xFF00 + code, 0x20 + code) for code in range(1, 0x5F))  # full-width digits and signs


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def respell(draft: Draft, delimiter: str) -> None:
    """Give the draft a spelling that the grammar reads for each of its texts."""
    places = draft.chance_places | draft.amount_places
    plain = {text: _without_formatting(text) for text in places if not _PLAIN.fullmatch(text)}
    marks = _decimal_marks(plain.values(), delimiter)
    for text, spelling in plain.items():
        try:
            draft.spellings[text] = _with_points(spelling, marks, is_amount=text in draft.amount_places)
        except InputError as error:
            raise draft.placed(places[text], error) from None


def _without_formatting(text: str) -> str:
    if _ONE_CHARACTER_FRACTION.fullmatch(text):
        text = unicodedata.normalize("NFKC", text)
    text = text.translate(_SIGNS)
    if forced := _FORCED_TEXT.fullmatch(text):
        text = forced[1] or forced[2] or forced[3]
    return _CURRENCY.sub(r"\1", text)


def _decimal_marks(texts: Iterable[str], delimiter: str) -> dict[str, bool]:
    """Whether a point and a comma mark decimals, where the rest of the file leaves no doubt."""
    seen = set()
    for text in texts:
        for number in _NUMBER.findall(text):
            grouped = _GROUPED.fullmatch(number)
            seen.add(grouped[2] if grouped else "," if "," in number else ".")
    if ("." in seen) != ("," in seen):
        return {mark: mark in seen for mark in ".,"}
    # Semicolons come from countries that write a thousand as 1.000.
    return {} if delimiter == ";" or "," in seen else {".": True}


def _with_points(text: str, marks: dict[str, bool], is_amount: bool) -> str:
    if is_date(text):
        raise InputError(
            f"{quoted(text)} is a date; spreadsheets make one of a fraction such as 1/6, "
            "so format the column as text and type the fraction again"
        )
    if is_amount and _BRACKETED_NUMBER.fullmatch(text):
        raise InputError(f"{quoted(text)} may be a negative number; write it without brackets, with its sign")

    def respelled(match: re.Match[str]) -> str:
        number = match[0]
        if either := _EITHER.fullmatch(number):
            is_whole_chance = not is_amount and number == text.rstrip("% ")
            if is_whole_chance or marks.get(either[1]):
                return number.replace(",", ".")
            if either[1] not in marks:
                integer = number.replace(either[1], "")
                raise InputError(
                    f"{quoted(number)} is ambiguous; write {integer}, or {number}0 for a decimal"
                )
        if grouped := _GROUPED.fullmatch(number):
            number = number.replace(grouped[1], "")
        return number.replace(",", ".")

    return _NUMBER.sub(respelled, text)
