"""Published answers, from the files in ../shared."""

import json
from pathlib import Path

import pytest
from gmpy2 import mpq

from exactprob.formats.reading import read_chain

SHARED = Path(__file__).resolve().parents[3] / "shared"


def entry(folder, position):
    if not (SHARED / folder).is_dir():
        pytest.skip(f"../shared/{folder} is absent")
    index = json.loads((SHARED / folder / "index.json").read_text(encoding="utf-8"))
    entries = index["instances"] if folder == "qvbs" else index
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
    case = entry("cases", position)
    chain = read_chain(SHARED / "cases" / case["file"], start=case["start"])
    assert answer(chain, case) == mpq(case["exact"]), case["file"]
    if case["modulus"]:
        assert answer(chain, case, case["modulus"]) == int(case["published"])


@pytest.mark.parametrize("position", range(10))
def test_quantitative_verification_benchmark_set(position):
    instance = entry("qvbs", position)
    chain = read_chain(SHARED / "qvbs" / instance["file"])
    assert len(chain.states) == instance["states"]
    found = answer(chain, instance)
    if instance["aggregate"]:
        assert len(found) == instance["initial_states"]
        found = max(found.values())
    agrees = found == mpq(instance["published"])  # the numbers are too long to show
    assert agrees, instance["file"]
