"""What ends the earning in a file, and the rewards of repeated moves."""

import json
import random
from collections import Counter
from fractions import Fraction

import pytest

from exactprob import read_chain, read_game, write_chain
from exactprob.cli.main import main
from exactprob.questions.process import written_out
from tests.formats.helpers import fraction, moves, named_stream, read, refusal, with_warnings

DONE = """\
state,action,next_state,probability,reward,done
0,go,1,1,-1,False
0,wait,0,1,-1,False
1,go,2,0.5,10,True
1,go,0,0.5,-1,False
2,go,0,1,-1,False
2,wait,2,1,-1,False
"""
PAYING_LOOP = "from,choice,to,probability,reward\na,safe,end,1,1\na,greedy,pit,1,10\npit,stay,pit,1,-1\n"
REPEATED = "from,to,probability,reward\na,b,1/4,-3\na,b,1/4,3\na,c,1/4,1\na,c,1/4,1\n"


def game(text):
    return read_game(named_stream(text), "max")


@pytest.mark.parametrize("heading", ["done", "Terminal", "terminated", "is_done"])
@pytest.mark.parametrize(("yes", "no"), [("True", "False"), ("1", "0"), ("WAHR", "FALSCH"), ("x", "")])
def test_nothing_is_earned_after_a_done_move(heading, yes, no):
    text = DONE.replace("done", heading).replace("True", yes).replace("False", no)
    assert game(text).solve(reward="reward").value() == 7


def test_a_target_or_a_payoff_means_the_done_ending_too():
    assert game(DONE).states == ("0", "1", "2", "2 (done)")
    assert game(DONE).solve("2").value() == 1
    assert game(DONE).solve(payoff={"2": 5}).value() == 5
    chain = read("from,to,p,done\na,b,1/4,1\na,b,1/4,0\na,c,1/2,1\nb,c,1,0\nc,c,1,1\n")
    assert (chain.probability("b"), chain.probability("b (done)")) == (Fraction(1, 2), Fraction(1, 4))
    assert chain.endings() == {"c": Fraction(3, 4), "b (done)": Fraction(1, 4)}


def test_a_done_ending_takes_no_name_that_is_in_use():
    chain = read("from,to,p,done\na,a,1/2,1\na,a (done),1/2,0\n")
    assert chain.probability("a (done)") == Fraction(1, 2)


def test_a_column_that_holds_no_truth_values():
    assert 'line 4: the column "done" holds "Ture", not true or false' in refusal(
        DONE.replace("True", "Ture"), reader=read_game, goal="max"
    )
    assert 'holds "T2", not true or false' in refusal("from,to,p,terminal\na,b,1,T2\nb,c,1,T5\n")
    assert "'to': 'terminal'" in refusal("initial,terminal,probability\na,b,1\n")


def totals_of_rows(rows, state, steps):
    """The chance of each total within the steps, by the rows as they are written."""
    totals = Counter()
    for _, to, chance, paid, is_done in [row for row in rows if row[0] == state and steps]:
        for rest, share in ({0: 1} if is_done else totals_of_rows(rows, to, steps - 1)).items():
            totals[paid + rest] += chance * share
    return +totals or {0: 1}


def rows_of_model(model):
    reward = model.rewards["reward"]
    return [
        (name, model.states[to], fraction(chance * share), fraction(paid), False)
        for state, name in enumerate(model.states)
        for to, chance in model.moves(state)
        for share, paid in reward.lottery(state, to)
    ]


