"""Reports, derivations, simulations and the solve command, for games with choices."""

import errno
import json
import math
from fractions import Fraction

import pytest

from benchmarks.play import pig
from exactprob import Game, InputError, Max, explain, latex, report, simulate
from tests.play.helpers import HALF, game_from

STAKES = "solve examples/stakes.csv --max"
TOLLS = "from,choice,to,probability,reward\na,cheap,T,1/2,1\na,cheap,L,1/2,1\na,dear,T,1,5\n"
ROADS = {0: (-1, {"cheap": {"T": HALF, "L": HALF}, "dear": {"T": 1}, "wait": {0: 1}}), "T": None, "L": None}


def toll(_, choice, to):
    return {"cheap": 1, "dear": 5, "wait": 0}[choice]


def words(page):
    return " ".join(str(page).split())


def test_a_derivation_shows_the_strategy_its_values_and_every_other_choice():
    text = words(explain(game_from(ROADS, 0).solve("T", reward=toll)))
    assert "Best choices, which tie, at 0: dear, wait" in text
    assert "state choice 0 dear" in text
    assert "r[0] = 5 + r[T] = 5" in text
    assert "0 cheap inf worse 0 dear 5 + 0 = 5 taken 0 wait 5 ties" in text


def test_a_large_derivation_is_a_summary():
    text = words(explain(Game(*pig(10)).solve("win")))
    assert "this is a summary" in text
    assert text.endswith("7776/10961")


def test_a_report_from_another_state_and_in_a_notebook():
    page = report(game_from(ROADS, 0).solve(payoff={"T": 3, "L": 1}), "T", mod=7)
    assert "from T" in words(page)
    assert "expected payoff 3 = 3.0000000000 3" in words(page)
    assert "expected payoff" in page._repr_latex_()


def test_a_users_names_stay_text_in_latex():
    game = Game("50%", lambda s: Max({r"\input{x}": {"a_b": 1}, "$": {"#": 1}}) if s == "50%" else None)
    source = latex(explain(game.solve("a_b")))
    assert r"\input{x}" not in source
    assert r"50\%" in source


@pytest.mark.parametrize(
    ("objective", "key", "value"),
    [
        ({"target": "L"}, "probability", 0),
        ({"target": "T", "reward": toll}, "reward", 5),
        ({"reward": 1}, "steps", 1),
        ({"reward": toll, "payoff": {"L": 4}}, "payoff", 3),
    ],
)
def test_a_simulation_plays_the_best_strategy(objective, key, value):
    estimate = simulate(game_from(ROADS, 0).solve(**objective), 2000, seed=1).estimates[key]
    assert estimate.low <= value <= estimate.high
    assert estimate.high - estimate.low < 0.2


def test_simulating_two_players_and_infinities():
    estimate = simulate(Game(*pig(10)).solve("win"), 3000, seed=1).estimates["probability"]
    assert estimate.low < Fraction(7776, 10961) < estimate.high
    assert simulate(game_from(ROADS, 0).solve("L", reward=1), 50, seed=1).estimates["steps"].mean == math.inf
    with pytest.raises(InputError, match="no strategy attains"):
        simulate(game_from(ROADS, 0).solve(reward=-1))


def test_the_command_writes_json_and_a_strategy(run, tmp_path):
    status, out, _ = run(f"{STAKES} --target rich --mod 7 --format json --strategy {tmp_path}/best.csv")
    found = json.loads(out)
    assert (status, found["best_choices"]) == (0, ["stake 1"])
    assert found["probability"] == {"exact": "4/25", "decimal": "0.1600000000", "residue": "1"}
    lines = (tmp_path / "best.csv").read_text(encoding="utf-8").splitlines()
    assert (lines[0], "2,stake 2" in lines) == ("state,choice", True)
    assert run(f"{STAKES} --target rich --strategy -").out.splitlines() == lines


