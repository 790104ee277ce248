"""Audit value iteration in floats on Gymnasium's slippery FrozenLake, as a toolbox would solve it."""

from fractions import Fraction

import numpy as np

from exactprob import Game, audit

LAKE, WAYS = "SFFFFHFHFFFHHFFG", {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}
thirds, rewards, values = np.zeros((4, 16, 16), int), np.tile(np.eye(16)[15], (4, 16, 1)), np.zeros(16)
for state, choice, slip in np.ndindex(16, 4, 3):
    row, column = np.clip(np.add(divmod(state, 4), [*WAYS.values()][(choice + slip - 1) % 4]), 0, 3)
    thirds[choice, state, 4 * row + column] += LAKE[state] in "SF"

for _ in range(2000):
    worths = (thirds / 3 * (rewards + 0.99 * values)).sum(axis=2)
    values = worths.max(axis=0)

play = Game.from_matrix(thirds * Fraction(1, 3), rewards, choices=list(WAYS)).solve(discount=0.99)
found = audit(play, floats=values)
print("the start is worth", play.value(digits=12), "and the verdict is", found.verdict)
for state in found.ties:
    print("at", state, "argmax says", [*WAYS][worths[:, state].argmax()], "of", *play.best_choices(state))
