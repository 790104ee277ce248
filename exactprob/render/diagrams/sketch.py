"""A diagram's nodes and arrows with their TeX and their sizes, before they have places.

Sizes are in points for 8 pt type, written as width + height * 1j.
"""

import math
import textwrap
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.arithmetic.expressions import Expression
from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.rationals import number_text
from exactprob.errors import printable
from exactprob.model.model import MINIMIZER, NOBODY
from exactprob.render.blocks import Name
from exactprob.render.tex_math import Typesetter, tex_of, typewriter, width_of
from exactprob.render.tex_names import typewriter_letters
from exactprob.reports.diagrams import ShownState, StateDiagram

_LETTER = 4.25  # a digit, or any letter of the fixed-width font
LINE_HEIGHT = 9
_SMALLER = 0.88  # mathematics at 8 pt against 10 pt
_LETTERS_PER_LINE = 14
_MOST_LINES = 3
_WIDEST_CHANCE = 62
_MOST_ARROWS_TO_AN_ENDING = 3
_DOT = 4.4 + 4.4j
_INNER_LINE = 1.8 + 1.8j


class Label(NamedTuple):
    """`lines` is the same as plain text."""

    tex: str
    lines: list[str]
    size: complex


class Node(NamedTuple):
    """A state, or with no label the dot at which chance decides what a choice leads to."""

    size: complex
    label: Label | None = None
    is_ending: bool = False
    is_box: bool = False
    is_shaded: bool = False

    @property
    def outlines(self) -> list[complex]:
        """Half the size of each. An ending has two."""
        return [self.size / 2, self.size / 2 - _INNER_LINE][: 1 + self.is_ending]


class Arrow(NamedTuple):
    source: int | None  # None for the arrow to a start
    target: int
    label: Label | None
    is_best: bool = False


@dataclass
class Sketch:
    """What is too long to draw has a short name, and a row in `abbreviations`."""

    nodes: list[Node] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    abbreviations: list[tuple[Expression, Name | Exact]] = field(default_factory=list)
    repeats_endings: bool = False

    def with_endings_repeated(self) -> "Sketch":
        """Each arrow to an ending that many reach gets a copy of its own."""
        reached = Counter(arrow.target for arrow in self.arrows if self.nodes[arrow.target].is_ending)
        nodes, arrows, seen = list(self.nodes), [], set()
        for arrow in self.arrows:
            if arrow.target in seen and reached[arrow.target] > _MOST_ARROWS_TO_AN_ENDING:
                nodes.append(nodes[arrow.target])
                arrow = arrow._replace(target=len(nodes) - 1)
            seen.add(arrow.target)
            arrows.append(arrow)
        return Sketch(nodes, arrows, self.abbreviations, len(nodes) > len(self.nodes))


def sketch_of(diagram: StateDiagram) -> Sketch:
    labeller = _Labeller(diagram)
    nodes = [_node(state, labeller.name(state.name, labeller.state_letter)) for state in diagram.states]
    arrows = [
        Arrow(None, state, None if chance is None else labeller.chance(chance))
        for state, chance in diagram.starts.items()
    ]
    for number, state in enumerate(diagram.states):
        for name, is_best, moves in state.choices:
            source = number
            if name is not None:
                target = moves[0][0] if len(moves) == 1 else len(nodes)
                arrows.append(Arrow(number, target, labeller.name(name, labeller.choice_letter), is_best))
                if len(moves) == 1:
                    continue
                source = target
                nodes.append(Node(_DOT))
            arrows += [Arrow(source, target, labeller.chance(chance)) for target, chance in moves]
    return Sketch(nodes, arrows, list(labeller.abbreviations.values()))


def _node(state: ShownState, label: Label) -> Node:
    is_box, text = state.chooser != NOBODY, label.size
    height = text.imag + 8
    # An ellipse must pass round the corners of the text.
    width = text.real + 8 if is_box else (text.real + 2) / math.sqrt(1 - ((text.imag - 1) / height) ** 2) + 3
    size = complex(max(height, width), height) + (0 if state.choices else 2 * _INNER_LINE)
    return Node(size, label, not state.choices, is_box, state.chooser == MINIMIZER)


class _Labeller:
    def __init__(self, diagram: StateDiagram) -> None:
        moves = (move for state in diagram.states for choice in state.choices for move in choice.moves)
        chances = [*(chance for _, chance in moves), *diagram.starts.values()]
        taken = {name[0] for chance in chances if isinstance(chance, Formula) for name in chance.degrees()}
        self.state_letter, self.choice_letter, self._chance_letter = (
            next((letter for letter in letters if letter not in taken), letters[0] + "'")
            for letters in ("sS", "aA", "pqrw")
        )
        self.abbreviations: dict[tuple[str, Hashable], tuple[Expression, Name | Exact]] = {}

    def name(self, text: str, letter: str) -> Label:
        lines = [text or '""']
        if _length(text) > _LETTERS_PER_LINE:
            lines = textwrap.wrap(text, _LETTERS_PER_LINE, break_long_words=False, break_on_hyphens=False)
        is_whole = " ".join(lines) == text or not text  # wrapping drops repeated spaces
        if not is_whole or len(lines) > _MOST_LINES or max(map(_length, lines)) > _LETTERS_PER_LINE + 2:
            return self._abbreviated(letter, text, Name(text))
        size = complex(_LETTER * max(map(_length, lines)), LINE_HEIGHT * len(lines))
        return Label(r"\\".join(map(typewriter, lines)), list(map(printable, lines)), size)

    def chance(self, chance: Exact) -> Label:
        if isinstance(chance, Formula):
            setter = Typesetter()
            atoms = setter.atoms(chance)
            tex, text = tex_of(atoms), exact_text(chance, "^").replace(" ", "")
            width = max(_SMALLER * width_of(atoms), _LETTER * len(text))
            height = (19 if r"\frac" in tex else 8) + 3 * ("^" in tex) + 2 * ("_" in tex)
            if width <= _WIDEST_CHANCE and not setter.deferred:
                return Label(rf"$\displaystyle {tex}$", [text], complex(width, height))
            return self._abbreviated(self._chance_letter, chance, chance)
        text = number_text(mpq(chance))
        if _LETTER * len(text) > _WIDEST_CHANCE:
            return self._abbreviated(self._chance_letter, text, chance)
        return Label(f"${text}$", [text], complex(_LETTER * len(text), 8))

    def _abbreviated(self, letter: str, key: Hashable, meaning: Name | Exact) -> Label:
        number = 1 + sum(used == letter for used, _ in self.abbreviations)
        short, _ = self.abbreviations.setdefault(
            (letter, key), (Expression("indexed", (letter, number)), meaning)
        )
        atoms, text = Typesetter().atoms(short), "{}{}".format(*short.parts)
        return Label(f"${tex_of(atoms)}$", [text], complex(_LETTER * len(text), LINE_HEIGHT))


def _length(text: str) -> int:
    return len(typewriter_letters(text))
