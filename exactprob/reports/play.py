"""The report on best play, with the proof that its strategy is best."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice
from typing import Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import amount_of
from exactprob.linear.domains import Fractions
from exactprob.linear.system import CHANCE, SolvedSystem, Unknown, Values
from exactprob.model import masks
from exactprob.model.model import MAXIMIZER, MINIMIZER, Distribution, Model
from exactprob.numbers.answers import Value
from exactprob.numbers.formulas import equal
from exactprob.pages.blocks import Block, Document, Name, Table, counted, heading, joined, names_of, paragraph
from exactprob.pages.results import PLAYERS
from exactprob.pages.tables import ValueRow, conclusion, in_natural_order, value_table
from exactprob.pages.text import JsonObject
from exactprob.play.audit import PlayAudit
from exactprob.play.average import AverageSolution
from exactprob.play.objective import Aim, Objective
from exactprob.play.solution import Evaluation, Solution, written_out
from exactprob.play.strategies import estimate_value
from exactprob.questions.endings import MEAN_PAYOFF, STEPS
from exactprob.questions.occupancy import MEAN_REWARD
from exactprob.reports.chains import opening, values_for
from exactprob.reports.derivations import derivation_blocks, put_in
from exactprob.reports.pictures import strategy_chart
from exactprob.reports.request import Answers, Chart, Request

_MOST_LISTED_STARTS = 12
_MOST_EXPLAINED_CHOICES = 4 * limits.MAX_EXPLAINED_STATES
_UNKNOWNS = {"probability": CHANCE, "steps": STEPS, "reward": MEAN_REWARD}
_AIMS = {
    (): "Nobody chooses.",
    (MAXIMIZER,): "The player raises the {}.",
    (MINIMIZER,): "The player lowers the {}.",
    (MAXIMIZER, MINIMIZER): "One player raises the {}, and the other lowers it.",
}
_WORTH = (
    "Suppose that {} player makes one choice freely, and the strategy is followed afterwards. That choice is "
    "worth {}{}the mean of the values where it leads:"
)
_NO_GAIN = (
    "No choice does better than the strategy's own. So a player who chooses otherwise, however often, "
    "gains nothing"
)
_ENOUGH = {
    Aim.REACH: ". Endless play does not upset this: it misses the target, which is worth 0",
    Aim.COST: (
        " in play that surely reaches the target, as the strategy's does. Any other play is worth infinity"
    ),
    Aim.TOTAL: " in play that surely ends, as the strategy's does. No other play counts",
}
_INFINITE = {
    Aim.COST: ", where best play may miss the target.",
    Aim.TOTAL: ", which can lead to a loop of favourable mean reward.",
}
_MIXED = (
    "A choice is worth its mean reward plus the mean value where it leads, and a turn its best choice. "
    "At a simultaneous turn each mix secures the value, whichever choice the other player makes."
)
_AVERAGE = (
    "A state's gain is its long-run average, and its bias what it earns beyond that. No choice leads to a "
    "better mean gain. Nor does one that keeps the gain improve the bias, earning its reward less the gain."
)


class PlayReport(Answers):
    """`values` has one for each start, under that `key` in JSON. `choices` are those of a sole start."""

    audit: PlayAudit | None = None

    def __init__(
        self, solution: Solution, key: str, starts: Sequence[Distribution], request: Request
    ) -> None:
        if request.explain and _is_explainable(solution):
            solution = written_out(solution)
        self.solution, self.key, self.starts = solution, key, starts
        self._game, self._label = solution.objective.base or solution.objective, _label(solution, key)
        if trial := request.trial:
            self._simulation = trial.result({key: estimate_value(solution, starts, trial)})
        self.choices: dict[Hashable, Value] = {}
        if len(starts) == 1 and len(starts[0]) == 1 and key != "average":  # there most choices keep the value
            # This solve covers the start too, so it comes first.
            self.choices = values_for(request, partial(solution.choice_values, min(starts[0])))
        self.values: list[Value] = values_for(request, partial(solution.values, starts))
        if request.explain:
            derive = _proof if type(solution) is Solution else _certificate
            words = f"So with best play from the start, the {self._label} is"
            ending = conclusion([words], self.values[0]) if len(starts) == 1 else []
            self._explanation = [heading("Derivation"), *derive(solution), *ending]
        self._mixes = list(_mixes(solution, islice(chain(*starts), _MOST_LISTED_STARTS), request))

    def _document(self) -> Document:
        model, label, is_alone = self._game.model, self._label, len(self.starts) == 1
        start = joined(self._names(self.starts[0]), " or ") if is_alone else []
        blocks = [*opening("Game", model, model.shown, start), paragraph(*self._setting())]
        if is_alone:
            row = ValueRow(label, self.values[0], self._estimates.get(self.key))
            blocks.append(value_table("", "exact", [row]))
        else:
            rows = map(ValueRow, self._names(map(min, self.starts)), self.values)
            blocks.append(value_table("start", label, list(rows)))
        blocks += [_by_choice("choice", label, self.choices)] if self.choices else []
        blocks += [*self._mixes, *self._best_at_starts(), *map(paragraph, self._infinities())]
        blocks += [*self._simulation_note(), *self._explanation]
        return blocks + (self.audit._document() if self.audit else [])

    def _json(self) -> JsonObject:
        def by_state(states: Iterable[int], entries: Sequence[Any]) -> JsonObject:
            return {name.text: entry for name, entry in zip(self._names(states), entries, strict=True)}

        def answer(start: Distribution, value: Value) -> JsonObject:
            best = [[name.text for name in self._best(state)] for state in start]
            return {self.key: value, "best_choices": best[0] if len(start) == 1 else by_state(start, best)}

        answers = list(map(answer, self.starts, self.values))
        content = {"starts": by_state(map(min, self.starts), answers)} if len(answers) > 1 else answers[0]
        if self.choices:
            content["choice_values"] = self.choices
        content |= self._notes(self.values, [], self._estimates)
        return content | (self.audit._json() if self.audit else {})

    def _chart(self) -> Chart:
        return strategy_chart(self.solution)

    def _names(self, states: Iterable[int]) -> list[Name]:
        """Without the steps left, which are the same for all of a report's starts."""
        return names_of(self._game.model.states[state % self._game.model.shown] for state in states)

    def _best(self, state: int) -> list[Name]:
        names = _choice_names(self.solution.model, state)
        return [names[choice] for choice in self.solution.best_choices(state)]

    def _setting(self) -> Iterator[Any]:
        """Such as "Target: win. The player raises the probability. Play stops after 3 steps at the latest."""
        game, (discount, within) = self._game, self.solution.objective.horizon
        if game.has_target:
            targets = joined(self._names(masks.members(game.targets)), " or ")
            yield from ("Target: ", *(targets or ["no state"]), ". ")
        yield _AIMS[tuple(game.players)].format(self._label)
        if discount is not None:
            yield from (" Each step discounts all that follows by ", discount, ".")
        if within is not None:
            left = within - min(self.starts[0]) // game.model.shown
            yield from (" Play stops after ", *counted(left, "step"), " at the latest.")

    def _best_at_starts(self) -> Iterator[Block]:
        turns = filter(self.solution.has_turn, chain(*self.starts))
        states = [state for state in turns if not self.solution.objective.simultaneous[state]]
        for state, name in zip(states[:_MOST_LISTED_STARTS], self._names(states), strict=False):
            words = "Best choices, which tie," if len(best := self._best(state)) > 1 else "Best choice"
            yield paragraph(f"{words} at ", name, ": ", *joined(best, most=None))
        if (more := len(states) - _MOST_LISTED_STARTS) > 0:
            yield paragraph("The choices at ", *counted(more, "more start"), " are not shown.")

    def _infinities(self) -> Iterator[str]:
        """What each infinity among the values means."""
        values = (value.exact for value in (*self.values, *self.choices.values()))
        for infinity in sorted({value for value in values if isinstance(value, float)}):
            if self.solution.objective.aim is Aim.COST:
                yield "Play that may miss the target is worth infinity."
            elif infinity == self.solution.regions.infinity:
                yield "The total has no bound where play can keep to a favourable loop, and still end."
            else:
                yield "A choice after which no strategy surely ends the game is worth the worst infinity."


