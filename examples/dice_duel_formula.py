from sympy import Symbol, limit, oo

from exactprob import Chain, guess_formula, latex, prove_formula, weighted


def first_wins(n):  # In the dice duel a higher roll wins, a tie is rolled again, and a lower roll stands.
    def step(state):
        if state in ("A", "B"):
            return None
        me, you, last = state
        return weighted(me if i > last else state if i == last else (you, me, i) for i in range(1, n + 1))

    return Chain.from_distribution(weighted(("B", "A", i + 1) for i in range(n)), step).probability("A")


print(guess := guess_formula(first_wins, first=2))
print("Its limit:", limit(guess.formula, Symbol("n", integer=True), oo))
print(proof := prove_formula(first_wins, guess.formula, first=2))
with open("duel.tex", "w", encoding="utf-8") as page:
    page.write(latex(proof, title="The dice duel", standalone=True))
