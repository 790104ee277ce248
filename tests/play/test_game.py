"""The interface of a game and its play, and what they refuse."""

import io
import math
import pickle
import subprocess
import sys
from fractions import Fraction

import pytest

import exactprob
from exactprob import Chain, Game, InputError, LimitError, Max, Min, NoResidueError, audit, read_game
from exactprob.play import solution
from tests.play.helpers import HALF, TINY, game_from

EVEN = {"T": HALF, "L": HALF}


def one_turn(turn):
    return Game("here", lambda state: turn if state == "here" else None)


def dice(state):
    rolls_left, face = state
    again = {(rolls_left - 1, new): "1/6" for new in range(1, 7)}
    return Max({"stop": {(0, face): 1}, "roll": again}) if rolls_left else None


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: one_turn(Max({})), 'Max at state "here" has no choice'),
        (lambda: one_turn(Min({"go": {"T": HALF}})), 'choice "go" out of "here" add up to 1/2'),
        (lambda: Chain("here", lambda _: Max({"go": EVEN})), '"here" is a choice.*use Game'),
        (lambda: one_turn(Max({"go": EVEN})).solve("T", reward=-1), 'from "here" earns the negative -1'),
        (lambda: one_turn(Max({"go": {"T": "p", "L": "1-p"}})).solve("T"), 'out of "here" holds a symbol'),
        (lambda: one_turn(Max({"go": EVEN})).solve(reward="r"), 'reward of "here" holds a symbol'),
        (lambda: one_turn(Max({"go": EVEN})).solve(payoff={"T": "x"}), 'payoff of "T" holds a symbol'),
        (lambda: one_turn(Max({"go": EVEN})).solve(), "give a target, a reward or a payoff"),
        (lambda: one_turn(Max({"go": EVEN})).solve("T", payoff={"T": 1}), "either a target or a payoff"),
        (lambda: one_turn(Max({"go": EVEN})).solve("t"), 'unknown target "t"; did you mean "T"'),
        (lambda: one_turn(Max({"go": EVEN})).solve("T").value("her"), 'did you mean "here"'),
        (lambda: one_turn(Max({"go": EVEN})).solve("T").best_choices([]), "must be hashable"),
        (lambda: one_turn(Max({"a": EVEN, "b": EVEN})).chain({}), 'no choice for "here"; give it "a" or "b"'),
        (lambda: one_turn(Max({"a": EVEN, "b": EVEN})).chain({"here": "c"}), 'unknown choice "c" at "here"'),
        (lambda: one_turn(Max({"a": EVEN, "b": EVEN})).chain("a"), "a mapping or a function"),
        (lambda: Game(0, lambda s: Max({"on": {1 - s: 1}})).solve(reward=1), "surely ends the game from 0"),
        (lambda: Game.from_distribution(EVEN, lambda _: None).solve("T").best_choices(), "name the state"),
    ],
)
def test_bad_input_gets_one_line(attempt, message):
    with pytest.raises(InputError, match=message) as caught:
        attempt()
    assert "\n" not in str(caught.value)


def test_a_total_for_two_names_a_state_of_the_loop_and_none_on_the_way_to_it():
    table = {
        0: (1, {"in": {1: 1}, "out": {"T": 1}}),
        1: (1, {"in": {2: 1}, "out": {"T": 1}}),
        2: (-1, {"stay": {2: 1}, "out": {"T": 1}}),
        "T": None,
    }
    with pytest.raises(InputError, match="loop through 2;"):
        game_from(table, 0).solve(reward=1)


def test_the_limits_hold(monkeypatch):
    with pytest.raises(LimitError, match="more than 50 states"):
        Game(0, lambda n: Max({"on": {n + 1: 1}}), max_states=50)
    line = Game(
        0, lambda n: Max({"on": {n + 1: "1/3", -1: "2/3"}, "off": {-1: 1}}) if 0 <= n < 5000 else None
    )
    monkeypatch.setattr("exactprob.base.limits.MAX_FRACTION_DIGITS", 500)
    play = line.solve(reward=1)
    with pytest.raises(LimitError, match="digits"):
        play.value()
    assert play.value(digits=5) == "1.50000"
    assert [play.value(5000 - n) for n in range(9)] == [(3 - Fraction(3, 3**n)) / 2 for n in range(9)]


