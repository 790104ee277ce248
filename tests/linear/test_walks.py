"""Very many steps: by squaring, by a recurrence, and one by one."""

import math
import random
from fractions import Fraction
from functools import partial

import pytest

from exactprob import Chain
from tests.oracles import chains as oracle
from tests.random_chains import any_table, check, one_component


def power_row(table, states, steps, prime):
    """The start's row of the matrix's power, by naive squaring."""

    def times(left, right):
        return [
            [sum(map(int.__mul__, row, column)) % prime for column in zip(*right, strict=True)]
            for row in left
        ]

    square = [[oracle.residue((table.get(a) or {a: 1}).get(b, 0), prime) for b in states] for a in states]
    row = [[int(state == 0) for state in states]]
    for bit in range(steps.bit_length()):
        row, square = times(row, square) if steps >> bit & 1 else row, times(square, square)
    return dict(zip(states, row[0], strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_squaring_and_recurrences_equal_stepping(seed, force):
    force("bounds", squaring=True, recurrence=True)
    rng = random.Random(seed)
    table, steps = any_table(rng, has_tiny=seed % 5 == 0), rng.randint(10, 40)
    chain = Chain(0, table.get)
    target = chain.states[-1]
    check(partial(chain.after, steps), dict.fromkeys(chain.states, 0) | oracle.after(table, 0, steps))
    check(partial(chain.probability, target, within=steps), oracle.within(table, 0, {target}, steps))


@pytest.mark.parametrize("prime", [29, 998244353, 2**61 - 1, 2**89 - 1])
@pytest.mark.parametrize("seed", range(8))
def test_a_huge_number_of_steps_modulo_a_prime(seed, prime):
    table = any_table(random.Random(seed))
    chain = Chain(0, table.get)
    assert chain.after(10**18 + seed, mod=prime) == power_row(table, chain.states, 10**18 + seed, prime)


def test_a_recurrence_in_the_kernel():
    table = one_component(random.Random(0), 60, 15, 6)
    chain = Chain(0, table.get)
    assert chain.after(70_000, mod=998244353) == power_row(table, chain.states, 70_000, 998244353)


def test_a_huge_number_of_steps_as_decimals():
    """A cycle of three remembers the count of steps, and (1 - 1/n)^n is near 1/e."""
    assert Chain(0, lambda at: {(at + 1) % 3: 1}).after(10**18, digits=1) == {0: "0.0", 1: "1.0", 2: "0.0"}
    rare = Fraction(1, 10**18)
    waiting = Chain("wait", {"wait": {"wait": 1 - rare, "hit": rare}}.get)
    assert waiting.after(10**18, digits=12)["wait"] == "0.367879441171"
    assert waiting.length_quantile("1/2") == 693147180559945310  # 10^18 ln 2, less ln 2 / 2, rounded up


def test_a_fraction_by_squaring():
    """The distance of two states from their long run shrinks by 9/10 + 7/10 - 1 in each step."""
    weather = Chain("dry", {"dry": {"dry": "9/10", "wet": "1/10"}, "wet": {"wet": "7/10", "dry": "3/10"}}.get)
    rest = Fraction(3, 5) ** 40_000 / 4
    assert weather.after(40_000) == {"dry": Fraction(3, 4) + rest, "wet": Fraction(1, 4) - rest}


def ring(size):
    return lambda at: {(at + 1) % size: "1/2", (at - 1) % size: "1/2"}


def test_a_reward_whose_denominator_is_the_prime_counts_where_the_visits_vanish():
    """The walk is back at 0 after 2j steps if it has gone a whole number of times round the ring."""
    visits = sum(
        Fraction(math.comb(2 * j, up), 4**j) for j in range(750) for up in range(j % 200, 2 * j + 1, 200)
    )
    assert (oracle.residue(visits, 3), oracle.residue(visits / 3, 3)) == (0, 2)
    assert Chain(0, ring(400)).expected_reward({0: "1/3"}, within=1500, mod=3) == 2


@pytest.mark.parametrize("steps", range(1, 14))
def test_rewards_with_the_prime_below_by_every_route(steps, route):
    table = {at: {(at + 1) % 5: Fraction(1, 2), (at - 1) % 5: Fraction(1, 2)} for at in range(5)}
    chain = Chain(0, table.get)
    for paid in table:
        expected = oracle.reward_within(
            table, 0, set(), lambda at, _, paid=paid: Fraction(at == paid, 21), steps
        )
        check(partial(chain.expected_reward, {paid: "1/21"}, within=steps), expected, (3, 7), places=())
