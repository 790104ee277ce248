"""What only a real process shows."""

import os
import shlex
import subprocess
import sys

import pytest

MODULE = [sys.executable, "-m", "exactprob"]


@pytest.mark.parametrize(
    "line",
    [
        "roulette -n 4 -c 5 -k 3",
        "roulette -n 10 -c 10 --all --no-fraction --format json",
        "roulette -n 4 -c 5 --explain --format latex",
        "dice 6",
        "contest examples/contest.txt",
        "audit examples/contest.txt",
        "solve examples/craps.csv",
        "solve examples/craps.csv --given win --quantile 9/10 --no-fraction --expect 7",
    ],
)
def test_small_games_load_nothing_heavy(root, line):
    command = [sys.executable, "-X", "importtime", "-m", "exactprob", *line.split()]
    log = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stderr
    loaded = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "gmpy2" in loaded
    assert not loaded & {"numpy", "scipy", "numba", "sympy", "matplotlib", "tqdm", "dask"}
    assert "flint" not in loaded or "--explain" in line  # the unknowns of a derivation are formulas


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as an invalid argument")
def test_a_reader_that_leaves_early_gets_no_traceback():
    command = [*MODULE, "dice", "100000", "--format", "latex"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /dev/stdin as a link")
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dice 3 >/dev/full", "no space"),
        ("dice 3 >&-", "closed"),
        ("contest --output in <in", "already uses"),
    ],
)
def test_redirections_that_cannot_work(tmp_path, line, words):
    (tmp_path / "in").write_text("3 3 1")
    environment = {**os.environ, "PYTHONUNBUFFERED": ""}
    command = f"{shlex.join(MODULE)} {line}"
    failed = subprocess.run(
        command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (failed.returncode, failed.stderr.count("\n"), (tmp_path / "in").read_text()) == (2, 1, "3 3 1")
    assert words in failed.stderr


def test_an_ascii_terminal_gets_ascii():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output(
        [*MODULE, "solve"], input="a,é,1/3\na,b,2/3\n".encode(), env=environment
    )
    assert "~ 0.3333333333" in printed.decode("ascii")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_on_a_terminal_only():
    script = (
        "import exactprob.base.running as p; p._QUIET_SECONDS = 0\n"
        "from exactprob import Roulette; Roulette(20, 20).probabilities()"
    )
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr
    ours, theirs = os.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=theirs, check=True)
    os.close(theirs)
    shown = os.read(ours, 10_000)
    os.close(ours)
    assert b"recurrence:" in shown
