"""Every question through `solve` and `report`, in each form of a number."""

import json
from fractions import Fraction

import pytest
import sympy

from exactprob import Chain, InputError, explain, report, simulate
from exactprob.questions.catalog import QUESTIONS

CRAPS = "solve examples/craps.csv"
PRIME = 998244353

WEATHER = "from,to,probability,reward\ndry,dry,9/10,0\ndry,wet,1/10,0\nwet,wet,7/10,1\nwet,dry,3/10,1\n"
TWO_HEADS = "none,none,1/2\nnone,one,1/2\none,none,1/2\none,two,1/2\n"
# Mossel's die: roll until a 6, given that every roll is even.
MOSSEL = "roll,roll,2/6\nroll,six,1/6\nroll,odd,3/6\n"
TRAP = "from,to,probability,reward\ns,w,2/3,1\ns,a,1/3,1\na,b,1,1\nb,a,1,1\n"

# The game, the question, and its JSON with each value as a fraction.
KNOWN = [
    (WEATHER, "--after 2", {"after": {"dry": "21/25", "wet": "4/25"}}),
    (WEATHER, "--after 2 --target wet", {"after": {"wet": "4/25"}}),
    (WEATHER, "--ask return --target dry", {"return": "4/3"}),
    (WEATHER, "--ask reward --within 3", {"reward": "13/50"}),  # wet days: 0 + 1/10 + 4/25
    (WEATHER, "--discount 0.5", {"reward": "1/7"}),  # the sum of (1 - (3/5)^t) / 4 / 2^t
    ("from,to,probability,reward\ns,t,1,3\nt,t,1,1\n", "--discount 9/10", {"reward": "12"}),
    (TWO_HEADS, "--ask steps --ask variance", {"steps": "6", "variance": "22"}),
    (TWO_HEADS, "--ask steps --ask after --after 0 --target two", {"steps": "6", "after": {"two": "0"}}),
    (TWO_HEADS, "--ask lengths --within 5", {"lengths": ["0", "0", "1/4", "1/8", "1/8", "3/32"]}),
    (TWO_HEADS, "--quantile 1/2", {"quantile": "4"}),  # met exactly
    (TWO_HEADS, "--quantile 51%", {"quantile": "5"}),
    (TWO_HEADS, "--ask visits", {"visits": {"none": "4", "one": "2"}}),
    (
        TWO_HEADS,
        "--ask steps --every-start",
        {"starts": {"none": {"steps": "6"}, "one": {"steps": "4"}, "two": {"steps": "0"}}},
    ),
    (MOSSEL, "--given six --ask steps", {"steps": "3/2"}),
    (MOSSEL, "--given six --ask lengths --within 2", {"lengths": ["0", "2/3", "2/9"]}),
    (
        MOSSEL,
        "--given six --ask steps --every-start",
        {"starts": {"roll": {"steps": "3/2"}, "six": {"steps": "0"}}},
    ),
    (MOSSEL, "--payoff six=10 --payoff odd=-1", {"payoff": "7/4"}),
    (MOSSEL, "--ask likeliest", {"likeliest": {"odd": "3/4"}}),
    ("s,a=b,1/3\ns,c,2/3\n", "--payoff a=b=6", {"payoff": "2"}),
    ("s,s,1\n", "--ask steps --every-start", {"starts": {"s": {"steps": "0"}}}),
]


def spelled(expected, forms):
    if isinstance(expected, dict):
        return {key: spelled(part, forms) for key, part in expected.items()}
    if isinstance(expected, list):
        return [spelled(part, forms) for part in expected]
    exact = Fraction(expected)
    residue = exact.numerator * pow(exact.denominator, -1, PRIME) % PRIME
    value = {"exact": expected, "decimal": f"{float(exact):.10f}", "residue": str(residue)}
    return {form: value[form] for form in forms.split()}


def words(text):
    return " ".join(str(text).split())


def ruin(chance="1/3"):
    return Chain(2, lambda purse: {purse + 1: chance, purse - 1: f"1 - {chance}"} if 0 < purse < 4 else None)


@pytest.mark.parametrize(
    ("flags", "forms"),
    [
        (f"--mod {PRIME}", "exact decimal residue"),
        ("--no-fraction", "decimal"),
        (f"--no-fraction --mod {PRIME}", "residue"),
        (f"--no-fraction --mod {PRIME} --digits 10", "decimal residue"),
    ],
)
@pytest.mark.parametrize(("game", "question", "expected"), KNOWN, ids=[case[1] for case in KNOWN])
def test_known_values(run, game, question, expected, flags, forms):
    status, out, err = run(f"solve {question} {flags} --format json", game)
    modulus = {"modulus": str(PRIME)} if "residue" in forms else {}
    assert (status, err) == (0, "")
    assert json.loads(out) == {"format_version": 1, **spelled(expected, forms), **modulus}


