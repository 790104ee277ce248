"""Rational functions in named symbols, their factored form, and mathematics as it is written."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, reduce, wraps
from typing import Any, Literal, TypeAlias, Union

from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.numbers.rationals import DIGITS_PER_BIT, number_text

Polynomial: TypeAlias = Any  # flint.fmpz_mpoly, which loads on first need
Exact: TypeAlias = Union[mpq, "Formula"]
Terms: TypeAlias = dict[tuple[int, ...], int]  # the coefficient for each tuple of powers


class Ring:
    """Integer polynomials in some names. `symbols` keeps the SymPy symbol that a name came from, if any."""

    def __init__(self, names: tuple[str, ...], symbols: tuple[Any, ...]) -> None:
        import flint

        if len(names) > limits.MAX_SYMBOLS:
            raise LimitError(f"a formula has more symbols than the limit of {limits.MAX_SYMBOLS}")
        self.names, self.symbols = names, symbols
        self.context: Any = flint.fmpz_mpoly_ctx.get(("x", len(names)), "deglex")

    def polynomial(self, terms: Polynomial) -> "Formula":
        return Formula(self, terms, self.context.constant(1))

    def __reduce__(self) -> tuple[object, ...]:
        return _ring, (self.names, self.symbols)


@cache
def _ring(names: tuple[str, ...], symbols: tuple[Any, ...]) -> Ring:
    return Ring(names, symbols)


@cache
def _common_ring(first: Ring, second: Ring) -> Ring:
    symbols = dict(zip(first.names, first.symbols, strict=True))
    for name, symbol in zip(second.names, second.symbols, strict=True):
        if symbols.get(name) is None:
            symbols[name] = symbol
        elif symbol is not None and symbol != symbols[name]:
            raise InputError(f"two different SymPy symbols are both named {quoted(name)}")
    names = tuple(sorted(symbols))
    return _ring(names, tuple(symbols[name] for name in names))


def _in_one_ring(operation: Callable[["Formula", "Formula"], Any]) -> Callable[["Formula", Any], Any]:
    @wraps(operation)
    def aligned(self: "Formula", other: Any) -> Any:
        if not isinstance(other, Formula):
            is_rational = isinstance(other, (mpq, mpz, int))
            return operation(self, _constant(self.ring, other)) if is_rational else NotImplemented
        if other.ring is self.ring:
            return operation(self, other)
        ring = _common_ring(self.ring, other.ring)
        return operation(self._moved_to(ring), other._moved_to(ring))

    return aligned


class Formula:
    """A quotient of coprime polynomials whose denominator has a positive leading coefficient.

    Formulas mix freely with rationals and with formulas in other symbols.
    """

    __slots__ = ("denominator", "numerator", "ring")

    def __init__(self, ring: Ring, numerator: Polynomial, denominator: Polynomial) -> None:
        self.ring, self.numerator, self.denominator = ring, numerator, denominator

    @staticmethod
    def symbol(name: str, sympy_symbol: Any = None) -> "Formula":
        ring = _ring((name,), (sympy_symbol,))
        return ring.polynomial(ring.context.gen(0))

    def degrees(self) -> dict[str, int]:
        """The degree in each name that really occurs."""
        pairs = zip(self.ring.names, self.numerator.degrees(), self.denominator.degrees(), strict=True)
        return {name: int(max(both)) for name, *both in pairs if max(both) > 0}

    @_in_one_ring
    def __add__(self, other: "Formula") -> "Formula":
        # Henrici: only a factor of both denominators can cancel.
        if self.denominator.is_one() and other.denominator.is_one():
            return Formula(self.ring, self.numerator + other.numerator, self.denominator)
        shared = self.denominator.gcd(other.denominator)
        mine, theirs = self.denominator / shared, other.denominator / shared
        numerator = _product(self.numerator, theirs) + _product(other.numerator, mine)
        cancelled = shared if shared.is_one() else numerator.gcd(shared)
        return Formula(self.ring, numerator / cancelled, _product(mine, other.denominator / cancelled))

    @_in_one_ring
    def __mul__(self, other: "Formula") -> "Formula":
        if self.denominator.is_one() and other.denominator.is_one():
            return Formula(self.ring, _product(self.numerator, other.numerator), self.denominator)
        first, second = self.numerator.gcd(other.denominator), other.numerator.gcd(self.denominator)
        numerator = _product(self.numerator / first, other.numerator / second)
        return Formula(self.ring, numerator, _product(self.denominator / second, other.denominator / first))

    @_in_one_ring
    def __truediv__(self, other: "Formula") -> Any:
        return self * other._inverse()

    @_in_one_ring
    def __eq__(self, other: "Formula") -> bool:
        return bool(self.numerator == other.numerator and self.denominator == other.denominator)

    def __pow__(self, exponent: int) -> "Formula":
        result, square = self * 0 + 1, self if exponent >= 0 else self._inverse()
        for position in range(abs(exponent).bit_length()):
            square = square * square if position else square
            if abs(exponent) >> position & 1:
                result = result * square
        return result  # type: ignore[no-any-return]

    def __neg__(self) -> "Formula":
        return Formula(self.ring, -self.numerator, self.denominator)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __rtruediv__(self, other: Any) -> Any:
        return self._inverse() * other

    __radd__ = __add__
    __rmul__ = __mul__

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __hash__(self) -> int:
        # Built only from what equal formulas share whatever their rings.
        if not (degrees := self.degrees()):
            return hash(simplest(self))
        coefficients = (*self.numerator.coeffs(), 0, *self.denominator.coeffs())
        return hash((*degrees.items(), *map(int, coefficients)))

    def __reduce__(self) -> tuple[object, ...]:
        # FLINT's polynomials cannot be pickled, so their terms go as plain integers.
        return _from_terms, (self.ring, plain_terms(self.numerator), plain_terms(self.denominator))

    def _inverse(self) -> "Formula":
        if not self:
            raise ZeroDivisionError("division by a formula that is 0")
        sign = 1 if self.numerator.leading_coefficient() > 0 else -1
        return Formula(self.ring, sign * self.denominator, sign * self.numerator)

    def _moved_to(self, ring: Ring) -> "Formula":
        parts = self.numerator, self.denominator
        if ring.context is self.ring.context:
            return self if ring is self.ring else Formula(ring, *parts)
        places = {old: ring.names.index(name) for old, name in enumerate(self.ring.names)}
        return Formula(ring, *(part.project_to_context(ring.context, mapping=places) for part in parts))


def simplest(value: Exact) -> Exact:
    """A constant formula as a rational; anything else unchanged."""
    if isinstance(value, Formula) and value.numerator.is_constant() and value.denominator.is_constant():
        return mpq(mpz(value.numerator.leading_coefficient()), mpz(value.denominator.leading_coefficient()))
    return value


def checked_power(base: Exact, exponent: mpz | int, source: str) -> Exact:
    """`base ** exponent`, refused before the work if it would pass a limit."""
    if abs(exponent) > limits.MAX_EXPONENT:
        raise LimitError(f"{source} has an exponent over the limit of {limits.MAX_EXPONENT:,}")
    check_size(base, abs(int(exponent)), source)
    return base ** int(exponent)


def check_size(value: Exact, power: int, source: str) -> None:
    if isinstance(value, Formula):
        degrees = [degree * power for degree in value.degrees().values()]
        if max(degrees, default=0) > limits.MAX_FORMULA_DEGREE:
            raise LimitError(f"{source} has a degree over the limit of {limits.MAX_FORMULA_DEGREE:,}")
        parts = (value.numerator, value.denominator)
        bits = power * max(math.log2(int(sum(map(abs, part.coeffs()))) or 1) for part in parts)
        count = max(map(len, parts))
        terms = min(math.comb(count + power - 1, power), math.prod(degree + 1 for degree in degrees))
        if terms > limits.MAX_FORMULA_TERMS or terms * bits * DIGITS_PER_BIT > limits.MAX_FRACTION_DIGITS:
            most = limits.MAX_FRACTION_DIGITS
            raise LimitError(f"{source} is over the limit of {most:,} digits when expanded")
    else:
        bits = power * (max(value.numerator.bit_length(), value.denominator.bit_length()) - 1)
    if bits * DIGITS_PER_BIT > limits.MAX_NUMBER_DIGITS:
        raise LimitError(f"{source} is over the limit of {limits.MAX_NUMBER_DIGITS:,} digits")


def common_ring(values: Iterable[Exact]) -> Ring:
    """One that holds all the values. It has a symbol even if they have none."""
    rings = {value.ring for value in values if isinstance(value, Formula)}
    return reduce(_common_ring, rings) if rings else _ring(("x",), (None,))


def over_one_denominator(values: Iterable[Exact], ring: Ring) -> tuple[list[Polynomial], Polynomial]:
    """The numerators, and their least common denominator."""
    formulas = [x._moved_to(ring) if isinstance(x, Formula) else _constant(ring, x) for x in values]
    common = ring.context.constant(1)
    for formula in formulas:
        common = _product(common, formula.denominator / common.gcd(formula.denominator))
    return [_product(formula.numerator, common / formula.denominator) for formula in formulas], common


def quotient(ring: Ring, numerator: Polynomial, denominator: Polynomial) -> Formula:
    """In lowest terms."""
    shared = numerator.gcd(denominator) * (1 if denominator.leading_coefficient() > 0 else -1)
    return Formula(ring, numerator / shared, denominator / shared)


def _constant(ring: Ring, value: mpq) -> Formula:
    return Formula(ring, *(ring.context.constant(int(part)) for part in (value.numerator, value.denominator)))


def plain_terms(polynomial: Polynomial) -> Terms:
    return {tuple(map(int, powers)): int(coefficient) for powers, coefficient in polynomial.terms()}


def _from_terms(ring: Ring, numerator: Terms, denominator: Terms) -> Formula:
    return Formula(ring, ring.context.from_dict(numerator), ring.context.from_dict(denominator))


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    if first.is_one() or second.is_one():
        return second if first.is_one() else first
    if len(first) * len(second) > limits.MAX_FORMULA_TERMS:
        degrees = zip(first.degrees(), second.degrees(), strict=True)
        if math.prod(int(left + right) + 1 for left, right in degrees) > limits.MAX_FORMULA_TERMS:
            raise LimitError(
                f"a formula may grow past the limit of {limits.MAX_FORMULA_TERMS:,} terms; "
                "give some of its symbols a value"
            )
    return first * second


Term: TypeAlias = tuple[mpz, tuple[int, ...]]  # a coefficient, and the power of each name
Factor: TypeAlias = tuple[tuple[Term, ...], int]  # a sum of terms, and its power


@dataclass(frozen=True)
class Factored:
    """A constant times a ratio of products. The factors are irreducible up to MAX_FACTORED_DEGREE."""

    names: tuple[str, ...]
    constant: mpq
    numerator: tuple[Factor, ...]
    denominator: tuple[Factor, ...]


def factor(formula: Formula) -> Factored:
    parts = (_split(part.context(), _terms(part)) for part in (formula.numerator, formula.denominator))
    (above, numerator), (below, denominator) = ((content, list(factors)) for content, factors in parts)
    constant = mpq(above, below)
    if constant < 0 and (_negate_one_factor(numerator) or _negate_one_factor(denominator)):
        constant = -constant
    return Factored(formula.ring.names, constant, tuple(numerator), tuple(denominator))


def exact_text(value: Exact, power: str = "**") -> str:
    """A fraction or a factored formula in full. Both SymPy and our own grammar read it back."""
    if not isinstance(value, Formula):
        return number_text(value)
    form = factor(value)
    numerator = _product_text(abs(form.constant.numerator), form.numerator, form.names, power)
    denominator = _product_text(form.constant.denominator, form.denominator, form.names, power)
    sign = "-" if form.constant < 0 else ""
    if not denominator:
        is_one_sum = not sign and len(numerator) == 1 and numerator[0].endswith(")")
        return numerator[0][1:-1] if is_one_sum else sign + ("*".join(numerator) or "1")
    divisor = denominator[0] if len(denominator) == 1 else f"({'*'.join(denominator)})"
    return f"{sign}{'*'.join(numerator) or '1'}/{divisor}"


@lru_cache(maxsize=8)  # the answers of one game mostly share their denominator
def _split(context: Any, terms: tuple[Term, ...]) -> tuple[mpz, tuple[Factor, ...]]:
    import flint

    # python-flint overflows when it sorts integer factors with long coefficients, but not rational ones.
    rationals: Any = flint.fmpq_mpoly_ctx.get(context.names(), context.ordering())
    polynomial = rationals.from_dict({powers: int(coefficient) for coefficient, powers in terms})
    is_readable = polynomial.total_degree() <= limits.MAX_FACTORED_DEGREE
    content, pairs = polynomial.factor() if is_readable else polynomial.factor_squarefree()
    factors = [(_terms(base), int(power)) for base, power in pairs]
    return _integer(content), tuple(sorted(factors, key=_simplest_first))


def _terms(polynomial: Polynomial) -> tuple[Term, ...]:
    return tuple((_integer(number), tuple(map(int, powers))) for powers, number in polynomial.terms())


def _integer(number: Any) -> mpz:
    """FLINT's factors of an integer polynomial are integer polynomials."""
    assert number.denominator == 1
    return mpz(number.numerator)