def _label(solution: Solution, key: str) -> str:
    if (objective := solution.objective).aim is Aim.AVERAGE:
        return "long-run average reward"
    noun = "total" if objective.has_payoff and objective.reward is not None else key
    if objective.horizon.discount is not None:
        return f"discounted {noun}"
    return noun if noun == "probability" else f"expected {noun}"


def _by_choice(header: str, subject: str, values: Mapping[Hashable, Value]) -> Table:
    return value_table(header, subject, list(map(ValueRow, names_of(values), values.values())))


def _mixes(solution: Solution, states: Iterable[int], request: Request) -> Iterator[Block]:
    for state in filter(solution.objective.simultaneous.__getitem__, states):
        yield paragraph("Best mixes at ", *names_of([solution.model.states[state]]), ":")
        for side, mix in zip(("Max", "Min"), values_for(request, partial(solution.mix, state)), strict=True):
            yield _by_choice(side, "chance", mix)


def _is_explainable(solution: Solution) -> bool:
    shown, first = solution.model.shown, solution.model.first_choice
    return shown <= limits.MAX_EXPLAINED_STATES and first[shown] <= _MOST_EXPLAINED_CHOICES


def _derived_values(solution: Solution, systems: list[SolvedSystem]) -> Values[mpq]:
    """The strategy's equations also cover the states that the graph settles."""
    objective, moving = solution.objective, masks.intersection(solution.objective.moving, solution.finite)
    regions = replace(solution.regions, open=moving, settled_ids=objective.payoff_ids)
    own = Evaluation(regions, solution.policy)
    unknown = _UNKNOWNS.get(objective.key, MEAN_PAYOFF if objective.reward is None else MEAN_REWARD)
    if objective.horizon.discount is not None:
        unknown = Unknown("v", "the discounted value")
    return Fractions(systems).solve(own.system, own.gains, solution.finite, unknown)


