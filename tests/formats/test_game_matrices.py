import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from exactprob import InputError
from exactprob.api.game import Game
from exactprob.formats.game_matrices import game_model
from tests.formats.helpers import fraction, turns, with_warnings

# The toolboxes' forest: wait, or cut.
FOREST = [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]]
FOREST_REWARDS = [[0, 0], [0, 1], [4, 2]]


def objects(matrices):
    """As the toolboxes keep sparse matrices."""
    held = np.empty(len(matrices), object)
    held[:] = [sparse.csr_matrix(matrix) for matrix in matrices]
    return held


FORMS = {
    "lists": lambda content: content,
    "array": np.array,
    "floats of 32 bits": lambda content: np.array(content, np.float32),
    "list of arrays": lambda content: list(np.array(content)),
    "list of sparse": lambda content: [sparse.csr_array(np.array(part)) for part in content],
    "array of sparse": objects,
    "texts": lambda content: np.array(content).astype(str).tolist(),
}


def paid_moves(model):
    """{(state, choice, next): (chance, all that the step pays)}"""
    reward = model.rewards["reward"]
    return {
        (state, model.choice_names[choice], to): (
            fraction(chance),
            fraction(
                reward.by_state.get(state, 0)
                + reward.by_choice.get(choice, 0)
                + reward.by_move.get((choice, to), 0)
            ),
        )
        for state in range(len(model.states))
        for choice in model.choices(state)
        for to, chance in model.moves(choice)
    }


@pytest.mark.parametrize("form", FORMS)
def test_random_arrays_with_each_shape_of_rewards(form):
    dice = random.Random(form)
    for _ in range(12):
        size, count = dice.randint(1, 4), dice.randint(1, 4)
        tenths = np.zeros((count, size, size), int)
        for choice, state in itertools.product(range(count), range(size)):
            for _ in range(10 if not choice or dice.random() < 0.8 else 0):
                tenths[choice, state, dice.randrange(size)] += 1
        for shape, place in (((size,), "s"), ((size, count), "sc"), ((count, size, size), "cst")):
            cents = np.reshape([dice.choice([0, 10, -333, 7]) for _ in range(np.prod(shape))], shape)
            as_form = FORMS[form] if len(shape) == 3 or "sparse" not in form else sparse.coo_array
            moves = FORMS[form]((tenths / 10).tolist())
            model = game_model(list(moves) if size == count else moves, as_form((cents / 100).tolist()))
            assert paid_moves(model) == {
                (s, c, t): (
                    Fraction(int(tenths[c, s, t]), 10),
                    Fraction(int(cents[tuple({"s": s, "c": c, "t": t}[axis] for axis in place)]), 100),
                )
                for c, s, t in np.argwhere(tenths).tolist()
            }


def test_names_goal_and_start():
    model = game_model(FOREST, goal="min", states=["young", "grown", 2], choices=["wait", (1, 2)], start=2)
    assert turns(Game._of(model))[2] == (
        "min",
        {"wait": {"young": "1/10", 2: "9/10"}, (1, 2): {"young": "1"}},
    )
    assert model.starts == [{2: 1}]


def test_rounded_chances_are_mended_but_a_reward_is_read_as_typed():
    model, notes = with_warnings(game_model, [[[1 / 3] * 3] * 3], [1 / 3, 0, 0])
    assert paid_moves(model)[0, 0, 1] == (Fraction(1, 3), Fraction("0.3333333333333333"))
    assert "as 1/3" in notes[0]
    assert paid_moves(game_model([[[1, 3], [0, 2]]], [1, 0], normalize=True))[0, 0, 1] == (Fraction(3, 4), 1)


@pytest.mark.parametrize("rewards", [[0, 5], [[0], [5]]])
def test_the_reward_of_a_state_without_moves_is_refused(rewards):
    with pytest.raises(InputError, match="the ending 1 is never earned"):
        Game._of(game_model([[[0, 1], [0, 0]]], rewards)).solve(reward="reward")


def test_a_forbidden_choice_may_hold_the_nan_of_an_empty_count():
    model = game_model([np.eye(2)[::-1], np.full((2, 2), np.nan)], [[1, -np.inf], [2, -np.inf]])
    assert paid_moves(model) == {(0, 0, 1): (1, 1), (1, 0, 0): (1, 2)}


def grid_table(rows, slips, step):
    """Gymnasium's table of a grid. `step` gives the place, the reward and done on entering a square."""
    height, width = len(rows), len(rows[0])

    def move(state, way):
        down, right = [(0, -1), (1, 0), (0, 1), (-1, 0)][way % 4]
        row, column = divmod(state, width)
        return step(
            state, min(max(row + down, 0), height - 1) * width + min(max(column + right, 0), width - 1)
        )

    return {
        state: {way: [(1 / len(slips), *move(state, way + slip)) for slip in slips] for way in range(4)}
        for state in range(height * width)
    }


