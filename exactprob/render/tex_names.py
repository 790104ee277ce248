"""Users' text in TeX, where it must stay text, with no package and no font beyond the basic ones."""

import re
import unicodedata
from contextlib import suppress

from exactprob.errors import printable

_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030c\u0327", "`'^~=u\"vc", strict=True))
_LETTERS = {"ß": r"\ss", "æ": r"\ae", "Æ": r"\AE", "œ": r"\oe", "Œ": r"\OE", "ø": r"\o", "Ø": r"\O"}
_UNLIKE_LATIN = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"}
_LONGEST_WORD = 16  # so many of the widest letter fit a line of a title
# The empty groups keep TeX from joining two signs into another.
_PUNCTUATION = {
    "-": "-{}",
    "'": "'{}",
    "\N{EN DASH}": "--{}",
    "\N{EM DASH}": "---{}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{}`{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'{}",
    "\N{LEFT DOUBLE QUOTATION MARK}": "{}``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "'" * 2,
}
_IN_MATHJAX = {
    "\\": r"\backslash ",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    " ": r"\ ",
    "<": r"{\lt}",
    ">": r"{\gt}",
}


def typewriter_letters(text: str) -> list[str]:
    """TeX for each place of the text in a fixed-width font. A letter that TeX lacks shows its code point."""
    return [place for letter in printable(text) for place in _places(letter)]


def roman_text(text: str) -> str:
    """TeX for the text in the running font. Signs that this font lacks come from the fixed-width one."""
    words = (
        [place for letter in word for place in _roman_places(letter)] for word in printable(text).split()
    )
    return "\n".join(
        "\\allowbreak%\n".join(
            "".join(word[at : at + _LONGEST_WORD]) for at in range(0, len(word), _LONGEST_WORD)
        )
        for word in words
    )


def plain_words(text: str) -> str:
    """Our own words, spaced as they are. They may quote a flag or a state."""
    return re.sub(r"--|[^A-Za-z0-9 .,:;()'/=+-]", lambda sign: roman_text(sign[0]), text)


def mathjax_name(text: str) -> str:
    """MathJax and KaTeX know no text-mode escapes, so the name is set as mathematics."""
    letters = (
        _IN_MATHJAX.get(letter) or ("\\" + letter if letter in "_%&#${}" else f"{{{letter}}}")
        if not letter.isalnum()
        else letter
        for letter in printable(text)
    )
    return rf"\mathtt{{{''.join(letters)}}}"


def mathjax_prose(text: str, font: str = r"\text") -> str:
    """Words and plain punctuation in the running font, and any other sign as in a name."""
    parts = re.split(r"([_\\{}$%&#^~<>`]+)", printable(text))
    return "".join(
        mathjax_name(part) if place % 2 else f"{font}{{{part}}}" for place, part in enumerate(parts) if part
    )


def symbol(name: str) -> str | None:
    """A symbol's name as mathematics, if it can be set that way."""
    if re.fullmatch(r"[a-z]{2,7}", name):
        with suppress(KeyError):
            name = unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}")
    if match := re.fullmatch(r"(.)(?:_([A-Za-z0-9]+))?", name):
        letter = match[1] if match[1].isascii() and match[1].isalpha() else _greek(match[1])
        if letter:
            return f"{letter}_{{{match[2]}}}" if match[2] else letter
    return r"\mathit{" + name.replace("_", r"\_") + "}" if re.fullmatch(r"\w+", name, re.ASCII) else None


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
