"""AtCoder ABC298 E: two racers take turns with their dice. The first one's chance, modulo 998244353."""

from fractions import Fraction

from exactprob import Chain


def first_wins(squares, starts, dice):
    def step(state):
        if state in ("first", "second"):
            return None
        mover, places = state
        moves = []
        for roll in range(1, dice[mover] + 1):
            moved = tuple(place + roll * (racer == mover) for racer, place in enumerate(places))
            following = ("first", "second")[mover] if moved[mover] >= squares else (1 - mover, moved)
            moves.append((following, Fraction(1, dice[mover])))
        return moves

    return Chain((0, starts), step).probability("first", mod=998244353)


print(first_wins(4, starts=(2, 3), dice=(3, 2)))
print(first_wins(100, starts=(1, 1), dice=(10, 10)))
