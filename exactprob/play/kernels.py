"""A game's inner loops, which run plain or compiled. Each search or sweep is linear in the moves."""

import math
from collections.abc import MutableSequence, Sequence
from typing import TYPE_CHECKING, Any

from exactprob.model.model import MINIMIZER, Indices

if TYPE_CHECKING:
    from exactprob.base.arrays import Array

MOST_PLAIN_MOVES = 8_000  # up to here, plain Python mostly takes under a tenth of a second
_WIDE = 1_024  # states; a larger component seldom settles by sweeps, and is left to the linear solver
_ROUNDING = 2.0**-52  # twice the relative error of one operation
_UNDERFLOW = 1e-150  # above all that underflows can lose while no number is past 1
_LEAST_GAIN = 2.0**-400  # in this scale, even a gain that underflowed errs by less than that
LEAST_EXPONENT = -(2**60)


def fill_owners(first: Indices, owners: Indices) -> None:
    """The state of each choice, or the choice of each move."""
    for owner in range(len(first) - 1):
        for place in range(first[owner], first[owner + 1]):
            owners[place] = owner


def take(table: Sequence[Any], keys: Indices, found: MutableSequence[Any]) -> None:
    for place in range(len(keys)):
        found[place] = table[keys[place]]


def attract(
    owners: Indices, first_arrival: Indices, arrivals: Indices, choosers: bytes, player: int,
    usable: bytearray, inside: bytearray, policy: Indices, missing: Indices, queue: Indices,
) -> None:  # fmt: skip
    """Grow `inside` by the player's states with a usable choice that may enter it, and others with only such.

    `arrivals` has the choices that may lead to each state. `usable` is used up, and `policy` filled in.
    """
    for choice in range(len(owners)):
        missing[owners[choice]] += usable[choice]
    done = count = 0
    for state in range(len(inside)):
        if inside[state]:
            queue[count] = state
            count += 1
    while done < count:
        for arrival in range(first_arrival[queue[done]], first_arrival[queue[done] + 1]):
            choice = arrivals[arrival]
            if usable[choice]:
                usable[choice] = 0
                state = owners[choice]
                missing[state] -= 1
                if not inside[state] and (choosers[state] == player or not missing[state]):
                    if choosers[state] == player:
                        policy[state] = choice
                    inside[state] = 1
                    queue[count] = state
                    count += 1
        done += 1


def mark_choices(
    first_choice: Indices, first_move: Indices, targets: Indices,
    sources: bytes, region: bytes, marks: bytearray,
) -> None:  # fmt: skip
    """Mark the choices of the sources whose moves all lead into the region."""
    for state in range(len(sources)):
        if sources[state]:
            for choice in range(first_choice[state], first_choice[state + 1]):
                marks[choice] = 1
                for move in range(first_move[choice], first_move[choice + 1]):
                    if not region[targets[move]]:
                        marks[choice] = 0
                        break


def mark_idle(owners: Indices, first_move: Indices, targets: Indices, marks: bytearray) -> None:
    """Mark the choices whose one move stays in place."""
    for choice in range(len(owners)):
        if first_move[choice + 1] == first_move[choice] + 1:
            marks[choice] = targets[first_move[choice]] == owners[choice]


def pick_first(owners: Indices, marks: bytes, policy: Indices) -> None:
    """Give each state its first marked choice, if it has one."""
    for choice in range(len(owners) - 1, -1, -1):
        if marks[choice]:
            policy[owners[choice]] = choice


def fix_policy(owners: Indices, choosers: bytes, player: int, policy: Indices, usable: bytearray) -> None:
    """Leave the player only the choices of the policy."""
    for choice in range(len(owners)):
        if choosers[owners[choice]] == player and policy[owners[choice]] != choice:
            usable[choice] = 0


def gather_gains(gain_ids: Indices, policy: Indices, moving: bytes, ids: Indices, paid: bytearray) -> None:
    """Give each moving state the gain of its choice, and mark all states whose gain is not 0."""
    for state in range(len(policy)):
        if moving[state]:
            ids[state] = gain_ids[policy[state]]
        paid[state] = ids[state] != 0


def spread_over_choices(
    first_choice: Indices, sources: bytes, ids: "bytes | Indices", numbers: Indices, by_choice: Indices
) -> None:
    """Give every choice of a source the number that its state's id stands for."""
    for state in range(len(sources)):
        if sources[state]:
            for choice in range(first_choice[state], first_choice[state + 1]):
                by_choice[choice] = numbers[ids[state]]


def tile(
    part: Indices, count: int, start: int, stride: int,
    split: int, high_start: int, high_stride: int, copies: Indices,
) -> None:  # fmt: skip
    """Copies of some numbers, each raised by one more stride. Those from `split` on have their own."""
    for copy in range(count):
        low, high, begin = start + copy * stride, high_start + copy * high_stride, copy * len(part)
        for place in range(len(part)):
            copies[begin + place] = part[place] + (low if part[place] < split else high)


