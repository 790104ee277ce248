"""Which atoms are tried together. Each rule stands for a kind of formula, never for one game."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations, permutations, product
from typing import Any

from gmpy2 import gcd, mpq

from exactprob.arithmetic.formulas import Exact
from exactprob.guesses.atoms import ONE, Atom, call, exact_value, power, raised
from exactprob.guesses.bases import characteristic_roots, denominator_bases
from exactprob.guesses.fitting import Shape
from exactprob.guesses.guess import Point
from exactprob.guesses.products import product_atoms
from exactprob.guesses.series import Series

_MOST_BASES = 6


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
            shapes = (
                _powers_in_one_size(rest, *characteristic_roots(rest))
                if n is k
                else _powers_in_two_sizes(rest)
            )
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
            divisor: Any = exact_value(weight, series.at(point))
            quotients[point] = values[point] / divisor
            shared = gcd(number.numerator, divisor.numerator) * gcd(number.denominator, divisor.denominator)
            cancelled += shared.bit_length()
            whole += (divisor.numerator * divisor.denominator).bit_length()
    return Series(series.sizes, quotients) if 3 * cancelled > whole else None


def _powers_in_one_size(series: Series, roots: list[Exact], scales: list[Exact]) -> Iterator[Shape]:
    (n,) = series.indices
    powers = [power(root, n) for root in roots]
    yield from _sums(powers, learned=len(roots)) if roots else ()
    for scale in scales:
        fibonacci = [power(scale, n) + call("fibonacci", n + shift) for shift in (0, 1, 2, -1, 3, -2)]
        for some in (*combinations(fibonacci, 1), fibonacci[:2]):
            yield from _sums([*powers, *some], learned=len(roots) + 1)
    for base in _distinct([mpq(2), *denominator_bases(series)]):
        yield from _ratios(power(base, n), learned=1)


def _one_size(series: Series) -> Iterator[Shape]:
    (n,) = series.indices
    roots, scales = characteristic_roots(series)
    powers = [power(root, n) for root in roots]
    yield from (*_powers_in_one_size(series, roots, scales), *_products(series))

    harmonic, double, second, third = (
        call("harmonic", *each) for each in ((n, 1), (2 * n, 1), (n, 2), (n, 3))
    )
    specials = [harmonic, *_factorial_atoms(n)]
    central = _central(n)
    for atom in specials:
        yield from (*_sums([atom]), *_ratios(atom), *_sums([atom, raised(atom, 2)]))
        for geometric in powers:
            yield from _sums([atom + geometric], learned=1)
            yield Shape([ONE, *powers, atom, atom + geometric], learned=len(roots))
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
    roots = [root for line in lines for root in characteristic_roots(line)[0]]
    roots = _distinct([*roots, mpq(2), mpq(1, 2)])
    for base in roots:
        for form in forms:
            yield from _sums([power(base, form)], learned=1)
        yield Shape([ONE, *(power(base, form) for form in forms)], learned=1)
    for first, other in permutations(roots, 2):
        atoms = [power(first, n), power(other, k)]
        yield Shape([ONE, *atoms, atoms[0] + atoms[1]], learned=2)
    for base in _distinct([*(base for line in lines for base in denominator_bases(line)), *roots]):
        for below in (n, k, n + k):
            for above in forms:
                yield Shape(
                    [ONE, *(power(base, form) for form in {above: 0, below: 0})], [ONE, power(base, below)], 1
                )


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


def _products(series: Series) -> Iterator[Shape]:
    for atom in product_atoms(series):
        yield from _sums([atom], learned=len(atom))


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