@pytest.mark.parametrize(
    ("options", "key", "exact", "best"),
    [
        ("--min --target T", "probability", "1/2", ["cheap"]),
        ("--min --target T --ask reward", "reward", "5", ["dear"]),
        ("--min --ask reward", "reward", "1", ["cheap"]),
        ("--max --ask steps", "steps", "1", ["cheap", "dear"]),
        ("--max --ask steps --target T", "steps", "inf", ["cheap"]),
        ("--max --payoff L=3", "payoff", "3/2", ["cheap"]),
        ("--max --payoff L=10 --ask reward", "reward", "6", ["cheap"]),
    ],
)
def test_each_objective_of_the_command(run, options, key, exact, best):
    found = json.loads(run(f"solve - {options} --format json", TOLLS).out)
    assert (found[key]["exact"], found["best_choices"]) == (exact, best)


@pytest.mark.parametrize(
    ("options", "status", "shown"),
    [
        ("--audit", 0, "a gap of 4.800e-02"),
        ("--audit --margin 0.05", 1, "close"),
        ("--audit --format json", 0, '"verdict": "safe"'),
        ("--expect 0.16 --no-fraction", 0, "Accepted"),
        ("--expect 0.17", 1, "Not accepted"),
        ("--simulate 100 --seed 1 --explain --diagram", 0, "Simulated: 100 games"),
    ],
)
def test_verdicts_set_the_exit_code(run, options, status, shown):
    outcome = run(f"{STAKES} --target rich {options}")
    assert (outcome.status, shown in outcome.out) == (status, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "say what the players are after"),
        ("--target rich --after 1", "--after is for a chain"),
        ("--target rich --discount 2", "above 0 and at most 1"),
        ("--target rich --within -1", "within"),
        ("--discount 0.5", "no rewards"),
        ("--target rich --given rich", "--given is for a chain"),
        ("--ask variance", "--ask variance is for a chain"),
        ("--ask probability", "needs --target"),
        ("--ask payoff", "needs --payoff"),
        ("--ask reward", "no rewards"),
        ("--target rich --payoff rich=1", "either a target or a payoff"),
        ("--target rich --margin 1", "--margin needs --audit"),
        ("--target rich --output {0}/best.csv", "already uses that file"),
    ],
)
def test_a_bad_command_gets_one_line_and_writes_nothing(run, tmp_path, options, message):
    status, out, err = run(f"{STAKES} --strategy {tmp_path}/best.csv {options.format(tmp_path)}")
    assert (status, out, err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in err


def test_a_drawn_start_has_its_best_choices_by_state(run):
    found = run("solve examples/stakes.csv --max --target rich --start 1=1/2 --start 2=1/2 --format json")
    assert json.loads(found.out)["best_choices"] == {"1": ["stake 1"], "2": ["stake 2"]}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target rich --strategy - --audit", "name a file"),
        ("--payoff rich=1,broke=-1", "repeat it"),
    ],
)
def test_flags_that_would_mislead_are_refused(run, flags, cause):
    status, out, err = run(f"solve examples/stakes.csv --max {flags}")
    assert (status, out, cause in err) == (2, "", True)


def test_a_report_that_cannot_be_written_leaves_the_strategy_as_it_was(run, tmp_path, monkeypatch):
    def fsync(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    synced, paths = [], [tmp_path / "best.csv", tmp_path / "report.txt"]
    for path in paths:
        path.write_text("old", encoding="utf-8")
    monkeypatch.setattr("os.fsync", fsync)
    status, _, err = run(f"{STAKES} --target rich --strategy {paths[0]} --output {paths[1]}")
    assert (status, "cannot write" in err) == (2, True)
    assert [path.read_text(encoding="utf-8") for path in sorted(tmp_path.iterdir())] == ["old", "old"]


@pytest.mark.parametrize(("sign", "absent"), [(1, "Min"), (-1, "Max")])
def test_a_proof_for_one_player_does_not_mention_the_other(sign, absent):
    table = ROADS | {0: (sign, ROADS[0][1])}
    for aim in ({"target": "T"}, {"target": "T", "reward": 1}, {"payoff": {"T": 1}}):
        assert absent not in str(explain(game_from(table, 0).solve(**aim)))


def test_a_notebook_shows_a_solved_game_as_its_report():
    play = game_from(ROADS, 0).solve("T", reward=toll)
    assert "expected reward" in play._repr_latex_()
