"""Reading files and matrices: its growth, and its cost beside Storm and beside a step function."""

import gzip
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import exactprob
from benchmarks import chains, games
from benchmarks.contender import AbsentError, Clock, Work, given

_STEPS = {1: Fraction(1, 2), -1: Fraction(1, 4), 1000: Fraction(1, 8), -1000: Fraction(1, 8)}


def written_file(clock: Clock, moves: int, suffix: str, times: int = 1) -> int:
    """Successors are drawn at random, which is the worst case for the processor's cache."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"chain.{suffix}")
        exactprob.write_chain(exactprob.Chain(*games.tangle(moves // 4)), path)
        read = exactprob.read_chain
        with clock:
            return sum(len(read(path).states) for _ in range(times))


def qvbs_file(clock: Clock, file: str, *, ours: bool) -> int:
    """Both read the same unpacked file, since Storm does not read plain gzip."""
    if not (chains.QVBS / file).exists():
        raise AbsentError("QVBS files")
    content = (chains.QVBS / file).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.drn")
        path.write_bytes(gzip.decompress(content) if file.endswith(".gz") else content)
        if ours:
            read = exactprob.read_chain
            with clock:
                chain = read(path)
            return len(chain.states)
        import stormpy

        with clock:
            model = stormpy.build_model_from_drn[stormpy.Rational](str(path))
        return int(model.nr_states)


def ring_as_matrix(clock: Clock, size: int) -> int:
    import numpy as np
    from scipy import sparse

    origins = np.repeat(np.arange(size), len(_STEPS))
    targets = (origins + np.tile(list(_STEPS), size)) % size
    matrix = sparse.csr_array(
        (np.tile([float(chance) for chance in _STEPS.values()], size), (origins, targets))
    )
    with clock:
        chain = exactprob.Chain.from_matrix(matrix)
    return len(chain.states)


def ring_as_steps(clock: Clock, size: int) -> int:
    steps = list(_STEPS.items())
    with clock:
        chain = exactprob.Chain(0, lambda state: {(state + step) % size: chance for step, chance in steps})
        return len(chain.states)


def reading_works(quick: bool) -> Iterator[Work]:
    work = partial(Work, "reading")
    moves = 10**4 if quick else 10**6
    for suffix in ("csv", "json", "drn"):
        # As many moves in all, since the best of several short runs would flatter the smaller file.
        smaller = {f"ten times {moves // 10:,}": given(written_file, moves // 10, suffix, 10)}
        name = f"Read {moves:,} moves, {suffix.upper()}"
        yield Work("reading growth", name, given(written_file, moves, suffix), smaller, is_race=False)
    size = moves // len(_STEPS)
    steps = {"a step function": given(ring_as_steps, size)}
    yield work(f"A SciPy matrix of {moves:,} moves", given(ring_as_matrix, size), steps)
    for file in chains.QVBS_FILES[: 1 if quick else None]:
        storm = {"Storm": given(qvbs_file, file, ours=False)}
        yield work(f"Read {file.partition('.')[0]}", given(qvbs_file, file, ours=True), storm)
