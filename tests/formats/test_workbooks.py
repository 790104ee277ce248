import datetime
import io
import zipfile
from fractions import Fraction

import openpyxl
import pytest

from exactprob import LimitError, read_game
from exactprob.base import limits
from tests.formats.helpers import moves, named_stream, read, refusal

MATRIX = [[None, "a", "b"], ["a", 0.75, 0.25], ["b", "1/3", "2/3"]]
CHAIN = {"a": {"a": "3/4", "b": "1/4"}, "b": {"a": "1/3", "b": "2/3"}}
HEADER = ["from", "to", "probability"]


def workbook(prepare=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if prepare:
        prepare(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def test_matrices_and_edge_lists_with_titles_and_margins():
    shifted = [["My game"], *[[]] * 70, *([None, None, *row] for row in MATRIX)]
    assert moves(read(workbook(game=MATRIX, empty=[]))) == moves(read(workbook(game=shifted))) == CHAIN
    edges = [["My game"], [], ["From", "To", "Weight"], [1.0, 2, 1.125], [], [1, "x", 3.375]]
    assert moves(read(workbook(game=edges))) == {"1": {"2": "1/4", "x": "3/4"}}
    assert moves(read(workbook(game=[[], [None, 0.5, 0.5], [None, 0, 1]])))["0"] == {"0": "1/2", "1": "1/2"}


def test_a_cell_shown_as_a_percentage_is_not_divided_twice():
    def show(book):
        book["game"]["C2"].number_format = "0%"

    content = workbook(show, game=[["from", "to", "Chance (%)"], ["a", "b", 0.07], ["a", "c", 93]])
    assert moves(read(content)) == {"a": {"b": "7/100", "c": "93/100"}}


def test_the_sheet_is_the_only_chain_or_is_named():
    two = workbook(first=MATRIX, second=[HEADER, ["x", "y", 1]])
    assert 'the sheets "first", "second" each hold a chain; choose one with sheet=' in refusal(two)
    assert moves(read(two, sheet="Second")) == {"x": {"y": "1"}}
    assert 'there is no sheet "secnd"; did you mean "second"' in refusal(two, sheet="secnd")
    assert moves(read(workbook(notes=[["Read me"]], game=MATRIX))) == CHAIN
    broken = [HEADER, ["x", "y", 1.1]]
    assert 'sheet "new", row 2: the chances out of "x" add up to 11/10' in refusal(
        workbook(new=broken, old=MATRIX)
    )
    assert moves(read(workbook(new=MATRIX, old=broken))) == CHAIN
    assert "leave out sheet=" in refusal("a,b,1\n", sheet="first")


def test_only_the_stored_value_of_a_formula_is_used():
    content = workbook(game=[HEADER, ["a", "b", "=1/2"], ["a", "c", 0.75]])
    assert 'sheet "game", cell C2: in state "a", a formula has no stored value' in refusal(content)
    stored = rewritten(rewritten(content, b"</f><v", b"</f><x"), b"</f>", b"</f><v>0.25</v>")
    assert moves(read(stored)) == {"a": {"b": "1/4", "c": "3/4"}}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (datetime.date(2024, 1, 6), 'cell C3: in state "b", "2024-01-06" is a date'),
        ("#DIV/0!", 'cell C3: in state "b", "#DIV/0!" stands where a number should be'),
        (True, 'cell C3: in state "b", "True" stands where'),
        (0.5, 'row 3: the chances out of "b" add up to 5/6'),
    ],
)
def test_an_error_names_the_cell(value, message):
    assert f'game, sheet "game", {message}' in refusal(workbook(game=[*MATRIX[:2], ["b", "1/3", value]]))


