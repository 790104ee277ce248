"""Playing both games at random by their literal rules, which share nothing with the solvers."""

from collections import Counter

from gmpy2 import mpq

from exactprob.games.dice import Chance
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette.rules import Rules
from exactprob.questions.estimates import Simulation, Trial

_ROLLS_EACH = 4  # no die needs more on average


def play_roulette(rules: Rules, trial: Trial) -> Simulation:
    """Estimates by seat."""
    require_numbers(rules.is_symbolic, "a simulation")
    trial.check_steps(1 + sum(hit.denominator // hit.numerator for hit in rules.hits))
    hits, draw = [float(mpq(hit)) for hit in rules.hits], trial.random.random
    wins: Counter[int] = Counter()
    for _ in trial.rounds():
        alive, holder = list(range(rules.players)), 0
        for hit in reversed(hits):
            while draw() >= hit:
                holder = (holder + rules.passes) % len(alive)
            del alive[holder]
            holder %= len(alive)
        wins[alive[0]] += 1
    return trial.result({seat: trial.share(wins[seat]) for seat in range(rules.players)})


def play_dice(chance: Chance, trial: Trial) -> Simulation:
    """Estimates for the mover if the chance is the mover's, and else for both players."""
    require_numbers(chance.is_symbolic, "a simulation")
    trial.check_steps(_ROLLS_EACH)
    roll, mover_wins = trial.random.randint, 0
    for _ in trial.rounds():
        last, movers_turn = chance.to_beat or roll(1, chance.sides), True
        while (face := roll(1, chance.sides)) <= last:
            if face < last:
                last, movers_turn = face, not movers_turn
        mover_wins += movers_turn
    if chance.player == "mover":
        return trial.result({"mover": trial.share(mover_wins)})
    return trial.result({"first": trial.share(trial.games - mover_wins), "second": trial.share(mover_wins)})
