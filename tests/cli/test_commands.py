"""Each command's results."""

import json
import shutil
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob.cli.main import COMMANDS
from exactprob.numbers.parsing import parse_exact
from tests.oracles import games as oracle

SAMPLE = "3\n\n3 3 1\n\n2 2 2\n\n4 5 3\n"
TRAP = "from,to,probability,reward\ns,goal,1/2,3\ns,a,1/2,-7\na,b,1,0\nb,a,1,0\n"
TWO_STARTS = '{"starts": ["a", "b"], "transitions": {"a": {"b": "1/2", "x": "1/2"}, "b": {"y": 1}}}'


@pytest.fixture
def record(run):
    def recorded(line, stdin="", status=0):
        outcome = run(f"{line} --format json", stdin)
        assert outcome.status == status, outcome.err
        found = json.loads(outcome.out)
        assert found.pop("format_version") == 1
        return found

    return recorded


def exact(table):
    return {key: value["exact"] for key, value in table.items()}


def test_roulette(record):
    value = {"exact": "250/609", "decimal": "0.4105090312", "residue": "348111662"}
    assert record("roulette -n 4 -c 5 -k 3") == {
        "best_seats": [2],
        "seats": {"2": value},
        "modulus": "1000000009",
    }
    del value["exact"]
    assert record("roulette --players 4 --chambers 5 --passes 3 --no-fraction")["seats"] == {"2": value}
    assert exact(record("roulette -n 2 --hit 1/6 --all")["seats"]) == {"0": "5/11", "1": "6/11"}
    assert exact(record("roulette -n 2 --hit 1/6 --seat 0")["seats"]) == {"0": "5/11"}
    assert exact(record("roulette -n 5 --hit 0.5 -k 27")["seats"]) == {"3": "4/15", "4": "4/15"}
    assert record("roulette -n 4 -c 4 -k 3 --mod 7 --digits 2")["seats"]["3"] == {
        "exact": "37/85",
        "decimal": "0.44",
        "residue": "2",
    }


def test_closed_forms(record):
    found = record("roulette -n 5 -c c -k 3")
    assert found["best_seats_by_chambers"] == [
        {"from": 5, "to": 7, "seats": [3]},
        {"from": 8, "to": 9, "seats": [4]},
        {"from": 10, "to": None, "seats": [2]},
    ]
    assert found["holds"] == "for every whole number c from 5 up"
    at_eleven = [parse_exact(formula, {"c": mpq(11)}) for formula in exact(found["seats"]).values()]
    assert at_eleven == oracle.roulette(5, 11, 3)
    duel = record("dice n")
    assert [parse_exact(duel[player]["exact"], {"n": mpq(3)}) for player in ("first", "second")] == [
        mpq(5, 12),
        mpq(7, 12),
    ]


def test_dice(record):
    assert record("dice 3")["second"]["exact"] == "7/12"
    assert record("dice 4 --to-beat 3")["mover"]["exact"] == "4/9"
    assert record("dice 10^18 --no-fraction")["first"]["decimal"] == "0.3678794412"


@pytest.mark.parametrize(
    ("line", "stdin"),
    [
        ("roulette -n 3 -c 3 --mod 13", ""),
        ("roulette -n 3 -c 3 --mod 13 --no-fraction", ""),
        ("dice 3 --mod 3", ""),
        ("contest --mod 13", "3 3 1"),
        ("solve --mod 2 --target goal", TRAP),
        ("solve --mod 2 --no-fraction", TRAP),
    ],
)
def test_a_missing_residue_is_null_with_its_reason(run, line, stdin):
    status, out, err = run(f"{line} --format json", stdin)
    assert status == 0
    assert '"residue": null' in out
    assert "has no residue modulo" in err


@pytest.mark.parametrize("flags", ["", "--fractions", "- --jobs 1"])
def test_contest(run, flags):
    assert run(f"contest {flags}", SAMPLE) == (0, "2 661538468\n1 1\n2 348111662\n", "")
    assert run(f"contest --easy {flags}", SAMPLE).out == "2 0.5076923077\n1 1.0000000000\n2 0.4105090312\n"


def test_audit_and_sweep_exit_1_unless_all_is_safe(record):
    assert [case["verdict"] for case in record("audit", SAMPLE)["cases"]] == ["safe"] * 3
    assert [case["verdict"] for case in record("audit --margin 0.1", SAMPLE, 1)["cases"]] == [
        "safe",
        "safe",
        "close",
    ]
    assert record("audit -n 4 -c 1000000000 -k 2", status=1)["cases"][0]["float_seat"] == 1
    assert record("sweep 10")["cases"] == 220 - 10  # the easy cases, less those of one player
    assert record("sweep 10 --margin 2", status=1)["close"] == 210


