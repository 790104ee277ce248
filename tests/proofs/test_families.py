"""Guesses against the textbooks' formulas, at sizes that the search never saw."""

import random
from fractions import Fraction
from math import comb, factorial

import pytest
import sympy
from sympy import Rational, binomial, harmonic

from benchmarks.families import ONE_SIZE, TRAPS, TWO_SIZES_OR_A_CHANCE, K, N, P, collector, fair, ruin, run_of
from exactprob import Chain, guess_formula, to_sympy

FAMILIES = ONE_SIZE | TWO_SIZES_OR_A_CHANCE


def at(formula, n, k=1):
    sizes = {N: sympy.Integer(n), K: sympy.Integer(k)}
    return sympy.sympify(formula).xreplace(sizes).xreplace({P: Rational(2, 7)})


def assert_same(guess, known):
    assert guess.recurrence is None
    for sizes in ((131, 17), (132, 18), (133, 20)):
        assert at(guess.formula, *sizes) == at(known, *sizes)


def up_to(known):
    return 16 if K in sympy.sympify(known).free_symbols else 24


@pytest.mark.parametrize(
    "name", [name for name, each in FAMILIES.items() if isinstance(each.known, sympy.Expr)]
)
def test_formulas(name):
    values, known, first, holds_from, where = FAMILIES[name]
    guess = guess_formula(values, first=first, up_to=up_to(known), where=where)
    assert_same(guess, known)
    assert guess.holds_from == (None if where else holds_from or first)


@pytest.mark.parametrize("name", [name for name, each in ONE_SIZE.items() if each.known == "recurrence"])
def test_recurrences(name):
    values = ONE_SIZE[name].values
    guess = guess_formula(values, up_to=30)
    assert (guess.formula, guess.holds_from) == (None, 1)
    equation = (guess.recurrence.lhs - guess.recurrence.rhs).subs(N, 50)
    assert equation.replace(sympy.Function("a"), lambda n: to_sympy(values(int(n)))) == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run of heads", "2**(n + 1) - 2"),
        ("coupons", "n*harmonic(n)"),
        ("dice duel", "((n - 2)/(n - 1))**n*(n - 1)/n + 1/n"),
        ("past n with a dn", "(1 + 1/n)**n"),
        ("all days differ", "factorial(n)/n**n"),
        ("no two heads", "fibonacci(n + 2)/2**n"),
        ("first passage", "binomial(2*n, n)/(2*4**n*(n + 1))"),
        ("across a cycle", "Piecewise((n**2/4, Eq(Mod(n, 2), 0)), ((n - 1)*(n + 1)/4, True))"),
        ("biased ruin", "(2**k - 1)/(2**n - 1)"),
        ("run of heads in p", "(-1 + p**(-n))/(1 - p)"),
    ],
)
def test_reads_as_in_a_textbook(name, text):
    family = FAMILIES[name]
    assert str(guess_formula(family.values, first=family.first, up_to=18, where=family.where).formula) == text


@pytest.mark.parametrize(
    "text",
    [
        "(2**n - 1)/factorial(n)",
        "(2**n - 1)*factorial(n)",
        "(2**n - n - 1)/factorial(n)",
        "(-2**(n + 1) + 3**n + 1)/factorial(n + 1)",
        "(6**(-n) + 5**(-n))*factorial(n)",
        "(2**n - 1)/factorial(2*n + 1)",
        "(2**n + 1)/factorial(n)**2",
        "(n**3 + n + 7)*factorial(n)",
        "n + (2**n - 1)/factorial(n)",
        "factorial(n)/(2**n - 1)",
        "(1 - p**n)/factorial(n)",
        "(2**n - 1)/factorial(k)",
    ],
)
def test_beside_a_factorial(text):
    known = sympy.sympify(text, {"n": N, "k": K, "p": P})
    values = (lambda n, k: known.subs({N: n, K: k})) if known.has(K) else lambda n: known.subs(N, n)
    assert str(guess_formula(values, first=0 if text.startswith("(") else 1, up_to=40).formula) == text


def occupied(boxes, balls):
    return fair((balls, 0), lambda x: x[0] and {(x[0] - 1, x[1]): x[1], (x[0] - 1, x[1] + 1): boxes - x[1]})


def place_after(steps):
    return fair(0, lambda x: abs(x) <= steps and [x - 1, x + 1]).after(steps)


def first_ace(cards, aces):
    return fair(
        cards, lambda left: left and {0: aces, left - 1: left - aces} if left > aces else left and [0]
    )


