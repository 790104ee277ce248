"""One roulette in plain Python: its checked parameters, its recurrence over any field, and its sizes.

Layer i holds the chance of the player at position 0, with i others left, for each position j of the gun:

    x[i][j] = hit * x[i-1][j mod i] + miss * x[i][(j + passes) mod (i+1)]

where the first term is 0 at j = 0, because that hit is the player's own. docs/exactness.md proves the bounds.
Predicted seconds are rough, for one core of about 3 GHz. They only ever decide the speed of an answer.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, printable
from exactprob.base.running import Result, Task, map_on_cores, progress
from exactprob.games import NO_FRACTION_ADVICE, check_fraction, count_or_symbol
from exactprob.numbers.fields import Interval
from exactprob.numbers.formulas import Exact, Formula
from exactprob.numbers.parsing import described, is_sympy, read_exact
from exactprob.numbers.rationals import DIGITS_PER_BIT, about, brief, read_integer
from exactprob.numbers.residues import Embedding, PAdic, residue_of

# What the kernels can take: the bits that each kind of bound starts with, and the primes for residues.
DOUBLE_BITS = 53
WIDE_BITS = 127
WORD_PRIME_BOUND = 2**31
DOUBLE_SCALE = 2**62  # of the bounds from doubles

# Loading the kernels takes this long, once. Each game is told how much of that it must make up for.
LOADING_SECONDS = 0.5
_STATES_PER_RUN = 4_000_000
_LONGEST_THREADED_PASS = 20_000_000  # states


class Case(NamedTuple):
    """One line of a contest file."""

    players: int
    chambers: int
    passes: int

    @property
    def rules(self) -> "Rules":
        return Rules(self.players, self.passes, self.chambers)


@dataclass(frozen=True)
class Rules:
    """Exactly one of `chambers` and `given_hits` is set."""

    players: int
    passes: int
    chambers: int | Formula | None = None
    given_hits: tuple[Exact, ...] = ()

    @cached_property
    def hits(self) -> tuple[Exact, ...]:
        """`hits[i - 1]` is the chance of a hit while the holder has i others left."""
        if self.chambers is None:
            return self.given_hits[: self.players - 1]
        return tuple(mpq(others) / self.chambers for others in range(1, self.players))

    @cached_property
    def least_hit(self) -> mpq:
        """The smallest hit chance of a game with no symbol."""
        return min(map(mpq, self.given_hits), default=1) if self.chambers is None else mpq(1, self.chambers)

    @property
    def states(self) -> int:
        """The pairs (others left, gun position) that the recurrence visits."""
        return self.players * (self.players + 1) // 2

    @cached_property
    def is_symbolic(self) -> bool:
        return any(isinstance(value, Formula) for value in (self.chambers, *self.given_hits))

    @cached_property
    def bits(self) -> float:
        """A little over those of the common denominator, whose factor for a layer is under l * b^(l-1)."""
        lengths = [cycle_length(size, self.passes) for size in range(2, self.players + 1)]
        if isinstance(self.chambers, int):
            # A hit chance i/c in lowest terms has the denominator c / gcd(i, c).
            whole, chambers = math.log2(self.chambers), self.chambers
            logs = [whole - math.log2(math.gcd(others, chambers)) for others in range(1, self.players)]
        else:
            logs = list(map(_bits, self.hits))
        return sum((length - 1) * log + math.log2(length) for length, log in zip(lengths, logs, strict=True))

    def check_seat(self, seat: object) -> int:
        number = read_integer(seat, "the seat")
        if not 0 <= number < self.players:
            raise InputError(f"there is no seat {brief(number)}: the seats are 0 to {self.players - 1}")
        return number


def read_rules(players: Any, chambers: Any, passes: Any, hit: Any = None) -> Rules:
    """Check a game. `hit` is a chance, or a function from the number of players left to one."""
    players, passes = _cycle_count(players, "players"), _cycle_count(passes, "passes")
    if (chambers is None) == (hit is None):
        raise InputError("give either the number of chambers or a hit chance")
    if chambers is not None:
        chambers = count_or_symbol(chambers, "the number of chambers")
        if isinstance(chambers, int) and chambers < players:
            raise InputError(
                f"{brief(players)} players need at least {brief(players)} chambers, not {brief(chambers)}"
            )
    if players > limits.MAX_PLAYERS:
        raise LimitError(f"{brief(players)} players are over the limit of {limits.MAX_PLAYERS:,}")
    if chambers is not None:
        return Rules(players, passes, chambers)
    if callable(hit) and not is_sympy(hit):
        hits = tuple(_hit_from(hit, left) for left in range(2, players + 1))
    else:
        hits = (_checked_hit(hit),) * max(1, players - 1)  # a lone player's game keeps its symbol too
    return Rules(players, passes, None, hits)


def read_case(players: Any, chambers: Any, passes: Any) -> Case:
    """Check a game as the contest has them, with a whole number of chambers."""
    rules = None if chambers is None else read_rules(players, chambers, passes)
    if rules is None or not isinstance(rules.chambers, int):
        raise InputError("an audit needs a whole number of chambers")
    return Case(rules.players, rules.chambers, rules.passes)


def _cycle_count(value: Any, name: str) -> int:
    count = count_or_symbol(value, f"the number of {name}")
    if isinstance(count, Formula):
        raise InputError(f"the number of {name} cannot be a symbol, because the gun's cycles depend on it")
    return read_integer(count, f"the number of {name}", least=1)


def _checked_hit(value: Any) -> Exact:
    hit = read_exact(value)
    if not isinstance(hit, Formula) and not 0 < hit <= 1:
        raise InputError(f"the hit chance must be above 0 and at most 1, not {described(hit)}")
    return hit


def _hit_from(function: Any, players_left: int) -> Exact:
    try:
        return _checked_hit(function(players_left))
    except (InputError, LimitError) as error:
        raise type(error)(f"with {players_left} players left, {error}") from None
    except Exception as error:
        cause = printable(f"{type(error).__name__}: {error}")
        raise InputError(f"the hit function failed with {players_left} players left: {cause}") from error


def cycle_length(size: int, passes: int) -> int:
    """The misses that bring the gun back to its holder among `size` players."""
    return size // math.gcd(size, passes)


def seat_chances(rules: Rules, embed: Embedding) -> list[Any]:
    """Every seat's chance in the field that `embed` maps to. Takes O(players^2) field operations."""
    return _by_seat(rules, ((embed(hit), embed(1 - hit)) for hit in rules.hits), embed, _close)


