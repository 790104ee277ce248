"""Whatever could change a chain's answer is used, or the question is refused with what settles it."""

import io
import json
import math
import pickle
import random
from collections import defaultdict
from fractions import Fraction
from functools import partial

import pytest
import sympy

from exactprob import (
    Between,
    Chain,
    Game,
    InputError,
    LimitError,
    Max,
    explain,
    read_chain,
    read_game,
    report,
    simulate,
)
from tests.oracles import chains as oracle
from tests.oracles import scores
from tests.random_chains import PLACES, PRIMES, ROUTES, any_table, check

pytestmark = pytest.mark.filterwarnings("error::exactprob.ExactProbWarning")

VIA = """from,to,probability,reward
home,bridge,1/4,1
home,ford,3/4,2
bridge,town,4/5,10
bridge,lost,1/5,0
ford,town,1/3,0
ford,lost,2/3,0
"""
SORTED = "from,to,count\nward,ward,20\ndesk,ward,10\nward,exit,10\n"
LOOP = "from,to,probability,reward\nwork,retired,1,1\nretired,retired,1,5\n"
DISCOUNTED = json.dumps(
    {
        "discount": 0.5,
        "transitions": {"a": {"a": "1/2", "end": "1/2"}},
        "rewards": {"r": {"states": {"a": 1}}},
    }
)


def read(text):
    return read_chain(io.StringIO(text))


def ruin(up="1/3"):
    return Chain(2, lambda purse: {purse + 1: up, purse - 1: f"1 - {up}"} if 0 < purse < 4 else None)


def pay(state, following):
    return Fraction(state - 2 * following, 3) or 1


def summed(by_pair):
    sums = defaultdict(Fraction)
    for (state, _), value in by_pair.items():
        sums[state] += value
    return dict(sums)


def expectations(chain, table, start, target, steps):
    """Each question with the oracle's answer, from its table of pairs (state, conditions met)."""
    pairs = oracle.reachable(table, start)
    stops, endings = {pair for pair in pairs if pair[0] == target}, oracle.endings_of(table, start)
    nothing, half = dict.fromkeys(pairs, Fraction(0)), Fraction(1, 2)

    def earned(pair, following):
        return pay(pair[0], following[0])

    chances = summed({ending: oracle.probability(table, start, {ending}) for ending in endings})
    yield partial(chain.probability, target), oracle.probability(table, start, stops)
    yield partial(chain.probability, target, within=steps), oracle.within(table, start, stops, steps)
    yield chain.endings, chances
    yield chain.likeliest_endings, {s: p for s, p in chances.items() if p == max(chances.values())}
    yield chain.never, 1 - sum(chances.values(), Fraction(0))
    yield partial(chain.expected_payoff, abs), sum((s * p for s, p in chances.items()), Fraction(0))
    yield partial(chain.after, steps), summed(nothing | oracle.after(table, start, steps))
    yield chain.stationary, summed(oracle.stationary(table, start))
    yield chain.expected_visits, summed({p: oracle.visits(table, start, p) for p in pairs - endings})
    for named, until in ((None, endings), (target, stops)):
        mean, variance = oracle.mean_and_variance(table, start, until)
        yield partial(chain.expected_steps, named), mean
        yield partial(chain.variance_of_steps, named), variance
        yield partial(chain.lengths, named, up_to=steps), oracle.lengths(table, start, until, steps)
        assert chain.length_quantile(half, named) == oracle.quantile(table, start, until, half)
    total = partial(chain.expected_reward, pay, target)
    yield partial(total, within=steps), oracle.reward_within(table, start, stops, earned, steps)
    yield partial(total, discount=half), oracle.discounted(table, start, stops, earned, half)
    moves = {s: [(t, p, earned(s, t)) for t, p in table[s].items()] for s in pairs - stops}
    listed = scores.within(moves, {start: 1}, lambda pair: pair[0], steps)
    score = chain.score(reward=pay, payoff=abs, target=target, within=steps)
    yield score.distribution, listed
    yield partial(score.moment, 2), sum(chance * each**2 for each, chance in listed.items())
    if oracle.probability(table, start, stops | endings) == 1:
        yield total, oracle.reward(table, start, stops | endings, earned)
        moves = {pair: row for pair, row in moves.items() if pair not in endings}
        square = scores.moment(moves, {start: 1}, lambda pair: pair[0], 2)
        yield partial(chain.score(reward=pay, payoff=abs, target=target).moment, 2), square
    first = min(stops, key=lambda pair: pair[1][::-1])
    away = (p * oracle.mean_and_variance(table, to, stops)[0] for to, p in table[first].items())
    yield partial(chain.expected_return, target), 1 + sum(away, Fraction(0))


