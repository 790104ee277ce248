"""Every question and every method against the naive oracle, on seeded random chains."""

import random
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq

from exactprob.chains import methods
from exactprob.chains.chain import Chain, graph_of
from exactprob.chains.methods import Method
from exactprob.chains.questions import Question, answer
from exactprob.errors import NoResidueError
from tests.oracles import chains as oracle

PRIMES = (2, 3, 7, 998244353, 2**89 - 1)


def random_row(rng, targets, heaviest=6):
    weights = {target: rng.randint(1, heaviest) for target in targets}
    return {target: Fraction(weight, sum(weights.values())) for target, weight in weights.items()}


def any_table(rng):
    """Endings, loops, traps and cycles all turn up."""
    size = rng.randint(1, 9)
    counts = [min(size, rng.choice((0, 1, 1, 2, 2, 3, 4) if state else (2, 3))) for state in range(size)]
    return {state: random_row(rng, rng.sample(range(size), count)) for state, count in enumerate(counts)}


def one_component(rng, size, extra, heaviest):
    """A ring with chords, which some states leave for "win" or "lose"."""
    table = {}
    for state in range(size):
        exits = ["win", "lose"] if state % 7 == 3 else []
        table[state] = random_row(
            rng, [(state + 1) % size, *rng.sample(range(size), extra), *exits], heaviest
        )
    return table


def check(ask, expected, primes=PRIMES):
    assert ask() == expected
    for prime in primes:
        if isinstance(expected, dict):
            residues = {key: oracle.residue(value, prime) for key, value in expected.items()}
            exists = None not in residues.values()
        else:
            residues = oracle.residue(expected, prime)
            exists = residues is not None
        if exists:
            assert ask(mod=prime) == residues
        else:
            with pytest.raises(NoResidueError):
                ask(mod=prime)


@pytest.mark.parametrize("seed", range(150))
def test_every_question(seed):
    rng = random.Random(seed)
    table = any_table(rng)
    chain = Chain(0, table.get)
    targets = set(rng.sample(chain.states, min(len(chain.states), rng.randint(1, 2))))
    endings = oracle.endings_of(table, 0)
    chances = {ending: oracle.probability(table, 0, {ending}) for ending in endings}
    steps = rng.randint(0, 9)

    check(lambda **mod: chain.probability(targets, **mod), oracle.probability(table, 0, targets))
    check(
        lambda **mod: chain.probability(targets, within=steps, **mod), oracle.within(table, 0, targets, steps)
    )
    check(chain.endings, chances)
    check(chain.never, 1 - sum(chances.values(), Fraction(0)))
    check(chain.likeliest_endings, {state: p for state, p in chances.items() if p == max(chances.values())})
    check(chain.stationary, oracle.stationary(table, 0))
    for target, stops in ((None, endings), (targets, targets)):
        mean, variance = oracle.mean_and_variance(table, 0, stops)
        check(lambda target=target, **mod: chain.expected_steps(target, **mod), mean)
        check(lambda target=target, **mod: chain.variance_of_steps(target, **mod), variance)
    if sum(chances.values()) == 1:

        def pay(state, following):
            return Fraction(state - 2 * following, 3)

        check(lambda **mod: chain.expected_reward(pay, **mod), oracle.reward(table, 0, endings, pay))


@pytest.mark.parametrize("seed", range(30))
def test_a_distribution_of_starts_mixes_their_answers(seed):
    rng = random.Random(seed)
    table = any_table(rng)
    starts = random_row(rng, rng.sample(sorted(table), min(3, len(table))))
    chain = Chain.from_distribution(starts, table.get)
    shares = {start: oracle.stationary(table, start) for start in starts}
    mixed = {
        state: sum(p * shares[start].get(state, 0) for start, p in starts.items()) for state in chain.states
    }
    check(chain.stationary, mixed)
    target = chain.states[-1]
    check(
        lambda **mod: chain.probability(target, within=4, **mod),
        sum(p * oracle.within(table, start, {target}, 4) for start, p in starts.items()),
    )


FORCED = {
    "closure": (Method.CLOSURE, 0, {}),
    "fractions": (Method.ELIMINATION, 2, {"_SMALL": 99}),
    "fraction-free": (Method.ELIMINATION, 2, {"_SMALL": 1, "_THIN": 10**6, "_SPARSE": 10**6}),
    "dense": (Method.DENSE, 2, {"_SMALL": 1, "_THIN": 0}),
    "lifting": (Method.LIFTING, 2, {"_SMALL": 1, "_THIN": 0, "_DENSE": 0, "_DENSE_WITHOUT_NUMBA": 0}),
}


@pytest.mark.parametrize("heaviest", [6, 10**15])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", FORCED)
def test_every_method(name, seed, heaviest, monkeypatch):
    method, chords, crossovers = FORCED[name]
    for constant, value in crossovers.items():
        monkeypatch.setattr(methods, constant, value)
    table = one_component(random.Random(seed), 26, chords, heaviest)
    chain = Chain(0, table.get)
    record = []
    answer(graph_of(chain), Question("steps"), record=record)
    assert record[0].components[method] == 1

    mean, variance = oracle.mean_and_variance(table, 0, {"win", "lose"})
    check(lambda **mod: chain.probability("win", **mod), oracle.probability(table, 0, {"win"}))
    check(chain.expected_steps, mean, primes=(5, 10**9 + 7))
    check(chain.variance_of_steps, variance, primes=(5, 10**9 + 7))


def test_lifting_changes_prime_when_a_pivot_vanishes(monkeypatch):
    for constant, value in FORCED["lifting"][2].items():
        monkeypatch.setattr(methods, constant, value)
    prime = 2**31 - 1
    table = {
        state: {(state + 1) % 30: Fraction(1, prime), (state + 7) % 30: Fraction(state + 1, prime)}
        for state in range(30)
    }
    for row in table.values():
        row["end"] = 1 - sum(row.values())
    assert Chain(0, table.get).expected_steps() == oracle.mean_and_variance(table, 0, {"end"})[0]


@pytest.mark.parametrize("prime", [3, 101, 998244353])
def test_large_components_modulo_a_prime_match_their_fractions(prime):
    chain = Chain(0, one_component(random.Random(5), 330 if prime > 3 else 90, 3, 6).get)
    check(lambda **mod: chain.probability("win", **mod), chain.probability("win"), primes=[prime])


@pytest.mark.parametrize("seed", range(25))
def test_formulas_agree_with_the_oracle_at_a_point(seed):
    rng = random.Random(seed)
    first, second = any_table(rng), {}
    for state, row in first.items():
        second[state] = random_row(rng, row)
    p, at = sympy.Symbol("p", positive=True), Fraction(rng.randint(1, 10), 11)

    def blend(weight):
        return {s: {t: weight * first[s][t] + (1 - weight) * second[s][t] for t in first[s]} for s in first}

    def at_point(formula):
        return sympy.S(formula).subs(p, at) if not isinstance(formula, mpq) else formula

    table, chain = blend(at), Chain(0, blend(p).get)
    target = chain.states[-1]
    assert at_point(chain.probability(target)) == oracle.probability(table, 0, {target})
    assert at_point(chain.probability(target, within=3)) == oracle.within(table, 0, {target}, 3)
    assert at_point(chain.variance_of_steps(target)) == oracle.mean_and_variance(table, 0, {target})[1]
    assert {s: at_point(share) for s, share in chain.stationary().items()} == oracle.stationary(table, 0)
