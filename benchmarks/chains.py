"""The chains to solve, and our contender on them."""

import json
import random
import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from gmpy2 import mpq

import exactprob
from benchmarks.contender import ROOT, AbsentError, Clock

QVBS = ROOT.parent / "shared" / "qvbs"
QVBS_FILES = (
    *("brp-64-5.drn", "coupon-5-2.drn.gz", "crowds-5-10.drn.gz", "crowds-6-5.drn.gz", "egl-5-2.drn.gz"),
    *("haddad-monmege-300.drn", "herman-9.drn.gz", "leader_sync-5-4.drn", "nand-20-1.drn.gz"),
    "oscillators-6-8.drn",
)


class Game(NamedTuple):
    """The question is the chance of the ending "win"."""

    start: Any
    step: Callable[[Any], dict[Any, Fraction] | None]


def _game(start: Any, moves: Callable[[Any], list[tuple[Any, Fraction]]]) -> Game:
    def step(state: Any) -> dict[Any, Fraction] | None:
        if isinstance(state, str):
            return None
        merged: dict[Any, Fraction] = {}
        for target, chance in moves(state):
            merged[target] = merged[target] + chance if target in merged else chance
        return merged

    return Game(start, step)


def grid(side: int) -> Game:
    """A walk on side x side squares, which wins by leaving them on the left."""
    quarter = Fraction(1, 4)

    def place(x: int, y: int) -> Any:
        return "win" if x < 0 else (x, y) if x < side and 0 <= y < side else "lose"

    steps = ((1, 0), (-1, 0), (0, 1), (0, -1))
    return _game(
        (side // 3, side // 2), lambda at: [(place(at[0] + x, at[1] + y), quarter) for x, y in steps]
    )


def tangle(size: int) -> Game:
    """A ring with three random successors more for each state; one state wins and one loses."""
    rng, quarter = random.Random(1), Fraction(1, 4)
    targets: list[list[Any]] = [[(state + 1) % size, *rng.sample(range(size), 3)] for state in range(size)]
    targets[size // 3][1], targets[2 * size // 3][1] = "win", "lose"
    return _game(0, lambda state: [(target, quarter) for target in targets[state]])


def ruin(size: int) -> Game:
    up, down, ends = Fraction(18, 37), Fraction(19, 37), {0: "lose", size: "win"}
    return _game(size // 2, lambda at: [(ends.get(at + 1, at + 1), up), (ends.get(at - 1, at - 1), down)])


def roulette(players: int) -> Game:
    def moves(state: tuple[int, int]) -> list[tuple[Any, Fraction]]:
        others, gun = state
        hit = Fraction(others, 1000)
        after_hit = "lose" if gun == 0 else "win" if others == 1 else (others - 1, gun % others)
        return [(after_hit, hit), ((others, (gun + 7) % (others + 1)), 1 - hit)]

    return _game((players - 1, 1), moves)


def ours(clock: Clock, game: Game, *, exploring: bool = False) -> mpq:
    chain = exactprob.Chain(*game)
    with clock:
        return (exactprob.Chain(*game) if exploring else chain).probability("win")


def small_components(clock: Clock, size: int) -> Any:
    """Cycles of four states, each leading to the next; explored, and solved modulo a prime."""

    def step(state: int) -> dict[int, str] | None:
        if 0 <= state < size:
            return {state // 4 * 4 + (state + 1) % 4: "1/2", state + 4: "1/3", -1: "1/6"}
        return None

    with clock:
        return exactprob.Chain(0, step).probability(-1, mod=998244353)


def qvbs_instance(file: str) -> dict[str, Any]:
    if not QVBS.is_dir():
        raise AbsentError("../shared/qvbs")
    instances = json.loads((QVBS / "index.json").read_text(encoding="utf-8"))["instances"]
    return next(instance for instance in instances if instance["file"] == file)


def our_qvbs(clock: Clock, file: str, *, reading: bool = False) -> Any:
    instance = qvbs_instance(file)
    if reading:
        with clock:
            return len(exactprob.read_chain(QVBS / file).states)
    chain, target = exactprob.read_chain(QVBS / file), instance["target"]
    with clock:
        found = (
            chain.expected_reward(instance["reward"], target)
            if instance["reward"]
            else chain.probability(target)
        )
    return max(found.values()) if isinstance(found, dict) else found


def reading(clock: Clock, moves: int, suffix: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"chain.{suffix}")
        exactprob.write_chain(exactprob.Chain(*tangle(moves // 4)), path)
        with clock:
            return len(exactprob.read_chain(path).states)
