"""`prove_formula`, on textbook claims and on claims that are true of the small games only."""

import os
import subprocess
import sys
import time

import pytest
import sympy
from gmpy2 import mpq
from sympy import Rational, Sum, factorial, fibonacci, harmonic

from exactprob import Between, Chain, Dice, Game, InputError, Max, latex, prove_formula, report, weighted

N, K, J, P = sympy.symbols("n k j p")
DUEL = 1 / N + (N - 1) / N * ((N - 2) / (N - 1)) ** N


def walk(n, up="1/2", down="1/2"):
    return lambda x: {x + 1: up, x - 1: down} if 0 < x < n else None


def streak(n):
    return Chain(0, lambda run: {run + 1: "1/2", 0: "1/2"} if run < n else None)


def coupons(n):
    return Chain(0, lambda have: weighted({have + 1: n - have, have: have}) if have < n else None)


def birthdays(n):
    return Chain(0, lambda x: None if x == "twice" else {x + 1: mpq(n - x, n), "twice": mpq(x, n)})


def duel(n):
    def step(state):
        if state in ("A", "B"):
            return None
        me, you, last = state
        return weighted(me if i > last else state if i == last else (you, me, i) for i in range(1, n + 1))

    return Chain.from_distribution({("B", "A", Between(1, n)): 1}, step).probability("A")


def no_pair(n):
    return Chain(0, lambda run: weighted([run + 1, 0]) if run < 2 else None).probability(2, within=n)


TRUE = {
    "heads": (lambda n: streak(n).expected_steps(), 2 ** (N + 1) - 2, 1),
    "coupons": (lambda n: coupons(n).variance_of_steps(), N**2 * harmonic(N, 2) - N * harmonic(N), 1),
    "given": (lambda n: Chain(1, walk(n)).given(n).expected_steps(), (N**2 - 1) / 3, 2),
    "parity": (lambda n: Chain(n // 2, walk(n)).expected_steps(), sympy.floor(N**2 / 4), 2),
    "payoff": (lambda n: Chain(1, walk(n)).expected_payoff({n: n * n, 0: -n}), 1, 2),
    "no repeat": (lambda n: birthdays(n).probability(n), factorial(N) / N**N, 1),
    "within": (no_pair, 1 - fibonacci(N + 2) / 2**N, 1),
    "after": (
        lambda n: 1 - Chain(0, lambda x: {0: "5/6", 1: "1/6"} if x == 0 else None).after(n)[1],
        Rational(5, 6) ** N,
        1,
    ),
    "duel": (duel, DUEL, 3),
    "dice": (lambda n: Dice(n).chain().probability("win"), DUEL, 2),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRUE)
def test_true_claims(name):
    family, formula, first = TRUE[name]
    proof = prove_formula(family, formula, first=first)
    assert (proof.verdict, proof.formula, proof.holds_from, proof.reason) == ("proved", formula, first, None)


def test_a_formula_is_found_and_shown():
    proof, n = prove_formula(lambda n: coupons(n).expected_steps()), sympy.Symbol("n", integer=True)
    assert proof.formula == n * harmonic(n)
    assert str(proof).startswith("Proved for every n >= 1: n*harmonic(n).\n")
    assert "V(x) = n*harmonic(n - x)" in repr(proof)
    assert all("H_{n}" in each for each in (proof._repr_latex_(), latex([report(proof, title="Coupons")])))


def test_two_sizes():
    def steps(n, k):
        return Chain(k, walk(n)).expected_steps()

    assert prove_formula(steps, K * (N - K), where=lambda n, k: k < n).verdict == "proved"
    assert prove_formula(steps, K * (N - K)).counterexample == (1, 2)


@pytest.mark.slow
def test_a_symbolic_chance():
    ratio = (1 - P) / P
    proof = prove_formula(
        lambda n: Chain(1, walk(n, "p", "1 - p")).probability(n), (1 - ratio) / (1 - ratio**N), first=2
    )
    assert "where p > 0, p < 1, p != 1/2:" in str(proof)


def test_a_hint_is_used_and_not_trusted():
    def hint(n, x):
        return factorial(n - x) * n**x * Sum(1 / factorial(n - J) / n**J, (J, x, n))

    assert prove_formula(lambda n: birthdays(n).expected_steps(), hint(N, 0), hint=hint).verdict == "proved"
    capped = prove_formula(
        lambda n: streak(min(n, 30)).expected_steps(),
        2 ** (N + 1) - 2,
        hint=lambda n, x: 2 ** (n + 1) - 2 ** (x + 1),
    )
    assert (capped.verdict, capped.counterexample > 30) == ("false", True)


def test_a_game_in_error_is_a_counterexample():
    proof = prove_formula(lambda n: Dice(n).chain().probability("win"), DUEL)
    assert (proof.verdict, proof.counterexample) == ("false", 1)
    assert "at least 2 sides" in " ".join(str(proof).split())


def two_chains(n):
    Chain(0, lambda x: {x + 1: 2} if x == 0 and n > 5000 else None)
    return streak(n).expected_steps()


@pytest.mark.parametrize(
    ("family", "reason"),
    [
        (lambda n: Game(n, lambda x: Max({"go": {0: 1}}) if x else None).solve(0).value(), "with choices"),
        (lambda n: streak(int(n / 1)).expected_steps(), "`n / 1` at line"),
        (two_chains, "second chain"),
        (lambda n: streak(n).expected_steps(mod=7), "value of mod"),
        (lambda n: Chain(0, lambda x: {x + 1: 1, True: 0} if x < n else None).expected_steps(), "now a bool"),
        (lambda n: n, "asks no Chain"),
        (lambda n: streak(n).probability(-1), "never reached"),
    ],
)
def test_unknown(family, reason):
    proof = prove_formula(family)
    assert (proof.verdict, proof.formula) == ("unknown", None)
    assert reason in proof.reason


def test_seconds():
    def slow(n):
        while True:
            time.sleep(0.01)

    assert prove_formula(slow, N, seconds=0.2).verdict == "unknown"
    assert "was spent" in prove_formula(duel, first=3, seconds=0.1).reason


@pytest.mark.parametrize("options", [{"formula": N / 2.0}, {"seconds": 0}, {"hint": 3}, {"where": lambda: 1}])
def test_bad_arguments(options):
    with pytest.raises(InputError):
        prove_formula(streak, **options)


def test_z3_is_loaded_on_first_need():
    code = "import sys; from exactprob import Chain, Dice, guess_formula; sys.exit('z3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_ending_that_loops_takes_no_step_under_a_limit():
    def played(n):
        return Chain(0, lambda x: {x + (x < 30): 1}).expected_reward(1, within=n)

    assert played(31) == 30
    assert prove_formula(played, N, hint=lambda n, state: state[0]).verdict == "false"


@pytest.mark.slow
def test_a_formula_is_spelled_alike_in_every_run(root):
    script = """if True:
        from exactprob import Chain, prove_formula
        def streak(n):
            return Chain(0, lambda run: {run + 1: "p", 0: "1 - p"} if run < n else None).expected_steps()
        print(prove_formula(streak))"""
    seeded = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", script], cwd=root, env=e) for e in seeded)
    assert first.startswith(b"Proved")
    assert first == second
