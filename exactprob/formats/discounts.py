"""A discount or a horizon that a file mentions where it cannot be applied, so that the question must."""

import re
from collections.abc import Iterable

from exactprob.errors import quoted
from exactprob.formats.read_options import ReadOptions, Unsettled
from exactprob.formats.sources import Source

_DISCOUNT = re.compile(
    r"(?<![a-z])(discount(?!ed)|gamma(?![a-z])|\N{GREEK SMALL LETTER GAMMA})", re.IGNORECASE
)
_HORIZON = re.compile(
    r"(?<![a-z])(?<!infinite.)(horizon|max(imum)?.?(episode.?)?steps|(step|time).?limit)(?![a-z])",
    re.IGNORECASE,
)


def discount_notes(source: Source, options: ReadOptions, ignored: Iterable[str]) -> list[str]:
    """`ignored` has the keys, headings and titles that the reader passes over."""
    texts = list(ignored)
    return [
        note
        for option, pattern in (("discount", _DISCOUNT), ("within", _HORIZON))
        if (text := next(filter(pattern.search, texts), None))
        for note in unsettled(source, options, text, option)
    ]


def unsettled(source: Source, options: ReadOptions, text: str, option: str) -> list[str]:
    """The note that asks for the option "discount" or "within", unless the command has it."""
    if options.is_discounted if option == "discount" else options.has_step_limit:
        return []
    wanted = "the discount, or 1 for none," if option == "discount" else "the number of steps"
    cause = f"{quoted(text)} could change the answer; give {wanted} as {options.option(option)}"
    return [Unsettled(f"{source.name}: {cause}, or delete it from the file", option)]