@pytest.mark.parametrize("seed", range(60))
def test_every_question_given_any_states(seed, force):
    force(list(ROUTES)[seed % len(ROUTES)])
    rng = random.Random(seed)
    table, conditions = any_table(rng), []
    chain = Chain(0, table.get)
    for _ in range(rng.choice((1, 1, 2, 3))):
        conditions.append(set(rng.choices(chain.states[1:] or [0], k=rng.randint(1, 2))))
        chain = chain.given(conditions[-1])
    pairs, start = oracle.passing(table, 0, conditions)
    assert sorted(chain.states) == sorted({state for state, _ in oracle.reachable(pairs, start)})
    target = rng.choice(chain.states)
    for ask, expected in expectations(chain, pairs, start, target, rng.randint(0, 6)):
        check(ask, expected, rng.sample(PRIMES, 2), rng.sample(PLACES, 1))
    by_start = {}
    for state in chain.states:
        pairs, start = oracle.passing(table, state, conditions)
        if start in pairs:
            by_start[state] = oracle.probability(pairs, start, {pair for pair in pairs if pair[0] == target})
    assert pickle.loads(pickle.dumps(chain)).from_states().probability(target) == by_start


def test_a_game_plays_on_after_its_condition(run):
    assert "1/3" in run('solve examples/craps.csv --given "point 4" --target win').out.split()
    chain = read(VIA).given("bridge")
    assert chain.endings() == {"town": Fraction(4, 5), "lost": Fraction(1, 5)}
    assert (chain.expected_reward(), chain.expected_reward(target="bridge")) == (9, 1)
    assert chain.score().distribution() == {1: Fraction(1, 5), 11: Fraction(4, 5)}
    assert chain.matrix(["home", "bridge"]).tolist() == [[0, 1], [0, 0]]
    with pytest.raises(InputError, match='goes on from "bridge"'):
        chain.expected_payoff({"bridge": 1})


def test_a_state_before_and_after_the_condition():
    chain = ruin().given(3)  # from 3, the top comes with the chance 7/15
    page = str(explain(chain, 2, ask="steps", diagram=True))
    assert "Chain of 5 states" in page
    assert "Target: 2\n" in page
    assert "2 (after 3)" in page
    assert ruin("p").given(3).probability(4).subs("p", sympy.Rational(1, 3)) == sympy.Rational(7, 15)
    with pytest.raises(InputError, match="both before and after"):
        chain.matrix()


def test_endless_earnings_after_a_condition():
    rows = {"s": {"via": "1/2", "out": "1/2"}, "via": {"a": 1}, "a": {"b": 1}, "b": {"a": 1}}
    chain = Chain("s", rows.get).given("via")
    assert chain.expected_reward(lambda state, to: {"a": -3, "b": 1}.get(to)) == -math.inf


def test_a_condition_inside_a_wide_roll(force):
    force(hidden_states=True)
    chain = Chain(0, lambda at: {Between(at + 1, at + 3): 1} if at < 3 else None)
    assert chain.given(2).endings() == dict.fromkeys((3, 4, 5), Fraction(1, 3))
    assert chain.given(4).given(2).expected_steps() == Fraction(9, 4)


def test_the_copies_of_a_condition_are_limited(monkeypatch):
    monkeypatch.setattr("exactprob.base.limits.MAX_COMPILED_STATES", 15)
    with pytest.raises(LimitError, match="doubles the chain's 10 states"):
        ruin().given(3).given(1)


def test_an_ending_is_no_default_start():
    rows = [[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]]
    chain = Chain.from_matrix(rows)
    for ask in (
        *(chain.expected_steps, chain.stationary, partial(chain.given, 2), chain.given(0).from_states),
        *(partial(chain.score, reward=1), partial(report, chain), partial(simulate, chain, 10)),
    ):
        with pytest.raises(InputError, match=r"is an ending.*start=.*from_states\(\)"):
            ask()
    assert chain.from_states().expected_steps() == {0: 0, 1: 1, 2: 0}
    assert Chain.from_matrix(rows, start=0).expected_steps() == Chain.from_matrix([[1]]).expected_steps() == 0
    assert (chain.expected_return(0), chain.matrix().shape) == (1, (3, 3))


def test_a_sorted_log_needs_its_start(run):
    refusal = run("solve --ask steps", SORTED)
    assert refusal.status == 2
    assert all(word in refusal.err for word in ('"desk"', "--start", "--every-start"))
    assert "4" in run("solve --ask steps --start desk", SORTED).out.split()
    assert read(SORTED).stationary()["exit"] == 1


