"""Whatever in a table could change the answer is used, or the table is refused with what settles it."""

import json
import random
import unicodedata
from fractions import Fraction

import numpy as np
import pytest

from exactprob import Chain, InputError, read_game
from exactprob.cli.main import main
from tests.formats.helpers import HEADER, moves, named_stream, quietly, read, refusal, with_warnings

COUNTS = "a,safe,win,9\na,safe,lose,1\na,wild,win,1\na,wild,lose,9\n"
APART = unicodedata.normalize("NFD", "café")


def value(text, goal="max", **options):
    return read_game(named_stream(text), goal, **options).solve("win").value()


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("corner", ["From State", "From", "From / To", "Current state"])
def test_a_matrix_whose_headings_have_spaces(corner, separator):
    text = f"{corner},To fine,To poorly,To gone\nfine,3/4,1/4,0\npoorly,1/4,1/2,1/4\ngone,0,0,1\n"
    assert read(text.replace(",", separator)).expected_steps() == 12
    assert "add up to 5/4" in refusal(text.replace("3/4", "1").replace(",", separator))


@pytest.mark.parametrize("header", ["From State   To State   Transition Probability", "State  Next State  P"])
def test_headings_with_spaces_between_spaces(header):
    assert moves(read(f"{header}\na   b   1/4\na   c   3/4\n")) == {"a": {"b": "1/4", "c": "3/4"}}


def test_a_mistyped_choice_takes_no_weights():
    text = "from,choice,to,weight\na,safe,win,1\na,Safe,lose,1\n"
    assert 'line 3: this row of "a" has the choice "Safe"' in refusal(text, reader=read_game, goal="max")


def test_a_matrix_whose_states_are_named_like_headings():
    for text in ("state,play,end\nplay,1/2,1/2\n", "STATE,END,PLAY\nplay,1/2,1/2\nend,1,0\n"):
        assert read(text).expected_steps() == 2


@pytest.mark.parametrize(("written", "asked"), [("café", APART), (APART, "café")])
def test_an_accent_is_the_same_in_a_file_and_in_an_option(written, asked):
    table = f"{written},to,probability\nhome,win,1\n{written},win,1/4\n{asked},lose,3/4\n"
    assert read(table, start=asked, columns={"from": asked}).probability("win") == Fraction(1, 4)
    assert read(table, columns={"from": asked}).probability(asked) == 0
    assert read(f"{HEADER}a,b,{written}\na,c,1/2\n", values={asked: "1/2"}).expected_steps() == 1
    rules = {"start": asked, "transitions": {"home": {"win": 1}, written: {"win": "1/4", "lose": "3/4"}}}
    assert read(json.dumps(rules, ensure_ascii=False)).probability("win") == Fraction(1, 4)


@pytest.mark.parametrize(("first", "second"), [("win", "Win"), ("7", "07"), ("0.5", "0.50"), ("0", "-0.0")])
def test_two_endings_that_look_alike(first, second):
    assert "look alike" in refusal(f"{HEADER}a,{first},1/2\na,{second},1/2\n")


def test_a_matrix_with_two_endings_that_look_alike():
    assert "look alike" in refusal(",a,win,Win\na,1/2,1/4,1/4\n")


@pytest.mark.parametrize(
    "names",
    [("Aa", "AA", "aa"), ("AaBb", "AABB", "aabb"), ("Rr x Rr", "RR x RR", "rr x rr"), ("1", "01", "001")],
)
def test_genotypes_and_strings_of_bits_are_distinct(names):
    mixed, first, second = names
    edges = f"{HEADER}{mixed},{first},1/4\n{mixed},{mixed},1/2\n{mixed},{second},1/4\n"
    for text in (edges, f",{first},{mixed},{second}\n{mixed},1/4,1/2,1/4\n"):
        assert read(text).probability(first) == Fraction(1, 2)


def test_marks_of_the_end_are_never_passed_over():
    text = "from,to,probability,reward,{}\na,b,1,2,{}\nb,end,1,100,{}\n"
    assert 'line 2: the column "done" holds "ja"' in refusal(text.format("done", "ja", "nein"))
    marked = text.format("episode_done", "True", "False")
    assert "give columns={'done': 'episode_done'}" in refusal(marked)
    assert read(marked, columns={"done": "episode_done"}).expected_reward() == 2


@pytest.mark.parametrize(("amount", "options"), [("count", {}), ("probability", {"normalize": True})])
def test_counts_are_not_pooled_over_choices(amount, options):
    known, unknown = (f"state,{heading},next,{amount}\n{COUNTS}" for heading in ("action", "move"))
    assert "read_game" in refusal(known, **options)
    assert "--max or --min" in refusal(known, reader=read_game, **options)
    assert "'choice': 'move'" in refusal(unknown, **options)
    assert "'choice': 'x'" in refusal(unknown.replace("move", "x"), reader=read_game, goal="max", **options)
    assert value(known, **options) == value(unknown, columns={"choice": "move"}, **options) == Fraction(9, 10)
    assert read(unknown.replace("move", "site"), **options).probability("win") == Fraction(1, 2)


