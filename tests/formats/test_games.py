"""Files with choices."""

import csv
import json
import random
from fractions import Fraction
from pathlib import Path

import pytest

from exactprob import Chain, Game, InputError, Max, Min, read_chain, read_game, write_chain
from exactprob.cli.main import main
from exactprob.formats.writing import strategy_csv
from tests.formats.helpers import moves, named_stream, quietly, read, refusal, turns

SAMPLE = Path(__file__).parent / "samples" / "choices-v2.json"
TABLE = """\
from,choice,to,probability
0,stop,2,1/4
1,,0,1/2
0,go,1,1
0,stop,3,3/4
1,,2,1/2
"""
DRN = """\
@type: MDP
@parameters

@reward_models
cost
@nr_states
4
@nr_choices
5
@model
state 0 [1] init
\taction stop [4]
\t\t2 : 1/4
\t\t3 : 3/4
\taction go [0]
\t\t1 : 1
state 1 [0]
\taction __NOLABEL__ [2]
\t\t0 : 1/2
\t\t2 : 1/2
state 2 [0]
\taction 0 [0]
\t\t2 : 1
state 3 [0]
\taction 0 [0]
\t\t3 : 1
"""
TRA = "4 5 7\n0 0 2 0.25 stop\n0 0 3 0.75 stop\n0 1 1 1 go\n1 0 0 0.5\n1 0 2 0.5\n2 0 2 1\n3 0 3 1\n"
ROWS = "4 5 7\n0 0.25:2 0.75:3 stop\n0 1:1 go\n1 0.5:0 0.5:2\n2 1:2\n3 1:3\n"
TRANSITIONS = {"0": {"stop": {"2": "1/4", "3": "3/4"}, "go": {"1": "1"}}, "1": {"0": "1/2", "2": "1/2"}}
FILES = {
    "table": TABLE,
    "table of actions": TABLE.replace("choice", "Action").replace(",", ";"),
    "records": json.dumps(list(csv.DictReader(TABLE.splitlines()))),
    "JSON": json.dumps({"format_version": 2, "transitions": TRANSITIONS}),
    "JSON without a version": json.dumps({"transitions": TRANSITIONS}),
    "DRN": DRN,
    "DRN spaced by hand": DRN.replace("\t", " "),
    "PRISM": TRA,
    "PRISM's rows": ROWS,
    "Storm's explicit form": "mdp" + TRA[5:],
}


def game(content, goal=None, **options):
    return read_game(named_stream(content), goal, **options)


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_game(kind):
    assert turns(game(FILES[kind], "min")) == {
        "0": ("min", TRANSITIONS["0"]),
        "1": (None, {None: TRANSITIONS["1"]}),
    }
    assert [game(FILES[kind], goal).solve("2").value() for goal in ("max", "min")] == [1, Fraction(1, 4)]


@pytest.mark.parametrize("kind", FILES)
def test_a_game_asks_for_its_player_and_is_no_chain(kind):
    assert 'state "0" has 2 choices, but the file does not say who chooses; give --max or --min' in refusal(
        FILES[kind], reader=read_game
    )
    assert "read it with read_game" in refusal(FILES[kind])


def test_rewards_of_states_and_actions(tmp_path):
    # Stopping earns 1 + 4. Going on earns x = 1 + 2 + x/2, which is 6.
    files = [named_stream(DRN), named_stream(DRN)]
    assert [read_game(files.pop(), goal).solve(reward="cost").value() for goal in ("max", "min")] == [6, 5]
    (tmp_path / "m.srew").write_text("4 1\n0 1\n")
    for tra, trew in (
        (TRA, "4 5 4\n0 0 2 4\n0 0 3 4\n1 0 0 2\n1 0 2 2\n"),
        (ROWS, "4 5 4\n0 4:2 4:3\n1 2:0 2:2\n"),
    ):
        (tmp_path / "m.tra").write_text(tra)
        (tmp_path / "m.trew").write_text(trew)
        plays = [read_game(tmp_path / "m.tra", goal).solve(reward="reward") for goal in ("max", "min")]
        assert [play.value() for play in plays] == [6, 5]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [("go", "go", ["go#0", "go#1"]), ("__NOLABEL__", "go", ["#0", "go"]), ("0", "1", ["0", "1"])],
)
def test_missing_and_repeated_names_get_their_position(first, second, names):
    text = DRN.replace("action go", f"action {second}").replace("action stop", f"action {first}")
    assert list(turns(game(text, "max"))["0"][1]) == names


def test_the_stored_sample_of_version_2_reads_and_is_still_written(tmp_path):
    sample = read_game(SAMPLE)
    assert sample.solve("win").value() == Fraction(1, 2)
    assert sample.solve(reward="points").value() == 5  # go on: 2, then 1 and half of 4
    write_chain(sample, tmp_path / "game.json")
    assert (tmp_path / "game.json").read_text() == SAMPLE.read_text()


def test_the_files_players_win_over_the_goal():
    text = "from,player,choice,to,p\na,MAX,x,b,1\na,,y,c,1\nb,,x,c,1\nb,,y,d,1\n"
    assert {state: player for state, (player, _) in turns(game(text, "min")).items()} == {
        "a": "max",
        "b": "min",
    }
    with pytest.raises(InputError, match='the goal "min" contradicts the file'):
        game(text.replace("b,,", "b,max,"), "min")


