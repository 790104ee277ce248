import pytest

from exactprob import LimitError
from exactprob.games.roulette.contest import read_contest
from tests.formats.helpers import named_stream, refusal

CLEAN = "3\n\n3 3 1\n\n2 2 2\n\n4 1000 3\n"
CASES = [(3, 3, 1), (2, 2, 2), (4, 1000, 3)]
TABLE = "n,c,k\n3,3,1\n2,2,2\n4,1000,3\n"
ORDINARY = {
    "clean": CLEAN,
    "no count": CLEAN[2:],
    "one line": CLEAN.replace("\n", " "),
    "one number a line": CLEAN.replace(" ", "\n"),
    "tabs and padding": CLEAN.replace(" ", " \t ").replace("\n", " \n "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "CRLF and no last line end": CLEAN.replace("\n", "\r\n").rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "title in Windows-1252": ("Données\n" + CLEAN).encode("cp1252"),
    "comments": "# cases\n#3 of them\n####\n" + CLEAN.replace("1\n", "1 # the first\n"),
    "code fence": f"```\n{CLEAN}```\n",
    "commas": TABLE,
    "semicolons and empty cells": CLEAN.replace(" ", ";").replace("\n", ";;\n"),
    "quoted cells": '"3","3","1"\n"2","2","2"\n"4","1000","3"\n',
    "columns in another order": "Passes;Players;Chambers\n1;3;3\n2;2;2\n3;4;1000\n",
    "further columns": 'case,n,c,remark,k\n1,3,3,"a, b",1\n2,2,2,,2\n3,4,1000,big one,3\n',
    "row of units": TABLE.replace("k\n", "k\n-,-,-\n"),
    "points": TABLE.replace("1000", "1000.0"),
    "exponents": TABLE.replace("1000", "1.00E+03"),
    "full-width digits": CLEAN.replace("4", "\uff14"),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_files_give_the_clean_cases(kind):
    assert read_contest(named_stream(ORDINARY[kind])) == CASES


def test_a_title_that_may_be_a_mistyped_case_is_refused():
    assert 'line 1: "l l 1" is not three numbers' in refusal("l l 1\n2 2 2\n", reader=read_contest)
    assert read_contest(named_stream("The final round\n2 2 2\n")) == [(2, 2, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4" + CLEAN[1:], "line 1: the count says 4, but the file has 3 cases"),
        ("2" + CLEAN[1:], "line 1: the count says 2, but the file has 3 cases"),
        (CLEAN[:-3], 'line 7: a case is three numbers n c k, not "4 1000"'),
        (CLEAN.replace("2 2 2", "2 2.5 2"), 'line 5: "2.5" is not a whole number'),
        (CLEAN.replace("2 2 2", "2 2.55E+01 2"), 'line 5: "2.55E+01" is not a whole number'),
        (CLEAN.replace("2 2 2", "2 2 1.23457E+11"), 'line 5: "1.23457E+11" is not a whole number'),
        (CLEAN.replace("2 2 2", "3 2 2"), "line 5: 3 players need at least 3 chambers"),
        (CLEAN.replace("2 2 2", "2 2 0"), "line 5: the number of passes must be at least 1"),
        (TABLE.replace("1000", "1.000"), 'line 4: "1.000" is not a whole number; write it without a mark'),
        (TABLE.replace("1000", '"1,000"'), 'line 4: "1,000" is not a whole number; write it without a mark'),
        *(
            (TABLE.replace("2,2,2", f"{error},2,2"), f'line 3: "{error}" is not a whole number')
            for error in ("#DIV/0!", "#N/A", "#NAME?", "###")
        ),
        ("n,c,k,remark\n3,,1,x\n", 'line 2: "" is not a whole number'),
        ("cases\n", "line 1: expected the number of cases"),
    ],
)
def test_a_bad_file_is_refused_by_name(text, message):
    assert refusal(text, reader=read_contest).startswith("game, " + message)


def test_a_huge_case_is_over_the_limit():
    assert "line 2" in refusal(f"1\n{'9' * 5000} {'9' * 5000} 1\n", LimitError, read_contest)
    assert "line 2" in refusal(f"1\n2 {'9' * 2 * 10**6} 1\n", LimitError, read_contest)
