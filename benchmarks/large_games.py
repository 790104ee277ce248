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

_PRIME = 998244353
_DUEL_PRIME = 10**9 + 9


def bugs(n: int) -> Rules:
    """POJ 2096. A state counts the kinds of bug found, and the parts that they were found in."""

    def step(state: tuple[int, int]) -> Any:
        if state == (n, n):
            return None
        i, j = state
        a, b = mpq(n - i, n), mpq(n - j, n)
        return {
            state: (1 - a) * (1 - b),
            (i + 1, j): a * (1 - b),
            (i, j + 1): (1 - a) * b,
            (i + 1, j + 1): a * b,
        }

    return Rules((0, 0), step)


def _percents(count: int) -> list[int]:
    return [1 + 37 * index % 99 for index in range(count)]


def coins(clock: Clock, count: int) -> str:
    """AtCoder EDPC I: the chance of more heads than tails."""
    chances = [Fraction(percent, 100) for percent in _percents(count)]

    def step(state: tuple[int, int]) -> Any:
        coin, heads = state
        return (
            {(coin + 1, heads + 1): chances[coin], (coin + 1, heads): 1 - chances[coin]}
            if coin < count
            else None
        )

    with clock:
        chain = exactprob.Chain((0, 0), step)
        return str(chain.probability(lambda state: state[0] == count and 2 * state[1] > count, digits=10))


def coins_in_doubles(clock: Clock, count: int) -> str:
    with clock:
        spread = [1.0]
        for percent in _percents(count):
            chance, following = percent / 100, [0.0] * (len(spread) + 1)
            for heads, share in enumerate(spread):
                following[heads] += share * (1 - chance)
                following[heads + 1] += share * chance
            spread = following
        return f"{sum(spread[count // 2 + 1 :]):.10f}"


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
        return repr(exactprob.Chain(*rules, **options))


def mean_steps(clock: Clock, rules: Rules, **form: int) -> Any:
    with clock:
        return exactprob.Chain(*rules).expected_steps(**form)


def as_a_process(clock: Clock, plates: int, *, is_first: bool = False) -> str:
    """The first process after installing has no compiled kernels."""
    program = "import exactprob; from benchmarks.games import sushi; "
    program += f"print(exactprob.Chain(*sushi({plates})).expected_steps(mod={_PRIME}))"
    with tempfile.TemporaryDirectory() as empty:
        cache = ["env", f"NUMBA_CACHE_DIR={empty}"] if is_first else []
        return clock.command(*cache, sys.executable, "-c", program)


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


def salary(clock: Clock, n: int) -> int:
    """AtCoder ABC326 E: roll for as long as each roll beats the last, and earn by the roll."""
    between, pay = exactprob.Between, [roll * roll % 1009 for roll in range(n + 1)]

    def step(last: Any) -> Any:
        return None if last == "end" else {between(last + 1, n): mpq(n - last, n), "end": mpq(last, n)}

    with clock:
        return int(exactprob.Chain(0, step).expected_reward(lambda last: pay[last], mod=_PRIME))


def salary_by_loop(clock: Clock, n: int) -> int:
    pay = [roll * roll % 1009 for roll in range(n + 1)]
    with clock:
        later, inverse = 0, pow(n, -1, _PRIME)
        for last in range(n, 0, -1):
            later = (later + pay[last] + later * inverse) % _PRIME
        return later * inverse % _PRIME


def large_game_works(quick: bool) -> Iterator[Work]:
    work = partial(Work, "rules", is_race=False, timeout=120)
    plates, kinds, side = (10, 20, 20) if quick else (300, 2000, 1000)
    named = {
        f"Sushi {plates}": ("sushi", plates, sushi(plates)),
        f"Bugs {kinds}": ("bugs", kinds, bugs(kinds)),
    }
    for name, (key, n, rules) in named.items():
        peers = {"Storm, doubles": given(storm, key, n), "C++ in doubles": given(contestant, key, n)}
        yield work(f"{name}: residue", given(mean_steps, rules, mod=_PRIME), peers)
        yield work(f"{name}: decimal", given(mean_steps, rules, digits=20), peers)
    explored = {name: rules for name, (_, _, rules) in named.items()} | {f"A {side}x{side} grid": grid(side)}
    for name, rules in explored.items():
        yield work(
            f"{name}: exploring", given(exploring, rules), {"bare loop": given(yardsticks.exploring, *rules)}
        )
    count, size, states = (31, 20, 1000) if quick else (2999, 5000, 100_000)
    loop = {"Python loop in doubles": given(coins_in_doubles, count)}
    yield work(f"Coins {count}, with a predicate", given(coins, count), loop, is_race=True)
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
    yield work("Sushi 30: residue, process", given(as_a_process, 30), {"4 states": given(as_a_process, 1)})
    if not quick:
        yield work(
            "Sushi 100: residue, first process after installing",
            given(as_a_process, 100, is_first=True),
            {"a later one": given(as_a_process, 100)},
        )
    yield from _wide_roll_works(quick)


def _wide_roll_works(quick: bool) -> Iterator[Work]:
    rolls: list[tuple[str, int, Callable[..., Any], Callable[..., Any]]] = [
        ("The dice duel", 10**6, duel, duel_by_loop),
        ("Sugoroku2", 10**5, sugoroku, sugoroku_by_loop),
        ("Salary", 300_000, salary, salary_by_loop),
    ]
    for name, full_size, ours, loop in rolls:
        size = 300 if quick else full_size
        yield Work("wide", f"{name}, size {size:,}", given(ours, size), {"Python loop": given(loop, size)})
        if not quick:
            tenth = {"a tenth of the size": given(ours, size // 10)}
            yield Work("wide", f"{name}, size {size:,}: growth", given(ours, size), tenth, is_race=False)
