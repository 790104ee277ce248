import pytest

from tests.formats.helpers import moves, read, refusal, starts

TOP = ",rain,nice,snow\n"
ROWS = "rain,0.5,0.25,0.25\nnice,0.5,0,0.5\nsnow,0.125,0.375,0.5\n"
BARE = "0.5,0.25,0.25\n0.5,0,0.5\n0.125,0.375,0.5\n"
CLEAN = TOP + ROWS
TOTALS = ",rain,nice,snow,Total\n" + ROWS.replace("\n", ",1\n")
COLUMN_TOTALS = "Total,1.125,0.625,1.25"


def weather(rain, nice, snow):
    return {
        rain: {rain: "1/2", nice: "1/4", snow: "1/4"},
        nice: {rain: "1/2", snow: "1/2"},
        snow: {rain: "1/8", nice: "3/8", snow: "1/2"},
    }


NAMED = {
    "both sides": CLEAN,
    "top": TOP[1:] + BARE,
    "left": ROWS,
    "filled corner": "from/to" + CLEAN,
    "no corner": CLEAN[1:],
    "empty cell": CLEAN.replace(",0,", ",,"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs in UTF-16 with CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "spaces": CLEAN.replace(",", "  "),
    "percentages": CLEAN.replace("0.25", "25%"),
    "title": "Weather,,,\n,,,\n" + CLEAN,
    "margin": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("\n", "\n,,,\n"),
    "headings in capitals": TOP.upper() + ROWS,
    "columns in another order": ",snow,rain,nice\nrain,.25,.5,.25\nnice,.5,.5,0\nsnow,.5,.125,.375\n",
    "names on the right": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "row of units": TOP + ",-,-,-\n" + ROWS,
    "Markdown": "".join(f"|{line.replace(',', '|')}|\n" for line in (TOP + "--,--,--,--\n" + ROWS).split()),
    "column of totals": TOTALS,
    "row of totals": CLEAN + COLUMN_TOTALS,
    "both totals": TOTALS + COLUMN_TOTALS + ",3",
    "column of remarks": ",rain,nice,snow,Remarks\n" + ROWS.replace("\n", ",checked\n"),
}


@pytest.mark.parametrize("kind", NAMED)
def test_ordinary_matrices_give_the_clean_chain(kind):
    chain = read(NAMED[kind])
    assert moves(chain) == weather("rain", "nice", "snow")
    assert starts(chain) == [{"rain": "1"}]


@pytest.mark.parametrize(
    "text",
    [BARE, BARE.replace(",", " "), "Weather\n" + BARE, BARE.replace("\n", ",\n"), "0,1,2\n" + BARE],
)
def test_states_without_names_are_numbered(text):
    assert moves(read(text)) == weather("0", "1", "2")


@pytest.mark.parametrize("names", [("1", "2", "3"), ("a", "b", "total")])
def test_names_may_be_numbers_or_look_like_totals(names):
    text = CLEAN.replace("rain", names[0]).replace("nice", names[1]).replace("snow", names[2])
    assert moves(read(text)) == weather(*names)


def test_a_matrix_of_zeros_and_ones_has_no_names():
    assert moves(read("0,1,0\n0,0,1\n1,0,0\n")) == {"0": {"1": "1"}, "1": {"2": "1"}, "2": {"0": "1"}}


@pytest.mark.parametrize("ending", ["b,0,0", "b,,", "b,,\n,,"])
def test_a_row_of_zeros_is_an_ending(ending):
    assert moves(read(",a,b\na,1/3,2/3\n" + ending)) == {"a": {"a": "1/3", "b": "2/3"}}


@pytest.mark.parametrize("names", ["abc", "123"])
def test_counts_are_normalized_without_the_names(names):
    text = ",{0},{1},{2}\n{0},2,1,1\n{1},5,0,5\n{2},1,3,4\n".format(*names)
    assert moves(read(text, normalize=True)) == weather(*names)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\nnice", "\nnise"), 'line 1: the matrix has a column for "nice", but no row'),
        (",1,2,3\n1,1,0,0\n2,0,1,0\n4,0,0,1\n", 'line 1: the matrix has a column for "3", but no row'),
        (CLEAN.replace("0.375", "nan"), 'line 4: in state "snow", "nan" is not a finite number'),
        (CLEAN.replace(",0,", ",0,0,"), 'line 3: the row of "nice" has 4 chances, not 3'),
        ("0.5,0.5\n0.5,0.5\n0.5,0.5\n", "line 1: the table is 3 by 2"),
    ],
)
def test_a_bad_matrix_is_refused_by_name(text, message, normalize):
    assert refusal(text, normalize=normalize).startswith("game, " + message)


def test_totals_are_not_normalized_as_a_state():
    assert 'line 5: "Total" may be a state or the totals' in refusal(NAMED["both totals"], normalize=True)


def test_a_transposed_matrix_is_recognised():
    assert "give by_columns=True" in refusal("0.5,0.25\n0.5,0.75\n")


def test_a_table_with_two_readings_is_refused():
    assert "the table is ambiguous" in refusal("0,0,1\n1,0,0\n1,1,1\n", normalize=True)


def test_symmetric_counts_do_not_lose_their_first_row_and_column():
    counts = "0,5,7,2\n5,0,1,1\n7,1,0,3\n2,1,3,0\n"
    assert "the table is ambiguous" in refusal(counts, normalize=True)
