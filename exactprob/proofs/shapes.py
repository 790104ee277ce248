"""Which atoms are tried together. Each rule stands for a kind of formula, never for one game."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, permutations, product
from operator import add
from typing import Any

from gmpy2 import fac, gcd, lcm, mpq, mpz, powmod

from exactprob.base import limits
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.residues import residue_of
from exactprob.proofs.fitting import Shape, irreducible_factors, recurrences, relations
from exactprob.proofs.series import ONE, PRIME, Atom, Factor, Point, Series, call, power, raised, substituted

_MOST_BASES = 6
_ROOT = "characteristic root"  # no symbol of a user has a space
_LARGEST_PART = 60  # of a base that is read off denominators
_LARGEST_EXPONENT = 12


def shape_groups(series: Series) -> Iterator[list[Shape]]:
    """A later group is worked out only if the earlier ones gave no guess."""
    yield [Shape([ONE])]
    yield list(_one_size(series) if len(series.sizes) == 1 else _two_sizes(series))
    yield from _beside_factorials(series)


def _beside_factorials(series: Series) -> Iterator[list[Shape]]:
    """Forms like (2^n - 1)/n!, whose bases show only without the factorial. Differences lose a constant."""
    n, k = series.indices[0], series.indices[-1]
    forms = [(n, 1), (n, 2), (2 * n, 1)] if n is k else [(form, 1) for form in (n, k, n - k, k - n, n + k)]
    variants = (series.values, ()), (series.differences(series.steps[0]), (ONE,))
    for (values, constant), (form, exponent), sign in product(variants, forms, (-1, 1)):
        weight = raised(call("factorial", form), sign * exponent)
        if rest := _without(weight, series, values):
            if n is k:  # a search for the reciprocals' recurrences would triple the time
                shapes = _powers_in_one_size(rest, *_roots(rest), list(_dividing_bases(rest)))
            else:
                shapes = _powers_in_two_sizes(rest)
            yield [
                shape._replace(numerator=[*constant, *(weight + atom for atom in shape.numerator)])
                for shape in shapes
            ]


def _without(weight: Atom, series: Series, values: Mapping[Point, Exact]) -> Series | None:
    """The values over a power of a factorial, if much of it cancels. That test only saves time."""
    quotients, cancelled, whole = {}, 0, 0
    part = Series(series.sizes, values)
    for point, number in zip(part.points, part.numbers, strict=True):
        with suppress(ArithmeticError):
            divisor: Any = series.value_of(weight, point)
            quotients[point] = values[point] / divisor
            shared = gcd(number.numerator, divisor.numerator) * gcd(number.denominator, divisor.denominator)
            cancelled += shared.bit_length()
            whole += (divisor.numerator * divisor.denominator).bit_length()
    return Series(series.sizes, quotients) if 3 * cancelled > whole else None


def _powers_in_one_size(
    series: Series, roots: list[Exact], scales: list[Exact], below: list[Exact]
) -> Iterator[Shape]:
    (n,) = series.indices
    powers = [power(root, n) for root in roots]
    yield from _sums(powers, learned=len(roots)) if roots else ()
    for scale in scales:
        fibonacci = [power(scale, n) + call("fibonacci", n + shift) for shift in (0, 1, 2, -1, 3, -2)]
        for some in (*combinations(fibonacci, 1), fibonacci[:2]):
            yield from _sums([*powers, *some], learned=len(roots) + 1)
    for base in _distinct([mpq(2), *below]):
        yield from _ratios(power(base, n), learned=1)


def _one_size(series: Series) -> Iterator[Shape]:
    (n,), (roots, scales) = series.indices, _roots(series)
    yield from (*_powers_in_one_size(series, roots, scales, _denominator_bases(series)), *_products(series))
    powers = [power(root, n) for root in roots]
    harmonic, second, third = (call("harmonic", n, order) for order in (1, 2, 3))
    double, central, specials = call("harmonic", 2 * n, 1), _central(n), [harmonic, *_factorial_atoms(n)]
    for atom in specials:
        yield from (*_sums([atom]), *_ratios(atom), *_sums([atom, raised(atom, 2)]))
        for geometric in powers:
            yield from _sums([atom + geometric], learned=1)
            yield Shape([ONE, *powers, atom, atom + geometric], learned=len(powers))
    for some in (
        *combinations([*specials, double, second], 2),
        [harmonic, call("harmonic", 3 * n, 1)],
        [harmonic, second, third],
        [harmonic, second, raised(harmonic, 2)],
        [harmonic, second, double, call("harmonic", 2 * n, 2)],
        [harmonic, second, third, raised(harmonic, 2), raised(harmonic, 3), harmonic + second],
        [central, central + harmonic, central + double],
    ):
        yield Shape([ONE, *some])
    yield from _compound_powers(n, n)
    for chance in series.chances:
        yield from (Shape([ONE, power(1 + sign * chance / n, n)]) for sign in (-1, 1))


def _powers_in_two_sizes(series: Series) -> Iterator[Shape]:
    n, k = series.indices
    forms = [n, k, n - k, k - n, n + k]
    lines = list(_longest_lines(series))
    roots = [root for line in lines for root in _roots(line)[0]]
    roots = _distinct([*roots, mpq(2), mpq(1, 2)])
    for base in roots:
        for form in forms:
            yield from _sums([power(base, form)], learned=1)
        yield Shape([ONE, *(power(base, form) for form in forms)], learned=1)
    for first, other in permutations(roots, 2):
        atoms = [power(first, n), power(other, k)]
        yield Shape([ONE, *atoms, atoms[0] + atoms[1]], learned=2)
    for base in _distinct([*(base for line in lines for base in _denominator_bases(line)), *roots]):
        for below, above in product((n, k, n + k), forms):
            atoms = [power(base, form) for form in dict.fromkeys((above, below))]
            yield Shape([ONE, *atoms], [ONE, power(base, below)], learned=1)


def _two_sizes(series: Series) -> Iterator[Shape]:
    n, k = series.indices
    forms = [n, k, n - k, k - n, n + k]
    yield from (*_powers_in_two_sizes(series), *_products(series))

    harmonic = [call("harmonic", form, 1) for form in forms]
    yield from (Shape([ONE, *some]) for size in (1, 2, 5) for some in combinations(harmonic, size))
    yield Shape([ONE, *harmonic, *(call("harmonic", form, 2) for form in forms)])
    for top, bottom in ((n, k), (k, n), (n + k, k)):
        binomial = call("binomial", top, bottom)
        for atom in (binomial, raised(binomial, -1), binomial + power(mpq(1, 2), top)):
            yield from _sums([atom])
    yield from (Shape([ONE, atom]) for form in (n, k, n - k, n + k) for atom in _factorial_atoms(form))
    yield from (*_compound_powers(n, k), *_compound_powers(k, n))


def _central(n: Any) -> Atom:
    """Over 4^n its characteristic root is 1, so the roots that were found are its bases."""
    return call("binomial", 2 * n, n) + power(mpq(1, 4), n)


def _factorial_atoms(n: Any) -> list[Atom]:
    central, factorial = _central(n), call("factorial", n)
    return [central, raised(central, -1), factorial, raised(factorial, -1), factorial + power(n, -n)]


def _sums(atoms: list[Atom], learned: int = 0) -> list[Shape]:
    """Without a rational term, a formula needs fewer values."""
    return [Shape(atoms, learned=learned), Shape([ONE, *atoms], learned=learned)]


def _ratios(atom: Atom, learned: int = 0) -> list[Shape]:
    """Such as the gambler's chance. The square comes with a variance or a condition."""
    return [Shape(atoms, atoms, learned) for atoms in ([ONE, atom], [ONE, atom, raised(atom, 2)])]


