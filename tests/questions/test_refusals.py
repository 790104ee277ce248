"""What has no answer, or is likely a slip, gets one line."""

import pickle
import warnings
from fractions import Fraction

import gmpy2
import pytest

from exactprob import Chain, InputError, LimitError, report


def ruin(up="1/2", size=4):
    return Chain(size // 2, lambda at: {at + 1: up, at - 1: f"1 - {up}"} if 0 < at < size else None)


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda: ruin().given(4).given(0), InputError, "cannot condition on 0, which the game never reaches"),
        (lambda: ruin().given(lambda at: at > 9), InputError, "cannot condition on that target"),
        (lambda: ruin().given(4).from_states([0]), InputError, "0 cannot meet the condition"),
        (lambda: ruin().from_states([]), InputError, "at least one start"),
        (lambda: ruin().length_quantile("11/10"), InputError, "from 0 to 1, .* not 11/10"),
        (lambda: ruin().length_quantile(-1), InputError, "from 0 to 1"),
        (lambda: ruin().length_quantile(0.9), InputError, "9/10"),
        (lambda: ruin("p").length_quantile("1/2"), InputError, "quantile depends on the symbols"),
        (lambda: ruin().after(-1), InputError, "number of steps"),
        (lambda: ruin().lengths(up_to=-1), InputError, "longest length"),
        (lambda: ruin().expected_reward(1, within=-1), InputError, "within"),
        (lambda: ruin().expected_payoff({3: 1}), InputError, "the game goes on from 3"),
        (lambda: ruin().expected_payoff({5: 1}), InputError, "unknown state 5"),
        (lambda: ruin().expected_return([1, 2]), InputError, "to one state"),
        (lambda: ruin().endings(by="parity"), InputError, "by must be a function"),
        (lambda: ruin().endings(by=lambda at: 1 // at), InputError, "by function failed at state 0"),
        (lambda: ruin().never(mod=7, digits=3), InputError, "not both"),
        (lambda: ruin("p").probability(4, digits=3), InputError, "formula has no decimal"),
        (lambda: ruin().generating_function(digits=3), InputError, "is a formula"),
        (lambda: ruin("z").generating_function(), InputError, 'already hold the symbol "z"'),
        (lambda: ruin().generating_function(symbol="1 + z"), InputError, "must be a name"),
        (lambda: ruin().lengths(up_to=10**7), LimitError, "over the limit of 1,000,000"),
        (lambda: ruin("1/1000").lengths(up_to=900_000), LimitError, "digits=D"),
        (lambda: ruin(size=5000).generating_function(), LimitError, "ask for the lengths instead"),
        (lambda: ruin().after(10**18), LimitError, "digits=D"),
        (lambda: ruin().expected_reward(1, discount=2), InputError, "at most 1.* not 2"),
        (lambda: ruin().expected_reward(1, discount=-0.5), InputError, "above 0.* not -1/2"),
        (lambda: ruin().expected_reward(1, discount=float("nan")), InputError, 'the discount: "nan" is not'),
        (lambda: ruin().expected_reward(1, discount="g"), InputError, "discount: it must be a number"),
    ],
)
@pytest.mark.slow
def test_refusals(ask, error, message):
    with pytest.raises(error, match=message) as caught:
        ask()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "ask",
    [
        lambda chain: chain.probability(0, digits=10**6),
        lambda chain: chain.length_quantile("1/2", digits=10**6),
        lambda chain: report(chain, ask="steps", digits=10**6),
    ],
)
def test_too_many_places_for_all_starts_are_refused_before_the_work(ask):
    with pytest.raises(LimitError, match=r"3,001 numbers of 1,000,000 places .* fewer starts"):
        ask(ruin(size=3000).from_states())


def test_too_many_places_for_one_table_are_refused_before_the_work():
    with pytest.raises(LimitError, match=r"ask for fewer places$"):
        ruin(size=3000).expected_visits(digits=10**6)


def test_a_table_for_each_of_many_starts_is_refused_with_ways_out():
    chain = ruin(size=30_000)
    starts = chain.from_states()
    for ask in (lambda: starts.after(2), starts.stationary, starts.expected_visits):
        with pytest.raises(LimitError, match=r"for each of 30,001 starts .* name fewer starts"):
            ask()
    assert chain.from_states([1, 2]).after(2)[2][0] == Fraction(1, 4)
    assert starts.after(2, by=bool)[1] == {True: Fraction(1, 2), False: Fraction(1, 2)}


def test_a_missing_reward_names_the_kind_of_game(run):
    assert "the chain has no rewards" in run("solve examples/craps.csv --ask reward").err
    assert "the game has no rewards" in run("solve examples/stakes.csv --max --ask reward").err


def test_a_reward_on_an_ending_points_to_the_payoff():
    with pytest.raises(InputError, match=r"ending [04] is never earned.*expected_payoff"):
        ruin().expected_reward({4: 10, 0: -1})
    assert ruin().expected_payoff({4: 10, 0: -1}) == Fraction(9, 2)


@pytest.mark.parametrize("target", [None, "win"])
@pytest.mark.parametrize(
    ("reward", "within"), [(1, None), (1, 5), (lambda state: 1, None), (lambda state, following: 1, None)]
)
def test_an_ending_that_loops_earns_nothing(reward, within, target):
    table = {"start": {"win": "1/2", "lose": "1/2"}, "win": {"win": 1}, "lose": {"lose": 1}}
    with warnings.catch_warnings(action="error"):
        assert Chain("start", table.get).expected_reward(reward, target, within=within) == 1


def test_a_conditioned_chain_can_be_pickled():
    chain = ruin("1/3").given(4).from_states([1, 2])
    chain.expected_steps(digits=5)
    assert pickle.loads(pickle.dumps(chain)).probability(3, within=1) == {1: 0, 2: Fraction(7, 9)}


def test_no_answer_depends_on_the_gmpy2_context():
    with gmpy2.context(precision=2, trap_inexact=True):
        chain = ruin(size=2000)
        assert chain.expected_steps(digits=1) == "1000000.0"
        assert chain.probability(0, within=1000, digits=1) == "0.0"
        with pytest.raises(LimitError):
            chain.after(10**18)
