"""Every key of a JSON file is used, or is a remark, or is refused."""

import json
from fractions import Fraction

import pytest

from exactprob import InputError
from exactprob.cli.main import main
from tests.formats.helpers import moves, read, refusal, starts

LOOP = {"a": {"a": "1/2", "end": "1/2"}}
PAID = {
    "own": {"transitions": LOOP, "rewards": {"pay": {"states": {"a": 1}}}},
    "records": {"edges": [{"from": "a", "to": to, "p": "1/2", "reward": 1} for to in ("a", "end")]},
}
TWO = {"a": {"win": "1/2", "lose": "1/2"}, "b": {"a": "1/2", "lose": "1/2"}}
RECORDS = [{"from": at, "to": to, "p": chance} for at in TWO for to, chance in TWO[at].items()]


def text(fields, **more):
    return json.dumps(fields | more)


@pytest.mark.parametrize("shape", PAID)
@pytest.mark.parametrize("key", ["discount", "gamma", "discount_factor", "discountFactor", "Gamma"])
def test_a_discount_is_the_default(shape, key):
    chain = read(text(PAID[shape], **{key: 0.5}))
    assert (chain.expected_reward(), chain.expected_reward(discount=1)) == (Fraction(4, 3), 2)
    assert read(text(PAID[shape], metadata={key: "1/2"})).expected_reward() == Fraction(4, 3)
    assert [read(text(PAID[shape], **{key: none})).expected_reward() for none in (1, 1.0, None)] == [2] * 3


@pytest.mark.parametrize("shape", [TWO, RECORDS])
@pytest.mark.parametrize("key", ["start", "initial", "initial_state", "initial_distribution", "init", "s0"])
def test_the_start_has_several_names(shape, key):
    assert read(text({key: "b"}, transitions=shape)).probability("win") == Fraction(1, 4)
    assert read(text({key: {"a": 0.5, "b": 0.5}}, transitions=shape)).probability("win") == Fraction(3, 8)


@pytest.mark.parametrize("key", ["initial", "initial_distribution"])
def test_a_matrix_may_list_the_chances_of_its_start(key):
    matrix = {"transitions": [[0, 1, 0], [0, 0, 1], [0, 0, 1]]}
    assert starts(read(text(matrix, **{key: [0, 1, 0]}))) == [{"1": "1"}]
    assert starts(read(text(matrix, **{key: [0.25, 0.75, 0]}))) == [{"0": "1/4", "1": "3/4"}]


@pytest.mark.parametrize("shape", PAID)
@pytest.mark.parametrize("key", ["horizon", "max_steps", "max_episode_steps", "timeLimit", "n_steps", "T"])
def test_a_horizon_needs_a_step_limit(tmp_path, capsys, shape, key):
    (tmp_path / "game").write_text(content := text(PAID[shape], **{key: 2}))
    command = ["solve", str(tmp_path / "game"), "--target", "end"]
    assert main(command) == 2
    assert f'"{key}" could change the answer; give the number of steps as --within' in capsys.readouterr().err
    assert main([*command, "--within", "2"]) == 0
    assert "3/4" in capsys.readouterr().out
    with pytest.raises(InputError, match="within="):
        read(content).probability("end")
    assert read(content).probability("end", within=2) == Fraction(3, 4)
    assert read(text(PAID[shape], **{key: None})).probability("end") == 1


@pytest.mark.parametrize("shape", PAID)
def test_remarks_are_ignored(shape):
    remarks = dict.fromkeys(["description", "Author", "created_by", "$schema", "_gamma", "notes"], "0.5")
    assert read(text(PAID[shape], **remarks)).expected_reward() == 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"terminal_states": ["a"]}, 'the unknown key "terminal_states" could change the answer'),
        ({"terminal_states": ["a"], "transitions": RECORDS}, '"terminal_states" could change the answer'),
        ({"params": {"gamma": 0.5}}, '"params" could change the answer'),
        ({"objective": "minimize"}, 'the unknown key "objective" could change the answer'),
        ({"discount": 90}, '"discount" must be above 0 and at most 1'),
        ({"discount": 0}, '"discount" must be above 0 and at most 1'),
        ({"discount": 0.5, "gamma": 1}, 'give either "discount" or "gamma"'),
        ({"start": "a", "init": "b"}, 'either "start" or "init"'),
        ({"initial_distribution": [0, 1, 0, 0]}, 'needs a chance for each name in "states"'),
        ({"initial": [0, 1], "transitions": [[0, 1], [1, 0]]}, "could hold states or chances"),
        ({"transitions": {"a": {"b": [0.5, 0.5]}}}, "expected a text or a number"),
        ({"format_version": 3, "done_endings": {"a": "b"}}, "a done ending must have no moves"),
        ({"format_version": 3, "default_reward": "x"}, 'there is no reward "x"'),
        ({"format_version": 3, "rewards": {"r": {"moves": {"b": {"a": [1, 2]}}}}}, "give each a reward"),
    ],
)
def test_a_key_that_cannot_be_used_is_refused(fields, message):
    assert message in refusal(text({"transitions": TWO}, **fields))


def test_a_dict_with_two_readings_is_refused_with_the_way_to_each():
    rows = {"a": {"a": 0.5, "b": 0, "c": 0.5}, "b": {"a": 0.5, "b": 0.5, "c": 0}}
    rows["c"] = {"a": 0, "b": 0.5, "c": 0.5}
    message = refusal(text(rows))
    assert ('{"transitions": ...}' in message, "by_columns=True" in message) == (True, True)
    assert moves(read(text({"transitions": rows})))["a"] == {"a": "1/2", "c": "1/2"}
    assert moves(read(text(rows), by_columns=True))["a"] == {"a": "1/2", "b": "1/2"}
    assert "mend them, or give by_columns=True" in refusal('{"a": {"b": 1, "c": 1}, "b": {"d": 1}}')


def test_an_escaped_accent_is_joined():
    rows = {"home": {"cafe\u0301": 1}, "café": {"win": "1/4", "lose": "3/4"}}
    assert read(text({"start": "cafe\u0301"}, transitions=rows)).probability("win") == Fraction(1, 4)