def _compound_powers(size: Any, exponent: Any) -> Iterator[Shape]:
    """Forms like (1 - 1/n)^k. The second moment of such a count brings its square, and (1 - 2/n)^k."""
    for below in (size, size - 1, size + 1, 2 * size):
        for sign in (-1, 1):
            once, twice = (power(1 + sign * step / below, exponent) for step in (1, 2))
            yield from (*_sums([once]), Shape([ONE, once, twice, raised(once, 2)]), _ratios(once)[0])


def _longest_lines(series: Series) -> Iterator[Series]:
    """For each size, the most values along it while the other is fixed. A small other size hides too much."""
    for along in (0, 1):
        lines: dict[int, dict[tuple[int, ...], Exact]] = {}
        for point in sorted(series.points):
            lines.setdefault(point[1 - along], {})[point[along],] = series.values[point]
        fixed = max(lines, key=lambda other: (other >= min(lines) + 2, len(lines[other])))
        yield Series([series.sizes[along]], lines[fixed])


def _distinct(bases: list[Any]) -> list[Any]:
    return list(dict.fromkeys(bases))[:_MOST_BASES]


def _roots(series: Series) -> tuple[list[Exact], list[Exact]]:
    """The rational characteristic roots of the first recurrence, and each c whose c^n F(n) solves it."""
    roots, scales = [], []
    if recurrence := next(recurrences(series), None):
        size, x = series.sizes[0].ring.names[0], Formula.symbol(_ROOT)
        polynomial: Any = sum(each * x**shift for shift, each in enumerate(recurrence.coefficients))
        leading = polynomial.numerator  # becomes a multiple of the coefficient of the size's highest power
        for _ in range(polynomial.degrees().get(size, 0)):
            leading = leading.derivative(polynomial.ring.names.index(size))
        for factor, _ in irreducible_factors(polynomial.ring.polynomial(leading))[1]:
            at_0, at_1, at_minus_1 = (substituted(factor, {_ROOT: at}) for at in (0, 1, -1))
            linear, square = (at_1 - at_minus_1) / 2, (at_1 + at_minus_1) / 2 - at_0
            degree = factor.degrees().get(_ROOT)
            if degree == 1:
                roots.append(simplest(-at_0 / linear))
            elif degree == 2 and linear * linear == -square * at_0:
                scales.append(simplest(-linear / square))
    return [root for root in roots if root not in (0, 1)], scales


