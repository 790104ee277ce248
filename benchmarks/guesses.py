"""Guessing formulas from known values. `python -m benchmarks.guesses` counts what is found."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import exactprob
from benchmarks.contender import Clock, Work, given

_VALUES = 40
_SYMPY_VALUES = 14  # on 40 it takes seconds for each family


def guess_works(quick: bool) -> Iterator[Work]:
    count = 4 if quick else 28
    peers = {f"SymPy's `guess`, from {_SYMPY_VALUES}": given(sympy_search, count)}
    name = f"Guess {count} families from {_VALUES} values each"
    yield Work("guesses", name, given(our_search, count), peers, is_race=False, timeout=40)
    if not quick:
        yield Work(
            "guesses", "Guess the 6 families in two sizes or with a chance", other_families, is_race=False
        )
        yield Work("guesses", "Find no formula for 100 values", nothing_found, is_race=False)


@cache
def _lists(count: int) -> list[tuple[Any, list[Any]]]:
    from benchmarks.families import ONE_SIZE

    families = list(ONE_SIZE.values())[:count]
    return [(each, [each.values(each.first + step) for step in range(_VALUES)]) for each in families]


def _checked_kind(family: Any, guess: Any) -> str:
    """A row fails unless each family gets its known answer."""
    kind = (
        "formula" if guess.formula is not None else "recurrence" if guess.recurrence is not None else "none"
    )
    assert kind == (family.known or "none" if isinstance(family.known, str | None) else "formula")
    assert kind != "formula" or _is_right(guess.formula, family.known)
    return kind


def _is_right(formula: Any, known: Any) -> bool:
    """At sizes that no search has seen."""
    both = (formula, known)
    for size in (131, 132):
        at = {"n": size, "k": 17, "p": exactprob.to_sympy("1/3")}
        if (
            len(
                {each.subs({symbol: at[symbol.name] for symbol in each.free_symbols}).doit() for each in both}
            )
            > 1
        ):
            return False
    return True


def our_search(clock: Clock, count: int) -> list[str]:
    lists, search = _lists(count), exactprob.guess_formula
    with clock:
        guesses = [search(values, first=family.first) for family, values in lists]
    return [_checked_kind(family, guess) for (family, _), guess in zip(lists, guesses, strict=True)]


def sympy_search(clock: Clock, count: int) -> int:
    """How many it finds. Its lists start at 1."""
    import sympy
    from sympy.concrete.guess import guess

    from benchmarks.families import N

    lists = [
        (family, list(map(exactprob.to_sympy, values[:_SYMPY_VALUES]))) for family, values in _lists(count)
    ]
    sympy.core.cache.clear_cache()
    with clock:
        found = [guess(values, evaluate=False) for _, values in lists]
    return sum(
        _is_right(each[0].subs(sympy.Symbol("i0"), N + 1 - family.first), family.known)
        for (family, _), each in zip(lists, found, strict=True)
        if each and isinstance(family.known, sympy.Expr)
    )


def other_families(clock: Clock) -> list[str]:
    from benchmarks.families import TWO_SIZES_OR_A_CHANCE

    families = [each._replace(values=cache(each.values)) for each in TWO_SIZES_OR_A_CHANCE.values()]

    def search() -> list[Any]:
        return [exactprob.guess_formula(each.values, first=each.first, where=each.where) for each in families]

    search()  # computes the values
    with clock:
        guesses = search()
    return list(map(_checked_kind, families, guesses))


def nothing_found(clock: Clock) -> None:
    from benchmarks.families import ONE_SIZE

    family, search = ONE_SIZE["first shared birthday"], exactprob.guess_formula
    values = list(map(family.values, range(1, 101)))
    with clock:
        guess = search(values)
    _checked_kind(family, guess)


if __name__ == "__main__":
    kinds = [*our_search(Clock(0), 28), *other_families(Clock(0))]
    print(f"Of 34 families: {kinds.count('formula')} formulas and {kinds.count('recurrence')} recurrences")
    print(f"SymPy's guess, of the 28 in one size: {sympy_search(Clock(0), 28)} formulas")
