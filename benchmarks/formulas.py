"""Exact answers that are long: formulas in a chance, and fractions of wide rows."""

import gzip
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from gmpy2 import mpq, mpz

import exactprob
from benchmarks.chains import QVBS, qvbs_instance
from benchmarks.contender import Clock, Work, given
from benchmarks.games import explored

# The published chances that p and q stand for.
CHANCES = {"brp-64-5.drn": ("49/50", "99/100"), "crowds-5-10.drn.gz": ("4/5", "91/1000")}
_POINT = "1/3", "1/5"  # where the grids' formulas are compared


def grid(side: int, symbols: int) -> exactprob.Chain:
    """A walk that ends when it leaves the square."""
    up, down = ("q/2", "(1-q)/2") if symbols == 2 else ("1/4", "1/4")

    def square(x: int, y: int) -> Any:
        return (x, y) if 0 <= x < side and 0 <= y < side else "target" if x < 0 else "other"

    def step(state: Any) -> Any:
        if isinstance(state, str):
            return None
        x, y = state
        targets = square(x + 1, y), square(x - 1, y), square(x, y + 1), square(x, y - 1)
        return list(zip(targets, ("p/2", "(1-p)/2", up, down), strict=True))

    return exactprob.Chain((side // 3, side // 2), step)


def with_symbols(path: Path) -> str:
    """A benchmark's DRN text, with p, q and their complements in place of two of its chances."""
    content = path.read_bytes()
    text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
    for name, chance in zip("pq", CHANCES[path.name], strict=True):
        for number, formula in ((chance, name), (1 - mpq(chance), f"1-{name}")):
            text = re.sub(f" : {number}$", f" : {formula}", text, flags=re.MULTILINE)
    return text.replace("@parameters\n\n", "@parameters\np q\n").replace(": rational", ": parametric")


def formula_works(quick: bool) -> Iterator[Work]:
    for side, symbols, names in [(5, 1, "p")] if quick else [(12, 1, "p"), (10, 2, "p and q")]:
        ours = given(_our_grid, side, symbols)
        others = {"Storm": given(_storm_grid, side, symbols)}
        yield Work("formulas", f"Walk on a {side}x{side} grid in {names}", ours, others, timeout=20)
    for file in [] if quick else CHANCES:
        name, storm = f"{file.partition('.')[0]} in p and q", {"Storm": given(_storm_file, file)}
        yield Work("formulas", name, given(_our_file, file), storm, timeout=20)
    sides = 100 if quick else 2000
    integers = {"integers over one denominator": given(_die_in_integers, sides)}
    name = f"A d{sides} until the sum reaches {sides:,}: `endings()`"
    yield Work("twins", name, given(_our_die, sides), integers, is_race=False)


def _our_grid(clock: Clock, side: int, symbols: int) -> mpq:
    """The time includes factoring and building the SymPy expression, with their caches emptied."""
    from sympy.core.cache import clear_cache

    from exactprob.numbers import formulas, sympy_bridge

    exactprob.Chain(0, {0: {1: "p", 2: "1-p"}}.get).probability(1)
    clear_cache()
    for cached in (*vars(formulas).values(), *vars(sympy_bridge).values()):
        if hasattr(cached, "cache_clear"):
            cached.cache_clear()
    chain = grid(side, symbols)
    with clock:
        formula = chain.probability("target")
    values = {symbol: exactprob.to_sympy(_POINT[symbol.name == "q"]) for symbol in formula.free_symbols}
    return mpq(str(formula.xreplace(values)))


def _our_file(clock: Clock, file: str) -> mpq:
    """The time is that before conversion to SymPy."""
    from exactprob.numbers.formulas import exact_text
    from exactprob.numbers.parsing import parse_exact

    published = mpq(qvbs_instance(file)["published"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.drn")
        path.write_text(with_symbols(QVBS / file), encoding="utf-8")
        chain = exactprob.read_chain(path)
    with patch("exactprob.numbers.sympy_bridge.as_sympy", lambda value: value), clock:
        formula = chain.probability("target")
    point = dict(zip("pq", map(mpq, CHANCES[file]), strict=True))
    value = parse_exact(exact_text(formula), point)
    assert value == published
    return value


def _storm_grid(clock: Clock, side: int, symbols: int) -> mpq:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.drn")
        exactprob.write_chain(grid(side, symbols), path)
        return _storm(clock, path.read_text(encoding="utf-8"), _POINT)


def _storm_file(clock: Clock, file: str) -> mpq:
    qvbs_instance(file)
    return _storm(clock, with_symbols(QVBS / file), CHANCES[file])


def _storm(clock: Clock, text: str, point: tuple[str, str]) -> mpq:
    """Storm's parametric engine after its bisimulation, which is timed too."""
    import stormpy

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.drn")
        path.write_text(text, encoding="utf-8")
        model = stormpy.build_model_from_drn[stormpy.RationalFunction](str(path))
    questions = stormpy.parse_properties('P=? [F "target"]')
    with clock:
        quotient = stormpy.transformations.perform_bisimulation(model, questions)
        result = stormpy.model_checking(quotient, questions[0], only_initial_states=True)
    formula = result.get_value(quotient.initial_states[0])
    number = stormpy.RationalFunctionCoefficient
    return mpq(
        str(formula.evaluate({each: number(point[each.name == "q"]) for each in formula.gather_variables()}))
    )


def _our_die(clock: Clock, sides: int) -> list[mpq]:
    chance = mpq(1, sides)
    chain = exactprob.Chain(
        0,
        lambda total: None if total >= sides else dict.fromkeys(range(total + 1, total + sides + 1), chance),
    )
    explored(chain)
    with clock:
        endings = chain.endings()
    return [endings[sides], endings[2 * sides - 1]]


def _die_in_integers(clock: Clock, sides: int) -> list[mpq]:
    with clock:
        denominator = mpz(sides) ** sides
        reached = [denominator] + [mpz(0)] * (2 * sides - 1)
        for total in range(sides):
            share = reached[total] // sides
            for target in range(total + 1, total + sides + 1):
                reached[target] += share
        endings = [mpq(numerator, denominator) for numerator in reached[sides:]]
    return [endings[0], endings[-1]]
