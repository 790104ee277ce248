"""A chain as a Graphviz picture. It is not read back."""

from collections.abc import Iterable

from exactprob.errors import printable
from exactprob.formats.writers.export import Export

_LONGEST_LINE = 2_000  # dot refuses a string of over 16,384 bytes


def dot_text(export: Export) -> str:
    graph = export.graph
    labels = export.labels_beyond_start()
    lines = ["digraph chain {", "  rankdir=LR;", "  node [shape=ellipse];"]
    for state, name in enumerate(export.names):
        marks = [f"[{label}]" for label in labels if state in graph.labels[label]]
        paid = [
            f"{reward_name}: {export.text(reward.by_state[state])}"
            for reward_name, reward in graph.rewards.items()
            if state in reward.by_state
        ]
        outline = ", peripheries=2" if graph.is_ending(state) else ""
        lines.append(f"  s{state} [label={_label([name, *marks, *paid])}{outline}];")
    for position, start in enumerate(graph.starts):
        lines.append(f"  start{position} [shape=point];")
        for state, chance in start.items():
            drawn = f" [label={_label([export.text(chance)])}]" if len(start) > 1 else ""
            lines.append(f"  start{position} -> s{state}{drawn};")
    for state in range(len(export.names)):
        for target, text in export.moves(state):
            paid = [
                f"{reward_name}: {export.text(reward.by_move[state, target])}"
                for reward_name, reward in graph.rewards.items()
                if (state, target) in reward.by_move
            ]
            lines.append(f"  s{state} -> s{target} [label={_label([text, *paid])}];")
    return "\n".join([*lines, "}", ""])


def _label(lines: Iterable[str]) -> str:
    """Graphviz gives backslashes and ampersands a meaning inside quotes."""
    shown = (
        line if len(line) <= _LONGEST_LINE else f"{line[:40]}... ({len(line):,} characters)" for line in lines
    )
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in shown
    )
    return '"' + "\\n".join(escaped) + '"'
