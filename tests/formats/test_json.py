import json
from fractions import Fraction

import pytest

from tests.formats.helpers import moves, read, refusal, starts, with_warnings

CLEAN = """{
  "format_version": 1,
  "start": "é",
  "transitions": {
    "b": {"é": 0.1, "win": "9/10"},
    "é": {"é": "1/2", "b": 5e-1}
  }
}
"""


def document(**fields):
    return json.dumps({"transitions": {"a": {"b": "1/2", "c": "1/2"}, "b": {"c": 1}}, **fields})


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ""),
        CLEAN.replace("é", "\\u00e9"),
        CLEAN.replace('"format_version": 1,', ""),
        CLEAN.replace(": 1,", ": 1.0,"),
        f"```json\n{CLEAN}```",
    ],
    ids=range(10),
)
def test_ordinary_files_give_the_clean_chain(content):
    chain = read(content)
    assert moves(chain) == {"b": {"é": "1/10", "win": "9/10"}, "é": {"é": "1/2", "b": "1/2"}}
    assert starts(chain) == [{"é": "1"}]


def test_numbers_never_pass_through_a_float():
    chain = read('{"transitions": {"a": {"b": 0.31415926535897932384626, "c": 0.68584073464102067615374}}}')
    assert chain.probability("b") == Fraction(31415926535897932384626, 10**23)


def test_a_list_of_lists_is_a_matrix():
    assert moves(read('[[0.5, "1/2"], [0, 0]]')) == {"0": {"0": "1/2", "1": "1/2"}}
    assert moves(read('{"states": ["x", "y"], "transitions": [[0, 1], [0, 0]]}')) == {"x": {"y": "1"}}


def test_starts_labels_and_rewards():
    assert read(document(starts=["a", "b"])).expected_steps() == {"a": Fraction(3, 2), "b": 1}
    assert read(document(start={"a": "1/4", "c": "3/4"})).probability("b") == Fraction(1, 8)
    assert read(document(labels={"middle": ["b"]})).probability("middle") == Fraction(1, 2)
    rewards = {"cost": {"states": {"b": 6}, "moves": {"a": {"c": "-1"}}}, "other": {}}
    assert read(document(rewards=rewards)).expected_reward("cost") == Fraction(5, 2)


def test_a_respelled_name_is_refused_unless_it_has_a_row():
    text = '{"transitions": {"a": {"B": 1}, "b": {"c": 1}}}'
    assert 'game: "B" and "b" look alike' in refusal(text)
    assert with_warnings(read, text.replace('"b":', '"B": {}, "b":'))[1] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace('"win"', '"é"'), 'line 5: duplicate key "é"'),
        (CLEAN.replace("0.1", "NaN"), 'line 5: in state "b", "NaN" is not a finite number'),
        (CLEAN.replace("1/2", "1/0"), 'line 6: in state "é", "1/0" divides by zero'),
        (CLEAN.replace("1/2", "1/3"), 'line 6: the chances out of "é" add up to 5/6, not 1'),
        (CLEAN.replace("0.1", "null"), 'line 5: expected a text or a number at "transitions/b/é", not null'),
        (CLEAN.replace('"1/2"', "1/2"), "line 6: this is not valid JSON: expecting ',' delimiter at \"/2"),
        (CLEAN.replace("5e-1}", "5e-1},"), "this is not valid JSON"),
        ("// a game\n" + CLEAN, 'line 1: this is not valid JSON: expecting value at "// a game"'),
        (CLEAN[:-5], "at the end"),
        (CLEAN[: CLEAN.index("/10")], "at the end"),
        (CLEAN.replace(": 1,", ": 4,"), 'line 2: format_version is "4"'),
        (CLEAN.replace('"start": "é"', '"start": "WIN"'), 'line 3: there is no state "WIN"; did you mean'),
        (CLEAN.replace('"start"', '"stat"'), 'line 3: the unknown key "stat" could change the answer'),
        ('{"start": "a"}', 'the key "transitions" is missing'),
        ('{"transitions": {}}', "it has no states"),
        ("[[1, 0],\n [1]]", "line 2: the matrix is not square"),
        (document(start="a", starts=["a"]), 'either "start" or "starts"'),
        (document(rewards={"r": {"moves": {"b": {"a": 1}}}}), 'the move from "b" to "a", but no such move'),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_file_is_refused_by_name(text, message):
    found = refusal(text)
    assert found.startswith("game")
    assert message in found
