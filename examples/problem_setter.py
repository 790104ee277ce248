"""A problem setter's job: the rules, a sample's answer, a test that floats fail, and the editorial.

Two locked doors are in your way. A locksmith opens one for n + 1 coins. Forcing it costs n coins a try,
and fails with the chance 1/(n + 2). What is the least expected cost?

python examples/problem_setter.py > editorial.tex && pdflatex editorial.tex
"""

from fractions import Fraction

from exactprob import Game, Min, audit, explain, latex, report

PRIME = 998244353


def solved(n):
    fails, prices = Fraction(1, n + 2), {"locksmith": n + 1, "force": n}

    def step(doors):
        if doors:
            return Min({"locksmith": {doors - 1: 1}, "force": {doors - 1: 1 - fails, doors: fails}})
        return None

    return Game(2, step).solve(0, reward=lambda doors, choice, left: prices[choice])


sample = solved(3)
print(f"% Sample n = 3: {sample.value(mod=PRIME)}, from {sample.value()}")

hard = next(n for n in (10**power for power in range(1, 10)) if audit(solved(n)).verdict == "wrong")
print(f"% Floats choose wrongly for n = {hard}, whose answer is {solved(hard).value(mod=PRIME)}")

editorial = [
    explain(sample, mod=PRIME, diagram=True, title="The sample"),
    report(solved(hard), mod=PRIME, title=f"The test with n = {hard}"),
    audit(solved(hard)),
]
print(latex(editorial, standalone=True, title="Two doors: editorial"))
