"""Documents as text for people, and results as JSON for programs."""

import json
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from gmpy2 import mpq

from exactprob.base.errors import printable
from exactprob.model.states import distinct_names
from exactprob.numbers.answers import Estimate, Value
from exactprob.numbers.formulas import Expression, Formula, exact_text, factor, simplest
from exactprob.numbers.rationals import brief, number_text
from exactprob.pages import blocks
from exactprob.pages.blocks import Decimal, Document, Name, Scientific, Table

JsonObject: TypeAlias = dict[Any, Any]  # of what the json module takes, `Value`s and integers of any length

FORMAT_VERSION = 1
_LONGEST_NUMBER = 200
_LONGEST_FORMULA = 2000
_LINE = 110
_APPROXIMATELY = "\N{ALMOST EQUAL TO}"
_NOTE = "Long answers are shortened here. They are whole with --output FILE, and in JSON and LaTeX."

RELATION, SUM, PRODUCT, QUOTIENT, POWER, ATOM = range(6)
_BINDING = {"=": RELATION, "modulo": RELATION, "+": SUM, "-": SUM, "*": PRODUCT, "/": QUOTIENT, "^": POWER}
# The least binding that the first part, and each later one, may have without brackets.
_NEEDED = dict.fromkeys("=+", (SUM, SUM))
_NEEDED |= {"-": (SUM, PRODUCT), "*": (PRODUCT, PRODUCT), "/": (PRODUCT, POWER), "^": (ATOM, ATOM)}


def binding(value: Any) -> int:
    """How tightly a value holds together."""
    if isinstance(value, Expression):
        if value.kind == "+" and len(value.parts) == 1:
            return binding(value.parts[0])
        return _BINDING.get(value.kind, ATOM)
    value = simplest(value)
    if not isinstance(value, Formula):
        return SUM if value < 0 else QUOTIENT if isinstance(value, mpq) and value.denominator != 1 else ATOM
    form = factor(value)
    if form.constant < 0:
        return SUM
    if form.denominator or form.constant.denominator != 1:
        return QUOTIENT
    if form.constant != 1 or len(form.numerator) > 1:
        return PRODUCT
    ((terms, power),) = form.numerator
    return POWER if power > 1 else SUM if len(terms) > 1 else ATOM


def bracketed_parts(expression: Expression) -> list[tuple[Any, bool]]:
    """The parts of an operation, each with whether it needs brackets."""
    kind, marked = expression.kind, []
    for place, part in enumerate(expression.parts):
        tightness = binding(part)
        # These two are right without brackets, but `a + -2` and `1/2/3` read badly.
        is_signed = kind == "+" and place > 0 and tightness == SUM and not isinstance(part, Expression)
        is_stacked = kind == "/" and tightness == QUOTIENT
        marked.append((part, tightness < _NEEDED[kind][place > 0] or is_signed or is_stacked))
    return marked


def spelled(value: Any, spell_exact: Callable[[Any], str], power: str = "^") -> str:
    if isinstance(value, float):
        return str(value)
    if not isinstance(value, Expression):
        return spell_exact(simplest(value))
    kind, parts = value.kind, value.parts

    def spell(part: Any) -> str:
        return spelled(part, spell_exact, power)

    if kind in _NEEDED:
        texts = [f"({spell(part)})" if is_loose else spell(part) for part, is_loose in bracketed_parts(value)]
        return {"^": power, "*": "*", "/": "/"}.get(kind, f" {kind} ").join(texts)
    if kind == "template":
        return printable(parts[0])
    if kind == "call":
        return f"{parts[0]}({spell(parts[1])})"
    if kind == "indexed":
        return f"{parts[0]}[{printable(parts[1]) if isinstance(parts[1], str) else number_text(parts[1])}]"
    layouts = {"modulo": "{} = {} (mod {})", "sum": "sum({}, {} = {} to {})", "limit": "limit({}, {} -> inf)"}
    return layouts.get(kind, "e").format(*map(spell, parts))


