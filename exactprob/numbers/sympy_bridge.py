"""The one bridge to SymPy."""

import math
from collections.abc import Mapping, Sequence
from functools import cmp_to_key, lru_cache, partial, reduce
from operator import add, mul, sub, truediv
from typing import Any

import sympy
from gmpy2 import mpq
from sympy.core.function import AppliedUndef

from exactprob.base.errors import ExactProbError, InputError, quoted
from exactprob.numbers.formulas import Exact, Expression, Formula, checked_power, factor, simplest, written

integer_symbol = partial(sympy.Symbol, integer=True)
equation = partial(sympy.Eq, evaluate=False)
term_of_sequence = sympy.Function("a")

_OPERATIONS: dict[str, Any] = {"+": add, "-": sub, "*": mul, "/": truediv, "^": pow}
# By a function's name and the number of its arguments.
_TEMPLATES = {
    ("harmonic", 1): "H_{%s}",
    ("harmonic", 2): "H_{%s}^{(%s)}",
    ("factorial", 1): "%s!",
    ("binomial", 2): r"\binom{%s}{%s}",
    ("fibonacci", 1): "F_{%s}",
}


def from_sympy(expression: Any) -> Exact:
    try:
        return simplest(_read(expression))
    except ZeroDivisionError:
        raise InputError("a SymPy expression divides by zero") from None


def written_form(expression: Any) -> Exact | Expression | float:
    """Like `from_sympy`, but for showing: infinities, symbolic exponents and guessed formulas pass too."""
    if expression in (sympy.oo, -sympy.oo):
        return float(expression)
    if isinstance(expression, sympy.Eq):
        return Expression("=", tuple(map(written_form, expression.args)))
    if isinstance(expression, sympy.CRootOf):
        polynomial = from_sympy(expression.poly.as_expr(sympy.Symbol("x")))
        tex = rf"\text{{real root {expression.index + 1} of }} %s"
        return Expression("template", (str(expression), tex, polynomial))
    if isinstance(expression, sympy.Pow) and expression.exp == sympy.S.Half:
        return Expression("template", (str(expression), r"\sqrt{%s}", written_form(expression.base)))
    if _is_rational(expression):
        return from_sympy(expression)
    if isinstance(expression, sympy.Function):
        return _written_function(expression)
    if isinstance(expression, sympy.Add):
        return _written_sum(expression)
    if isinstance(expression, sympy.Mul):
        return _written_product(expression)
    if not isinstance(expression, sympy.Pow):
        return from_sympy(expression)
    if expression.exp.is_Integer and expression.exp < 0:
        return 1 / written(written_form(1 / expression))
    base = expression.base
    is_plain_sum = isinstance(base, sympy.Add) and 1 in base.args  # keep 1 + 1/n
    return written(_written_sum(base) if is_plain_sum else written_form(base)) ** written_form(expression.exp)


def _is_rational(expression: Any) -> bool:
    return not expression.has(sympy.Function, sympy.CRootOf) and all(
        x.exp.is_Integer for x in expression.atoms(sympy.Pow)
    )


def _written_sum(expression: Any) -> Expression:
    first, *terms = sorted(expression.args, key=lambda term: term.could_extract_minus_sign())
    total = written(written_form(first))
    for term in terms:
        total = total - written_form(-term) if term.could_extract_minus_sign() else total + written_form(term)
    return total


def _written_product(expression: Any) -> Exact | Expression:
    """A rational coefficient comes first. A factor that is tall already stays beside the fraction."""
    tall = [each for each in expression.args if _is_tall(each)]
    flat = sympy.Mul(*(each for each in expression.args if each not in tall))
    above, below = map(_written_factors, sympy.fraction(flat))
    factors = [written(_times(above)) / _times(below)] if below else above
    return _times([*factors, *map(written_form, tall)])


def _times(factors: list[Any]) -> Exact | Expression:
    return Expression("*", tuple(factors)) if len(factors) > 1 else next(iter(factors), mpq(1))


def _written_factors(product: Any) -> list[Any]:
    factors = sympy.Mul.make_args(product)
    rational = sympy.Mul(*filter(_is_rational, factors))
    others = [written_form(each) for each in factors if not _is_rational(each)]
    return [from_sympy(rational)] * (rational != 1) + others


