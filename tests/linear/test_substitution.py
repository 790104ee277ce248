"""Solving on a system's own arrays: its arithmetics, its orders, and values too tiny for a double."""

import random
import subprocess
import sys
from array import array
from fractions import Fraction

import numba
import pytest
from gmpy2 import mpq

from exactprob import Chain
from exactprob.base import limits
from exactprob.linear.compiled_arithmetics import CompiledRounding, floating_bounds
from exactprob.linear.kernels import rounded
from exactprob.linear.short_domains import Bounds, Residues
from exactprob.linear.substitution import Rounding, substituted
from exactprob.model.columns import Column
from exactprob.model.masks import everything
from tests.oracles import chains as oracle
from tests.random_chains import random_row, system_of

PRIME = 998244353
SHAPES = {
    "no cycle": lambda at, rng: [at, at + 1, at + rng.randint(2, 9)],
    "a cycle": lambda at, _: [(at + 1) % 30],
    "small cycles": lambda at, _: [at // 3 * 3 + (at + 1) % 3, at + 3],
    "restarts": lambda at, _: [0, at, at + 1],
    "a band": lambda at, _: [at + 2, at - 2, at + 1, at - 1],
    "a tangle": lambda _, rng: rng.sample(range(30), 3),
}


@pytest.fixture(params=[False, True], ids=["plain", "compiled"])
def either_way(request, force):
    force(kernels=request.param)


def random_rows(shape, rng, size=30):
    heaviest = rng.choice((3, 1000, 10**25))
    rows = [random_row(rng, [*SHAPES[shape](at, rng), -1], heaviest) for at in range(size)]
    return [{to: chance for to, chance in row.items() if 0 <= to < size} for row in rows]


def solution(rows, gains):
    matrix = [[Fraction(at == to) - row.get(to, 0) for to in range(len(rows))] for at, row in enumerate(rows)]
    return oracle.gauss(matrix, list(gains))


def amounts_of(numbers):
    return Column.of(len(numbers), dict(enumerate(map(mpq, numbers))))


def exact(arithmetic, numbers, place):
    mantissa, power = arithmetic.read(numbers, place)
    return mantissa * mpq(2) ** power


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_with_gains_of_both_signs_and_a_second_solve_on_the_first(shape):
    rng = random.Random(shape)
    rows = random_rows(shape, rng)
    gains, factors = ([Fraction(rng.randint(-9, 9), 7) for _ in rows] for _ in range(2))
    first = solution(rows, gains)
    second = solution(rows, [a * x + b for a, x, b in zip(factors, first, gains, strict=True)])
    system, each = system_of(rows), everything(len(rows))
    for domain in (Bounds(90), Bounds(200), Bounds(600), Residues(PRIME), Residues(2**63 - 25)):
        values = domain.solve(system, amounts_of(gains), each)
        mixed = domain.combination([(amounts_of(factors), values), (amounts_of(gains), None)])
        for found, expected in ((values, first), (domain.solve(system, mixed, each), second)):
            for state, value in enumerate(expected):
                if isinstance(domain, Bounds):
                    assert found[state].low <= value <= found[state].high
                    assert found[state].high - found[state].low < mpq(1, 2**domain.bits)
                else:
                    assert int(found[state]) == oracle.residue(value, domain.prime)


@pytest.mark.parametrize("shape", SHAPES)
def test_whole_solutions_in_arrays(shape):
    rng = random.Random(shape)
    rows = random_rows(shape, rng)
    gains = [Fraction(rng.randint(-3, 9), 10**400) for _ in rows]
    system, amounts, expected = system_of(rows), amounts_of(gains), solution(rows, gains)
    assert Residues(PRIME).solve_all(system, amounts).tolist() == [oracle.residue(x, PRIME) for x in expected]
    for value, error, exponent, true in zip(*floating_bounds(system, amounts), expected, strict=True):
        assert abs(Fraction(value) - true / Fraction(2) ** int(exponent)) <= error < 2**-45


@pytest.mark.parametrize("kind", [Rounding, CompiledRounding])
@pytest.mark.parametrize("seed", range(3))
def test_single_operations_round_the_right_way(kind, seed):
    """x = a + b y and y = c / (1 - s), with numbers that sit on and beside powers of 2."""
    rng = random.Random(seed)

    def number():
        edge = mpq(2 ** rng.randint(1, 61) + rng.randint(-1, 1), 2 ** rng.choice((62, 62, 130, 3000)))
        return rng.choice((edge, edge, mpq(rng.randint(1, 999), 1000), 1 - mpq(1, rng.randint(2, 2**61))))

    for _ in range(150):
        a, b, c, s = (number() for _ in range(4))
        system, ways = system_of([{1: b}, {1: s}]), (kind(126, False), kind(126, True))
        parts = substituted(system, amounts_of([a, c]), everything(2), ways)
        for state, value in enumerate((a + b * c / (1 - s), c / (1 - s))):
            low, high = (exact(way, parts[way, 1], state) for way in ways)
            assert low <= value <= high <= low * (1 + mpq(1, 2**118) / (1 - s))


@pytest.mark.parametrize("kind", [Rounding, CompiledRounding])
@pytest.mark.parametrize(
    "rows", [[{0: 1 - mpq(1, 2**200)}], [{1: 1 - mpq(1, 2**200)}, {0: 1 - mpq(1, 2**200)}]]
)
def test_a_return_whose_chance_rounds_up_to_one_gives_no_bound(kind, rows):
    each = everything(len(rows))
    with pytest.raises(ZeroDivisionError):
        substituted(system_of(rows), Column.on(each), each, [kind(126, True)])


@pytest.mark.parametrize("bits", [126, 190])
def test_a_product_and_sum_loses_less_than_the_bound_on_a_walk_allows(bits):
    """Mantissas just over a power of 2 lose most, and those of all ones carry."""
    rng, down, count = random.Random(bits), CompiledRounding(bits, False), 2000

    def numbers():
        least = 2 ** (bits - 1)
        mantissas = (least + rng.choice((1, least - 1, rng.randrange(least))) for _ in range(count))
        return [mpq(each, 2 ** (bits + rng.choice((0, 0, 1, 2, 70, 300)))) for each in mantissas]

    a, b, c = numbers(), numbers(), numbers()
    left, right, sums = map(down.converted, (a, b, c))
    down.kernels.add_products(everything(count), array("i", range(count)), left, right, 1, sums, down.setting)
    for at in range(count):
        assert 0 <= 1 - exact(down, sums, at) / (a[at] * b[at] + c[at]) < mpq(16, 2**bits)


def test_an_inverse_is_checked_and_not_taken_from_its_guess():
    @numba.njit
    def invert(numbers, up):
        rounded.store(
            numbers, 1, rounded.proved_inverse(rounded.load(numbers, 1), rounded.load(numbers, 2), up)
        )

    for guess, is_usable in ((mpq(1, 4), True), (mpq(1, 100), False), (mpq(1, 2), False)):
        found = []
        for way in (CompiledRounding(126, False), CompiledRounding(126, True)):
            numbers = way.embedded([mpq(0), mpq(3), guess], 1)
            invert(numbers, way.up)
            found.append(exact(way, numbers, 1))
        assert 0 < found[0] < mpq(1, 3) < found[1] if is_usable else found == [0, 0]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("moves", "is_narrow"), [((2, -2, 1, -1), True), ((1, -1, 60, -60), False)])
