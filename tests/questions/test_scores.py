"""Scores with known values, their refusals, and their reports."""

import io
import json
import math
import pickle
from collections import Counter
from fractions import Fraction
from itertools import count, product

import pytest

from exactprob import Chain, Game, InputError, LimitError, Max, NoResidueError, read_chain, weighted
from exactprob.base import limits
from exactprob.model.model import ModelBuilder

PRIME = 998244353
# A step pays 0 or 10 and may end the game, so its mean alone would hide most of the variance.
LOTTERY = "from,to,probability,reward\ns,end,1/4,0\ns,end,1/4,10\ns,t,1/2,1\nt,end,1/2,2\nt,end,1/2,-2\n"
EXPLODING = "from,to,probability,reward\nroll,roll,1/6,6\n" + "".join(
    f"roll,end,1/6,{n}\n" for n in range(1, 6)
)


def exploding():
    return Chain(6, lambda last: weighted(range(1, 7)) if last == 6 else None).score(
        reward=lambda _, roll: roll
    )


def flips(count):
    coin = Chain("T", lambda last: weighted("HT"))
    return coin.score(reward=lambda a, b: {"HH": 1, "HT": -1}.get(a + b, 0), within=count)


def ruin(up="1/2"):
    return Chain(2, lambda at: {at + 1: up, at - 1: f"1 - {up}"} if 0 < at < 5 else None)


def test_four_dice_less_the_lowest():
    chain = Chain(
        (),
        lambda rolls: weighted(tuple(sorted((*rolls, n))) for n in range(1, 7)) if len(rolls) < 4 else None,
    )
    score = chain.score(payoff=lambda rolls: sum(rolls[1:]))
    assert (score.mean(), score.variance()) == (Fraction(15869, 1296), Fraction(13612487, 1679616))
    assert (score.at_least(15), score.quantile("1/2")) == (Fraction(25, 108), 12)
    counts = Counter(sum(rolls) - min(rolls) for rolls in product(range(1, 7), repeat=4))
    assert list(score.distribution().items()) == [(n, Fraction(counts[n], 6**4)) for n in range(3, 19)]
    assert {type(each) for each in [*score.distribution(), score.quantile(1)]} == {int}


def test_an_exploding_die():
    score = exploding()
    assert (score.mean(), score.variance(), score.at_least(10)) == tuple(
        map(Fraction, ("21/5", "266/25", "1/12"))
    )
    assert list(score.distribution(up_to=13)) == [1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 13]
    assert [score.quantile(share) for share in (0, "5/6", 1 - Fraction(1, 6**30), 1)] == [1, 5, 179, math.inf]
    assert (score.quantile("9/10", digits=1), score.quantile("9/10", mod=7)) == ("9.0", 2)
    assert pickle.loads(pickle.dumps(score)).at_least(10) == Fraction(1, 12)


def test_litts_flips():
    score = flips(100)
    assert (score.mean(), score.variance()) == (0, Fraction(99, 2))
    assert score.at_least(1, digits=10) == "0.4576402592"
    assert round(1 - score.at_least(0), 10) == Fraction("0.4858327983")


def test_a_moment_after_very_many_steps():
    steps = 10**18  # the variance is (steps - 1) / 2
    assert flips(steps).variance(mod=PRIME) == (steps - 1) * pow(2, -1, PRIME) % PRIME
    assert flips(10**9).variance(digits=2) == "499999999.50"
    assert list(ruin().score(reward=lambda a, b: b - a, within=steps).distribution(mod=PRIME)) == [
        -2,
        0,
        2,
        3,
    ]


def test_a_median_that_is_met_exactly_needs_no_long_fraction():
    # Half the games stop at once with nothing, and the others have the score 1 wherever they then are.
    rows = {"s": {"out": "1/2", "a": "1/2"}, "a": {"a": "1/3", "b": "2/3"}, "b": {"a": "1/5", "b": "4/5"}}
    assert Chain("s", rows.get).score(payoff={"a": 1, "b": 1}, within=10**18).quantile("1/2") == 0


def test_a_high_moment_of_successes():
    """Codeforces 1278F."""
    tries = Chain(0, lambda _: {1: "1/244", 0: "243/244"})
    assert tries.score(reward=lambda _, won: won, within=998).moment(353, mod=PRIME) == 896254151


