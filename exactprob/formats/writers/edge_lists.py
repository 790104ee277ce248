"""A chain as a table with one move in each row."""

import csv
import io

from exactprob.arithmetic.formulas import simplest
from exactprob.errors import quoted
from exactprob.formats.readers.draft import DEFAULT_REWARD
from exactprob.formats.spreadsheet_names import name_to_cell
from exactprob.formats.writers.export import ZERO, Export
from exactprob.model.model import Reward


def edge_list_text(export: Export, delimiter: str) -> str:
    graph = export.graph
    start, *other_starts = export.start_states("a table")
    if other_starts:
        export.notes.append(
            f"a table has one start, so {quoted(export.names[start])} is kept and {len(other_starts):,} "
            "left out; JSON and DRN hold them all"
        )
    export.leave_out("a table holds no labels", export.labels_beyond_start())
    reward = _one_reward(export)
    cells = [name_to_cell(name) for name in export.names]
    entered = set(graph.targets)
    text = io.StringIO()
    table = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    table.writerow(["from", "to", "probability", *([DEFAULT_REWARD] if reward else [])])
    # The first row names the start.
    for state in (start, *range(start), *range(start + 1, len(cells))):
        for target, chance in export.moves(state):
            row = [cells[state], cells[target], chance]
            if reward:
                earned = reward.by_state.get(state, ZERO) + reward.by_move.get((state, target), ZERO)
                row.append(export.text(simplest(earned)))
            table.writerow(row)
        if not graph.successors(state) and (state == start or state not in entered):
            table.writerow([cells[state], cells[state], "1", *(["0"] if reward else [])])
    return text.getvalue()


def _one_reward(export: Export) -> Reward | None:
    rewards = export.graph.rewards
    kept = next(iter(rewards)) if len(rewards) == 1 else DEFAULT_REWARD
    export.leave_out("a table holds only one reward", [name for name in rewards if name != kept])
    if kept != DEFAULT_REWARD:
        export.notes.append(f'the reward {quoted(kept)} becomes the column "{DEFAULT_REWARD}"')
    return rewards.get(kept)
