"""Stopping and resuming a sweep."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from exactprob import InputError, sweep
from exactprob.games.roulette import lanes
from exactprob.games.roulette.sweep import Journal

SAMPLE = Path(__file__).parents[1] / "samples" / "sweep-v1.jsonl"


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal.jsonl"


@pytest.mark.parametrize(("sample", "chambers"), [(SAMPLE, 40), (SAMPLE.with_name("sweep-v0.3.jsonl"), 30)])
def test_a_stored_journal_resumes_with_no_work(journal, monkeypatch, sample, chambers):
    expected = sweep(chambers, margin="1e-5")
    shutil.copy(sample, journal)
    monkeypatch.delattr(lanes, "screen_block")
    assert sweep(chambers, margin="1e-5", journal=journal) == expected
    assert journal.read_bytes() == sample.read_bytes()


def test_a_journal_cut_anywhere_resumes_to_the_same_result(journal):
    expected = sweep(40, margin="1e-5", journal=journal)
    whole = journal.read_bytes()
    line_ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    for cut in {0, 1, *range(0, len(whole), 211), *line_ends, *(at + 1 for at in line_ends)}:
        journal.write_bytes(whole[:cut])
        assert sweep(40, margin="1e-5", journal=journal) == expected
        assert journal.read_bytes() == whole


def test_repeated_lines_count_once_and_missing_ones_are_redone(journal):
    expected = sweep(40, margin="1e-5", journal=journal)
    header, _, *rest = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join([header, *rest, " \n", *rest, "\n"]))
    assert sweep(40, margin="1e-5", journal=journal) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda text: text.replace('"max_chambers":40', '"max_chambers":41'),
            "another sweep, with 41 chambers",
        ),
        (lambda text: text.replace("1/100000", "1/10"), "another sweep"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "unknown format version"),
        (lambda text: text.replace('"counts":[', '"counts":[1', 1) + '{"torn', "line 2: the line is damaged"),
        (lambda text: "my notes", "not a sweep journal"),
        (lambda text: '{"format_version": 1}\n', "not a sweep journal"),
    ],
)
def test_other_files_are_refused_and_left_alone(journal, change, message):
    content = change(SAMPLE.read_text())
    journal.write_text(content)
    with pytest.raises(InputError, match=message):
        sweep(40, margin="1e-5", journal=journal)
    assert journal.read_text() == content


def test_a_journal_serves_one_sweep_at_a_time(journal):
    with closing(Journal(journal)) as held:
        assert not list(held.resume(40, 0))
        with pytest.raises(InputError, match="in use"):
            sweep(40, margin=0, journal=journal)


@pytest.mark.parametrize(("stop", "status", "said"), [("SIGINT", 130, "interrupted\n"), ("SIGKILL", -9, "")])
@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.slow
def test_a_stopped_process_resumes(journal, stop, status, said):
    expected = sweep(450)
    command = [sys.executable, "-m", "exactprob", "sweep", "450", "--jobs", "1", "--journal", journal]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit SIG_IGN
    ) as process:
        while process.poll() is None and (not journal.exists() or journal.read_text().count("\n") < 2):
            time.sleep(0.01)
        process.send_signal(signal.Signals[stop])
        assert (process.communicate(), process.returncode) == (("", said), status)
    assert sweep(450, journal=journal) == expected
