"""When mathematics needs brackets, and its spelling as plain text."""

from collections.abc import Callable
from typing import Any

from gmpy2 import mpq

from exactprob.arithmetic.expressions import Expression
from exactprob.arithmetic.factored import Factored, factor
from exactprob.arithmetic.formulas import Formula, simplest
from exactprob.arithmetic.rationals import number_text
from exactprob.errors import printable

RELATION, SUM, PRODUCT, QUOTIENT, POWER, ATOM = range(6)

_BINDING = {"=": RELATION, "modulo": RELATION, "+": SUM, "-": SUM, "*": PRODUCT, "/": QUOTIENT, "^": POWER}
# The least binding that the first part, and each later one, may have without brackets.
_NEEDED = {
    "=": (SUM, SUM),
    "+": (SUM, SUM),
    "-": (SUM, PRODUCT),
    "*": (PRODUCT, PRODUCT),
    "/": (PRODUCT, POWER),
    "^": (ATOM, ATOM),
}


def binding(value: Any) -> int:
    """How tightly a value holds together."""
    if isinstance(value, Expression):
        if value.kind == "+" and len(value.parts) == 1:
            return binding(value.parts[0])
        return _BINDING.get(value.kind, ATOM)
    value = simplest(value)
    if isinstance(value, Formula):
        return _formula_binding(factor(value))
    return SUM if value < 0 else QUOTIENT if isinstance(value, mpq) and value.denominator != 1 else ATOM


def _formula_binding(form: Factored) -> int:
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
        texts = [
            f"({spell(part)})" if is_bracketed else spell(part)
            for part, is_bracketed in bracketed_parts(value)
        ]
        return {"^": power, "*": "*", "/": "/"}.get(kind, f" {kind} ").join(texts)
    if kind == "template":
        return printable(parts[0])
    if kind == "call":
        return f"{parts[0]}({spell(parts[1])})"
    if kind == "indexed":
        return f"{parts[0]}[{printable(parts[1]) if isinstance(parts[1], str) else number_text(parts[1])}]"
    layouts = {"modulo": "{} = {} (mod {})", "sum": "sum({}, {} = {} to {})", "limit": "limit({}, {} -> inf)"}
    return layouts.get(kind, "e").format(*map(spell, parts))
