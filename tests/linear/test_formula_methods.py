"""Lumping and interpolation against plain elimination and the oracle, and the limits on formulas."""

import json
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
from gmpy2 import mpq

from benchmarks.formulas import CHANCES, grid, with_symbols
from exactprob import Chain, LimitError, read_chain
from exactprob.base import limits
from exactprob.base.tuning import forcing
from exactprob.linear import interpolation, lumping
from exactprob.linear.interpolation import Cramer
from exactprob.numbers.formulas import simplest
from exactprob.numbers.parsing import parse_exact
from tests.oracles import chains as oracle

PLAIN = {"formula_lumping": False}
LUMPING = {"formula_lumping": True}
INTERPOLATION = {"interpolation": True}
POINT = {"p": mpq(2, 7), "q": mpq(3, 11), "r": mpq(5, 13)}
SHARES = [
    ["p", "1/3", "p^2", "1/(2 + p)"],
    ["p", "q", "p*q", "p/(p + q)", "1/2"],
    ["p", "q", "r", f"q/{10**20 + 39}"],
]
FIRST_PRIME = 2**26 - 5


def at(formula, point=POINT):
    return formula.xreplace({sympy.Symbol(name): sympy.Rational(str(value)) for name, value in point.items()})


def calls_of(monkeypatch, owner, name):
    results, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: results.append(original(*given)) or results[-1])
    return results


def random_table(rng, shares):
    """Two rings with chords, the first leading to the second. Each state has a bisimilar twin."""
    table = {"start": [((0, 0), "1/3"), ((0, 1), "2/3")]}
    for state in range(6):
        ring, first, second = state // 3 * 3, rng.choice(shares), rng.choice(["1/2", "2/5"])
        targets = ring + (state + 1) % 3, rng.randrange(ring, 6), [4, "win", "lose"][state % 3]
        chances = first, f"(1 - {first})*{second}", f"(1 - {first})*(1 - {second})"
        flips = rng.choices((0, 1), k=3)
        for twin in range(2):
            pairs = zip(targets, flips, strict=True)
            moves = [each if isinstance(each, str) else (each, twin ^ flip) for each, flip in pairs]
            table[state, twin] = list(zip(moves, chances, strict=True))
    return table