R = Rational(3, 2)
ODDS = (1 - P) / P
OTHER_KINDS = {
    "biased ruin's length": (
        lambda n: ruin(1, n + 1, "2/5").expected_steps(),
        5 - 5 * (N + 1) * (R - 1) / (R ** (N + 1) - 1),
    ),
    "the next toss, by Bayes": (
        lambda n: Fraction(9 * 2**n + 3 ** (n + 1), 18 * 2**n + 4 * 3**n),
        (9 + 3 * R**N) / (18 + 4 * R**N),
    ),
    "highest of n dice": (
        lambda n: sum(Fraction(face * (face**n - (face - 1) ** n), 6**n) for face in range(1, 7)),
        6 - sum(Rational(face, 6) ** N for face in range(1, 6)),
    ),
    "half of the coupons": (
        lambda n: collector(2 * n, n).expected_steps(),
        2 * N * (harmonic(2 * N) - harmonic(N)),
    ),
    "three equal counts": (
        lambda n: Fraction(comb(3 * n, n) * comb(2 * n, n), 27**n),
        sympy.factorial(3 * N) / sympy.factorial(N) ** 3 / 27**N,
    ),
    "back at the start": (
        lambda n: place_after(n).get(0, 0),
        (1 + (-1) ** N) / 2 * binomial(N, sympy.floor(N / 2)) / 2**N,
    ),
    "a third, rounded down": (lambda n: n // 3, sympy.floor(N / 3)),
    "even heads in p": (
        lambda n: Chain(0, lambda x: {1 - x: "p", x: "1 - p"}).after(n)[0],
        (1 + (1 - 2 * P) ** N) / 2,
    ),
    "variance of a run in p": (
        lambda n: run_of(n, "p").variance_of_steps(),
        (1 - (2 * N + 1) * (1 - P) * P**N - P ** (2 * N + 1)) / ((1 - P) * P**N) ** 2,
    ),
    "k of n coupons": (lambda n, k: collector(n, k).expected_steps(), N * (harmonic(N) - harmonic(N - K))),
    "occupied boxes": (lambda n, k: occupied(n, k).expected_payoff(max), N - N * (1 - 1 / N) ** K),
    "a shared birthday": (
        lambda n, k: occupied(n, k).probability(lambda x: x[0] == 0 and x[1] < k),
        1 - sympy.factorial(N) / sympy.factorial(N - K) / N**K,
    ),
    "first ace": (lambda n, k: first_ace(n, k).expected_steps(), (N + 1) / (K + 1)),
    "arcsine law": (
        lambda n, k: Fraction(comb(2 * k, k) * comb(2 * (n - k), n - k), 4**n),
        binomial(2 * K, K) * binomial(2 * (N - K), N - K) / 4**N,
    ),
    "a walk's place": (
        lambda n, k: place_after(n).get(k, 0),
        (1 + (-1) ** (N + K)) / 2 * binomial(N, sympy.floor((N + K) / 2)) / 2**N,
    ),
    "ruin from k in p": (lambda n, k: ruin(k, n, "p").probability(n), (1 - ODDS**K) / (1 - ODDS**N)),
}


@pytest.mark.parametrize("name", OTHER_KINDS)
@pytest.mark.slow
def test_other_kinds(name):
    values, known = OTHER_KINDS[name]
    options = {"where": lambda n, k: k < n, "up_to": 21} if K in known.free_symbols else {"up_to": 32}
    assert_same(guess_formula(values, **options), known)


@pytest.mark.parametrize("seed", range(12))
def test_random_formulas(seed):
    draw = random.Random(seed)
    base = Rational(draw.choice([2, 3, -2, 5, 7]), draw.choice([1, 3, 4, 11]))
    shifted = N + draw.randrange(3)
    atom = draw.choice(
        [base**shifted, harmonic(shifted), binomial(N + shifted, N) * base**N, 1 / sympy.factorial(shifted)]
    )
    known = atom * (draw.randint(1, 9) * N + 1) / (N + draw.randint(1, 3)) + draw.randint(-5, 5) * N
    exceptions = [1000] * draw.randrange(4)
    guess = guess_formula([*exceptions, *(at(known, n) for n in range(len(exceptions) + 1, 41))])
    assert_same(guess, known)
    assert guess.holds_from == len(exceptions) + 1


def test_sizes_in_steps():
    guess = guess_formula(lambda n: factorial(n // 2) * 3 ** (n // 2), where=lambda n: n % 2, up_to=41)
    assert at(guess.formula, 131) == factorial(65) * 3**65
    assert "n = 1 to 41 in steps of 2" in " ".join(str(guess).split())


def test_a_pattern_that_ends_gives_way_to_the_later_one():
    guess = guess_formula(TRAPS["capped run"])
    assert (guess.formula, guess.holds_from) == (2**31 - 2, 30)


@pytest.mark.parametrize(
    ("name", "broke"), [("past n with a d50", 51), ("snake at 40", 40), ("secretary", None)]
)
@pytest.mark.slow
def test_traps(name, broke):
    guess = guess_formula(TRAPS[name])
    assert (guess.formula, guess.recurrence, guess.holds_from) == (None, None, None)
    assert (f"wrong at n = {broke}:" in str(guess)) if broke else ("pattern" not in str(guess))
