"""From any reader's draft to a checked graph, in time linear in the file."""

from collections.abc import Mapping, Sequence
from functools import cache

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.formats.readers.cells import parse_cells
from exactprob.formats.readers.draft import Draft, RewardDraft
from exactprob.formats.readers.rows import Mending, Row, RowChecker, Texts
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import Distribution, Model, Reward


def build(draft: Draft, values: Mapping[str, Exact], mending: Mending) -> Model:
    """Check the draft, and add to its notes what the user should know."""
    if not draft.names:
        raise draft.source.error(None, "the file has no states")
    draft.check_size(len(draft.names), sum(map(len, draft.targets)))
    positions: dict[Texts, int] = {}
    row_of = [positions.setdefault(tuple(texts), len(positions)) for texts in draft.chances]
    first_states = dict(zip(reversed(row_of), reversed(range(len(row_of))), strict=True))
    owners: dict[Texts, int | None] = {texts: first_states[row] for texts, row in positions.items()}
    owners.setdefault(tuple(draft.start_chances.values()), None)

    checker = RowChecker(draft, parse_cells(draft, values), owners, mending)
    rows = [checker.chances(texts) for texts in positions]
    starts = _starts(draft, checker)
    rewards = {name: _reward(draft, reward, checker, rows, row_of) for name, reward in draft.rewards.items()}
    if note := checker.note():
        draft.notes.append(note)
    labels = {label: frozenset(states) for label, states in draft.labels.items()}
    builder = ModelBuilder()
    ids = [list(map(builder.chance_id, row)) for row in rows]
    for targets, row in zip(draft.targets, row_of, strict=True):
        builder.add_choice(targets if ids[row] else (), ids[row])
    return builder.build(draft.names, starts, labels=labels, rewards=rewards)


def _starts(draft: Draft, checker: RowChecker) -> list[Distribution]:
    if not draft.start_chances:
        return [{state: mpq(1)} for state in dict.fromkeys(draft.starts or [0])]
    chances = checker.chances(tuple(draft.start_chances.values()))
    if not chances:
        raise draft.source.error(None, "the chances of the start add up to 0, not 1")
    return [_merged(list(draft.start_chances), chances)]


def _merged(targets: Sequence[int], amounts: Sequence[Exact]) -> dict[int, Exact]:
    """The total for each target, without zeros."""
    totals: dict[int, Exact] = {}
    for target, amount in zip(targets, amounts, strict=False):  # a matrix's row of zeros has no amounts
        totals[target] = simplest(totals[target] + amount) if target in totals else amount
    return {target: total for target, total in totals.items() if total}


def _reward(
    draft: Draft, reward: RewardDraft, checker: RowChecker, rows: list[Row], row_of: list[int]
) -> Reward:
    amount = cache(checker.amount)
    paid = [(state, amount(text)) for state, text in reward.by_state if rows[row_of[state]]]
    by_move = {}
    for state, texts in reward.by_move.items():
        targets, row = draft.targets[state], rows[row_of[state]]
        for target, mean in _means(targets, row, [amount(text) for text in texts]).items():
            by_move[state, target] = mean
    return Reward(_merged([state for state, _ in paid], [value for _, value in paid]), by_move)


def _means(targets: list[int], row: Row, amounts: list[Exact]) -> dict[int, Exact]:
    """What each move pays. Repeated moves pay the mean of their rewards, weighted by their chances."""
    moves = list(zip(targets, row, amounts, strict=False))
    if len(set(targets)) == len(targets):
        return {target: amount for target, chance, amount in moves if chance and amount}
    earned = _merged(targets, [chance * amount for _, chance, amount in moves])
    chances = _merged(targets, row)
    return {target: simplest(earned[target] / chances[target]) for target in earned if target in chances}
