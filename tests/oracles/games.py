"""Slow, plain answers for both games, sharing no code with the package."""

from fractions import Fraction
from functools import cache
from math import gcd

from tests.oracles.chains import gauss


def literal_roulette(players, passes, hit):
    """Every seat's chance, from who is left and who holds the gun. `hit` takes the players left."""

    @cache
    def chances(alive):
        """For each holder's place in `alive`, each seat's chance."""
        size = len(alive)
        if size == 1:
            return [[int(seat == alive[0]) for seat in range(players)]]
        after_hit = [chances(alive[:at] + alive[at + 1 :])[at % (size - 1)] for at in range(size)]
        rows = []
        for holder in range(size):
            # Follow the misses until the gun is back, which starts the same game again.
            total, weight, at = [0] * players, 1, holder
            while True:
                total = [
                    so_far + weight * hit(size) * chance
                    for so_far, chance in zip(total, after_hit[at], strict=True)
                ]
                weight, at = weight * (1 - hit(size)), (at + passes) % size
                if at == holder:
                    break
            rows.append([part / (1 - weight) for part in total])
        return rows

    return chances(tuple(range(players)))[0]


def roulette_layers(players, passes, hit, number=Fraction):
    """The seats' chances for 2, 3... players, by the recurrence as the write-up orders it."""
    layer = [number(1)]
    for others in range(1, players):
        size, h = others + 1, hit(others + 1)
        q, gains = 1 - h, [0 * h] + [h * layer[j % others] for j in range(1, size)]
        layer = [None] * size
        for start in range(gcd(size, passes)):
            cycle = [(start + m * passes) % size for m in range(size // gcd(size, passes))]
            total, power = number(0), number(1)
            for position in cycle:
                total, power = total + gains[position] * power, power * q
            layer[start] = total / (1 - power)
            for position in reversed(cycle[1:]):
                layer[position] = gains[position] + q * layer[(position + passes) % size]
        yield [layer[-seat] for seat in range(size)]


def roulette(players, chambers, passes, number=Fraction):
    layers = roulette_layers(players, passes, lambda left: number(left - 1) / chambers, number)
    return [[number(1)], *layers][-1]


def best_seats(chances):
    return tuple(seat for seat, chance in enumerate(chances) if chance == max(chances))


def residue(value, prime):
    below = int(value.denominator) % prime
    return int(value.numerator) * pow(below, -1, prime) % prime if below else None


def movers(sides):
    """The chance of the player who must beat 1, 2, and so on, by the quadratic recurrence."""
    found = []
    for roll in range(1, sides + 1):
        found.append((sides - roll + sum(1 - chance for chance in found)) / Fraction(sides - 1))
    return found


def literal_movers(sides):
    """The same with the re-roll left in the equations."""
    faces = range(1, sides + 1)
    matrix = [[sides - 1 if i == t else int(i < t) for i in faces] for t in faces]
    return gauss(matrix, [sides - t + t - 1 for t in faces])