def test_damaged_workbooks_and_limits(monkeypatch):
    content = workbook(game=MATRIX)
    for damaged in (content[:-30], rewritten(content, b"</sheetData>", b"<")):
        assert "it is damaged" in refusal(damaged)
    far = workbook(lambda book: book["game"].cell(100_000, 10_000, 1), game=MATRIX)
    assert "cells" in refusal(far, LimitError)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(content) + 1)
    monkeypatch.delattr(openpyxl, "load_workbook")
    assert "over the limit" in refusal(content, LimitError)


COUNTS = ["from", "to", "count"]


@pytest.mark.parametrize("mark", [b'fullCalcOnLoad="1"', b'calcMode="manual" calcOnSave="0"'])
def test_the_zero_that_a_library_stores_for_a_formula_is_refused(mark):
    content = workbook(game=[COUNTS, ["a", "win", 1], ["a", "lose", "=1+2"]])
    zero = rewritten(rewritten(content, b"</f><v", b"</f><x"), b"</f>", b"</f><v>0</v>")
    assert 'cell C3: in state "a", a formula has no stored value' in refusal(
        rewritten(zero, b'fullCalcOnLoad="1"', mark)
    )
    calculated = rewritten(rewritten(zero, b'fullCalcOnLoad="1"', b""), b"1+2", b"1-1")
    assert moves(read(calculated)) == {"a": {"win": "1"}}


def merging(*ranges):
    return lambda book: [book["game"].merge_cells(each) for each in ranges]


@pytest.mark.parametrize(
    ("ranges", "rows"),
    [
        (
            ["A1:D2", "B4:B5", "B6:B7"],
            [
                ["A title"],
                [],
                ["from", "action", "to", "count"],
                ["a", "safe", "win", 1],
                ["a", None, "lose", 3],
                ["a", "bold", "win", 2],
                ["a", None, "lose", 3],
            ],
        ),
        (
            ["A2:A5", "B2:B3", "B4:B5"],  # as pandas writes an index of two levels
            [
                ["state", "action", "next_state", "probability"],
                ["a", "safe", "win", 0.25],
                [None, None, "lose", 0.75],
                [None, "bold", "win", 0.4],
                [None, None, "lose", 0.6],
            ],
        ),
    ],
)
def test_a_merged_cell_holds_in_all_its_rows(ranges, rows):
    game = read_game(named_stream(workbook(merging(*ranges), game=rows)), "max")
    assert game.solve("win").value() == Fraction(2, 5)


def test_merged_rewards_hold_and_a_taller_row_counts_once():
    rows = [[*COUNTS, "reward"], ["a", "b", 1, 8], ["a", "c", 3]]
    assert read(workbook(merging("D2:D3"), game=rows)).expected_reward() == 8
    tall = workbook(merging("A2:A3", "B2:B3", "C2:C3"), game=[COUNTS, ["a", "b", 1], [], ["a", "c", 3]])
    assert moves(read(tall)) == {"a": {"b": "1/4", "c": "3/4"}}


def test_times_of_one_day_are_different_states():
    midnight, eight, nine = (datetime.datetime(2026, 3, 2, hour) for hour in (0, 8, 9))
    chain = read(workbook(game=[COUNTS, [midnight, eight, 1], [eight, nine, 1]]))
    assert chain.states == ("2026-03-02", "2026-03-02 08:00:00", "2026-03-02 09:00:00")


@pytest.mark.parametrize("shown_as", ['0"%"', "0\\%", '0.0" %"', "0_%", "[$%-409]0"])
def test_a_percent_sign_that_is_only_shown_scales_nothing(shown_as):
    def show(book):
        book["game"]["C2"].number_format = book["game"]["D2"].number_format = shown_as

    rows = [["from", "to", "percent", "reward"], ["a", "b", 25, 8], ["a", "c", 75, 0]]
    assert read(workbook(show, game=rows)).expected_reward() == 2


def test_merged_choices_that_were_saved_as_csv_are_refused():
    text = "from,action,to,count\na,safe,win,1\na,,lose,3\n"
    assert 'line 3: this row of "a" has an empty choice' in refusal(text, reader=read_game, goal="max")