def _denominator_bases(series: Series) -> list[Exact]:
    """Forms like 1/(c^n - 1) have no recurrence, but their reciprocals or those of their differences may."""
    found = []
    for values in (series.values, series.differences(series.steps[0])):
        reciprocals = {point: simplest(1 / value) for point, value in values.items() if value}
        found += _roots(Series(series.sizes, reciprocals))[0]
    if series.chances:
        found += [base for p in series.chances for base in ((1 - p) / p, p, 1 - p)]
    else:
        found += _dividing_bases(series)
    return [1 / base if isinstance(base, mpq) and abs(base) < 1 else base for base in found]


def _dividing_bases(series: Series) -> Iterator[mpq]:
    """Each u/v for which u^m - v^m or u^m + v^m shares much with the last denominators.

    For a prime m their prime factors are large and mostly their own, so little is shared by accident.
    """
    steps = [int(index) for index in series.numbers_of(series.indices[0])]
    primes = [m for m in steps[:-2] if 7 <= m <= 200 and mpz(m).is_prime()]
    for m in primes[-1:]:
        near = (value for step, value in zip(steps, series.numbers, strict=True) if abs(step - m) <= 2)
        denominators = lcm(*(value.denominator for value in near))
        for u in range(2, _LARGEST_PART + 1):
            for v in range(1, u):
                if math.gcd(u, v) == 1 and gcd(u ** (2 * m) - v ** (2 * m), denominators) ** 3 > u ** (2 * m):
                    yield from (mpq(u, v), mpq(-u, v))


def _products(series: Series) -> Iterator[Shape]:
    """Such as n!/((n - k)! n^k), for the values, their complements to 1 and their differences.

    The logarithm of such a product is linear in its unknown exponents. Fermat's quotient (x^(P-1) - 1)/P
    turns products into sums modulo the prime P, so it serves as a logarithm with no rounding.
    """
    complements = {point: 1 - value for point, value in series.values.items()}
    variants = [series.values, complements, *map(series.differences, series.steps)]
    trials = list(_trial_factors(series))
    logarithms = [_logarithms(series, factor) for factor in trials]
    atoms = (_product_atom(series, variant, trials, logarithms) for variant in variants)
    for atom in dict.fromkeys(filter(None, atoms)):
        yield from _sums([atom], learned=len(atom))


def _trial_factors(series: Series) -> Iterator[Factor]:
    """The likeliest first, since few values can fit only few of them."""
    if len(series.sizes) == 1:
        (n,) = series.indices
        exponents, bases, linear, factorials = [n], [n], [n, 2 * n, 3 * n], [n, 2 * n, 3 * n, 4 * n]
    else:
        n, k = series.indices
        exponents, bases = [n, k], [n, k, n - k, n + k]
        linear = [*bases, 2 * n, 2 * k, 2 * n - k, 2 * k - n, 2 * (n - k)]
        factorials = [*linear, k - n, 2 * (k - n), 2 * (n + k), n - 2 * k, n + 2 * k, 2 * n + k, n * k]
    yield from (call("factorial", form)[0] for form in factorials)
    for shift in (0, 1, -1, 2, -2):
        shifted = (form + shift for form in linear if form in bases or shift % 2 or form == 3 * n)
        yield from (power(form, mpq(1))[0] for form in shifted)
        yield from (power(base + shift, exponent)[0] for base in bases for exponent in exponents)
    yield from (power(base, n)[0] for base in (2 * n + 1, 2 * n - 1, n - 3, n + 3))
    yield from (power(form, mpq(1))[0] for form in (n + 3, 2 * n + 3, 2 * n - 3, n + 4))