def sweep(  # noqa: C901
    first_choice: Indices, first_move: Indices, targets: Indices, chance_ids: Indices,
    chances: Sequence[float], gain_ids: Indices, gains: Sequence[float], are_advantages: bool,
    choosers: bytes, usable: bytes, leak: float,
    order: Indices, ends: Indices, most_sweeps: int, noise: float,
    values: MutableSequence[float], policy: Indices,
) -> None:  # fmt: skip
    """Gauss-Seidel value iteration, a component at a time. A choice's move to its own state is closed.

    The policy changes only for a relative gain past `noise`, since a tie may be an endless loop.
    `leak` is what a discount takes off each choice's chances.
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
                    # An advantage counts for its chooser, and values for the maximizer.
                    total = sign * gains[choice] if are_advantages else gains[gain_ids[choice]]
                    leaving, has_loop = leak, False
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


def iterate(
    first_choice: Indices, first_move: Indices, targets: Indices, chance_ids: Indices,
    chances: Sequence[float], gain_ids: Indices, gains: Sequence[float], choosers: bytes,
    order: Indices, ends: Indices, component: int, sweeps: int, most_sweeps: int, budget: int,
    values: MutableSequence[float], picks: Indices,
) -> tuple[int, int]:  # fmt: skip
    """Sweep each component until nothing changes, and pick the first best choices. With no sweeps, only pick.

    It pauses after about `budget` moves, and gives the component and the number of sweeps to go on from.
    """
    while component < len(ends) and budget > 0:
        is_steady = True
        for state in order[ends[component - 1] if component else 0 : ends[component]]:
            sign = -1.0 if choosers[state] == MINIMIZER else 1.0
            best, picks[state] = -math.inf, first_choice[state]
            for choice in range(first_choice[state], first_choice[state + 1]):
                total = gains[gain_ids[choice]]
                for move in range(first_move[choice], first_move[choice + 1]):
                    total += chances[chance_ids[move]] * values[targets[move]]
                    budget -= 1
                if sign * total > best:
                    best, picks[state] = sign * total, choice
            if most_sweeps and values[state] != sign * best:
                values[state], is_steady = sign * best, False
        sweeps += 1
        if is_steady or sweeps >= most_sweeps:
            component, sweeps = component + 1, 0
    return component, sweeps


def enclose_advantages(
    first_move: Indices, targets: Indices, chance_ids: Indices, chances: Sequence[float],
    gain_ids: Indices, gains: Sequence[float], choosers: bytes, owners: Indices, choices: "Array",
    values: "Array", errors: "Array", scales: "Array", middles: "Array", radii: "Array", exponents: "Array",
) -> None:  # fmt: skip
    """How much its chooser gains by taking each choice once, to within a proved radius.

    The true values over 2^scales are within `errors` of `values`. Each choice is worked out in the scale
    of its largest term. docs/exactness-of-play.md derives the radius.
    """
    for place in range(len(choices)):
        choice = choices[place]
        state, gain = owners[choice], gains[gain_ids[choice]]
        top = scales[state]
        if gain_ids[choice]:
            top = max(top, math.frexp(max(abs(gain), _LEAST_GAIN))[1])
        for move in range(first_move[choice], first_move[choice + 1]):
            top = max(top, scales[targets[move]])
        gain = math.ldexp(gain, -top) if gain else 0.0
        weight = math.ldexp(1.0, max(scales[state] - top, -1100))
        total, size = gain - weight * values[state], abs(gain) + weight * abs(values[state])
        error = weight * errors[state]
        for move in range(first_move[choice], first_move[choice + 1]):
            target = targets[move]
            weight = chances[chance_ids[move]] * math.ldexp(1.0, max(scales[target] - top, -1100))
            total += weight * values[target]
            size += weight * abs(values[target])
            error += weight * errors[target]
        terms = first_move[choice + 1] - first_move[choice] + 4
        middles[place] = -total if choosers[state] == MINIMIZER else total
        radii[place], exponents[place] = 2 * error + terms * _ROUNDING * size + _UNDERFLOW, top


def switch(
    first_choice: Indices, choosers: bytes, resting: int,
    mantissas: Sequence[float], exponents: Sequence[int], policy: Indices,
) -> int:  # fmt: skip
    """Take each state's largest advantage above 0, except for the resting player. Gives the top exponent."""
    top = LEAST_EXPONENT
    for state in range(len(policy)):
        best = (LEAST_EXPONENT, 0.0)
        for choice in range(first_choice[state], first_choice[state + 1]):
            if mantissas[choice] > 0 and choosers[state] != resting:
                own = (exponents[choice], mantissas[choice])
                if own > best:
                    best, policy[state] = own, choice
        top = max(top, best[0])
    return top


def rescale(
    mantissas: Sequence[float], exponents: Sequence[int], shift: int, scaled: MutableSequence[float]
) -> None:
    """Plain doubles, 2^shift times as large, and none so large that sums would overflow."""
    for choice in range(len(scaled)):
        scaled[choice] = math.ldexp(mantissas[choice], min(max(exponents[choice] + shift, -1100), 900))
