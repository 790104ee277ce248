"""Every member of Score, in every form and by every route, against a naive enumeration."""

import math
import random
from fractions import Fraction
from functools import partial
from itertools import accumulate

import pytest
import sympy

from exactprob import Chain, InputError
from exactprob.base.tuning import forcing
from tests.oracles import chains as oracle
from tests.oracles import scores
from tests.random_chains import PLACES, PRIMES, ROUTES, any_table, check, random_row

pytestmark = pytest.mark.filterwarnings("ignore::exactprob.ExactProbWarning")


@pytest.fixture(params=range(12))
def rng(request, force):
    force(list(ROUTES)[request.param % len(ROUTES)])
    return random.Random(request.param)


def any_reward(rng, amounts):
    """As the user writes it, and as a function of the move."""
    table = {(s, t): rng.choice(amounts) for s in range(9) for t in range(9)}
    return rng.choice(
        [
            (lambda state, following: table[state, following], lambda s, t: table[s, t]),
            (lambda state, following: table[0, following], lambda s, t: table[0, t]),
            (lambda state: table[state, 0], lambda s, t: table[s, 0]),
            (amounts[-1], lambda s, t: amounts[-1]),
            (None, lambda s, t: 0),
        ]
    )


def payoff(state):
    return Fraction(3 - state, 2)


def narrowed(rng, chain, table, must_stop):
    """Perhaps under a condition, and perhaps from several starts. Also the target and the oracle's starts."""
    target = set(rng.sample(chain.states, 1)) if rng.random() < 0.4 else set()
    stops = target | oracle.endings_of(table, 0)
    if rng.random() < 0.3 or (must_stop and oracle.probability(table, 0, stops) < 1):
        met = {chain.states[-1]}
        table = oracle.ended_at(table, met)
        target &= oracle.reachable(table, 0)
        chain, table = Chain(0, table.get).given(met), oracle.conditioned(table, met)
    starts = [0]
    if rng.random() < 0.3:
        stopping = [
            s for s in chain.states if oracle.probability(table, s, target | oracle.endings_of(table, s)) == 1
        ]
        starts = [0, *(state for state in stopping[-2:] if state)]
        chain = chain.from_states(starts)
        return chain, table, target, starts, lambda answers: dict(zip(starts, answers, strict=True))
    return chain, table, target, starts, lambda answers: answers[0]


def rules(table, target, pay, start, plays_loops=False):
    stops = target | {s for s in oracle.endings_of(table, start) if not (plays_loops and table.get(s))}
    moving = oracle.reachable(table, start, stops) - stops
    return {s: [(t, chance, pay(s, t)) for t, chance in table[s].items()] for s in moving}, {start: 1}


def check_listed(rng, score, keyed, distributions, up_to=None):
    """The members that follow from the distribution, of which all up to `up_to` is known."""
    forms = rng.sample(PRIMES, 2), rng.sample(PLACES, 1)
    listed = [{s: p for s, p in each.items() if up_to is None or s <= up_to} for each in distributions]
    check(partial(score.distribution, up_to), keyed(listed), *forms)
    assert str(score.distribution(up_to, digits=1)).count("mpq(") == sum(
        s % 1 != 0 for each in listed for s in each
    )
    bar = rng.choice([*listed[0], -100]) - rng.choice((0, Fraction(1, 7)))
    tails = [1 - sum((p for s, p in each.items() if s < bar), Fraction(0)) for each in listed]
    check(partial(score.at_least, bar), keyed(tails), *forms)
    cut = [{s: p for s, p in each.items() if s <= bar} for each in listed]
    assert score.distribution(bar) == keyed(cut)
    tie = rng.choice([0, *accumulate(listed[0].values())])
    for share in (tie, min(1, tie + Fraction(1, 10**40)), Fraction(1, 2), 1):
        expected = [scores.quantile(each, share) for each in listed]
        if None not in expected:
            assert score.quantile(share) == keyed(expected)


def check_moments(rng, score, keyed, moment):
    forms = rng.sample(PRIMES, 2), rng.sample(PLACES, 1)
    check(score.mean, keyed(moment(1)), *forms)
    check(score.variance, keyed([b - a * a for a, b in zip(moment(1), moment(2), strict=True)]), *forms)
    order = rng.choice((0, 3, 4, 9))
    check(partial(score.moment, order), keyed(moment(order)), *forms)
    with forcing(series=True):
        check(partial(score.moment, 5), keyed(moment(5)), forms[0], ())


