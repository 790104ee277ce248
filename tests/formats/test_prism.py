import json
from fractions import Fraction
from pathlib import Path

import pytest

from exactprob import Game, InputError, Max, read_chain, read_game, write_chain
from tests.formats.helpers import MODEL, TRA, moves, named_stream, read, refusal, turns, with_warnings

PRISM = {
    "tra": TRA,
    "lab": '0="init" 1="deadlock" 2="done"\n0: 0\n1: 2\n',
    "srew": '# Reward structure "cost"\n# State rewards\n3 1\n0 2\n',
    "trew": '# Reward structure "cost"\n3 1\n0 1 4\n',
}
STORM = {
    "tra": "dtmc" + TRA[3:],
    "lab": "#DECLARATION\ninit done\n#END\n0 init\n1 done\n",
    "srew": "0 2\n",
    "trew": "0 1 4\n",
}
ORDINARY = {
    "clean": TRA,
    "title": "# Transitions (DTMC)\n" + TRA,
    "unsorted, with actions": "3 5\n2 2 1\n0 2 0.5 roll\n1 1 1\n0 0 0.25 roll\n0 1 0.25 roll\n",
    "rows": "3 5\n0 0.25:0 0.25:1 0.5:2\n1 1:1\n2 1:2:stay\n",
    "tabs in UTF-16 with CRLF": TRA.replace(" ", "\t").replace("\n", "\r\n").encode("utf-16"),
    "empty lines and padding": TRA.replace("\n", " \n\n ").rstrip(),
    "Storm's": STORM["tra"],
}


def read_files(folder, files):
    for suffix, text in files.items():
        (folder / f"model.{suffix}").write_text(text)
    return read_chain(folder / "model.tra")


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_files_give_the_clean_chain(kind):
    assert moves(read(ORDINARY[kind])) == MODEL


@pytest.mark.parametrize("files", [PRISM, STORM])
def test_labels_and_rewards_are_read_from_beside(tmp_path, files):
    chain = read_files(tmp_path, files)
    assert chain.probability("done") == Fraction(1, 3)
    assert chain.expected_reward() == 4  # 2 + 4/4 for each of 4/3 steps


def test_a_matrix_of_numbered_states_with_tabs_is_no_tra():
    assert moves(read("\t0\t1\t2\n0\t0.25\t0.25\t0.5\n1\t0\t1\t0\n2\t0\t0\t1\n")) == MODEL


def test_the_label_init_is_the_start(tmp_path):
    assert read_files(tmp_path, {"tra": TRA, "lab": '0="init"\n2: 0\n'}).probability("2") == 1


def test_a_file_without_counts_that_may_be_cut_is_refused():
    assert "is the file truncated?" in refusal(STORM["tra"].removesuffix("2 2 1\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            TRA.removesuffix("2 2 1\n"),
            "line 1: the header says 5 transitions, but the file has 4; is it trunc",
        ),
        ("2 3 2\n0 0 1 1\n1 0 1 1\n", "line 1: the header says 3 choices, but the file has 2"),
        ("# Transitions (CTMC)\n" + TRA, 'line 1: the model type is "CTMC"'),
        ("ctmdp\n0 0 1 1\n", 'line 1: the model type is "CTMDP"'),
        (TRA.replace("0 2 0.5", "0 3 0.5"), 'line 4: there is no state "3"'),
        (TRA.replace("0.5", "1.5"), 'line 2: the chances out of "0" add up to 2, not 1'),
        (TRA.replace("1 1 1", "1 0 1 1"), "line 5: expected a move like 0 1 0.5"),
        (TRA.replace("1 1 1", "1 1"), "line 5: expected a move like 0 1 0.5"),
    ],
)
def test_a_bad_file_is_refused_by_name(text, message):
    assert refusal(text).startswith("game, " + message)


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("lab", '0="init"\n0: 1\n', 'line 2: the label "1" is not declared'),
        ("lab", '0="init"\n7: 0\n', 'line 2: there is no state "7"'),
        ("lab", "#DECLARATION\ninit\n", "line 2: expected labels like"),
        ("srew", "3 2\n0 2\n", "line 1: the header says 2 rewards, but the file has 1"),
        ("srew", "4 1\n0 2\n", "line 1: the header says 4 states, but the chain has 3"),
        ("srew", "3 2\n0 2\n0 3\n", "line 3: an earlier line already has a reward for 0"),
        ("srew", "3 1\n0 1/0\n", 'line 2: in state "0", "1/0" divides by zero'),
        ("trew", "3 1\n0 0 1 4\n", "line 2: expected a move like 0 1 0.5"),
        ("trew", "3 1\n1 0 4\n", 'line 2: there is a reward for the move from "1" to "0", but no such move'),
    ],
)
def test_a_fault_beside_names_its_own_file(tmp_path, suffix, text, message):
    with pytest.raises(InputError, match=rf"model\.{suffix}\b.*{message}"):
        read_files(tmp_path, PRISM | {suffix: text})


