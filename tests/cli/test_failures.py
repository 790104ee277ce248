"""Bad input gets one line and an exit code, and nothing is written."""

import pytest

from exactprob.pages import results

CRAPS = "solve examples/craps.csv"


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("roll", 2, "invalid choice"),
        ("roulette -n 5 -c 4", 2, "at least 5 chambers"),
        ("roulette -n 0 -c 4", 2, "players"),
        ("roulette -n 3", 2, "--hit"),
        ("roulette -n 3 -c 3 --hit 1/2", 2, "not allowed"),
        ("roulette -n 3 -c 3.5", 2, "whole number"),
        ("roulette -n 3 --hit 0", 2, "above 0"),
        ("roulette -n 3 --hit -1/2", 2, "above 0"),
        ("roulette -n 3 -c 3 --seat 3", 2, "no seat 3"),
        ("roulette -n 3 -c 3 --mod 15", 2, "prime"),
        ("roulette -n 3 -c 3 --mod 0", 2, "prime"),
        ("roulette -n 3 -c 3 --digits -1", 2, "digits"),
        ("roulette -n 3 -c 3 --jobs 0", 2, "--jobs"),
        ("roulette -n 3 -c 3 --seed 1", 2, "--simulate"),
        ("roulette -n 3 -c 3 --simulate 0", 2, "games"),
        ("roulette -n 3 -c 3 --format json --standalone", 2, "--standalone"),
        ("roulette -n 3 -c 3 --plot a.gif", 2, ".png"),
        ("roulette -n n -c 3", 2, "cycles"),
        ("roulette -n 3 -c c --simulate 5", 2, "needs numbers"),
        ("roulette -n 3 -c c --mod 7", 2, "no residue"),
        ("roulette -n 3 -c c --no-fraction", 2, "closed form"),
        ("roulette -n 3 -c \"__import__('os')\"", 2, "not a number or a formula"),
        ("roulette -n 5000 -c 5000", 3, "--no-fraction"),
        ("roulette -n 3 -c 1e99999999999", 3, "limit"),
        ("roulette -n 3 -c 3 --digits 10^9", 3, "limit"),
        ("roulette -n 500 -c c", 3, "limit"),
        ("roulette -n 100000 -c 100000 --no-fraction --digits 100000", 3, "fewer digits"),
        ("dice 1e999 --no-fraction --digits 1000000", 3, "fewer digits"),
        ("dice 1", 2, "never ends"),
        ("dice 6 --to-beat 7", 2, "from 1 to 6"),
        ("dice 10^18", 3, "--no-fraction"),
        ("dice 10^900", 3, "--no-fraction"),
        ("dice 6 --simulate 10^400", 3, "fewer games"),
        ("contest", 2, "line 4"),
        ("contest nowhere.txt", 2, "nowhere.txt"),
        ("audit -n 3", 2, "-c"),
        ("audit examples/contest.txt -n 3 -c 3", 2, "not both"),
        ("audit -n 3 -c c", 2, "whole number of chambers"),
        ("audit -n 3 -c 3 --margin -1e-3", 2, "negative"),
        ("sweep 10^6", 3, "limit"),
        ("sweep 5 --journal README.md", 2, "not a sweep journal"),
        ("sweep 5 --journal nowhere/journal", 2, "nowhere/journal"),
        (f"{CRAPS} --target wim", 2, 'did you mean "win"'),
        (f"{CRAPS} --start comeot", 2, 'did you mean "comeout"'),
        (f"{CRAPS} --ask probability", 2, "needs a target"),
        (f"{CRAPS} --ask steps --within 3", 2, "within"),
        (f"{CRAPS} --reward 5", 2, "no rewards"),
        (f"{CRAPS} --no-fraction --explain", 2, "leave out --no-fraction"),
        (f"{CRAPS} --given comeot", 2, 'did you mean "comeout"'),
        (f"{CRAPS} --start lose --given win", 2, "never reaches"),
        (f"{CRAPS} --quantile 3/2", 2, "from 0 to 1"),
        (f"{CRAPS} --quantile -1/2", 2, "from 0 to 1"),
        (f"{CRAPS} --quantile p", 2, "share"),
        (f"{CRAPS} --after -1", 2, "at least 0"),
        (f"{CRAPS} --after 2 --quantile 1/2", 2, "does not go with"),
        (f"{CRAPS} --ask lengths", 2, "within"),
        (f"{CRAPS} --ask lengths --within 10^9", 3, "limit"),
        (f"{CRAPS} --ask return", 2, "target"),
        (f"{CRAPS} --ask generating --mod 7", 2, "generating function is a formula"),
        (f"{CRAPS} --ask generating --no-fraction", 2, "generating function is a formula"),
        (f"{CRAPS} --payoff win", 2, "NAME=VALUE"),
        (f"{CRAPS} --payoff win=1 --payoff win=2", 2, "two values"),
        (f"{CRAPS} --payoff comeout=1", 2, "goes on from"),
        (f"{CRAPS} --payoff wim=1", 2, 'did you mean "win"'),
        (f"{CRAPS} --every-start --simulate 9", 2, "one start"),
        (f"{CRAPS} --expect 1", 2, "single number"),
        (f"{CRAPS} --ask generating --expect 1", 2, "single number"),
        (f"{CRAPS} --target win --every-start --expect 1", 2, "one for each start"),
        (f"{CRAPS} --target win --expect half", 2, "--expect"),
        (f"{CRAPS} --target win --expect 1 --tolerance -1", 2, "negative"),
        (f"{CRAPS} --target win --tolerance 1", 2, "needs --expect"),
        (f"{CRAPS} --strategy best.csv", 2, "game with choices"),
        (f"{CRAPS} --audit", 2, "game with choices"),
        (f"{CRAPS} --margin 1e-3", 2, "game with choices"),
        ("roulette -n 2..3 -c 3 --diagram", 2, "one game"),
        ("solve examples/tennis.csv --target server --expect 1", 2, "--set"),
        ("solve examples/tennis.csv --quantile 1/2", 2, "symbols"),
        ("solve examples/tennis.csv --no-fraction", 2, "no decimal"),
        (f"{CRAPS} --set p", 2, "NAME=VALUE"),
        (f"{CRAPS} --max-states 3", 3, "limit"),
        ("solve examples/tennis.csv --mod 7", 2, "no residue"),
    ],
)
def test_one_line_and_nothing_written(run, tmp_path, line, status, words):
    kept = tmp_path / "kept"
    kept.write_text("earlier")
    outcome = run(f"{line} --output {kept}", "2\n3 3 1\n\n5 4 1\n")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1), outcome.err
    assert outcome.err.startswith("error: ")
    assert words in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "line", ["solve {0} --output {0}", "convert {0} {0}", "sweep 5 --journal {0} --output {0}"]
)
def test_an_input_is_never_overwritten(run, tmp_path, line):
    path = tmp_path / "game.csv"
    path.write_text("a,b,1\n")
    assert "already uses" in run(line.format(path)).err
    assert path.read_text() == "a,b,1\n"


def test_text_is_not_written_under_a_pictures_name(run, tmp_path):
    assert "--plot" in run(f"dice 6 --output {tmp_path / 'a.pdf'}").err


def test_without_matplotlib_the_hint_comes_before_any_work(run, monkeypatch, tmp_path):
    monkeypatch.setattr(results, "find_spec", lambda name: None)
    status, _, err = run(f"sweep 20000 --plot {tmp_path / 'gaps.png'}")
    assert status == 2
    assert 'pip install ".[plot]"' in err