def test_a_residue_may_be_missing_or_survive_a_vanishing_divisor(either_size):
    play = one_turn(Max({"a": {"T": "1/7", "L": "1/7", "here": "5/7"}, "b": {"T": "1/7", "L": "6/7"}})).solve(
        "T"
    )
    assert play.value(mod=7) == 4
    with pytest.raises(NoResidueError, match='"b"'):
        play.choice_values(mod=7)


def test_none_is_a_state_and_a_choice_like_any_other():
    table = {
        0: (1, {"on": {None: HALF, "L": HALF}}),
        None: (1, {None: EVEN, 0: {"L": 1}}),
        "T": None,
        "L": None,
    }
    game = game_from(table, 0)
    play = game.solve("T")
    assert (play.value(), play.value(None), play.best_choices(None)) == (HALF / 2, HALF, (None,))
    assert game.chain(play.strategy()).probability("T") == HALF / 2


def test_chains_of_strategies():
    game = Game((3, 0), dice)
    play = game.solve(reward=lambda _, choice, to: -HALF * (choice == "roll"), payoff=lambda end: end[1])
    chain = pickle.loads(pickle.dumps(play)).chain()
    assert (
        chain.expected_reward() + chain.expected_payoff(lambda end: end[1]) == play.value() == Fraction(15, 4)
    )
    asked = []
    at_once = game.chain(lambda state: asked.append(state) or "stop")
    assert (asked, at_once.states, at_once.probability((0, 6))) == ([(3, 0)], ((3, 0), (0, 0)), 0)


def test_the_maximizer_attains_infinity_by_missing_the_target(either_size):
    table = {
        0: (1, {"go": {"T": 1}, "on": {1: HALF, "T": HALF}}),
        1: (1, {"go": {"T": 1}, "stay": {1: 1}}),
        "T": None,
    }
    play = game_from(table, 0).solve("T", reward=1)
    assert (play.value(digits=3), play.strategy()) == (math.inf, {0: "on", 1: "stay"})
    assert play.chain().expected_steps("T") == math.inf


@pytest.mark.parametrize("scale", [Fraction(10) ** 400, Fraction(10) ** -400, Fraction(1, 3**70)])
def test_amounts_past_the_range_of_doubles(scale, either_size):
    table = {
        0: (1, {"a": {1: 1}, "b": EVEN}),
        1: (-1, {"a": {"T": HALF + TINY, "L": HALF - TINY}, "b": {"T": 1}}),
    }
    play = game_from(table | {"T": None, "L": None}, 0).solve(payoff={"T": scale, "L": -scale})
    assert (play.value(), play.strategy()) == (2 * TINY * scale, {0: "a", 1: "a"})


@pytest.mark.parametrize("edge", [TINY**2, TINY**40])
def test_a_gain_that_doubles_cannot_see_travels_far_in_few_rounds(edge, either_size, monkeypatch):
    rounds, compare = [], solution.Comparison
    monkeypatch.setattr(solution, "Comparison", lambda each: rounds.append(each) or compare(each))
    table = {n: (1, {"stop": EVEN, "on": {n + 1: 1}}) for n in range(30)}
    table |= {30: (1, {"on": {"T": HALF + edge, "L": HALF - edge}}), "T": None, "L": None}
    assert game_from(table, 0).solve("T").value() == HALF + edge
    assert len(rounds) <= 3


