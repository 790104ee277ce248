"""`solve --expect` decides exactly, with or without the fraction."""

import json
import random
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob.linear.domains import Fractions
from exactprob.reports.checks import compare_within

WIN = "solve examples/craps.csv --target win"
QUARTER = "s,w,1/4\ns,l,3/4\n"


@pytest.mark.parametrize("form", ["", "--no-fraction", "--no-fraction --mod 7"])
@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("--target w --expect 0.25 --tolerance 0", 0),
        ("--target w --expect 0.250000001", 0),  # on the boundary
        (f"--target w --expect 0.250000001{'0' * 400}1", 1),
        ("--target w --expect 0.26 --tolerance 1e-2", 0),
        ("--target w --expect 0.26", 1),
        ("--target w --expect nan", 1),
        ("--payoff w=-4000 --expect -1000.000001", 0),  # by the relative error
        ("--payoff w=-4000 --expect -1000.0000011", 1),
        ("--target w --ask steps --expect inf", 0),
        ("--target w --ask steps --expect 1e300", 1),
        ("--quantile 1/2 --expect 1", 0),
    ],
    ids=lambda value: str(value)[:50],
)
def test_the_verdict_is_the_exit_code(run, question, status, form):
    outcome = run(f"solve {question} {form}", QUARTER)
    assert (outcome.status, outcome.err) == (status, "")
    assert ("Not accepted" if status else "Accepted") in outcome.out


def test_json_has_the_true_errors(run):
    error = Fraction(244, 495) - Fraction("0.4929")
    check = json.loads(run(f"{WIN} --expect 0.4929 --format json").out)["check"]
    assert check.pop("accepted") is False
    assert check == {
        "absolute_error": {"exact": str(error), "decimal": "2.929e-05"},
        "relative_error": {"exact": str(error / Fraction(244, 495)), "decimal": "5.943e-05"},
    }


def test_bounds_are_never_shown_as_exact(run):
    check = json.loads(run(f"{WIN} --expect 0.4929 --format json --no-fraction").out)["check"]
    assert check["absolute_error"] == {"decimal": "2.929e-05"}


def test_a_large_game_is_checked_without_its_fraction(run, monkeypatch):
    monkeypatch.setattr(Fractions, "__init__", lambda *_: pytest.fail("a fraction was built"))
    line = "".join(f"{state},{state + 1},999/1000\n{state},out,1/1000\n" for state in range(2000))
    assert run(f"solve --target 2000 --no-fraction --expect {0.999**2000}", line).status == 0


def test_bounds_give_only_the_verdict_of_all_that_lies_between_them():
    draw, verdicts = random.Random(5), set()
    for _ in range(3000):
        middle, tolerance = (Fraction(draw.randint(low, 4), 2) for low in (-4, 0))
        low, high = (middle + Fraction(sign * draw.randint(0, 3), 10**9) for sign in (-1, 1))
        edge = draw.choice([-1, 1]) * tolerance * max(1, abs(middle))
        answer = middle + edge + Fraction(draw.randint(-9, 9), 10**9)
        check = compare_within(*map(mpq, (answer, low, high, tolerance)))
        verdicts.add(check and check.accepted)
        for exact in (low + (high - low) * part / 12 for part in range(13)) if check else ():
            assert check.accepted == (abs(answer - exact) <= tolerance * max(1, abs(exact)))
    assert verdicts == {None, True, False}
