"""Each check in docs/exactness-of-play.md is fed a wrong suggestion. Without the check, its test fails."""

import math
import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from gmpy2 import mpq

from exactprob.linear.enclosure import Enclosure
from exactprob.model.model import MINIMIZER
from exactprob.play import screening, solution
from exactprob.play.solution import Comparison, Evaluation
from tests.oracles import play as oracle
from tests.play.helpers import HALF, TINY, game_from, random_table

pytestmark = pytest.mark.usefixtures("large")

EVEN = {"T": HALF, "L": HALF}
ENDS = {"T": None, "L": None}
FREE_WAITING = {0: (-1, {"wait": {0: 1}, "go": {"T": 1}})} | ENDS


@pytest.fixture
def large(force):
    force(screening=True)


@pytest.fixture
def no_suggestions(force):
    """Start from the attractor's choices, and make only proved switches."""
    force(suggestions=False)


def coin(chance):
    return {"T": chance, "L": 1 - chance}


def going_costs(_, choice, to):
    return int(choice == "go")


def evaluated(table, **aim):
    """The evaluation of the first choices, and each state's number."""
    found = game_from(table).solve(**aim)._solution
    policy = found.arena.first_choices()
    return Evaluation(found.regions, policy), found.model.numbers


def advantages_at(evaluation, values):
    """Of all choices, by the definition, if these were the values."""
    arena, objective, found = evaluation.arena, evaluation.objective, []
    for choice, state in enumerate(arena.owners):
        worth = sum(chance * values[to] for to, chance in arena.model.moves(choice))
        gain = objective.amounts[objective.gain_ids[choice]] + worth - values[state]
        found.append(Fraction(str(-gain if arena.choosers[state] == MINIMIZER else gain)))
    return found


def rough_case(seed):
    """An acyclic game whose numbers are no doubles: the evaluation of its first choices, and their values."""
    rng, table, amounts = random.Random(seed), {}, (Fraction(1, 3), Fraction(-5, 7), 0)
    for state in range(4):
        weights = [[rng.randint(1, 30) for _ in range(state + 1, 6)] for _ in range(3)]
        rows = [{to: Fraction(each, sum(row)) for to, each in enumerate(row, state + 1)} for row in weights]
        table[state] = rng.choice((1, -1)), dict(enumerate(rows))
    aim = {"reward": lambda state, choice, _: amounts[(state + choice) % 3], "payoff": {4: 1, 5: -2}}
    table |= {4: None, 5: None}
    values = oracle.strategy_values(table, dict.fromkeys(range(4), 0), **aim)
    return evaluated(table, **aim)[0], list(values.values())


def contains(bounds, numbers):
    return all(
        abs(Fraction(middle) - number / Fraction(2) ** exponent) <= radius
        for middle, radius, exponent, number in zip(*(part.tolist() for part in bounds), numbers, strict=True)
        if exponent > -(10**9) or number
    )


def test_an_improper_policy_that_no_choice_improves_is_not_accepted(monkeypatch):
    monkeypatch.setattr(solution._Search, "_suggested", lambda self, *_: self.arena.first_choices())
    with pytest.raises(AssertionError, match="may keep the play among the open states"):
        game_from(FREE_WAITING, 0).solve("T", reward=going_costs)


def test_an_improper_suggestion_is_mended():
    table = {0: (-1, {"wait": {1: 1}, "go": {"T": 1}}), 1: (-1, {"wait": {0: 1}}), "T": None}
    assert game_from(table, 0).solve("T", reward=going_costs).value() == 1


def test_the_first_of_tied_choices_is_not_given_out_if_it_is_improper(monkeypatch):
    play = game_from(FREE_WAITING, 0).solve("T", reward=going_costs)
    monkeypatch.setattr(solution.Regions, "make_proper", lambda *_: None)
    with pytest.raises(AssertionError, match="may keep the play among the open states"):
        play.strategy()


@pytest.mark.parametrize("edge", [Fraction(1, 9), TINY, TINY**5, TINY**300])
def test_a_suggestion_that_a_choice_improves_is_not_accepted(edge, no_suggestions):
    table = {0: (1, {"fair": EVEN, "bent": coin(HALF + edge)})} | ENDS
    assert game_from(table, 0).solve("T").strategy() == {0: "bent"}


