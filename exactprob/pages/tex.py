"""Mathematics and users' text as TeX, in atoms whose widths are known, so that lines can be broken.

Users' text stays text, with no package and no font beyond the basic ones. Widths are upper estimates in
points, for 10 pt Computer Modern.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.base.errors import printable
from exactprob.numbers.formulas import Expression, Factor, Factored, Formula, Term, factor, simplest
from exactprob.pages.blocks import Decimal, Scientific
from exactprob.pages.text import PRODUCT, QUOTIENT, binding, bracketed_parts

LINE = 343.0  # the article class has 345
_DIGIT = 5.01
TYPEWRITER = 5.25
_DIGITS = re.compile(r"[0-9]{1,64}|.")  # as many as fit a line
_LETTER = 6.5
_WIDE_LETTER = 11.0
_SCRIPT = 0.82
_WIDEST_FRACTION = LINE - 22
_ROOM = LINE - 3  # a line that starts with a sign gains the space before it

_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030c\u0327", "`'^~=u\"vc", strict=True))
_LETTERS = {"ß": r"\ss", "æ": r"\ae", "Æ": r"\AE", "œ": r"\oe", "Œ": r"\OE", "ø": r"\o", "Ø": r"\O"}
# The Greek letters that TeX has, which are those unlike a Latin one.
_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
_GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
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
    if name.islower() and name in _GREEK.values():
        return f"\\{name} "
    if match := re.fullmatch(rf"([A-Za-z{''.join(_GREEK)}])(?:_([A-Za-z0-9]+))?", name):
        letter = f"\\{_GREEK[match[1]]} " if match[1] in _GREEK else match[1]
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
    if letter in _GREEK:
        return [rf"\ensuremath{{\{_GREEK[letter]}}}", ""]  # up to two places wide
    return list(f"<U+{ord(letter):04X}>")


class Atom(NamedTuple):
    """A line may break before it."""

    tex: str
    width: float


_SIGNS = {"+": Atom(" + ", 12.3), "-": Atom(" - ", 12.3), "=": Atom(" = ", 13.4), "*": Atom(r" \cdot ", 7.3)}
_THIN_SPACE, _MINUS, _OPENING, _CLOSING = Atom(r"\,", 1.7), Atom("-", 7.8), Atom("(", 3.9), Atom(")", 3.9)
_CONGRUENT, _MODULO = Atom(r" \equiv ", 13.4), Atom(r"\quad(\mathrm{mod}\ ", 37)
# A line breaks between the sides of an equation, or else between terms, or else between factors.
_BREAKS = ({_SIGNS["="], _CONGRUENT}, {_SIGNS["+"], _SIGNS["-"], _MODULO}, {_SIGNS["*"], _THIN_SPACE})


def width_of(atoms: Iterable[Atom]) -> float:
    return sum(atom.width for atom in atoms)


def tex_of(atoms: Iterable[Atom]) -> str:
    return "".join(atom.tex for atom in atoms)


def typewriter(text: str) -> str:
    return rf"\texttt{{{''.join(typewriter_letters(text))}}}"


def typeset(
    piece: Any, name: Callable[[str], str] = typewriter, widest: float = _WIDEST_FRACTION
) -> list[list[Atom]]:
    """Any piece but words and names, and after it the lines that define its N and D."""
    if isinstance(piece, Decimal):
        return [[Atom("{}= " if piece.is_exact else r"{}\approx ", 13.4), *_number(piece.digits)]]
    if isinstance(piece, Scientific) and "e" in piece.text:
        return [_number(piece.text)]
    setter = _Typesetter(name, widest)
    return [setter.atoms(float(piece.text) if isinstance(piece, Scientific) else piece), *setter.deferred]


def _number(number: object) -> list[Atom]:
    """An integer, or text such as -0.25 or 6.2e-61."""
    mantissa, _, power = str(number).partition("e")
    atoms = [_MINUS if run == "-" else Atom(run, _DIGIT * len(run)) for run in _DIGITS.findall(mantissa)]
    return [*atoms, Atom(rf"\cdot10^{{{int(power)}}}", 4 * len(power) + 18)] if power else atoms


class _Typesetter:
    """A fraction too wide for a line is set as N/D, and `deferred` gets the lines that define the two."""

    def __init__(self, name: Callable[[str], str], widest: float) -> None:
        self.name, self.widest = name, widest
        self.deferred: list[list[Atom]] = []

    def atoms(self, value: Any) -> list[Atom]:
        if isinstance(value, Expression):
            return self._operation(value) if value.kind in _SIGNS else self._expression(value)
        if isinstance(value, float):
            return [Atom(r"\infty" if value > 0 else r"-\infty", 18)]
        value = simplest(value)
        form = factor(value) if isinstance(value, Formula) else Factored((), mpq(value), (), ())
        above, below = form.constant.as_integer_ratio()
        body = self._product(above, form.numerator, form.names)
        if below != 1 or form.denominator:
            body = self._fraction(body, self._product(below, form.denominator, form.names))
        return [_MINUS, *body] if above < 0 else body

    def _fraction(self, numerator: list[Atom], denominator: list[Atom]) -> list[Atom]:
        if max(width_of(numerator), width_of(denominator)) > self.widest:
            numerator, denominator = self._deferred("N", numerator), self._deferred("D", denominator)
        width = max(width_of(numerator), width_of(denominator)) + 2.5
        return [Atom(rf"\frac{{{tex_of(numerator)}}}{{{tex_of(denominator)}}}", width)]

    def _deferred(self, letter: str, atoms: list[Atom]) -> list[Atom]:
        tex = rf"\mathcal{{{letter}}}"
        primes = sum(line[0].tex.startswith(tex) for line in self.deferred)
        name = Atom(tex + "'" * primes, 10.5 + 3 * primes)
        self.deferred.append([Atom(f"{name.tex} = ", name.width + _SIGNS["="].width), *atoms])
        return [name]

    def _product(self, constant: Any, factors: Sequence[Factor], names: Sequence[str]) -> list[Atom]:
        """Without the constant's sign."""
        atoms = _number(abs(constant)) if abs(constant) != 1 or not factors else []
        for terms, power in factors:
            body = [atom for term in terms for atom in self._term(term, names)]
            body = body[1:] if body[0] == _SIGNS["+"] else body
            if len(terms) > 1 and (power > 1 or constant != 1 or len(factors) > 1):
                body = _bracketed(body)
            atoms += [_THIN_SPACE] * bool(atoms) + body + _raised(power)
        return atoms

    def _term(self, term: Term, names: Sequence[str]) -> list[Atom]:
        coefficient, powers = term
        atoms = _number(abs(coefficient)) if abs(coefficient) != 1 or not any(powers) else []
        for name, power in compress(zip(names, powers, strict=True), powers):
            width = sum(_LETTER if "a" <= each <= "v" and each != "m" else _WIDE_LETTER for each in name)
            symbol = Atom(tex, width) if (tex := _symbol(name)) else self._name(name)
            atoms += [_THIN_SPACE] * (bool(atoms) and len(names) > 1) + [symbol, *_raised(power)]
        return [_SIGNS["-" if coefficient < 0 else "+"], *atoms]

    def _name(self, text: str) -> Atom:
        return Atom(self.name(text), TYPEWRITER * len(typewriter_letters(text)))

    def _expression(self, expression: Expression) -> list[Atom]:
        match expression.kind, *expression.parts:
            case "/", above, below:
                return self._fraction(self.atoms(above), self.atoms(below))
            case "^", _, power:
                exponent = self.atoms(power)
                exponent = self._deferred("E", exponent) if width_of(exponent) > self.widest / 2 else exponent
                return [*self._grouped(*bracketed_parts(expression)[0]), _script("^", exponent)]
            case "template", _, "%s", part:
                return self.atoms(part)  # lines may break inside it
            case "template", _, layout, *parts:
                inner = list(map(self.atoms, parts))
                return [Atom(layout % tuple(map(tex_of, inner)), 15 + sum(map(width_of, inner)))]
            case "call", letter, argument:
                return _bracketed(self.atoms(argument), Atom(f"{letter}(", 10))
            case "indexed", letter, index:
                shown = [self._name(index)] if isinstance(index, str) else self.atoms(index)
                return [Atom(letter, 7.5), _script("_", shown)]
            case "modulo", *parts:
                value, residue, prime = map(self.atoms, parts)
                return [*value, _CONGRUENT, *residue, _MODULO, *prime, _CLOSING]
            case "sum" | "limit", term, *parts:
                index, *ends = map(tex_of, inner := list(map(self.atoms, parts)))
                tex = rf"\sum_{{{index}={ends[0]}}}^{{{ends[1]}}}" if ends else rf"\lim_{{{index}\to\infty}}"
                head = Atom(tex, 20 + sum(map(width_of, inner)) * _SCRIPT)
                return [head, *self._grouped(term, binding(term) < PRODUCT)]
        return [Atom("e", 4.7)]

    def _operation(self, expression: Expression) -> list[Atom]:
        atoms: list[Atom] = []
        for part, needs_brackets in bracketed_parts(expression):
            is_number = not needs_brackets and (binding(part) == QUOTIENT or _starts_with_a_value(part))
            sign = _THIN_SPACE if expression.kind == "*" and not is_number else _SIGNS[expression.kind]
            atoms += [sign] * bool(atoms) + self._grouped(part, needs_brackets)
        return atoms

    def _grouped(self, value: Any, needs_brackets: bool) -> list[Atom]:
        atoms = self.atoms(value)
        if needs_brackets and re.search(r"\\frac|\\binom", tex_of(atoms)):
            # Unlike \left and \right, these may end up on different lines.
            return [Atom(r"\biggl(", 7.4), *atoms, Atom(r"\biggr)", 7.4)]
        return _bracketed(atoms) if needs_brackets else atoms


