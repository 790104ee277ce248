"""A game with Between means the game with those moves written out, whatever the question."""

import random
from fractions import Fraction
from functools import partial

import pytest

from exactprob import Between, Chain, InputError, LimitError, explain, report, simulate
from tests.oracles import chains as oracle
from tests.questions.test_random_chains import check_all
from tests.random_chains import ROUTES, check, random_row

pytestmark = pytest.mark.filterwarnings("ignore::exactprob.ExactProbWarning")


@pytest.fixture(autouse=True)
def _hidden_states(force):
    force(hidden_states=True)


def random_game(rng):
    """The moves with ranges, and the table with them written out."""
    size, wide, table = rng.randint(4, 9), {}, {}
    for state in range(size):
        lows = [rng.randrange(size) for _ in range(rng.choice((0, 1, 1, 2)))]
        spans = (
            [(low, rng.randint(low, min(low + 4, size - 1))) for low in lows] if state else [(0, size - 1)]
        )
        row = random_row(rng, spans)
        wide[state], table[state] = [(Between(*span), chance) for span, chance in row.items()], {}
        for (low, high), chance in row.items():
            for target in range(low, high + 1):
                table[state][target] = table[state].get(target, 0) + chance / (high - low + 1)
    return wide, table


@pytest.mark.parametrize("seed", range(12))
def test_every_question_agrees_with_the_game_written_out(seed, force):
    force(list(ROUTES)[seed % len(ROUTES)])
    rng = random.Random(seed)
    wide, table = random_game(rng)
    chain, starts = Chain(0, wide.get), 0
    assert chain._process.model.hidden
    if seed % 3 == 1:
        met = {max(table)}
        chain = Chain(0, oracle.ended_at(wide, met).get).given(met)
        table = oracle.conditioned(oracle.ended_at(table, met), met)
    if seed % 3 == 2:
        chain = chain.from_states(starts := [0, 2])
    assert set(chain.states) == oracle.reachable(table, 0)
    check_all(rng, chain, table, starts)
    plain = Chain(0, table.get)
    plain = plain.from_states(starts) if starts else plain
    assert chain.matrix(plain.states) == plain.matrix()
    for ask in (
        lambda each: each.expected_reward(lambda state: state),
        lambda each: each.expected_reward(2),
        lambda each: each.length_quantile("3/4"),
        lambda each: each.generating_function().subs("z", Fraction(1, 2)) if not starts else 0,
        lambda each: each.from_states().expected_steps(),
        lambda each: each.score(reward=1, payoff=abs).moment(3),
        lambda each: each.score(reward=abs).moment(9),
        lambda each: each.score(reward=1, payoff=abs).distribution(9),
        lambda each: each.score(reward=lambda a, b: b - a, payoff=abs, within=3).variance(),
    ):
        assert outcome(ask, chain) == outcome(ask, plain)


def outcome(ask, chain):
    try:
        return ask(chain)
    except InputError as refusal:
        return str(refusal)[:20]


def race(size, **options):
    """A roll moves on by 1 to `size`, so the last square is passed after (1 + 1/size)^(size - 1) rolls."""
    return Chain(0, lambda at: {Between(at + 1, at + size): 1} if at < size else None, **options)


def test_no_hidden_state_shows():
    chain, plain = race(4), Chain(0, lambda at: {at + n: "1/4" for n in range(1, 5)} if at < 4 else None)
    assert repr(chain) == repr(plain)
    for page in (report, explain):
        for ask in (None, "visits", "stationary"):
            assert str(page(chain, ask=ask, diagram=True)) == str(page(plain, ask=ask, diagram=True))
    estimates = simulate(chain, 2000, seed=1, ask=["steps", "visits"]).estimates
    assert estimates["steps"].mean == pytest.approx((5 / 4) ** 3, abs=0.06)
    assert [each.mean for each in estimates["visits"].values()] == pytest.approx(
        [1, 1 / 4, 5 / 16, 25 / 64], abs=0.04
    )


def test_only_some_questions_write_the_moves_out():
    size = 400
    chain, mean = race(size, max_states=1000), (1 + Fraction(1, size)) ** (size - 1)
    for ask in (
        chain.expected_steps,
        partial(chain.expected_reward, lambda at: 1),
        chain.score(reward=1).mean,
    ):
        check(ask, mean, [998244353], [9])
    assert (
        sum(chain.endings().values())
        == chain.expected_payoff(bool)
        == chain.probability(lambda at: at >= size)
    )
    for ask in (lambda: chain.after(1), lambda: chain.score(reward=lambda a, b: b), chain.matrix):
        with pytest.raises(LimitError, match="each Between written out"):
            ask()


def test_a_between_is_not_taken_for_a_target_that_is_never_reached():
    with pytest.raises(InputError, match="pass a list or a range of states"):
        Chain(0, {0: {Between(1, 6): 1}}.get).probability(Between(1, 2))
