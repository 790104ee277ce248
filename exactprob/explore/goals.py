"""What a walk works out, and in which numbers."""

import math
import random
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from gmpy2 import mpq

from exactprob.explore.assembly import Code, Value
from exactprob.explore.compiled import Program
from exactprob.explore.explorer import argument_count
from exactprob.explore.surroundings import Surroundings
from exactprob.numbers.parsing import is_function, read_exact
from exactprob.rules import ir
from exactprob.rules.ir import Amount, Case, DeclinedError, Shape, Term
from exactprob.rules.reader import Reader

Words = Sequence[Value]
Cases = dict[tuple[Shape, ...], list[Case[Any]]]  # by the shapes of a function's arguments

_MOST_NAMED = 30
_LONGEST_PLAY = 1 << 40  # more than a walk has states


class Goal:
    """A target, a reward and a payoff, read into the IR. Each is empty where it was not given.

    A reward is a function of the `arguments` among the state, the choice and the next state.
    """

    def __init__(self, program: Program, must_reach: bool = False, **given: Any) -> None:
        target, reward, payoff = map(given.get, ("target", "reward", "payoff"))
        self.must_reach = must_reach or program.with_choices  # else a total may stop at another ending
        self.surroundings = Surroundings(target, reward, payoff, *program.rules)
        self.named: list[tuple[Shape, list[int]]] = []
        self._program, self._functions = program, list[tuple[Any, Cases]]()
        shapes = [(each,) for each in program.rules]
        self.target: Cases = {}
        self.reward: Cases = {}
        self.payoff: Cases = {}
        self.must_pay = is_function(reward)
        self.refuses_loops = self.must_pay or program.with_choices
        if is_function(target):
            self.target = self._read("truths", target, shapes)
        elif target is not None:
            self._name(target if isinstance(target, (list, set, range)) else [target])
            self.target = {key: [Case(1, 1, ir.any_of(self.named_in(*key)))] for key in shapes}
        if is_function(payoff):
            self.payoff = self._read("amounts", payoff, shapes)
        elif type(payoff) is dict:
            self._name(payoff)
            for key in shapes:
                paid = map(Case, self.named_in(*key), [1] * len(payoff), map(_amount, payoff.values()))
                self.payoff[key] = [*paid, Case(1, 1, Amount(0, 1))]
        elif payoff is not None:
            raise DeclinedError("this payoff")
        if reward is not None:
            self._read_reward(reward)
        bottoms = {case.value.denominator for cases in self.reward.values() for case in cases}
        if not all(type(each) is int and each for each in bottoms):
            raise DeclinedError("a reward whose denominator depends on the state")
        self.scale = math.lcm(*bottoms)  # by which all amounts are multiplied, so that rewards are whole

    def named_in(self, shape: Shape) -> list[Term]:
        """For each state that the goal names, whether one of that shape equals it."""
        equal, own = partial(ir.make, "eq"), ir.pattern_of(shape).fields
        return [ir.all_of(map(equal, own, fields)) if x.kin == shape.kin else 0 for x, fields in self.named]

    def check(self, rows: Sequence[Sequence[int]]) -> None:
        """Compare what was read with the real functions, at some of these states."""
        dice, shapes = random.Random(0), self._program.packing.shapes
        for function, cases in self._functions:
            for key, own in cases.items():
                pools = [
                    [row[1:] for row in rows if shapes[row[0]] == x] or [[0] * len(x.limits)] for x in key
                ]
                for _ in range(12):
                    states = list(map(ir.decode, key, map(dice.choice, pools)))
                    if not _agrees(function, states, own):
                        raise DeclinedError("a function that gives another value than its source says")

    def _name(self, states: Any) -> None:
        if len(states) > _MOST_NAMED or any(map(callable, states)):
            raise DeclinedError("such a list of states")
        self.named = list(map(ir.encode, states))
        if any(shape.kin not in self._program.packing.kins for shape, _ in self.named):
            raise DeclinedError("a state that is never reached")

    def _read_reward(self, reward: Any) -> None:
        count = argument_count(reward, self._program.with_choices)
        if count == 3 and not self._program.with_choices:
            raise DeclinedError("a choice in a chain")
        self.arguments = {2: [0, 2], 3: [0, 1, 2]}.get(count, [0])
        keys = list({tuple(site[each] for each in self.arguments): None for site in self._program.sites})
        constant = [] if self.must_pay else [Case(1, 1, _amount(reward))]
        self.reward = dict.fromkeys(keys, constant) if constant else self._read("amounts", reward, keys)

    def _read(self, kind: str, function: Any, keys: Sequence[tuple[Shape, ...]]) -> Cases:
        self._functions.append((function, cases := read_cases(kind, function, keys)))
        return cases