def test_one_bet_of_craps(run):
    assert "9858/3355" in run(f"{CRAPS} --given win --ask steps").out
    assert "-7/495" in run(f"{CRAPS} --payoff win=1 --payoff lose=-1").out


def test_a_generating_function_needs_no_remark_on_its_own_symbol(run):
    found, z = json.loads(run("solve --ask generating --format json", TWO_HEADS).out), sympy.Symbol("z")
    assert list(found) == ["format_version", "generating"]
    assert sympy.cancel(sympy.sympify(found["generating"]["exact"]) - z**2 / (4 - 2 * z - z**2)) == 0


def test_formulas(run):
    found = json.loads(run("solve --after 2 --format json", "a,a,p\na,b,1-p\n").out)
    p = sympy.Symbol("p")
    assert [sympy.expand(value["exact"]) for value in found["after"].values()] == [p**2, 1 - p**2]
    assert "holds" in found


def test_huge_numbers_of_steps_need_no_fraction(run):
    found = json.loads(
        run(f"solve --after 10^18 --no-fraction --mod {PRIME} --digits 3 --format json", WEATHER).out
    )
    # Wet after k steps has the chance (1 - (3/5)^k) / 4.
    wet = (1 - pow(3 * pow(5, -1, PRIME), 10**18, PRIME)) * pow(4, -1, PRIME) % PRIME
    assert found["after"]["wet"] == {"decimal": "0.250", "residue": str(wet)}


def test_a_missing_residue_is_null_with_a_warning(run):
    _, out, err = run("solve --ask lengths --within 1 --no-fraction --mod 3 --format json", MOSSEL)
    assert json.loads(out)["lengths"] == [{"residue": "0"}, {"residue": None}]
    assert (
        err == 'warning: the answer "lengths" for 1 has no residue modulo 3, which divides its denominator\n'
    )


def test_a_reward_on_an_ending_is_refused_in_one_line(run, tmp_path):
    path = tmp_path / "game.drn"
    states = "state 0 [0] init\naction 0\n1 : 1\nstate 1 [5]\naction 0\n1 : 1\n"
    path.write_text(f"@type: DTMC\n@parameters\n\n@reward_models\nprize\n@nr_states\n2\n@model\n{states}")
    status, _, err = run(f"solve {path} --ask reward")
    assert (status, err.count("\n")) == (2, 1)
    assert "--payoff" in err
    assert json.loads(run(f"solve {path} --payoff 1=5 --format json").out)["payoff"]["exact"] == "5"


@pytest.mark.parametrize(
    ("game", "question", "cause", "condition"),
    [
        (MOSSEL, "--target six --ask steps", "the target is missed with chance 3/4.", "six"),
        (MOSSEL, "--target six --ask variance --no-fraction", "a chance of about 0.7500000000.", "six"),
        (MOSSEL, "--target six --quantile 1/2", "the target is missed with chance 3/4.", "six"),
        (MOSSEL, "--target six --ask steps --every-start", "From roll the answer is infinite", "six"),
        (MOSSEL, "--target six --ask steps --start odd", "the target is never reached.", None),
        (MOSSEL, "--ask return --target roll", "the game never returns with chance 2/3.", None),
        (MOSSEL, "--quantile 1", "the game can last longer than any number of steps.", None),
        (TRAP, "", "the game goes on forever with chance 1/3.", "w"),
        (TRAP, "--ask visits", "the game goes on forever with chance 1/3.", "w"),
        (TRAP, "--ask reward", "the game goes on forever with chance 1/3.", "w"),
        (WEATHER, "--ask steps", "the game never ends.", None),
        ("s,w,p\ns,l,1-p\n", "--target l --ask steps", "the target is missed with chance p.", "l"),
        (
            "s,w,1-1e-20\ns,l,1e-20\n",
            "--target w --ask steps --no-fraction",
            "the target may be missed.",
            "w",
        ),
    ],
)
def test_an_infinity_has_its_cause_and_advice_that_works(run, game, question, cause, condition):
    printed = words(run(f"solve {question}", game).out)
    assert cause in printed
    assert ("--given" in printed) == (condition is not None)
    if condition:
        status, out, _ = run(f"solve {question} --given {condition}", game)
        assert (status, "inf" in out) == (0, False)


