"""When mathematics needs brackets, and its spelling as plain text."""

from collections.abc import Callable
from typing import Any

from gmpy2 import mpq

from exactprob.arithmetic.expressions import Expression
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
        above = value.numerator
        if above.leading_coefficient() < 0 or (value.denominator.is_one() and len(above) > 1):
            return SUM
        if not value.denominator.is_one():
            return QUOTIENT
        return ATOM if above.total_degree() == above.leading_coefficient() == 1 else PRODUCT
    return SUM if value < 0 else QUOTIENT if isinstance(value, mpq) and value.denominator != 1 else ATOM


def bracketed_parts(expression: Expression) -> list[tuple[Any, bool]]:
    """The parts of an operation, each with whether it needs brackets."""
    first, later = _NEEDED[expression.kind]
    return [
        (part, binding(part) < (later if place else first) or (place > 0 and _is_signed(expression, part)))
        for place, part in enumerate(expression.parts)
    ]


def _is_signed(expression: Expression, part: Any) -> bool:
    """Whether a term may show as `+ -2`. A product brackets its own negative factors."""
    return expression.kind == "+" and not isinstance(part, Expression) and binding(part) == SUM


def spelled(value: Any, spell_exact: Callable[[Any], str], power: str = "^") -> str:
    if isinstance(value, float):
        return str(value)
    if not isinstance(value, Expression):
        return spell_exact(simplest(value))
    kind, parts = value.kind, value.parts

    def spell(part: Any) -> str:
        return spelled(part, spell_exact, power)

    if kind in _NEEDED:
        texts = [f"({spell(part)})" if needs else spell(part) for part, needs in bracketed_parts(value)]
        return {"^": power, "*": "*", "/": "/"}.get(kind, f" {kind} ").join(texts)
    if kind == "call":
        return f"{parts[0]}({spell(parts[1])})"
    if kind == "indexed":
        return f"{parts[0]}[{printable(parts[1]) if isinstance(parts[1], str) else number_text(parts[1])}]"
    layouts = {"modulo": "{} = {} (mod {})", "sum": "sum({}, {} = {} to {})", "limit": "limit({}, {} -> inf)"}
    return layouts.get(kind, "e").format(*map(spell, parts))