def read_cases(kind: str, function: Any, keys: Sequence[tuple[Shape, ...]]) -> Cases:
    """`kind` names the method of `Reader`."""
    read = getattr(Reader(), kind)
    return {key: read(function, *patterns_of(key)) for key in keys}


def patterns_of(shapes: Sequence[Shape]) -> list[ir.Pattern]:
    """Their fields follow one another."""
    return [ir.pattern_of(x, sum(len(each.limits) for each in shapes[:at])) for at, x in enumerate(shapes)]


def _amount(written: object) -> Amount:
    if type(amount := read_exact(written)) is not mpq:
        raise DeclinedError("a symbol")
    return Amount(int(amount.numerator), int(amount.denominator))


def _agrees(function: Any, states: list[Any], cases: list[Case[Any]]) -> bool:
    shape, fields = ir.encode(tuple(states))
    values: Any = dict(zip(ir.pattern_of(shape).fields, fields, strict=True))
    at = partial(ir.substituted, values=values)
    case = next((each for each in cases if at(each.guard)), None)
    if not (case and at(case.requires)):
        return True  # nothing is claimed there
    with suppress(Exception):
        if isinstance(case.value, Amount):
            return bool(read_exact(function(*states) or 0) == mpq(*map(at, case.value)))
        return bool(function(*states)) == at(case.value)
    return False


# Each arithmetic works out (gain + the sum of weight * value) / pivot, where a value is a few `words`. A sum
# starts `empty`. Weights are above 0, and add up to the pivot unless there are none. `read` gives bounds on a
# value, or twice a fraction with its residue. docs/exactness.md proves the bounds.


class Residues:
    """A numerator and a denominator, so that no state needs an inverse. A denominator 0 stays 0."""

    words, longest_prime = 1, 2**31

    def __init__(self, prime: int) -> None:
        self._prime = prime

    def empty(self, code: Code) -> Words:
        return code.value(0), code.value(1)

    def added(self, total: Words, weight: Value, value: Words) -> Words:
        (top, bottom), own_top, own_bottom = total, value[0] >> 32, value[0] & 2**32 - 1
        crossed = self._reduced(self._short(weight) * own_top) * bottom
        return self._reduced(top * own_bottom + crossed), self._reduced(bottom * own_bottom)

    def divided(self, total: Words, gain: Value, pivot: Value, fault: str) -> Words:
        top, bottom = total
        top = self._reduced(top + self._short(gain) * bottom)
        return [top << 32 | self._reduced(bottom * self._short(pivot))]

    def read(self, words: Sequence[int]) -> tuple[mpq, mpq]:
        top, bottom = divmod(words[0], 2**32)
        if not bottom:
            raise DeclinedError("a divisor that vanishes")
        return mpq(top, bottom), mpq(top, bottom)

    def _reduced(self, number: Value) -> Value:
        return number.apply("urem", self._prime)

    def _short(self, number: Value) -> Value:
        """Congruent to it, and from 0 to below 2^32."""
        short = number.code.variable(number)
        with number.code.when(number.is_past(2**32)):
            short.value = number.apply("srem", self._prime) + self._prime
        return short.value  # type: ignore[no-any-return]


