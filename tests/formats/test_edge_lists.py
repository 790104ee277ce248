import gzip
import io
import sys
import unicodedata
from fractions import Fraction

import pytest

from exactprob import InputError, read_chain
from tests.formats.helpers import HEADER, moves, read, refusal, starts
from tests.oracles import chains as oracle

BODY = "café,mid game,0.25\ncafé,lose,0.75\nmid game,café,0.125\nmid game,win,0.5\nmid game,lose,0.375\n"
CLEAN = HEADER + BODY
GAME = {
    "café": {"mid game": "1/4", "lose": "3/4"},
    "mid game": {"café": "1/8", "win": "1/2", "lose": "3/8"},
}


def each_row(change, text=CLEAN, separator=","):
    return "".join(separator.join(change(line.split(","))) + "\n" for line in text.splitlines())


def each_chance(spell):
    return each_row(lambda row: [*row[:2], spell(row[2])], BODY)


def percent(text):
    return f"{float(text) * 100:g}"


ORDINARY = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEADER + each_chance(lambda text: f'"{text.replace(".", ",")}"'),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace("mid game", '"mid game"').replace(",", "   "),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "Markdown": each_row(lambda row: ["", *row, ""], HEADER + "---,:--,--:\n" + BODY, " | "),
    "code fence": f"```csv\n{CLEAN}```\n",
    "percentages": HEADER + each_chance(lambda text: percent(text) + "%"),
    "percent in the header": "from,to,Probability (%)\n" + each_chance(percent),
    "fractions of a percent": "from,to,percent\n" + each_chance(lambda text: str(Fraction(text) * 100)),
    "exponents": HEADER + each_chance(lambda text: f"{float(text):.2E}"),
    "no leading zero": CLEAN.replace("0.", "."),
    "fractions kept as text": HEADER + each_chance(lambda text: f"'{Fraction(text)}"),
    "fractions as formulas": HEADER + each_chance(lambda text: f"={Fraction(text)}"),
    "one-character fractions": CLEAN.replace("0.25", "¼").replace("0.375", "⅜"),
    "full-width digits": CLEAN.replace("0.25", "\uff10\uff0e\uff12\uff15"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "My game, version 2\n\n" + CLEAN,
    "export details": "Exported,2024-01-06,\nBy,script,\n,,\n" + CLEAN,
    "comments": "# a game\n" + CLEAN.replace("mid game,win", "# café,win,1\nmid game,win"),
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "row of units": HEADER + ",,-\n" + BODY,
    "row of totals": CLEAN + "Total,,2\n",
    "repeated header": CLEAN.replace("mid game,win", HEADER + "mid game,win"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "leading column": each_row(lambda row: ["", *row]),
    "unknown column": each_row(lambda row: [*row, "remark"]),
    "padded cells": CLEAN.replace(",", " ,  "),
    "quoted cells": each_row(lambda row: [f'"{cell}"' for cell in row]),
    "capitals": HEADER.upper() + BODY,
    "reversed columns": each_row(reversed),
    "synonyms": "source,target,prob\n" + BODY,
    "longer headings": "From State,to_node,Transition Probability\n" + BODY,
    "no header": BODY,
    "no header, with semicolons": BODY.replace(",", ";").replace(".", ","),
    "no header, with a title": "My game\n" + BODY,
    "one accent stored apart": CLEAN.replace("café", unicodedata.normalize("NFD", "café"), 1),
    "one no-break space": CLEAN.replace("mid game", "mid\xa0game", 1),
    "one zero-width space": CLEAN.replace("lose", "lose\u200b", 1),
    "repeated moves": CLEAN.replace("win,0.5\n", "win,0.2\nmid game,win,0.3\n"),
    "a move of chance 0": CLEAN + "café,win,0\n",
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_files_give_the_clean_chain(kind):
    chain = read(ORDINARY[kind])
    assert moves(chain) == GAME
    assert starts(chain) == [{"café": "1"}]


def test_a_path_and_standard_input_give_the_oracles_answer(tmp_path, monkeypatch):
    table = {state: {to: Fraction(chance) for to, chance in row.items()} for state, row in GAME.items()}
    path = tmp_path / "jeux (copie 2) é.JSON"  # the content tells the format
    path.write_bytes(CLEAN.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    for source in (path, str(path), "-", io.StringIO(CLEAN)):
        assert read_chain(source).probability("win") == oracle.probability(table, "café", {"win"})


def test_the_start_can_be_replaced():
    assert starts(read(CLEAN, start="mid game")) == [{"mid game": "1"}]
    assert starts(read(CLEAN, start={"win": "1/3", "café": "2/3"})) == [{"win": "1/3", "café": "2/3"}]
    assert 'no state "mid gam" to start in; did you mean "mid game"' in refusal(CLEAN, start="mid gam")
    assert "the chances of the start add up to 1/3" in refusal(CLEAN, start={"win": "1/3"})


def test_windows_1252_that_holds_a_valid_piece_of_utf_8_is_no_mixture():
    assert moves(read(f"{HEADER}„Fuß“,«CAFÉ»,1\n".encode("cp1252"))) == {"„Fuß“": {"«CAFÉ»": "1"}}


def test_names_are_text():
    assert moves(read(HEADER + "1,01,1\n01,#1,1\n#1,to,1\n")) == {
        "1": {"01": "1"},
        "01": {"#1": "1"},
        "#1": {"to": "1"},
    }


def test_a_first_move_in_the_words_of_a_header_is_a_move():
    for text in ("start,end,1/4\nstart,lose,3/4\n", "start,end,p\nstart,lose,1-p\n"):
        chain = read(text, values={"p": "1/4"} if "p" in text else None)
        assert moves(chain) == {"start": {"end": "1/4", "lose": "3/4"}}


@pytest.mark.parametrize(
    ("separator", "large", "small"),
    [
        (",", "1500.75", "500.25"),
        (",", '"1,500.75"', "500.25"),
        (",", "$1500.75", "$500.25"),
        (";", "1.500,75", "500,25"),
        (";", "1\xa0500,75", "500,25"),
        (";", "1.500", "500,0"),
        (";", "1'500", "500"),
        (",", '"3,000,000"', '"1,000,000"'),
    ],
)
def test_weights_are_divided_by_their_sum(separator, large, small):
    rows = [("from", "to", "weight"), ("a", "b", large), ("a", "c", small)]
    assert moves(read("\n".join(map(separator.join, rows)))) == {"a": {"b": "3/4", "c": "1/4"}}


@pytest.mark.parametrize("header", ["from,to,probability,reward\n", "From,To,Chance,Payoff\n", ""])
def test_rewards_are_earned_on_moves(header):
    chain = read(header + "a,a,1/2,\na,b,1/4,10\na,b,1/8,\N{MINUS SIGN}4\na,c,1/8,0.8\nb,c,1,0\n")
    assert chain.expected_reward() == 2 * (Fraction(10, 4) - Fraction(4, 8) + Fraction(1, 10))


@pytest.mark.parametrize(
    ("name", "respelled"),
    [
        ("lose", "LOSE"),
        ("lose", "lose."),
        ("lose", "\uff4c\uff4f\uff53\uff45"),
        ("mid game", "mid  game"),
        ("12", "12.0"),
        ("12", "1.2E+01"),
        ("12", "\uff11\uff12"),
    ],
)
def test_a_respelled_name_that_becomes_an_ending_is_refused(name, respelled):
    text = f"{HEADER}a,{respelled},1\n{name},b,1\n"
    assert f'game: "{respelled}" and "{name}" look alike' in refusal(text)
    assert read(f"{text}{respelled},{respelled},1\n").endings()[respelled] == 1


def test_a_respelled_name_that_takes_some_weights_is_refused():
    assert '"HOME" and "home" look alike' in refusal("from,to,weight\nHOME,buy,1\nhome,leave,3\n")


def test_like_names_that_both_have_moves_are_meant():
    assert moves(read(HEADER + "a,A,1\nA,b,1\n")) == {"a": {"A": "1"}, "A": {"b": "1"}}


def test_a_title_that_may_be_a_move_is_refused():
    assert 'line 1: "a b 1" may be a move or a title' in refusal("a b 1\nb,c,1\nc,d,1\n")
    assert read("Rules of 2024\nb,c,1\nc,d,1\n").expected_steps() == 2


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("1/0", "divides by zero"),
        ("1 1/2", "is a mixed number"),
        ("nan", "is not a finite number"),
        ("inf", "is not a finite number"),
        ("n/a", "stands where a number should be"),
        ("#DIV/0!", "stands where a number should be"),
        ("about 0.5", "is not a number or a formula"),
        ("1e3x", "is not a number or a formula"),
        ("2-", "is not a number or a formula"),
        ("__import__('os')", "is not a number or a formula"),
        *(
            (date, "is a date; spreadsheets")
            for date in ("6-Jan", "Jan-36", "1/6/2024", "2024-01-06", "01. Jun")
        ),
    ],
)
def test_a_bad_cell_is_refused_with_file_line_and_state(cell, cause):
    message = refusal(f"{HEADER}a,b,1\n\nb,c,{cell}\n")
    assert message.startswith(f'game, line 4: in state "b", "{cell}" {cause}')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,b,1\nb,c,1/2\nb,d,3/4\n", 'line 3: the chances out of "b" add up to 5/4, not 1'),
        (HEADER + "a,b,3/2\na,c,-1/2\n", 'line 2: the chances out of "a" include the negative -1/2'),
        (HEADER + "a,b,45297\n", "45297 may be a fraction that a spreadsheet turned into a date"),
        (HEADER + "a,b,1\nb,c", 'line 3: the row has nothing in the column "probability"'),
        (HEADER + "a,,1\n", 'line 2: the row has nothing in the column "to"'),
        (HEADER + "a,b,1\n,c,1\n", 'line 3: the row has nothing in the column "from"'),
        (HEADER + "a,b,0,5\n", "line 2: the row has 4 cells, but the table has 3 columns"),
        (HEADER + 'a,b,1\n"b,c,1\n', "line 3: a quotation mark is never closed"),
        (HEADER + "a,#REF!,1\n", 'line 2: "#REF!" is a spreadsheet\'s error'),
        (HEADER + "a,# 1,1\n# 1,b,1\n", 'line 3: this is a comment, but "# 1" is also a state'),
        (",to_dry,to_wet\n", 'line 1: the header ",to_dry,to_wet" is not like from,to,probability'),
        (HEADER, "the table has a header but no moves"),
        ("from,probability\na,1\n", 'line 1: the header has no column "to"'),
        ("from,source,to,prob\na,a,b,1\n", 'line 1: the columns "from" and "source" could each be "from"'),
        ("from,to,prob,weight\na,b,1,1\n", "could each hold the chances"),
        ("von,nach,wert\na,b,1\n", 'line 1: the header "von,nach,wert" is not like from,to,probability'),
        ("a,b,\na,c,1/2\nb,c,1\nc,d,1\n", 'line 1: the row has nothing in the column "probability"'),
        (BODY.replace("0.25", "NaN"), 'line 1: in state "café", "NaN" is not a finite number'),
        ("from,to,weight\na,b,0\n", 'line 2: the weights out of "a" add up to 0'),
        ("from,to,weight\na,b,2\na,c,-1\n", 'line 2: the weights out of "a" include the negative -1'),
        ('from,to,weight\na,b,"1,200"\na,c,3\n', 'line 2: in state "a", "1,200" is ambiguous'),
        ("from;to;weight\na;b;1.200\na;c;3\n", 'line 2: in state "a", "1.200" is ambiguous'),
        ("from,to,probability,reward\na,b,1,(2)\n", '"(2)" may be a negative number'),
        (" \n", "the file is empty"),
        (HEADER + "a,b\0,1\n", "this is not text"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (gzip.compress(CLEAN.encode())[:-12], "the gzip file is truncated"),
        (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "the gzip file is truncated or damaged"),
        (f"{HEADER}a,café,1\n".encode() + "café,b,1\n".encode("cp1252"), '"é" in both UTF-8 and Windows'),
        (f"{HEADER}a,café,1\n".encode("cp1252") + "café,b,1\n".encode(), '"é" in both UTF-8 and Windows'),
        (f"{HEADER}a,Ávila,1\n".encode() + "Ávila,b,1\n".encode("cp1252"), "mixes encodings"),
        (CLEAN.encode("utf-16")[:-1], "truncated or damaged"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_a_bad_table_is_refused_by_name(content, message):
    found = refusal(content)
    assert found.startswith("game")
    assert message in found


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent\.csv: no such file"):
        read_chain(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot read"):
        read_chain(tmp_path)