def test_a_table_that_reads_as_a_chain_still_does():
    assert moves(read("from,action,to,p\na,heads,b,1/2\na,tails,c,1/2\n")) == {"a": {"b": "1/2", "c": "1/2"}}
    assert moves(read("from,player,to,p\na,Ann,b,1\n")) == {"a": {"b": "1"}}
    assert "read it with read_game" in refusal("from,action,to,weight\na,x,b,1\na,y,c,3\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("3/4", "1/2"), 'line 2: the chances of "stop" out of "0" add up to 3/4, not 1'),
        (DRN.replace("3/4", "1/2"), 'line 11: the chances of "stop" out of "0" add up to 3/4, not 1'),
        (DRN.replace("\t\t1 : 1\n", ""), 'line 11: state "0" has no moves, or an action without any'),
        ("from,player,choice,to,p\na,Ann,x,b,1\n", 'line 2: the player in state "a" is "Ann", not "max"'),
        (
            "from,player,choice,to,p\na,max,x,b,1\na,min,y,b,1\n",
            'line 3: both max and min choose in state "a"',
        ),
        (SAMPLE.read_text().replace('{"coin": "1"}}', "{}}", 1), 'the choice "go on" of "me" has no moves'),
        (SAMPLE.read_text().replace('"you": "min"', '"coin": "min"'), '"coin" has a player, but no choices'),
        (SAMPLE.read_text().replace('{"go on": "2"', '{"run": "2"'), 'state "me" has no choice "run"'),
        (SAMPLE.read_text().replace('version": 2', 'version": 1'), "format_version must be 2"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_bad_game_is_refused_by_name(text, message):
    assert message in refusal(text, reader=read_game, goal="max")


def test_a_bad_row_is_shown_as_a_choice_only_where_the_table_is_a_game():
    assert 'the chances of "stop" out of "0"' in refusal(TABLE.replace("3/4", "1/2"))
    assert 'the chances out of "a" add up to 5/6' in refusal("from,action,to,p\na,x,b,1/2\na,y,c,1/3\n")


@pytest.mark.parametrize("suffix", ["csv", "json", "drn", "tra"])
def test_random_games_with_awkward_names_come_back(tmp_path, suffix):
    dice = random.Random(suffix)
    words = [
        "a",
        "0",
        "1",
        "",
        " x",
        "=1",
        "#1",
        "a,b",
        "a b",
        "__NOLABEL__",
        "[1]",
        "é",
        "a\nb",
        "max",
        "init",
    ]
    players = {"max": Max, "min": Min} if suffix in ("csv", "json") else {"max": Max}
    for _ in range(60):
        names, table = dice.sample(words, 4), {}
        for position, name in enumerate(names[:-1]):
            called = dice.choice([[None], dice.sample([word for word in words if word], dice.randint(1, 3))])
            row = {names[position + 1]: "1/3", dice.choice(names[: position + 1]): "2/3"}
            choices = {each: dice.choice([row, {names[position + 1]: "1"}]) for each in called}
            table[name] = None if called == [None] else dice.choice(list(players)), choices
        steps = {
            name: players[who](choices) if who else choices[None] for name, (who, choices) in table.items()
        }
        quietly(write_chain, Game(names[0], steps.get), tmp_path / f"game.{suffix}")
        back = quietly(read_game, tmp_path / f"game.{suffix}", None if len(players) > 1 else "max")
        assert (back.states[0], turns(back)) == (names[0], table)


@pytest.mark.parametrize("suffix", ["csv", "json", "drn", "tra"])
def test_a_games_rewards_come_back(tmp_path, suffix):
    quietly(write_chain, game(DRN, "max"), tmp_path / f"game.{suffix}")
    back = read_game(tmp_path / f"game.{suffix}", "max")
    assert back.solve(reward="reward" if suffix == "csv" else "cost").value() == 6


@pytest.mark.parametrize("suffix", ["drn", "tra"])
def test_a_model_checkers_file_cannot_hold_two_players(tmp_path, suffix):
    with pytest.raises(InputError, match="two players; write JSON"):
        write_chain(read_game(SAMPLE), tmp_path / f"game.{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_chain_stays_version_1_and_may_be_read_as_a_game(tmp_path):
    write_chain(Chain("a", {"a": {"b": 1}}.get), tmp_path / "chain.json")
    assert json.loads((tmp_path / "chain.json").read_text())["format_version"] == 1
    assert read_game(tmp_path / "chain.json", "max").solve("b").value() == 1
    assert (
        read_chain(
            named_stream(DRN.replace("\taction go [0]\n\t\t1 : 1\n", "").replace("\n5\n", "\n4\n"))
        ).expected_reward()
        == 5
    )


def test_convert_takes_the_goal(tmp_path, capsys):
    (tmp_path / "game.drn").write_text(DRN)
    files = [str(tmp_path / name) for name in ("game.drn", "game.json", "game.dot")]
    assert main(["convert", *files[:2]]) == 2
    assert "--max or --min" in capsys.readouterr().err
    assert not main(["convert", *files[:2], "--min"])
    assert read_game(files[1]).solve("2").value() == Fraction(1, 4)
    assert not main(["convert", *files[1:]])
    assert 's0 -> c0 [label="stop\\ncost: 4", style=dashed]' in Path(files[2]).read_text()


def test_a_strategy_keeps_names_as_text():
    text = strategy_csv({(1, 2): "=1+1", 1: "hold", "1": 20})
    assert text == "state,choice\n\"'(1, 2)\",'=1+1\n'1 (2),hold\n1,20\n"
