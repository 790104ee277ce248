"""A handout of five problems compiles, fits its pages and holds the known answers."""

import re
import runpy
from fractions import Fraction

from exactprob import Chain, Game, Max, Roulette, explain, latex, read_chain, report


def reroll(state):
    rolls_left, face = state
    if rolls_left:
        return Max({"stop": {(0, face): 1}, "roll": {(rolls_left - 1, new): "1/3" for new in (1, 2, 3)}})
    return None


def mossel(state):
    return {"rolling": "2/6", "six": "1/6", "odd": "3/6"} if state == "rolling" else None


def five_problems(root):
    craps = read_chain(root / "examples" / "craps.csv")
    tennis = read_chain(root / "examples" / "tennis.csv")
    return [
        explain(Roulette(2, hit="1/6"), seat=0, diagram=True, title="1. A duel with a six-shooter"),
        report(tennis, "server", diagram=True, title="2. A game of tennis"),
        explain(
            Chain("rolling", mossel).given("six"), ask="steps", title="3. Until a 6, if all rolls are even"
        ),
        explain(craps, payoff={"win": 1, "lose": -1}, title="4. A $1 bet on craps: 100% fair?"),
        explain(Game((2, 0), reroll).solve(payoff=lambda end: end[1]), diagram=True, title="5. Roll & stop"),
    ]


def test_five_problems(root, compiled):
    document = latex(five_problems(root), standalone=True, title="Week 3: games & chance")
    pages = compiled(document)
    assert re.findall(r"^\f?(\d)\. \w", pages, re.MULTILINE) == list("12345")
    assert "A $1 bet on craps: 100% fair?" in pages
    assert document.count(r"\begin{tikzpicture}") == 3
    # The last is by hand: a first roll of 1 is taken again for 2 on average, so the mean is (2 + 2 + 3)/3.
    answers = (r"\frac{5}{11}", r"\frac{3}{2}", r"-\frac{7}{495}", r"\frac{7}{3}")
    problems = re.split(r"\\Large\\bfseries", document)[1:]
    assert all(answer in problems[place] for answer, place in zip(answers, (0, 2, 3, 4), strict=True))


def test_the_problem_setters_editorial(root, compiled, capsys):
    names = runpy.run_path(str(root / "examples" / "problem_setter.py"))
    pages = compiled(capsys.readouterr().out)
    assert "Thick arrows are the best choices" in pages.replace("\n", " ")
    # Forcing a door costs n(n + 2)/(n + 1) on average, just under the locksmith. Doubles cannot see that.
    n = names["hard"]
    assert names["solved"](n).best_choices() == ("force",)
    locksmith = float(n + 1)
    assert n + 1 / (n + 2) * locksmith >= locksmith
    assert names["solved"](n).value() == Fraction(2 * n * (n + 2), n + 1)
