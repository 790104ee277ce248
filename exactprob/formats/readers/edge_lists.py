"""Tables with one move in each row."""

import re
from collections.abc import Iterable
from functools import cache

from exactprob.errors import quoted
from exactprob.formats.readers.columns import Columns
from exactprob.formats.readers.draft import DEFAULT_REWARD, Draft, RewardDraft
from exactprob.formats.readers.lookalikes import note_lookalikes
from exactprob.formats.readers.records import Record, is_comment, is_rule, width
from exactprob.formats.spreadsheet_names import ERROR_VALUE, cell_to_name

_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_FRACTION = re.compile(r"[0-9]+/[0-9]+")


def read_edges(draft: Draft, records: Iterable[Record], columns: Columns, header: list[str] | None) -> None:
    """Fill the draft from the records below the header."""
    draft.kind = "weights" if columns.is_weight else "chances"
    origin, target, chance, reward, full_width = columns[:5]
    paid = RewardDraft()
    if reward is not None:
        draft.rewards[DEFAULT_REWARD] = paid
    comments: dict[str, int] = {}

    @cache
    def state_in(cell: str) -> int:
        if cell[0] == "#" and ERROR_VALUE.fullmatch(cell):
            raise draft.source.error(line, f"{quoted(cell)} is a spreadsheet's error, not a state")
        return draft.state(cell_to_name(cell))

    for line, cells in records:
        if len(cells) < full_width:
            cells += [""] * (full_width - len(cells))
        text = cells[chance]
        is_plain = cells[origin] and cells[target] and text and cells[0][:1] != "#" and text[-1] not in "-:"
        if not is_plain or cells == header or any(cells[full_width:]):
            if is_comment(cells):
                comments.setdefault(cells[0], line)
                continue
            if not _is_move(draft, line, cells, columns, header):
                continue
        state = state_in(cells[origin])
        if columns.is_percent and not text.endswith("%"):
            text += "/100" if _FRACTION.fullmatch(text) else "%"
        draft.add_move(state, state_in(cells[target]), text, line)
        if reward is not None:
            paid.by_move.setdefault(state, []).append(draft.amount(cells[reward] or "0", state, line))
    if not draft.names:
        raise draft.source.error(None, "the table has a header but no moves")
    _check_comments(draft, comments)
    note_lookalikes(draft, draft.targets.__getitem__)


def _check_comments(draft: Draft, comments: dict[str, int]) -> None:
    """A state named like a comment would lose its moves and become an ending."""
    for cell, line in comments.items():
        if cell in draft.numbers and not draft.targets[draft.numbers[cell]]:
            cause = f"this is a comment, but {quoted(cell)} is also a state; for a move, start it with '#"
            raise draft.source.error(line, cause)


def _is_move(draft: Draft, line: int, cells: list[str], columns: Columns, header: list[str] | None) -> bool:
    """Tell an unusual move from a row to skip, and refuse what is neither."""
    ends = cells[columns.origin], cells[columns.target]
    if not any(cells) or cells == header or is_rule(cells):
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
