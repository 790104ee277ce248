"""The dice duel."""

import math
import re
from fractions import Fraction

import mpmath
import pytest
import sympy

from exactprob import Chain, Dice, InputError, LimitError, NoResidueError, explain, simulate
from tests.oracles import games as oracle

# The first player's wins in a published simulation, for 2 to 20 sides.
GAMES_EACH = 2_000_000
PUBLISHED_WINS = """999233 833520 796221 779738 769729 764494 761285 758771 753560 753584
    750990 748517 747935 746843 746375 745597 746141 745482 744136"""

n, t = sympy.symbols("n t")
f = sympy.Function("f")


def test_known_values():
    known = ["1/2", "5/12", "43/108", "499/1280", "2407/6250"]
    assert [Dice(sides).probability() for sides in range(2, 7)] == list(map(Fraction, known))
    assert Dice(3).probabilities() == [Fraction(5, 12), Fraction(7, 12)]


@pytest.mark.parametrize("sides", [*range(2, 14), 40])
def test_the_formula_the_recurrence_and_the_chain_agree(sides):
    movers, game = oracle.movers(sides), Dice(sides)
    first = 1 - sum(movers) / sides
    assert movers == oracle.literal_movers(sides)
    assert game.probability() == game.chain().probability("win") == first
    assert game.chain().probability("lose") == 1 - first
    assert Dice(n).probability().subs(n, sides) == first
    for roll, chance in enumerate(movers[:13], 1):
        assert game.probability(to_beat=roll) == game.chain(roll).probability("win") == chance
        assert Dice(n).probability(roll).subs(n, sides) == game.probability(t).subs(t, roll) == chance


@pytest.mark.parametrize(("sides", "to_beat"), [(2, None), (5, None), (70, None), (9, 1), (9, 6), (70, 66)])
def test_the_chain_lists_its_states_as_if_each_roll_were_written_out(sides, to_beat):
    def step(state):
        face = Fraction(1, sides)
        if isinstance(state, str):
            return {("second", roll): face for roll in range(1, sides + 1)} if state == "start" else None
        mover, last = state
        other, ending = ("second", "win") if mover == "first" else ("first", "lose")
        return {ending: (sides - last) * face, state: face} | {(other, roll): face for roll in range(1, last)}

    written = Chain("start" if to_beat is None else ("first", to_beat), step)
    assert list(Dice(sides).chain(to_beat).states) == list(written.states)


@pytest.mark.slow
def test_the_chain_of_a_large_die():
    sides, prime = 30_000, 10**9 + 9
    first = Fraction(1, sides) + Fraction(sides - 1, sides) * pow(
        (sides - 2) * pow(sides - 1, -1, prime), sides, prime
    )
    assert (
        Dice(sides).chain().probability("win", mod=prime)
        == first.numerator * pow(first.denominator, -1, prime) % prime
    )


@pytest.mark.parametrize("sides", [*range(2, 30), 49, 50, 51, 300])
def test_residues_and_decimals_need_no_fraction(sides):
    game, first = Dice(sides), 1 - sum(oracle.movers(sides)) / sides
    for places in (0, 4, 10, 60):
        assert Fraction(game.decimal(digits=places)) == round(first, places)
    for prime in (2, 3, 5, 7, 10**9 + 9):
        if (residue := oracle.residue(first, prime)) is None:
            with pytest.raises(NoResidueError):
                game.probability(mod=prime)
        else:
            assert game.probabilities(mod=prime) == [residue, (1 - residue) % prime]


def test_a_quintillion_sides():
    sides, prime = 10**18, 10**9 + 9
    with mpmath.workdps(100):
        first = (1 + (sides - 2) * (mpmath.mpf(sides - 2) / (sides - 1)) ** (sides - 1)) / sides
        assert Dice(sides).decimal(digits=50) == mpmath.nstr(first, 50, strip_zeros=False)
    share = pow(sides - 2, sides, prime) * pow(sides - 1, 1 - sides, prime)
    assert Dice(sides).probability(mod=prime) == (1 + share) * pow(sides, -1, prime) % prime
    with pytest.raises(LimitError, match="--no-fraction"):
        Dice(sides).probability()


