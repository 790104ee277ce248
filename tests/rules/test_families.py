"""A whole family is read with its size as a symbol, and says at each size what the real one does."""

from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq

from exactprob import Between, Chain, weighted
from exactprob.rules import ir
from exactprob.rules.reader import Reader
from exactprob.rules.values import Foreign, Int, Method
from tests.rules.evaluator import UNREAD, Point, called, read


class Asked(Foreign):
    step: object
    question: str = ""


def hook(function, arguments, keywords):
    if function is Chain:
        return Asked(arguments[1])
    if type(function) is Method and type(function.owner) is Asked:
        return Asked(function.owner.step, function.name)
    return NotImplemented


def rules_of(family, state):
    def asked(n):
        return Chain(0, family(n)).expected_steps()

    reader = Reader(60, hook=hook)
    (case,) = reader.cases(asked, [Int(ir.param("n"))], lambda value, give: give(value))
    assert (case.guard, case.requires, case.value.question) == (1, 1, "expected_steps")
    return reader.rules(case.value.step, ir.encode(state)[0]), reader.partial


def coupons(n):
    return lambda have: {have: mpq(have, n), have + 1: f"{n - have}/{n}"} if have < n else None


def duel(n):
    return lambda last: weighted("win" if roll > last else ("on", roll) for roll in range(1, n + 1))


def boarding(n):
    def step(lost):
        seats = ["own", *range(lost + 1, n), "taken"]
        return {seat: mpq(1, len(seats)) for seat in seats}

    return step


def rebound(n):
    def step(x):
        extra = 0
        for _ in range(n // 1000):
            extra += 1
        return {Between(x, n + extra): 1}

    if n > 1000:
        n = 1000
    return step


def repeated_key(n):
    return lambda x: {x + 1: Fraction(x - 3, x - 3) / 2, n: "1/2", 1001: 0}


@pytest.mark.parametrize("family", [coupons, duel, boarding, rebound, repeated_key])
def test_every_size(family):
    rules, partial = rules_of(family, 0)
    assert not partial
    for n, x in [(n, x) for n in (1, 2, 5, 1001, 2500) for x in (0, 1, 3, 4, 1000)]:
        is_pole = family is repeated_key and x == 3
        assert read(rules, Point([x], n=n))[0] == (UNREAD if is_pole else called(family(n), x))


P = sympy.Symbol("p")


@pytest.mark.parametrize(
    "family",
    [
        lambda n: lambda x: {x: f"(1 - p)**2 / {n} + 0.5"},
        lambda n: lambda x: {x: (1 - P) ** 2 / n + Fraction(1, 2)},
    ],
)
def test_a_symbolic_chance(family):
    (rule,), _ = rules_of(family, 0)
    point = Point([0], n=3, p=mpq(2, 7))
    assert point.amount(rule.choices[0].moves[0].chance) == mpq(25, 147) + mpq(1, 2)
    assert (point(rule.requires), Point([0], n=0, p=1)(rule.requires)) == (1, 0)


def shared(n, goal=[0]):  # noqa: B006
    goal[0] = n
    return lambda x: None


def counting(n):
    calls = []
    return lambda x: calls.append(x)


@pytest.mark.parametrize(
    "family", [shared, counting, lambda n: lambda x: {x > n / 1: 1}, lambda n: lambda x: {n > P: 1}]
)
def test_nothing_leaks(family):
    with pytest.raises(ir.DeclinedError):
        rules_of(family, 0)
