"""A user's own chain, in every form of answer, against the least that each job can cost."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import exactprob
from benchmarks import games, peers, yardsticks
from benchmarks.contender import Clock, Contender, Work, given

_PRIME = 998244353


def asking(rules: games.Rules, question: str, *arguments: Any, **options: Any) -> Contender:
    """Exploring is not timed."""
    return solving(rules, lambda chain: getattr(chain, question)(*arguments, **options))


def solving(rules: games.Rules, solve: Callable[[exactprob.Chain], Any]) -> Contender:
    def contender(clock: Clock) -> Any:
        exactprob.Chain(*games.grid(30)).probability("win")  # loads the kernels, for work that runs only once
        chain = games.explored(exactprob.Chain(*rules))
        with clock:
            return solve(chain)

    return contender


def exploring(clock: Clock, rules: games.Rules) -> int:
    with clock:
        return len(exactprob.Chain(*rules).states)


def engine_works(quick: bool) -> Iterator[Work]:
    work = partial(Work, "engine", is_race=False, timeout=300)
    plates, side, length = (20, 30, 10**4) if quick else (100, 300, 10**6)
    sushi, name = games.sushi(plates), f"Sushi, {plates} plates"
    bare = {"bare loop": given(yardsticks.exploring, *sushi)}
    yield work(f"{name}: exploring", given(exploring, sushi), bare)
    yield work(f"{name}: residue", asking(sushi, "expected_steps", mod=_PRIME), bare)
    yield work(f"{name}: decimal", asking(sushi, "expected_steps", digits=20), bare)
    layers = {"integers by layer": given(yardsticks.sushi_by_layers, plates)}
    yield work(f"{name}: fraction", asking(sushi, "expected_steps"), layers)
    grid = games.grid(side)
    yield work(
        f"Walk on a {side}x{side} grid: decimal",
        asking(grid, "probability", "win", digits=20),
        _lu(grid, "MMD_AT_PLUS_A"),
    )
    line = games.ruin(length)
    explored = {"our exploring": given(exploring, line)}
    yield work(
        f"Line of {length:,} states: residue", asking(line, "probability", "win", mod=_PRIME), explored
    )
    if quick:
        return
    snakes, name = games.snakes_and_ladders(), "Snakes and Ladders for two"
    for form, options in (("decimal", {"digits": 20}), ("residue", {"mod": _PRIME}), ("fraction", {})):
        yield work(
            f"{name}: {form}",
            asking(snakes, "probability", "win", **options),
            _lu(snakes, "COLAMD", "MMD_ATA"),
        )
    every_start = solving(snakes, lambda chain: chain.from_states().probability("win", digits=20))
    one_start = {"one start": asking(snakes, "probability", "win", digits=20)}
    yield work(f"{name}: every start's decimal", every_start, one_start)
    tangle = games.tangle(200)
    fewer = {"1,000 lengths": asking(tangle, "lengths", up_to=1000, digits=20)}
    yield work("10,000 lengths as decimals", asking(tangle, "lengths", up_to=10_000, digits=20), fewer)


def twin_works() -> Iterator[Work]:
    """Inputs on which a careless method stalls, each with an easy twin."""
    work = partial(Work, "twins", is_race=False)
    win = partial(asking, question="probability", target="win")
    line, star, ruin = games.leaking_line(40_000), games.star(20_000), games.ruin(12_000)
    yield work(
        "State i of 40,000 leaves with 1/i; `within=3`", win(line, within=3), {"no `within`": win(line)}
    )
    yield work("A star of 20,000 states; fraction", win(star), {"residue": win(star, mod=_PRIME)})
    mean = {"mean": asking(ruin, "expected_steps")}
    yield work("Ruin of 12,000 states; variance", asking(ruin, "variance_of_steps"), mean)
    fraction = {"fraction": given(_vanishing_roulette)}
    yield work("Roulette 200 p 7 modulo p = 10^9 + 9", given(_vanishing_roulette, mod=10**9 + 9), fraction)
    tangle = games.weighted_tangle(90)
    half = {"`within=140`": win(tangle, within=140)}
    yield work("90 states of three-digit weights; `within=280`", win(tangle, within=280), half)
    top, bottom = (
        solving(games.ruin(40_000), lambda chain, end=end: chain.given(end).expected_steps(digits=6))
        for end in ("win", "lose")
    )
    yield work("Ruin of 40,000 states, given the top; decimal", top, {"given the bottom": bottom})
    visits = partial(asking, games.climb(40_000), "expected_visits")
    yield work(
        "A climb of 40,000 states; every mean of visits", visits(digits=12), {"residues": visits(mod=_PRIME)}
    )
    every_start = solving(games.grid(30), lambda chain: len(chain.from_states().after(50, digits=12)))
    as_many = {"`decimal` of as many fractions": given(_rounding, 30)}
    yield work("A 30x30 grid after 50 steps, from every start; decimals", every_start, as_many)


def question_works(quick: bool) -> Iterator[Work]:
    copies, size = (1, 20) if quick else (7, 200)
    shares = "1/2", "9/10"
    quantiles = solving(games.gacha(copies), lambda chain: [chain.length_quantile(each) for each in shares])
    dice = {"icepool": given(peers.icepool_gacha, copies, shares)}
    yield Work("questions", f"Gacha to {copies}: median and 9/10 quantile", quantiles, dice)
    tangle = games.tangle(size)
    spread = solving(tangle, lambda chain: list(chain.after(10**18, mod=_PRIME).values()))
    power = {"FLINT's `nmod_mat` power": given(peers.flint_power, tangle, 10**18, _PRIME)}
    yield Work("questions", f"After 10^18 steps modulo a prime, {size} states", spread, power)


def _lu(rules: games.Rules, *orders: str) -> dict[str, Contender]:
    return {f"`splu`, {order}": given(yardsticks.sparse_lu, *rules, order) for order in orders}


def _rounding(clock: Clock, side: int) -> int:
    spreads = exactprob.Chain(*games.grid(side)).from_states().after(50)
    chances = [chance for spread in spreads.values() for chance in spread.values()]
    with clock:
        return len([exactprob.decimal(chance, 12) for chance in chances])


def _vanishing_roulette(clock: Clock, mod: int | None = None) -> Any:
    with clock:
        try:
            return exactprob.Roulette(200, 10**9 + 9, 7).probability(1, mod=mod)
        except exactprob.NoResidueError:
            return None
