"""Numba and SciPy as guests in someone's process: threads, missing private classes and Ctrl-C."""

import signal
import subprocess
import sys
import time

import pytest

KERNEL = """
import numba
numba.njit(lambda: 0)()  # Numba's own modules have now taken the class
del numba.core.caching.FunctionCache

from exactprob.base.compiling import compiled

@compiled
def double(number):
    return 2 * number

print(double(21), sum(double.stats.cache_hits.values()))
"""


def printed(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout


def test_no_module_is_hidden_from_other_threads():
    program = """
import sys
hidden = set()
def watch(event, _):
    if event == "import":
        hidden.update(name for name, module in list(sys.modules.items()) if module is None)
sys.addaudithook(watch)
import exactprob.base.compiling
print(sorted(hidden))
"""
    assert printed("-c", program) == "[]\n"


@pytest.mark.slow
def test_the_public_cache_serves_where_the_private_classes_are_missing(tmp_path, root, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(root))
    script = tmp_path / "kernel.py"
    script.write_text(KERNEL)
    assert [printed(script), printed(script)] == ["42 0\n", "42 1\n"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize(("module", "call"), [("enclosure", "splu"), ("factorization", "spilu")])
@pytest.mark.slow
def test_ctrl_c_ends_the_wait_for_superlu(module, call):
    """In place of the call, SuperLU factors a cube of side 45 in its natural order, which takes minutes."""
    program = f"""
import signal, exactprob
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu
from exactprob.linear import {module}

def endless(*_, **__):
    offsets = [0, 1, -1, 45, -45, 45**2, -45**2]
    cube = diags_array([7.0] + [-1.0] * 6, offsets=offsets, shape=(45**3, 45**3), format="csc")
    print("factoring", flush=True)
    splu(cube, "NATURAL")

def step(at):
    x, y = at
    if 0 < x < 120 and 0 < y < 120:
        return dict.fromkeys([(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)], "1/4")

signal.signal(signal.SIGINT, signal.default_int_handler)
{module}.{call} = endless
exactprob.Chain((60, 60), step).expected_steps(digits=3)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as child:
        try:
            assert child.stdout.readline() == "factoring\n"
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=10)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()