@pytest.mark.parametrize("seed", range(60))
def test_which_default_starts_are_refused(seed):
    table = any_table(random.Random(seed))
    table = dict(reversed([(state, row or {state: 1}) for state, row in table.items()]))
    first, roots = next(iter(table)), {s for s in table if oracle.reachable(table, s) == set(table)}
    chain = Chain.from_matrix([[row.get(to, 0) for to in table] for row in table.values()], list(table))
    if first not in roots and (roots or set(table[first]) == {first}):
        with pytest.raises(InputError, match="no start is named"):
            chain.never()
    else:
        assert chain.probability(0) == oracle.probability(table, first, {0})


def test_a_files_discount_is_the_default_of_its_totals(run):
    chain = read(DISCOUNTED)
    assert chain.expected_reward() == chain.given("end").expected_reward() == Fraction(4, 3)
    assert [chain.expected_reward(discount=each) for each in (1, "1/3")] == [2, Fraction(6, 5)]
    assert [chain.expected_payoff({"end": 3}, discount=each) for each in (None, 1)] == [1, 3]
    assert simulate(chain, 2000, seed=1, payoff={"end": 3}).estimates["payoff"].mean == pytest.approx(1, 0.1)
    assert (chain.expected_steps(), chain.score(discount=1).mean()) == (2, 2)
    assert "Discount 1/2" in run("solve --ask reward", DISCOUNTED).out
    assert "No discount" in run("solve --discount 1", DISCOUNTED).out
    assert "give --discount 1" in run("solve --ask score", DISCOUNTED).err
    with pytest.raises(InputError, match=r"discount 1/2.*discount=1"):
        chain.score()


def test_a_paying_loop_is_played_under_a_limit():
    rows, amounts = {"work": {"retired": 1}, "retired": {"retired": 1}}, {"work": 1, "retired": 5}
    for chain, reward in (
        (read(LOOP), None),
        (read(LOOP).given("retired"), None),
        (read(LOOP).given("work"), None),
        (Chain("work", rows.get), amounts),
        (Chain("work", rows.get), lambda state: amounts[state]),
    ):
        assert chain.expected_reward(reward, within=3) == 11
        assert chain.expected_reward(reward, discount="1/2") == 6
        assert (
            chain.expected_reward(reward, "retired")
            == chain.expected_reward(reward, "retired", within=3)
            == 1
        )
        assert chain.score(reward=reward, within=3).distribution() == {11: 1}
        assert simulate(chain, 5, ask="reward", reward=reward, within=3).estimates["reward"].mean == 11
        if not callable(reward):
            for ask in (chain.expected_reward, chain.score):
                with pytest.raises(InputError, match=r'"retired" has a reward on its loop.*within='):
                    ask(reward=reward)


def test_a_paying_loop_that_is_out_of_reach(run):
    text = "from,to,probability,reward\na,b,1/2,1\na,end,1/2,3\nb,pit,1,0\npit,pit,1,5\n"
    assert "--within" in run("solve --ask reward", text).err
    assert (read(text).expected_reward(target="b"), read(text).given("end").expected_reward()) == (2, 3)


def test_a_reward_that_can_never_be_earned_is_refused():
    with pytest.raises(InputError, match=r"pays only at endings.*expected_payoff"):
        ruin().expected_reward(lambda purse: 10 * (purse == 4))
    assert Chain(0, lambda _: None).expected_reward(lambda _: 1) == 0
    game = Game("a", {"a": Max({"work": {"b": 1}, "rest": {"b": 1}})}.get)
    with pytest.raises(InputError, match="take three"):
        game.solve(reward=lambda state, pick: 3 * (pick == "work"))


def test_a_label_that_leaves_out_the_state_of_its_name_is_refused():
    chain = read(json.dumps({"transitions": {"a": {"win": "1/3", "b": "2/3"}}, "labels": {"win": ["b"]}}))
    with pytest.raises(InputError, match="both a state and a label"):
        chain.probability("win")


def test_a_name_may_be_typed_with_its_accent_apart():
    chain, typed = read("from,to,probability\ncaf\xe9,th\xe9,1\n"), ("cafe\u0301", "the\u0301")
    assert chain.probability(typed[1]) == chain.expected_payoff({typed[1]: 1}) == 1
    assert chain.expected_reward({typed[0]: 2}) == 2


@pytest.mark.parametrize("options", [{}, {"reward": "r"}, {"within": 3}, {"reward": "r", "discount": "1/2"}])
def test_a_targets_own_reward_is_left_out_of_a_plays_chain(options):
    moves = {"a": {"go": {"t": 1}, "give up": {"end": 1}}, "t": {"on": {"end": 1}}}
    text = json.dumps({"transitions": moves, "rewards": {"r": {"states": {"a": 1, "t": 5}}}})
    game = read_game(io.StringIO(text), goal="min" if "reward" in options else "max")
    assert game.solve("t", **options).chain().expected_reward("r") == 1
    assert game.chain({"a": "go"}).expected_reward("r", "t") == 1
