"""Simultaneous turns, and the long-run mean beside Storm."""

import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from gmpy2 import mpq

from benchmarks.contender import Clock, Work, given
from exactprob import Game, Min, Simultaneous


def cards(state: Any) -> Any:
    """Codeforces 98E. A state is the mover's cards, the other's, and whether Max is to move."""
    if isinstance(state, str):
        return None
    m, n, is_max = state
    win, lose = ("win", "lose") if is_max else ("lose", "win")
    hit, miss, asked = Fraction(n, n + 1), Fraction(1, n + 1), (n - 1, m, not is_max)
    if not n or not m:
        return {win: miss, lose: hit}
    table = {
        ("ask", "believe"): {asked: hit, lose: miss},
        ("ask", "doubt"): {asked: hit, win: miss},
        ("bluff", "believe"): {win: 1},
        ("bluff", "doubt"): {(n, m - 1, not is_max): 1},
    }
    return Simultaneous(table if is_max else {pair[::-1]: moves for pair, moves in table.items()})


def bluffing(clock: Clock, size: int) -> str:
    with clock:
        return str(Game((size, size, True), cards).solve("win").value(digits=10))


def queues(first: int, second: int) -> Game:
    """One server picks which of two queues to serve. A queue holds fewer than that many."""

    def step(state: Any) -> Any:
        a, b = state
        arrivals = [((min(a + 1, first - 1), b), "1/5"), ((a, min(b + 1, second - 1)), "1/5")]
        return Min(
            {
                "first": [*arrivals, ((max(a - 1, 0), b), "3/5")],
                "second": [*arrivals, ((a, max(b - 1, 0)), "2/5"), (state, "1/5")],
            }
        )

    return Game((0, 0), step)


def our_mean(clock: Clock, first: int, second: int) -> Any:
    game = queues(first, second)
    with clock:
        return game.solve(reward=sum, average=True).value()


def storm_mean(clock: Clock, first: int, second: int, *, is_exact: bool) -> Any:
    """The mean number who wait."""
    import stormpy

    program = f"""mdp module queues a : [0..{first - 1}]; b : [0..{second - 1}];
        [] true -> 1/5: (a'=min(a+1,{first - 1})) + 1/5: (b'=min(b+1,{second - 1})) + 3/5: (a'=max(a-1,0));
        [] true -> 1/5: (a'=min(a+1,{first - 1})) + 1/5: (b'=min(b+1,{second - 1})) + 2/5: (b'=max(b-1,0))
            + 1/5: true;
        endmodule rewards true: a + b; endrewards"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "queues.prism")
        path.write_text(program, encoding="utf-8")
        parsed = stormpy.parse_prism_program(str(path))
    questions = stormpy.parse_properties("Rmin=? [LRA]", parsed)
    model = stormpy.build_model[stormpy.Rational if is_exact else float](parsed, questions)
    options = {"environment": stormpy.environments.exact()} if is_exact else {}
    with clock:
        result = stormpy.model_checking(model, questions[0], only_initial_states=True, **options)
    found = result.get_value(model.initial_states[0])
    return mpq(str(found)) if is_exact else found


def mix_works(quick: bool) -> Iterator[Work]:
    size, case = (30, (10, 10)) if quick else (1000, (100, 100))
    name = f"Codeforces 98E at {size:,} by {size:,}: exploring and decimal"
    yield Work("mixes", name, given(bluffing, size), is_race=False, timeout=300)
    name, ours = "Two queues of {} and {}: the best long-run mean".format(*case), given(our_mean, *case)
    yield Work("mixes", name, ours, {"Storm": given(storm_mean, *case, is_exact=True)}, timeout=120)
    doubles = {"Storm, doubles": given(storm_mean, *case, is_exact=False)}
    yield Work("mixes", f"{name}, beside doubles", ours, doubles, is_race=False, timeout=300)
