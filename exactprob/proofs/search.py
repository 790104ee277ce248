"""The search for a certificate, from exact solutions of small games. A fault here can only lose a proof."""

import itertools
import math
import operator
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any, TypeAlias

import flint
import numpy as np
import sympy as sp
import z3

from exactprob.proofs.algebra import REST, Cases, Env, Number, fact, factors, require
from exactprob.proofs.checker import OVER, Certificate, Kind, Part, Play, State, Step
from exactprob.proofs.fitting import relations
from exactprob.proofs.series import PRIME

Data: TypeAlias = dict[tuple[Number, ...], Number]  # by the numbers for the symbols and the fields
Games: TypeAlias = dict[tuple[Number, ...], dict[State, list[Step]]]  # by those for the symbols
_MOST_POINTS, _MOST_STATES = 170, 220
_DEGREES = ((1, 0), (1, 1), (2, 2), (4, 0), (3, 2), (7, 0), (5, 3))  # above and below


def find_certificate(play: Play, points: Iterable[Sequence[int]], hint: Any) -> Certificate:
    """`hint(state)` gives the question's value, all the moments that are not 1, or None."""
    games: Games = {}
    chances = [(sp.Rational(k, 23),) for k in (3, 8, 13, 5, 17, 10, 20)] if play.family.chances else [()]
    for numbers in ((*point, *chance) for point in points for chance in chances):
        game = _explored(Play(play.family, play.cases, play.first, numbers))
        if game is None or sum(len(steps) for each in games.values() for steps in each.values()) > 4000:
            break
        games[numbers] = game
    require(len(games) > 2, f"the smallest games are endless, or have over {_MOST_STATES} states")
    certificate, data, pool = _invariant(play, games), defaultdict[Kind, Data](dict), list[Any]()
    _find_ranks(play, certificate, games)
    for numbers, game in games.items():
        for state, values in _solved(game, play.family.order).items():
            data[state.kind][tuple(map(sp.S, (*numbers, *state.fields)))] = values
    for kind in sorted(data, key=lambda kind: -len(data[kind])):
        part, state = certificate[kind], play.generic(kind)
        hinted, values = hint and hint(state), [sp.S.One] * ("given" not in play.family.lookups)
        values += hinted if isinstance(hinted, sp.Tuple) else ()
        for k in range(len(values), play.family.order + 1):
            if k == play.family.order and hinted is not None:
                values.append(hinted * values[0] + (k - 1) * values[-1] ** 2 / values[0])
            else:
                own, names = {at: each[k] for at, each in data[kind].items()}, [*play.names(state.fields)]
                values.append(
                    _formula(own, names, state.fields, [e for e in part.bounds if not e.has(REST)], pool)
                )
        part.values = [*map(tidy, values)]
    return certificate


def _explored(play: Play) -> dict[State, list[Step]] | None:
    waiting, game = list[State](), dict[State, list[Step]]()
    vars(play)["arrive"] = cache(play.arrive)
    play.starts(waiting.append)
    for state in waiting:
        if state not in game and len(game) < _MOST_STATES:
            game[state] = play.steps(state, waiting.append)
    return game if all(each in game or each.kind[1] == OVER for each in waiting) else None


def _solved(game: dict[State, list[Step]], order: int) -> dict[State, list[Number]]:
    places = {state: i for i, state in enumerate(each for each in game if each.kind[1] != OVER)}
    found, size = {state: [0] * 3 for state in places}, len(places)
    for k in range(order + 1):
        matrix, gains = flint.fmpq_mat(size, size), flint.fmpq_mat(size, 1)
        for state, i in places.items():
            matrix[i, i] += 1
            for step in game[state]:
                if step.state:
                    matrix[i, places[step.state]] -= flint.fmpq(step.chance.p, step.chance.q)
                gain = (step._replace(values=found[step.state]) if step.state else step).moment(k)
                gains[i, 0] += flint.fmpq(gain.p, gain.q)
        require(matrix.det(), "the game may never end")
        for state, value in zip(places, matrix.solve(gains).entries(), strict=True):
            found[state][k] = sp.Rational(int(value.p), int(value.q))
    return found


