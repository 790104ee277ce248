"""State names in tables, spelled so that neither a spreadsheet nor our reader changes them.

A name that a spreadsheet would run or convert gets an apostrophe in front: `'=1+1`, `'01`, `'1/2`.
One that a table cannot hold at all follows the apostrophe as a JSON string: `'" padded "`.
"""

import json
import re
import unicodedata

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|mrz|mär|mai|okt|dez|janv|févr|mars|avr|juin|juil|août|déc"
    r"|ene|abr|ago|dic)"
)
ERROR_VALUE = re.compile(r"#(?:[A-ZÀ-Þ][A-ZÀ-Þ/0]*[!?]|N/A|NV)(?!\w)")  # #DIV/0!, #NAME?, #WERT!
_CONVERTED = re.compile(
    rf"""
    (?!(?:0|[1-9][0-9]{{0,10}})\Z)                          # a short whole number comes back as it was
    (?: [=+@\#-].*                                          # a formula, or a comment of ours
      | true | false
      | (?=.*[0-9]) (?:[0-9.,:/%()$€£\s+-] | (?<=[0-9])e(?=[+-]?[0-9]) | [ap]m | {MONTH})*+
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_UNBROKEN_SPACES = str.maketrans("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "  ")


def name_to_cell(name: str) -> str:
    if _needs_escapes(name):
        return "'" + json.dumps(name)
    return "'" + name if _needs_apostrophe(name) else name


def cell_to_name(cell: str) -> str:
    """The name in a cell without padding. An apostrophe that guards nothing is part of the name."""
    if cell.isascii() and not cell.startswith("'"):
        return cell
    cell = unicodedata.normalize("NFC", cell).translate(_UNBROKEN_SPACES)  # as copied from a web page
    if cell.startswith("'\""):
        try:
            name: str = json.loads(cell[1:])
        except ValueError:
            return cell
        return name
    return cell[1:] if cell.startswith("'") and _needs_apostrophe(cell) else cell


def _needs_apostrophe(name: str) -> bool:
    return bool(_CONVERTED.fullmatch(name.lstrip("'")))


def _needs_escapes(name: str) -> bool:
    return (
        not name
        or name != name.strip()
        or not name.isprintable()
        or name.startswith("'\"")
        or not unicodedata.is_normalized("NFC", name)
    )
