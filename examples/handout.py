"""Six problems to hand out, as a question sheet and a sheet of worked answers.

python examples/handout.py && pdflatex questions.tex && pdflatex answers.tex
"""

from fractions import Fraction
from pathlib import Path

from exactprob import Chain, Game, Max, explain, guess_formula, latex, report, weighted

TURNS = {"Ann": {"Ben wins": "1/6", "Ben": "5/6"}, "Ben": {"Ann wins": "1/6", "Ann": "5/6"}}
WEATHER = {"dry": {"dry": "9/10", "wet": "1/10"}, "wet": {"dry": "3/10", "wet": "7/10"}}


def ruin(purse):
    return {purse + 1: "1/3", purse - 1: "2/3"} if 0 < purse < 4 else None


def bets(purse):
    stakes = range(1, min(purse, 5 - purse) + 1)
    moves = {f"bet {stake}": {purse + stake: "2/5", purse - stake: "3/5"} for stake in stakes}
    return Max(moves) if moves else None


def four_dice(rolls):
    return weighted(tuple(sorted((*rolls, face))) for face in range(1, 7)) if len(rolls) < 4 else None


def boxes_to_buy(n):
    return Chain(
        0, lambda own: {own: Fraction(own, n), own + 1: Fraction(n - own, n)} if own < n else None
    ).expected_steps()


problems = [
    explain(
        Chain("Ann", TURNS.get),
        target="Ann wins",
        digits=4,
        diagram=True,
        title="1. The water pistol",
        statement="Ann and Ben take turns to point a water pistol at themselves, and Ann starts. "
        "It fires with chance 1/6 each time, and whoever gets wet loses. What is Ann's chance of winning?",
    ),
    report(
        Chain("dry", WEATHER.get),
        ask=["after", "stationary"],
        after=2,
        digits=4,
        diagram=True,
        title="2. The weather",
        statement="Today is dry, and the weather changes from day to day as in the diagram.\n\n"
        "What are the chances for the day after tomorrow? What share of the days is wet in the long run?",
    ),
    explain(
        Chain(2, ruin),
        target=4,
        digits=4,
        diagram=True,
        title="3. Gambler's ruin",
        statement="You have $2, and bet $1 at a time until you have $4 or nothing. "
        "You win each bet with chance 1/3. What is your chance of reaching $4?",
    ),
    explain(
        Game(2, bets).solve(5),
        digits=4,
        diagram=True,
        title="4. Bold or timid?",
        statement="You have $2 and need $5. You may stake any whole number of dollars that you have, up to "
        "what you lack, and win as much with chance 2/5. How should you bet, and what is your chance?",
    ),
    report(
        Chain((), four_dice).score(payoff=lambda rolls: sum(rolls[1:])),
        digits=4,
        title="5. The best three of four",
        statement="Roll four dice and add up the highest three. "
        "Find the mean and the variance of the total, and the chance of at least 15.",
    ),
    report(
        guess_formula(boxes_to_buy),
        title="6. Collect them all",
        statement="Each box of cereal holds one of n toys, all equally likely. How many boxes must you buy "
        "on average to own them all? Work out the first few cases, guess a formula, and then prove it.",
    ),
]

for name, answers in (("questions", False), ("answers", True)):
    sheet = latex(problems, standalone=True, title=f"Games of chance: {name}", answers=answers)
    Path(f"{name}.tex").write_text(sheet)
    print(f"Wrote {name}.tex")