def test_solve(record):
    report = record("solve", TRAP)
    assert exact(report.pop("endings")) == {"goal": "1/2"}
    assert exact(report) == {"never": "1/2", "steps": "inf", "variance": "inf"}
    assert exact(record("solve --ask stationary", TRAP)["stationary"]) == {
        "s": "0",
        "goal": "1/2",
        "a": "1/4",
        "b": "1/4",
    }
    assert exact(record("solve --ask reward", TRAP)) == {"reward": "-2"}
    assert exact(record("solve --target b --within 1", TRAP)) == {"probability": "0"}
    assert exact(record("solve --target b --target goal --ask steps", TRAP)) == {"steps": "3/2"}
    assert exact(record("solve --start s=1/3 --start a=2/3 --target goal", TRAP)) == {"probability": "1/6"}
    assert record("solve --target goal --mod 7 --no-fraction", TRAP)["probability"] == {"residue": "4"}
    assert exact(record("solve examples/craps.csv --ask likeliest")["likeliest"]) == {"lose": "251/495"}
    assert record("solve examples/tennis.csv --target server --set p=1/2")["probability"]["exact"] == "1/2"


def test_several_starts_each_get_their_answer(record, run):
    starts = record("solve --target y", TWO_STARTS)["starts"]
    assert {start: exact(answer) for start, answer in starts.items()} == {
        "a": {"probability": "1/2"},
        "b": {"probability": "1"},
    }
    assert "starts" not in record("solve --target y --start a", TWO_STARTS)
    assert "Starting from b" in run("solve", TWO_STARTS).out


@pytest.mark.parametrize("format", ["text", "json", "latex"])
def test_an_answer_of_over_4300_digits_prints_in_every_format(run, tmp_path, format):
    table, path = "from,to,probability\na,b,1/3^10000\na,c,1 - 1/3^10000\n", tmp_path / "out"
    assert run(f"solve --target b --format {format} --output {path}", table) == (0, "", "")
    assert str(mpq(3) ** 10000) in "".join(filter(str.isdigit, path.read_text(encoding="utf-8")))
    assert ("shortened" in run(f"solve --target b --format {format}", table).out) == (format == "text")


def test_huge_settings_print(run):
    assert "1" + "0" * 5000 in run("audit -n 2 -c 10^5000 --format json").out
    assert run("roulette -n 2 -c 10^5000 -k 10^5000+1 --explain --format latex").status == 0


def test_simulation_stands_beside_the_exact_value(record, run):
    played = record("solve examples/craps.csv --simulate 20000 --seed 3")["simulation"]
    assert (played["games"], played["seed"]) == (20000, 3)
    assert (
        float(played["endings"]["win"]["low"]) < Fraction(244, 495) < float(played["endings"]["win"]["high"])
    )
    assert "simulated" in run("dice 6 --simulate 100").out


def test_the_suffix_picks_the_format(run, tmp_path):
    for name, start in (("a.json", "{"), ("a.tex", r"\par"), ("a.txt", "Dice duel")):
        assert run(f"dice 6 --output {tmp_path / name}") == (0, "", "")
        assert (tmp_path / name).read_text().startswith(start)
    assert run("dice 6 --standalone").out.startswith(r"\documentclass")


def test_convert(run, record, tmp_path):
    assert run(f"convert examples/craps.csv {tmp_path / 'craps.drn'}").status == 0
    assert record(f"solve {tmp_path / 'craps.drn'} --target win")["probability"]["exact"] == "244/495"
    assert run("convert examples/craps.csv - --format dot").out.startswith("digraph")


@pytest.mark.parametrize(
    ("line", "stdin", "words"),
    [
        ("roulette -n 9 -c 12 -k 2", "", "best seat"),
        ("roulette -n 1 -c 1", "", "best seat"),
        ("roulette -n 200 -c 200 --no-fraction", "", "best seat"),
        ("dice n", "", "1/e"),
        ("dice 10^18 --no-fraction", "", "1/e"),
        ("sweep 12", "", "margin 1e-10"),
        ("solve", TRAP.replace("goal", r"$\bad{$"), "never ends"),
    ],
)
@pytest.mark.slow
def test_plots(run, tmp_path, line, stdin, words):
    pytest.importorskip("matplotlib")
    for suffix, mark in ((".png", b"\x89PNG"), (".pdf", b"%PDF"), (".svg", words.encode())):
        status, _, err = run(f"{line} --plot {tmp_path / 'a'}{suffix}", stdin)
        assert (status, err) == (0, "")
        assert mark in (tmp_path / f"a{suffix}").read_bytes()


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_ends_with_an_example_that_works(run, root, command, tmp_path, monkeypatch):
    *_, heading, example = run(f"{command} --help").out.splitlines()
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    assert heading == "example:"
    assert run(example.strip().removeprefix("exactprob")).status == (command in ("audit", "sweep"))