def as_printable_text(document: Document) -> str:
    """Text that standard output can encode. A letter that its encoding lacks is spelled as an escape."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    sign = _APPROXIMATELY if _APPROXIMATELY.encode(encoding, "ignore") else "~"
    return as_text(document, approximately=sign).encode(encoding, "backslashreplace").decode(encoding)


def as_text(document: Document, *, whole: bool = False, approximately: str = _APPROXIMATELY) -> str:
    writer = _Writer(whole, approximately)
    lines: list[str] = []
    for block in blocks.flattened(document, draws=False):
        if lines and not isinstance(block, blocks.Display):
            lines.append("")
        lines += writer.lines(block)
    if writer.shortened:
        lines += ["", _NOTE]
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, whole: bool, approximately: str) -> None:
        self.whole, self.approximately, self.shortened = whole, approximately, False

    def lines(self, block: Any) -> list[str]:
        if isinstance(block, blocks.Title):
            title = printable(block.text)
            return [title, "=" * min(len(title), _LINE)]
        if isinstance(block, blocks.Display):
            return ["    " + self.piece(block.mathematics)]
        if isinstance(block, Table):
            return self.table(block)
        text = "".join(map(self.piece, block.pieces))
        if block.is_heading or len(text) <= _LINE:
            return [text]
        return textwrap.wrap(text, _LINE, break_long_words=False, break_on_hyphens=False)

    def table(self, table: Table) -> list[str]:
        headers, *rows = ([self.piece(cell) for cell in row] for row in (table.headers, *table.rows))
        widths = [max(map(len, column)) for column in zip(headers, *rows, strict=True)]
        if len(widths) <= table.labels + 1 or sum(widths) + 2 * len(widths) <= _LINE:
            widths[-1] = 0
            return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (headers, *rows)]
        return [line for row in rows for line in _stacked(headers, row)]

    def piece(self, piece: Any) -> str:
        if isinstance(piece, str):
            return printable(piece)
        if isinstance(piece, (Name, Scientific)):
            return printable(piece.text) or '""'
        if isinstance(piece, Decimal):
            return f"{'=' if piece.is_exact else self.approximately} {piece.digits}"
        return spelled(piece, self.exact)

    def exact(self, value: Any) -> str:
        if isinstance(value, Formula):
            text = exact_text(value, "^")
            if self.whole or len(text) <= _LONGEST_FORMULA:
                return text
            self.shortened = True
            return f"{text[:60]} ... {text[-60:]} ({len(text):,} characters)"
        text = number_text(value) if self.whole else brief(value, _LONGEST_NUMBER)
        self.shortened = self.shortened or text.endswith(")") or ")/" in text
        return text


def _stacked(headers: Sequence[str], row: Sequence[str]) -> list[str]:
    width = max(map(len, headers[1:]))
    cells = [f"  {header.ljust(width)}  {cell}" for header, cell in zip(headers, row, strict=True) if cell]
    return [f"{headers[0]} {row[0]}".strip(), *cells[bool(row[0]) :]]


def as_json(content: JsonObject) -> str:
    """Nothing is shortened, and a key that was not computed is absent."""
    return _encoded({"format_version": FORMAT_VERSION, **content}, "\n") + "\n"


def modulus_json(values: Iterable[Value]) -> JsonObject:
    prime = next((value.modulus for value in values if value.modulus), None)
    return {"modulus": number_text(prime)} if prime else {}


def _value(value: Value) -> JsonObject:
    forms: JsonObject = {}
    if value.exact is not None:
        forms["exact"] = spelled(value.exact, exact_text, "**")
    if value.decimal is not None:
        forms["decimal"] = value.decimal
    if value.modulus:
        forms["residue"] = None if value.residue is None else number_text(value.residue)
    return forms


def _encoded(entry: Any, line_start: str) -> str:
    """The json module refuses integers of over 4,300 digits. Keys may be states."""
    inner = line_start + "  "
    if isinstance(entry, Value):
        return json.dumps(_value(entry))
    if isinstance(entry, Estimate):
        entry = {key: f"{number:.8g}" for key, number in entry._asdict().items()}
    if isinstance(entry, Mapping) and entry:
        named = zip(distinct_names(list(entry)), entry.values(), strict=True)
        pairs = (f"{json.dumps(name)}: {_encoded(part, inner)}" for name, part in named)
        return f"{{{inner}{f',{inner}'.join(pairs)}{line_start}}}"
    if isinstance(entry, (list, tuple)) and entry:
        parts = [_encoded(part, inner) for part in entry]
        if isinstance(entry[0], int):
            return f"[{', '.join(parts)}]"
        return f"[{inner}{f',{inner}'.join(parts)}{line_start}]"
    return number_text(entry) if isinstance(entry, int) and not isinstance(entry, bool) else json.dumps(entry)
