"""Streams, journals and caches that cannot be written."""

import os
import shlex
import subprocess
import sys

import pytest

PYTHON = shlex.quote(sys.executable)
SMALL_FILES = "ulimit -f 2; trap '' XFSZ;"
KERNEL = """
from exactprob.base.compiling import compiled

print(compiled(lambda x: x + {})(1))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit")


@pytest.fixture
def shell(tmp_path):
    def running(line):
        environment = {**os.environ, "PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": "1"}
        environment.pop("NUMBA_CACHE_DIR", None)
        done = subprocess.run(
            ["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout, done.stderr

    return running


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("dice 0 2>/dev/full", 2),
        ("dice 10^9 2>/dev/full", 3),
        ("dice 3 --mod 2 2>/dev/full", 0),
        ("dice 3 >/dev/full 2>&1", 2),
        ("--help >/dev/full", 2),
    ],
)
def test_the_exit_code_outlives_the_streams(shell, line, status):
    assert shell(f"{PYTHON} -m exactprob {line}")[0] == status


def test_a_journal_that_cannot_grow_resumes_later(shell, run, tmp_path):
    expected = run("sweep 100")
    status, out, err = shell(f"{SMALL_FILES} {PYTHON} -m exactprob sweep 100 --journal j")
    assert (status, out, err) == (2, "", "error: cannot use the journal j: file too large\n")
    assert run(f"sweep 100 --journal {tmp_path / 'j'}") == expected


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.slow
def test_a_cache_file_that_is_cut_short(shell, tmp_path, suffix):
    (tmp_path / "kernel.py").write_text(KERNEL.format(1))
    shell(f"{PYTHON} kernel.py")
    (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    os.truncate(file, 40)
    assert shell(f"{PYTHON} kernel.py") == (0, "2\n", "")
    assert file.stat().st_size > 40


@pytest.mark.slow
def test_a_cache_that_is_half_written_never_gives_older_code(shell, tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL.format(1))
    shell(f"{PYTHON} kernel.py")
    (tmp_path / "kernel.py").write_text(KERNEL.format(10))
    assert shell(f"{SMALL_FILES} {PYTHON} kernel.py") == (0, "11\n", "")
    assert shell(f"{PYTHON} kernel.py") == (0, "11\n", "")
