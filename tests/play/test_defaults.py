"""Whatever could change a game's value is used, or the question is refused."""

import io
import json
import math
from fractions import Fraction
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from exactprob import Chain, Game, InputError, Max, Min, audit, read_chain, read_game, report, simulate
from tests.formats.helpers import with_warnings

INF = math.inf
HEAD = "from,choice,to,probability,reward\n"
RETIRING = HEAD + "work,quit,retired,1,1\nretired,rest,retired,1,5\nodd,go,end,1,2\n"
GAMBLE = {"sure": {"win": 1}, "rash": {"win": "1/100", "lose": "99/100"}}
RASH = {"a": Max(GAMBLE)}
# From 1 the walk to the end at 2 takes one step, and from 0 two.
WALK = {state: {0: [(1.0, min(state + 1, 2), -1, state > 0)]} for state in range(3)}


def game_in(text, goal="max", **options):
    return read_game(io.StringIO(text), goal, **options)


def solved(run, tmp_path, text, flags):
    (tmp_path / "game").write_text(text, encoding="utf-8")
    status, out, err = run(f"solve {tmp_path}/game --format json {flags}")
    return err if status else json.loads(out)


def environment(**fields):
    bare = SimpleNamespace(**{"P": WALK, "initial_state_distrib": np.array([0.25, 0.75, 0]), **fields})
    bare.unwrapped = bare
    return bare


def wrapped(name, inner):
    return type(name, (SimpleNamespace,), {"step": None})(env=inner, unwrapped=inner.unwrapped)


def test_an_environment_has_its_start():
    for each in (environment(), wrapped("TimeLimit", wrapped("OrderEnforcing", environment()))):
        assert Game.from_matrix(each).solve(reward="reward").value() == Fraction(-5, 4)
        assert Game.from_matrix(each, start=0).solve(reward="reward").value() == -2
    for each, names in ((environment(), "abc"), (environment(P=dict(reversed(WALK.items()))), None)):
        assert Game.from_matrix(each, states=names).solve(discount=1).value() == Fraction(-5, 4)


@pytest.mark.parametrize(
    ("each", "message"),
    [
        (wrapped("TimeLimit", wrapped("ClipReward", environment())), "ClipReward may change the rules"),
        (environment(fickle_passenger=True), "fickle"),
        (environment(P=None), "no table P"),
        (environment(initial_state_distrib=[1]), "does not fit"),
    ],
)
def test_an_environment_whose_table_is_not_its_rules(each, message):
    with pytest.raises(InputError, match=message):
        Game.from_matrix(each)


def test_a_bare_table_has_no_start():
    game = Game.from_matrix(WALK)
    play = game.solve(reward="reward")
    assert (play.value(1), play.chain().from_states().expected_reward()[0]) == (-1, -2)
    assert play._repr_latex_() is None
    questions = [play.value, play.best_choices, play.choice_values, play.chain().expected_reward]
    for question in (*questions, lambda: report(play), lambda: simulate(play, 5), lambda: game.chain({})):
        with pytest.raises(InputError, match="no start"):
            question()


@pytest.mark.parametrize(
    "start",
    [[1 / 3, 2 / 3, 0], np.array([1, 2, 0], np.float32) / 3, {1: 2 / 3, 0: 1 / 3}, ["1/3", "2/3", 0]],
)
def test_a_start_of_chances(start):
    game, _ = with_warnings(Game.from_matrix, WALK, start=start)
    chain, _ = with_warnings(Chain.from_matrix, [[0, 1, 0], [0, 0, 1], [0, 0, 1]], start=start)
    assert -game.solve(reward="reward").value() == chain.expected_steps() == Fraction(4, 3)


@pytest.mark.parametrize(
    ("start", "message"),
    [([0.5, 0.5], "3 states"), ([0.5, 0.4, 0], "9/10"), ([1.5, -0.5, 0], "1/2|3/2"), ([0.0] * 3, "add up")],
)
def test_a_bad_start(start, message):
    with pytest.raises(InputError, match=message):
        Game.from_matrix(WALK, start=start)


def test_an_array_is_no_start_for_numbers_out_of_order():
    with pytest.raises(InputError, match="as a mapping"):
        read_chain(io.StringIO("from,to,probability\n1,0,1"), start=[1, 0])