def test_residues_that_call_everything_a_tie_only_choose_the_method(no_suggestions, monkeypatch):
    monkeypatch.setattr(screening.Screen, "seem_tied", lambda _, choices: np.ones(len(choices), bool))
    table = {0: (1, {"fair": EVEN, "bent": coin(HALF + TINY)})} | ENDS
    assert game_from(table, 0).solve("T").best_choices() == ("bent",)


def test_a_switch_into_a_favourable_loop_makes_the_value_infinite(no_suggestions):
    table = {0: (1, {"quit": {"T": 1}, "go": {1: 1}}), 1: (1, {"back": {0: 1}}), "T": None}
    assert game_from(table, 0).solve(reward=going_costs).value() == math.inf


def test_a_switch_that_leads_back_to_an_earlier_policy_raises_at_once(monkeypatch):
    rounds = []

    def always_better(self):
        rounds.append(self)
        assert len(rounds) < 10
        self.mantissas[1 - self.evaluation.policy[0]] = 0.5
        yield []

    monkeypatch.setattr(Comparison, "stages", always_better)
    with pytest.raises(AssertionError, match="led back to an earlier policy"):
        game_from({0: (1, {"a": EVEN, "b": EVEN})} | ENDS, 0).solve("T")


def test_the_reach_player_switches_only_against_a_best_reply(monkeypatch, no_suggestions):
    """Hoffman and Karp's rule. Among the replies are some that doubles cannot tell apart."""
    policies, switches = [], 0
    monkeypatch.setattr(solution, "Comparison", lambda each: policies.append(each.policy) or Comparison(each))
    for edge in (Fraction(1, 9), TINY):
        policies.clear()
        table = {
            0: (1, {"stop": coin(Fraction(1, 5)), "on": {1: HALF, "T": HALF}}),
            1: (-1, {"fair": EVEN, "bent": coin(HALF - edge)}),
        } | ENDS
        names = game_from(table).solve("T")._solution.model.choice_names
        for before, after in pairwise(
            [dict(enumerate(map(names.__getitem__, each[:2]))) for each in policies]
        ):
            if before[0] != after[0]:
                switches += 1
                assert before[1] == "bent"
    assert switches == 2


@pytest.mark.parametrize("error", [0, 2.0**-20])
def test_the_radius_in_doubles_covers_the_values_errors_and_all_rounding(error):
    for seed in range(10):
        evaluation, values = rough_case(seed)
        # With no error, these doubles are taken for the true values, so that only rounding is left.
        rounded = [
            Fraction(float(value) + error * (-1) ** (seed >> place)) for place, value in enumerate(values)
        ]
        estimate = screening._normalised(np.array(rounded, float), np.full(6, 1.001 * error), 0)
        found = evaluation.screen.screened(estimate, np.arange(12))
        assert contains(found, advantages_at(evaluation, values if error else rounded)[:12])


@pytest.mark.parametrize("is_gain", [False, True])
def test_the_radius_in_doubles_covers_a_chance_or_a_gain_that_underflows(is_gain):
    """The policy is worth 10^-500, and the other choice 10^-400, which is 0 as a double."""
    small, smaller = Fraction(1, 10**400), Fraction(1, 10**500)
    table = {0: (1, {"a": coin(smaller), "b": {"L": 1} if is_gain else coin(small)})} | ENDS
    reward = (lambda _, choice, to: small * (choice == "b")) if is_gain else None
    evaluation, _ = evaluated(table, payoff={"T": 1}, reward=reward)
    scaled = np.array([float(smaller * 2**1660), 1, 0])
    estimate = screening._normalised(scaled, scaled * 2.0**-52, np.array([-1660, 0, 0]))
    found = evaluation.screen.screened(estimate, np.array([1]))
    assert contains(found, [small - smaller])


@pytest.mark.parametrize("slack", [0, 2**40])
def test_bounds_in_integers_keep_their_radius_as_doubles(slack, monkeypatch):
    evaluation, unit = rough_case(0)[0], mpq(1, 3**50)
    middles = np.array([3**50 + 7**place for place in range(6)], object)
    monkeypatch.setattr(screening, "floating_bounds", lambda *_: None)
    monkeypatch.setattr(
        evaluation.screen, "enclosure", lambda _: Enclosure(middles, unit, np.full(6, 3), slack * unit)
    )
    assert contains(evaluation.screen.estimate, [Fraction(each + 3 * slack, 3**50) for each in middles])