def _logarithms(series: Series, factor: Factor) -> list[int | None]:
    if factor.name == "power":
        pairs = zip(*map(series.numbers_of, factor.arguments), strict=True)
        return [_logarithm(base) * int(exponent) % PRIME for base, exponent in pairs]
    arguments = series.numbers_of(factor.arguments[0])
    return [_logarithm(fac(int(n))) if 0 <= n <= limits.MAX_EXPONENT else None for n in arguments]


@lru_cache(maxsize=4096)
def _logarithm(number: Any) -> int:
    """It is 0 for 0, since a factor that vanishes where the value does not has the exponent 0 anyway."""
    if number.numerator * number.denominator % PRIME == 0:
        return 0
    return int(powmod(residue_of(number, PRIME**2), PRIME - 1, PRIME**2) // PRIME)


def _product_atom(
    series: Series, values: Mapping[Point, Exact], trials: list[Factor], logarithms: list[list[int | None]]
) -> Atom:
    variant = Series(series.sizes, {point: value for point, value in values.items() if value})
    places = {point: place for place, point in enumerate(series.points)}
    skipped = len(variant.points) // 8  # they may be exceptions
    points, numbers = variant.points[skipped:], variant.numbers[skipped:]
    free = [[1] * len(points), *map(list, zip(*points, strict=True))]  # for a constant, and each c^n
    usable = [
        (factor, column)
        for factor, logs in zip(trials, logarithms, strict=True)
        if None not in (column := [logs[places[point]] for point in points])
    ][: max(0, len(points) - len(free) - 2)]
    if not usable:
        return ONE
    columns = [*free, *(column for _, column in usable), list(map(_logarithm, numbers))]
    weights = next((each.weights for each in relations(columns) if len(columns) - 1 in each.weights), None)
    if weights is None:
        return ONE
    exponents = {
        factor: (_LARGEST_EXPONENT - weights[place]) % PRIME - _LARGEST_EXPONENT
        for place, (factor, _) in enumerate(usable, len(free))
        if place in weights
    }
    if any(exponent > _LARGEST_EXPONENT for exponent in exponents.values()):
        return ONE
    product = tuple(factor._replace(power=exponent) for factor, exponent in exponents.items())
    atom = tuple(factor for factor in product if factor.arguments[-1] != 1)  # the fit finds the rational part
    fitted = {point: values[point] for point in points}
    return _with_binomials(atom) + _geometric_part(series, fitted, product)


def _geometric_part(series: Series, values: Mapping[Point, Any], product: Atom) -> Atom:
    """What the product leaves is c^n, so two neighbours give c."""
    atom = ONE
    for step, index in zip(series.steps, series.indices, strict=True):
        pairs = ((point, tuple(map(add, point, step))) for point in reversed(list(values)))
        if pair := next((each for each in pairs if each[1] in values), None):
            try:
                here, there = (values[at] / series.value_of(product, at) for at in pair)
            except ArithmeticError:
                return ONE
            atom += power(simplest(there / here), index)
    return atom


def _with_binomials(atom: Atom) -> Atom:
    """Write each x!/(y! (x - y)!) as a binomial."""
    powers = {factor.arguments[0]: factor.power for factor in atom if factor.name == "factorial"}
    binomials: dict[Atom, int] = {}
    for top in powers:
        for bottom in reversed(powers):
            rest, sign = top - bottom, int(math.copysign(1, powers[top]))
            most = -(rest == bottom)  # a square in the denominator takes two
            while powers[top] and rest in powers and max(sign * powers[bottom], sign * powers[rest]) < most:
                for form, change in ((top, -sign), (bottom, sign), (rest, sign)):
                    powers[form] += change
                shorter = min(bottom, rest, key=lambda form: sum(map(abs, form.numerator.coeffs())))
                binomial = call("binomial", top, shorter)
                binomials[binomial] = binomials.get(binomial, 0) + sign
    parts = binomials | {call("factorial", form): exponent for form, exponent in powers.items() if exponent}
    others = tuple(factor for factor in atom if factor.name != "factorial")
    return sum((raised(part, exponent) for part, exponent in parts.items()), others)
