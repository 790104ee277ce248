"""Solve the sample of IPSC 2017's practice problem R, as `exactprob contest` does, and show the fractions."""

from pathlib import Path

from exactprob import Roulette

_, *numbers = map(int, Path(__file__).with_name("contest.txt").read_text().split())
for first in range(0, len(numbers), 3):
    game = Roulette(*numbers[first : first + 3])
    seat = game.best_seats()[0]
    print(seat, game.probability(seat, mod=10**9 + 9), "from", game.probability(seat))