def test_within_a_number_of_steps(rng):
    for amounts in ((0, 1, 2), (0, -1, Fraction(2, 3), 2)):
        table = any_table(rng, has_tiny=rng.random() < 0.2)
        chain, table, target, starts, keyed = narrowed(rng, Chain(0, table.get), table, must_stop=False)
        (reward, pay), steps = any_reward(rng, amounts), rng.randint(0, 9)
        score = chain.score(reward=reward, payoff=payoff, target=target or None, within=steps)
        listed = [
            scores.within(*rules(table, target, pay, start, callable(reward)), payoff, steps)
            for start in starts
        ]
        check_listed(rng, score, keyed, listed)
        check_moments(
            rng,
            score,
            keyed,
            lambda k, found=listed: [sum(p * s**k for s, p in own.items()) for own in found],
        )


def test_until_the_game_stops(rng):
    table = any_table(rng, has_tiny=rng.random() < 0.2)
    chain, table, target, starts, keyed = narrowed(rng, Chain(0, table.get), table, must_stop=True)
    for amounts in ((0, 0, 2, 1), (0, -1, Fraction(2, 3), -2)):
        reward, pay = any_reward(rng, amounts)
        score = chain.score(reward=reward, payoff=payoff, target=target or None)
        games = [(*rules(table, target, pay, start), payoff) for start in starts]
        check_moments(rng, score, keyed, lambda k, games=games: [scores.moment(*each, k) for each in games])
        if min(amounts) == 0:
            check_listed(rng, score, keyed, [scores.until_stopped(*each, 6) for each in games], up_to=3)


def test_rewards_that_cancel_on_every_cycle_give_finitely_many_scores(rng):
    table = any_table(rng)
    chain, table, target, starts, keyed = narrowed(rng, Chain(0, table.get), table, must_stop=True)
    height = [rng.randint(-3, 3) for _ in range(9)]

    def pay(s, t):
        return height[t] - height[s] + (s not in oracle.reachable(table, t))

    score = chain.score(reward=pay, payoff=payoff, target=target or None)
    listed = [scores.until_stopped(*rules(table, target, pay, start), payoff, math.inf) for start in starts]
    check_listed(rng, score, keyed, listed)


def test_a_drawn_start(rng):
    table = any_table(rng)
    starts = random_row(rng, rng.sample(sorted(table), min(3, len(table))))
    reward, pay = any_reward(rng, (-1, 0, 3))
    moves = {
        s: [(t, p, pay(s, t)) for t, p in row.items()]
        for s, row in table.items()
        if callable(reward) or set(row) - {s}
    }
    listed = scores.within(moves, starts, payoff, 4)
    score = Chain.from_distribution(starts, table.get).score(reward=reward, payoff=payoff, within=4)
    check_listed(rng, score, lambda answers: answers[0], [listed])
    check(partial(score.moment, 2), sum(p * s * s for s, p in listed.items()), PRIMES[2:4], PLACES[1:])


@pytest.mark.parametrize("within", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_formulas_agree_with_the_oracle_at_a_point(seed, within):
    rng = random.Random(seed)
    (p, a), point = sympy.symbols("p a"), {"p": Fraction(2, 7), "a": Fraction(-5, 3)}

    def table(p):
        return {0: {0: p / 2, 1: p / 2, 2: 1 - p}, 1: {0: 1 - p, 3: p}}

    def at_point(answer):
        return sympy.sympify(answer).subs(point)

    chain, numeric = Chain(0, table(p).get), table(point["p"])
    if seed % 2:
        chain, numeric = chain.given(3), oracle.conditioned(numeric, {3})
    reward = (lambda s: a + s) if seed < 2 else (lambda s, t: a * t + s)
    game = rules(numeric, set(), lambda s, t: point["a"] * (1 if seed < 2 else t) + s, 0)
    score = chain.score(reward=reward, payoff=payoff, within=within)
    if within is None:
        assert at_point(score.moment(3)) == scores.moment(*game, payoff, 3)
    else:
        assert at_point(score.moment(3)) == sum(q * s**3 for s, q in scores.within(*game, payoff, 3).items())
    with pytest.raises(InputError, match="scores have symbols"):
        score.distribution(5)
    reward, pay = any_reward(rng, (1, 2))
    game = (*rules(numeric, set(), pay, 0), payoff)
    listed = scores.until_stopped(*game, 6) if within is None else scores.within(*game, 3)
    found = chain.score(reward=reward, payoff=payoff, within=within).distribution(4)
    assert {s: at_point(q) for s, q in found.items()} == {s: q for s, q in listed.items() if s <= 4}
