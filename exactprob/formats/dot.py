"""A chain or a game as a Graphviz picture. It is not read back."""

from collections.abc import Iterable, Iterator

from exactprob.arithmetic.formulas import Exact
from exactprob.errors import printable
from exactprob.formats.export import Export
from exactprob.formats.read_options import PLAYER_NAMES

_LONGEST_LINE = 2_000  # dot refuses a string of over 16,384 bytes


def dot_text(export: Export) -> str:
    model, rewards = export.model, export.model.rewards.values()
    labels = export.labels_beyond_start()
    lines = ["digraph chain {", "  rankdir=LR;", "  node [shape=ellipse];"]
    for state, name in enumerate(export.names):
        marks = [f"[{label}]" for label in labels if state in model.labels[label]]
        paid = _paid(export, (export.state_reward(reward, state) for reward in rewards))
        outline = ", peripheries=2" if model.is_ending(state) else ""
        if chooser := export.chooser(state):
            marks.append(PLAYER_NAMES[chooser])
            outline += ", shape=box"
        lines.append(f"  s{state} [label={_label([name, *marks, *paid])}{outline}];")
    for position, start in enumerate(model.starts):
        lines.append(f"  start{position} [shape=point];")
        for state, chance in start.items():
            drawn = f" [label={_label([export.text(chance)])}]" if len(start) > 1 else ""
            lines.append(f"  start{position} -> s{state}{drawn};")
    for state in range(len(export.names)):
        lines += _arrows(export, state)
    return "\n".join([*lines, "}", ""])


def _arrows(export: Export, state: int) -> Iterator[str]:
    """A choice is a dot, with a dashed arrow to it."""
    rewards = export.model.rewards.values()
    for choice, name in export.choices(state):
        origin = f"s{state}"
        own = _paid(export, (reward.by_choice.get(choice) for reward in rewards))
        if name is not None:
            origin = f"c{choice}"
            yield f"  {origin} [shape=point];"
            yield f"  s{state} -> {origin} [label={_label([name, *own])}, style=dashed];"
            own = []
        for target, text in export.moves(choice):
            paid = _paid(export, (reward.by_move.get((choice, target)) for reward in rewards))
            for called, reward in export.model.rewards.items():
                for chance, amount in reward.lotteries.get((choice, target), ()):
                    paid.append(f"({called}: {export.text(amount)} with {export.text(chance)})")
            yield f"  {origin} -> s{target} [label={_label([text, *own, *paid])}];"


def _paid(export: Export, amounts: Iterable[Exact | None]) -> list[str]:
    named = zip(export.model.rewards, amounts, strict=True)
    return [f"{name}: {export.text(amount)}" for name, amount in named if amount]


def _label(lines: Iterable[str]) -> str:
    """Graphviz gives backslashes and ampersands a meaning inside quotes."""
    shown = (
        line if len(line) <= _LONGEST_LINE else f"{line[:40]}... ({len(line):,} characters)" for line in lines
    )
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in shown
    )
    return '"' + "\\n".join(escaped) + '"'
