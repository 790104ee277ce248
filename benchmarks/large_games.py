"""From the rules to the answer: large contest problems and wide rolls, written as a user would."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from gmpy2 import mpq

import exactprob
from benchmarks import yardsticks
from benchmarks.contender import ROOT, AbsentError, Clock, Work, given
from benchmarks.games import Rules, grid, sushi
from exactprob.explore.exploration import explore

# The size for a quick run, and then the full ones.
_CONTESTS = {
    "sushi": (10, 300),
    "sushi_residue": (10, 300, 850),
    "bugs": (20, 2000),
    "bugs_residue": (20, 10_000),
    "coins": (31, 2999),
    "payment": (2, 12),
    "unequal_coupons": (5, 22),
    "card_collector": (5, 20),
    "fish": (5, 18),
    "playlist": (20, 10_000),
    "risk": (2, 1000),
    "shut_the_box": (2, 6),
    "salary": (300, 300_000),
}
_IN_CPP = list(_CONTESTS)[:8]
_DUEL_PRIME = 10**9 + 9


def _percents(count: int) -> list[int]:
    return [1 + 37 * index % 99 for index in range(count)]


def packs(clock: Clock, size: int) -> str:
    """AtCoder ABC382 E: the packs opened until there are as many rare cards as a pack has cards."""
    chances = [Fraction(percent, 100) for percent in _percents(size)]

    def step(state: tuple[int, int]) -> Any:
        rares, card = state
        if rares == size:
            return None
        following = (card + 1) % size
        return {(rares + 1, following): chances[card], (rares, following): 1 - chances[card]}

    with clock:
        return str(exactprob.Chain((0, 0), step).expected_reward(lambda state: state[1] == 0, digits=8))


def own_chances(size: int) -> Rules:
    """Each state has chances that no other has."""
    return Rules(1, lambda at: {at + 1: mpq(at, at + 1), 0: mpq(1, at + 1)} if 0 < at < size else None)


def uncompilable(plates: int) -> Rules:
    """Sushi, by a function that counts its calls."""
    start, step = sushi(plates)
    calls = []

    def counting(state: Any) -> Any:
        calls.append(None)
        return step(state)

    return Rules(start, counting)


def exploring(clock: Clock, rules: Rules, **options: Any) -> str:
    with clock:
        return str(len(explore([(rules.start, 1)], rules.step, None, **options).states))


def as_a_process(clock: Clock, name: str, size: int, *, is_first: bool = False) -> str:
    """The first process after installing has no compiled kernels."""
    with tempfile.TemporaryDirectory() as empty:
        cache = ["env", f"NUMBA_CACHE_DIR={empty}"] if is_first else []
        return clock.command(*cache, sys.executable, "-m", "benchmarks.contests", name, str(size))


def storm(clock: Clock, name: str, n: int) -> float:
    """Built and checked in doubles."""
    import stormpy

    if name == "sushi":
        variables, end = f"x:[0..{n}]; y:[0..{n}]; z:[0..{n}] init {n};", "x+y+z=0"
        weights = {f"{n}-x-y-z": "true", "x": "(x'=x-1)", "y": "(x'=x+1)&(y'=y-1)", "z": "(y'=y+1)&(z'=z-1)"}
    else:
        variables, end, a, b = f"i:[0..{n}]; j:[0..{n}];", f"i+j={2 * n}", f"({n}-i)", f"({n}-j)"
        weights = {"i*j": "true", f"{a}*j": "(i'=i+1)", f"i*{b}": "(j'=j+1)", f"{a}*{b}": "(i'=i+1)&(j'=j+1)"}
    total = n if name == "sushi" else n * n
    moves = " + ".join(f"({weight})/{total}:{update}" for weight, update in weights.items())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.prism")
        module = f"module game {variables} [] !({end}) -> {moves}; [] {end} -> true; endmodule"
        path.write_text(f"dtmc {module} rewards true:1; endrewards", encoding="utf-8")
        program = stormpy.parse_prism_program(str(path))
    with clock:
        questions = stormpy.parse_properties(f"R=? [F {end}]", program)
        model = stormpy.build_model(program, questions)
        return float(stormpy.model_checking(model, questions[0]).get_value(model.initial_states[0]))


def contestant(clock: Clock, name: str, n: int) -> str:
    if not shutil.which("g++"):
        raise AbsentError("g++")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "large_games")
        subprocess.run(["g++", "-O2", "-o", program, ROOT / "benchmarks" / "large_games.cpp"], check=True)
        return clock.command(program, name, str(n))


def duel(clock: Clock, n: int) -> int:
    between, other = exactprob.Between, {"first": "second", "second": "first"}

    def step(state: Any) -> Any:
        if state in other:
            return None
        mover, last = state
        return {
            mover: mpq(n - last, n),
            state: mpq(1, n),
            (other[mover], between(1, last - 1)): mpq(last - 1, n),
        }

    with clock:
        chain = exactprob.Chain.from_distribution({("second", between(1, n)): 1}, step)
        return int(chain.probability("first", mod=_DUEL_PRIME))


def duel_by_loop(clock: Clock, n: int) -> int:
    """`losses` adds up the mover's chances of losing against each lower number."""
    with clock:
        losses, inverse = 0, pow(n - 1, -1, _DUEL_PRIME)
        for last in range(1, n + 1):
            losses = (losses + 1 - (n - last + losses) * inverse) % _DUEL_PRIME
        return losses * pow(n, -1, _DUEL_PRIME) % _DUEL_PRIME


