"""A sweep on a real Dask scheduler with two workers, all on loopback."""

import json
import logging
import socket
import subprocess
import sys
import threading
import time

import pytest

from exactprob import sweep
from exactprob.games.roulette import sweep as cluster


@pytest.fixture(autouse=True)
def distributed():
    yield pytest.importorskip("distributed")
    logging.disable(logging.NOTSET)  # the command silences its process


@pytest.fixture
def scheduler(distributed, tmp_path):
    """Its address, and its workers' processes."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=0, silence_logs=50, **options) as running:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", running.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            running.wait_for_workers(2, timeout=120)
            yield running.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_losing_a_worker_midway_changes_nothing(scheduler, run, tmp_path):
    (address, workers), journal = scheduler, tmp_path / "journal.jsonl"
    expected = sweep(450)
    lines_at_the_loss = []

    def lose_one():
        while not journal.exists() or journal.read_text().count("\n") < 3:
            time.sleep(0.005)
        workers[0].kill()
        lines_at_the_loss.append(journal.read_text().count("\n"))

    threading.Thread(target=lose_one, daemon=True).start()
    status, out, err = run(f"sweep 450 --scheduler {address} --journal {journal} --format json")
    assert (status, err) == (1, "")
    assert lines_at_the_loss[0] < journal.read_text().count("\n")
    found = json.loads(out)
    assert (found["cases"], found["close"]) == (expected.cases, expected.close)
    assert [case["gap"] for case in found["closest"]] == [case.gap for case in expected.closest]


def test_a_scheduler_that_is_not_there(run, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        status, out, err = run(f"sweep 5 --scheduler tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "cannot reach" in err


@pytest.mark.parametrize("death", ["kill", "terminate"])
@pytest.mark.slow
def test_a_scheduler_that_dies_midway_gets_one_line(tmp_path, death):
    contact, journal = tmp_path / "scheduler.json", tmp_path / "journal.jsonl"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", contact]
    started = []

    def start(*arguments, stream=subprocess.DEVNULL):
        command = [sys.executable, "-m", *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=stream, stderr=stream, text=True))
        return started[-1]

    def wait_for(path, text, count, process):
        while not path.exists() or path.read_text().count(text) < count:
            assert process.poll() is None
            time.sleep(0.05)

    try:
        scheduler = start("distributed.cli.dask_scheduler", "--port", "0", *shared)
        start("distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny", *shared)
        wait_for(contact, "\n}", 1, scheduler)
        address = json.loads(contact.read_text())["address"]
        line = ["sweep", "1500", "--scheduler", address, "--journal", journal]
        ours = start("exactprob", *line, stream=subprocess.PIPE)
        wait_for(journal, "\n", 3, ours)
        getattr(scheduler, death)()
        out, err = ours.communicate(timeout=120)
    finally:
        for process in started:
            process.kill()
            process.wait()
    assert (ours.returncode, out, err.count("\n")) == (2, "", 1), err[:3000]
    assert err.startswith("error: the cluster at")
