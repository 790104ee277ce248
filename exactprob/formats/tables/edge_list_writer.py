"""Writing a table with one move in each row."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace

from exactprob.arithmetic.formulas import simplest
from exactprob.errors import quoted
from exactprob.formats.drafts.draft import DEFAULT_REWARD
from exactprob.formats.drafts.lookalikes import lookalikes
from exactprob.formats.export import ZERO, Export, is_start_refused
from exactprob.formats.read_options import PLAYER_NAMES
from exactprob.formats.tables.spreadsheet_names import name_to_cell
from exactprob.model.model import Reward


def edge_list_text(export: Export, delimiter: str) -> str:
    start, *other_starts = export.start_states("a table")
    if other_starts:
        export.losses.append(
            f"a table has one start, so {quoted(export.names[start])} is kept and {len(other_starts):,} "
            "left out"
        )
    model = export.model
    if model.start_refusal:
        export.note_unnamed_start("a table")
    elif not (model.is_start_assumed or model.is_explored or other_starts) and is_start_refused(
        replace(model, is_start_assumed=True)
    ):
        first = quoted(export.names[start])
        export.losses.append(f"a table names no start, and {first} would not be taken for one")
    export.note_common_losses("a table")
    export.leave_out_labels("a table holds no labels", export.labels_beyond_start())
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(_rows(export, start))
    return text.getvalue()


def _rows(export: Export, start: int) -> Iterator[list[str]]:
    model, reward = export.model, _one_reward(export)
    cells = [name_to_cell(name) for name in export.names]
    # An ending needs a row if it is the start, is never entered, or would pass for a misspelling.
    # That row is a loop, which is marked as done so that it is not played.
    implied = set(model.targets).difference([start], dict(lookalikes(export.names, export.idle_states)))
    looped = set(export.idle_states) - implied
    # An ending NAME (done) is written as it was read, unless a row must name it.
    done = {ending: state for state, ending in model.done_endings.items() if ending != start}
    has_done = bool(done or looped)
    turn = ["player", "choice"] if export.is_game else []
    yield ["from", *turn, "to", "probability", *[DEFAULT_REWARD] * bool(reward), *["done"] * has_done]
    # The first row names the start.
    for state in (start, *range(start), *range(start + 1, len(cells))):
        for choice, name in export.choices(state):
            if export.is_game:
                turn = ["", ""] if name is None else [PLAYER_NAMES[export.chooser(state)], name_to_cell(name)]
            moves = _paid_moves(export, reward, state, choice) if reward else export.moves(choice)
            for target, *numbers in moves:
                mark = [str(target in done)] if has_done else []
                yield [cells[state], *turn, cells[done.get(target, target)], *numbers, *mark]
            if state in looped:
                yield [cells[state], *turn, cells[state], "1", *["0"] * bool(reward), "True"]


def _paid_moves(export: Export, reward: Reward, state: int, choice: int) -> Iterator[tuple[int, str, str]]:
    """The target, chance and reward of each row. A move has a row for each amount that it may pay."""
    shared = export.state_reward(reward, state) + reward.by_choice.get(choice, ZERO)
    for (target, text), (_, chance) in zip(export.moves(choice), export.model.moves(choice), strict=True):
        lottery = reward.lottery(choice, target)
        for share, amount in lottery:
            part = text if len(lottery) == 1 else export.text(simplest(chance * share))
            yield target, part, export.text(simplest(shared + amount))


def _one_reward(export: Export) -> Reward | None:
    rewards = export.model.rewards
    kept = next(iter(rewards)) if len(rewards) == 1 else export.default_reward or DEFAULT_REWARD
    export.leave_out("a table holds only one reward", [name for name in rewards if name != kept])
    if kept != DEFAULT_REWARD:
        export.notes.append(f'the reward {quoted(kept)} becomes the column "{DEFAULT_REWARD}"')
    return rewards.get(kept)
