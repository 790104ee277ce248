"""The length of The Chase (Project Euler, problem 227), played on a ring of 100 squares.

Two tokens start opposite. Each turn, both move left or right with chance 1/6 apiece, until they meet.
"""

from fractions import Fraction

from exactprob import Chain, decimal

SQUARES = 100
MOVES = {-1: Fraction(1, 6), 0: Fraction(2, 3), 1: Fraction(1, 6)}


def step(distance):
    if distance == 0:
        return None
    return [((distance + a - b) % SQUARES, MOVES[a] * MOVES[b]) for a in MOVES for b in MOVES]


chase = Chain(SQUARES // 2, step)
print("mean turns:", chase.expected_steps(), "which rounds to", decimal(chase.expected_steps(), 6))
print("variance, rounded:", decimal(chase.variance_of_steps(), 2))
print("over within 1,000 turns, rounded:", decimal(chase.probability(0, within=1000), 4))