@pytest.mark.parametrize(
    ("rewards", "mean"), [("2 2\n0 1 4\n0 1 0\n", 1), ("2 2\n0 1 4\n0 1 8\n", 7), ("2 2\n0 4:1 8:1\n", 7)]
)
def test_the_rewards_of_two_actions_to_one_state_pay_its_lines_in_order(tmp_path, rewards, mean):
    files = {"tra": "2 3\n0 1 0.25 a\n0 1 0.75 b\n1 1 1\n", "trew": rewards}
    assert read_files(tmp_path, files).expected_reward() == mean
    with pytest.raises(InputError, match='line 2: the move from "0" to "1" stands 2 times; give each a'):
        read_files(tmp_path, files | {"trew": "2 1\n0 1 4\n"})
    with pytest.raises(InputError, match='line 4: the move from "0" to "1" stands 2 times; give each a'):
        read_files(tmp_path, files | {"trew": "2 3\n0 1 4\n0 1 8\n0 1 9\n"})


def test_several_rewards_are_numbered_files(tmp_path):
    files = {"1.srew": PRISM["srew"], "1.trew": "3 1\n0 1 4\n", "2.trew": "3 2\n0 3:0 3:1\n", "3.srew": "bad"}
    for ending, text in (files | {"3.tra": TRA}).items():
        (tmp_path / f"model{ending}").write_text(text)
    chain = read_files(tmp_path, {"tra": TRA})
    assert (chain.expected_reward("cost"), chain.expected_reward("reward2")) == (4, 2)


def test_what_we_write_comes_back_and_old_rewards_are_not_mixed_in(tmp_path):
    rewards = {"a": {"states": {"go": "-1/3"}}, "b": {"moves": {"go": {"end": "0.05"}}}}
    document = {
        "start": "go",
        "transitions": {"end": {}, "go": {"go": "2/3", "end": "1/3"}},
        "rewards": rewards,
    }
    write_chain(read(json.dumps(document)), tmp_path / "model.tra")
    back = read_chain(tmp_path / "model.tra")
    assert (back.states, back.expected_reward("a"), back.expected_reward("b")) == (
        ("end", "go"),
        -1,
        Fraction(1, 20),
    )
    with pytest.raises(InputError, match=r"model1\.srew would be read with the new model"):
        write_chain(read(TRA), tmp_path / "model.tra")


def test_names_that_release_0_2_wrote_as_json_still_read():
    game = read_game(Path(__file__).parent / "samples" / "names-v0.2.tra", "max")
    assert game.states == ('my "turn"', "win", "lose")
    play = game.solve(reward="reward")
    assert (play.value(), play.strategy()) == (2, {'my "turn"': "go on"})


def test_names_come_back_from_the_side_file(tmp_path):
    names = ['say "hi"', "", "a,b", "[1]", "%41", " x ", "a\nb", "é\ud800", "(1, 2)", "win"]
    game = Game(names[0], {names[0]: Max({name: {name: "1/2", "end": "1/2"} for name in names})}.get)
    write_chain(game, tmp_path / "model.tra")
    assert "#" not in (tmp_path / "model.tra").read_text() + (tmp_path / "model.lab").read_text()
    back = read_game(tmp_path / "model.tra", "max")
    assert back.states == game.states
    assert list(turns(back)[names[0]][1]) == [name or "#1" for name in names]


def test_prisms_keywords_name_no_action_and_no_reward(tmp_path):
    document = {"transitions": {"a": {"double": {"b": 1}}}, "rewards": {"rate": {"states": {"a": 1}}}}
    game = read_game(named_stream(json.dumps(document)), "max")
    _, notes = with_warnings(write_chain, game, tmp_path / "model.tra")
    assert "0 0 1 1\n" in (tmp_path / "model.tra").read_text()
    assert 'the reward "rate" becomes "_rate"' in notes[0]
    assert turns(read_game(tmp_path / "model.tra", "max")) == turns(game)


def test_each_move_of_a_choice_gets_its_mean_reward(tmp_path):
    table = "from,choice,to,probability,reward\na,pass,lose,1,3\na,bet,win,0.25,8\na,bet,lose,0.75,0\n"
    _, notes = with_warnings(
        write_chain, read_game(named_stream(table), "max"), tmp_path / "model.tra", lossy=True
    )
    assert (tmp_path / "model.trew").read_text().splitlines()[2:] == [
        "3 4 3",
        "0 0 1 3",
        "0 1 1 2",
        "0 1 2 2",
    ]
    assert "pay their mean in each choice" in notes[0]


COMBINED = f"""# Transitions (DTMC)
{TRA}
# States
(x)
0:(0)
1:(1)
2:(2)

# Labels
{PRISM["lab"]}
{PRISM["srew"]}
# Reward structure "cost"
# Transition rewards
3 1
0 1 4

# Reward structure
# State rewards
3 1
0 3

# Reward structure
# Transition rewards
3 1
0 2 6
"""


def test_a_combined_file_has_its_labels_and_rewards():
    chain = read(COMBINED)
    assert (moves(chain), chain.probability("done")) == (MODEL, Fraction(1, 3))
    assert (chain.expected_reward("cost"), chain.expected_reward("reward2")) == (4, 8)
    line = COMBINED.splitlines().index("0 2 6") + 1
    assert refusal(COMBINED.replace("0 2 6", "0 7 6")).startswith(f'game, line {line}: there is no state "7"')
