"""Each false claim here has a certificate that meets every condition but one."""

from fractions import Fraction

import pytest
import sympy
from sympy import Piecewise, Rational, Sum, factorial, harmonic

from exactprob import Between, Chain
from exactprob.proofs import search
from exactprob.proofs.algebra import Cases, NoProofError, variable
from exactprob.proofs.checker import OVER, PLAYING, Part, check
from exactprob.rules import ir
from tests.proofs.random_families import N, play_of, tried

X, Y, J = variable("x", 0), variable("x", 1), sympy.Symbol("j", integer=True)
NUMBER, ONE = ir.encode(0)[0], sympy.S.One


def checked(family, value, formula=None, bounds=(X, N - 1 - X), rank=(-X,), weight=ONE, over=None):
    certificate = {(NUMBER, PLAYING): Part([*bounds], [weight, sympy.S(value)], rank)}
    certificate |= {(NUMBER, OVER): Part(over)} if over else {}
    return check(
        play_of(family, 1), certificate, sympy.S(value).subs(X, 0) if formula is None else sympy.S(formula)
    )


def game(n, far=lambda x: {x + 1: 1}, end=lambda n, x: None):
    """A step up each turn, but for square 1000."""
    return Chain(0, lambda x: end(n, x) if x >= n or x < 0 else far(x) if x == 1000 else {x + 1: 1})


def steps(n):
    return game(n).expected_steps()


def ends(far):
    return lambda n: game(n, far).probability(lambda x: x >= n or x < 0)


def drifting(n):
    return Chain(1, lambda x: {x + 1: "2/3", x - 1: "1/3"} if x else None).probability(0)


def stuck(n):
    return game(n, lambda x: {x: 1}).expected_steps()


FORGED = {
    "the start is outside": ("may leave", lambda: checked(steps, N - X, bounds=(X - 1, N - 1 - X))),
    "a move leads outside": ("may leave", lambda: checked(stuck, N - X, bounds=(X, -X))),
    "no part": ("may leave", lambda: check(play_of(steps, 1), {}, N)),
    "a negative chance": ("negative", lambda: checked(ends(lambda x: {x + 1: 2, -1: -1}), 1)),
    "chances short of 1": (
        "add up",
        lambda: checked(lambda n: game(n, lambda x: {x + 1: "1/2"}).expected_reward(0), 0),
    ),
    "a repeated key": ("add up", lambda: checked(ends(lambda x: {x + 1: "1/2", -1: "1/2", 1001: 0}), 1)),
    "an empty Between": ("empty", lambda: checked(ends(lambda x: {Between(x + 1, x - 1): 1}), 1)),
    "a divisor in the rules": (
        "raise an error",
        lambda: checked(ends(lambda x: {x + 1: Fraction(x - 1000, x - 1000)}), 1),
    ),
    "a divisor in the values": (
        "divisor",
        lambda: checked(steps, (N - X) * (X**2 - 81) / (X - 9) / (X + 9), N),
    ),
    "a divisor in the claim": ("divisor", lambda: checked(steps, N - X, (N**2 - 1000 * N) / (N - 1000))),
    "a factorial with no value": (
        "no value",
        lambda: checked(
            steps, N - X, N * (factorial(10 - N) - (9 - N) * factorial(9 - N)) / factorial(9 - N)
        ),
    ),
    "a sum with a pole": (
        "divisor",
        lambda: checked(steps, N - X, N + Sum(1 / (J - 9), (J, 1, N)) - Sum(1 / (Y - 9), (Y, 1, N))),
    ),
    "a wrong equation": ("equation", lambda: checked(steps, N - 2 * X)),
    "a wrong start": ("start", lambda: checked(steps, N - X, N + Piecewise((1, N > 1000), (0, True)))),
    "endless states": ("finitely", lambda: checked(drifting, 1, bounds=(X - 1,), rank=(X,))),
    "a pocket": ("to end", lambda: checked(ends(lambda x: {999: 1}), 1)),
    "a rank of the wrong sign": ("to end", lambda: checked(steps, N - X, rank=(X,))),
    "a stray field": ("malformed", lambda: checked(steps, N - X, rank=(-X - Y,))),
    "a stray symbol": ("no meaning", lambda: checked(steps, N - X + Y, N)),
    "a loop is an ending": ("equation", lambda: checked(stuck, N - X, over=[X])),
    "a fault past the target": (
        "add up",
        lambda: checked(
            lambda n: game(n + 1, lambda x: {x + 1: 1}, lambda n, x: {x: 2}).probability(n), 1, over=[X]
        ),
    ),
    "a reward on an ending": (
        "loop may have a reward",
        lambda: checked(
            lambda n: game(n, end=lambda n, x: {x: 1}).expected_reward(lambda x: int(x < n or n > 1000)),
            N - X,
            over=[X],
        ),
    ),
    "a payoff for no ending": (
        "no ending",
        lambda: checked(lambda n: game(n).expected_payoff({n: 1, 1000 if n > 1000 else n: 1}), 1),
    ),
    "an ending short of the target": (
        "infinite",
        lambda: checked(lambda n: game(n).expected_steps(lambda x: x == n <= 1000), N - X),
    ),
    "a stop before the condition": (
        "before its condition",
        lambda: checked(lambda n: game(n + 1).given(n + 1).probability(n), 0, over=[X]),
    ),
    "an empty condition": (
        "no chance",
        lambda: checked(lambda n: game(n).given(lambda x: x < 0).expected_steps(), 0, weight=sympy.S.Zero),
    ),
    "a negative limit": (
        "negative",
        lambda: checked(lambda n: game(n).probability(0, within=9 - n), 1, over=[X]),
    ),
    "a question that is not asked": (
        "not be asked",
        lambda: checked(lambda n: steps(n) if n < 1000 else n, N - X),
    ),
}


