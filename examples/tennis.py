"""A tennis game whose server wins each point with chance p (Mathematics Stack Exchange, question 1126327)."""

import sympy

from exactprob import Chain

p = sympy.Symbol("p")


def step(score):
    server, receiver = score
    if max(score) >= 4 and abs(server - receiver) >= 2:
        return None
    # Both sides give back a point at 4 all, so deuce is one state and the game is finite.
    won, lost = (
        (3, 3) if each == (4, 4) else each for each in [(server + 1, receiver), (server, receiver + 1)]
    )
    return {won: p, lost: 1 - p}


holds = Chain((0, 0), step).probability(lambda score: score[0] >= max(4, score[1] + 2))
print(holds)
print("at p = 3/5:", holds.subs(p, sympy.Rational(3, 5)))
