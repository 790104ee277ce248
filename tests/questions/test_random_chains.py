"""Every question, in every form and by every route, against the naive oracle."""

import math
import random
from fractions import Fraction
from functools import partial

import pytest
import sympy
from gmpy2 import mpq

from exactprob import Chain
from exactprob.questions.process import written_out
from tests.oracles import chains as oracle
from tests.random_chains import PLACES, PRIMES, ROUTES, any_table, check, random_row


@pytest.fixture(params=range(48))
def rng(request, force):
    force(list(ROUTES)[request.param % len(ROUTES)])
    return random.Random(request.param)


def pay(state, following):
    return Fraction(state - 2 * following, 3) or 1


def parity(state):
    return state % 2


def grouped(by_state):
    groups = {}
    for state, value in by_state.items():
        groups[parity(state)] = groups.get(parity(state), 0) + value
    return groups


def expectations(table, start, states, targets, steps):
    """Each question as a method, its arguments, its options and the oracle's answer."""
    endings = {state for state in states if set(table.get(state, {})) <= {state}}
    chances = {ending: oracle.probability(table, start, {ending}) for ending in endings}
    spread = dict.fromkeys(states, Fraction(0)) | oracle.after(table, start, steps)
    shares = dict.fromkeys(states, Fraction(0)) | oracle.stationary(table, start)
    visits = {state: oracle.visits(table, start, state) for state in states if state not in endings}
    yield "probability", [targets], {}, oracle.probability(table, start, targets)
    yield "probability", [targets], {"within": steps}, oracle.within(table, start, targets, steps)
    yield "never", [], {}, 1 - sum(chances.values(), Fraction(0))
    for options, group in (({}, dict), ({"by": parity}, grouped)):
        yield "endings", [], options, group(chances)
        top = max(group(chances).values(), default=0)
        yield "likeliest_endings", [], options, {key: p for key, p in group(chances).items() if p == top > 0}
        yield "stationary", [], options, group(shares)
        yield "after", [steps], options, group(spread)
        yield "expected_visits", [], options, group(visits)
    for target, stops in ((None, endings), (targets, targets)):
        mean, variance = oracle.mean_and_variance(table, start, stops)
        yield "expected_steps", [target], {}, mean
        yield "variance_of_steps", [target], {}, variance
        yield "lengths", [target], {"up_to": steps}, oracle.lengths(table, start, stops, steps)
        earned = oracle.reward_within(table, start, target or set(), pay, steps)
        yield "expected_reward", [pay, target], {"within": steps}, earned
        is_finite = oracle.probability(table, start, stops | endings) == 1
        total = oracle.reward(table, start, stops | endings, pay) if is_finite else None
        yield "expected_reward", [pay, target], {}, total
        discount, paused = Fraction(9, 10) if steps % 2 else 1 - Fraction(1, 10**12), target or set()
        total = oracle.discounted(table, start, paused, pay, discount)
        yield "expected_reward", [pay, target], {"discount": discount}, total
        earned = oracle.reward_within(table, start, paused, pay, steps, discount)
        yield "expected_reward", [pay, target], {"discount": discount, "within": steps}, earned
    yield "expected_return", [min(targets)], {}, oracle.return_time(table, min(targets))
    payoff = sum(((3 - ending) * chance for ending, chance in chances.items()), Fraction(0))
    yield "expected_payoff", [lambda ending: 3 - ending], {}, payoff


def check_all(rng, chain, table, starts):
    """With a list of starts, the answers are keyed by them."""
    states, is_keyed = chain.states, isinstance(starts, list)
    targets, steps = set(rng.sample(states, min(len(states), rng.randint(1, 2)))), rng.randint(0, 9)
    by_start = [expectations(table, s, states, targets, steps) for s in (starts if is_keyed else [starts])]
    for cases in zip(*by_start, strict=True):
        (name, arguments, options, _), answers = cases[0], [case[3] for case in cases]
        if None not in answers:
            expected = dict(zip(starts, answers, strict=True)) if is_keyed else answers[0]
            ask = partial(getattr(chain, name), *arguments, **options)
            check(ask, expected, rng.sample(PRIMES, 3), rng.sample(PLACES, 2))


def test_every_question(rng):
    table = any_table(rng)
    check_all(rng, Chain(0, table.get), table, 0)


def test_every_question_with_tiny_chances(rng):
    table = any_table(rng, has_tiny=True)
    check_all(rng, Chain(0, table.get), table, 0)