def _proof(solution: Solution) -> Iterator[Block]:
    """The strategy, the values of its chain, and what every other choice is worth."""
    if not _is_explainable(solution):
        yield _summary(solution)
        return
    model, objective, regions = solution.model, solution.objective, solution.regions
    names, is_for_two = names_of(model.states), len(objective.players) == 2
    if infinite := list(compress(names, regions.infinite)):
        yield paragraph("The value is infinite at ", *joined(infinite), _INFINITE[objective.aim])
    if valueless := list(compress(names, regions.valueless)):
        yield paragraph("There is no value at ", *joined(valueless), ", where the game may never end.")
    taken, compared, systems = [], [], list[SolvedSystem]()
    values = _derived_values(solution, systems)
    for state in masks.members(masks.intersection(solution.decisions, solution.finite)):
        choices, own, best = _choice_names(model, state), solution.policy[state], solution.best_choices(state)
        taken.append((names[state], *[PLAYERS[model.choosers[state]]] * is_for_two, choices[own]))
        for choice, name in choices.items():
            verdict = "taken" if choice == own else "ties" if choice in best else "worse"
            compared.append((names[state], name, _worth(solution, objective, values, choice), verdict))
    if taken:
        yield paragraph("Take this strategy:")
        yield Table(("state", *["player"] * is_for_two, "choice"), in_natural_order(taken))
        yield paragraph("It turns the game into a chain, whose values come first.")
    if objective.horizon.within is not None:
        yield paragraph("A state is paired with the number of steps left.")
    if (discount := objective.horizon.discount) is not None:
        yield paragraph("Every chance below is multiplied by the discount ", discount, ".")
    if objective.has_payoff and objective.reward is not None:
        yield paragraph("The payoff of an ending counts as its reward.")
    yield from derivation_blocks(model.states, systems, {})
    if not taken:
        yield paragraph("No state of finite value has several choices, so there is none to compare.")
        return
    reward = "" if objective.earned is None else "its mean reward plus "
    yield paragraph(
        _WORTH.format("a" if is_for_two else "the", reward, "the discount times " * bool(discount))
    )
    yield Table(("state", "choice", "worth", ""), in_natural_order(compared), labels=2)
    yield paragraph(_NO_GAIN, _why_enough(objective), ".")


def _certificate(solution: Solution) -> Document:
    """Where no one chain of totals has the values, they are listed with what every choice is worth."""
    model, parts, words = solution.model, {"value": solution.evaluation}, _MIXED
    if isinstance(solution, AverageSolution):
        parts, words = {"gain": solution.evaluation, "bias": solution.biases}, _AVERAGE
    if not _is_explainable(solution):
        return [paragraph(words, " The game is too large to list the numbers.")]
    blocks: Document = [paragraph(words)]
    names, states = names_of(model.states), list(masks.members(solution.regions.open[: model.shown]))
    for noun, part in parts.items():
        values = part.values(Fractions(), range(model.size))
        worth = partial(_worth, solution, part.objective, values)
        rows = [
            (names[state], name if solution.has_turn(state) else "", worth(each), values[state])
            for state in states
            for each, name in _choice_names(model, state).items()
            if part.regions.usable[each]
        ]
        blocks.append(Table(("state", "choice", "worth", noun), in_natural_order(rows), labels=2))
    return [*blocks, *_mixes(solution, states, Request())]


def _why_enough(objective: Objective) -> str:
    if objective.horizon.within is not None:
        return ", as follows by counting back from the last step"
    if objective.horizon.discount is not None:
        return ", since the discount leaves ever less to the steps far ahead"
    if objective.aim is Aim.REACH and MINIMIZER in objective.players:
        player = "Min" if len(objective.players) == 2 else "the player"
        return f"{_ENOUGH[Aim.REACH]}, and wherever {player} can force it, the strategy does"
    return _ENOUGH[objective.aim]


def _choice_names(model: Model, state: int) -> dict[int, Name]:
    choices = model.choices(state)
    return dict(zip(choices, names_of(model.choice_names[choices.start : choices.stop]), strict=False))


def _worth(solution: Solution, objective: Objective, values: Values[mpq], choice: int) -> Any:
    """An infinity, or the choice's gain plus each chance times its value."""
    if infinity := solution.infinity_of(choice):
        return infinity
    gain = objective.amounts[objective.gain_ids[choice]]
    terms = [(chance, values[target]) for target, chance in solution.arena.model.moves(choice)]
    total, steps = sum((chance * value for chance, value in terms), gain), put_in(gain, terms)
    return equal(*steps, total) if steps else total


def _summary(solution: Solution) -> Block:
    limit = f"{limits.MAX_EXPLAINED_STATES} states and {_MOST_EXPLAINED_CHOICES} choices"
    turns, ties = amount_of(solution.decisions.count(1), "state"), amount_of(len(solution.ties), "state")
    return paragraph(
        f"A full derivation is for games of up to {limit}, so this is a summary. One strategy was solved as "
        f"a chain. A player has several choices in {turns}, and each was compared with the strategy's own: "
        f"by its moves alone, by proved bounds or in fractions. None does better. Choices tie in {ties}."
    )
