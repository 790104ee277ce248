"""`roulette -n 2..6`."""

import json

import pytest


@pytest.mark.parametrize("flags", ["-c c -k 2", "--hit p", "-c 7 --all --explain --simulate 50 --seed 1"])
def test_each_game_has_its_usual_object(run, flags):
    table = json.loads(run(f"roulette -n 2..4 {flags} --format json").out)
    assert list(table["players"]) == ["2", "3", "4"]
    for players, entry in table["players"].items():
        alone = json.loads(run(f"roulette -n {players} {flags} --format json").out)
        assert {"format_version": table["format_version"], **entry} == alone


def test_text_is_one_table(run):
    assert "\n2        1     c/(2*c - 1)\n3        0 " in run("roulette -n 2..6 -c c").out


@pytest.mark.parametrize(
    "flags",
    ["2.. -c 5", "2...4 -c 5", "0..3 -c 5", "2..6 -c 5", "2..n -c 5", "2..4 -c 5 --seat 2", "2..99 -c c"],
)
def test_bad_ranges(run, flags):
    status, out, err = run(f"roulette -n {flags}")
    assert (status > 1, out, err.count("\n")) == (True, "", 1)