def test_a_small_game_loads_no_heavy_library(root):
    program = """
import sys
from exactprob import Game, Max, audit, report
game = Game(1, lambda n: Max({"a": {n + 1: "1/3", 0: "2/3"}, "b": {n - 1: 1}}) if 0 < n < 9 else None)
play = game.solve(9)
print(play.value(digits=9), play.value(mod=7), report(play), audit(play), play.chain(), file=sys.stderr)
print(*{"numpy", "scipy", "numba", "sympy", "flint"}.intersection(sys.modules))
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], cwd=root, capture_output=True, text=True, check=True
    )
    assert ran.stdout == "\n"


def test_a_loop_of_two_players_that_no_start_reaches_only_has_no_value(tmp_path):
    rows = ["s,go,max,T,1", "a,out,max,T,1", "a,on,max,b,1", "b,back,min,a,1", "b,out,min,T,1"]
    (tmp_path / "game.csv").write_text(
        "\n".join(["from,choice,player,to,probability", *rows]), encoding="utf-8"
    )
    play = read_game(tmp_path / "game.csv", start="s").solve(reward=1)
    assert (play.value(), play.strategy()) == (1, {"s": "go"})
    with pytest.raises(InputError, match='"a" has no value'):
        play.value("a")


@pytest.mark.parametrize(
    ("reward", "advice"),
    [({"T": 10, "L": -1}, "payoff"), (lambda state, choice: int(choice == "go"), "take three")],
)
def test_a_reward_that_is_never_earned_is_refused(reward, advice):
    with pytest.raises(InputError, match=advice):
        one_turn(Max({"go": EVEN})).solve(reward=reward)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: one_turn({"go": EVEN}), r"look like choices; return them in Max\(...\)"),
        (lambda: one_turn(Max({"go": "T"})), r'such as \{"T": 1\} for a sure move'),
        (lambda: one_turn(Max({"go": EVEN})).chain({}).expected_reward(lambda s, c, t: 1), "has no choices"),
        (lambda: audit(one_turn(EVEN).chain({})), r"game\.solve.*, not a Chain"),
        (lambda: Game(0, 2), "not an int"),
    ],
)
def test_common_slips_are_named(slip, message):
    with pytest.raises(InputError, match=message):
        slip()


def test_a_reward_keeps_its_columns_heading():
    table = "from,choice,to,probability,cost\na,walk,b,1,3\na,ride,b,1,5\n"
    game = exactprob.read_game(io.StringIO(table), "min")
    assert game.solve(reward="cost").chain().expected_reward("cost") == 3
    assert game.chain({"a": "ride"}).expected_reward("cost") == 5


@pytest.mark.parametrize("digits", [200, 310, 5000])
@pytest.mark.parametrize("turn", [Max, Min])
def test_a_state_that_is_left_with_a_tiny_chance(turn, digits):
    tiny = Fraction(1, 10**digits)

    def step(n):
        slow, quick = (tiny, 2 * tiny) if n == 5 else (HALF, 1)
        choices = {"slow": {n + 1: slow, n: 1 - slow}, "quick": {n + 1: quick, n: 1 - quick}}
        return turn(choices) if n < 200 else None

    play = Game(0, step).solve(reward=1)
    assert play.value() == (199 + 1 / (2 * tiny)) * (2 if turn is Max else 1)
    assert audit(play).gap == ("1.000e+00" if turn is Max else "5.000e-01")


@pytest.mark.parametrize(
    ("reward", "value"),
    [(1, 2), ("2/3", Fraction(4, 3)), ({"b": 5}, 5), (lambda s, t: 7, 14), ("reward", 30)],
)
def test_the_chain_of_a_files_game_earns_what_it_was_solved_with(reward, value):
    table = "from,choice,to,probability,reward\na,go,b,1,10\nb,go,c,1,20\n"
    play = read_game(io.StringIO(table), "min").solve(reward=reward)
    assert play.chain().expected_reward() == play.value() == value


def test_the_chain_keeps_all_of_a_files_rewards(tmp_path):
    lines = [
        "@type: MDP",
        "@parameters",
        "",
        "@reward_models",
        "time cost",
        "@nr_states",
        "2",
        "@nr_choices",
        "2",
    ]
    lines += ["@model", "state 0 [3, 4] init", "\taction a [0, 0]", "\t\t1 : 1"]
    lines += ["state 1 [0, 0]", "\taction a [0, 0]", "\t\t1 : 1"]
    (tmp_path / "game.drn").write_text("\n".join(lines), encoding="utf-8")
    for reward, value in (("cost", 4), (1, 1)):
        chain = read_game(tmp_path / "game.drn", "max").solve(reward=reward).chain()
        assert [chain.expected_reward(name) for name in (None, "time", "cost")] == [value, 3, 4]
