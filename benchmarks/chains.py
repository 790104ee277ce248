"""Our contender where peers solve the same chain."""

import json
from typing import Any

from gmpy2 import mpq

import exactprob
from benchmarks.contender import BENCHMARK_FILES, AbsentError, Clock
from benchmarks.games import Rules, explored, small_cycles

QVBS = BENCHMARK_FILES / "qvbs"
QVBS_FILES = (
    *("brp-64-5.drn", "coupon-5-2.drn.gz", "crowds-5-10.drn.gz", "crowds-6-5.drn.gz", "egl-5-2.drn.gz"),
    *("haddad-monmege-300.drn", "herman-9.drn.gz", "leader_sync-5-4.drn", "nand-20-1.drn.gz"),
    "oscillators-6-8.drn",
)


def ours(clock: Clock, game: Rules, *, exploring: bool = False) -> mpq:
    chain = explored(exactprob.Chain(*game))
    with clock:
        return (exactprob.Chain(*game) if exploring else chain).probability("win")


def small_components(clock: Clock, size: int) -> Any:
    with clock:
        return exactprob.Chain(*small_cycles(size)).probability("win", mod=998244353)


def qvbs_instance(file: str) -> dict[str, Any]:
    if not QVBS.is_dir():
        raise AbsentError("benchmark files")
    instances = json.loads((QVBS / "index.json").read_text(encoding="utf-8"))["instances"]
    return next(instance for instance in instances if instance["file"] == file)


def our_qvbs(clock: Clock, file: str) -> Any:
    instance = qvbs_instance(file)
    chain, target = exactprob.read_chain(QVBS / file), instance["target"]
    with clock:
        found = (
            chain.expected_reward(instance["reward"], target)
            if instance["reward"]
            else chain.probability(target)
        )
    return max(found.values()) if isinstance(found, dict) else found
