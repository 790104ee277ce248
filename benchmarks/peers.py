"""Other programs on the same chains. Building their input is not timed."""

import gzip
import math
import tempfile
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from gmpy2 import mpq

import exactprob
from benchmarks.chains import QVBS, qvbs_instance
from benchmarks.contender import Clock
from benchmarks.games import Rules, rare_chance


def _equations(game: Rules, number: Any) -> tuple[int, dict[tuple[int, int], Any], list[Any]]:
    """The size, entries and right side of (I - P) x = b, with the start first."""
    states = [state for state in exactprob.Chain(*game).states if not isinstance(state, str)]
    places = {state: place for place, state in enumerate(states)}
    entries, right = {}, []
    for row, state in enumerate(states):
        moves = {target: number(*chance.as_integer_ratio()) for target, chance in game.step(state).items()}
        entries.update({(row, places[target]): -moves[target] for target in moves if target in places})
        entries[row, row] = 1 + entries.get((row, row), 0)
        right.append(moves.get("win", 0))
    return len(states), entries, right


def flint_dense(clock: Clock, game: Rules) -> mpq:
    import flint

    size, entries, right = _equations(game, flint.fmpq)
    matrix, column = flint.fmpq_mat(size, size), flint.fmpq_mat(size, 1, right)
    for place, value in entries.items():
        matrix[place] = value
    with clock:
        solution = matrix.solve(column)
    return mpq(int(solution[0, 0].p), int(solution[0, 0].q))


def sympy_matrix(clock: Clock, game: Rules) -> mpq:
    import sympy

    size, entries, right = _equations(game, sympy.Rational)
    matrix = sympy.SparseMatrix(size, size, entries)
    with clock:
        solution = matrix.solve(sympy.Matrix(right))
    return mpq(solution[0].p, solution[0].q)


def icepool_map(clock: Clock, game: Rules) -> mpq:
    import icepool

    states = exactprob.Chain(*game).states
    numbers = {state: number for number, state in enumerate(states)}
    dice = []
    for state in states:
        moves = game.step(state) or {state: 1}
        scale = math.lcm(*(chance.denominator for chance in moves.values()))
        dice.append(icepool.Die({numbers[target]: int(chance * scale) for target, chance in moves.items()}))
    with clock:
        endings = icepool.Die([0]).map(lambda number: dice[number], repeat="inf")
    return mpq(endings.quantity(numbers["win"]), endings.denominator())


def storm(clock: Clock, game: Rules, *, eliminating: bool) -> mpq:
    import stormpy

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.drn")
        exactprob.write_chain(exactprob.Chain(*game), path)
        model = stormpy.build_model_from_drn[stormpy.Rational](str(path))
    return _checked(clock, model, 'P=? [F "win"]', eliminating)


def storm_qvbs(clock: Clock, file: str, *, eliminating: bool = False) -> Any:
    import stormpy

    instance, content = qvbs_instance(file), (QVBS / file).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.drn")
        path.write_bytes(gzip.decompress(content) if file.endswith(".gz") else content)
        model = stormpy.build_model_from_drn[stormpy.Rational](str(path))
    asked = f'R{{"{instance["reward"]}"}}' if instance["reward"] else "P"
    return _checked(clock, model, f'{asked}=? [F "{instance["target"]}"]', eliminating)


def _checked(clock: Clock, model: Any, formula: str, eliminating: bool) -> mpq:
    import stormpy

    (question,), environment = stormpy.parse_properties(formula), stormpy.environments.exact()
    if eliminating:
        environment.solver().set_linear_equation_solver_type(
            stormpy.environments.EquationSolverType.ELIMINATION
        )
    with clock:
        result = stormpy.model_checking(model, question, only_initial_states=True, environment=environment)
    return max(mpq(str(result.get_value(state))) for state in model.initial_states)


def icepool_gacha(clock: Clock, copies: int, shares: Sequence[str]) -> list[int]:
    """The pulls for one rare are a die, and the game is a sum of such dice."""
    import icepool

    chances, missed = {}, Fraction(1)
    while missed:
        chance = rare_chance(len(chances) + 1)
        chances[len(chances) + 1], missed = missed * chance, missed * (1 - chance)
    scale = math.lcm(*(chance.denominator for chance in chances.values()))
    with clock:
        rare = icepool.Die({pulls: int(chance * scale) for pulls, chance in chances.items()})
        total = copies @ icepool.Die([rare, rare + rare])
        return [total.quantile_low(*Fraction(share).as_integer_ratio()) for share in shares]


def flint_power(clock: Clock, game: Rules, steps: int, prime: int) -> list[int]:
    import flint

    states = exactprob.Chain(*game).states
    matrix = flint.nmod_mat(len(states), len(states), prime)
    for row, state in enumerate(states):
        for target, chance in (game.step(state) or {state: 1}).items():
            matrix[row, states.index(target)] = chance.numerator * pow(chance.denominator, -1, prime)
    with clock:
        power = matrix**steps
    return [int(power[0, column]) for column in range(len(states))]
