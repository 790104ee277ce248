"""Each method of solving against the naive oracle, and divisors that vanish in each."""

import random
from array import array
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array

from exactprob import Chain, explain
from exactprob.base.tuning import forcing
from exactprob.linear.factorization import _feedback_last
from exactprob.linear.kernels.ordering import multiplications
from exactprob.linear.ladder import Form
from exactprob.linear.system import Method
from exactprob.questions.endings import Steps
from tests.oracles import chains as oracle
from tests.random_chains import ROUTES, any_table, check, one_component, random_row, system_of

METHODS = {
    Method.CLOSURE: {"closure": True},
    Method.ELIMINATION: {"closure": False, "elimination": True},
    Method.DENSE: {"closure": False, "elimination": False, "lifting": False},
    Method.LIFTING: {"closure": False, "elimination": False, "lifting": True},
}


def methods_used(chain):
    record = []
    Steps(chain._process).answers(Form(), record)
    return record[0].components


@pytest.mark.parametrize(("heaviest", "has_tiny"), [(1, False), (6, False), (10**15, False), (6, True)])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_every_method(method, heaviest, has_tiny, force):
    force("kernels", **METHODS[method])
    rng = random.Random(heaviest)
    table = one_component(rng, 14, 1 if method is Method.CLOSURE else 2, heaviest, has_tiny)
    table["start"] = random_row(rng, [0, 5, "lose"])
    chain = Chain("start", table.get)
    assert methods_used(chain)[method] == 1

    mean, variance = oracle.mean_and_variance(table, "start", {"win", "lose"})
    check(partial(chain.probability, "win"), oracle.probability(table, "start", {"win"}))
    check(chain.expected_steps, mean)
    check(chain.variance_of_steps, variance)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "prime", [2, 3, 101, 998244353, 2**31 - 1, 2**31 + 11, 2**61 - 1, 2**64 + 13, 2**89 - 1]
)
def test_divisors_that_vanish_on_purpose(prime, route, force):
    """Rows leave with a multiple of the prime, or over one, so pivots and denominators are 0 modulo it."""
    force(route, **METHODS[Method.LIFTING])
    rng = random.Random(prime)
    for _ in range(3):
        table = {}
        for state in range(8):
            leak = rng.choice(
                (Fraction(prime, 4 * prime + 1), Fraction(1, prime), Fraction(prime**2, prime**2 + 1))
            )
            onward = random_row(rng, {state, (state + 1) % 8, rng.randrange(8)})
            table[state] = {to: chance * (1 - leak) for to, chance in onward.items()}
            table[state][rng.choice(("win", "lose")) if state else "win"] = leak
        chain = Chain(0, table.get)
        ends = oracle.endings_of(table, 0)
        for ask, expected in (
            (partial(chain.probability, "win"), oracle.probability(table, 0, {"win"})),
            (partial(chain.probability, ends), 1),
            (partial(chain.probability, "win", within=5), oracle.within(table, 0, {"win"}, 5)),
            (chain.expected_steps, oracle.mean_and_variance(table, 0, ends)[0]),
        ):
            check(ask, expected, [prime], ())


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("length", [2, 3, 5, 13, 31, 61, 89, 127])
def test_a_lap_whose_chance_is_1_modulo_a_mersenne_prime(length, route, force):
    force(route)
    chain = Chain(0, lambda state: None if state == "w" else {(state + 1) % length: "1/2", "w": "1/2"})
    assert (chain.probability("w", mod=2**length - 1), chain.expected_steps(mod=2**length - 1)) == (1, 2)


def test_lifting_changes_prime_when_a_pivot_vanishes(force):
    force("kernels", **METHODS[Method.LIFTING])
    prime = 2**31 - 1
    table = {
        state: {(state + 1) % 30: Fraction(1, prime), (state + 7) % 30: Fraction(state + 1, prime)}
        for state in range(30)
    }
    for row in table.values():
        row["end"] = 1 - sum(row.values())
    assert Chain(0, table.get).expected_steps() == oracle.mean_and_variance(table, 0, {"end"})[0]


@pytest.mark.parametrize("extra", [0, 1, 3, 20])
@pytest.mark.slow
def test_large_components_satisfy_their_equations(extra):
    """Rows fill up here, which the kernels store in another way."""
    table = one_component(random.Random(extra), 330, extra, 6)
    chain = Chain(0, table.get).from_states()
    chances = chain.probability("win")
    assert (chances["win"], chances["lose"]) == (1, 0)
    for state, row in table.items():
        assert chances[state] == sum(chance * chances[target] for target, chance in row.items())
    check(partial(chain.probability, "win"), chances, [101, 998244353, 2**61 - 1], [40])


