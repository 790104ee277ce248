"""Reading a table of chances, once it is known where its state names stand."""

from collections.abc import Sequence
from typing import NamedTuple

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import Draft, Place
from exactprob.formats.drafts.lookalikes import note_lookalikes
from exactprob.formats.plurals import amount_of
from exactprob.formats.tables.name_pairing import Pairing, paired
from exactprob.formats.tables.splitting import TableRow, width
from exactprob.formats.tables.spreadsheet_names import cell_to_name


class MatrixLayout(NamedTuple):
    """One way to see a table as a matrix. `rows` holds no names, and `left[i]` owns `rows[i]`."""

    description: str
    left: Sequence[str]
    top: Sequence[str]
    rows: Sequence[TableRow]
    top_line: int | None = None


def read_matrix(draft: Draft, layout: MatrixLayout) -> None:
    draft.kind = "matrix"
    try:
        pairing = paired(list(map(cell_to_name, layout.left)), list(map(cell_to_name, layout.top)))
        by_columns = draft.options.by_columns or pairing.is_by_columns
        left, top = add_paired_states(draft, pairing, by_columns)
    except InputError as error:
        raise draft.source.placed(layout.top_line, error) from None
    for state, (line, cells) in zip(left, layout.rows, strict=True):
        if width(cells) > len(top) or (len(cells) < len(top) and not any(cells)):
            found = amount_of(width(cells), "chance")
            cause = f"the row of {quoted(draft.names[state])} has {found}, not {len(top)}"
            raise draft.source.error(line, cause)
        for other, cell in zip(top, cells, strict=False):
            if cell not in ("", "0"):
                if by_columns:  # a sum belongs to no line, but a cell does
                    draft.chance_places.setdefault(cell, Place(cell, draft.source, line, other))
                    draft.add_move(other, state, cell)
                else:
                    draft.add_move(state, other, cell, line)


def add_paired_states(draft: Draft, pairing: Pairing, by_columns: bool) -> tuple[list[int], list[int]]:
    """The state of each row and each column. The start is the one state that nothing can enter, if any."""
    origins, targets = (pairing.top, pairing.left) if by_columns else (pairing.left, pairing.top)
    if len(set(pairing.left)) < len(pairing.left):
        raise InputError("two states of the matrix have the same name")
    if len(set(pairing.top)) < len(pairing.top):
        raise InputError("two columns of the matrix have the same name")
    for name in (*origins, *targets):
        draft.state(name)
    unentered = set(origins).difference(targets)
    if len(unentered) == 1 and (start := unentered.pop()) != origins[0]:
        draft.starts = [draft.numbers[start]]
    rowless = sorted(map(draft.numbers.__getitem__, set(targets).difference(origins)))
    note_lookalikes(draft, rowless, f"give {{}} a {'column' if by_columns else 'row'} of zeros")
    return [draft.numbers[name] for name in pairing.left], [draft.numbers[name] for name in pairing.top]