def test_a_long_band_is_substituted_and_a_grid_is_not(moves, is_narrow):
    size = 3_600
    rows = [{at + by: Fraction(1, 5) for by in moves if 0 <= at + by < size} for at in range(size)]
    # Each state gains what it loses, so every value is 1.
    gains = amounts_of([1 - sum(row.values()) for row in rows])
    found = Residues(PRIME).solve(system_of(rows), gains, everything(size))
    assert bool(found.parts) == is_narrow
    assert {int(found[at]) for at in range(size)} == {1}


@pytest.mark.usefixtures("either_way")
def test_a_condition_far_below_the_smallest_double_needs_no_more_bits(monkeypatch):
    """Given the top, the ruin's bias is reversed: each step then gains 4/5 on average."""
    monkeypatch.setattr(limits, "MAX_FRACTION_DIGITS", 10)
    monkeypatch.setattr(limits, "MAX_BOUND_BITS", 0)
    chain = Chain(1000, lambda at: {at + 1: "1/10", at - 1: "9/10"} if 0 < at < 3000 else None)
    assert chain.given(3000).expected_steps(digits=6) == "2500.000000"
    assert chain.probability(3000, digits=6) == "0.000000"


def test_a_walk_under_a_tiny_condition_gets_the_bits_that_it_needs(monkeypatch, force):
    force("bounds")
    monkeypatch.setattr("exactprob.linear.ladder.exactly", lambda *_: pytest.fail("needed the fractions"))
    chain = Chain(100, lambda at: {at + 1: "1/10", at - 1: "9/10"} if 0 < at < 250 else None)
    spread = chain.given(250).after(2, digits=4)
    assert {state: text for state, text in spread.items() if float(text)} == {
        98: "0.0100",
        100: "0.1800",
        102: "0.8100",
    }


def test_a_few_thousand_states_load_no_large_library():
    program = """
import sys, exactprob
line = exactprob.Chain(0, lambda at: {at: "1/2", at + 1: "1/4", at + 2: "1/4"} if at < 2900 else None)
print(line.expected_steps(digits=2), line.probability({2900, 2901}, mod=7))
print(*{"numba", "scipy"} & set(sys.modules))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    # By Wald's identity, the steps are the mean sum 2900 + 1/3 over the mean step of 3/4.
    assert printed.stdout.split() == ["3867.11", "1"]
