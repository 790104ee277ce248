"""Turn over 26 red and 26 black cards. Red pays 1, black costs 1, and you may stop at any time."""

from fractions import Fraction

from exactprob import Game, Max


def step(deck):
    if deck in ("stopped", (0, 0)):
        return None
    red, black = deck
    draw = {(red - 1, black): Fraction(red, red + black), (red, black - 1): Fraction(black, red + black)}
    return Max({"draw": draw, "stop": {"stopped": 1}})


def winnings(deck, choice, left):
    return 0 if choice == "stop" else 1 if left[0] < deck[0] else -1


play = Game((26, 26), step).solve(reward=winnings)
print("the game is worth", play.value(), "or", play.value(digits=6))
print("after 6 red cards in a row:", *play.best_choices((20, 26)))
print("cards drawn:", play.chain().expected_reward(lambda deck, left: int(left != "stopped"), digits=3))
