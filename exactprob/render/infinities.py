"""The remark that says why an answer is infinite."""

from collections.abc import Sequence
from typing import Any

from exactprob.render.blocks import Name, Paragraph, paragraph
from exactprob.reports.infinities import Goal, Miss

# What happens with some chance, surely, or possibly.
_MISSES = {
    Goal.TARGET: ("the target is missed", "the target is never reached", "the target may be missed"),
    Goal.ENDING: ("the game goes on forever", "the game never ends", "the game may go on forever"),
    Goal.RETURN: ("the game never returns", "the game never returns", "the game may never return"),
}
_CONDITIONS = {Goal.TARGET: "reach it, also name it", Goal.ENDING: "end, name the endings"}


def miss_paragraph(miss: Miss, start: Sequence[Any]) -> Paragraph:
    """`start` names the start, where there are several."""
    opening = ["From ", *start, " the answer"] if start else ["The answer"]
    advice: list[Any] = []
    if miss.is_possible and not miss.is_certain and miss.goal in _CONDITIONS:
        how = f" To count only the games that {_CONDITIONS[miss.goal]} in "
        advice = [how, Name("--given"), ", or in Python in ", Name("given()"), "."]
    return paragraph(*opening, " is infinite because ", *_cause(miss), ".", *advice)


def _cause(miss: Miss) -> list[Any]:
    with_chance, surely, possibly = _MISSES[miss.goal]
    if not miss.is_possible:
        return ["the game can last longer than any number of steps"]
    if miss.chance is None:
        return [surely if miss.is_certain else possibly]
    if miss.chance.exact is None:
        return [f"{with_chance} with a chance of about {miss.chance.decimal}"]
    return [f"{with_chance} with chance ", miss.chance.exact]