def _invariant(play: Play, games: Games) -> Certificate:
    """Linear bounds and parities that the small games keep, less those that some move may break."""
    cases, rows, done = play.cases, defaultdict(list), dict[Kind, int]()
    for numbers, game in games.items():
        for state in game:
            rows[state.kind].append((*state.fields, *numbers[: len(cases.sizes)]))
    found = {kind: Part([*_bounds(play.generic(kind).fields, cases.sizes, rows[kind])]) for kind in rows}

    def keep(state: State) -> None:
        part = found.setdefault(state.kind, Part([], [sp.S.Zero] * 3 * (state.kind[1] != OVER)))
        there = {each: fact(each.xreplace(play.names(state.fields))) for each in part.bounds}
        if not cases.implies(z3.And([*there.values()])):
            part.bounds = [each for each in there if cases.implies(there[each])]

    play.each(lambda: play.starts(keep))
    while kind := next((each for each in found if done.get(each) != len(found[each].bounds)), None):
        done[kind] = len(found[kind].bounds)
        play.each(partial(play.steps, play.generic(kind), keep), *found[kind].bounds)
    domain = z3.Or([z3.And([*map(fact, each)]) for each in play.domains()])
    return {kind: Part(needed(cases, part.bounds, domain), part.values) for kind, part in found.items()}


def needed(cases: Cases, bounds: list[Number], given: Any = True) -> list[Number]:
    for bound in bounds[::-1]:
        rest = [each for each in bounds if each != bound]
        bounds = rest if cases.implies(z3.Implies(z3.And(given, *map(fact, rest)), fact(bound))) else bounds
    return bounds


def _bounds(fields: Sequence[Number], sizes: Sequence[Number], rows: list[Any]) -> Iterator[Number]:
    """A bound must be met exactly both by early games and by late ones."""
    require(len(fields) <= 6, "a state has more than 6 numbers")
    largest = (table := np.array(rows, float))[:, len(fields) :].max(axis=1)
    early, late = largest <= (largest.min() + 2 * largest.max()) / 3, largest >= largest.max() - 1
    near, far = (2 if len(fields) < 3 else 1), (6 if len(sizes) == 1 else 2)
    ranges = [range(-near, near + 1)] * len(fields) + [range(-far, far + 1)] * len(sizes)
    for weights in sorted(itertools.product(*ranges), key=lambda each: sum(map(abs, each))):
        least = (values := table @ weights).min()
        is_met = values[early].min() == values[late].min() == least
        if is_met and math.gcd(*weights) == 1 and any(weights[: len(fields)]):
            yield _dot(weights, (*fields, *sizes)) - int(least)
        if {*weights} == {0, 1} and any(weights[: len(fields)]) and values.std() and not (values % 2).std():
            yield -REST(_dot(weights, (*fields, *sizes)) - int(least), 2)


def _dot(weights: Iterable[Number], numbers: Iterable[Number]) -> Number:
    return sum(map(operator.mul, weights, numbers))


def _find_ranks(play: Play, certificate: Certificate, games: Games) -> None:
    """Level by level: one kind of state or all that are left, by a linear form and an order of kinds."""
    left = [kind for kind in certificate if kind[1] != OVER]
    rows = [(s, steps) for game in games.values() for s, steps in game.items() if all(e.state for e in steps)]

    def rank(order: Sequence[Kind], form: Any, state: Any) -> tuple[Number, ...]:
        at = order.index(state.kind) if state.kind in order else None
        return (2 * (state.kind in left),) if at is None else (1, _dot(form, state.fields), at)

    def falls(choice: Any) -> bool:
        key = partial(rank, choice[0], choice[1])
        return all(any(key(e.state) < key(s) for e in steps) for s, steps in rows if s.kind in choice[0])

    while left:
        width = max(len(play.generic(kind).fields) for kind in left)
        forms = itertools.product((0, 1, -1, 2, -2, 3, -3)[: 7 if width < 4 else 3], repeat=width)
        orders = [*zip(left, strict=True), *itertools.islice(itertools.permutations(left), 24)]
        order, form = next(filter(falls, itertools.product(orders, forms)), (left, ()))
        for kind in order:
            certificate[kind].rank = sp.Tuple(-len(left), *rank(order, form, play.generic(kind))[1:]).args
        left = [kind for kind in left if kind not in order]


