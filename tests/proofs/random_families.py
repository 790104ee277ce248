"""Seeded families of games, as source text. `python -m tests.proofs.random_families 1000` tries so many."""

import linecache
import random
import sys
from collections import Counter
from functools import cache

import sympy
from gmpy2 import mpq

from exactprob import Between, Chain, Game, prove_formula, weighted
from exactprob.proofs import search
from exactprob.proofs.algebra import Cases, NoProofError
from exactprob.proofs.checker import Play, check
from exactprob.proofs.families import Family

N = sympy.Symbol("n", integer=True)
MOVES = [
    "[(x + 1, a), (x, 1 - a)]",
    "{x + 1: a, 0: 1 - a}",
    "{x + 1: a, x - 1: 1 - a} if x else {1: 1}",
    "{x + 1: a, 'out': 1 - a}",
    "{x + 1: mpq(n - x, n), x: mpq(x, n)}",
    "{x + 1: mpq(x + 1, x + 2), 'out': mpq(1, x + 2)}",
    "{Between(x + 1, n): 1}",
    "weighted(range(x, n + 1))",
    "weighted(x + 1 if roll > x else 'out' for roll in range(1, n + 1))",
]
ENDS = ["None", "None", "{}", "{x: 1}"]
QUESTIONS = [
    "expected_steps()",
    "expected_steps(n)",
    "expected_steps(lambda x: x != 'out' and x >= n - 1)",
    "variance_of_steps()",
    "probability(n)",
    "probability(n - 1)",
    "probability(n, within=n)",
    "after(n)[n]",
    "endings()[n]",
    "given(n).expected_steps()",
    "given(n - 1).expected_steps()",
    "given(n - 1).probability(n)",
    "expected_reward(3)",
    "expected_reward(2, within=n)",
    "expected_reward(lambda x: 0 if x in ('out', n) else x + 1)",
    "expected_reward(lambda x: 1 if x == 'out' else x)",
    "expected_reward(lambda x, to: 1 if x == to else 2)",
    "expected_payoff({n: n})",
    "expected_payoff(lambda x: -1 if x == 'out' else x)",
    "score(reward=1, payoff=lambda x: 2 if x == n else 0).variance()",
]
TWISTS = [
    "x == FAR: return {x + 2: 1}",
    "x == FAR: return {x: 1}",
    "x == FAR: return None",
    "x == FAR: return {'out': 1}",
    "x == FAR: return {x + 1: '1/3'}",
    "x == FAR: return {x + 1: mpq(1, x - FAR)}",
    "x == FAR: return {x + 1: 2, x: -1}",
    "x == FAR: return {x + 1: '1/2', FAR + 1: '1/2'}",
    "n == FAR and x == 0: return {0: '1/2', 1: '1/2'}",
    "n > FAR and x == n: return {0: '1/2', 'out': '1/2'}",
    "n > FAR and x == n: return {n + 1: 2}",
    "n > FAR and x == 'out': return {'out': 1}",
]
SOURCE = """
def family(n):
    def step(x):
        if {twist}
        if x == "out" or x >= n:
            return {end}
        return {moves}
    return Chain(0, step).{question}
"""


def built(far, a, **parts):
    source = SOURCE.format(**parts).replace("FAR", str(far))
    name, names = f"family {hash(source)}", {"a": a, "mpq": mpq, "Chain": Chain}
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    exec(compile(source, name, "exec"), names := names | {"Between": Between, "weighted": weighted})
    return names["family"]


def agrees(family, formula, n):
    try:
        answer = family(n)
    except Exception:
        return False
    return formula.subs(N, n) == sympy.S(answer)


def play_of(family, first):
    return Play(Family(family, None, ["n"], Chain, Game), Cases([N], search.guess_sum), first)


@cache
def base(seed):
    """The parts of a family that is proved, with its proof and a certificate."""
    choice = random.Random(seed).choice
    while True:
        parts = {"moves": choice(MOVES), "end": choice(ENDS), "question": choice(QUESTIONS)}
        parts["a"] = choice([mpq(1, 2), mpq(1, 3), mpq(3, 4)])
        family = built(0, twist="False: pass", **parts)
        if (proof := prove_formula(family, first=4, seconds=20)).verdict == "proved":
            assert all(agrees(family, proof.formula, n) for n in (proof.holds_from, 11, 25)), parts
            sizes = [(n,) for n in range(7, 27)]
            return parts, proof, search.find_certificate(play_of(family, 7), sizes, None)


def tried(seed):
    """The verdict on a family that changes at a far size, or on a slightly wrong claim, against the engine.

    The checker gets the certificate of the plain family, which is the most tempting one.
    """
    (parts, proof, certificate), choice = base(seed // 20), random.Random(seed).choice
    far = choice(range(27, 40))
    slip = choice([0] * 10 + [sympy.Piecewise((1, sympy.Eq(N, far)), (0, True)), sympy.Max(N - far, 0)])
    family, formula = built(far, twist=choice(TWISTS), **parts), proof.formula + slip
    try:
        check(play_of(family, 7), certificate, formula)
        verdict = "proved"
    except NoProofError:
        verdict = "refused"
    if seed % 20 == 0:
        verdict = (found := prove_formula(family, formula, first=7, seconds=20)).verdict
        assert verdict != "false" or not agrees(family, formula, found.counterexample), seed
    assert verdict != "proved" or all(agrees(family, formula, n) for n in range(far - 1, far + 4)), seed
    return verdict


if __name__ == "__main__":
    verdicts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        verdicts[tried(seed)] += 1
        print(seed, dict(verdicts), flush=True)
