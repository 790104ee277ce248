"""Mathematics and users' text as TeX, in atoms whose widths are known, so that lines can be broken.

Users' text stays text, with no package and no font beyond the basic ones. Widths are upper estimates in
points, for 10 pt Computer Modern.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.base.errors import printable
from exactprob.numbers.formulas import Expression, Factor, Formula, Term, factor, simplest
from exactprob.numbers.rationals import number_text
from exactprob.pages.blocks import Decimal, Scientific
from exactprob.pages.text import PRODUCT, QUOTIENT, binding, bracketed_parts

LINE = 343.0  # the article class has 345
_DIGIT = 5.01
TYPEWRITER = 5.25
_DIGITS_PER_LINE = 64
_LETTER = 6.5
_WIDE_LETTER = 11.0
_SCRIPT = 0.82
_WIDEST_FRACTION = LINE - 22
_ROOM = LINE - 3  # a line that starts with a sign gains the space before it

_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030c\u0327", "`'^~=u\"vc", strict=True))
_LETTERS = {"ß": r"\ss", "æ": r"\ae", "Æ": r"\AE", "œ": r"\oe", "Œ": r"\OE", "ø": r"\o", "Ø": r"\O"}
_UNLIKE_LATIN = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"}
_WORDS_PER_LINE = 200  # of the source; TeX cannot read a line of any length
_LONGEST_WORD = 16  # so many of the widest letter fit a line of a title
_DASHES = {"\N{EN DASH}": "--", "\N{EM DASH}": "---"}
_PUNCTUATION = _DASHES | {"\u2018": "`", "\u2019": "'", "\u201c": "``", "\u201d": "''"}  # curly quotes
_LIGATURES = ("--", "``", "''", "!`", "?`")
_IN_MATHJAX = {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"{\sim}", "<": r"{\lt}", ">": r"{\gt}"}
_IN_MATHJAX |= {sign: "\\" + sign for sign in " _%&#${}"}


def typewriter_letters(text: str) -> list[str]:
    """TeX for each place of the text in a fixed-width font. A letter that TeX lacks shows its code point."""
    return [place for letter in printable(text) for place in _places(letter)]


def roman_text(text: str) -> str:
    """TeX for the text in the running font. Signs that this font lacks come from the fixed-width one."""

    def word(letters: str) -> str:
        places = ["", *(place for letter in letters for place in _roman_places(letter))]
        # An empty group keeps TeX from joining two signs into another.
        apart = ["{}" * (before[-1:] + place[:1] in _LIGATURES) + place for before, place in pairwise(places)]
        return breakable(apart, _LONGEST_WORD)

    words = list(map(word, printable(text).split(" ")))
    return "\n".join(" ".join(run) for run in runs(words, _WORDS_PER_LINE))


def breakable(places: Sequence[str], every: int) -> str:
    return "\\allowbreak%\n".join(map("".join, runs(places, every)))


def mathjax_name(text: str) -> str:
    """MathJax and KaTeX know no text-mode escapes, so the name is set as mathematics."""
    letters = (_IN_MATHJAX.get(each, each if each.isalnum() else f"{{{each}}}") for each in printable(text))
    return rf"\mathtt{{{''.join(letters)}}}"


def mathjax_prose(text: str, font: str = r"\text") -> str:
    """Words and plain punctuation in the running font, and any other sign as in a name."""
    parts = re.split(r"([_\\{}$%&#^~<>`]+)", printable(text))
    return "".join(
        mathjax_name(part) if place % 2 else f"{font}{{{part}}}" for place, part in enumerate(parts) if part
    )


def _symbol(name: str) -> str | None:
    """A symbol's name as mathematics, if it can be set that way."""
    if re.fullmatch(r"[a-z]{2,7}", name):
        with suppress(KeyError):
            name = unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}")
    if match := re.fullmatch(r"(.)(?:_([A-Za-z0-9]+))?", name):
        letter = match[1] if match[1].isascii() and match[1].isalpha() else _greek(match[1])
        if letter:
            return f"{letter}_{{{match[2]}}}" if match[2] else letter
    return r"\mathit{" + name.replace("_", r"\_") + "}" if re.fullmatch(r"\w+", name, re.ASCII) else None