@pytest.mark.parametrize(
    "header", ["statefrom,pick,stateto,probability", "from,pick,to,p", "A,pick,B,probability"]
)
def test_no_advice_pools_the_choices(header):
    for options in ({}, {"reader": read_game, "goal": "max"}):
        message = refusal(f"{header}\na,x,win,1\na,y,lose,1\n", **options)
        assert "weight" not in message
        assert "normalize" not in message


def test_counts_are_not_pooled_where_two_columns_could_hold_the_choices():
    text = "from,action_id,action_name,to,count\na,1,safe,win,1\na,2,wild,lose,1\n"
    assert 'could each be "choice"' in refusal(text)
    assert value(text, columns={"choice": "action_name"}) == 1


def test_no_advice_takes_mistyped_chances_for_weights():
    assert "weight" not in refusal("A,B,C\na,win,0.5\na,lose,0.4\n")


@pytest.mark.parametrize("digits", [9, 10, 15, 16])
def test_long_decimals_are_read_alike_whether_or_not_they_add_up(digits):
    third, rest = "0." + "3" * digits, "0." + "6" * (digits - 1) + "7"
    chain, notes = with_warnings(read, f"from,to,p,reward\na,win,{third},{third}\na,lose,{rest},0\n")
    assert (chain.probability("win"), chain.expected_reward()) == (Fraction(1, 3), Fraction(1, 9))
    assert "as 1/3" in notes[0]


def test_fractions_come_back_from_doubles_and_their_complements():
    dice = random.Random(1)
    for _ in range(200):
        below = dice.choice([10, 100, 7, 36, 997])
        first = dice.randint(1, below - 1)
        second = dice.choice([below - first, dice.randint(1, below - first)])
        row = [0, first / below, second / below, 1 - first / below - second / below]
        chain = quietly(Chain.from_matrix, [row, [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        expected = [Fraction(count, below) for count in (first, second, below - first - second)]
        assert [chain.probability(state) for state in (1, 2, 3)] == expected, row


def test_a_remainder_of_floats_in_a_file_and_in_singles():
    for rest in (1 - 0.9 - 0.1, "-2.77556E-17"):
        chain = quietly(read, f"{HEADER}a,b,0.9\na,c,0.1\na,d,{rest}\n")
        assert moves(chain) == {"a": {"b": "9/10", "c": "1/10"}}
    matrix = np.eye(4, dtype=np.float32)
    matrix[0] = 0, 0.9, 0.1, np.float32(1) - np.float32(0.9) - np.float32(0.1)
    assert quietly(Chain.from_matrix, matrix).probability(1) == Fraction(9, 10)


def test_a_rare_move_is_no_remainder():
    for common, rare in ((1 - 2**-53, 2**-53), ("0.99999999999999999", "1e-17")):
        assert quietly(read, f"{HEADER}a,b,{common}\na,c,{rare}\n").probability("c") > 0
    assert "negative" in refusal(f"{HEADER}a,b,0.9\na,c,0.1\na,d,-1e-9\n")
    assert "negative" in refusal(f"{HEADER}a,b,1/2\na,c,1/2\na,d,-1.0e-17\n")


LOOP = "from,to,p,reward\na,a,1/2,1\na,end,1/2,1\n"
MATRIX = ",a,end\na,1/2,1/2\nend,0,0\n"


def mentioning(setting):
    return [
        f"{setting} = 2\n{LOOP}",
        f"{LOOP}# the {setting} is 2\n",
        LOOP.replace("reward", f"reward ({setting} 2)"),
        LOOP.replace("\n", ",2\n").replace("reward,2", f"reward,{setting}"),
        f"{setting},2\n{MATRIX}",
        f"{setting} 2{MATRIX}",
    ]


@pytest.mark.parametrize("text", mentioning("gamma"))
def test_a_discount_in_a_table_must_be_given(text):
    with pytest.raises(InputError, match="discount="):
        read(text).expected_reward(1)
    assert read(text).expected_reward(1, discount="1/2") == Fraction(4, 3)
    assert read(text).expected_reward(1, discount=1) == 2


@pytest.mark.parametrize("text", mentioning("horizon"))
def test_a_horizon_in_a_table_must_be_given(text, tmp_path, capsys):
    with pytest.raises(InputError, match="within="):
        read(text).probability("end")
    assert read(text).probability("end", within=2) == Fraction(3, 4)
    (tmp_path / "game").write_text(text)
    command = ["solve", str(tmp_path / "game"), "--target", "end"]
    assert (main(command), "--within" in capsys.readouterr().err) == (2, True)
    assert (main([*command, "--within", "2"]), "3/4" in capsys.readouterr().out) == (0, True)


def test_a_state_named_gamma_is_no_discount():
    for text in (",gamma,end\ngamma,1/2,1/2\n", f"{HEADER}gamma,gamma,1/2\ngamma,end,1/2\n"):
        assert read(text).expected_reward(1) == 2
