"""Living inside someone else's program, with its settings, its streams and its process pools."""

import copy
import io
import pickle
import subprocess
import sys

import gmpy2
import pytest
import sympy

from exactprob import Chain, Dice, Roulette, audit, check, decimal, explain, latex, report, simulate, sweep

TRAPS = ("underflow", "overflow", "inexact", "invalid", "erange", "divzero")
NARROW = {"precision": 2, "emin": -3, "emax": 3, "round": gmpy2.RoundUp, "rational_division": True}
THINGS = {
    "roulette": lambda: Roulette(4, "c", 3),
    "two symbols": lambda: Roulette(3, hit="p/(p + q)"),
    "dice": lambda: Dice("n"),
    "dice report": lambda: explain(Dice("n"), title="Duel"),
    "roulette report": lambda: explain(Roulette(3, "c")),
    "chain report": lambda: explain(Roulette(2, hit="p").chain(0), "win"),
    "simulation": lambda: simulate(Dice(3), 5, seed=1),
    "audit": lambda: audit(4, 5, 3),
    "sweep": lambda: sweep(4),
    "check": lambda: check(0.1, "1/10"),
}


def answers():
    return [
        *(Dice(1000).decimal(), Dice(10**30).decimal(digits=40), Dice(1000).probability(), Dice(2).decimal()),
        *(Roulette(60, 70, 3).decimal(1, 80), Roulette(30, hit="1/7").best_seats()),
        *(Roulette(150, 150).probability(1), Roulette(70, 77).probability(1, mod=2**89 - 1)),
        *(audit(4, 10**9, 2), sweep(9), check(0.1, "1/10"), check(1e300, 0), decimal("1/3", 30)),
        *(simulate(Roulette(3, 7), 50, seed=1), str(explain(Roulette(3, "c"))), str(audit(3, 3))),
        latex([explain(Dice(4)), report(Dice(400)), report(Roulette(4, 5, 3))]),
    ]


@pytest.mark.parametrize("settings", [NARROW, {**NARROW, **{f"trap_{name}": True for name in TRAPS}}])
def test_no_answer_depends_on_the_gmpy2_context(settings, either_path):
    expected = answers()
    with gmpy2.context(**settings):
        before = repr(gmpy2.get_context())
        found = answers()
        assert repr(gmpy2.get_context()) == before
    assert found == expected


@pytest.mark.parametrize("name", THINGS)
def test_pickling_and_copying(name):
    thing = THINGS[name]()
    for twin in (pickle.loads(pickle.dumps(thing)), copy.deepcopy(thing)):
        assert str(twin) == str(thing)
        assert name == "chain report" or twin == thing


def test_a_pickled_game_keeps_its_sympy_symbol():
    chambers = sympy.Symbol("c", positive=True)
    twin = pickle.loads(pickle.dumps(Roulette(2, chambers)))
    assert twin.probability(1) == chambers / (2 * chambers - 1)


def test_a_result_prints_in_a_process_that_only_unpickles_it():
    result = explain(Roulette(2, "c"))
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(result))
    assert printed.decode() == f"{result}\n"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_printing_where_the_output_lacks_letters(encoding, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    print(report(Roulette(4, 5, 3)))
    print([report(Chain(0, lambda state: None if state else {"日": 1}))])
    assert b"~ 0.4105090312" in stream.buffer.getvalue()
    assert rb"\u65e5" in stream.buffer.getvalue()


@pytest.mark.slow
def test_the_roulettes_kernels_load_no_blas_and_leave_it_to_the_host():
    program = """
import sys, exactprob
exactprob.Roulette(3000, 3000, 7).best_seats()
print("numba" in sys.modules, "scipy.linalg" in sys.modules)
import numba, numpy
print(numba.njit(lambda vector: vector @ vector)(numpy.ones(3)))
"""
    for _ in range(2):  # the first run may compile, which needs all of Numba
        printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["True", "False", "3.0"]
