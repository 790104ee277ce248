"""A discount that a file states. It belongs to the question, so it is pointed out and never applied."""

import re
from collections.abc import Iterable

from exactprob.errors import quoted
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source

_DISCOUNT = re.compile(
    r"(?<![a-z])(discount(?!ed)|gamma(?![a-z])|\N{GREEK SMALL LETTER GAMMA})", re.IGNORECASE
)


def is_discount(text: str) -> bool:
    return bool(_DISCOUNT.search(text))


def discount_notes(source: Source, options: ReadOptions, ignored: Iterable[str]) -> list[str]:
    """`ignored` has the keys, headings and titles that the reader passes over."""
    if options.is_discounted or not (text := next(filter(is_discount, ignored), None)):
        return []
    advice = f"to discount the rewards, solve with {options.option('discount')}"
    return [f"{source.name}: {quoted(text)} is not applied; {advice}"]
