import gzip
import io
import random
import tarfile
from fractions import Fraction

import pytest

from exactprob import read_game
from tests.formats.helpers import DRN, MODEL, moves, named_stream, read, refusal, with_warnings

ORDINARY = {
    "clean": DRN,
    "gzip": gzip.compress(DRN.encode()),
    "UTF-16 with CRLF": DRN.replace("\n", "\r\n").encode("utf-16"),
    "byte-order mark": "\ufeff" + DRN,
    "comments": "// Exported\n" + DRN.replace("\taction", "// [x=1]\n\taction").replace("1/2", "1/2 // half"),
    "spaces at line ends": DRN.replace("\n", " \n"),
    "empty lines": DRN.replace("\nstate", "\n \n\nstate"),
    "no indent or padding": DRN.replace("\t", "").replace(" : ", ":"),
    "no-break spaces": DRN.replace("\t", "\xa0").replace(" : ", "\xa0:\xa0").replace("state ", "state\xa0"),
    "doubles": DRN.replace("@param", "@value_type: double\n@param").replace("1/4", "0.25"),
    "no count of choices": DRN.replace("@nr_choices\n3\n", ""),
    "named actions": DRN.replace("action 0 [1]", "action roll [1]").replace("action 0", "action __NOLABEL__"),
    "nameless reward": DRN.replace("cost", " "),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_files_give_the_clean_chain(kind):
    chain = read(ORDINARY[kind])
    assert moves(chain) == MODEL
    assert chain.probability("done") == chain.probability("two words") == Fraction(1, 3)
    assert chain.expected_reward() == 4  # 2 + 1 for each of 4/3 steps


def test_several_rewards():
    text = DRN.replace("cost", "cost time").replace("[0]", "[0, 0]")
    chain = read(text.replace("[2]", "[0, 0]").replace("[1]", "[3, -6]"))
    assert (chain.expected_reward("cost"), chain.expected_reward("time")) == (4, -8)


def test_each_initial_state_gets_its_answer():
    chain = read(DRN.replace("state 2 [0]", "state 2 [0] init"))
    assert chain.probability("done") == {"0": Fraction(1, 3), "2": 0}


def test_parameters_and_placeholders():
    text = DRN.replace(
        "@parameters\n", "@value_type: parametric\n@parameters\np\n@placeholders\n$0 : (p)/(2)"
    )
    text = text.replace("1/4", "$0").replace("1/2", "(-1 * (p+(-1)))/(1)")
    assert moves(read(text, values={"p": "1/2"})) == MODEL


def test_thirds_exported_as_doubles_are_thirds():
    chain, notes = with_warnings(read, DRN.replace("1/4", "0.3333333333").replace("1/2", "0.3333333333"))
    assert chain.probability("done") == Fraction(1, 2)
    assert notes == ["game, line 13: read the rounded decimal 0.3333333333 as 1/3"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DTMC", "CTMC", 'line 1: the model type is "CTMC"'),
        ("@param", "@value_type: double-interval\n@param", 'line 2: the value type is "double-interval"'),
        ("@nr_states\n3", "@nr_states\n4", "line 7: the header says 4 states, but the file has 3"),
        ("@nr_choices\n3", "@nr_choices\n4", "line 9: the header says 4 choices, but the file has 3"),
        ("2 : 1\n", "2 : 1\nstate 3\n", "line 22: the header says 3 states, but there are more"),
        ("state 1", "state 2", "line 16: expected state 1"),
        (
            "1 : 1\n",
            "1 : 1\n\taction 0 [0]\n",
            'line 19: expected the next move or state, not "action 0 [0]"',
        ),
        ("2 : 1/2", "3 : 1/2", 'line 15: there is no state "3"'),
        ("1/2", "1/0", 'line 15: in state "0", "1/0" divides by zero'),
        ("1/2", "1/3", 'line 11: the chances out of "0" add up to 5/6, not 1'),
        ("[2]", "[2, 3]", 'line 11: state "0" has 2 rewards, but the header names 1'),
        ("[2]", "[nan]", 'line 11: in state "0", "nan" is not a finite number'),
        ("@parameters", "@params", 'line 2: the header key "@params" is unknown'),
    ],
)
def test_a_bad_file_is_refused_by_name(old, new, message):
    assert refusal(DRN.replace(old, new)).startswith("game, " + message)


@pytest.mark.parametrize(("place", "name"), [("\taction 0 [1]", '"cut'), ("\t\t2 : 1/2", '"late"')])
def test_a_name_that_is_damaged_or_out_of_place_is_refused(place, name):
    assert "a comment of exactprob's" in refusal(DRN.replace(place, f"// exactprob name: {name}\n{place}"))


def test_a_file_cut_anywhere_is_refused():
    for end in range(len(DRN) - 1):
        assert refusal(DRN[:end]).startswith("game")
    for kept in ("@model", "state 2", "\t\t2 : 1\n"):
        assert "truncated?" in refusal(DRN[: DRN.index(kept)])


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_a_packed_tar_of_one_file(mode):
    def packed(*names):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
            for member in map(tarfile.TarInfo, names):
                member.size = len(DRN)
                archive.addfile(member, io.BytesIO(DRN.encode()))
        return file.getvalue()

    assert moves(read(packed("model.drn"))) == MODEL
    assert "holds 2 files" in refusal(packed("a.drn", "b.drn"))
    assert "truncated" in refusal(packed("model.drn")[: 600 if mode == "w" else -20])


@pytest.mark.parametrize("indent", ["\t", "  ", ""])
def test_a_file_of_many_blocks_in_any_spacing(indent):
    dice, size = random.Random(1), 2_000
    lines = ["@type: MDP", "@reward_models", "a b", "@nr_states", str(size), "@model"]
    rows, of_states, of_choices = [], {}, {}
    for state in range(size):
        of_states[state] = dice.choice([0, state])
        lines += [f"state {state} [{of_states[state]}, 0]{' init x' * (state % 7 == 0)}", "\t//[s=1]"]
        lines += [f'\t// exactprob name: "s{state}"'] * (state % 2)
        for _ in range(dice.randint(1, 3)):
            of_choices[len(rows)] = paid = dice.randint(0, 2)
            lines.append(f"\taction {dice.choice(['0', 'go', '__NOLABEL__'])} [0, {paid}]")
            rows.append(targets := dice.sample(range(size), dice.randint(1, 4)))
            lines += [f"\t\t{target} : 1/{len(targets)}" for target in targets]
    model = read_game(named_stream("\n".join(lines).replace("\t", indent)), "max")._process.model
    assert list(model.states) == ["s" * (state % 2) + str(state) for state in range(size)]
    for choice, targets in enumerate(rows):
        assert dict(model.moves(choice)) == dict.fromkeys(targets, Fraction(1, len(targets)))
    assert model.labels["x"] == set(range(0, size, 7))
    assert model.rewards["a"].by_state == {state: paid for state, paid in of_states.items() if paid}
    assert model.rewards["b"].by_choice == {choice: paid for choice, paid in of_choices.items() if paid}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("time ", ("time", "reward")),  # PRISM's
        (" time", ("reward", "time")),
        ("time  ", ("time", "reward")),  # Storm's
        (" ", ("reward1", "reward2")),
    ],
)
def test_nameless_rewards_are_gaps_among_the_names(header, names):
    text = DRN.replace("cost", header).replace("[2]", "[3, 6]").replace("[1]", "[0]").replace("[0]", "[0, 0]")
    assert [read(text).expected_reward(name) for name in names] == [4, 8]
