"""Games with infinitely many states: exact, proved from a part, or refused. Never a number from a cut."""

import math
import random
import re
from collections import Counter
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq

from exactprob import Between, Chain, Game, InputError, LimitError, Max, latex, report, weighted
from exactprob.base import limits
from exactprob.proofs.algebraic import Field, is_least_root


def walk(up, rise=1, fall=1):
    return lambda x: {x + rise: Fraction(up), x - fall: 1 - Fraction(up)} if x > 0 else None


def amoebas(alive):
    if alive:
        return weighted(alive - 1 + young for young in range(4))
    return None


def lead(x):
    return {1: "1/3", -1: "2/3"} if x == "start" else {x + 1: "1/3", x - 1: "2/3"}


def persistent(state):
    x, way = state
    if x > 0:
        on = Fraction(3, 4) if way == 1 else Fraction(1, 2)
        return {(x + 1, 1): on, (x - 1, -1): 1 - on}
    return None


def two_kinds(state):
    large, small = state
    if large:
        return {(large - 1, small + 2): 1}
    if small:
        return {(1, small - 1): "1/4", (0, small - 1): "3/4"}
    return None


def tosses(state):
    count, over = state
    if not over:
        return {(count + 1, 0): "1/2", (count + 1, 1): "1/2"}
    return None


def until_sevens(total):
    if not total or total % 7:
        return {Between(total + 1, total + 6): 1}
    return None


def polya(state):
    red, blue = state
    return weighted({(red + 1, blue): red, (red, blue + 1): blue})


KNOWN = {
    "the cliff": (lambda: Chain(1, walk("2/3")).probability(0), mpq(1, 2)),
    "it may never fall": (lambda: Chain(1, walk("2/3")).expected_steps(), math.inf),
    "never": (lambda: Chain(3, walk("2/3")).never(), mpq(7, 8)),
    "a fair walk": (lambda: Chain(1, walk("1/2")).probability(0), 1),
    "its length": (lambda: Chain(1, walk("1/2")).expected_steps(), math.inf),
    "a far start": (lambda: Chain(9000, walk("1/3")).expected_steps(), 27000),
    "a residue": (lambda: Chain(2, walk("2/3")).probability(0, mod=7), 2),
    "amoebas": (lambda: Chain(1, amoebas).probability(0), sympy.sqrt(2) - 1),
    "their decimal": (lambda: Chain(1, amoebas).probability(0, digits=20), "0.41421356237309504880"),
    "an overshoot": (lambda: Chain(1, walk("1/2", 1, 2)).expected_steps(), 1 + sympy.sqrt(5)),
    "a lead of 3": (lambda: Chain(0, lead).probability(3), mpq(1, 8)),
    "ever level": (lambda: Chain("start", lead).probability(0), mpq(2, 3)),
    "an unknown side": (lambda: Chain(0, lead).probability([3, -10]), 1),
    "phases": (lambda: Chain((1, 1), persistent).probability(lambda s: s[0] == 0), mpq(1, 2)),
    "two kinds": (lambda: Chain((1, 0), two_kinds).expected_steps(), 6),
    "parity": (lambda: Chain((0, 0), tosses).probability(lambda s: s[1] and s[0] % 2 == 0), mpq(1, 3)),
    "Kac": (lambda: Chain(0, until_sevens).expected_steps(), 7),
    "a queue's return": (
        lambda: Chain(0, lambda x: {x + 1: "1/3", max(x - 1, 0): "2/3"}).expected_return(2),
        8,
    ),
    "a streak's return": (lambda: Chain(0, lambda x: {x + 1: "1/2", 0: "1/2"}).expected_return(3), 16),
    "a null return": (lambda: Chain(0, lambda x: weighted([x + 1, x - 1])).expected_return(0), math.inf),
    "several starts": (lambda: Chain.from_starts([1, 2], walk("1/3")).expected_steps(), {1: 3, 2: 6}),
    "a drawn start": (lambda: Chain.from_distribution(weighted([1, 3]), walk("1/3")).expected_steps(), 6),
}


@pytest.mark.parametrize(("ask", "known"), KNOWN.values(), ids=KNOWN)
def test_known_answers(ask, known):
    assert ask() == known


def test_a_cubic_is_a_root_of_its_minimal_polynomial():
    """g = 1/2 + g^4/2, less the root 1."""
    chance = Chain(1, walk("1/2", 3)).probability(0)
    x = sympy.Symbol("x")
    assert chance == sympy.CRootOf(x**3 + x**2 + x - 1, 0)
    assert "root 1 of" in latex(chance)


