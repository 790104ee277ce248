"""Simultaneous turns, against published values and against trying every support."""

import pickle
import random
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

import exactprob
from exactprob import Between, Chain, Game, InputError, LimitError, Max, Min, Simultaneous, decimal
from exactprob.base import limits
from exactprob.linear.short_domains import Bounds
from exactprob.numbers.fields import Interval, UndecidedError
from exactprob.play import mixes
from tests.oracles import play as turns
from tests.oracles.mixes import matrix_value
from tests.play.helpers import HALF, TINY, random_reward, random_table, residue

PRIME = 998244353
FINGERS = [[-2, 3], [3, -4]]


def one_turn(table):
    pairs = [((i, j), {"end": 1}) for i, row in enumerate(table) for j in range(len(row))]
    random.Random(0).shuffle(pairs)
    return Game(0, {0: Simultaneous(pairs)}.get).solve(reward=lambda _, pair, to: table[pair[0]][pair[1]])


def cards(state):
    """Codeforces 98E. A state is the mover's cards, the other's, and whether Max is to move."""
    if isinstance(state, str):
        return None
    m, n, is_max = state
    win, lose = ("win", "lose") if is_max else ("lose", "win")
    if not n or not m:
        return {win: Fraction(1, n + 1), lose: Fraction(n, n + 1)}
    hit, miss = {(n - 1, m, not is_max): Fraction(n, n + 1)}, Fraction(1, n + 1)
    table = {
        ("ask", "believe"): {**hit, lose: miss},
        ("ask", "doubt"): {**hit, win: miss},
        ("bluff", "believe"): {win: 1},
        ("bluff", "doubt"): {(n, m - 1, not is_max): 1},
    }
    return Simultaneous(table if is_max else {pair[::-1]: moves for pair, moves in table.items()})


def test_odds_and_evens():
    play, mix = one_turn(FINGERS), {0: Fraction(7, 12), 1: Fraction(5, 12)}
    assert (play.value(), play.mix()) == (Fraction(1, 12), (mix, mix))
    assert play.mix(digits=3)[0] == {0: "0.583", 1: "0.417"}
    assert play.mix(mod=PRIME)[1][0] == residue(mix[0], PRIME)
    assert play.mix("end") == ({}, {})
    assert play.chain().score().distribution() == {-4: mix[1] ** 2, -2: mix[0] ** 2, 3: 2 * mix[0] * mix[1]}
    assert pickle.loads(pickle.dumps(play)).mix() == (mix, mix)
    estimate = exactprob.simulate(play, 20_000, seed=1).estimates["reward"]
    assert estimate.low < 1 / 12 < estimate.high < 0.2
    for page in (exactprob.report(play, diagram=True), exactprob.explain(play)):
        assert "7/12" in str(page)
        assert r"\frac{7}{12}" in exactprob.latex(page)


def test_the_card_game(monkeypatch):
    assert Game((1, 1, True), cards).solve("win").value() == HALF
    small = Game((5, 5, True), cards).solve("win")
    assert small.value(digits=10) == decimal(small.value(), 10) == "0.5388509044"
    assert small.mix(digits=30) == tuple({name: decimal(x, 30) for name, x in m.items()} for m in small.mix())
    assert small.chain().probability("win") == small.value()
    monkeypatch.setattr(limits, "MAX_MIXED_DIGITS", 10_000)
    large = Game((25, 25, True), cards).solve("win")
    assert large.value((5, 5, True)) == small.value()
    assert "Best mixes" in str(exactprob.report(large, fractions=False))
    with pytest.raises(LimitError, match="digits=D"):
        large.value()


def test_seeded_tables_against_every_support():
    for seed in range(100):
        rng = random.Random(seed)
        height, width, most = rng.randint(1, 4), rng.randint(1, 4), rng.choice([1, 2, 9])
        table = [
            [rng.randint(-most, most) + TINY * (rng.random() < 0.1) for _ in range(width)]
            for _ in range(height)
        ]
        play, value = one_turn(table), matrix_value(table)
        mine, theirs = play.mix()
        assert play.value() == value == play.chain().expected_reward(), seed
        assert sum(mine.values()) == sum(theirs.values()) == 1
        assert min(sum(mine[i] * table[i][j] for i in mine) for j in range(width)) == value
        assert max(sum(theirs[j] * row[j] for j in theirs) for row in table) == value


def layered(seed, is_total):
    """Simultaneous turns above a seeded game with loops, whose L leads on to one more such turn."""
    rng, table = random.Random(seed), random_table(seed, (1, -1))
    below = [0, "T", "L"]

    def turn(targets):
        shape = product(range(rng.randint(1, 3)), range(rng.randint(2, 3)))
        return {pair: dict(zip(rng.sample(targets, 2), ("1/3", "2/3"), strict=True)) for pair in shape}

    if is_total:  # it must end however they play
        for state in list(table)[:-2]:
            for name, moves in table[state][1].items():
                halved = {to: chance * HALF for to, chance in moves.items()}
                table[state][1][name] = halved | {"L": halved.get("L", 0) + HALF}
    return table, {"L": turn(["T", "out"]), "mid": turn(below), "top": turn([*below, "mid"])}


def worths(pairs, value):
    rows = dict.fromkeys(row for row, _ in pairs)
    return [[value(pair, pairs[pair]) for pair in pairs if pair[0] == row] for row in rows]


