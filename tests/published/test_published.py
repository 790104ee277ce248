"""Published answers: well-known problems, and the Quantitative Verification Benchmark Set."""

import json
from pathlib import Path

import pytest
from gmpy2 import mpq

from exactprob import read_chain

CASES = Path(__file__).parent / "cases"

pytestmark = pytest.mark.filterwarnings("error::exactprob.ExactProbWarning")


def entry(folder, position):
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    entries = index["instances"] if folder.name == "qvbs" else index
    assert len(entries) == 10
    return entries[position]


def answer(chain, question, mod=None):
    target = question["target"]
    return {
        "probability": lambda: chain.probability(target, mod=mod),
        "steps": lambda: chain.expected_steps(target, mod=mod),
        "reward": lambda: chain.expected_reward(question["reward"], target),
        "stationary": lambda: chain.stationary()[target],
    }[question["ask"]]()


@pytest.mark.parametrize("position", range(10))
def test_well_known_problems(position):
    case = entry(CASES, position)
    chain = read_chain(CASES / case["file"], start=case["start"])
    assert answer(chain, case) == mpq(case["exact"]), case["file"]
    if case["modulus"]:
        assert answer(chain, case, case["modulus"]) == int(case["published"])


@pytest.mark.parametrize("position", range(10))
def test_quantitative_verification_benchmark_set(position, benchmark_files):
    folder = benchmark_files("qvbs")
    instance = entry(folder, position)
    chain = read_chain(folder / instance["file"])
    assert len(chain.states) == instance["states"]
    found = answer(chain, instance)
    if instance["aggregate"]:
        assert len(found) == instance["initial_states"]
        found = max(found.values())
    agrees = found == mpq(instance["published"])  # the numbers are too long to show
    assert agrees, instance["file"]
