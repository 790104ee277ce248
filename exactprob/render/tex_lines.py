"""Breaking mathematics into lines."""

from collections.abc import Callable, Iterator, Sequence

from exactprob.render.tex_math import DIGIT, DIGITS_PER_LINE, LINE, Atom, digits, tex_of, width_of

_ROOM = LINE - 3  # a line that starts with a sign gains the space before it


def broken(atoms: Sequence[Atom]) -> Iterator[str]:
    """The TeX of each line. A run of digits too long for one goes on in the next, 64 to a line."""
    line: list[Atom] = []
    used = 0.0
    for group in _groups(atoms):
        fits_a_line = width_of(group) <= _ROOM
        for unit in [group] if fits_a_line else ([atom] for atom in group):
            width = width_of(unit)
            if width > DIGITS_PER_LINE * DIGIT and len(unit) == 1 and unit[0].tex.isdigit():
                text = unit[0].tex
                *full, rest = (text[at : at + DIGITS_PER_LINE] for at in range(0, len(text), DIGITS_PER_LINE))
                yield from [tex_of(line)] * bool(line) + full
                line, used = [digits(rest)], DIGIT * len(rest)
                continue
            if line and used + width > _ROOM:
                yield tex_of(line)
                line, used = [], 0.0
            line += unit
            used += width
    yield tex_of(line)


def _groups(atoms: Sequence[Atom]) -> Iterator[list[Atom]]:
    """What should stay on one line: a whole side of an equation if it fits, and else the glued atoms."""
    for side in _split(atoms, lambda atom: atom.tex == " = "):
        yield from (
            [side] if len(side) > 2 and width_of(side) <= _ROOM else _split(side, lambda atom: not atom.glued)
        )


def _split(atoms: Sequence[Atom], is_first: Callable[[Atom], bool]) -> Iterator[list[Atom]]:
    group: list[Atom] = []
    for atom in atoms:
        if group and is_first(atom):
            yield group
            group = []
        group.append(atom)
    yield group