def test_an_irrational_answer_has_no_residue():
    with pytest.raises(InputError, match="irrational"):
        Chain(1, amoebas).probability(0, mod=7)


def stepped(start, step, steps):
    """The chance of each state after so many steps, in doubles."""
    here = {start: 1.0}
    for _ in range(steps):
        there = Counter()
        for state, chance in here.items():
            for to, share in step(state) or [(state, 1)]:
                there[to] += chance * share
        here = {state: chance for state, chance in there.items() if chance > 1e-18}
    return here


def random_walk(rng):
    """Two phases, jumps of -2 to 2, a little leak in every state, and other rules at one far square."""
    table = [[(rng.randint(-1, 2), rng.randrange(2)) for _ in range(3)] + [(1, phase)] for phase in range(2)]
    odd, side = rng.randint(2, 9), rng.choice([1, -1])

    def step(state):
        if state == "lost" or state[0] * side <= 0:
            return None
        x, phase = state
        if x == odd * side:
            return [((x + side, 0), Fraction(1, 2)), ((x - 2 * side, 1), Fraction(1, 2))]
        return [((x + side * jump, to), Fraction(1, 5)) for jump, to in table[phase]] + [
            ("lost", Fraction(1, 5))
        ]

    return (3 * side, 0), step, side


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_walks_against_stepping(seed):
    start, step, side = random_walk(random.Random(seed))
    final, chain = stepped(start, step, 160), Chain(start, step)
    fallen = sum(chance for state, chance in final.items() if state != "lost" and state[0] * side <= 0)
    found = chain.probability(lambda state: state != "lost" and state[0] * side <= 0, digits=12)
    assert float(found) == pytest.approx(fallen, abs=1e-11)
    assert float(chain.probability("lost", within=7)) == pytest.approx(stepped(start, step, 7)["lost"])


@pytest.mark.parametrize("seed", range(8))
def test_random_walks_against_the_gamblers_ruin(seed):
    rng = random.Random(seed)
    up, start = Fraction(rng.randint(1, 99), 100), rng.randint(1, 30)
    chain = Chain(start, walk(up))
    assert chain.probability(0) == min(1, (1 - up) / up) ** start
    assert chain.expected_steps() == (start / (1 - 2 * up) if 2 * up < 1 else math.inf)


def test_a_chute_within_reach_counts():
    def step(x):
        if x > 0:
            return {0: "1/2", x + 1: "1/2"} if x == 5000 else {x + 1: "1/2", x - 1: "1/4", x: "1/4"}
        return None

    # Below the chute the chance is a + (1 - a)/2^x, and at the chute it is 2/3.
    a = (mpq(2, 3) - mpq(1, 2**5000)) / (1 - mpq(1, 2**5000))
    assert Chain(1, step).probability(0) == (1 + a) / 2


