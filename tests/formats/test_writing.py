import csv
import gzip
import json
import random
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest
import sympy

from exactprob import Between, Chain, InputError, read_chain, write_chain
from exactprob.api.files import output_format
from tests.formats.helpers import DRN, HEADER, moves, read, starts, with_warnings
from tests.oracles import chains as oracle

SAMPLES = Path(__file__).parent / "samples"
READ_BACK = ("csv", "tsv", "json", "drn")
AWKWARD = [
    *("=1+1", "+1", "-x", "@a", "01", "1", "1/2", "1e5", "1.50", "Jan 6", "TRUE", "'", "'01", "''=", '\'"x"'),
    *(
        "",
        " ",
        " padded ",
        "a,b",
        "a;b",
        "a\tb",
        "a\nb",
        "a\rb",
        '"',
        'say "hi"',
        "\\",
        "#",
        "# note",
        "#REF!",
    ),
    *("from", "to", "Total", "---", "init", "// x", "[1]", "@model", "@type: DTMC", "nan", "sep=;", "```"),
    *("é", "a\xa0b", "a b", "\ufeff", "\u200bx", "\0", "\ud800", "名前", "🎲", "x" * 200_000),
]
# The chain of the stored samples.
GAME = {
    "start": {"=1+1": Fraction(1, 3), "lose": Fraction(2, 3)},
    "=1+1": {"start": Fraction(1, 4), "win": Fraction(1, 2), "lose": Fraction(1, 4)},
}
PAY = {"start": 2, "=1+1": Fraction(-1, 2)}


def game():
    rows = (f"{state},{to},{chance},{PAY[state]}\n" for state in GAME for to, chance in GAME[state].items())
    return read("from,to,probability,reward\n" + "".join(rows))


def round_trip(chain, path, lossy=False, **options):
    write_chain(chain, path, lossy=lossy)
    return read_chain(path, **options)


def assert_is_game(chain):
    assert chain.probability("win") == oracle.probability(GAME, "start", {"win"})
    assert chain.expected_reward() == oracle.reward(GAME, "start", {"win", "lose"}, lambda at, _: PAY[at])


@pytest.mark.parametrize("suffix", READ_BACK)
def test_stored_samples_still_read(suffix):
    assert_is_game(read_chain(SAMPLES / f"game.{suffix}"))


def test_the_stored_picture_is_still_written(tmp_path):
    write_chain(game(), tmp_path / "game.dot")
    assert (tmp_path / "game.dot").read_text() == (SAMPLES / "game.dot").read_text()


@pytest.mark.parametrize("suffix", [*READ_BACK, "drn.gz", "CSV"])
def test_rewards_come_back(tmp_path, suffix):
    assert_is_game(round_trip(game(), tmp_path / f"game.{suffix}"))


@pytest.mark.parametrize("suffix", READ_BACK)
@pytest.mark.slow
def test_random_chains_with_awkward_names_come_back(tmp_path, suffix):
    dice = random.Random(suffix)
    for start in AWKWARD * 3:
        names = list(dict.fromkeys([start, *dice.sample(AWKWARD[:-1], dice.randint(1, 5))]))
        table = {}
        for name, following in pairwise(names):
            weights = {to: dice.randint(1, 10**30) for to in (following, dice.choice(names))}
            table[name] = {to: Fraction(weight, sum(weights.values())) for to, weight in weights.items()}
        chain, _ = with_warnings(round_trip, Chain(start, table.get), tmp_path / f"game.{suffix}")
        assert moves(chain) == {at: {to: str(x) for to, x in table[at].items()} for at in table}
        assert starts(chain) == [{start: "1"}]


@pytest.mark.parametrize("suffix", READ_BACK)
def test_formulas_long_fractions_and_lone_states_come_back(tmp_path, suffix):
    path = tmp_path / f"game.{suffix}"
    symbolic = read(HEADER + "a,b,(n/a)\na,c,-n/a + 1 - p^2\na,d,p^2\n")
    assert round_trip(symbolic, path, values={"n": 1, "a": 4, "p": "1/3"}).probability("c") == Fraction(
        23, 36
    )
    tiny = Fraction(1, 7**6000)
    assert round_trip(Chain("a", {"a": {"b": tiny, "c": 1 - tiny}}.get), path).probability("b") == tiny
    assert round_trip(Chain("a", {}.get), path).endings() == {"a": 1}
    assert starts(round_trip(read(HEADER + "a,b,1\nb,a,1\n", start="b"), path)) == [{"b": "1"}]


@pytest.mark.parametrize("suffix", [*READ_BACK, "tra"])
def test_states_that_differ_only_in_how_an_accent_is_stored_stay_apart(tmp_path, suffix):
    chain = Chain("é", {"é": {"e\u0301": 1}, "e\u0301": {"end": 1}}.get)
    assert round_trip(chain, tmp_path / f"game.{suffix}").expected_steps() == 2


def test_a_spreadsheet_sees_names_as_text(tmp_path):
    names = ["=1+1", "+1", "-x", "@a", "01", "1/2", "TRUE"]
    write_chain(Chain("go", {"go": dict.fromkeys(names, "1/7")}.get), tmp_path / "game.csv")
    rows = csv.DictReader((tmp_path / "game.csv").read_text().splitlines())
    assert [row["to"] for row in rows] == ["'" + name for name in names]


