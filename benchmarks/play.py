"""Games with choices, against a bare loop, a solver written for one game, and Storm."""

import gzip
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gmpy2 import mpq

import exactprob
from benchmarks import yardsticks
from benchmarks.contender import BENCHMARK_FILES, AbsentError, Clock, Work, given
from benchmarks.games import Rules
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
        game = Game(*rules)
    return len(game.states)


def decimal_and_choices(clock: Clock, rules: Rules) -> tuple[str, int]:
    game = Game(*rules)
    with clock:
        play = game.solve("win")
        return play.value(digits=20), len(play.strategy())


def auditing(clock: Clock, rules: Rules) -> str | None:
    game = Game(*rules)
    with clock:
        return exactprob.audit(game.solve("win")).gap


def fraction(clock: Clock, rules: Rules, *, with_exploring: bool = False) -> mpq:
    game = None if with_exploring else Game(*rules)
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
    yield work(f"{name}: exploring", given(exploring, rules), bare)
    yield work(f"{name}: decimal and best choices", given(decimal_and_choices, rules), bare)
    yield work(f"{name}: fraction", given(fraction, rules), bare)
    yield work(
        f"{name}: solving and audit", given(auditing, rules), {"decimal": given(decimal_and_choices, rules)}
    )
    ours = given(fraction, race(goal), with_exploring=True)
    yield work(f"The Race to {goal}: exploring and fraction", ours, {"`mpq` loop": given(race_by_hand, goal)})
    for file in _QVBS_FILES[: 1 if quick else None]:
        others = {
            "Storm": given(storm_qvbs, file, is_tuned=False),
            "Storm, tuned": given(storm_qvbs, file, is_tuned=True),
        }
        yield Work(
            "qvbs-mdp", f"Solve {file.partition('.drn')[0]}", given(our_qvbs, file), others, timeout=15
        )


def _all_moves(choices: dict[str, list[Any]]) -> list[Any]:
    return choices["roll"] + choices.get("hold", [])


def _instance(file: str) -> dict[str, Any]:
    if not _QVBS.is_dir():
        raise AbsentError("benchmark files")
    instances = json.loads((_QVBS / "index.json").read_text(encoding="utf-8"))["instances"]
    return next(instance for instance in instances if instance["file"] == file)
