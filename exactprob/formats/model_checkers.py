"""What the files of model checkers share: counts, numbered states, and our own comments."""

import json
from typing import Any

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.plurals import amount_of
from exactprob.formats.sources import Source

DAMAGED_COMMENT = "this comment of exactprob's is damaged; mend or delete it"
_MOST_DIGITS = 100


def is_count(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= _MOST_DIGITS


def read_count(source: Source, line: int, word: str, what: str) -> int:
    if not is_count(word):
        raise source.error(line, f"expected {what}, not {quoted(word)}")
    return int(word)


def read_state(draft: Draft, source: Source, line: int, word: str) -> int:
    if not is_count(word) or int(word) >= len(draft.names):
        raise no_such_state(draft, source, line, word)
    return int(word)


def no_such_state(draft: Draft, source: Source, line: int, word: str) -> InputError:
    last = len(draft.names) - 1
    known = f"the states are 0 to {last}" if last > 0 else "there are none" if last else "the only one is 0"
    return source.error(line, f"there is no state {quoted(word)}: {known}")


def check_count(source: Source, line: int, stated: int, found: int, what: str) -> None:
    if stated != found:
        cut = "; is it truncated?" if found < stated else ""
        raise source.error(
            line, f"the header says {amount_of(stated, what)}, but the file has {found:,}{cut}"
        )


def is_mdp(source: Source, line: int, model_type: str) -> bool:
    if model_type.upper() not in ("DTMC", "MDP"):
        cause = "only the discrete-time DTMC and MDP are read"
        raise source.error(line, f"the model type is {quoted(model_type.upper())}; {cause}")
    return model_type.upper() == "MDP"


def own_comment(source: Source, line: int, text: str, opening: str, kind: type[str] | type[list[str]]) -> Any:
    """A text, or a list of texts, that we wrote as JSON."""
    try:
        content: Any = json.loads(text.removeprefix(opening))
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, kind) or not all(isinstance(item, str) for item in content):
        raise source.error(line, DAMAGED_COMMENT)
    return content