def check_layered(seed, aim):
    table, tables = layered(seed, aim != "reach")
    reward = random_reward(seed, [0] if aim == "reach" else [0, 1, 2] if aim == "cost" else [0, 1, -2])
    values = {"T": Fraction(aim == "reach"), "out": Fraction(0)}

    def settle(state):
        def worth(pair, moves):
            return sum(Fraction(p) * (reward(state, pair, to) + values[to]) for to, p in moves.items())

        values[state] = matrix_value(worths(tables[state], worth))

    settle("L")
    if aim == "reach":
        inner = table | {"L": (1, {"a": {"T": values["L"], "out": 1 - values["L"]}}), "out": None}
        values |= turns.best_values(inner, "T")
    else:
        values |= turns.best_values(table, None, reward, {"L": values["L"]})
    settle("mid")
    settle("top")

    def step(state):
        if state in tables:
            return Simultaneous(tables[state])
        return table.get(state) and (Max if table[state][0] > 0 else Min)(table[state][1])

    game = Game.from_distribution(dict.fromkeys(values, Fraction(1, len(values))), step)
    goal = {"reach": "T", "cost": ["T", "out"], "total": None}[aim]
    play = game.solve(goal, reward=None if aim == "reach" else reward)
    bounds = play._solution.evaluation.values(Bounds(8), range(len(values)))
    for number, state in enumerate(game.states):
        assert bounds[number].low <= values[state] <= bounds[number].high, seed
        assert play.value(state, digits=40) == decimal(values[state], 40), seed
        assert (play.value(state), play.value(state, mod=PRIME)) == (
            values[state],
            residue(values[state], PRIME),
        )
    chain = play.chain().from_states()
    assert (chain.probability("T") if aim == "reach" else chain.expected_reward()) == values, seed
    for state in turns.moving_states(table):
        best = tuple(name for name, worth in play.choice_values(state).items() if worth == values[state])
        own, other = play.mix(state)[:: table[state][0]]
        assert (play.best_choices(state), list(own.values()), other) == (best, [1], {})
        assert set(own) <= set(best)


@pytest.mark.parametrize("aim", ["reach", "cost", "total"])
def test_seeded_games_with_loops_between_the_turns(aim, either_size):
    for seed in range(20):
        check_layered(seed, aim)


@pytest.mark.parametrize("discount", [1, HALF])
def test_a_step_limit_allows_a_return(discount):
    pairs = {(i, j): {"on": 1} if i == j else {"on": HALF, "off": HALF} for i in range(2) for j in range(2)}
    game = Game("on", {"on": Simultaneous(pairs)}.get)

    def pay(state, pair, to):
        return FINGERS[pair[0]][pair[1]]

    @cache
    def value(left):
        return left and matrix_value(
            worths(pairs, lambda p, to: pay(0, p, 0) + discount * to["on"] * value(left - 1))
        )

    play = game.solve(reward=pay, within=4, discount=discount)
    assert play.value() == play.chain().expected_reward() == value(4)
    with pytest.raises(InputError, match=r'return to the simultaneous turn at "on".*within='):
        game.solve(reward=pay, discount=discount)


def test_a_discounted_loop_and_a_range_after_the_turn(force):
    force(hidden_states=True)
    pairs = {(i, j): {Between(0, 20): 1} if i == j else {0: 1} for i in range(2) for j in range(2)}
    game = Game("go", lambda state: Simultaneous(pairs) if state == "go" else {state: 1})
    play = game.solve(reward=lambda state: 0 if state == "go" else state, discount=HALF)
    assert play.value() == play.chain().expected_reward() == 5
    assert "Best mixes" in str(exactprob.explain(play))


def test_an_infinity_is_avoided_or_refused():
    pairs = {(i, j): {"T": 1} if i == j else {"slow": 1} for i in range(2) for j in range(2)}
    table = {0: Simultaneous(pairs), "slow": Min({"safe": {"T": 1}, "risk": {"L": 1}})}
    assert Game(0, table.get).solve("T", reward=1).value() == Fraction(3, 2)
    with pytest.raises(InputError, match="holds an infinity"):
        Game(0, (table | {"slow": {"L": 1}}).get).solve("T", reward=1)


@pytest.mark.parametrize(
    "wrong", [([1, 0], [1, 0]), ([Fraction(7, 6), Fraction(5, 6)],) * 2, ([0, 0], [0, 0])]
)
def test_a_wrong_mix_is_not_accepted(monkeypatch, wrong):
    monkeypatch.setattr(mixes._Tableau, "mixes", lambda _: wrong)
    with pytest.raises(AssertionError):
        one_turn(FINGERS).mix()


def test_bounds_give_no_mix_while_another_row_may_be_better():
    table = [[Interval.of(each) for each in row] for row in FINGERS]
    assert mixes._enclosed_mixes([*table, [Interval.of(0)] * 2])[0][2] == 0
    with pytest.raises(UndecidedError):
        mixes._enclosed_mixes([*table, [Interval(Fraction(0), Fraction(1))] * 2])


def test_what_needs_single_choices_points_to_mix(tmp_path):
    play, game = one_turn(FINGERS), Game((1, 1, True), cards)
    path = tmp_path / "game.json"
    for ask in (
        play.strategy,
        play.best_choices,
        lambda: exactprob.audit(play),
        lambda: exactprob.write_chain(game, path),
    ):
        with pytest.raises(InputError, match=r"play\.mix"):
            ask()
    assert not path.exists()


@pytest.mark.parametrize(
    ("kind", "keys", "words"),
    [
        (Game, [], "at state 0 has no choice"),
        (Game, [(1, 1), (1, 2), (2, 1)], r"at state 0 lacks the pair \(2, 2\)"),
        (Game, ["ab"], 'the key "ab", which is no pair'),
        (Game, [(1, 2, 3)], "no pair"),
        (Chain, [(1, 1)], "use Game"),
    ],
)
def test_bad_tables(kind, keys, words):
    with pytest.raises(InputError, match=words):
        kind(0, {0: Simultaneous({key: {1: 1} for key in keys})}.get)
