"""The chains that are measured, each as its start and its step function."""

import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from gmpy2 import mpq

_JUMPS = {
    1: 38, 4: 14, 9: 31, 16: 6, 21: 42, 28: 84, 36: 44, 47: 26, 49: 11, 51: 67,
    56: 53, 62: 19, 64: 60, 71: 91, 80: 100, 87: 24, 93: 73, 95: 75, 98: 78,
}  # fmt: skip


class Rules(NamedTuple):
    start: Any
    step: Callable[[Any], Any]


def explored(game: Any) -> Any:
    """A large game is otherwise explored by its first question, and that time would count as solving."""
    _ = game.states
    return game


def _merged(start: Any, moves: Callable[[Any], list[tuple[Any, Fraction]]]) -> Rules:
    """Each successor is named once, and a state that is text is an ending."""

    def step(state: Any) -> dict[Any, Fraction] | None:
        if isinstance(state, str):
            return None
        merged: dict[Any, Fraction] = {}
        for target, chance in moves(state):
            merged[target] = merged[target] + chance if target in merged else chance
        return merged

    return Rules(start, step)


def grid(side: int) -> Rules:
    """A walk on side x side squares, which wins by leaving them on the left."""
    quarter = Fraction(1, 4)

    def place(x: int, y: int) -> Any:
        return "win" if x < 0 else (x, y) if x < side and 0 <= y < side else "lose"

    steps = ((1, 0), (-1, 0), (0, 1), (0, -1))
    return _merged(
        (side // 3, side // 2), lambda at: [(place(at[0] + x, at[1] + y), quarter) for x, y in steps]
    )


def tangle(size: int) -> Rules:
    """A ring with three random successors more for each state; one state wins and one loses."""
    rng, quarter = random.Random(1), Fraction(1, 4)
    targets: list[list[Any]] = [[(state + 1) % size, *rng.sample(range(size), 3)] for state in range(size)]
    targets[size // 3][1], targets[2 * size // 3][1] = "win", "lose"
    return _merged(0, lambda state: [(target, quarter) for target in targets[state]])


def weighted_tangle(size: int) -> Rules:
    """Four random moves of three-digit weights for each state, one of them round a ring; one state wins."""
    rng, rows = random.Random(1), []
    for state in range(size):
        targets: list[Any] = [(state + 1) % size or "win", *rng.sample(range(size), 3)]
        weights = [rng.randint(100, 999) for _ in targets]
        rows.append([(to, Fraction(each, sum(weights))) for to, each in zip(targets, weights, strict=True)])
    return _merged(0, rows.__getitem__)


def ruin(size: int) -> Rules:
    up, down, ends = Fraction(18, 37), Fraction(19, 37), {0: "lose", size: "win"}
    return _merged(size // 2, lambda at: [(ends.get(at + 1, at + 1), up), (ends.get(at - 1, at - 1), down)])


def roulette(players: int) -> Rules:
    def moves(state: tuple[int, int]) -> list[tuple[Any, Fraction]]:
        others, gun = state
        hit = Fraction(others, 1000)
        after_hit = "lose" if gun == 0 else "win" if others == 1 else (others - 1, gun % others)
        return [(after_hit, hit), ((others, (gun + 7) % (others + 1)), 1 - hit)]

    return _merged((players - 1, 1), moves)


def small_cycles(size: int) -> Rules:
    """Cycles of four states, each leading to the next."""

    def step(state: Any) -> dict[Any, str] | None:
        if state != "win" and state < size:
            return {state // 4 * 4 + (state + 1) % 4: "1/2", state + 4: "1/3", "win": "1/6"}
        return None

    return Rules(0, step)


def leaking_line(size: int) -> Rules:
    """State i wins with chance 1/i, and else moves on."""
    return _merged(
        2, lambda at: [("win", Fraction(1, at)), (at + 1 if at < size else "lose", Fraction(at - 1, at))]
    )


def climb(size: int) -> Rules:
    """State i climbs with chance i/(i + 2), or else starts again or ends the game."""

    def moves(at: int) -> list[tuple[Any, Fraction]]:
        fall = Fraction(1, at + 2)
        return [(at + 1 if at < size else "win", at * fall), (1, fall), ("lose", fall)]

    return _merged(1, moves)


def star(size: int) -> Rules:
    """One state moves to all the others, each of which returns or ends the game."""
    spokes = [(state, Fraction(1, size)) for state in range(1, size + 1)]

    def moves(at: int) -> list[tuple[Any, Fraction]]:
        back = Fraction(1, at + 2)
        return [(0, back), ("win" if at % 2 else "lose", 1 - back)] if at else spokes

    return _merged(0, moves)


def sushi(plates: int) -> Rules:
    """AtCoder EDPC J with plates of three. A state counts the plates with one, two and three pieces."""

    def step(state: tuple[int, int, int]) -> dict[Any, mpq] | None:
        ones, twos, threes = state
        if not any(state):
            return None
        counts = {
            state: plates - ones - twos - threes,
            (ones - 1, twos, threes): ones,
            (ones + 1, twos - 1, threes): twos,
            (ones, twos + 1, threes - 1): threes,
        }
        return {target: mpq(count, plates) for target, count in counts.items() if count}

    return Rules((0, 0, plates), step)


def snakes_and_ladders() -> Rules:
    """For two players. A step is a roll of each."""
    chance = Fraction(1, 36)

    def squares(at: int) -> list[int]:
        return [_JUMPS.get(at + roll, at + roll) if at + roll <= 100 else at for roll in range(1, 7)]

    return _merged(
        (0, 0),
        lambda at: [
            ("win" if first == 100 else "lose" if second == 100 else (first, second), chance)
            for first in squares(at[0])
            for second in squares(at[1])
        ],
    )


def rare_chance(pull: int) -> Fraction:
    return min(Fraction(1), Fraction(6, 1000) + Fraction(6, 100) * max(0, pull - 73))


def gacha(copies: int) -> Rules:
    """A state is the copies won, the pulls since a rare, and whether the next rare is the wanted one."""

    def moves(state: tuple[int, int, bool]) -> list[tuple[Any, Fraction]]:
        won, pulls, is_sure = state
        rare = rare_chance(pulls + 1)
        wanted = rare if is_sure else rare / 2
        chances = [
            ((won + 1, 0, False) if won + 1 < copies else "win", wanted),
            ((won, 0, True), rare - wanted),
            ((won, pulls + 1, is_sure), 1 - rare),
        ]
        return [move for move in chances if move[1]]

    return _merged((0, 0, False), moves)