def test_the_published_simulation_is_within_four_deviations_of_the_first_player_only():
    for sides, wins in enumerate(map(int, PUBLISHED_WINS.split()), 2):
        first, second = map(float, Dice(sides).probabilities())
        deviation = math.sqrt(GAMES_EACH * first * second)
        assert abs(wins - GAMES_EACH * first) < 4 * deviation
        assert sides == 2 or abs(wins - GAMES_EACH * second) > 4 * deviation


def test_our_simulation():
    assert simulate(Dice(3), 40_000, seed=1).estimates["first"].mean == pytest.approx(5 / 12, abs=0.01)
    assert simulate(Dice(4), 40_000, seed=1, to_beat=3).estimates["mover"].mean == pytest.approx(
        4 / 9, abs=0.01
    )


def printed_equations(name):
    """The lines of the derivation, as SymPy reads them."""
    for line in re.findall(r"^    (.*)", str(explain(Dice(name))).partition("Derivation")[2], re.MULTILINE):
        line = re.sub(r"sum\((.*?), (\w) = 1 to (.*?)\)", r"Sum(\1, (\2, 1, \3))", line)
        line = re.sub(r"limit\((.*), (\w) -> inf\)", r"Limit(\1, \2, oo)", line)
        yield sympy.Eq(*(sympy.sympify(side, {"e": sympy.E}) for side in line.split(" = ")), evaluate=False)


@pytest.fixture(scope="module")
def claims():
    """Each step as left side less right side."""
    names = ["loop", "closed", "base", "difference", "ratio", "solution", "sum", "first", "limit"]
    equations = dict(zip(names, printed_equations("n"), strict=True))
    return {name: equation.lhs - equation.rhs for name, equation in equations.items()}


def is_zero(expression):
    """For every n above 2, where the powers have positive bases."""
    return sympy.simplify(expression.subs(n, sympy.Symbol("m", positive=True) + 2)) == 0


def test_sympy_checks_the_way_to_the_recurrence(claims):
    (lower,) = claims["closed"].atoms(sympy.Sum)
    assert lower.function == 1 - f(lower.variables[0])
    assert lower.limits[0][1:] == (1, t - 1)
    assert is_zero((n * claims["loop"] - claims["closed"]).subs(lower, sympy.Symbol("L")))
    assert is_zero(claims["closed"].subs(t, 1).doit() - (n - 1) * claims["base"])
    following = claims["closed"].subs(t, t + 1).subs(lower.subs(t, t + 1), lower + 1 - f(t))
    assert is_zero(following - claims["closed"] - claims["difference"])
    assert is_zero(claims["difference"] - (n - 1) * claims["ratio"])


def test_sympy_checks_the_way_to_the_limit(claims):
    solution = sympy.Lambda(t, f(t) - claims["solution"])
    assert is_zero(claims["ratio"].replace(f, solution))
    assert is_zero(claims["base"].replace(f, solution))
    (total,) = claims["sum"].atoms(sympy.Sum)
    closed = total - claims["sum"]
    # By induction on the last index, the partial sums are this.
    partial = (n - 1) * (1 - solution(t + 1))
    assert (total.function, total.limits) == (f(t), ((t, 1, n),))
    assert is_zero(partial.subs(t, 0))
    assert is_zero(partial - partial.subs(t, t - 1) - solution(t))
    assert is_zero(partial.subs(t, n) - closed)
    assert is_zero(claims["first"].subs(total, closed))
    assert is_zero(1 - closed / n - Dice(n).probability())
    assert claims["limit"].doit() == 0
    assert sympy.limit(Dice(n).probabilities()[1], n, sympy.oo) == 1 - 1 / sympy.E
    assert claims["limit"].atoms(sympy.Limit).pop().args[0] == Dice(n).probability()


@pytest.mark.parametrize("name", "tif")
def test_the_derivation_avoids_the_users_letter(name):
    loop = next(printed_equations(name))
    assert len(loop.atoms(sympy.Symbol)) == 3
    assert loop.lhs.func.__name__ != name


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Dice(1), "never ends"),
        (lambda: Dice(6.0), "whole number"),
        (lambda: Dice("n + 1"), "single name"),
        (lambda: Dice(6).probability(7), "from 1 to 6"),
        (lambda: Dice(6).probability(0), "from 1 to 6"),
        (lambda: Dice(n).chain(), "needs numbers"),
    ],
)
def test_bad_games_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
