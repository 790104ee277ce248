"""Two games with no last state, as a first course tells them."""

from exactprob import Chain, report, weighted


def stagger(steps_from_edge):
    """A drunkard steps away from a cliff with chance 2/3, and towards it with chance 1/3."""
    if steps_from_edge > 0:
        return {steps_from_edge + 1: "2/3", steps_from_edge - 1: "1/3"}
    return None


def divide(alive):
    """An amoeba dies, stays, or splits in two or three, all with the same chance."""
    if alive:
        return weighted(alive - 1 + young for young in range(4))
    return None


print(report(Chain(1, stagger), 0, title="Does he fall?"))
print()
print(report(Chain(1, divide), 0, title="Do the amoebas die out?"))