def test_a_component_too_large_for_the_markowitz_search():
    """A fair walk keeps the mean of x, so on a strip it leaves by the right with chance x / width."""
    width, height = 112, 110

    def step(at):
        x, y = at
        moves = [(x + 1, y), (x - 1, y), (x, (y + 1) % height), (x, (y - 1) % height)]
        return dict.fromkeys(moves, "1/4") if 0 < x < width else None

    chain = Chain((37, 0), step)
    check(partial(chain.probability, lambda at: at[0] == width), Fraction(37, width), [10**9 + 7], [30])
    assert chain.expected_steps(digits=3) == f"{2 * 37 * (width - 37)}.000"


@pytest.mark.parametrize("seed", range(10))
def test_the_predicted_work_is_that_of_eliminating_sets(seed):
    rng = random.Random(seed)
    rows = [set(rng.sample(range(40), rng.randint(1, 4))) - {row} for row in range(40)]
    first = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns, work = np.array([column for row in rows for column in row], np.int32), 0
    for pivot in range(40):
        later = {column for column in rows[pivot] if column > pivot}
        for row in range(pivot + 1, 40):
            if pivot in rows[row]:
                rows[row] |= later - {row}
                work += len(later)
    assert multiplications(first, columns, 10**9) == work


@pytest.mark.parametrize("back", ["never", "to the start", "in pairs"])
def test_wide_rows_with_long_values(back):
    """A loaded d20, whose weights are so long that values are stored again over a newer denominator."""
    rng, table = random.Random(back), {}
    for state in range(22):
        loops = {"never": [], "to the start": [0], "in pairs": [state ^ 1]}[back]
        table[state] = random_row(rng, {*range(state + 1, state + 21), *loops}, 10**20)
    chain, ends = Chain(0, table.get), oracle.endings_of(table, 0)
    assert chain.endings()[30] == oracle.probability(table, 0, {30})
    assert (chain.expected_steps(), chain.variance_of_steps()) == oracle.mean_and_variance(table, 0, ends)


def test_a_derivation_closes_a_loop_before_it_follows_the_cycle():
    """a = a/2 + b/4 + 1/4 is a = 1/2 + b/2. No step may use the answer, 2/3, for the loop."""
    table = {"a": {"a": "1/2", "b": "1/4", "win": "1/4"}, "b": {"a": "1/2", "lose": "1/2"}}
    text = str(explain(Chain("a", table.get), target="win", ask="probability"))
    assert "= 1/2 + 1/2*x[b]\n" in text
    assert "= 1/2 + 1/4*x[a]\n    x[a] = (1/2)/(1 - 1/4) = 2/3\n" in text


@pytest.mark.parametrize("seed", range(30))
def test_compiled_searches_equal_the_plain_ones(seed):
    rng = random.Random(seed)
    rows = list(any_table(rng).values())
    some, others = (bytes(rng.random() < 0.7 for _ in rows) for _ in range(2))

    def found():
        graph = system_of(rows).graph
        order, begins, ends = graph.components(some)
        cyclic = {frozenset(order[begin:end]) for begin, end in zip(begins, ends, strict=True)}
        renumbered = graph.renumbered(array("i", sorted(order, reverse=True)), some)
        return (
            cyclic,
            renumbered,
            graph.reachable(some),
            graph.leading_to(some),
            graph.restricted(some, others),
        )

    with forcing(arrays=True, many_passes=True):
        compiled = found()
    assert compiled == found()


@pytest.mark.parametrize("swaps", [0, 5, 40])
def test_a_few_feedback_states_go_last(swaps):
    """Moves lead down or to the top, and a few one up. Only the states of those few need lie ahead."""
    rng, size = random.Random(swaps), 400
    moves = {(at, to) for at in range(1, size) for to in (at - 1, rng.randrange(at))}
    moves |= {(at, size - 1) for at in range(size - 1)} | {(5 * at, 5 * at + 1) for at in range(swaps)}
    order = _feedback_last(csr_array((np.ones(len(moves)), tuple(zip(*moves, strict=True))))).tolist()
    assert sorted(order) == list(range(size))
    ahead = {to for at, to in moves if order.index(to) > order.index(at)}
    assert ahead <= set(order[-1 - swaps :])
