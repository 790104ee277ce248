"""Writing a table with one move in each row."""

import csv
import io
from collections.abc import Iterator

from exactprob.arithmetic.formulas import simplest
from exactprob.errors import quoted
from exactprob.formats.drafts.draft import DEFAULT_REWARD
from exactprob.formats.export import ZERO, Export
from exactprob.formats.read_options import PLAYER_NAMES
from exactprob.formats.tables.spreadsheet_names import name_to_cell
from exactprob.model.model import Reward


def edge_list_text(export: Export, delimiter: str) -> str:
    start, *other_starts = export.start_states("a table")
    if other_starts:
        export.notes.append(
            f"a table has one start, so {quoted(export.names[start])} is kept and {len(other_starts):,} "
            "left out; JSON and DRN hold them all"
        )
    export.leave_out("a table holds no labels", export.labels_beyond_start())
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(_rows(export, start))
    return text.getvalue()


def _rows(export: Export, start: int) -> Iterator[list[str]]:
    model, reward = export.model, _one_reward(export)
    cells = [name_to_cell(name) for name in export.names]
    entered = set(model.targets)
    turn = ["player", "choice"] if export.is_game else []
    yield ["from", *turn, "to", "probability", *([DEFAULT_REWARD] if reward else [])]
    # The first row names the start.
    for state in (start, *range(start), *range(start + 1, len(cells))):
        for choice, name in export.choices(state):
            if export.is_game:
                turn = ["", ""] if name is None else [PLAYER_NAMES[export.chooser(state)], name_to_cell(name)]
            for target, chance in export.moves(choice):
                row = [cells[state], *turn, cells[target], chance]
                if reward:
                    earned = export.state_reward(reward, state) + reward.by_choice.get(choice, ZERO)
                    row.append(export.text(simplest(earned + reward.by_move.get((choice, target), ZERO))))
                yield row
            if (state == start or state not in entered) and not model.successors(choice):
                yield [cells[state], *turn, cells[state], "1", *(["0"] if reward else [])]


def _one_reward(export: Export) -> Reward | None:
    rewards = export.model.rewards
    kept = next(iter(rewards)) if len(rewards) == 1 else DEFAULT_REWARD
    export.leave_out("a table holds only one reward", [name for name in rewards if name != kept])
    if kept != DEFAULT_REWARD:
        export.notes.append(f'the reward {quoted(kept)} becomes the column "{DEFAULT_REWARD}"')
    return rewards.get(kept)
