"""Pig for two: roll a die until you hold and bank the total, or roll a 1 and lose it."""

from exactprob import Game, Max, Min


def pig(goal):
    def step(state):
        if state in ("first", "second"):
            return None
        mover, mine, theirs, total = state
        other = "second" if mover == "first" else "first"
        roll = [((other, theirs, mine, 0), "1/6")]
        for new in range(total + 2, total + 7):
            roll.append((mover if mine + new >= goal else (mover, mine, theirs, new), "1/6"))
        hold = {"hold": {(other, theirs, mine + total, 0): 1}} if total else {}
        return (Max if mover == "first" else Min)({"roll": roll, **hold})

    return Game(("first", 0, 0, 0), step).solve("first")


print("to 10, the first player wins with", pig(10).value())
play = pig(50)
print("to 50, with", play.value(digits=20))
print("with 20 points in hand at 0 to 0:", *play.best_choices(("first", 0, 0, 20)))
