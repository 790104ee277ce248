"""Contenders on the roulette: ours, and the baselines."""

import json
import math
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gmpy2 import mpq, mpz

import exactprob
from benchmarks.contender import ROOT, AbsentError, Clock
from exactprob.numbers.formulas import _split

OURS = (sys.executable, "-m", "exactprob")

_POINT = 1009  # formulas are compared by their values here


def our_fraction(clock: Clock, players: int, chambers: int, passes: int) -> Any:
    exactprob.Roulette(150, 999).probability(0)  # warm
    with clock:
        game = exactprob.Roulette(players, chambers, passes)
        return game.probability(game.best_seats()[0])


def _cycles(size: int, passes: int) -> Iterator[list[int]]:
    count = math.gcd(size, passes)
    return ([(start + m * passes) % size for m in range(size // count)] for start in range(count))


def plain_fraction(clock: Clock, players: int, chambers: int, passes: int) -> mpq:
    with clock:
        layer = [mpq(1)]
        for others in range(1, players):
            hit = mpq(others, chambers)
            miss, layer = 1 - hit, [mpq(0), *(hit * layer[j % others] for j in range(1, others + 1))]
            for cycle in _cycles(others + 1, passes):
                value = mpq(0)
                for at in reversed(cycle):
                    value = layer[at] + miss * value
                value /= 1 - miss ** len(cycle)
                for at in reversed(cycle):
                    layer[at] = value = layer[at] + miss * value
        return max(layer)


def common_denominator_fraction(clock: Clock, players: int, chambers: int, passes: int) -> mpq:
    """Whole numerators over one denominator, and one gcd at the end."""
    with clock:
        layer, denominator = [mpz(1)], mpz(1)
        for others in range(1, players):
            hit, whole = mpq(others, chambers).as_integer_ratio()
            length = (others + 1) // math.gcd(others + 1, passes)
            powers = [whole**m for m in range(length + 1)]
            miss, factor = whole - hit, (powers[length] - (whole - hit) ** length) // hit
            layer, scale = [mpz(0), *layer[1:], layer[0]], hit * factor
            for cycle in _cycles(others + 1, passes):
                value = mpz(0)
                for power, at in zip(powers, reversed(cycle), strict=False):
                    value = layer[at] * power + miss * value
                for at in reversed(cycle):
                    layer[at] = value = (scale * layer[at] + miss * value) // whole
            denominator *= factor
        return mpq(max(layer), denominator)


def _baseline() -> Path:
    program, source = ROOT / "build" / "write_up", ROOT / "benchmarks" / "write_up.cpp"
    if not shutil.which("g++"):
        raise AbsentError("g++")
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        program.parent.mkdir(exist_ok=True)
        subprocess.run(["g++", "-O2", "-std=c++17", "-o", program, source], check=True)
    return program


def contest(clock: Clock, count: int, *, ours: bool, jobs: tuple[str, ...] = ()) -> str:
    rng, lines = random.Random(2017), [str(count)]
    for _ in range(count):
        players = rng.randint(850, 1000)
        lines.append(f"\n{players} {rng.randint(players, 1000)} {rng.randint(1, players)}")
    return clock.command(*((*OURS, "contest", *jobs) if ours else [_baseline()]), stdin="\n".join(lines))


def our_sweep(clock: Clock, chambers: int) -> list[int]:
    found = json.loads(clock.command(*OURS, "sweep", str(chambers), "--format", "json"))
    return [found["cases"], found["close"]]


def plain_sweep(clock: Clock, chambers: int) -> list[int]:
    return list(map(int, clock.command(_baseline(), str(chambers)).split()))


def command(clock: Clock, line: str) -> str:
    return clock.command(*OURS, *line.split())


def import_gmpy2(clock: Clock) -> str:
    return clock.command(sys.executable, "-c", "import gmpy2")


def no_fraction(clock: Clock, players: int) -> Any:
    with clock:
        game = exactprob.Roulette(players, players, 7)
        best = game.best_seats()[0]
        return game.decimal(best), game.probability(best, mod=10**9 + 9)


def _at_point(formula: Any, symbol: Any) -> mpq:
    value = formula.subs(symbol, _POINT)
    return mpq(value.p, value.q)


def our_formulas(clock: Clock, players: int, passes: int) -> list[Any]:
    import sympy

    from exactprob.numbers.sympy_bridge import _monomial, _polynomial

    c = sympy.Symbol("c")
    sympy.core.cache.clear_cache()
    for cached in (_split, _polynomial, _monomial):
        cached.cache_clear()
    with clock:
        formulas = exactprob.Roulette(players, c, passes).probabilities()
    return [_at_point(formula, c) for formula in formulas]


def sympy_formulas(clock: Clock, players: int, passes: int, *, by_matrix: bool) -> list[Any]:
    import sympy

    c = sympy.Symbol("c")
    x = {(i, j): sympy.Symbol(f"x_{i}_{j}") for i in range(players) for j in range(i + 1)}
    equations = [x[0, 0] - 1] + [
        x[i, j] - (i / c * x[i - 1, j % i] if j else 0) - (1 - i / c) * x[i, (j + passes) % (i + 1)]
        for i, j in x
        if i
    ]
    unknowns = list(x.values())
    matrix, right = sympy.linear_eq_to_matrix(equations, unknowns)
    sympy.core.cache.clear_cache()
    with clock:
        solved = (
            dict(zip(unknowns, matrix.solve(right), strict=True))
            if by_matrix
            else sympy.solve(equations, unknowns)
        )
    return [_at_point(solved[x[players - 1, -seat % players]], c) for seat in range(players)]


def printing(clock: Clock, digits: int, *, as_latex: bool) -> int:
    value, convert = mpq(2, 3) ** int(digits / math.log10(3)), exactprob.latex if as_latex else str
    with clock:
        return len(convert(value))