def answers(table):
    chain = Chain("start", table.get)
    return [
        chain.probability("win"),
        chain.from_states().probability("win"),
        chain.expected_visits(),
        chain.given("win").expected_steps(),
        chain.expected_reward({(0, 0): "1/(1 + s)", (5, 0): "-p^3", (5, 1): "-p^3"}),
    ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_each_method_equals_plain_elimination(seed, monkeypatch):
    table = random_table(random.Random(seed), SHARES[seed % 3])
    monkeypatch.setattr("exactprob.numbers.sympy_bridge.as_sympy", lambda value: value)
    lumped, interpolated = calls_of(monkeypatch, lumping, "lumped"), calls_of(monkeypatch, Cramer, "solve")
    found = []
    for settings in (PLAIN, LUMPING, INTERPOLATION, LUMPING | INTERPOLATION):
        assert bool(interpolated) == (len(found) == 3)
        with forcing(**settings):
            found.append(answers(table))
    assert any(lumped)
    assert all(interpolated)
    assert found[1:] == found[:1] * 3


@pytest.mark.parametrize("seed", range(3))
def test_interpolated_formulas_agree_with_the_oracle_at_a_point(seed, force):
    force(**LUMPING, **INTERPOLATION)
    table = random_table(random.Random(seed), SHARES[seed])
    numbers = {state: {} for state in table}
    for state, moves in table.items():
        for target, chance in moves:
            numbers[state][target] = numbers[state].get(target, 0) + Fraction(str(parse_exact(chance, POINT)))
    chain = Chain("start", table.get)
    assert at(chain.probability("win")) == oracle.probability(numbers, "start", {"win"})
    assert at(chain.expected_steps()) == oracle.mean_and_variance(numbers, "start", {"win", "lose"})[0]


def by_cramer(a, b, c, d, e, f):
    """Interpolation on a x + b y = e and c x + d y = f, and what Cramer's rule says."""
    a, b, c, d, e, f = map(parse_exact, (a, b, c, d, e, f))
    matrix = [{0: a, 1: b}, {0: c, 1: d}]
    found = Cramer(matrix, [e, f], [0, 1], 2).solve()
    determinant = a * d - b * c
    return found, {0: simplest((e * d - b * f) / determinant), 1: simplest((a * f - e * c) / determinant)}


@pytest.mark.parametrize(
    "system",
    [
        pytest.param(("p^3 + 1", "1", "1", "p^2", "1", "0"), id="the determinant has the full degree"),
        pytest.param(("p", "1", "1", "p", "p^9", "q"), id="the right side has the higher degree"),
        pytest.param(("p*q", "1", "p", "p^2 + q^2", "1", "q"), id="the total degree binds"),
        pytest.param(("p", "1", "1", "2", "10^40*p", "1"), id="the right side has the longer coefficient"),
        pytest.param(("6000*p", "1", "1", "6000", "1", "0"), id="one prime would give the wrong sign"),
        pytest.param(("3", "1", "1", "2", "1/5", "1"), id="no symbol"),
    ],
)
def test_systems_that_reach_the_bounds(system):
    found, expected = by_cramer(*system)
    assert found == expected


@pytest.mark.parametrize(
    "system",
    [
        pytest.param((f"{FIRST_PRIME}*p", "1", "1", "p", "1", "2"), id="the prime divides a pivot"),
        pytest.param(("p", "1", f"p + {FIRST_PRIME}", "1", "1", "2"), id="the prime divides the determinant"),
        pytest.param(("p - 2", "1", "1", "p", "1", "2"), id="a pivot vanishes at one point"),
        pytest.param(("p + 1", "3", "1", "p - 1", "1", "2"), id="the determinant vanishes at one point"),
    ],
)
def test_an_unlucky_prime_is_left_out(system, monkeypatch):
    offsets = interpolation._offsets
    monkeypatch.setattr(
        interpolation, "_offsets", lambda prime, count: [1] if prime == FIRST_PRIME else offsets(prime, count)
    )
    images = calls_of(monkeypatch, interpolation._ModularCramer, "coefficients")
    found, expected = by_cramer(*system)
    assert found == expected
    assert images[0] is None


def test_a_prime_that_divides_the_leading_coefficient_serves():
    found, expected = by_cramer(f"{FIRST_PRIME}*p + 1", "1", "1", "p + 3", "1", "2")
    assert found == expected


def test_elimination_takes_over_if_no_prime_serves(monkeypatch, force):
    expected = grid(3, 1).probability("target")
    force(**INTERPOLATION)
    monkeypatch.setattr(interpolation._ModularCramer, "coefficients", lambda *_: None)
    assert grid(3, 1).probability("target") == expected


def test_the_kernels_are_exact_at_the_largest_residues():
    from exactprob.linear.kernels.residues import LANES, monomials_at

    points = [FIRST_PRIME - 1 - 987 * lane for lane in range(LANES // 2)]
    points += [FIRST_PRIME // 2 - lane for lane in range(LANES // 2)]
    prime = int(sympy.prevprime(2**interpolation._PRIME_BITS))
    powers = monomials_at(np.array([points], float), np.array([[99]], np.int32), float(prime))
    assert [int(power) % prime for power in powers[0]] == [pow(point, 99, prime) for point in points]


def test_a_grid_is_interpolated(monkeypatch):
    interpolated = calls_of(monkeypatch, Cramer, "solve")
    chance = at(grid(12, 1).probability("target"), {"p": "1/3"})
    assert oracle.rounded(Fraction(chance.p, chance.q), 10) == "0.8120756518"
    assert len(interpolated) == 1


@pytest.mark.parametrize("file", CHANCES)
def test_published_fractions_of_model_checkers_chains(file, benchmark_files, tmp_path):
    folder, path = benchmark_files("qvbs"), tmp_path / "chain.drn"
    path.write_text(with_symbols(folder / file), encoding="utf-8")
    instances = json.loads((folder / "index.json").read_text(encoding="utf-8"))["instances"]
    formula = read_chain(path).probability("target")
    assert formula.free_symbols == set(sympy.symbols("p q"))
    value = at(formula, dict(zip("pq", CHANCES[file], strict=True)))
    assert str(value) == next(each["published"] for each in instances if each["file"] == file)


@pytest.mark.parametrize("share", ["p/2", "p/(1 + {})"], ids=["equal leaves", "unequal leaves"])
def test_a_hub_has_a_short_answer(share):
    table = {"hub": dict.fromkeys(range(1, 201), "1/200")}
    for leaf in range(1, 201):
        back = share.format(leaf)
        rest = f"(1 - {back} - q/2)"
        table[leaf] = {"hub": back, leaf: "q/2", "win": f"{rest}*4/5", "lose": f"{rest}/5"}
    assert Chain("hub", table.get).probability("win") == sympy.Rational(4, 5)


def streak(length, chance, after_a_miss="lose"):
    rows = {state: {state + 1: chance, after_a_miss: f"1 - ({chance})"} for state in range(length)}
    return Chain(0, rows.get)


def test_a_short_formula_of_high_degree():
    p = sympy.Symbol("p")
    assert streak(3000, "p").probability(3000) == p**3000
    assert at(streak(2000, "p", 0).expected_steps(), {"p": "1/2"}) == 2**2001 - 2
    assert streak(5, "p").probability(5, within=10**4) == p**5


@pytest.mark.parametrize("after_a_miss", ["lose", 0], ids=["a line", "a cycle"])
def test_the_real_size_is_watched(after_a_miss, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FORMULA_DIGITS", 3000)
    assert streak(50, "1 - p", after_a_miss).expected_steps()
    with pytest.raises(
        LimitError, match=r"degree (299|300) .* over the limit of 3,000; give its symbols values"
    ):
        streak(300, "1 - p", after_a_miss).expected_steps()


@pytest.mark.parametrize(("side", "symbols"), [(80, 1), (20, 2)])
def test_a_large_grid_is_refused(side, symbols):
    with pytest.raises(LimitError, match="the formula may have degree"):
        grid(side, symbols).probability("target")


def test_only_the_formulas_that_are_still_needed_count_in_all(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOTAL_DIGITS", 5_000)
    chain = streak(1000, "p")
    assert chain.probability(1000) == sympy.Symbol("p") ** 1000
    with pytest.raises(LimitError, match=r"the formulas need about .* digits in all"):
        chain.from_states().probability(1000)