def runs(parts: Sequence[Any], size: int) -> list[Any]:
    return [parts[at : at + size] for at in range(0, len(parts), size)]


def _roman_places(letter: str) -> list[str]:
    if letter in _PUNCTUATION:
        return [_PUNCTUATION[letter]]
    places = _places(letter)
    if letter in '\\{}~^$_<>|"`' or places[0] == "<":
        return [rf"\texttt{{{place}}}" for place in places]
    return places


def _places(letter: str) -> list[str]:
    if letter.isascii():
        if letter in "\\{}~^$":
            return [rf"\symbol{{{ord(letter)}}}"]
        return ["\\" + letter if letter in "_%&# " else "{`}" if letter == "`" else letter]
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return [rf"\{_ACCENTS[marks[0]]}{{{base}}}"]
    if letter in _LETTERS:
        return [f"{{{_LETTERS[letter]}}}"]
    if greek := _greek(letter):
        return [rf"\ensuremath{{{greek}}}", ""]  # up to two places wide
    return list(f"<U+{ord(letter):04X}>")


def _greek(letter: str) -> str | None:
    match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, ""))
    if not match or not "\N{GREEK CAPITAL LETTER ALPHA}" <= letter <= "\N{GREEK SMALL LETTER OMEGA}":
        return None
    name = match[2].replace("LAMDA", "LAMBDA")
    name = name.lower() if match[1] == "SMALL" else name.title()
    return f"\\{name} " if name in _UNLIKE_LATIN or (name.islower() and name != "omicron") else None


class Atom(NamedTuple):
    """A line may break before an atom unless it is `glued`. An atom of digits may also break inside."""

    tex: str
    width: float
    glued: bool = False


_SIGNS = {"+": Atom(" + ", 12.3), "-": Atom(" - ", 12.3), "=": Atom(" = ", 13.4), "*": Atom(r" \cdot ", 7.3)}
_THIN_SPACE, _OPENING = Atom(r"\,", 1.7), Atom("(", 3.9)


def width_of(atoms: Iterable[Atom]) -> float:
    return sum(atom.width for atom in atoms)


def tex_of(atoms: Iterable[Atom]) -> str:
    return "".join(atom.tex for atom in atoms)


def _digits(text: str) -> Atom:
    return Atom(text, _DIGIT * len(text))


def typewriter(text: str) -> str:
    return rf"\texttt{{{''.join(typewriter_letters(text))}}}"


def typeset(
    piece: Any, name: Callable[[str], str] = typewriter, widest: float = _WIDEST_FRACTION
) -> list[list[Atom]]:
    """Any piece but words and names, and after it the lines that define its N and D."""
    if isinstance(piece, Decimal) and "e" in piece.digits:
        return [[Atom(r"{}\approx ", 13.4), *typeset(Scientific(piece.digits))[0]]]
    if isinstance(piece, Decimal):
        integer, point, places = piece.digits.removeprefix("-").partition(".")
        sign = ("{}= " if piece.is_exact else r"{}\approx ") + "-" * piece.digits.startswith("-")
        number = _glued([_digits(integer), Atom(point, 2.8), _digits(places)], 3)
        return [[Atom(sign, 21.2 if sign.endswith("-") else 13.4), *number]]
    if isinstance(piece, Scientific) and "e" in piece.text:
        mantissa, _, power = piece.text.partition("e")
        return [[Atom(rf"{mantissa}\cdot10^{{{int(power)}}}", 5 * len(mantissa) + 4 * len(power) + 18)]]
    setter = _Typesetter(name, widest)
    return [setter.atoms(float(piece.text) if isinstance(piece, Scientific) else piece), *setter.deferred]


