"""What to suggest for chances that do not add up to 1."""

from collections.abc import Iterable, Iterator, Sequence

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.drafts.rounded_decimals import FileDecimals
from exactprob.formats.read_options import Advice

_DATE_SERIALS = range(36_526, 73_051)  # how spreadsheets count the days of this century


def advice_for(draft: Draft, decimals: FileDecimals, texts: Sequence[str]) -> Iterator[Advice]:
    """The likeliest first."""
    options, row = draft.options, [decimals.parsed[text] for text in texts]
    if draft.kind == "weights" or options.mending == "normalize":
        return
    if draft.kind == "matrix" and not decimals.adds_up(texts) and _columns_add_up(draft, decimals):
        turned = {"by_columns": not options.by_columns}
        yield Advice(f"; {_turning(draft)}", turned)
        for mending in ("snap", "normalize") if options.mending == "long decimals" else ():
            yield Advice(
                f"; {_turning(draft)}, and give {options.flag(mending)}", turned | {"mending": mending}
            )
    if any(isinstance(chance, Formula) or chance < 0 for chance in row):
        return
    if serial := next((text for text in texts if _is_date_serial(decimals.parsed[text])), None):
        yield Advice(f"; {serial} may be a fraction that a spreadsheet turned into a date")
    normalize = options.flag("normalize")
    if options.mending == "snap":
        normalize += f" in place of {options.flag('snap')}"
    dividing = f"{normalize} divides them by their sum"
    if decimals.misses_by_rounding(texts, 1):
        snapping = f"{options.flag('snap')} reads them as the simplest fractions"
        yield Advice(f"; if they are rounded, {snapping}", {"mending": "snap"})
        yield Advice(f"; if they are rounded, {dividing}", {"mending": "normalize"})
    elif all(map(str.isdigit, texts)) or sum(row, mpq(0)) > mpq(2):
        yield Advice(f"; for weights or percentages, {dividing}", {"mending": "normalize"})


def orientation_notes(draft: Draft, decimals: FileDecimals, rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Dividing rows by their sums would hide that the table is the wrong way round."""
    is_matrix = draft.kind == "matrix"
    if all(map(decimals.adds_up, rows)) or not _columns_add_up(draft, decimals):
        return
    has_fractions = any(not text.isdigit() for text in draft.chance_places)  # else these may be counts
    if is_matrix and (has_fractions or len(set(draft.targets)) == len(draft.names)):
        yield f"{draft.source.name}: the sums were not 1 and are scaled, but {_turning(draft)}"
    elif has_fractions:
        yield (
            f"{draft.source.name}: the chances into each state add up to 1, and those out of it are scaled; "
            'are "from" and "to" swapped?'
        )


def _turning(draft: Draft) -> str:
    flag = draft.options.flag("by_columns")
    if draft.options.by_columns:
        return f"the rows add up to 1, so leave out {flag}"
    return f"the columns add up to 1, so give {flag}"


def _columns_add_up(draft: Draft, decimals: FileDecimals) -> bool:
    columns: dict[int, list[str]] = {}
    for target, text in zip(draft.targets, draft.chances, strict=True):
        columns.setdefault(target, []).append(text)
    return all(map(decimals.adds_up, set(map(tuple, columns.values()))))


def _is_date_serial(value: Exact) -> bool:
    return not isinstance(value, Formula) and value.denominator == 1 and int(value) in _DATE_SERIALS