def _is_tall(factor: Any) -> bool:
    if isinstance(factor, sympy.Pow):
        return not factor.exp.is_number and sympy.denom(sympy.together(factor.base)) != 1
    return isinstance(factor, sympy.binomial | AppliedUndef)


def _written_function(function: Any) -> Exact | Expression:
    name, arguments = type(function).__name__, function.args
    if isinstance(function, AppliedUndef) and name == "a":
        return Expression("call", (name, written_form(arguments[0])))
    if isinstance(function, sympy.Piecewise):
        return _written_cases(function)
    tex = _TEMPLATES.get((name, len(arguments)))
    if tex is None:
        return from_sympy(function)
    if name == "factorial" and not arguments[0].is_Atom:
        tex = "(%s)!"
    return Expression("template", (str(function), tex, *map(written_form, arguments)))


def _written_cases(cases: Any) -> Exact | Expression:
    *others, (usual, always) = cases.args
    is_by_remainder = all(isinstance(when, sympy.Eq) and when.lhs.func is sympy.Mod for _, when in others)
    if always != sympy.true or not is_by_remainder:
        return from_sympy(cases)
    parts = [part for case, when in others for part in (case, when.lhs.args[0], when.rhs, when.lhs.args[1])]
    lines = r"\displaystyle %s & \text{if } %s \equiv %s \pmod{%s} \\[2ex] " * len(others)
    tex = rf"\begin{{cases}} {lines}\displaystyle %s & \text{{otherwise}} \end{{cases}}"
    return Expression("template", (str(cases), tex, *map(written_form, [*parts, usual])))


def as_sympy(value: Exact | Expression | float) -> Any:
    """A Rational, an infinity or a factored expression in the symbols that the user gave."""
    if isinstance(value, Expression):
        return reduce(_OPERATIONS[value.kind], map(as_sympy, value.parts))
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


def real_root(coefficients: Sequence[int], rank: int) -> Any:
    """Of the polynomial with those coefficients, from the constant up. The least root has the rank 0."""
    return sympy.CRootOf(sympy.Poly(coefficients[::-1], sympy.Symbol("x")), rank, radicals=True)


def call(name: str, *arguments: Any) -> Any:
    """One of SymPy's own functions, such as `harmonic`."""
    return getattr(sympy, name)(*arguments)


def by_remainder(size: Any, modulus: int, cases: Mapping[int, Any]) -> Any:
    """A formula for each remainder. The commonest comes last, as the one that holds otherwise."""
    usual = max(reversed(list(cases.values())), key=list(cases.values()).count)
    others = [(case, sympy.Eq(size % modulus, rest)) for rest, case in cases.items() if case != usual]
    return sympy.Piecewise(*others, (usual, True))


def alternates(formula: Any) -> bool:
    """Whether it has cases, or a power of a negative number."""
    return formula.has(sympy.Piecewise) or any(power.base.is_negative for power in formula.atoms(sympy.Pow))


def value_at(formula: Any, symbols: Sequence[Any], sizes: Sequence[int]) -> Exact | None:
    """SymPy's own value at these sizes, or None where that is no rational function."""
    try:
        return from_sympy(formula.xreplace(dict(zip(symbols, map(sympy.Integer, sizes), strict=True))))
    except ExactProbError:
        return None


def linear_parts(recurrence: Any, size: Any) -> tuple[dict[int, Exact], Exact]:
    """With all on one side: the coefficient of a(size + shift) by shift, and the rest."""
    total = recurrence.lhs - recurrence.rhs
    zeros = dict.fromkeys(total.atoms(AppliedUndef), sympy.S.Zero)
    rest = from_sympy(total.xreplace(zeros))
    ones = {int(term.args[0] - size): total.xreplace(zeros | {term: sympy.S.One}) for term in zeros}
    return {shift: from_sympy(each) - rest for shift, each in ones.items()}, rest


@lru_cache(maxsize=256)  # the answers of one game mostly share their denominator
def _polynomial(terms: tuple[Any, ...], symbols: tuple[Any, ...]) -> Any:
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


def as_sympy_matrix(size: int, entries: Mapping[tuple[int, int], Exact]) -> Any:
    """A square matrix, with 0 where no entry is given."""
    return sympy.Matrix(sympy.SparseMatrix(size, size, {at: as_sympy(each) for at, each in entries.items()}))