def _formula(data: Data, names: list[Any], fields: Sequence[Any], bounds: list[Any], pool: list[Any]) -> Any:
    """`pool` has the sets of atoms that served before. A field with few values is taken value by value."""
    if (found := _fit(data, names, [[]])) is not None:
        return found
    for x in fields:
        if len(seen := sorted({at[names.index(x)] for at in data})) <= 6:
            parts = {c: {at: each for at, each in data.items() if at[names.index(x)] == c} for c in seen}
            seen.sort(key=lambda c: -len(parts[c]))
            rest = [each for each in fields if each != x], [each for each in bounds if not each.has(x)]
            found = [_formula(parts[c], names, *rest, pool) for c in seen]
            return sp.Piecewise(*zip(found, [*(sp.Eq(x, c) for c in seen[:-1]), True], strict=True))
    by_field = [[*_atoms(data, names, x, bounds)] for x in fields]
    sets = [*pool, [atom for each in by_field for atom in each[0]], *itertools.chain(*by_field)]
    found = _fit(data, names, [each for each in sets if sp.Tuple(*each).free_symbols <= {*names}])
    require(found is not None, "no formula was found for the values of the states; give a hint")
    used, edges = [e for e in sets if found.has(*e)][:2], [e for x in fields for e in _edges(x, bounds)]
    pool += ([atom.xreplace(edge) for atom in each] for each in used for edge in ({}, *edges))
    return found


def _edges(x: Number, bounds: list[Number]) -> list[Env]:
    """Just outside each bound, and on it."""
    return [{x: x - (e + k) * e.diff(x)} for e in bounds if e.diff(x) in (1, -1) for k in (1, 0)]


def _atoms(data: Data, names: list[Number], x: Number, bounds: list[Number]) -> Iterator[list[Number]]:
    """Sets of powers, factorials and harmonic numbers, which the values suggest along one field."""
    yield (terms := _roots(data, names.index(x), x) or _hypergeometric(data, names, x))
    for edge in _edges(x, bounds):
        yield from ([e / e.xreplace(edge) for e in terms], [*terms, *(e.xreplace(edge) for e in terms)])
    for m in [each + 1 for each in bounds if each.has(x)][:3]:
        ends = [sp.harmonic(m.xreplace(each)) for each in _edges(x, bounds)[::2]]
        yield from ([sp.harmonic(m), each] for each in (m, sp.harmonic(m, 2), sp.harmonic(2 * m), *ends))


def _ahead(data: Data, place: int, steps: int) -> Data:
    return {(*at[:place], at[place] - steps, *at[place + 1 :]): value for at, value in data.items()}


