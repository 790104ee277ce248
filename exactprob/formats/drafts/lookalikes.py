"""State names that were probably meant as one. A mistyped name becomes an ending, and no sum shows it."""

import re
import unicodedata
from collections.abc import Iterable

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import Draft

_RESPELLED_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(?:\.[0-9]{1,15})?(?:e[+-]?[0-9]{1,2})?")


def likeness(name: str) -> str:
    """What is left of a name without its case, spacing, letter width, final stop and number format."""
    if name.isascii() and (name.isdigit() or name.isidentifier()):  # 01 and 1 differ on purpose
        return name.lower()
    text = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".,;") or name
    if _RESPELLED_NUMBER.fullmatch(text) and (number := float(text)).is_integer():
        return str(int(number))
    return text


def note_lookalikes(draft: Draft, doubtful_states: Iterable[int]) -> None:
    """Note the first of these states, such as those without a row, whose name is like another's."""
    doubtful = {likeness(draft.names[state]): state for state in doubtful_states}
    if not doubtful:
        return
    for state, like in enumerate(map(likeness, draft.names)):
        if (other := doubtful.get(like, state)) != state:
            both = " and ".join(quoted(draft.names[each]) for each in sorted((state, other)))
            draft.notes.append(f"{draft.source.name}: {both} look alike, but are read as two states")
            return
