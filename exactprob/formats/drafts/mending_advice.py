"""What to suggest for chances that do not add up to 1."""

from collections.abc import Iterator, Sequence

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.drafts.rounded_decimals import FileDecimals
from exactprob.formats.read_options import Advice, Refusal

_DATE_SERIALS = range(36_526, 73_051)  # how spreadsheets count the days of this century


def advice_for(draft: Draft, decimals: FileDecimals, texts: Sequence[str]) -> Iterator[Advice]:
    """The likeliest first."""
    options, row = draft.options, [decimals.parsed[text] for text in texts]
    if draft.kind == "weights" or options.mending == "normalize":
        return
    if draft.kind == "matrix" and not decimals.adds_up(texts) and all(map(decimals.adds_up, _columns(draft))):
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


def orientation_notes(draft: Draft, decimals: FileDecimals, rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Dividing rows by their sums would hide that the table is the wrong way round."""

    def is_in_percent(texts: Sequence[str]) -> bool:
        miss = decimals.miss(texts)
        slack = sum(decimals[text].slack for text in texts if text in decimals)
        return not isinstance(miss, Formula) and (miss == -1 or abs(miss - 99) <= slack)

    name, columns = draft.source.name, _columns(draft)
    is_full_matrix = draft.kind == "matrix" and len(set(draft.targets)) == len(draft.names) > 1
    has_fractions = any(not text.isdigit() for text in draft.chance_places)  # else these may be counts
    if all(map(decimals.adds_up, rows)) or all(map(is_in_percent, rows)):
        return
    if is_full_matrix and all(map(is_in_percent, columns)):
        turning = _turning(draft, 100)
    elif not (is_full_matrix or has_fractions) or not all(map(decimals.adds_up, columns)):
        return
    elif draft.kind == "matrix":
        turning = _turning(draft)
    else:
        turning = 'those into each state do, so swap "from" and "to"'
    way_out = "if they are weights as they stand, list the moves under the header from,to,weight"
    yield Refusal(f"{name}: the chances out of a state do not add up to 1, but {turning}; {way_out}")


def _turning(draft: Draft, total: int = 1) -> str:
    flag = draft.options.flag("by_columns")
    if draft.options.by_columns:
        return f"the rows add up to {total}, so leave out {flag}"
    return f"the columns add up to {total}, so give {flag}"


def _columns(draft: Draft) -> set[tuple[str, ...]]:
    columns: dict[int, list[str]] = {}
    for target, text in zip(draft.targets, draft.chances, strict=True):
        columns.setdefault(target, []).append(text)
    return set(map(tuple, columns.values()))


def _is_date_serial(value: Exact) -> bool:
    return not isinstance(value, Formula) and value.denominator == 1 and int(value) in _DATE_SERIALS