def _hypergeometric(data: Data, names: list[Number], x: Number) -> list[Number]:
    """Powers and factorials, if the values or their differences grow by a rational function."""
    place, middle = names.index(x), dict(zip(names, [*data][len(data) // 2], strict=True))
    for _ in range(3):
        pairs = {at: (data[at], value) for at, value in _ahead(data, place, 1).items() if at in data}
        ratio = _fit({at: b / a for at, (a, b) in pairs.items() if a and b}, names, [[]], _DEGREES[:3])
        if ratio and ratio != 1 and all(f.diff(x) in (0, 1, -1) for f, _ in factors(ratio)[1]):
            (base, parts), term = factors(ratio), 1
            for f, m in parts:
                f *= (side := sp.sign(f.xreplace(middle)) if f.has(x) else f)
                base *= side**m
                term *= {1: sp.factorial(f - 1) ** m, -1: sp.factorial(f) ** -m}.get(f.diff(x), 1)
            return [base**x * term]
        data = {at: b - a for at, (a, b) in pairs.items()}
    return []


def _roots(data: Data, place: int, x: Number) -> list[Number]:
    """If the values have a recurrence with constant weights: powers of its roots, or Fibonacci numbers."""
    shifted = [_ahead(data, place, steps) for steps in range(6)]
    points = [at for at in data if all(at in each for each in shifted)][-_MOST_POINTS:]
    weights, found = _dependence([[_residue(each[at]) for at in points] for each in shifted], 0), []
    for factor, _ in factors(sp.S(_dot(weights, (x**i for i in range(6)))))[1]:
        _, b, *c = sp.Poly(factor, x).monic().all_coeffs()
        found += [(-b) ** x * sp.fibonacci(x + i) for i in (0, 1) if c == [-(b**2)]]
        if not c and b not in (0, -1):
            found.append((-b) ** x)
    return found


def _residue(number: Number) -> int:
    return int(number.p * pow(number.q, -1, PRIME) % PRIME) if number.is_Rational else 0


def _dependence(columns: list[list[int]], count: int) -> list[Number]:
    """Small weights, the last of them 1, that give 0 with the fewest columns, if these are over `count`."""
    dependent = set()
    for weights, unknowns in relations(columns):
        dependent.add(last := max(weights))
        is_free = last >= count and last - count not in dependent
        if (is_free or not count) and unknowns + 4 < len(columns[0]):
            residues = (weights.get(place, 0) for place in range(last + 1))
            return [sp.S(r - PRIME * Fraction(r, PRIME).limit_denominator(10**9)) for r in residues]
    return []


def _fit(data: Data, names: list[Number], sets: list[list[Number]], degrees: Any = _DEGREES) -> Number:
    """A ratio of polynomials in the names and one set of atoms."""
    points = random.Random(0).sample([*data], min(len(data), _MOST_POINTS))
    envs = {at: dict(zip(names, at, strict=True)) for at in points}

    @cache
    def column(*term: Number) -> list[int]:
        if term[1:]:
            return [a * b % PRIME for a, b in zip(column(*term[1:]), column(term[0]), strict=True)]
        return [_residue(data[at] if term[0] is None else term[0].xreplace(envs[at])) for at in envs]

    if len({*data.values()}) < 2:
        return next(iter(data.values()), None)
    for pair, atoms in itertools.product(degrees, dict.fromkeys(map(tuple, sets))):
        bases = [sp.S.One, *names, *(each for each in dict.fromkeys(atoms) if sp.S(each).free_symbols)]
        above, below = ([*itertools.combinations_with_replacement(bases, most)] for most in pair)
        if len(above + below) < _MOST_POINTS:
            above, below = (sorted(each, key=lambda term: -term.count(1)) for each in (above, below))
            weights = _dependence([column(*e) for e in above] + [column(None, *e) for e in below], len(above))
            terms = [w * sp.Mul(*each) for w, each in zip(weights, above + below, strict=False)]
            found = -sp.Add(*terms[: len(above)]) / sp.Add(*terms[len(above) :])
            if all(found.xreplace(env) == data[at] for at, env in envs.items()):
                return found
    return None


def guess_sum(cases: Cases, term: Number, j: Number) -> Number:
    """An antidifference: polynomials, times the powers and harmonic numbers that the term has."""
    atoms, unknowns = {sp.S.One}, Env()
    atoms |= {h.subs(j, j - int(h.args[0].diff(j) == -1)) for h in term.atoms(sp.harmonic) if h.has(j)}
    atoms |= {each.base ** (j * each.exp.diff(j)) for each in term.atoms(sp.Pow) if each.exp.has(j)}
    for most in (2, 3, 6):
        basis = [atom * j**degree for atom in sp.ordered(atoms) for degree in range(most)]
        total = _dot(weights := [sp.Dummy() for _ in basis], basis)
        top = sp.numer(sp.together(cases.rational(total.xreplace({j: j + 1}) - total - term, unknowns)))
        equations = sp.Poly(top, j, *(s for meaning, s in unknowns.items() if meaning.has(j))).coeffs()
        for solution in sp.linsolve(equations, weights):
            meanings = dict.fromkeys(weights, sp.S.Zero) | {s: meaning for meaning, s in unknowns.items()}
            return _dot((sp.factor(each).xreplace(meanings) for each in solution), basis)
    return sp.S.Zero


def tidy(e: Number) -> Number:
    if isinstance(e, sp.Piecewise):
        return sp.Piecewise(*((tidy(value), when) for value, when in e.args))
    parts = sp.ordered(e.atoms(sp.Pow, sp.Function, sp.Sum))  # a set's order would change the form by the run
    atoms = {each: sp.Dummy() for each in parts if not each.is_rational_function()}
    plain, back = e.xreplace(atoms), {name: each for each, name in atoms.items()}
    forms = [sp.factor(plain), sp.collect(sp.expand(plain), [*back], sp.factor), plain, sp.expand(e)]
    return min((sp.powsimp(each.xreplace(back), combine="exp") for each in forms), key=lambda e: len(str(e)))
