"""Tables and JSON as other programs save them."""

import io
import json
import random
import re
import shlex
from contextlib import suppress
from fractions import Fraction

import networkx
import numpy as np
import pandas as pd
import pytest

from exactprob import InputError, read_game
from exactprob.cli.main import main
from exactprob.questions.process import written_out
from tests.formats.helpers import (
    as_moves,
    moves,
    named_stream,
    quietly,
    random_table,
    read,
    refusal,
    starts,
    with_warnings,
)

ROWS = [[0.75, 0.25], [0.4, 0.6]]
FRAME = pd.DataFrame(ROWS, index=["sun", "snow"], columns=["sun", "snow"])
EDGES = FRAME.stack().rename_axis(["state_from", "next_state"]).reset_index(name="probability")
BODY = "sun,sun,0.75\nsun,snow,0.25\nsnow,sun,0.4\nsnow,snow,0.6\n"


def weather(sun="sun", snow="snow"):
    return {sun: {sun: "3/4", snow: "1/4"}, snow: {sun: "2/5", snow: "3/5"}}


def matrix(top, first, second):
    return f"{top}\n{first},0.75,0.25\n{second},0.4,0.6\n"


TABLES = {
    "prefixes": matrix(",to_sun,to_snow", "from_sun", "from_snow"),
    "words in front": matrix("day,Then sun,Then snow", "Now sun", "Now snow"),
    "suffixes": matrix(",sun (t+1),snow (t+1)", "sun (t)", "snow (t)"),
    "suffixes in square brackets": matrix(",sun[t+1],snow[t+1]", "sun[t]", "snow[t]"),
    "prefixes with hyphens": matrix(",to-sun,to-snow", "from-sun", "from-snow"),
    "a prefix on one side": matrix(",next.sun,next.snow", "sun", "snow"),
    "prefixes in another order": ",to_snow,to_sun\nfrom_sun,0.25,0.75\nfrom_snow,0.6,0.4\n",
    "names on the right": "to_sun,to_snow,day\n0.75,0.25,from_sun\n0.4,0.6,from_snow\n",
    "from along the top": ",from_sun,from_snow\nto_sun,0.75,0.4\nto_snow,0.25,0.6\n",
    "loose headings": "source_page,target_page,transition_prob\n" + BODY,
    "one loose heading": "from,target page,probability\n" + BODY,
    "old and new": "Old state,New state,Probability\n" + BODY,
    "pandas' edge list": EDGES.to_csv(),
}
SAVED_AGAIN = {
    "as it is": lambda text: text,
    "semicolons": lambda text: re.sub(r"(?<=0)\.", ",", text.replace(",", ";")),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title and empty rows": lambda text: "Weather,,\n,,\n" + text.replace("\n", "\n,,\n"),
    "headings in capitals": lambda text: re.sub(r"^.*", lambda line: line[0].upper(), text),
}
OTHERS = {
    "R's print": "> P\n      sun snow\n[1,] 0.75 0.25\n[2,] 0.40 0.60\n",
    "R's print with row names": "     [,1] [,2]\nsun  0.75 0.25\nsnow 0.40 0.60\n",
    "R's print in blocks": "##     sun\n## [1,] 0.75\n## [2,] 0.4\n##    snow\n## [1,] 0.25\n## [2,] 0.6\n",
    "pandas' print": str(FRAME),
    "dict of dicts": json.dumps(FRAME.to_dict("index")),
    "pandas' split": FRAME.to_json(orient="split"),
    "matrix records": FRAME.to_json(orient="records"),
    **{
        f"edges as {how}": EDGES.to_json(orient=how)
        for how in ("records", "columns", "split", "table", "values")
    },
    "edges as lines": EDGES.to_json(orient="records", lines=True),
    "edges as lists": json.dumps(EDGES.to_dict("list")),
    "NetworkX": json.dumps(
        networkx.node_link_data(networkx.from_pandas_adjacency(FRAME, networkx.DiGraph), edges="edges")
    ),
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
@pytest.mark.parametrize("kind", TABLES)
def test_tables_give_the_clean_chain_however_they_are_saved(kind, how):
    chain = read(SAVED_AGAIN[how](TABLES[kind]))
    assert json.loads(json.dumps(moves(chain)).lower()) == weather()


@pytest.mark.parametrize("kind", OTHERS)
def test_prints_and_dumps_give_the_clean_chain(kind):
    assert moves(read(OTHERS[kind])) == weather()


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (matrix('"","V1","V2"', '"1"', '"2"'), 1),
        (matrix('"","X1","X2"', '"1"', '"2"'), 1),
        ("     [,1] [,2]\n[1,] 0.75 0.25\n[2,] 0.40 0.60\n", 1),
        (str(np.array(ROWS)), 0),
        (repr(np.array(ROWS)), 0),
        (pd.DataFrame(ROWS).to_csv(index=False), 0),
        (pd.DataFrame(ROWS).to_csv(header=False), 0),
        (",0.75,0.25\n,0.4,0.6\n", 0),
    ],
)
def test_numbered_states(text, first):
    assert moves(read(text)) == weather(str(first), str(first + 1))