def test_frozen_lake():
    rows = ["SFFF", "FHFH", "FFFH", "HFFG"]
    lake = "".join(rows)

    def step(state, to):
        return (state, 0, True) if lake[state] in "HG" else (to, float(lake[to] == "G"), lake[to] in "HG")

    model, _ = with_warnings(game_model, grid_table(rows, (-1, 0, 1), step), choices="LDRU")
    assert list(model.states) == list(range(16))
    assert [len(model.successors(choice)) for choice in model.choices(15)] == [0]
    play = Game._of(model).solve(15)
    assert (play.value(0), play.strategy()[14]) == (Fraction(14, 17), "D")


def test_cliff_walking_goes_on_from_its_goal_but_earns_nothing_more():
    def step(_, to):
        return (36, -100, False) if 36 < to < 47 else (np.int64(to), -1, np.bool_(to == 47))

    game = Game._of(game_model(grid_table(["." * 12] * 4, (0,), step), start=36))
    assert game.states[47:] == (47, "47 (done)")
    assert game.solve(reward="reward").value() == -13
    assert game.solve(47).value() == 1


NAN = float("nan")
MOVE = (1.0, 0, 0, False)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (
            (np.transpose(FOREST, (1, 0, 2)),),
            {},
            "not (3, 2, 3); if they are in the order [state][choice][next], "
            "turn them with numpy.transpose(transitions, (1, 0, 2))",
        ),
        ((np.transpose(FOREST, (1, 2, 0)).tolist(),), {}, "numpy.transpose(transitions, (2, 0, 1))"),
        ((FOREST[0],), {}, "not (3, 3)"),
        (([],), {}, "not (0,)"),
        (("game.csv",), {}, "expected a matrix for each choice"),
        (
            ([np.eye(2), sparse.eye(3)],),
            {},
            "transitions[0] has the shape (2, 2), but transitions[1] has the shape (3, 3)",
        ),
        (([[[1, 0], [1]]],), {}, "transitions[0][1] has the shape (1,)"),
        (
            (FOREST, [1, 2]),
            {},
            "(2, 3, 3), so the rewards must have the shape (3,), (3, 2) or (2, 3, 3), not (2,)",
        ),
        ((FOREST, np.transpose(FOREST_REWARDS)), {}, "not (2, 3); turn them with numpy.transpose(rewards)"),
        ((FOREST, {0: 1}), {}, "rewards is a dict"),
        ((FOREST, [0, NAN, 0]), {}, 'in state "1", "nan" is not a finite number'),
        ((FOREST, np.full((3, 2), -np.inf)), {}, "every choice of state 0 has the reward -inf"),
        ((FOREST, np.where(np.array(FOREST), 0, NAN)), {}, 'in state "0", "nan" is not a finite number'),
        (([[[NAN]]],), {}, 'in state "0", "nan"'),
        (([FOREST[0], np.eye(3) / 2],), {}, 'the chances of "1" out of "0" add up to 1/2'),
        ((FOREST,), {"choices": ["wait"]}, "has 2 choices, but choices has 1 name"),
        ((FOREST,), {"states": "ab"}, "has 3 states, but states has 2 names"),
        ((FOREST,), {"goal": "most"}, 'the goal is "max" or "min"'),
        ((FOREST,), {"start": 3}, "there is no state 3 to start in"),
        (({0: {0: [MOVE]}}, [1]), {}, "holds its own rewards"),
        (({0: [MOVE]},), {}, "the entry of 0 does not fit"),
        (
            ({0: {"go": [MOVE[:3]]}},),
            {},
            "with done true or false",
        ),
        (({0: {0: [(1.0, 0, 0, "False")]}},), {}, "with done true or false"),
        (({0: {0: [(1.0, 0, NAN, False)]}},), {}, 'in state "0", "nan" is not a finite number'),
        (({0: {0: [(0.5, 0, 0, True)]}},), {}, "add up to 1/2"),
        (({0: {"go": [MOVE]}},), {"choices": ["stop"]}, 'the choice "go", which is not among those named'),
        (({},), {}, "it has no states"),
    ],
)
def test_bad_input_gets_one_line(arguments, options, message):
    with pytest.raises(InputError) as caught:
        game_model(*arguments, **options)
    assert message in str(caught.value)
    assert str(caught.value).isprintable()