def scaled_chances(rules: Rules) -> list[Exact]:
    """Every seat's chance times `common_denominator`: whole numbers, or polynomials.

    Scaling each layer by its factor of that denominator spares a long gcd in every step.
    """
    layers = zip(rules.hits, _layer_denominators(rules), strict=True)
    return _by_seat(rules, ((hit * factor, 1 - hit) for hit, factor in layers), mpq, _close)


def seat_residues(rules: Rules, prime: int) -> list[int] | None:
    """None if the prime divides a denominator on the way. Bare integers are faster than a field's objects."""
    modulus = prime if prime < 2**64 else mpz(prime)

    def close(layer: list[Any], cycle: list[int], _hit: int, miss: int) -> None:
        value = 0
        for at in reversed(cycle):
            value = (layer[at] + miss * value) % modulus
        value *= int(gmpy2.invert(1 - pow(miss, len(cycle), modulus), modulus))
        for at in reversed(cycle):
            layer[at] = value = (layer[at] + miss * value) % modulus

    try:
        hits = [residue_of(hit, prime) for hit in rules.hits]
        unscaled = _by_seat(rules, ((hit, 1 - hit) for hit in hits), int, close)
    except ZeroDivisionError:
        return None
    scale = math.prod(hits) % prime  # `close` leaves out this factor of each layer
    return [int(chance * scale % prime) for chance in unscaled]


def common_denominator(rules: Rules) -> Exact:
    factors = [mpq(1), *_layer_denominators(rules)]
    while len(factors) > 1:  # in pairs, so that long numbers meet long numbers
        factors = [math.prod(factors[place : place + 2]) for place in range(0, len(factors), 2)]
    return factors[0]


def _layer_denominators(rules: Rules) -> Iterator[Exact]:
    """(b^l - (b-a)^l) / a for each layer's hit chance a/b and cycle length l: what closing it divides by."""
    for size, hit in enumerate(rules.hits, start=2):
        length = cycle_length(size, rules.passes)
        whole = hit.ring.polynomial(hit.denominator) if isinstance(hit, Formula) else mpq(hit.denominator)
        yield (whole**length - (whole - hit * whole) ** length) / (hit * whole)


