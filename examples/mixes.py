"""Two players who move at once, and a taxi driver who cares only for the long run."""

from exactprob import Game, Max, Simultaneous, weighted

# Odds and evens. Max wins the sum of the fingers shown if it is odd, and loses it if it is even.
hands = Simultaneous({(mine, theirs): {mine + theirs: 1} for mine in (1, 2) for theirs in (1, 2)})
play = Game("show", {"show": hands}.get).solve(payoff=lambda total: total if total % 2 else -total)
print("odds and evens is worth", play.value(), "and Max shows one finger with", play.mix()[0][1])

# Howard's taxicab. For each town and choice, the weights of the next towns A, B and C, and their fares.
TAXI = {
    "A": {
        "cruise": [(2, 1, 1), (10, 4, 8)],
        "stand": [(1, 12, 3), (8, 2, 4)],
        "wait": [(2, 1, 5), (4, 6, 4)],
    },
    "B": {"cruise": [(1, 0, 1), (14, 0, 18)], "stand": [(1, 14, 1), (8, 16, 8)]},
    "C": {
        "cruise": [(1, 1, 2), (10, 2, 8)],
        "stand": [(1, 6, 1), (6, 4, 2)],
        "wait": [(12, 1, 3), (4, 0, 8)],
    },
}


def step(town):
    return Max({name: weighted(dict(zip("ABC", row[0], strict=True))) for name, row in TAXI[town].items()})


taxi = Game("A", step).solve(reward=lambda town, name, to: TAXI[town][name][1]["ABC".index(to)], average=True)
print("the best mean fare is", taxi.value(), "by", taxi.strategy())
