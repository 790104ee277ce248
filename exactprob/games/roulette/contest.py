"""Many roulettes at once, as a contest file asks for them."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from exactprob.arithmetic.decimals import fixed
from exactprob.arithmetic.rationals import DIGITS_PER_BIT, number_text
from exactprob.arithmetic.residues import reduce_modulo
from exactprob.arithmetic.values import Value
from exactprob.games.roulette import costs, sizes
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Case, Rules
from exactprob.progress import progress

SolvedCase: TypeAlias = tuple[tuple[int, ...], Value]


def solve_contest(
    cases: Sequence[Case], *, easy: bool, fractions: bool, places: int, prime: int
) -> list[SolvedCase]:
    """Each case's best seats, and their chance: a decimal if `easy`, else a residue.

    With `fractions`, that comes from the whole fraction, which is given too.
    """
    games = {case: case.rules for case in cases}
    if fractions:
        _check_fractions(list(games.values()))
    solve = partial(_solve, easy=easy, fractions=fractions, places=places, prime=prime)
    # Only kernels release the GIL, and a long fraction takes all cores by itself.
    if not fractions and costs.kernels_pay(sum(map(costs.plain_pass_seconds, games.values()))):
        solving = costs.map_passes(solve, games.values(), max(rules.states for rules in games.values()))
    else:
        solving = map(solve, games.values())
    solutions = {}
    with progress("cases", sum(rules.states for rules in games.values())) as advance:
        for (case, rules), solution in zip(games.items(), solving, strict=True):
            solutions[case] = solution
            advance(rules.states)
    return [solutions[case] for case in cases]


def answer_text(value: Value) -> str:
    """A chance as the contest's output has it."""
    return value.decimal or ("none" if value.residue is None else number_text(value.residue))


def _check_fractions(games: Sequence[Rules]) -> None:
    way_out, digits = "leave out --fractions", 0.0
    for rules in games:
        bits = sizes.denominator_bits(rules)
        sizes.check_fractions(rules, bits, 1, way_out)
        digits += bits * DIGITS_PER_BIT
    sizes.check_total(digits, f"the fractions of {len(games):,} cases", way_out)


def _solve(rules: Rules, *, easy: bool, fractions: bool, places: int, prime: int) -> SolvedCase:
    chances = Chances(rules)
    if fractions:
        chances.expect_fractions(1)
    best = chances.best(range(rules.players))
    exact = chances.fractions(best[:1])[0] if fractions else None
    if easy:
        return best, Value(
            exact, chances.decimals(best[:1], places)[0] if exact is None else fixed(exact, places)
        )
    residue = chances.residues(best[:1], prime)[0] if exact is None else reduce_modulo(exact, prime)
    return best, Value(exact, None, prime, residue)
