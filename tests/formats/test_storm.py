"""Storm reads what we write, and we read what Storm writes."""

import random
from fractions import Fraction

import pytest
import sympy

from exactprob import Chain, read_chain, read_game, write_chain
from tests.formats.helpers import DRN, MODEL, moves, named_stream, quietly

stormpy = pytest.importorskip("stormpy")


def storm_value(path, question):
    model = stormpy.build_model_from_drn[stormpy.Rational](str(path))
    result = stormpy.model_checking(
        model,
        stormpy.parse_properties(question)[0],
        only_initial_states=True,
        environment=stormpy.environments.exact(),
    )
    return Fraction(str(result.get_value(model.initial_states[0])))


@pytest.mark.parametrize("goal", ["max", "min"])
def test_storm_gets_our_values_for_random_games(tmp_path, goal):
    dice, path = random.Random(goal), tmp_path / "game.drn"
    for _ in range(15):
        rows = ["from,choice,to,weight,reward"]
        for state in "abcd":
            for choice in dice.sample(["go", "hold on", "0", "é"], dice.randint(1, 3)):
                targets = [dice.choice(["win", "lose"]), *dice.sample("abcd", 2)]
                rows += [f"{state},{choice},{to},{dice.randint(1, 9)},{dice.randint(0, 5)}" for to in targets]
        game = read_game(
            named_stream("\n".join([*rows, "a,last,win,1,0", "a,last,lose,1,0", "win,,win,1,7"])),
            goal,
            start="a",
        )
        quietly(write_chain, game, path, lossy=True)
        assert storm_value(path, f'P{goal}=? [F "win"]') == game.solve("win").value()
        total = game.solve(["win", "lose"], reward="reward").value()
        assert storm_value(path, f'R{goal}=? [F ("win" | "lose")]') == total


def test_a_loop_earns_the_same_in_storm(tmp_path):
    chain = read_chain(named_stream("from,to,probability,reward\na,win,1,2\nwin,win,1,5\n"))
    write_chain(chain, tmp_path / "game.drn")
    assert storm_value(tmp_path / "game.drn", "R=? [C<=3]") == chain.expected_reward(within=3) == 12


def random_formula(dice, depth):
    if not depth:
        long = dice.randint(-(10**25), 10**25)
        return dice.choice([*sympy.symbols("p q p p_1"), *map(sympy.Integer, (-1, 2, 2**31, 2**63, long))])
    left, right = random_formula(dice, depth - 1), random_formula(dice, dice.randrange(depth))
    divisor = right if sympy.cancel(right) != 0 else 1
    return dice.choice(
        [left + right, left - right, left * right, left / divisor, -(left**2), -(left**3) * right]
    )


def test_storm_reads_random_formulas_as_the_same_functions(tmp_path):
    dice, p = random.Random(1), sympy.Symbol("p")
    formulas = [
        p**2 * (3 * p - p**2 - 1),
        -(p**2),
        -((p + 1) ** 2),
        1 / (1 - p**2),
        sympy.Rational(1, 10**30 + 1),
    ]
    formulas += [
        each for each in (random_formula(dice, 3) for _ in range(70)) if sympy.cancel(each).free_symbols
    ]
    table = {state: {state + 1: each, "end": 1 - each} for state, each in enumerate(formulas)}
    write_chain(Chain(0, table.get), tmp_path / "game.drn")
    model = stormpy.build_model_from_drn[stormpy.RationalFunction](str(tmp_path / "game.drn"))
    point = {"p": sympy.Rational(3, 7), "q": sympy.Rational(-5, 11), "p_1": sympy.Rational(13, 2)}
    for state, formula in enumerate(formulas):
        (row,) = model.labeling.get_states(str(state))
        (target,) = model.labeling.get_states(str(state + 1))
        (entry,) = (entry for entry in model.transition_matrix.get_row(row) if entry.column == target)
        # Storm prints each power with brackets or a coefficient, so SymPy reads its text as meant.
        printed = str(entry.value)
        assert sympy.sympify(printed, locals=point) == formula.subs(point)
    back = read_chain(tmp_path / "game.drn", values=None)
    assert sympy.cancel(back.probability("2") - formulas[0] * formulas[1]) == 0


@pytest.mark.parametrize("suffix", ["drn", "drn.gz", "drn.xz"])
def test_we_read_what_storm_exports(tmp_path, suffix):
    (tmp_path / "ours.drn").write_text(DRN)
    model = stormpy.build_model_from_drn[stormpy.Rational](str(tmp_path / "ours.drn"))
    stormpy.io.export_to_drn(model, tmp_path / f"storm.{suffix}")
    chain = read_chain(tmp_path / f"storm.{suffix}")
    assert (moves(chain), chain.expected_reward()) == (MODEL, 4)