def test_endings_need_no_row_and_the_start_no_column():
    chain = read("at,a,b,out\nin,1/2,1/2,0\na,0,1/2,1/2\nb,1/4,0,3/4\n")
    assert (starts(chain), chain.expected_steps()) == ([{"in": "1"}], Fraction(18, 7))
    assert read(",a,win,lose\na,1/2,1/8,3/8\n").endings() == {"win": Fraction(1, 4), "lose": Fraction(3, 4)}
    counts = pd.crosstab(pd.Series(["start", "mid", "mid"]), pd.Series(["mid", "mid", "done"])).to_csv()
    assert read(counts, normalize=True).expected_steps() == 3


def test_different_names_are_paired_by_position_only_if_numbered_or_shortened():
    for text in (matrix(",su,sn", "sun", "snow"), matrix(",sun,snow", "0", "1")):
        assert moves(read(text)) == weather()
    assert 'differ, as "win" and "sun" do' in refusal(matrix(",win,lose", "sun", "snow"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (matrix(",Snowy,Sunny", "sun", "snow"), 'differ, as "Snowy" and "sun" do'),
        (matrix(",sun,ice", "sun", "snow"), 'a column for "ice", but no row, and a row for "snow"'),
        (matrix(",snow,sunn", "sun", "snow"), 'a column for "sunn", but no row'),
        (
            matrix(",to_sun,to_snow", "from_sun", "from_snow").replace("0.6", "0.7"),
            'line 3: the chances out of "snow"',
        ),
    ],
)
def test_a_doubtful_pairing_is_refused(text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "von,nach,wert\nhome,buy,1\nhome,leave,3\n",
        "von Seite,nach Seite,Besuche/Tag\nhome,buy,1\nhome,leave,3\n",
        "today,sun,snow\n",
        "i,j,n\n1,2,5\n2,3,4\n",
        "A,B,C\n1,2,3\n4,5,6\n",
        "A,B,C,reward\ns1,s2,3,1\ns2,s2,1,2\ns2,s1,3,0\ns1,s1,1,2\n",
        "A,1,2,3,4\nB,1,2,3,4\nC,1,2,3,4\nD,1,2,3,4\nE,1,2,3,4\n",
        "from,to,weight\nid,id,number\nhome,buy,1\n",
    ],
)
def test_headings_never_become_symbols(text):
    for options in ({}, {"normalize": True}):
        assert refusal(text, **options).startswith("game, line ")


@pytest.mark.parametrize(
    "text",
    [
        "rain,nice,snow\nrain,2,1,1\nsnow,1,3,4\n",
        "von_seite,to_page,count\nsun,sun,3\nsun,ice,1\nice,sun,1\n",
    ],
)
def test_headings_that_are_also_states_never_become_symbols(text):
    with suppress(InputError):
        assert not written_out(quietly(read, text, normalize=True)._process).formulas


def test_moves_are_no_titles_above_a_matrix_of_one_row():
    text = "source_page,target_page,count,\nhome,buy,1,\nhome,cart,3,\ncart,buy,2,\ncart,leave,5,\n"
    assert read(text, normalize=True).probability("leave") == Fraction(15, 28)


def test_counts_with_a_blank_diagonal_have_no_names():
    assert moves(read(",2,3\n2,,1\n1,3,\n", normalize=True))["0"] == {"1": "2/5", "2": "3/5"}


def test_symbols_that_are_no_headings_stay():
    assert read("p,1-p,0\nq,1-q,0\nr,1-r,0\n", values={"q": "1/2"}).states == ("0", "1", "2")
    assert moves(read("p,q\n1,1\n", values={"p": 1, "q": 3}, normalize=True))["0"] == {"0": "1/4", "1": "3/4"}
    assert moves(read("from,to,weight\na,b,1\nFROM,TO,WEIGHT\na,c,3\n")) == {"a": {"b": "1/4", "c": "3/4"}}


def test_a_loose_heading_never_displaces_a_known_one():
    text = "source_page,from,to,target_page,p,cost_center\nx,a,b,y,1,z\n"
    assert moves(read(text)) == {"a": {"b": "1"}}
    assert not written_out(read(text)._process).rewards
    assert moves(read(text, columns={"from": "SOURCE_PAGE"})) == {"x": {"b": "1"}}
    assert 'there is no column "sourse_page"; did you mean' in refusal(text, columns="from=sourse_page")
    for columns, message in (("a", "takes the form"), ("way=a", 'no role "way"'), ("from=a,to=a", "twice")):
        assert message in refusal(text, columns=columns)


def test_pandas_json_is_by_targets():
    chain, notes = with_warnings(read, FRAME.to_json())
    assert (moves(chain), len(notes)) == (weather(), 1)
    assert moves(read(FRAME.to_json(), by_columns=True)) == weather()
    cycle = json.dumps({"a": {"b": 1}, "b": {"c": 1}, "c": {"a": 1}})
    assert "by_columns=True" in refusal(cycle)
    assert moves(read(cycle, by_columns=True))["a"] == {"c": "1"}
    assert moves(read('{"a": {"a": 0.5, "b": 0.5}, "b": {"a": 0.5, "b": 0.5}}'))["a"] == {
        "a": "1/2",
        "b": "1/2",
    }