class _Typesetter:
    """A fraction too wide for a line is set as N/D, and `deferred` gets the lines that define the two."""

    def __init__(self, name: Callable[[str], str], widest: float) -> None:
        self.name, self.widest = name, widest
        self.deferred: list[list[Atom]] = []

    def atoms(self, value: Any) -> list[Atom]:
        if isinstance(value, Expression):
            return self._expression(value)
        if isinstance(value, float):
            return [Atom(r"\infty" if value > 0 else r"-\infty", 18)]
        value = simplest(value)
        if isinstance(value, Formula):
            form = factor(value)
            constant = form.constant
            numerator = self._product(abs(constant.numerator), form.numerator, form.names, constant < 0)
            denominator = self._product(constant.denominator, form.denominator, form.names, False)
        else:
            constant = mpq(value)
            numerator, denominator = ([_digits(str(abs(part)))] for part in constant.as_integer_ratio())
        body = numerator if denominator == [_digits("1")] else [self._fraction(numerator, denominator)]
        return [Atom("-", 7.8), *_glued(body)] if constant < 0 else body

    def _fraction(self, numerator: list[Atom], denominator: list[Atom]) -> Atom:
        if max(width_of(numerator), width_of(denominator)) > self.widest:
            numerator, denominator = self._deferred("N", numerator), self._deferred("D", denominator)
        width = max(width_of(numerator), width_of(denominator)) + 2.5
        return Atom(rf"\frac{{{tex_of(numerator)}}}{{{tex_of(denominator)}}}", width)

    def _deferred(self, letter: str, atoms: list[Atom]) -> list[Atom]:
        tex = rf"\mathcal{{{letter}}}"
        primes = sum(line[0].tex.startswith(tex) for line in self.deferred)
        name = Atom(tex + "'" * primes, 10.5 + 3 * primes)
        self.deferred.append([name, _SIGNS["="], *atoms])
        return [name]

    def _product(
        self, constant: Any, factors: Sequence[Factor], names: Sequence[str], signed: bool
    ) -> list[Atom]:
        atoms = [_digits(str(constant))] if constant != 1 or not factors else []
        alone = not atoms and len(factors) == 1 and not signed
        for terms, power in factors:
            body = [atom for place, term in enumerate(terms) for atom in self._term(term, names, place)]
            if len(terms) > 1 and (power > 1 or not alone):
                body = _bracketed(body)
            atoms += [_THIN_SPACE] * bool(atoms) + body + _raised(power)
        return atoms

    def _term(self, term: Term, names: Sequence[str], place: int) -> list[Atom]:
        coefficient, powers = term
        atoms = [_digits(str(abs(coefficient)))] if abs(coefficient) != 1 or not any(powers) else []
        for name, power in zip(names, powers, strict=True):
            if power:
                spaced = [_THIN_SPACE] * (bool(atoms) and len(names) > 1)
                atoms += _glued([*spaced, self._symbol(name), *_raised(power)], len(spaced) + 1)
        sign = [_SIGNS["-"]] if coefficient < 0 else [_SIGNS["+"]] * bool(place)
        return [*sign, *_glued(atoms)] if sign else [atoms[0]._replace(glued=False), *atoms[1:]]

    def _symbol(self, name: str) -> Atom:
        width = sum(_LETTER if "a" <= each <= "v" and each != "m" else _WIDE_LETTER for each in name)
        return Atom(tex, width) if (tex := _symbol(name)) else self._name(name)

    def _name(self, text: str) -> Atom:
        return Atom(self.name(text), TYPEWRITER * len(typewriter_letters(text)))

    def _expression(self, expression: Expression) -> list[Atom]:
        kind, parts = expression.kind, expression.parts
        if kind in _SIGNS:
            return self._operation(expression)
        if kind == "/":
            return [self._fraction(*map(self.atoms, parts))]
        if kind == "^":
            exponent = self.atoms(parts[1])
            exponent = self._deferred("E", exponent) if width_of(exponent) > self.widest / 2 else exponent
            return [*self._grouped(*bracketed_parts(expression)[0]), _script("^", exponent)]
        if kind == "template":
            inner = list(map(self.atoms, parts[2:]))
            whole = Atom(parts[1] % tuple(map(tex_of, inner)), 15 + sum(map(width_of, inner)))
            return inner[0] if parts[1] == "%s" else [whole]  # lines may break inside a bare part
        if kind == "call":
            return _bracketed(self.atoms(parts[1]), Atom(f"{parts[0]}(", 10))
        if kind == "indexed":
            letter, index = parts
            shown = self._name(index) if isinstance(index, str) else _digits(number_text(index))
            return [Atom(letter, 7.5), _script("_", [shown])]
        return self._operator(kind, [self.atoms(part) for part in parts], parts)

    def _operator(self, kind: str, set_parts: list[list[Atom]], parts: Sequence[Any]) -> list[Atom]:
        if kind == "e":
            return [Atom("e", 4.7)]
        if kind == "modulo":
            value, residue, prime = set_parts
            modulus = _bracketed(prime, Atom(r"\quad(\mathrm{mod}\ ", 37))
            return [*value, Atom(r" \equiv ", 13.4), *_glued(residue), *modulus]
        index, *ends = map(tex_of, set_parts[1:])
        tex = rf"\sum_{{{index}={ends[0]}}}^{{{ends[1]}}}" if ends else rf"\lim_{{{index}\to\infty}}"
        head = Atom(tex, 20 + sum(map(width_of, set_parts[1:])) * _SCRIPT)
        return [head, *_glued(self._grouped(parts[0], binding(parts[0]) < PRODUCT))]

    def _operation(self, expression: Expression) -> list[Atom]:
        atoms: list[Atom] = []
        for part, needs_brackets in bracketed_parts(expression):
            body = self._grouped(part, needs_brackets)
            is_number = not needs_brackets and (binding(part) == QUOTIENT or _starts_with_a_value(part))
            sign = _THIN_SPACE if expression.kind == "*" and not is_number else _SIGNS[expression.kind]
            atoms += [sign._replace(glued=expression.kind == "*"), *_glued(body)] if atoms else body
        return atoms

    def _grouped(self, value: Any, needs_brackets: bool) -> list[Atom]:
        atoms = self.atoms(value)
        if not needs_brackets:
            return atoms
        if not any(r"\frac" in atom.tex or r"\binom" in atom.tex for atom in atoms):
            return _bracketed(atoms)
        # Unlike \left and \right, these may end up on different lines.
        return [Atom(r"\biggl(", 7.4), *_glued(atoms), Atom(r"\biggr)", 7.4, True)]