def test_the_highest_moment_after_a_billion_tries():
    """Codeforces 1278F."""
    tries = Chain(0, lambda _: {1: "1/1337", 0: "1336/1337"})
    assert tries.score(reward=lambda _, won: won, within=PRIME - 1).moment(5000, mod=PRIME) == 326459680


@pytest.mark.parametrize("prime", [PRIME, 1009, 2**89 - 1])
def test_the_highest_moment_of_a_purse(prime):
    expected = (3 * pow(-2, 5000, prime) + 2 * pow(3, 5000, prime)) * pow(5, -1, prime) % prime
    assert ruin().score(reward=lambda a, b: b - a).moment(5000, mod=prime) == expected


def waiting(chance):
    return Chain(0, {0: {0: f"1 - {chance}", 1: chance}}.get).score(reward=1)


def heads(count, base=0):
    return Chain(0, lambda _: weighted([0, 1])).score(reward=lambda _, head: base + head, within=count)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: waiting("1e-9").quantile("1/2"),
        lambda: exploding().distribution(10**9),
        lambda: heads(10**5).at_least(10**4),
        lambda: heads(10**5, base=1).at_least(150_000),
    ],
)
def test_a_hopeless_distribution_is_refused_before_it_is_unfolded(monkeypatch, ask):
    nodes, add = count(), ModelBuilder.add_tidy_choices
    monkeypatch.setattr(ModelBuilder, "add_tidy_choices", lambda *given: (next(nodes), add(*given)))
    with pytest.raises(LimitError, match="mean and the variance"):
        ask()
    assert next(nodes) < 2000


def test_what_is_within_reach_is_not_refused_beforehand():
    assert waiting("1/1000").quantile("1/2") == math.ceil(math.log(0.5) / math.log(0.999))
    assert waiting("1e-9").quantile("1e-6") == 1001
    below = sum(math.comb(10**9, k) for k in range(300))
    assert heads(10**9).at_least(300, mod=PRIME) == (1 - below * pow(2, -(10**9), PRIME)) % PRIME


def test_the_place_of_a_ball_after_swaps():
    """AtCoder ABC360 E."""
    swaps = list(product(range(1, 5), repeat=2))
    ball = Chain(1, lambda at: weighted(b if at == a else a if at == b else at for a, b in swaps))
    assert ball.score(payoff=lambda at: at, within=4).mean(mod=PRIME) == 592707587


def test_the_change_of_a_purse_has_two_scores():
    assert ruin().score(reward=lambda a, b: b - a).distribution() == {-2: Fraction(3, 5), 3: Fraction(2, 5)}


def test_a_game_that_surely_stops_in_time_is_not_paid_on_the_way():
    score = Chain(0, {0: {1: "1/2", 2: "1/2"}, 1: {2: 1}}.get).score(
        reward=1, payoff={1: 50, 2: 1}, within=10**18
    )
    assert (score.moment(2), score.distribution()) == (
        Fraction(13, 2),
        {2: Fraction(1, 2), 3: Fraction(1, 2)},
    )


def test_the_rewards_of_repeated_moves_stay_apart():
    chain = read_chain(io.StringIO(LOTTERY))
    expected = dict.fromkeys((-1, 0, 3, 10), Fraction(1, 4))
    for score in (chain.score(), chain.score(within=2), chain.given("end").score()):
        assert (score.distribution(), score.variance()) == (expected, Fraction(110, 4) - 9)