def _simplest_first(item: Factor) -> Any:
    terms, multiplicity = item
    sizes = [([-power for power in powers], abs(c)) for c, powers in terms]
    return len(terms) > 1, sum(terms[0][1]), sizes, multiplicity, terms


def _negate_one_factor(factors: list[Factor]) -> bool:
    """Absorb a minus sign by writing some `p - 1` as `1 - p`."""
    for position, (terms, power) in enumerate(factors):
        if power % 2 and terms[-1][0] < 0:
            factors[position] = tuple((-coefficient, powers) for coefficient, powers in terms[::-1]), power
            return True
    return False


def _product_text(constant: mpz, factors: Sequence[Factor], names: Sequence[str], power: str) -> list[str]:
    parts = [] if constant == 1 else [str(constant)]
    for terms, exponent in factors:
        text = " + ".join(_term_text(term, names, power) for term in terms).replace(" + -", " - ")
        text = f"({text})" if len(terms) > 1 else text
        parts.append(text if exponent == 1 else f"{text}{power}{exponent}")
    return parts


def _term_text(term: Term, names: Sequence[str], power: str) -> str:
    coefficient, exponents = term
    pairs = zip(names, exponents, strict=True)
    parts = [name if exponent == 1 else f"{name}{power}{exponent}" for name, exponent in pairs if exponent]
    if abs(coefficient) != 1 or not parts:
        parts.insert(0, str(abs(coefficient)))
    return ("-" if coefficient < 0 else "") + "*".join(parts)


Kind: TypeAlias = Literal[
    "+", "-", "*", "/", "^", "=",  # on their parts, from the left
    "modulo",  # value, residue, prime
    "call",  # a function's letter, its argument
    "indexed",  # an unknown's letter, and its state's number or name
    "sum",  # term, index, first, last
    "limit",  # term, the symbol that goes to infinity
    "e",
    "template",  # its plain text, its TeX with %s for each further part, and those parts
]  # fmt: skip


def _operators(kind: Kind) -> tuple[Callable[[Any, Any], "Expression"], Callable[[Any, Any], "Expression"]]:
    return lambda own, right: Expression(kind, (own, right)), lambda own, left: Expression(kind, (left, own))


@dataclass(frozen=True)
class Expression:
    """Mathematics as it is written, unevaluated: the lines of a derivation, and powers such as (n-2)^n.

    Each part is another expression, a rational, a formula or an infinity, except as `Kind` says.
    """

    kind: Kind
    parts: tuple[Any, ...] = ()

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __pow__, __rpow__ = _operators("^")


def written(value: Any) -> Expression:
    """A value that operators build on rather than evaluate."""
    return Expression("+", (value,))


def equal(*sides: Any) -> Expression:
    return Expression("=", sides)