def _bracketed(inner: list[Atom], opening: Atom = _OPENING) -> list[Atom]:
    """No line breaks inside short brackets."""
    atoms = [opening, *inner, _CLOSING]
    return [Atom(tex_of(atoms), width_of(atoms))] if width_of(atoms) < LINE / 4 else atoms


def _starts_with_a_value(part: Any) -> bool:
    """Whether a factor starts with a number or formula, and so needs a dot before it."""
    return not isinstance(part, Expression) or (part.kind in "+*" and _starts_with_a_value(part.parts[0]))


def _raised(power: int) -> list[Atom]:
    return [] if power == 1 else [_script("^", _number(power))]


def _script(sign: str, atoms: list[Atom]) -> Atom:
    return Atom(f"{sign}{{{tex_of(atoms)}}}", width_of(atoms) * _SCRIPT + 0.6)


def broken(atoms: list[Atom]) -> Iterator[str]:
    """The TeX of each line."""
    line: list[Atom] = []
    used = 0.0
    for unit in _units(atoms, _BREAKS):
        width = width_of(unit)
        if line and used + width > _ROOM:
            yield tex_of(line)
            line, used = [], 0.0
        line += unit
        used += width
    yield tex_of(line)


def _units(atoms: list[Atom], breaks: Sequence[set[Atom]]) -> list[list[Atom]]:
    """What stands between two of the first breaks stays together if it fits a line."""
    if width_of(atoms) <= _ROOM or len(atoms) == 1:
        return [atoms]
    if all(each.isdisjoint(atoms) for each in breaks):
        return [[atom] for atom in atoms]
    starts = [place for place, atom in enumerate(atoms) if not place or atom in breaks[0]]
    return [unit for start, end in pairwise([*starts, None]) for unit in _units(atoms[start:end], breaks[1:])]
