"""Games in a size, with the formulas that textbooks give for them. The tests use them too."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gmpy2 import mpq
from sympy import Rational, Symbol, binomial, factorial, fibonacci, floor, harmonic, symbols

import exactprob
from exactprob import Chain, Game, Max

N, K = symbols("n k", integer=True)
P = Symbol("p")


class Family(NamedTuple):
    """`known` is a formula that is right from `holds_from` on, or "recurrence", or None."""

    values: Callable[..., Any]
    known: Any
    first: int = 1
    holds_from: int | None = None
    where: Callable[..., bool] | None = None


def _other(chance: Any) -> Any:
    return "1 - p" if chance == "p" else 1 - mpq(chance)


def ruin(stake: int, goal: int, win: Any = "1/2") -> Chain:
    return Chain(stake, lambda has: {has + 1: win, has - 1: _other(win)} if 0 < has < goal else None)


def run_of(length: int, heads: Any = "1/2") -> Chain:
    return Chain(0, lambda run: None if run == length else {run + 1: heads, 0: _other(heads)})


def collector(kinds: int, wanted: int) -> Chain:
    return Chain(
        0, lambda has: {has: mpq(has, kinds), has + 1: 1 - mpq(has, kinds)} if has < wanted else None
    )


def sum_past(bound: int, sides: int) -> Chain:
    faces = range(1, sides + 1)
    return Chain(
        0, lambda total: None if total > bound else [(total + face, mpq(1, sides)) for face in faces]
    )


def fair(start: Any, following: Callable[[Any], Any]) -> Chain:
    """The next states are equally likely, and an ending has none."""
    return Chain(start, lambda state: exactprob.weighted(states) if (states := following(state)) else None)


def ehrenfest(balls: int, stops: bool) -> Chain:
    return fair(0, lambda left: None if stops and left == balls else {left - 1: left, left + 1: balls - left})


def until_repeat(days: int) -> Chain:
    return fair(0, lambda seen: seen >= 0 and {-1: seen, seen + 1: days - seen})


def ballot(winner: int, loser: int) -> Any:
    def count(votes: tuple[int, int]) -> Any:
        a, b = votes
        is_open = (a > b or votes == (0, 0)) and votes != (winner, loser)
        return is_open and {(a + 1, b): winner - a, (a, b + 1): loser - b}

    return fair((0, 0), count).probability((winner, loser))


def cycle_cover(n: int) -> Any:
    def step(gaps: tuple[int, int]) -> Any:  # to both ends of the arc that was seen
        left, right = gaps
        return left + right + 1 < n and [(max(left - 1, 0), right + 1), (left + 1, max(right - 1, 0))]

    return fair((0, 0), step).expected_steps()


def rerolling(rolls: int, sides: int) -> Any:
    def turn(state: tuple[int, int]) -> Any:
        left, shown = state
        again = exactprob.weighted((left - 1, face) for face in range(1, sides + 1))
        return Max({"keep": {(0, shown): 1}, "again": again}) if left else None

    return Game((rolls, 0), turn).solve(payoff=lambda ending: ending[1]).value()


def calling_colours(n: int) -> Any:
    """It is best to call the colour of which more cards are left."""
    deck = fair(
        (n, n), lambda left: sum(left) and {(left[0] - 1, left[1]): left[0], (left[0], left[1] - 1): left[1]}
    )
    return deck.expected_reward(lambda left, _: mpq(max(left), sum(left)))


def no_two_heads(n: int) -> Any:
    tosses = fair((n, 0), lambda at: at[0] and at[1] < 2 and [(at[0] - 1, 0), (at[0] - 1, at[1] + 1)])
    return 1 - tosses.probability(lambda at: at[1] == 2)


def noodle_loops(n: int) -> Any:
    tying = fair((n, 0), lambda at: at[0] and {(at[0] - 1, 1): 1, (at[0] - 1, 0): 2 * at[0] - 2})
    return tying.expected_reward(lambda _, after: after[1])


def no_own_hat(n: int) -> Any:
    def step(state: Any) -> Any:  # hats left, and whether a cycle has just closed
        left, closed = state
        return left > 0 and {(-1, True) if closed else (left - 1, True): 1, (left - 1, False): left - 1}

    return fair((n, True), step).probability(lambda state: state[0] == 0)


def secretary(n: int) -> Any:
    """With the best cutoff, which changes about every e sizes."""
    return max([mpq(1, n), *(mpq(r, n) * sum(mpq(1, i) for i in range(r, n)) for r in range(1, n))])


def _inside(n: int, k: int) -> bool:
    return 0 < k < n


_ODDS = (1 - P) / P

ONE_SIZE = {
    "ruin's variance": Family(lambda n: ruin(n, 2 * n).variance_of_steps(), 2 * N**2 * (N**2 - 1) / 3),
    "ruin, given a win": Family(lambda n: ruin(1, n).given(n).expected_steps(), (N**2 - 1) / 3, 2),
    "covering a cycle": Family(cycle_cover, N * (N - 1) / 2, 2),
    "reflecting walk": Family(
        lambda n: fair(0, lambda x: x < n and [abs(x - 1), x + 1]).expected_steps(), N**2
    ),
    "Polya's urn": Family(
        lambda n: fair(1, lambda red: 0 < red <= n and {red + 1: red, 0: 1}).probability(n + 1), 1 / (N + 1)
    ),
    "lost boarding pass": Family(
        lambda n: fair(1, lambda lost: 0 < lost < n and [0, *range(lost + 1, n + 1)]).probability(0),
        Rational(1, 2),
        2,
    ),
    "across a cycle": Family(lambda n: ruin(n // 2, n).expected_steps(), floor(N**2 / 4), 2),
    "two rolls": Family(lambda n: rerolling(2, n), (N + 1) / 2 + floor(N**2 / 4) / (2 * N)),
    "run of heads": Family(lambda n: run_of(n).expected_steps(), 2 ** (N + 1) - 2),
    "doubling at roulette": Family(
        lambda n: ruin(n, 2 * n, "18/37").probability(2 * n), 1 / (1 + Rational(19, 18) ** N)
    ),
    "Ehrenfest's return": Family(lambda n: ehrenfest(n, False).expected_return(0), 2**N),
    "walk on a triangle": Family(
        lambda n: fair(0, lambda x: [(x + 1) % 3, (x + 2) % 3]).after(n)[0],
        (1 + 2 * Rational(-1, 2) ** N) / 3,
    ),
    "no two heads": Family(no_two_heads, fibonacci(N + 2) / 2**N),
    "n rolls": Family(lambda n: rerolling(n, 6), 6 - Rational(47, 54) * Rational(5, 6) ** (N - 5), 1, 5),
    "coupons": Family(lambda n: collector(n, n).expected_steps(), N * harmonic(N)),
    "coupons' variance": Family(
        lambda n: collector(n, n).variance_of_steps(), N**2 * harmonic(N, 2) - N * harmonic(N)
    ),
    "descent": Family(lambda n: fair(n, range).expected_steps(), harmonic(N)),
    "noodles": Family(noodle_loops, harmonic(2 * N) - harmonic(N) / 2),
    "Banach's matches": Family(
        lambda n: fair(
            (n, n), lambda x: min(x) >= 0 and [(x[0] - 1, x[1]), (x[0], x[1] - 1)]
        ).expected_payoff(max),
        (2 * N + 1) * binomial(2 * N, N) / 4**N - 1,
    ),
    "first passage": Family(
        lambda n: ruin(1, 2 * n + 3).lengths(0, up_to=2 * n + 1)[-1],
        binomial(2 * N, N) / (N + 1) / 2 ** (2 * N + 1),
    ),
    "calling colours": Family(calling_colours, N - Rational(1, 2) + 4**N / binomial(2 * N, N) / 2),
    "dice duel": Family(
        lambda n: exactprob.Dice(n).chain().probability("win"),
        1 / N + (N - 1) / N * ((N - 2) / (N - 1)) ** N,
        3,
    ),
    "past n with a dn": Family(lambda n: sum_past(n, n).expected_steps(), (1 + 1 / N) ** N),
    "all days differ": Family(lambda n: until_repeat(n).probability(n), factorial(N) / N**N),
    "past n with a d6": Family(lambda n: sum_past(n, 6).expected_steps(), "recurrence"),
    "across a hypercube": Family(lambda n: ehrenfest(n, True).expected_steps(), "recurrence"),
    "hats": Family(no_own_hat, "recurrence"),
    "first shared birthday": Family(lambda n: until_repeat(n).expected_steps(), None),
}

TWO_SIZES_OR_A_CHANCE = {
    "ruin's length": Family(lambda n, k: ruin(k, n).expected_steps(), K * (N - K), where=_inside),
    "fair ruin": Family(lambda n, k: ruin(k, n).probability(n), K / N, where=_inside),
    "biased ruin": Family(
        lambda n, k: ruin(k, n, "1/3").probability(n), (2**K - 1) / (2**N - 1), where=_inside
    ),
    "ballot": Family(lambda n, k: ballot(n, k), (N - K) / (N + K), where=_inside),
    "run of heads in p": Family(lambda n: run_of(n, "p").expected_steps(), (P**-N - 1) / (1 - P)),
    "ruin in p": Family(lambda n: ruin(1, n, "p").probability(n), (1 - _ODDS) / (1 - _ODDS**N), 2),
}

# The first values of each follow a pattern that breaks later.
TRAPS = {
    "capped run": lambda n: run_of(min(n, 30)).expected_steps(),
    "past n with a d50": lambda n: sum_past(n, 50).expected_steps(),
    "snake at 40": lambda n: fair(0, lambda x: x < n and [x, 3 if x == 39 else x + 1]).expected_steps(),
    "secretary": secretary,
}