RICH = {
    "format_version": 1,
    "starts": ["a", "b"],
    "transitions": {"a": {"b": "1/2", "c": "1/2"}, "b": {"c": "1"}, "c": {}},
    "labels": {"done": ["c"], "none": []},
    "rewards": {
        "my cost": {"states": {"b": "6"}, "moves": {"a": {"c": "-1"}}},
        "time": {"states": {"a": "1"}},
    },
}


def test_json_loses_nothing(tmp_path):
    drawn = {key: part for key, part in RICH.items() if key != "starts"} | {"start": {"a": "1/3", "b": "2/3"}}
    for document in (RICH, drawn):
        write_chain(read(json.dumps(document)), tmp_path / "game.json")
        assert json.loads((tmp_path / "game.json").read_text()) == document


@pytest.mark.parametrize(
    ("suffix", "losses"),
    [
        (
            "csv",
            ["a table has one start", '"done", "none" are left', '"my cost", "time" are left out'],
        ),
        ("drn", ["pay their mean in each state", '"none" is left out', '"my cost" becomes "my_cost"']),
    ],
)
def test_what_a_format_cannot_hold_is_reported(tmp_path, suffix, losses):
    _, notes = with_warnings(write_chain, read(json.dumps(RICH)), tmp_path / f"game.{suffix}", lossy=True)
    for note, loss in zip(notes, losses, strict=True):
        assert f"game.{suffix}: " in note
        assert loss in note


def test_drn_keeps_starts_labels_and_expected_rewards(tmp_path):
    chain, _ = with_warnings(round_trip, read(json.dumps(RICH)), tmp_path / "game.drn", lossy=True)
    assert chain.expected_reward("my_cost", "done") == {"a": Fraction(5, 2), "b": 6}
    assert round_trip(read(DRN), tmp_path / "game.drn").probability("two words") == Fraction(1, 3)


def test_states_with_the_same_text_stay_apart(tmp_path):
    chain = Chain(0, {0: {1: "1/3", "1": "2/3"}}.get)
    back, notes = with_warnings(round_trip, chain, tmp_path / "game.json")
    assert moves(back) == {"0": {"1 (2)": "1/3", "1": "2/3"}}
    assert "different states have the same text" in notes[0]


@pytest.mark.parametrize("suffix", ["csv", "drn"])
def test_a_chain_that_cannot_be_written_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"game.{suffix}"
    path.write_text("old")
    with pytest.raises(InputError, match="cannot hold a start that is drawn by chance"):
        write_chain(Chain.from_distribution({"a": "1/2", "b": "1/2"}, {}.get), path)
    odd = sympy.Symbol("p q")
    with pytest.raises(InputError, match="could not be read back"):
        write_chain(Chain("a", {"a": {"b": odd, "c": 1 - odd}}.get), path)
    assert path.read_text() == "old"


def test_the_format_comes_from_the_option_or_the_suffix(tmp_path, capsys):
    write_chain(read("a,b,1\n"), "-", format="tsv")
    assert capsys.readouterr().out == "from\tto\tprobability\na\tb\t1\n"
    write_chain(read("a,b,1\n"), tmp_path / "game.csv.gz")
    assert gzip.decompress((tmp_path / "game.csv.gz").read_bytes()).decode() == HEADER + "a,b,1\n"
    assert output_format("game.csv", "JSON") == "json"
    with pytest.raises(InputError, match="cannot tell the format"):
        output_format("game.xlsx")
    with pytest.raises(InputError, match='there is no format "xls"'):
        output_format("game.csv", "xls")


def test_dot_escapes_names(tmp_path):
    write_chain(Chain('a"\\N&', {}.get), tmp_path / "game.dot")
    assert r'label="a\"\\N&amp;"' in (tmp_path / "game.dot").read_text()


def test_storm_reads_our_drn_and_gets_our_answer(tmp_path):
    stormpy = pytest.importorskip("stormpy")
    chain = game()
    assert_is_game(chain)
    write_chain(chain, tmp_path / "game.drn")
    model = stormpy.build_model_from_drn[stormpy.Rational](str(tmp_path / "game.drn"))
    for question, ours in (
        ('P=? [F "win"]', chain.probability("win")),
        ('R=? [F ("win" | "lose")]', chain.expected_reward()),
    ):
        result = stormpy.model_checking(
            model,
            stormpy.parse_properties(question)[0],
            only_initial_states=True,
            environment=stormpy.environments.exact(),
        )
        assert Fraction(str(result.get_value(model.initial_states[0]))) == ours


@pytest.mark.parametrize("suffix", READ_BACK)
def test_a_range_of_states_is_written_out(tmp_path, force, suffix):
    force(hidden_states=True)
    chain = Chain(0, {0: {Between(1, 5): 1}}.get)
    assert moves(round_trip(chain, tmp_path / f"game.{suffix}")) == {"0": dict.fromkeys("12345", "1/5")}
