"""Games with choices, against a bare loop, a solver written for one game, and Storm."""

import gzip
import json
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gmpy2 import mpq

import exactprob
from benchmarks import yardsticks
from benchmarks.contender import BENCHMARK_FILES, AbsentError, Clock, Work, given
from benchmarks.games import Rules, explored
from exactprob import Game, Max, Min

_QVBS = BENCHMARK_FILES / "qvbs-mdp"
_QVBS_FILES = (
    *("cdrive.10.goal.drn", "consensus.2-16.disagree.drn", "consensus.2-16.steps_max.drn"),
    *("consensus.4-4.steps_min.drn.gz", "csma.3-2.all_before_min.drn.gz", "firewire.false-3.time_min.drn.gz"),
    *("resource-gathering.15.expsteps.drn.gz", "tireworld.17.goal.drn.gz", "wlan.2.cost_max.drn.gz"),
    "zeroconf.1000-2-false.correct_max.drn.gz",
)


def pig(goal: int, turns: tuple[Callable[[Any], Any], ...] = (Max, Min)) -> Rules:
    """A state is the mover, both banks with the mover's first, and the turn's total."""

    def step(state: Any) -> Any:
        if isinstance(state, str):
            return None
        mover, mine, theirs, total = state
        roll: list[tuple[Any, str]] = [((1 - mover, theirs, mine, 0), "1/6")]
        for face in range(2, 7):
            is_won = mine + total + face >= goal
            roll.append((("win", "lose")[mover] if is_won else (mover, mine, theirs, total + face), "1/6"))
        if not total:
            return turns[mover]({"roll": roll})
        return turns[mover]({"roll": roll, "hold": [((1 - mover, theirs, mine + total, 0), 1)]})

    return Rules((0, 0, 0, 0), step)


def race(goal: int) -> Rules:
    """Project Euler 232. A state is what each player still needs, and whether the second is to move."""
    half = mpq(1, 2)

    def step(state: Any) -> Any:
        if isinstance(state, str):
            return None
        first, second, is_second = state
        if not is_second:
            return {(first - 1, second, True) if first > 1 else "lose": half, (first, second, True): half}
        choices = {}
        for tosses in range(1, (second - 1).bit_length() + 2):
            left, chance = second - 2 ** (tosses - 1), half**tosses
            choices[tosses] = {
                (first, left, False) if left > 0 else "win": chance,
                (first, second, False): 1 - chance,
            }
        return Max(choices)

    return Rules((goal, goal, False), step)


def lake(rows: Sequence[str]) -> Rules:
    """Gymnasium's slippery FrozenLake. A move goes as meant or to either side, and H and G end the game."""
    last = len(rows) - 1

    def step(state: Any) -> Any:
        row, column = state
        if rows[row][column] in "HG":
            return None
        left, right = (row, max(column - 1, 0)), (row, min(column + 1, last))
        up, down = (max(row - 1, 0), column), (min(row + 1, last), column)
        return Max(
            {
                "left": [(up, "1/3"), (left, "1/3"), (down, "1/3")],
                "down": [(left, "1/3"), (down, "1/3"), (right, "1/3")],
                "right": [(down, "1/3"), (right, "1/3"), (up, "1/3")],
                "up": [(right, "1/3"), (up, "1/3"), (left, "1/3")],
            }
        )

    return Rules((0, 0), step)


def random_lake(side: int) -> Rules:
    """One square in twenty is a hole, and the goal is in the far corner."""
    rng = random.Random(1)
    squares = "S" + "".join(rng.choices("FH", (19, 1), k=side * side - 2)) + "G"
    return lake([squares[begin : begin + side] for begin in range(0, side * side, side)])