def test_the_score_of_best_play():
    rules = {"s": Max({"safe": {"two": 1}, "bold": {"six": "1/2", "none": "1/2"}})}
    prizes = {"two": 2, "six": 6, "none": 0}
    play = Game("s", rules.get).solve(reward=lambda state, following: prizes[following])
    assert play.chain().score().distribution() == {0: Fraction(1, 2), 6: Fraction(1, 2)}


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda: ruin().score(), InputError, "needs a reward or a payoff"),
        (
            lambda: Chain(0, lambda s: {1 - s: 1}).score(reward=1),
            InputError,
            "may never stop.* state 0.* given",
        ),
        (lambda: ruin().score(payoff={2: 1}), InputError, "the game goes on from 2"),
        (lambda: ruin().score(reward=1, within=-1), InputError, "within"),
        (lambda: exploding().distribution(), InputError, "infinitely many; .* up_to"),
        (lambda: ruin().score(reward={1: 1, 2: -2}).at_least(0), InputError, "both signs; .* within"),
        (lambda: ruin().score(reward=-1).quantile("1/2"), InputError, "negative; count them as costs"),
        (lambda: ruin().score(payoff={0: "x"}).distribution(), InputError, "scores have symbols"),
        (lambda: ruin("p").score(reward=1).quantile("1/2"), InputError, "depends on the symbols"),
        (lambda: ruin("p").score(reward=1).mean(digits=2), InputError, "no decimal"),
        (lambda: exploding().at_least(2.5), InputError, "5/2"),
        (lambda: exploding().distribution("x"), InputError, "highest score must be a number"),
        (lambda: exploding().quantile(2), InputError, "from 0 to 1"),
        (lambda: exploding().moment(-1), InputError, "order of a moment"),
        (lambda: exploding().moment(10**6), LimitError, "over the limit of 5,000"),
        (lambda: exploding().at_least(10**9), LimitError, "distribution needs more than .* up_to"),
        (lambda: flips(10**9).distribution(), LimitError, "distribution .* mean and the variance"),
        (lambda: flips(10**9).moment(200, digits=2), LimitError, "this moment needs more"),
    ],
)
def test_refusals(monkeypatch, ask, error, message):
    monkeypatch.setattr(limits, "MAX_SCORED_MOVES", 5000)
    with pytest.raises(error, match=message) as caught:
        ask()
    assert "\n" not in str(caught.value)


def solved(run, flags, game):
    status, out, err = run(f"solve {flags} --format json", game)
    assert (status, err) == (0, "")
    return json.loads(out)


def test_the_json_of_a_score(run):
    score = solved(run, "--ask score --up-to 7 --mod 7", EXPLODING)["score"]
    assert list(score) == ["mean", "variance", "distribution"]
    assert score["variance"] == {"exact": "266/25", "decimal": "10.6400000000", "residue": "0"}
    assert {key: each["exact"] for key, each in score["distribution"].items()} == {
        **dict.fromkeys("12345", "1/6"),
        "7": "1/36",
    }
    assert list(solved(run, "--ask score", EXPLODING)["score"]) == ["mean", "variance"]


@pytest.mark.parametrize(
    ("flags", "scores"),
    [
        ("--ask score", "-1 0 3 10"),
        ("--ask score --payoff end=1/2", "1/2"),
        ("--ask score --reward reward --payoff end=1/2", "-1/2 1/2 7/2 21/2"),
        ("--ask score --target t", "0 1 10"),
        ("--ask score --within 1 --no-fraction", "0 1 10"),
        ("--up-to -5", ""),
    ],
)
def test_the_flags_of_a_score(run, flags, scores):
    assert list(solved(run, flags, LOTTERY)["score"]["distribution"]) == scores.split()


def test_the_report_on_a_score(run):
    page = " ".join(run("solve --ask score --up-to 10 --digits 3 --explain", EXPLODING).out.split())
    assert "10 1/36 ≈ 0.028 1/12 ≈ 0.083" in page
    assert "mean score 21/5 = 4.200 variance of the score 266/25 = 10.640" in page
    assert "= 21/5" in page.partition("Derivation")[2]
    assert "distribution is left out: a cycle through" in run("solve --ask score", EXPLODING).out
    assert "is for a chain" in run("solve examples/stakes.csv --max --target rich --up-to 3").err


def test_a_simulated_score(run):
    played = solved(run, "--ask score --up-to 3 --simulate 4000 --seed 1", LOTTERY)["simulation"]["score"]
    assert float(played["variance"]["low"]) < 18.5 < float(played["variance"]["high"])
    shares = {score: float(each["mean"]) for score, each in played["distribution"].items()}
    assert shares == pytest.approx({"-1": 0.25, "0": 0.25, "3": 0.25}, abs=0.03)


def test_a_pool_of_icepools_dice_feeds_a_chain():
    damage = pytest.importorskip("icepool").d6.highest(4, 2)
    fight = Chain(12, lambda health: weighted(health - damage) if health > 0 else None)
    two_sixes = sum(rolls.count(6) >= 2 for rolls in product(range(1, 7), repeat=4))
    assert fight.lengths(up_to=1) == [0, Fraction(two_sixes, 6**4)]


def test_a_quantile_with_no_residue_is_not_taken_for_an_infinite_one():
    score = Chain(0, {0: {1: 1}}.get).score(reward="1/7")
    with pytest.raises(NoResidueError):
        score.quantile("1/2", mod=7)
