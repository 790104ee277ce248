"""What the files of model checkers share: counts, numbered states, and our own comments."""

import json
from array import array
from collections import Counter
from itertools import accumulate, compress
from typing import Any

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.plurals import amount_of
from exactprob.formats.sources import Source, normal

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


def drop_added_loops(draft: Draft, states: list[str]) -> None:
    """Take out the loops that we gave to endings, unless they were edited since. A loop would be played."""
    if not states:
        return
    listed, is_kept = set(states), bytearray(b"\1" * len(draft.targets))
    paid = [
        reward for reward in draft.rewards.values() if reward.by_state or reward.by_choice or reward.by_move
    ]
    runs = Counter(map(draft.state_of, draft.run_choices))
    for choice, moves in draft.runs():
        state, move = draft.state_of(choice), moves.start
        if str(state) in listed and runs[state] == len(moves) == 1 and draft.targets[move] == state:
            earns = any(
                state in each.by_state or choice in each.by_choice or move in each.by_move for each in paid
            )
            is_kept[move] = earns or draft.chances[move] != "1"
    numbers = list(accumulate(is_kept, initial=0))
    for reward in paid:
        reward.by_move = {numbers[move]: amount for move, amount in reward.by_move.items()}
    has_moves = [is_kept[start] for start in draft.run_starts]
    draft.run_starts = array("i", (numbers[start] for start in compress(draft.run_starts, has_moves)))
    draft.run_choices = array("i", compress(draft.run_choices, has_moves))
    draft.run_lines = array("i", compress(draft.run_lines, has_moves))
    draft.targets = array("i", compress(draft.targets, is_kept))
    draft.chances = list(compress(draft.chances, is_kept))


def normal_names(names: list[str]) -> list[str]:
    """With their accents joined, as in every file, unless that would merge two."""
    joined = list(map(normal, names))
    return joined if joined == names or len(set(joined)) == len(names) else names


def own_comment(source: Source, line: int, text: str, opening: str, kind: type[str] | type[list[str]]) -> Any:
    """A text, or a list of texts, that we wrote as JSON."""
    try:
        content: Any = json.loads(text.removeprefix(opening))
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, kind) or not all(isinstance(item, str) for item in content):
        raise source.error(line, DAMAGED_COMMENT)
    return content
