"""The one bridge to SymPy. Numbers cross it as Python ints, since SymPy turns an mpq into a float."""

import math
import operator
from functools import cmp_to_key, lru_cache, partial, reduce
from typing import Any

import sympy
from gmpy2 import mpq

from exactprob.arithmetic.expressions import Expression, written
from exactprob.arithmetic.factored import Term, factor
from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.grammar import checked_power
from exactprob.errors import InputError, quoted

_OPERATIONS: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "=": partial(sympy.Eq, evaluate=False),
}


def from_sympy(expression: Any) -> Exact:
    try:
        return simplest(_read(expression))
    except ZeroDivisionError:
        raise InputError("a SymPy expression divides by zero") from None


def written_form(expression: Any) -> Exact | Expression | float:
    """Like `from_sympy`, but for showing: infinities and symbolic exponents pass too."""
    if expression in (sympy.oo, -sympy.oo):
        return float(expression)
    if all(power.exp.is_number for power in expression.atoms(sympy.Pow)):
        return from_sympy(expression)
    if isinstance(expression, sympy.Pow):
        return Expression("^", tuple(map(written_form, expression.args)))
    if isinstance(expression, sympy.Add):
        first, *terms = sorted(expression.args, key=lambda term: term.could_extract_minus_sign())
        total = written(written_form(first))
        for term in terms:
            total = (
                total - written_form(-term) if term.could_extract_minus_sign() else total + written_form(term)
            )
        return total
    if not isinstance(expression, sympy.Mul):
        return from_sympy(expression)
    numerator, denominator = sympy.fraction(expression)
    if denominator == 1:
        return Expression("*", tuple(map(written_form, expression.args)))
    return written(written_form(numerator)) / written_form(denominator)


def as_sympy(value: Exact | Expression | float) -> Any:
    """A Rational, an infinity or a factored expression in the symbols that the user gave."""
    if isinstance(value, Expression):
        return _built(value)
    if isinstance(value, float):
        return sympy.oo if value > 0 else -sympy.oo
    if not isinstance(value := simplest(value), Formula):
        return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))
    named = zip(value.ring.names, value.ring.symbols, strict=True)
    symbols = tuple(sympy.Symbol(name) if symbol is None else symbol for name, symbol in named)
    form = factor(value)
    powers = [*form.numerator, *((terms, -power) for terms, power in form.denominator)]
    factors = [_polynomial(terms, symbols) ** power for terms, power in powers]
    return sympy.Mul(as_sympy(form.constant), *factors)


def _built(expression: Expression) -> Any:
    kind, parts = expression.kind, expression.parts
    if kind == "call":
        return sympy.Function(parts[0])(as_sympy(parts[1]))
    built = [as_sympy(part) for part in parts]
    if kind == "sum":
        return sympy.Sum(built[0], tuple(built[1:]))
    if kind == "limit":
        return sympy.Limit(*built, sympy.oo)
    return sympy.E if kind == "e" else reduce(_OPERATIONS[kind], built)


@lru_cache(maxsize=256)  # the answers of one game mostly share their denominator
def _polynomial(terms: tuple[Term, ...], symbols: tuple[Any, ...]) -> Any:
    """Put in SymPy's own order by hand: evaluating would deduce facts about every coefficient."""
    built, constant = [], []
    for coefficient, powers in terms:
        number = sympy.Integer(int(coefficient))
        if any(powers):
            factors = _monomial(powers, symbols)
            built.append(sympy.Mul(*([] if coefficient == 1 else [number]), *factors, evaluate=False))
        else:
            constant.append(number)
    return sympy.Add(*constant, *sorted(built, key=cmp_to_key(sympy.Basic.compare)), evaluate=False)


@lru_cache(maxsize=4096)
def _monomial(powers: tuple[int, ...], symbols: tuple[Any, ...]) -> Any:
    return sympy.Mul.make_args(sympy.Mul(*map(sympy.Pow, symbols, powers)))


def _read(expression: Any) -> Exact:
    if isinstance(expression, sympy.Rational):
        return mpq(int(expression.p), int(expression.q))
    if isinstance(expression, sympy.Symbol):
        return Formula.symbol(expression.name, expression)
    if isinstance(expression, sympy.Add):
        return sum(map(_read, expression.args), mpq(0))
    if isinstance(expression, sympy.Mul):
        return math.prod(map(_read, expression.args), start=mpq(1))
    if isinstance(expression, sympy.Pow) and expression.exp.is_Integer:
        return checked_power(_read(expression.base), int(expression.exp), "a SymPy expression")
    if isinstance(expression, sympy.Float):
        typed = repr(float(expression))  # without the quotes, Rational would take the binary value
        raise InputError(f'the SymPy float {typed} is not exact; write sympy.Rational("{typed}")')
    raise InputError(f"{quoted(str(expression))} is not a rational function")