def test_an_assumed_start(run, tmp_path):
    moves = [[[1, 0], [1, 0]]]
    play = Game.from_matrix(moves).solve(reward=1)
    for question in (play.value, play.chain().expected_reward, Chain.from_matrix(moves[0]).expected_steps):
        with pytest.raises(InputError, match="start="):
            question()
    assert (play.value(1), Game.from_matrix(moves, start=0).solve(reward=1).value()) == (1, 0)
    assert Chain.from_matrix(moves[0], start=0).expected_steps() == 0
    log = HEAD + "ward,go,home,1,0\ndesk,go,ward,1,0\n"
    assert "--start" in solved(run, tmp_path, log, "--max --ask steps")
    starts = solved(run, tmp_path, log, "--max --ask steps --every-start")["starts"]
    assert {name: each["steps"]["exact"] for name, each in starts.items()} == {
        "ward": "1", "home": "0", "desk": "2"
    }  # fmt: skip


def test_a_sound_start_stays_sound_in_the_chain_of_best_play():
    game = game_in(HEAD + "a,leave,end,1,3\na,visit,b,1,0\nb,back,a,1,0\n")
    assert game.solve(reward="reward").chain().expected_reward() == 3


def test_an_array_that_is_a_game_in_both_orders():
    cube, rewards = np.array([[[0.5, 0.5], [0, 1]], [[0.25, 0.75], [1, 0]]]), [[5, 10], [-1, -1]]
    with pytest.raises(InputError, match=r"list\(transitions\).*list\(transitions.swapaxes\(0, 1\)\)"):
        Game.from_matrix(cube, rewards)
    # By hand: v0 = 10 + (v0 + 3 v1)/8 and v1 = -1 + v0/2; by state, v0 = 10 + v1/2.
    assert Game.from_matrix(list(cube), rewards).solve(discount=0.5).value() == 14
    assert Game.from_matrix(list(cube.swapaxes(0, 1)), rewards).solve(discount=0.5).value() == Fraction(38, 3)
    alike = np.full((2, 2, 2), 0.5)
    assert Game.from_matrix(alike, [1, 1]).solve(discount=0.5).value() == 2
    with pytest.raises(InputError, match=r"rewards are \[state\]\[choice\]"):
        Game.from_matrix(alike, rewards)
    with pytest.raises(InputError, match="rewards turned likewise"):
        Game.from_matrix(alike, np.arange(8).reshape(2, 2, 2))


@pytest.mark.parametrize(("goal", "sign"), [("max", 1), ("min", -1)])
@pytest.mark.parametrize("form", [np.ndarray.tolist, np.array, sparse.csr_array])
def test_the_worst_infinity_forbids_a_choice(goal, sign, form):
    # The second choice is forbidden in state 0, so its row there need not add up.
    moves = [form(np.array(each)) for each in ([[0, 1], [0, 1.0]], [[0.3, 0], [1, 0]])]
    by_choice = form(sign * np.array([[-1, -INF], [-8, 0]]))
    by_move = [form(sign * np.array(each)) for each in ([[-INF, -1], [0, -8]], [[-INF, 0], [0, 0]])]
    for rewards in (by_choice, by_move):
        play = Game.from_matrix(moves, rewards, goal=goal).solve(discount=0.5)
        assert play.choice_values() == {0: sign * Fraction(-4, 3)}
    with pytest.raises(InputError, match="not a finite number"):
        Game.from_matrix([[[1]], [[1]]], [[1, sign * INF]], goal=goal)
    table = {0: {"ok": [(1, 0, sign, False)], "no": [(1, 0, -sign * INF, False)]}}
    assert Game.from_matrix(table, goal=goal).solve(discount=0.5).choice_values(0) == {"ok": 2 * sign}


def test_a_complement_in_floats():
    matrix = np.eye(4).tolist()
    matrix[0] = [0, 0.9, 0.1, 1 - 0.9 - 0.1]
    for each in (matrix, np.array(matrix)):
        assert with_warnings(Chain.from_matrix, each)[0].probability(1) == Fraction(9, 10)
        assert with_warnings(Game.from_matrix, [each])[0].solve(1).value() == Fraction(9, 10)


def test_a_files_discount_is_the_default_of_totals(run, tmp_path):
    moves = {"a": {"a": "1/2", "end": "1/2"}}
    text = json.dumps({"discount": 0.5, "transitions": moves, "rewards": {"pay": {"states": {"a": 1}}}})
    game = game_in(text)
    for options, value in (({}, Fraction(4, 3)), ({"discount": 1}, 2), ({"within": 2}, Fraction(5, 4))):
        play = game.solve(**options)
        assert play.value() == play.chain().expected_reward() == value
    assert (game.solve("end").value(), game.chain({}).expected_reward()) == (1, Fraction(4, 3))
    assert solved(run, tmp_path, text, "--max --ask reward")["reward"]["exact"] == "4/3"
    assert solved(run, tmp_path, text, "--max --ask steps")["steps"]["exact"] == "2"


