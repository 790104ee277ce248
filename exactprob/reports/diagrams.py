"""What a state diagram shows of a small game, or why it has none."""

from dataclasses import replace
from typing import TYPE_CHECKING

from exactprob.base import limits
from exactprob.model.model import NOBODY, Model
from exactprob.model.moves import expanded
from exactprob.model.states import distinct_names
from exactprob.pages.blocks import ShownChoice, ShownState, StateDiagram
from exactprob.questions.h_transform import written_out
from exactprob.questions.process import Process

if TYPE_CHECKING:
    from exactprob.play.solution import Solution


def chain_diagram(process: Process) -> StateDiagram:
    # The size is checked first, since writing out a condition takes fractions.
    shown = _too_many_states(process.shown.count(1)) or _diagram(written_out(process, may_split=True))
    if process.parent is None:
        return shown
    plain = chain_diagram(process.parent)
    return replace(
        with_remark(shown, "The chances are those given the condition."), unsolved=plain.unsolved or plain
    )


def play_diagram(solution: "Solution") -> StateDiagram:
    shown = _diagram(solution.model, solution)
    unmarked = [
        state._replace(choices=[choice._replace(is_best=False) for choice in state.choices])
        for state in shown.states
    ]
    return replace(shown, unsolved=replace(shown, states=unmarked))


def with_remark(diagram: StateDiagram, remark: str) -> StateDiagram:
    return replace(diagram, remark=remark) if diagram.states else diagram


def no_diagram(cause: str) -> StateDiagram:
    return StateDiagram(remark=f"There is no diagram: {cause}.")


def _diagram(model: Model, solution: "Solution | None" = None) -> StateDiagram:
    if absent := _too_many_states(model.shown):
        return absent
    model = expanded(model)
    states = [
        _shown(model, state, name, solution) for state, name in enumerate(distinct_names(list(model.states)))
    ]
    moves = sum(len(choice.moves) for state in states for choice in state.choices)
    if moves > limits.MAX_DIAGRAM_MOVES:
        return no_diagram(f"the game has {moves:,} moves, and at most {limits.MAX_DIAGRAM_MOVES} are drawn")
    starts = {
        state: chance if len(start) > 1 else None for start in model.starts for state, chance in start.items()
    }
    return StateDiagram(states, starts)


def _shown(model: Model, state: int, name: str, solution: "Solution | None") -> ShownState:
    if state in model.endings or (solution and not solution.objective.moving[state]):
        return ShownState(name, NOBODY, ())
    chooser, choices = model.choosers[state] if model.choosers else NOBODY, model.choices(state)
    if chooser == NOBODY:
        return ShownState(name, chooser, [ShownChoice(None, False, list(model.moves(choices[0])))])
    best = solution.best_choices(state) if solution else []
    named = zip(distinct_names([model.choice_names[choice] for choice in choices]), choices, strict=True)
    return ShownState(
        name,
        chooser,
        [ShownChoice(text, choice in best, list(model.moves(choice))) for text, choice in named],
    )


def _too_many_states(count: int) -> StateDiagram | None:
    if count <= limits.MAX_DIAGRAM_STATES:
        return None
    return no_diagram(f"the game has {count:,} states, and at most {limits.MAX_DIAGRAM_STATES} are drawn")
