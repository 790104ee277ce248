"""Bellman's equations in doubles: sweeps that suggest a policy, and comparisons with proved errors."""

from collections.abc import MutableSequence, Sequence
from typing import TYPE_CHECKING

from exactprob.model.model import MINIMIZER, Indices

if TYPE_CHECKING:
    from exactprob.arrays import Array

_WIDE = 1_024  # states; a larger component seldom settles by sweeps, and is left to the linear solver
_ROUNDING = 2.0**-52  # twice the relative error of one operation
_UNDERFLOW = 1e-150  # above all that underflows can lose while no number is past 1e150


def sweep(  # noqa: C901
    first_choice: Indices, first_move: Indices, targets: Indices, chance_ids: Indices,
    chances: Sequence[float], gain_ids: Indices, gains: Sequence[float], are_advantages: bool,
    choosers: bytes, usable: bytes,
    order: Indices, ends: Indices, most_sweeps: int, noise: float,
    values: MutableSequence[float], policy: Indices,
) -> None:  # fmt: skip
    """Gauss-Seidel value iteration, a component at a time. A choice's move to its own state is closed.

    The policy changes only for a relative gain past `noise`, since a tie may be an endless loop.
    """
    begin = 0
    for end in ends:
        for _ in range(1 if end - begin == 1 else most_sweeps if end - begin < _WIDE else most_sweeps // 4):
            is_moving = False
            for state in order[begin:end]:
                sign = -1.0 if choosers[state] == MINIMIZER else 1.0
                best = held = 0.0
                pick, is_held = -1, False
                for choice in range(first_choice[state], first_choice[state + 1]):
                    if not usable[choice]:
                        continue
                    total, leaving, has_loop = gains[gain_ids[choice]], 0.0, False
                    if are_advantages:  # those count for the chooser, and values for the maximizer
                        total *= sign
                    for move in range(first_move[choice], first_move[choice + 1]):
                        if targets[move] == state:
                            has_loop = True
                        else:
                            total += chances[chance_ids[move]] * values[targets[move]]
                            leaving += chances[chance_ids[move]]
                    if leaving > 0:
                        total = sign * (total / leaving if has_loop else total)
                        if pick < 0 or total > best:
                            best, pick = total, choice
                        if choice == policy[state]:
                            held, is_held = total, True
                if pick >= 0:
                    if not is_held or best - held > noise * abs(best):
                        policy[state] = pick
                    is_moving |= abs(sign * best - values[state]) > noise * abs(best)
                    values[state] = sign * best
            if not is_moving:
                break
        begin = end


def bound_advantages(
    first_move: Indices, targets: Indices, chance_ids: Indices, chances: Sequence[float],
    gain_ids: Indices, gains: Sequence[float], choosers: bytes, owners: Indices, choices: "Array",
    values: "Array", errors: "Array", middles: "Array", radii: "Array",
) -> None:  # fmt: skip
    """How much its chooser gains by taking each choice once, to within a proved radius.

    The true values are within `errors` of `values`. docs/exactness-of-play.md derives the radius.
    """
    for place in range(len(choices)):
        choice = choices[place]
        state, gain = owners[choice], gains[gain_ids[choice]]
        total, size, error = gain - values[state], abs(gain) + abs(values[state]), errors[state]
        for move in range(first_move[choice], first_move[choice + 1]):
            chance = chances[chance_ids[move]]
            total += chance * values[targets[move]]
            size += chance * abs(values[targets[move]])
            error += chance * errors[targets[move]]
        terms = first_move[choice + 1] - first_move[choice] + 4
        middles[place] = -total if choosers[state] == MINIMIZER else total
        radii[place] = 2 * error + terms * _ROUNDING * size + _UNDERFLOW
