"""Advice fits its reader and works, and a column answers to its heading."""

import json
from fractions import Fraction

import pytest

from exactprob import read_chain, read_game, write_chain
from exactprob.cli.main import main
from tests.formats.helpers import DRN, named_stream, read, refusal, turns, with_warnings

MOVES = "from,id,move,to,weight\na,1,safe,win,1\na,2,safe,lose,1\na,3,risk,win,3\na,4,risk,lose,1\n"
CHANCES = "from,move,to,p\na,safe,win,1/2\na,safe,lose,1/2\na,risk,win,3/4\na,risk,lose,1/4\n"
COSTS = "from,to,p,Cost ($)\na,win,1/2,2\na,lose,1/2,4\n"


@pytest.mark.parametrize("text", [MOVES, CHANCES])
def test_an_ignored_column_of_choices_is_pointed_out(tmp_path, capsys, text):
    (tmp_path / "game").write_text(text)
    command = ["solve", str(tmp_path / "game"), "--max", "--target", "win"]
    assert main(command) == 2
    assert "give --columns choice=move" in capsys.readouterr().err
    assert not main([*command, "--columns", "choice=move"])
    out, err = capsys.readouterr()
    assert ("3/4" in out, err) == (True, "")


def test_advice_on_choices_keeps_the_given_columns_and_asks_for_a_goal():
    text, columns = MOVES.replace("weight", "n"), {"weight": "n", "choice": "move"}
    message = refusal(text, reader=read_game, columns={"weight": "n"})
    assert f'give columns={columns} and the goal "max" or "min"' in message
    assert list(turns(read_game(named_stream(text), "max", columns=columns))["a"][1]) == ["safe", "risk"]


def test_remarks_that_make_no_game_are_ignored():
    text = "from,note,to,p\na,heads,b,1/2\na,tails,c,1/2\n"
    assert with_warnings(read_game, named_stream(text), "max")[1] == []


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("0.9,0.3\n0.1,0.7\n", {}, "give by_columns=True"),
        ("u,v,w\na,b,1\na,c,3\n", {}, "columns={'from': 'u', 'to': 'v', 'weight': 'w'}"),
        (COSTS, {"by_columns": True}, "leave out by_columns=True"),
        (COSTS, {"columns": "size=p"}, "columns= has no role"),
        (DRN, {"columns": "from=a"}, "leave out columns="),
        ('{"transitions": {"a": {"b": 1}}}', {"by_columns": True}, "leave out by_columns=True"),
    ],
)
def test_python_is_told_keywords(text, options, advice):
    message = refusal(text, **options)
    assert (advice in message, "--" in message) == (True, False)


@pytest.mark.parametrize("name", [None, "reward", "cost", "Cost", "Cost ($)"])
def test_a_reward_answers_to_its_heading(name):
    assert read(COSTS).expected_reward(name) == 3


def test_the_command_takes_the_heading_and_writes_reward(tmp_path, capsys):
    (tmp_path / "game").write_text("from,choice,to,p,cost\na,x,end,1,17\na,y,end,1,53\n")
    assert not main(["solve", str(tmp_path / "game"), "--max", "--reward", "cost"])
    assert "53" in capsys.readouterr().out
    write_chain(read(COSTS), tmp_path / "out.json")
    assert list(json.loads((tmp_path / "out.json").read_text())["rewards"]) == ["reward"]


def test_the_mean_of_move_rewards_differs_under_given(tmp_path):
    _, notes = with_warnings(write_chain, chain := read(COSTS), tmp_path / "out.drn", lossy=True)
    assert "but not those given a target" in notes[0]
    means = [each.given("win").expected_reward() for each in (chain, read_chain(tmp_path / "out.drn"))]
    assert means == [Fraction(2), Fraction(3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"transitions": [[1, 0]]}', "it has 1 row, and"),
        ('{"transitions": [[1], [0, 1]]}', "this one has 1 chance"),
        (DRN.replace("states\n3", "states\n1").replace("1 : 1/4\n\t\t2", "0 : 1/4\n\t\t0"), "says 1 state,"),
        ("1 1\n0 0 0.5\n0 0 0.5\n", "says 1 transition,"),
    ],
)
def test_one_of_a_thing_is_singular(text, message):
    assert f"{message} " in refusal(text) + " "
