"""Tables with one move in each row."""

import re
from collections.abc import Iterable
from functools import cache

from exactprob.errors import quoted
from exactprob.formats.readers.columns import Columns
from exactprob.formats.readers.draft import DEFAULT_REWARD, Draft, RewardDraft
from exactprob.formats.readers.records import Record, is_comment, width
from exactprob.formats.spreadsheet_names import cell_to_name

_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_RULE = re.compile(r":?-{3,}:?")  # under the header of a Markdown table


def read_edges(draft: Draft, records: Iterable[Record], columns: Columns, header: list[str] | None) -> None:
    """Fill the draft from the records below the header."""
    draft.kind = "weights" if columns.is_weight else "chances"
    origin, target, chance, reward, full_width = columns[:5]
    paid = RewardDraft()
    if reward is not None:
        draft.rewards[DEFAULT_REWARD] = paid
    state_in = cache(lambda cell: draft.state(cell_to_name(cell)))
    for line, cells in records:
        if len(cells) < full_width:
            cells += [""] * (full_width - len(cells))
        text = cells[chance]
        is_plain = cells[origin] and cells[target] and text and cells[0][:1] != "#" and "---" not in text
        is_odd = not is_plain or cells == header or any(cells[full_width:])
        if is_odd and not _is_move(draft, line, cells, columns, header):
            continue
        state = state_in(cells[origin])
        if columns.is_percent and not text.endswith("%"):
            text += "%"
        draft.add_move(state, state_in(cells[target]), text, line)
        if reward is not None:
            paid.by_move.setdefault(state, []).append(draft.amount(cells[reward] or "0", state, line))
    if not draft.names:
        raise draft.source.error(None, "the table has a header but no moves")
    _note_lookalikes(draft)


def _is_move(draft: Draft, line: int, cells: list[str], columns: Columns, header: list[str] | None) -> bool:
    """Tell an unusual move from a row to skip, and refuse what is neither."""
    ends = cells[columns.origin], cells[columns.target]
    if not any(cells) or is_comment(cells) or cells == header or _RULE.fullmatch(cells[columns.chance]):
        return False
    if not all(ends) and any(_TOTALS.fullmatch(cell) for cell in cells) and ends[0] not in draft.numbers:
        return False
    if width(cells) > columns.width:
        raise draft.source.error(
            line,
            f"the row has {width(cells)} cells, but the table has {columns.width} columns; "
            "put a cell that holds the separator, such as a decimal comma, in quotes",
        )
    if not all(ends) or not cells[columns.chance]:
        raise draft.source.error(line, _what_is_missing(*ends))
    return True


def _what_is_missing(origin: str, target: str) -> str:
    if not origin:
        return 'the row has no "from" state'
    if not target:
        return f'the row for {quoted(origin)} has no "to" state'
    return f"the move from {quoted(origin)} to {quoted(target)} has no chance"


def _note_lookalikes(draft: Draft) -> None:
    """A mistyped name becomes an ending of its own, and no sum would show it."""
    first_spelling: dict[str, int] = {}
    for state, name in enumerate(draft.names):
        other = first_spelling.setdefault(name.casefold(), state)
        if other != state and not (draft.targets[state] and draft.targets[other]):
            both = f"{quoted(draft.names[other])} and {quoted(name)}"
            draft.notes.append(f"{draft.source.name}: {both} differ only in case, and are read as two states")
            return