def _bad_squares(size: int) -> set[int]:
    return set(range(9 * size // 100, size, size // 10))


def sugoroku(clock: Clock, size: int) -> str:
    """AtCoder ABC189 F: mean rolls to the end, where a bad square acts as the first."""
    between, sides, bad = exactprob.Between, 3 * size // 10, _bad_squares(size)

    def step(at: int) -> Any:
        if at >= size:
            return None
        at = 0 if at in bad else at
        return {between(at + 1, at + sides): 1}

    with clock:
        return str(exactprob.Chain(0, step).expected_steps(digits=6))


def sugoroku_by_loop(clock: Clock, size: int) -> str:
    """Each square's mean is a + b x, where x is that of the first."""
    sides, bad = 3 * size // 10, _bad_squares(size)
    with clock:
        a, b, sum_a, sum_b = [0.0] * (size + sides), [0.0] * (size + sides), 0.0, 0.0
        for at in reversed(range(size)):
            a[at], b[at] = (0, 1) if at in bad else (1 + sum_a / sides, sum_b / sides)
            sum_a += a[at] - a[at + sides]
            sum_b += b[at] - b[at + sides]
        return f"{a[0] / (1 - b[0]):.6f}"


def large_game_works(quick: bool) -> Iterator[Work]:
    work = partial(Work, "rules", is_race=False, timeout=120)
    for name, (small, *sizes) in _CONTESTS.items():
        for size in [small] if quick else sizes:
            peers = {"C++": given(contestant, name, size)} if name in _IN_CPP else {}
            if name in ("sushi", "bugs"):
                peers["Storm, doubles"] = given(storm, name, size)
            yield work(f"`{name} {size}`, process", given(as_a_process, name, size), peers)
    side, size, states = (20, 20, 1000) if quick else (1000, 5000, 100_000)
    bare = {"bare loop": given(yardsticks.exploring, *grid(side))}
    yield work(f"A {side}x{side} grid: exploring", given(exploring, grid(side)), bare)
    yield work(f"Packs {size}, with a reward", given(packs, size))
    rules = own_chances(states)
    bare = {"bare loop": given(yardsticks.exploring, *rules)}
    yield work(
        f"{states:,} states with their own chances, `compiled=False`",
        given(exploring, rules, compiled=False),
        bare,
    )
    rules = uncompilable(10 if quick else 80)
    never = {"`compiled=False`": given(exploring, rules, compiled=False)}
    yield work("A step function that cannot be compiled", given(exploring, rules), never)
    if not quick:
        first, later = (given(as_a_process, "sushi_residue", 100, is_first=each) for each in (True, False))
        yield work("`sushi_residue 100`, first process after installing", first, {"a later one": later})
    yield from _wide_roll_works(quick)


def _wide_roll_works(quick: bool) -> Iterator[Work]:
    rolls: list[tuple[str, int, Callable[..., Any], Callable[..., Any]]] = [
        ("The dice duel", 10**6, duel, duel_by_loop),
        ("Sugoroku2", 10**5, sugoroku, sugoroku_by_loop),
    ]
    for name, full_size, ours, loop in rolls:
        size = 300 if quick else full_size
        yield Work("wide", f"{name}, size {size:,}", given(ours, size), {"Python loop": given(loop, size)})
        if not quick:
            tenth = {"a tenth of the size": given(ours, size // 10)}
            yield Work("wide", f"{name}, size {size:,}: growth", given(ours, size), tenth, is_race=False)
