"""Matrices as R and NumPy print them, turned into plain tables."""

import re

from exactprob.formats.sources import Source
from exactprob.formats.tables.splitting import SplitTable, listed_table

_R_MARK = re.compile(r"^(?:#[#>])?[ \t]*(?:\[1,\][ \t]|\[,1\]\s)", re.MULTILINE)
_R_PROMPT = re.compile(r"\s*(?:>|#(?!#|>)|$)")
_KNITTED = re.compile(r"^#[#>]")
_NUMPY_ROW = r"\[[-+0-9.e\s]+\]"
_NUMPY_PRINT = re.compile(
    rf"\s*\[{_NUMPY_ROW}(?:\s*\n\s*{_NUMPY_ROW})+\]\s*|\s*(?:np\.)?(?:array|matrix)\(\[\[[^()]*\]\]\)\s*"
)
_HEAD_CHARACTERS = 1 << 12


def printed_table(source: Source) -> SplitTable | None:
    if _NUMPY_PRINT.fullmatch(source.text):
        rows = [row.replace(",", " ").split() for row in re.findall(r"\[([^\[\]]+)\]", source.text)]
        if any("..." in row for row in rows):
            raise source.error(None, "NumPy left out a part of this matrix; save it with numpy.savetxt")
        return listed_table(source._replace(locate=lambda number, _: f"row {number}"), rows)
    head = source.text[:_HEAD_CHARACTERS]
    return _r_table(source) if "[" in head and _R_MARK.search(head) else None


def _r_table(source: Source) -> SplitTable:
    """R prints a wide matrix as blocks of columns, each with an indented line of headings."""
    rows: list[list[str]] = [[] for _ in source.lines()]
    header: list[str] | None = None
    lines_by_name: dict[str, int] = {}
    for number, line in enumerate(source.lines()):
        if _R_PROMPT.match(line) or not (cells := _KNITTED.sub("", line).split()):
            continue
        if (
            cells[0].startswith("[,")
            or not (cells[0].endswith(",]") or re.match(r"[-0-9.]", cells[-1]))
            or header is None
        ):
            if header is None or not lines_by_name:
                rows[:number] = [[] for _ in range(number)]  # what stood above was a title
                header = rows[number] = [""]
            header += cells
        else:
            row = rows[lines_by_name.setdefault(cells[0], number)]
            row += cells[1:] if row else cells
    return listed_table(source, rows)