class Doubles:
    """A double, and a bound on its error."""

    words = 2

    def empty(self, code: Code) -> Words:
        """The sums of weight * value, of their sizes, and of weight * error; and the number of terms."""
        return [code.value(0.0)] * 3 + [code.value(0)]

    def added(self, total: Words, weight: Value, value: Words) -> Words:
        product, error = (weight.cast("sitofp", "double") * x.cast("bitcast", "double") for x in value)
        return total[0] + product, total[1] + product.intrinsic("fabs"), total[2] + error, total[3] + 1

    def divided(self, total: Words, gain: Value, pivot: Value, fault: str) -> Words:
        gain, pivot, count = (each.cast("sitofp", "double") for each in (gain, pivot, total[3] + 10))
        share, slack = pivot.like(1.0) / pivot, count * 2.0**-52
        value = (total[0] + gain) * share
        error = (total[2] + (total[1] + gain.intrinsic("fabs")) * slack) * (share * (slack + 1.0))
        value = (value.intrinsic("fabs") < 2.0**-500).pick(0.0, value)  # so that nothing ever underflows
        return value.cast("bitcast", "i64"), (error + 2.0**-499).cast("bitcast", "i64")

    def best(self, is_max: bool, a: Words, b: Words) -> Words:
        """The comparison needs no proof, since a maximum errs no more than the worse of its parts."""
        x, y, e, f = (each.cast("bitcast", "double") for each in (a[0], b[0], a[1], b[1]))
        picked = (x > y if is_max else x < y).pick(x, y), (e > f).pick(e, f)
        return [each.cast("bitcast", "i64") for each in picked]

    def read(self, words: Sequence[int]) -> tuple[mpq, mpq]:
        value, error = map(mpq, struct.unpack("2d", struct.pack("2q", *words)))
        return value - error, value + error


class FixedPoint:
    """A word for the whole part and the others for the fraction. Each state rounds down, once."""

    most_places = 100

    def __init__(self, places: int) -> None:
        self.words = 1 + -(-(10**places * _LONGEST_PLAY << 16).bit_length() // 64)
        self._bits = 64 * self.words
        self._kind = f"i{self._bits + 64}"

    def empty(self, code: Code) -> Words:
        return [code.value(0, self._kind)]

    def added(self, total: Words, weight: Value, value: Words) -> Words:
        return [total[0] + self._joined(value) * weight.cast("zext", self._kind)]

    def divided(self, total: Words, gain: Value, pivot: Value, fault: str) -> Words:
        """Long division by half words, after a shift that makes the quotient positive."""
        bits, gain = self._bits, gain.cast("sext", self._kind)
        top = total[0] + (gain << bits - 64) + (pivot.cast("zext", self._kind) << bits - 1)
        rest, halves = (top >> bits).cast("trunc", "i64"), []
        pivot.code.leave(fault, pivot.is_past(2**32) | rest.is_past(pivot))
        inverse = pivot.like(-1).apply("udiv", pivot).cast("zext", "i128")
        for place in range(bits - 32, -1, -32):
            part = rest << 32 | (top >> place).cast("trunc", "i32").word
            near = (part.cast("zext", "i128") * inverse >> 64).cast("trunc", "i64")  # at most 1 too small
            is_short = (rest := part - near * pivot) >= pivot
            rest = is_short.pick(rest - pivot, rest)
            halves.append(near + is_short.word)
        first, *others = (high << 32 | low for high, low in zip(halves[::2], halves[1::2], strict=True))
        return [first ^ -(2**63), *others]

    def best(self, is_max: bool, a: Words, b: Words) -> Words:
        x, y = self._joined(a), self._joined(b)
        return list(map((x > y if is_max else x < y).pick, a, b))

    def read(self, words: Sequence[int]) -> tuple[mpq, mpq]:
        low, unit = int.from_bytes(struct.pack(f">{self.words}q", *words), signed=True), 1 << self._bits - 64
        return mpq(low, unit), mpq(low + _LONGEST_PLAY, unit)

    def _joined(self, value: Words) -> Value:
        number = value[0].cast("sext", self._kind)
        for word in value[1:]:
            number = number << 64 | word.cast("zext", self._kind)
        return number


Arithmetic = Residues | Doubles | FixedPoint