def _by_seat(rules: Rules, weights: Iterable[Any], embed: Embedding, close: Callable[..., None]) -> list[Any]:
    """`weights` has the hit and miss of each layer, and `close` solves one of its cycles in place."""
    zero, layer = embed(mpq(0)), [embed(mpq(1))]
    with progress("recurrence", rules.states) as advance:
        for size, (hit, miss) in enumerate(weights, start=2):
            layer = [zero, *layer[1:], layer[0]]
            length, step = cycle_length(size, rules.passes), rules.passes % size or size
            for start in range(size // length):
                close(layer, [at % size for at in range(start, start + length * step, step)], hit, miss)
            advance(size)
    return [layer[-seat] for seat in range(rules.players)]


def _close(layer: list[Any], cycle: list[int], hit: Any, miss: Any) -> None:
    """With one division. Each step rises with its arguments, so numbers that round down give lower bounds."""
    gains = [hit * layer[at] for at in cycle]
    if isinstance(miss, PAdic) and miss.order < 0:
        # With the prime in the denominator of `miss`, each step back along a cycle would cancel a digit.
        # Solved for x[j + passes] instead, the same equations multiply by 1 / miss and cancel none.
        miss, cycle = 1 / miss, [cycle[0], *reversed(cycle[1:])]
        gains = [-miss * gain for gain in reversed(gains)]
    lap_gain, lap_miss = gains[-1], miss
    for gain in reversed(gains[:-1]):
        lap_gain, lap_miss = gain + miss * lap_gain, miss * lap_miss
    layer[cycle[0]] = value = lap_gain / (1 - lap_miss)
    for place in range(len(cycle) - 1, 0, -1):
        layer[cycle[place]] = value = gains[place] + miss * value


class SeatBounds(NamedTuple):
    """A seat's chance times `scale` is from its low to its low plus `width`. A width of 0 is exact."""

    lows: Mapping[int, int]
    width: int
    scale: int

    def interval(self, seat: int) -> Interval:
        low = self.lows[seat]
        return Interval(mpq(low, self.scale), mpq(low + self.width, self.scale))

    def contenders(self, seats: Sequence[int]) -> list[int]:
        """Those of the seats that are not proved to be worse than another of them."""
        lows = self.lows
        needed = max(lows[seat] for seat in seats) - self.width
        return [seat for seat in seats if lows[seat] >= needed]


def from_lower_bounds(lows: Sequence[int], scale: int) -> SeatBounds:
    """The chances add up to 1, so no seat can be short of more than all of them are together."""
    return SeatBounds(dict(enumerate(lows)), scale - sum(lows), scale)


def float_bounds(rules: Rules) -> SeatBounds:
    """From Python's floats. Each chance is shrunk by more than the roundings after it can add."""
    chances = seat_chances(rules, lambda value: int(value.numerator) / int(value.denominator) * (1 - 2**-50))
    return from_lower_bounds([int(chance * DOUBLE_SCALE) - 1 for chance in chances], DOUBLE_SCALE)


def precise_bounds(rules: Rules, bits: int) -> SeatBounds:
    """Bounds from floats of any precision that round down."""
    with gmpy2.context(precision=bits, round=gmpy2.RoundDown):
        # Rounding a divisor down is the one step that errs upward, once in each layer.
        scale = mpz(1) << bits
        shrunk = scale - 2 * rules.players
        lows = [mpz(gmpy2.floor(chance * shrunk)) for chance in seat_chances(rules, gmpy2.mpfr)]
    return from_lower_bounds(lows, scale)


def fractions_fit(rules: Rules, count: int) -> bool:
    digits = rules.bits * DIGITS_PER_BIT
    return digits <= limits.MAX_FRACTION_DIGITS and digits * count <= limits.MAX_TOTAL_DIGITS


def check_fractions(rules: Rules, count: int, way_out: str = NO_FRACTION_ADVICE) -> None:
    digits = rules.bits * DIGITS_PER_BIT
    check_fraction(digits, f"{rules.players:,} players", way_out)
    check_total(digits * count, f"the fractions of {count:,} seats", f"ask for one seat, or {way_out}")


def check_total(digits: float, subject: str, way_out: str) -> None:
    if digits > limits.MAX_TOTAL_DIGITS:
        raise LimitError(
            f"{subject} have about {about(digits)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; {way_out}"
        )


def check_bounds(rules: Rules, bits: int) -> None:
    most = min(limits.MAX_BOUND_WORK / rules.states, limits.MAX_TOTAL_DIGITS / DIGITS_PER_BIT / rules.players)
    if bits > most:
        raise LimitError(
            f"proving this answer needs {about(bits)} bits of precision, over the limit of {about(most)} "
            f"for {rules.players:,} players; ask for fewer digits, players or chambers"
        )


def check_formulas(rules: Rules) -> None:
    way_out = "use fewer players, or a number in place of the symbol"
    if rules.players > limits.MAX_SYMBOLIC_PLAYERS:
        raise LimitError(
            f"closed forms for {rules.players:,} players are over the limit of "
            f"{limits.MAX_SYMBOLIC_PLAYERS} players; {way_out}"
        )
    degrees: Counter[str] = Counter()
    for size, hit in enumerate(rules.hits, start=2):
        for name, degree in hit.degrees().items() if isinstance(hit, Formula) else ():
            degrees[name] += degree * (cycle_length(size, rules.passes) - 1)
    terms = math.prod(degree + 1 for degree in degrees.values())
    digits = rules.bits * DIGITS_PER_BIT
    for wording, predicted, limit in (
        ("a degree of {}", max(degrees.values(), default=0), limits.MAX_FORMULA_DEGREE),
        ("{} terms", terms, limits.MAX_FORMULA_TERMS),
        ("coefficients of {} digits", digits, limits.MAX_FORMULA_DIGITS),
        ("{} digits in all", terms * digits * rules.players, limits.MAX_TOTAL_DIGITS),
    ):
        if predicted > limit:
            raise LimitError(
                f"the closed forms may have {wording.format(about(predicted))}, "
                f"over the limit of {about(limit)}; {way_out}"
            )


def _bits(hit: Exact) -> float:
    if not isinstance(hit, Formula):
        return math.log2(int(hit.denominator))
    return math.log2(sum(abs(int(factor)) for factor in (*hit.numerator.coeffs(), *hit.denominator.coeffs())))


def pass_seconds(rules: Rules, bits: int = 0) -> float:
    """For the generic recurrence on numbers of a fixed length."""
    return rules.states * (1e-6 + 1e-11 * math.pow(bits, 1.5))


def exact_seconds(rules: Rules) -> float:
    """For the generic recurrence on fractions."""
    return rules.states * (1.5e-6 + 2e-11 * rules.bits * (8 + math.sqrt(rules.bits / rules.players)))


def multimodular_seconds(rules: Rules, seats: int) -> float:
    limbs = rules.bits / rules.states / 48
    per_prime = 3.5e-10 * (rules.states + rules.players * (20 + limbs)) + 2e-5 + 4e-6 * seats
    return 5e-4 + max(rules.bits / 50, 64) * per_prime


def layer_runs(rules: Rules, label: str) -> Iterator[tuple[int, int]]:
    """The layers of `first` to `end - 1` others, in runs short enough for Ctrl-C and a progress bar."""
    first = 1
    with progress(label, rules.states) as advance:
        while first < rules.players:
            end = min(rules.players, math.isqrt(first**2 + 2 * _STATES_PER_RUN) + 1)
            yield first, end
            advance((end**2 - first**2) // 2)
            first = end


def map_passes(work: Callable[[Task], Result], tasks: Iterable[Task], states: int) -> Iterator[Result]:
    """Run passes of up to that many states on all cores; very long ones where Ctrl-C can reach them."""
    return map(work, tasks) if states > _LONGEST_THREADED_PASS else map_on_cores(work, tasks)


def map_cases(
    work: Callable[[Case, float], Result], cases: Sequence[Case], fractions: bool = False
) -> list[Result]:
    """`work(case, loading)` for each case. Once all together pay for loading the kernels, none has to."""
    games = {case: case.rules for case in cases}
    seconds = sum(map(exact_seconds if fractions else pass_seconds, games.values()))
    loading = 0 if seconds > LOADING_SECONDS else LOADING_SECONDS
    sizes, results = [rules.states for rules in games.values()], {}
    # Only kernels release the GIL, and a long fraction takes all cores by itself.
    each: Any = map if len(games) == 1 or loading or fractions else partial(map_passes, states=max(sizes))
    with progress("cases", sum(sizes)) as advance:
        for case, result in zip(games, each(lambda case: work(case, loading), games), strict=True):
            results[case] = result
            advance(games[case].states)
    return [results[case] for case in cases]
