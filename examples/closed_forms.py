"""Formulas in the number of chambers for small games of IPSC 2017's roulette, and where each seat is best."""

from exactprob import Roulette

for players, passes in [(2, 1), (3, 1), (3, 2)]:
    print(f"{players} players, passing {passes}:", Roulette(players, "c", passes).probabilities())

for first, last, seats in Roulette(5, "c", 3).best_seats_by_chambers():
    print(f"5 players, passing 3: seat {seats[0]} is best from {first} chambers to {last or 'infinity'}")
