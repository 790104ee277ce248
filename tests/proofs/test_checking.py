"""Each check between a suggestion and a guess is fed a wrong suggestion."""

import math
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq

from exactprob import guess_formula
from exactprob.proofs import guess as guessing
from exactprob.proofs.fitting import Writer
from exactprob.proofs.guess import Candidate, first_agreeing
from exactprob.proofs.series import PRIME

N, K = sympy.symbols("n k", integer=True)
A = sympy.Function("a")


@pytest.fixture
def only_rational(monkeypatch):
    """Where nothing may be found, spare the time of the other shapes."""
    groups = guessing.shape_groups
    monkeypatch.setattr(guessing, "shape_groups", lambda series: [next(groups(series))])


def is_nothing(guess):
    return guess.formula is None and guess.recurrence is None


def tribonacci(n):
    a, b, c = 1, 1, 2
    for _ in range(n):
        a, b, c = b, c, a + b + c
    return a


@pytest.mark.usefixtures("only_rational")
@pytest.mark.parametrize("size", [64, 100])
@pytest.mark.parametrize("values", [lambda n: n * n, tribonacci])
def test_far_values_count(values, size):
    assert not is_nothing(guess_formula(values))
    assert is_nothing(guess_formula(lambda n: values(n) + (n == size)))


@pytest.mark.usefixtures("only_rational")
def test_equal_residues_are_not_enough():
    assert is_nothing(guess_formula([n + PRIME * (n == 30) for n in range(1, 31)]))
    assert guess_formula([n + PRIME * (n == 3) for n in range(1, 31)]).holds_from == 4


def test_a_formula_in_a_chance_is_checked_for_every_chance():
    """The search gives the chance this very value, at which the last term vanishes."""
    p = sympy.Symbol("p")
    assert is_nothing(guess_formula([n * p + (p - 1_000_003) * int(n == 12) for n in range(1, 13)]))


@pytest.mark.usefixtures("only_rational")
def test_each_case_has_a_far_value():
    """The usual far sizes are even, where all these values are 0."""
    assert guess_formula(lambda n: n % 2 * n).formula.subs(N, 201) == 201
    assert is_nothing(guess_formula(lambda n: n % 2 * min(n, 61)))


@pytest.mark.usefixtures("only_rational")
def test_the_sympy_expression_is_what_is_checked(monkeypatch):
    formula, recurrence = Writer.formula, Writer.recurrence
    monkeypatch.setattr(Writer, "formula", lambda *given: formula(*given) + 1)
    monkeypatch.setattr(Writer, "recurrence", lambda *given: sympy.Eq(recurrence(*given).lhs, 2 * A(N)))
    assert is_nothing(guess_formula(list(range(20))))


@pytest.mark.parametrize(
    ("values", "unknowns"), [(lambda n: 7, 1), (lambda n: 3 * n + 1, 2), (lambda n: n * n + n + 41, 3)]
)
def test_six_values_to_spare(values, unknowns):
    def guessed(count):
        return guess_formula([-5, 900, *(values(n) for n in range(3, 3 + count))])

    assert guessed(unknowns + 6).holds_from == 3
    assert is_nothing(guessed(unknowns + 5))


def test_a_recurrence_counts_its_first_values_as_unknown():
    """Three first values, three coefficients, and the constant that turns out to be 0."""
    assert guess_formula(list(map(tribonacci, range(13)))).recurrence is not None
    assert is_nothing(guess_formula(list(map(tribonacci, range(12)))))


@pytest.mark.slow
def test_the_few_steps_of_a_staircase_give_no_recurrence():
    assert is_nothing(guess_formula(lambda n: 1 + sum(n >= step for step in (3, 7, 21, 57, 157))))


def test_six_pairs_to_spare():
    values = {(n, k): mpq(n * k) for n in range(1, 4) for k in range(1, 5)}
    assert first_agreeing(Candidate(N * K, 6), (N, K), values)
    assert not first_agreeing(Candidate(N * K, 7), (N, K), values)


@pytest.mark.usefixtures("only_rational")
def test_the_last_of_many_pieces_is_no_guess():
    assert is_nothing(guess_formula(lambda n: (n - 1) // 50))


def test_a_recurrence_may_not_jump_where_it_divides_by_zero():
    values = {(n,): mpq(n // 11) for n in range(1, 16)}
    jumping = Candidate(sympy.Eq((N - 10) * A(N + 1), (N - 10) * A(N)), 3, is_recurrence=True)
    assert first_agreeing(jumping, (N,), values) is None


@pytest.mark.usefixtures("only_rational")
@pytest.mark.parametrize("wrong", [lambda n, k: n == k == 1, lambda n, k: n > 70])
def test_two_sizes_have_no_exceptions(wrong):
    guess = guess_formula(lambda n, k: n * k + wrong(n, k))
    assert is_nothing(guess)
    assert "but is wrong at n = " in str(guess)


@pytest.mark.usefixtures("only_rational")
def test_infinite_values():
    guess = guess_formula(lambda n: math.inf if n < 3 else Fraction(n, n + 1))
    assert (guess.formula, guess.holds_from, guess.values[2]) == (N / (N + 1), 3, math.inf)
    assert is_nothing(guess_formula(lambda n: sympy.oo if n == 100 else n))
    guess = guess_formula(lambda n, k: math.inf if n == k == 2 else n * k)
    assert guess.formula == N * K
    assert "not meant for the infinite values, at n = 2, k = 2" in " ".join(str(guess).split())
    assert is_nothing(guess_formula(lambda n, k: math.inf if n > 30 else n * k))