def test_normalizing_is_refused_where_the_columns_add_up():
    for text in ("0.75,0.4\n0.25,0.6\n", "0.333,0.5\n0.666,0.5\n", "[[0.75, 0.4], [0.25, 0.6]]"):
        assert "the columns add up to 1, so give by_columns=True" in refusal(text, normalize=True)
    assert "add up to 100, so give by_columns=True" in refusal("75,40\n25,60\n", normalize=True)
    assert "leave out by_columns=True" in refusal("0.75,0.25\n0.4,0.6\n", normalize=True, by_columns=True)
    assert 'swap "from" and "to"' in refusal("to,from,p\n" + BODY, normalize=True)
    assert moves(read("3,1\n2,3\n", normalize=True)) == weather("0", "1")


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("0.75,0.4\n0.25,0.6\n", []),
        ("0.333,0.5,0.5\n0.333,0.5,0\n0.333,0,0.5\n", []),
        ("[[0.75, 0.4], [0.25, 0.6]]", []),
        ("a,b,0.167\na,c,0.167\na,d,0.667\n", []),
        ("a,b,0.167\na,c,0.167\na,d,0.667\nb,c,0.123\nb,d,0.456\nb,a,0.422\n", []),
        ("a,b,0.123\na,c,0.456\na,d,0.422\n", ["--snap"]),
        ("a,b,25\na,c,75\n", []),
        ("source_page,target_page,visits\nhome,buy,1\nhome,leave,3\n", []),
        ("von Seite;nach, Seite;n\nhome;buy;0,25\nhome;leave;0,75\n", []),
        ('[{"u": "a", "v": "b", "w": 2}, {"u": "a", "v": "c", "w": 3}]', []),
        ("from,choice,to,p\na,x,b,1\na,y,c,1\n", []),
    ],
)
def test_the_flags_that_an_error_advises_work(tmp_path, capsys, text, given):
    (tmp_path / "game").write_text(text)
    command = ["convert", str(tmp_path / "game"), str(tmp_path / "out.json")]
    assert main(command + given) == 2
    advice = capsys.readouterr().err.rpartition("; ")[2].partition(" in place of")[0].partition(" or --")[0]
    flags = re.findall(r"--columns .*|--[a-z-]+", advice)
    assert flags
    assert not main(command + shlex.split(" ".join(flags)))


def test_advice_that_would_fail_is_not_given():
    assert "=True" not in refusal("a,b,0.167\na,c,0.167\na,d,0.667\nb,c,-1\n")
    assert with_warnings(read, "a,b,0.333333333\na,c,0.123456711\na,d,0.543209956\n")[1] == []


def test_fitted_doubles_are_scaled_and_rows_that_are_off_refused():
    fitted = np.random.default_rng(1).dirichlet(np.ones(4), 4)
    chain, notes = with_warnings(read, pd.DataFrame(fitted).to_csv())
    assert re.search(r"scaled rows that miss 1 by rounding, by at most \d\.\de-1[67]", notes[-1])
    for state, row in moves(chain).items():
        assert all(
            abs(Fraction(chance) - Fraction(fitted[int(state), int(to)])) < 1e-15
            for to, chance in row.items()
        )
    fitted[2, 1] += 1e-13
    assert 'line 4: the chances out of "2" add up to' in refusal(pd.DataFrame(fitted).to_csv())


def saved_by_numpy(frame):
    np.savetxt(file := io.BytesIO(), frame.to_numpy())
    return file.getvalue()


def saved_as_workbook(frame):
    frame.to_excel(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "save",
    [saved_by_numpy, saved_as_workbook, pd.DataFrame.to_csv, lambda frame: frame.to_json(orient="index")],
    ids=["savetxt", "to_excel", "to_csv", "to_json"],
)
@pytest.mark.slow
def test_random_fractions_come_back_from_doubles(save):
    dice = random.Random(1)
    for _ in range(25 if save is saved_as_workbook else 150):
        rows = random_table(dice)
        chain = quietly(read, save(pd.DataFrame(rows, dtype=float)), snap=True)
        assert moves(chain) == as_moves(rows, list(map(str, range(len(rows))))), rows


CHOICE_ROWS = "\n0,1,2,0.25,0\n0,1,3,0.75,0\n0,2,2,0.5,0\n0,2,3,0.5,0\n"


def test_glued_headings_keep_the_choices_apart():
    text = "idstatefrom,idaction,idstateto,probability,reward" + CHOICE_ROWS
    assert read_game(named_stream(text), "min").solve("2").value() == Fraction(1, 4)


@pytest.mark.parametrize("header", ["s,a,s2,probability,reward", "s,a,s2,x,y", "from,to,kind,x,y"])
def test_where_another_column_fits_as_well_the_advice_only_lists_them(header):
    message = refusal(header + CHOICE_ROWS.replace(",0\n", ",5\n"), reader=read_game, goal="min")
    assert "if this is meant" not in message
    assert f'the columns are "{header.split(",")[0]}", ' in message