def test_craps_misses_a_win(run):
    assert "missed with chance 251/495" in words(run(f"{CRAPS} --target win --ask steps").out)


def test_reports_take_the_options_of_solve():
    # A pair of rounds ends the game with 1/9 at 4 and 4/9 at 0, and else leads back to 2.
    assert "even 1 = 1.00 odd 0" in words(
        report(ruin(), after=2, by=lambda s: ["even", "odd"][s % 2], digits=2)
    )
    assert "Given that the game reaches 4" in words(report(ruin(), ask="steps", given=4))
    assert "expected payoff 6/5" in words(report(ruin(), payoff={4: 10, 0: -1}))
    assert "quantile of the length 6" in words(report(ruin(), quantile="9/10"))
    assert "3 7/15" in words(report(ruin(), 4, every_start=True))
    assert "5*s^2/((3 - 2*s)*(2*s + 3))" in words(report(ruin(), symbol="s"))
    with pytest.raises(InputError, match="every_start"):
        report(ruin(), starts=True)


def test_several_questions_share_a_page(run):
    page = words(explain(ruin(), ask=["steps", "variance", "after", "endings"], after=2))
    assert page.count("Chain of 5 states") == 1
    assert (
        "mean length 18/5 = 3.6000000000 variance of the length 144/25 = 5.7600000000 After 2 steps" in page
    )
    assert "For the whole game ending" in page
    assert page.count("Derivation: ") == 4
    assert set(simulate(ruin(), 10, ask=["steps", "variance"]).estimates) == {"steps", "variance"}
    with pytest.raises(InputError, match="after does not go with the question steps or variance"):
        report(ruin(), ask=["steps", "variance"], after=2)
    assert "checks a single number" in run(f"{CRAPS} --ask steps --ask variance --expect 3").err
    assert "give --ask once" in run("solve examples/stakes.csv --max --ask steps --ask reward").err


def test_a_game_that_surely_ends_has_no_row_for_never(run):
    assert "never" not in run(CRAPS).out
    assert "never ends 1/3" in words(run("solve --ask endings", TRAP).out)


def test_simulations_take_them_too(run):
    mean, low, high = simulate(ruin(), 4000, seed=1, ask="steps", given=4).estimates["steps"]
    assert low < 18 / 5 < high < mean + 0.2
    played = json.loads(
        run("solve --ask lengths --within 2 --simulate 4000 --seed 1 --format json", TWO_HEADS).out
    )
    assert [float(each["mean"]) for each in played["simulation"]["lengths"]] == pytest.approx(
        [0, 0, 0.25], abs=0.03
    )


NEEDED = {
    "probability": {"target": 4},
    "return": {"target": 2},
    "reward": {"reward": 1},
    "average": {"reward": 1},
    "after": {"after": 3},
    "lengths": {"within": 3},
    "quantile": {"quantile": "1/2"},
    "payoff": {"payoff": {4: 2}},
    "score": {"reward": 1, "up_to": 4},
}


@pytest.mark.parametrize("narrowing", [{}, {"given": 4}, {"every_start": True}])
@pytest.mark.parametrize("ask", QUESTIONS)
def test_every_question_is_explained_in_text_and_in_a_notebook(ask, narrowing):
    page = explain(ruin(), ask=ask, **NEEDED.get(ask, {}), **narrowing)
    answers, _, derivation = str(page).partition("\nDerivation\n")
    assert answers.strip() == str(report(ruin(), ask=ask, **NEEDED.get(ask, {}), **narrowing))
    assert next(iter(QUESTIONS[ask].labels.values()))[-1] in answers
    assert derivation.strip()
    assert page._repr_latex_().startswith("$$")


def test_the_derivation_under_a_condition(run):
    printed = run("solve --given six --ask steps --explain", MOSSEL).out
    # h = 1/6 + h/3, and t = h + t/3.
    assert "h[roll] = (1/6)/(1 - 1/3) = 1/4" in printed
    assert "t[roll] = (1/4)/(1 - 1/3) = 3/8" in printed
    assert "t[roll]/h[roll] = (3/8)/(1/4) = 3/2" in printed


def test_the_derivation_of_a_payoff(run):
    printed = run("solve --payoff six=10 --payoff odd=-1 --explain", MOSSEL).out
    for equation in ("y[six] = 10", "y[odd] = -1", "y[roll] = (7/6)/(1 - 1/3) = 7/4"):
        assert equation in printed