def bets(size: int, turn: Callable[[Any], Any]) -> Rules:
    """Two bets that are both unfavourable, so the chance of the top is far below the smallest double."""

    def step(purse: int) -> Any:
        if not 0 < purse < size:
            return None
        return turn(
            {"a": {purse + 1: "18/37", purse - 1: "19/37"}, "b": {purse + 1: "9/19", purse - 1: "10/19"}}
        )

    return Rules(size // 2, step)


def race_by_hand(clock: Clock, goal: int) -> mpq:
    """`ahead[first][second]` is the second player's chance on their turn. Two misses are a loop."""
    with clock:
        ahead = [[mpq(0)] * (goal + 1) for _ in range(goal + 1)]
        for first in range(1, goal + 1):
            for second in range(1, goal + 1):
                for tosses in range(1, (second - 1).bit_length() + 2):
                    left, chance = second - 2 ** (tosses - 1), mpq(1, 2**tosses)
                    hit = (ahead[first][left] + ahead[first - 1][left]) / 2 if left > 0 else 1
                    worth = (2 * chance * hit + (1 - chance) * ahead[first - 1][second]) / (1 + chance)
                    ahead[first][second] = max(ahead[first][second], worth)
        return (ahead[goal][goal] + ahead[goal - 1][goal]) / 2


def exploring(clock: Clock, rules: Rules) -> int:
    with clock:
        return len(Game(*rules).states)


def decimal_and_choices(clock: Clock, rules: Rules, **aim: Any) -> tuple[str, int]:
    game = explored(Game(*rules))
    with clock:
        play = game.solve(**aim or {"target": "win"})
        return play.value(digits=20), len(play.strategy())


def from_the_rules(clock: Clock, rules: Rules) -> tuple[str, int]:
    with clock:
        play = Game(*rules).solve("win")
        return play.value(digits=20), len(play.strategy())


def storm_pig(clock: Clock, goal: int) -> float:
    """Built and checked in doubles. Storm has one player, who makes the choices of both."""
    import stormpy

    lines = ["mdp", f"module pig mover:[0..3]; mine:[0..{goal}]; theirs:[0..{goal}]; total:[0..{goal}];"]
    for mover in (0, 1):
        passing = f"(mover'={1 - mover})&(mine'=theirs)&(total'=0)&(theirs'=mine"
        rolls = [f"1/6:{passing})"]
        for face in range(2, 7):
            goes_on = f"mine+total+{face}<{goal}"
            after = {"mover": f"{mover}:{mover + 2}", "mine": "mine:0", "theirs": "theirs:0"}
            after["total"] = f"total+{face}:0"
            rolls.append("1/6:" + "&".join(f"({name}'={goes_on}?{value})" for name, value in after.items()))
        lines += [
            f"[] mover={mover} -> {' + '.join(rolls)};",
            f"[] mover={mover}&total>0 -> {passing}+total);",
        ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pig.prism")
        path.write_text("\n".join([*lines, "[] mover>1 -> true; endmodule"]), encoding="utf-8")
        program = stormpy.parse_prism_program(str(path))
    with clock:
        questions = stormpy.parse_properties("Pmax=? [F mover=2]", program)
        model = stormpy.build_model(program, questions)
        return float(stormpy.model_checking(model, questions[0]).get_value(model.initial_states[0]))


def value_iteration(clock: Clock, side: int, discount: float) -> float:
    """The discounted chance of a lake's goal, on SciPy's sparse matrices until no value moves by 1e-12."""
    import numpy as np
    from scipy.sparse import csr_array

    size, step, cells = side * side, random_lake(side).step, []
    for state in range(size):
        turn = step(divmod(state, side))
        for choice, moves in enumerate(turn._choices.values() if turn else ()):
            cells += [(choice * size + state, row * side + column) for (row, column), _ in moves]
    matrix = csr_array((np.full(len(cells), discount / 3), np.array(cells).T), (4 * size, size))
    with clock:
        values, change = np.zeros(size), 1.0
        while change > 1e-12:
            best = (matrix @ values).reshape(4, size).max(axis=0)
            best[-1] = 1
            values, change = best, abs(best - values).max()
        return float(values[0])


def lake_within(clock: Clock, side: int, steps: int) -> str:
    with clock:
        return str(Game(*random_lake(side)).solve((side - 1, side - 1), within=steps).value(digits=20))


def auditing(clock: Clock, rules: Rules) -> str | None:
    game = explored(Game(*rules))
    with clock:
        return exactprob.audit(game.solve("win")).gap


def fraction(clock: Clock, rules: Rules, *, with_exploring: bool = False) -> mpq:
    game = None if with_exploring else explored(Game(*rules))
    with clock:
        return (game or Game(*rules)).solve("win").value()


def our_qvbs(clock: Clock, file: str) -> mpq:
    instance = _instance(file)
    game = exactprob.read_game(_QVBS / file, instance["goal"])
    with clock:
        return game.solve("target", reward=1 if instance["ask"] == "steps" else instance["reward"]).value()


def storm_qvbs(clock: Clock, file: str, *, is_tuned: bool) -> mpq:
    import stormpy

    instance, content = _instance(file), (_QVBS / file).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.drn")
        path.write_bytes(gzip.decompress(content) if file.endswith(".gz") else content)
        model = stormpy.build_model_from_drn[stormpy.Rational](str(path))
    (question,), environment = stormpy.parse_properties(instance["formula"]), stormpy.environments.exact()
    if is_tuned and instance["storm_best_method"] != "default":
        method = getattr(stormpy.environments.MinMaxMethod, instance["storm_best_method"].upper())
        environment.solver().min_max().method = method
    with clock:
        result = stormpy.model_checking(model, question, only_initial_states=True, environment=environment)
    return mpq(str(result.get_value(model.initial_states[0])))


def play_works(quick: bool) -> Iterator[Work]:
    goal = 20 if quick else 100
    work, rules, name = partial(Work, "play", is_race=False, timeout=300), pig(goal), f"Pig to {goal}"
    every_move = pig(goal, (_all_moves, _all_moves))
    bare = {"bare loop": given(yardsticks.exploring, *every_move)}
    storm = {"Storm, doubles": given(storm_pig, goal)}
    whole = given(from_the_rules, rules)
    yield Work("rules", f"{name}: decimal and best choices", whole, storm, is_race=False)
    yield Work("rules", f"{name}: exploring", given(exploring, rules), bare, is_race=False)
    yield work(f"{name}: solving, decimal and best choices", given(decimal_and_choices, rules), bare)
    yield work(f"{name}: solving, fraction", given(fraction, rules), bare)
    yield work(
        f"{name}: solving and audit", given(auditing, rules), {"decimal": given(decimal_and_choices, rules)}
    )
    ours = given(fraction, race(goal), with_exploring=True)
    yield work(f"The Race to {goal}: exploring and fraction", ours, {"`mpq` loop": given(race_by_hand, goal)})
    yield from _horizon_works(quick)
    yield from _stall_works(quick)
    for file in _QVBS_FILES[: 1 if quick else None]:
        others = {
            "Storm": given(storm_qvbs, file, is_tuned=False),
            "Storm, tuned": given(storm_qvbs, file, is_tuned=True),
        }
        yield Work(
            "qvbs-mdp", f"Solve {file.partition('.drn')[0]}", given(our_qvbs, file), others, timeout=15
        )


def _horizon_works(quick: bool) -> Iterator[Work]:
    side = 10 if quick else 100
    ours = partial(given, decimal_and_choices, random_lake(side), target=(side - 1, side - 1))
    for discount, others in (
        (0.99, {"value iteration, doubles": given(value_iteration, side, 0.99)}),
        (0.999999, {"at 0.99": ours(discount=0.99)}),
    ):
        name = f"Lake {side}x{side} at discount {discount}: decimal and best choices"
        yield Work("play", name, ours(discount=discount), others, is_race=False)
    case = (6, 20) if quick else (30, 1000)
    name = "Lake {0}x{0} within {1} steps: decimal".format(*case)
    yield Work("play", name, given(lake_within, *case), is_race=False, timeout=120)


def _stall_works(quick: bool) -> Iterator[Work]:
    size = 100 if quick else 30_000
    aims = {"the chance of the top": {"target": size}, "a payoff of 1 and -1": {"payoff": {0: -1, size: 1}}}
    for turn in (Max, Min):
        ours = partial(given, decimal_and_choices, bets(size, turn))
        for words, aim in aims.items():
            name = f"{turn.__name__} between two bets on a line of {size:,}: {words}"
            yield Work("twins", name, ours(**aim), {"mean steps": ours(reward=1)}, is_race=False)


def _all_moves(choices: dict[str, list[Any]]) -> list[Any]:
    return choices["roll"] + choices.get("hold", [])


def _instance(file: str) -> dict[str, Any]:
    if not _QVBS.is_dir():
        raise AbsentError("benchmark files")
    instances = json.loads((_QVBS / "index.json").read_text(encoding="utf-8"))["instances"]
    return next(instance for instance in instances if instance["file"] == file)
