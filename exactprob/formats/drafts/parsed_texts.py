"""The value of each distinct text in a draft."""

import re
from collections.abc import Mapping

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.grammar import is_name, parse_exact
from exactprob.errors import InputError, LimitError, quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.model.states import suggestion

# What stands for a workbook's formula that no program has calculated yet.
UNCALCULATED = "#UNCALCULATED!"
UNCALCULATED_CAUSE = (
    "a formula has no stored value, as it was never calculated; "
    "open the workbook in a spreadsheet, recalculate all cells and save it"
)

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
# The grammar would take each of these for a formula in some symbols.
_NO_VALUE = re.compile(r"n/a|n\.a\.|na|null|none|nil|true|false|tbd|#.*", re.IGNORECASE)


def is_placeholder(text: str) -> bool:
    """Whether the text is what people and programs put where a number is missing."""
    return bool(_NO_VALUE.fullmatch(text))


def parse_texts(draft: Draft) -> dict[str, Exact]:
    places, values = draft.amount_places | draft.chance_places, draft.options.values
    parsed = dict(draft.known_values)
    for text, place in places.items():
        if text in parsed:
            continue
        try:
            if text == UNCALCULATED:
                raise InputError(UNCALCULATED_CAUSE)
            if is_placeholder(text):
                raise InputError(f"{quoted(text)} stands where a number should be")
            parsed[text] = parse_exact(draft.spellings.get(text, text), values)
        except (InputError, LimitError) as error:
            raise draft.placed(place, error) from None
    if values:
        _check_used(draft, values, [draft.spellings.get(text, text) for text in places])
    return parsed


def _check_used(draft: Draft, values: Mapping[str, Exact], texts: list[str]) -> None:
    used = dict.fromkeys(name for text in texts for name in _NAME.findall(text) if is_name(name))
    for name in values:
        if name not in used:
            others = suggestion(name, used) or "; it has only numbers"
            raise draft.source.error(None, f"the file does not use the name {quoted(str(name))}{others}")