def test_random_tables_keep_every_total_also_when_written(tmp_path):
    dice = random.Random(1)
    for _ in range(150):
        rows = [
            (
                state,
                dice.choice([state, dice.choice("abcd")]),
                chance,
                dice.choice([0, 0, 2, -2]),
                dice.random() < 0.3,
            )
            for state in "abc"
            for chance in dice.choice([[1], [1, 0], [Fraction(1, 6), Fraction(1, 3), Fraction(1, 2)]])
        ]
        rows[1:] = dice.sample(rows[1:], len(rows) - 1)
        chain = read("from,to,p,reward,done\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
        write_chain(chain, tmp_path / "game.csv")
        back = read_chain(tmp_path / "game.csv")
        for each in (chain, back):
            assert totals_of_rows(rows_of_model(written_out(each._process)), "a", 4) == totals_of_rows(
                rows, "a", 4
            )
        back, chain = back.from_states("a"), chain.from_states("a")
        assert all(back.probability(name) == chain.probability(name) for name in "abc")


def test_repeated_moves_with_symbols_stay_apart():
    model = written_out(read("from,to,p,reward\na,b,p/2,x\na,b,1/2,1\na,b,(1-p)/2,x\n")._process)
    assert [str(chance) for chance, _ in model.rewards["reward"].lottery(0, 1)] == ["1/2", "1/2"]


@pytest.mark.parametrize("suffix", ["drn", "tra"])
def test_formats_that_merge_moves_say_so(tmp_path, suffix):
    path = tmp_path / f"game.{suffix}"
    assert "cannot keep the rewards of a repeated move apart" in str(
        with_warnings(write_chain, read(REPEATED), path, lossy=True)[1]
    )
    assert read_chain(path).expected_reward() == Fraction(1, 2)
    assert 'the target "2" would not mean "2 (done)" too' in str(
        with_warnings(write_chain, game(DONE), path, lossy=True)[1]
    )


def test_a_picture_shows_the_rewards_of_a_repeated_move(tmp_path):
    write_chain(read(REPEATED), tmp_path / "game.dot")
    picture = (tmp_path / "game.dot").read_text()
    assert all(rf's0 -> s1 [label="1/4\nreward: {amount}"]' in picture for amount in (-3, 3))


@pytest.mark.parametrize("suffix", ["csv", "json", "drn", "tra"])
def test_an_endings_paying_loop_is_kept(tmp_path, suffix):
    write_chain(game(PAYING_LOOP), tmp_path / f"game.{suffix}")
    back = read_game(tmp_path / f"game.{suffix}", "max")
    assert back.solve(reward="reward", discount="1/2").value() == 9  # 10 - 1/2 - 1/4 - ...


def test_a_reward_on_a_state_without_moves_is_refused_when_it_is_used():
    document = {"transitions": {"a": {"b": 1}}, "rewards": {"cost": {"states": {"a": 1, "b": 9}}}}
    chain = read(json.dumps(document))
    assert chain.expected_steps() == 1
    with pytest.raises(ValueError, match=r'the ending "b".*payoff='):
        chain.expected_reward()


RECORDS = [{"from": "a", "to": "b", "p": 1, "reward": 4}]
DISCOUNTED = [
    json.dumps({"discount": 0.5, "transitions": RECORDS}),
    json.dumps({"gamma": 0.5, "transitions": {"a": {"b": 1}}}),
    json.dumps({"discount_factor": 0.5, "transitions": [[0, 1], [0, 0]], "states": ["a", "b"]}),
    json.dumps({"directed": True, "graph": {"gamma": 0.5}, "nodes": [], "edges": RECORDS}),
]
MENTIONED = [
    "from,to,p,gamma\na,b,1,0.5\n",
    "# Discount: 0.5\nfrom,to,p\na,b,1\n",
    "# gamma = 0.5\n,a,b\na,0,1\nb,0,0\n",
]


@pytest.mark.parametrize("text", DISCOUNTED)
def test_a_files_discount_is_read(text):
    assert (moves(read(text)), written_out(read(text)._process).discount) == (
        {"a": {"b": "1"}},
        Fraction(1, 2),
    )


@pytest.mark.parametrize("text", MENTIONED)
def test_a_discount_that_a_table_mentions_must_be_given(text):
    with pytest.raises(ValueError, match=r"could change the answer.*discount="):
        read(text).expected_reward(1)
    assert read(text).expected_reward(1, discount="1/2") == 1


def solved(tmp_path, capsys, text, *flags):
    (tmp_path / "game").write_text(text)
    assert main(["solve", str(tmp_path / "game"), "--ask", "reward", "--format", "json", *flags]) == 0
    printed = capsys.readouterr()
    return json.loads(printed.out)["reward"]["exact"], printed.err


def test_a_paying_loop_is_refused_with_the_flag_that_settles_it(tmp_path, capsys):
    chain = "from,to,probability,reward\na,pit,1,10\npit,pit,1,-1\n"
    for text, flags, discount, discounted in ((PAYING_LOOP, ["--max"], "0.99", "1"), (chain, [], "0.5", "9")):
        assert solved(tmp_path, capsys, text, *flags, "--discount", discount) == (discounted, "")
        assert main(["solve", str(tmp_path / "game"), "--ask", "reward", *flags]) == 2
        assert "--discount" in capsys.readouterr().err


def test_a_discount_beside_records_is_the_default(tmp_path, capsys):
    stated = json.dumps(
        {"discount": 0.5, "transitions": [*RECORDS, {"from": "b", "to": "c", "p": 1, "reward": 4}]}
    )
    assert solved(tmp_path, capsys, stated) == ("6", "")
    assert solved(tmp_path, capsys, stated, "--discount", "1") == ("8", "")


def test_a_paying_loop_is_refused_only_where_its_reward_is_used():
    loop = game(PAYING_LOOP)
    assert (loop.solve("pit").value(), loop.solve(reward=1).value()) == (1, 1)
    by_state = {
        "transitions": {"a": {"b": 1}, "b": {"b": 1}},
        "rewards": {"gain": {"states": {"a": 1, "b": 9}}, "time": {"states": {"a": 1, "b": 1}}},
    }
    chain = read(json.dumps(by_state))
    assert chain.expected_reward("time") == 1
    with pytest.raises(ValueError, match='"b" has a reward on its loop'):
        chain.expected_reward("gain")


def test_a_predicate_on_a_state_takes_in_its_done_ending():
    assert game(DONE).solve(lambda state: state == "2").value() == 1


def test_a_plays_own_reward_is_not_left_out_in_silence(tmp_path):
    steps, own = (
        game("from,choice,to,p,reward\na,go,b,1,7\n").solve(reward=each).chain() for each in (1, "reward")
    )
    write_chain(own, tmp_path / "game.csv")
    assert read_chain(tmp_path / "game.csv").expected_reward() == 7
    write_chain(steps, tmp_path / "game.csv")
    assert read_chain(tmp_path / "game.csv").expected_reward() == 1


def test_a_repeated_move_has_the_variance_of_its_rows():
    score = read(REPEATED).score()
    assert (score.variance(), list(score.distribution())) == (Fraction(19, 4), [-3, 1, 3])