def test_a_right_certificate_passes():
    assert checked(steps, N - X)


@pytest.mark.parametrize("name", FORGED)
def test_a_forged_one_does_not(name):
    reason, run = FORGED[name]
    with pytest.raises(NoProofError, match=reason):
        run()


def test_a_guessed_sum_is_checked():
    for guess, is_right in ((search.guess_sum, True), (lambda cases, term, j: j**2 / 2, False)):
        cases = Cases([N], guess)

        def total(cases=cases):
            ((span, index),) = cases.ranges(1, N, lambda j: j)
            return cases.vanishes(cases.total(index, span) - N * (N + 1) / 2)

        if is_right:
            assert [each for _, each in cases.each(total, N - 2)] == [True]
        else:
            with pytest.raises(NoProofError, match="sum over a range"):
                cases.each(total, N - 2)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (harmonic(N + 1), harmonic(N) + 1 / (N + 1)),
        (sympy.binomial(2 * N, N) * (4 * N + 2) / (N + 1), sympy.binomial(2 * N + 2, N + 1)),
        (sympy.fibonacci(N + 3), 2 * sympy.fibonacci(N + 1) + sympy.fibonacci(N)),
        (Rational(-4, 3) ** N * 3 ** (N + 1), 3 * (-2) ** N * 2**N),
        (sympy.floor(N / 2) + sympy.floor((N + 1) / 2), N),
        (Sum(N * 2**J / J, (J, 1, N + 1)), N * Sum(2**J / J, (J, 1, N)) + N * 2 ** (N + 1) / (N + 1)),
    ],
)
def test_identities(left, right):
    cases = Cases([N], None)

    def holds(e):
        return all(each for _, each in cases.each(lambda: cases.vanishes(cases.value(e, {N: N})), N - 1))

    assert holds(left - right)
    assert not holds(left - right.subs(N, N + 1))
    assert not holds(left - (-1) ** N * right)


@pytest.mark.slow
def test_random_families():
    assert {"proved", "refused"} <= set(map(tried, range(40, 80)))