def test_every_start(rng):
    table = any_table(rng)
    chain = Chain(0, table.get)
    starts = rng.sample(chain.states, min(3, len(chain.states)))
    check_all(rng, chain.from_states(starts), table, starts)


def ended_somewhere(table):
    """The table with the last state that it reaches made an ending, and that as a target."""
    targets = {Chain(0, table.get).states[-1]}
    return oracle.ended_at(table, targets), targets


@pytest.mark.slow
def test_conditions_on_endings(rng):
    table, first = ended_somewhere(any_table(rng, has_tiny=rng.random() < 0.3))
    chain = Chain(0, table.get)
    for targets in (oracle.endings_of(table, 0), first):
        chain, table = chain.given(targets), oracle.conditioned(table, targets)
        assert set(chain.states) == oracle.reachable(table, 0)
        check_all(rng, chain, table, 0)
    check_all(rng, chain.from_states(), table, list(chain.states))
    assert Chain._of(written_out(chain._process)).after(3) == chain.after(3)


def test_quantiles(rng):
    table, targets = ended_somewhere(any_table(rng))
    chain = Chain(0, table.get)
    for chain, table in ((chain, table), (chain.given(targets), oracle.conditioned(table, targets))):  # noqa: B020
        ever, met = (
            oracle.probability(table, 0, targets),
            oracle.within(table, 0, targets, rng.randint(1, 20)),
        )
        for share in (0, 1, ever, met, min(1, met + Fraction(1, 10**30)), ever * Fraction(99, 100)):
            assert chain.length_quantile(share, targets) == oracle.quantile(table, 0, targets, share)
        assert chain.from_states().length_quantile("1/2", targets) == {
            start: oracle.quantile(table, start, targets, Fraction(1, 2)) for start in chain.states
        }


def test_a_drawn_start_is_a_first_step_that_does_not_count(rng):
    table = any_table(rng)
    starts = random_row(rng, rng.sample(sorted(table), min(3, len(table))))
    targets = {Chain.from_distribution(starts, table.get).states[-1]}
    table = oracle.ended_at(table, targets)
    chain, table = Chain.from_distribution(starts, table.get), table | {"draw": starts}
    for each, rows in ((chain, table), (chain.given(targets), oracle.conditioned(table, targets))):
        shares, spread = oracle.stationary(rows, "draw"), oracle.after(rows, "draw", 4)
        mean, variance = oracle.mean_and_variance(rows, "draw", targets)
        check(each.stationary, {state: shares[state] for state in each.states})
        check(partial(each.after, 3), {state: spread.get(state, 0) for state in each.states})
        check(partial(each.lengths, targets, up_to=4), oracle.lengths(rows, "draw", targets, 5)[1:])
        check(partial(each.expected_steps, targets), mean - 1)
        check(partial(each.variance_of_steps, targets), variance)


@pytest.mark.filterwarnings("ignore::exactprob.ExactProbWarning")
@pytest.mark.parametrize("seed", range(16))
def test_formulas_agree_with_the_oracle_at_a_point(seed):
    rng = random.Random(seed)
    first, targets = ended_somewhere(any_table(rng)) if seed % 2 else (any_table(rng), None)
    second = {state: random_row(rng, row) for state, row in first.items()}
    p, at = sympy.Symbol("p", positive=True), Fraction(rng.randint(1, 10), 11)

    def blend(weight):
        return {s: {t: weight * first[s][t] + (1 - weight) * second[s][t] for t in first[s]} for s in first}

    def at_point(answer):
        if isinstance(answer, dict):
            return {key: at_point(entry) for key, entry in answer.items()}
        if isinstance(answer, list):
            return list(map(at_point, answer))
        return answer if isinstance(answer, mpq) or answer == math.inf else answer.subs(p, at)

    table, chain = blend(at), Chain(0, blend(p).get)
    targets = targets or {chain.states[-1]}
    if seed % 2:
        chain, table = chain.given(targets), oracle.conditioned(table, targets)
    for name, arguments, options, expected in expectations(table, 0, chain.states, targets, 2):
        if expected is not None and name != "likeliest_endings":
            assert at_point(getattr(chain, name)(*arguments, **options)) == expected, name

    # A game that survives each step with chance z reaches the target with the generating function at z.
    z = Fraction(2, 3)
    fading = {s: {t: z * chance for t, chance in row.items()} | {"gone": 1 - z} for s, row in table.items()}
    assert at_point(chain.generating_function(targets)).subs("z", z) == oracle.probability(fading, 0, targets)