@pytest.mark.slow
@pytest.mark.parametrize("far", [None, {0: 1}], ids=["wall", "chute"])
def test_a_change_beyond_reach_is_never_passed_over(far, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COMPILED_STATES", 100_000)
    chain = Chain(1, lambda x: far if x == 10**12 else {x + 1: "2/3", x - 1: "1/3"} if x else None)
    with pytest.raises(LimitError, match=r"between 0\.499999 and 1\.000000"):
        chain.probability(0)


def test_a_state_of_the_tail_that_stays_put_is_an_ending():
    """Two steps to stop climbing, and one to (500, 1), unless that is where the climb stopped."""
    climbing = Chain((60, 0), lambda s: {(500, 1): 1} if s[1] else weighted([(s[0] + 1, 0), (s[0], 1)]))
    assert climbing.expected_steps() == 3 - mpq(1, 2**441)


def test_rules_that_differ_from_the_real_function_prove_nothing(monkeypatch):
    monkeypatch.setattr("exactprob.proofs.counters.first_moves", lambda step, state: {state: 1})
    with pytest.raises(LimitError):
        Chain(1, walk("2/3")).probability(0)


@pytest.mark.parametrize(
    ("equations", "root", "is_least"),
    [
        ([[(mpq(1, 3), ()), (mpq(2, 3), (0, 0))]], [mpq(1, 2)], True),
        ([[(mpq(1, 3), ()), (mpq(2, 3), (0, 0))]], [1], False),
        ([[(mpq(1, 3), ()), (mpq(2, 3), (0, 0))]], [mpq(2, 5)], False),
        ([[(mpq(1, 2), ()), (mpq(1, 2), (0, 0))]], [1], True),
        ([[(mpq(1, 3), ()), (mpq(2, 3), (1, 1))], [(1, (0,))]], [1, 1], False),
        ([[(mpq(1, 4), (0,)), (mpq(1, 2), ()), (mpq(1, 4), (0, 0, 0))]], [-2], False),
        ([[(mpq(1, 10), ()), (mpq(1), (0, 0, 0)), (mpq(59, 160), (0, 0, 0, 0))]], [-2], False),  # slope 1/5
    ],
)
def test_only_the_least_root_is_accepted(equations, root, is_least):
    field = Field((0, 1), 0)
    assert is_least_root(equations, field, list(map(field.of, root))) == is_least


def test_varying_chances_give_a_decimal_if_the_game_ends_fast():
    """The first success is at try k with chance k/(k + 1)!, and the odd k add up to 1 - 1/e."""
    chain = Chain(1, lambda k: {-k: Fraction(k, k + 1), k + 1: Fraction(1, k + 1)} if k > 0 else None)
    assert chain.probability(lambda k: k < 0 and k % 2, digits=15) == "0.632120558828558"
    with pytest.raises(LimitError, match=r"between 0\.632120 and 0\.632121, so digits="):
        chain.probability(lambda k: k < 0 and k % 2)


def test_a_slow_game_is_refused_with_true_bounds():
    with pytest.raises(LimitError) as refusal:
        Chain((2, 1), polya).probability(lambda state: state[0] == state[1], digits=3)
    low, high = map(float, re.search(r"between (\S+) and ([\d.]+)", str(refusal.value)).groups())
    assert 0.49 < low < 0.5 < high


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: Chain((0, 0), tosses).expected_payoff(lambda state: 3 ** state[0]), "no bounds"),
        (lambda: Chain(1, walk("1/3")).endings(), "infinitely many states"),
        (
            lambda: Chain(1, lambda k: weighted({k + 1: k, 0: 1}) if k else None).expected_steps(),
            "at least 9",
        ),
        (lambda: Game(0, lambda x: Max({"on": {x + 1: 1}})).solve(-1), "within="),
    ],
)
def test_refusals(ask, words):
    with pytest.raises(LimitError, match=words):
        ask()


def test_rules_that_do_not_compile_take_a_step_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STATES", 20_000)
    chain, p = Chain(1, lambda x: {x + 1: "p", x - 1: "1 - p"} if x else None), sympy.Symbol("p")
    assert sympy.expand(chain.probability(0, within=3) - (1 - p) * (1 + p * (1 - p))) == 0
    with pytest.raises(LimitError, match="symbol"):
        chain.probability(0)


def test_step_limits():
    fair = Chain(0, lambda x: weighted([x + 1, x - 1]))
    assert fair.after(2) == {0: 0.5, 1: 0, -1: 0, 2: 0.25, -2: 0.25}
    assert fair.lengths(1, up_to=5) == [0, 0.5, 0, 0.125, 0, 0.0625]
    assert fair.probability(100, within=5) == 0
    assert fair.expected_reward({3: 8, 4: 100, 99: 1}, within=4) == 1
    assert fair.expected_reward(lambda x: x == 3, within=2) == 0
    assert fair.score(payoff=lambda x: x, within=10).variance() == 10
    with pytest.raises(InputError, match="unknown target"):
        fair.probability("home", within=5)


def test_best_play_under_a_step_limit():
    def step(x):
        return Max({"stay": {x: 1}, "flip": {x + 2: "1/2", x - 1: "1/2"}})

    play = Game(0, step).solve(payoff=lambda x: x, within=4)
    assert (play.value(), play.value((2, 3))) == (2, mpq(7, 2))
    assert set(play.strategy().values()) == {"flip"}
    with pytest.raises(LimitError, match="too large to list"):
        play.value((8, 4))


def test_reports():
    page = report(Chain(1, amoebas), 0, digits=4)
    assert re.search(r"probability +sqrt\(2\) - 1 +≈ 0\.4142", str(page))
    assert r"\sqrt{2}" in latex(page)
    assert re.search(r"never ends +1/2.*\n.*mean length +inf", str(report(Chain(1, walk("2/3")))))
    assert str(report(Chain(1, walk("2/3")), 0, within=3)).startswith("Chain, from 1\n")


def test_the_rules_are_those_of_the_moment_when_the_chain_was_made():
    chains = []
    for up in ("2/3", "3/4"):
        chains.append(Chain(1, lambda x: {x + 1: up, x - 1: 1 - Fraction(up)} if x else None))  # noqa: B023
    assert [chain.probability(0) for chain in chains] == [mpq(1, 2), mpq(1, 3)]
    assert chains[0].probability(0, within=1) == mpq(1, 3)
