"""The least that a job can cost: short loops and unproved solves that do only that job."""

from collections.abc import Callable, Mapping
from typing import Any

from gmpy2 import mpq, mpz

from benchmarks.contender import Clock

Step = Callable[[Any], Any]


def bare_loop(start: Any, step: Step) -> tuple[list[Any], list[int], list[int], list[Any]]:
    """Call `step`, number the states and append to three lists. Gives the states, and those lists."""
    states, numbers = [start], {start: 0}
    sources, targets, chances = [], [], []
    for source, state in enumerate(states):
        moves = step(state) or ()
        for target, chance in moves.items() if type(moves) is dict else moves:
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            sources.append(source)
            targets.append(numbers[target])
            chances.append(chance)
    return states, sources, targets, chances


def exploring(clock: Clock, start: Any, step: Step) -> int:
    with clock:
        return len(bare_loop(start, step)[0])


def sparse_lu(clock: Clock, start: Any, step: Step, ordering: str) -> float:
    """SciPy's chance of "win" in doubles, with no pivoting."""
    import numpy as np
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import splu

    states, sources, targets, chances = bare_loop(start, step)
    moves = csc_array(([float(mpq(each)) for each in chances], (sources, targets)), (len(states),) * 2)
    matrix, right = (eye_array(len(states)) - moves).tocsc(), np.zeros(len(states))
    right[states.index("win")] = 1
    with clock:
        return float(splu(matrix, ordering, 0, options={"SymmetricMode": True}).solve(right)[0])


def sushi_by_layers(clock: Clock, plates: int) -> mpq:
    """Plates of three. The states with the same number of pieces are integers over one denominator."""
    import gmpy2

    with clock:
        layer: Mapping[tuple[int, int], mpz] = {(0, 0): mpz(0)}
        denominator = mpz(1)
        for pieces in range(1, 3 * plates + 1):
            counts = range(-(-pieces // 3), min(pieces, plates) + 1)
            growth = gmpy2.lcm(*counts)
            following = {}
            for filled in counts:
                factor, extra = growth // filled, pieces - filled
                for threes in range(max(0, extra - filled), extra // 2 + 1):
                    twos = extra - 2 * threes
                    total = plates * denominator
                    if ones := filled - twos - threes:
                        total += ones * layer[twos, threes]
                    if twos:
                        total += twos * layer[twos - 1, threes]
                    if threes:
                        total += threes * layer[twos + 1, threes - 1]
                    following[twos, threes] = total * factor
            layer, denominator = following, denominator * growth
        return mpq(layer[0, plates], denominator)
