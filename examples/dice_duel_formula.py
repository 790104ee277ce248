from sympy import Symbol, limit, oo

from exactprob import Chain, guess_formula, latex, weighted


def first_wins(n):  # In the dice duel a higher roll wins, a tie is rolled again, and a lower roll stands.
    def step(state):
        if state in ("A", "B"):
            return None
        me, you, last = state
        return weighted([me] * (n - last) + [state] + [(you, me, roll) for roll in range(1, last)])

    return Chain.from_distribution(weighted(("B", "A", i + 1) for i in range(n)), step).probability("A")


print(guess := guess_formula(first_wins, first=2))
print("Its limit:", limit(guess.formula, Symbol("n", integer=True), oo))
with open("duel.tex", "w", encoding="utf-8") as page:
    page.write(latex(guess, title="The dice duel", standalone=True))