@pytest.mark.parametrize("error", [0, 1000])
def test_the_radius_in_integers_covers_the_values_errors_and_all_rounding(error):
    for seed in range(10):
        evaluation, values = rough_case(seed)
        middles = [round(value * 2**60) for value in values]
        wrong = np.array(
            [each + error * (-1) ** (seed >> place) for place, each in enumerate(middles)], object
        )
        found = Enclosure(wrong, mpq(1, 2**60), np.full(6, int(error > 0)), mpq(error, 2**60))
        totals, radii, unit = evaluation.screen.integer_advantages(found, np.arange(12), 8)
        exact = advantages_at(evaluation, [Fraction(each, 2**60) for each in middles])[:12]
        assert all(
            abs(total * unit - each) <= radius * unit
            for total, radius, each in zip(totals, radii, exact, strict=True)
        )


def test_gains_that_are_rounded_to_integers_widen_the_bounds():
    table = {0: (1, {"on": {"T": 1}}), "T": None}
    evaluation, _ = evaluated(table, reward=Fraction(1, 3**40))
    for bits in (1, 10, 60):
        middles, unit, durations, slack = evaluation.screen.enclosure(bits)
        assert abs(middles[0] * unit - mpq(1, 3**40)) <= int(durations[0]) * slack


def test_a_discount_allows_no_shift_of_the_payoffs(no_suggestions):
    """With 1 taken off the payoffs, the slower way would seem better."""
    table = {0: (1, {"slow": {1: 1}, "quick": coin(1 - TINY**2)}), 1: (1, {"on": {"T": 1}})} | ENDS
    assert game_from(table, 0).solve("T", discount=1 - TINY).best_choices() == ("quick",)


WRONG_CLASSES = {
    "open states that differ": (
        {0: (1, {"a": {1: 1}, "b": {2: 1}}), 1: (1, {"on": EVEN}), 2: (1, {"on": coin(HALF + TINY)})},
        {"target": "T"},
        [{1, 2}],
    ),
    "endings that differ": ({0: (1, {"a": {"L": 1}, "b": {"T": 1}})}, {"payoff": {"T": 1}}, [{"T", "L"}]),
    "a gain inside a class": (
        {0: (1, {"a": {"T": 1}, "go": {"T": 1}})},
        {"reward": going_costs},
        [{0, "T"}],
    ),
    "a discount inside a class": (
        {0: (1, {"a": {"T": 1}, "b": {0: 1}})},
        {"payoff": {"T": -1}, "discount": HALF},
        [],
    ),
    "equations with no solution": (
        {
            0: (1, {"a": {1: 1}, "b": {"L": 1}}),
            1: (1, {"go": {2: HALF, "T": HALF}}),
            2: (1, {"go": {3: 1}}),
            3: (1, {"go": {4: 1}}),
            4: (1, {"go": {1: 1}}),
        },
        {"reward": going_costs, "payoff": {"L": 99}},
        [{1, 3}],
    ),
}


@pytest.mark.parametrize("name", WRONG_CLASSES)
def test_wrong_classes_prove_no_tie(name):
    """In each game the second choice at 0 is better than the first."""
    table, aim, merged = WRONG_CLASSES[name]
    evaluation, numbers = evaluated(table | ENDS, **aim)
    evaluation.screen.fingerprints = np.arange(len(numbers))
    for states in merged:
        evaluation.screen.fingerprints[[numbers[state] for state in states]] = -1
    found = evaluation.screen.lumped_advantages([1])
    assert found is None or found[0] > 0


@pytest.mark.parametrize("signs", [(1,), (-1,), (1, -1)])
def test_random_classes_give_the_true_advantages_or_none(signs):
    verdicts = []
    for seed in range(150):
        table, rng = random_table(seed, signs), random.Random(seed)
        evaluation = game_from(table).solve("T")._solution.evaluation
        model, choices = evaluation.arena.model, np.flatnonzero(list(evaluation.regions.usable)).tolist()
        if choices:
            exact = advantages_at(evaluation, list(map(oracle.best_values(table, "T").get, model.states)))
            evaluation.screen.fingerprints = np.array([rng.randrange(len(table)) for _ in table])
            found = evaluation.screen.lumped_advantages(choices)
            assert found in (None, [exact[choice] for choice in choices])
            verdicts.append(found is None)
    assert set(verdicts) == {False, True}