def _bracketed(atoms: list[Atom], opening: Atom = _OPENING) -> list[Atom]:
    return [opening, *_glued(atoms), Atom(")", 3.9, True)]


def _starts_with_a_value(part: Any) -> bool:
    """Whether a factor starts with a number or formula, and so needs a dot before it."""
    return not isinstance(part, Expression) or (part.kind in "+*" and _starts_with_a_value(part.parts[0]))


def _glued(atoms: list[Atom], count: int = 1) -> list[Atom]:
    return [*(atom._replace(glued=True) for atom in atoms[:count]), *atoms[count:]]


def _raised(power: int) -> list[Atom]:
    return [] if power == 1 else [_script("^", [_digits(str(power))])]


def _script(sign: str, atoms: list[Atom]) -> Atom:
    return Atom(f"{sign}{{{tex_of(atoms)}}}", width_of(atoms) * _SCRIPT + 0.6, True)


def broken(atoms: Sequence[Atom]) -> Iterator[str]:
    """The TeX of each line. A run of digits too long for one goes on in the next, 64 to a line."""
    line: list[Atom] = []
    used = 0.0
    for group in _groups(atoms):
        fits_a_line = width_of(group) <= _ROOM
        for unit in [group] if fits_a_line else ([atom] for atom in group):
            width = width_of(unit)
            if width > _DIGITS_PER_LINE * _DIGIT and len(unit) == 1 and unit[0].tex.isdigit():
                *full, rest = runs(unit[0].tex, _DIGITS_PER_LINE)
                yield from [tex_of(line)] * bool(line) + full
                line, used = [_digits(rest)], _DIGIT * len(rest)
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
        fits = len(side) > 2 and width_of(side) <= _ROOM
        yield from [side] if fits else _split(side, lambda atom: not atom.glued)


def _split(atoms: Sequence[Atom], is_first: Callable[[Atom], bool]) -> list[list[Atom]]:
    starts = [place for place, atom in enumerate(atoms) if not place or is_first(atom)]
    return [list(atoms[start:end]) for start, end in pairwise([*starts, len(atoms)])]