def test_a_discount_of_1_is_none(run, tmp_path):
    text = HEAD + "a,slow,b,1,4\na,fast,end,1,7\nb,go,end,1,5\n"
    assert solved(run, tmp_path, text, "--max --discount 1")["reward"]["exact"] == "9"


def test_the_chain_of_a_discounted_play():
    game = Game("a", {"a": Max({"go": {"a": "1/2", "end": "1/2"}})}.get)
    assert game.solve(reward=1, discount="1/2").chain().expected_reward() == Fraction(4, 3)
    assert game.solve(reward=1, discount="1/2", within=2).chain().expected_reward() == Fraction(5, 4)


def test_a_paying_loop(run, tmp_path):
    game = game_in(RETIRING)
    assert game.solve(within=3).value() == game.solve(within=3).chain().expected_reward() == 11
    assert (game.solve("retired", reward="reward").value(), game.solve(reward=1).value()) == (1, 1)
    for target in (None, "end"):
        with pytest.raises(InputError, match=r'"retired".*within='):
            game.solve(target, reward="reward")
    assert "--within" in solved(run, tmp_path, RETIRING, "--max --ask reward")
    chain = game.solve("end").chain()
    assert chain.expected_reward(within=3) == 11
    with pytest.raises(InputError, match='"retired"'):
        chain.expected_reward()
    aside = game_in(RETIRING, start="odd").solve(reward="reward")
    assert (aside.value(), aside.strategy(), audit(aside).verdict) == (2, {"odd": "go"}, "safe")
    with pytest.raises(InputError, match='"retired"'):
        aside.value("work")


def test_losing_is_not_infinitely_good():
    game = Game("a", RASH.get)
    with pytest.raises(InputError, match=r'"lose".*leave the target out'):
        game.solve("win", reward=lambda state, after: 5 * (after == "win"))
    for steps in (1, lambda state: 1):
        assert game.solve("win", reward=steps).value() == INF
    with pytest.raises(InputError, match="may miss the target"):
        game.solve("win", reward=1).chain().expected_reward()
    with pytest.raises(InputError, match="make it a target"):  # leaving it out would play on past "win"
        Game("a", (RASH | {"win": {"lose": 1}}).get).solve("win", reward={"a": 5})
    assert Game("a", {"a": Min(GAMBLE)}.get).solve("win", reward={"a": 5}).value() == 5


def test_earning_forever_is_infinite():
    rules = {"a": Max({"stop": {"win": 1}, "lap": {"b": 1}}), "b": {"a": 1}}
    play = Game("a", rules.get).solve("win", reward={"b": 2})
    assert play.value() == play.chain().expected_reward() == INF


@pytest.mark.parametrize(
    "reward",
    [lambda s, a: a, lambda s, action: action, lambda s, choice, to=0: choice, lambda s, to, action: action],
)
def test_a_parameter_named_for_the_choice_never_gets_a_state(reward):
    shop = Game(1, lambda day: Max({3: {day + 1: 1}, 4: {day + 1: 1}}) if day < 3 else None)
    with pytest.raises(InputError, match="take three"):
        shop.solve(reward=reward)
    assert shop.solve(reward=lambda s, a, to: a).value() == 8


def test_a_mistyped_name_is_no_ending():
    rows = {"a": {"win": 0.5, "Win": 0.5}, "win": {"win": 1}}
    graph = nx.DiGraph([(state, to, {"weight": 1}) for state in rows for to in rows[state]])
    for matrix in (rows, pd.DataFrame(rows).T, graph):
        with pytest.raises(InputError, match="look alike"):
            Chain.from_matrix(matrix)
    with pytest.raises(InputError, match="look alike"):
        Game.from_matrix({"win": {0: [(1, "Win", 0, False)]}})
    assert Chain.from_matrix(rows | {"Win": {"Win": 1}}).probability("win") == 0.5


def test_a_target_earns_nothing_in_the_chain_of_best_play():
    play = Game.from_matrix([[[0, 1, 0], [0, 0, 1], [0, 0, 1]]], [2, 7, 0]).solve(1)
    assert play.chain().expected_reward("reward") == 2


def test_an_accent_typed_as_two_characters():
    game = game_in(HEAD + "caf\u00e9,th\u00e9,end,1,2\ncaf\u00e9,eau,end,1,1\n")
    assert game.solve(discount=1).value("cafe\u0301") == game.solve(within=1).value(("cafe\u0301", 1)) == 2
    assert game.chain(lambda state: "the\u0301").expected_reward() == 2
