"""Damaged files give an answer, an InputError or a LimitError, and nothing else."""

import gzip
import os
import random
import re
from pathlib import Path

import pytest

from exactprob import InputError, LimitError, read_chain, read_game, write_chain
from exactprob.games.roulette.contest import read_contest
from exactprob.questions.process import written_out
from tests.formats.helpers import DRN, HEADER, TRA, named_stream, with_warnings

SAMPLES = Path(__file__).parent / "samples"
ROUNDS = int(os.environ.get("MUTATIONS", 150))
PACKED = gzip.compress(DRN.encode(), mtime=0)
FILES = {
    **{suffix: (SAMPLES / f"game.{suffix}").read_bytes() for suffix in ("csv", "tsv", "json", "drn")},
    "weights": b"Title\nfrom;to;weight\na;b;1.200,5\na;c;3\nb;a;2\nTotal;;5\n",
    "formulas": HEADER.encode() + b"a,b,p^2\na,c,1-p^2\nb,a,(c-2)/c\nb,c,2/c\n",
    "rounded": b"a,b,0.333333333\na,c,0.333333333\na,a,0.333333333\nb,c,25%\nb,a,7.5e-1\n",
    "named matrix": b",a,b,Total\na,0.5,0.5,1\nb,1/3,2/3,1\nTotal,5/6,7/6,2\n",
    "bare matrix": b"0,1,0\n0.5,,0.5\n0,0,1\n",
    "JSON matrix": b'{"states": ["a", "b"], "start": {"a": 0.5, "b": 0.5}, "transitions": [[0, 1], [0, 0]]}',
    "DRN": DRN.encode(),
    "gzip": PACKED[:9] + b"\3" + PACKED[10:],  # the bytes are the seed, and the tenth names the system
    "PRISM": TRA.encode(),
    "prefixes": b"day,to_a,to_b,to_c\nfrom_s,0.5,0.5,0\nfrom_a,0,0.25,0.75\n",
    "R": b"> P\n     [,1] [,2]\n[1,] 0.5 0.5\n[2,] 0.25 0.75\n",
    "NumPy": b"[[0.5 0.5]\n [0.25 0.75]]\n",
    "loose headings": b"source_page,target_page,count\na,b,1\na,c,3\n",
    "dict of dicts": b'{"a": {"a": 0.5, "b": 0.5}, "b": {"a": 1, "b": null}}',
    "records": b'[{"from": "a", "to": "b", "p": 1}, {"from": "b", "to": [1], "p": 1}]',
    "split": b'{"columns": ["a", "b"], "index": ["a", "b"], "data": [[0, 1], [1, 0]]}',
    "Storm": b"dtmc\n0 0.5:0 0.5:1\n1 1 1\n",
}
GAMES = {
    "JSON": (SAMPLES / "choices-v2.json").read_bytes(),
    "table": b"from,player,choice,to,p,reward\na,max,x,b,1,2\na,max,y,c,1,\nb,,,a,1/2,0\nb,,,c,1/2,1\n",
    "DRN": DRN.replace("DTMC", "MDP")
    .replace("1 : 1\n", "1 : 1\n\taction go [1]\n\t\t0 : 1\n")
    .replace("3\n@model", "4\n@model")
    .encode(),
    "PRISM": b"2 3 4\n0 0 0 0.5 a\n0 0 1 0.5 a\n0 1 1 1\n1 1:1 b\n",
}
PIECES = [
    *(bytes([code]) for code in b"\n\n\t\r ,,;|:\"'#%/^*-+.()[]{}@$\\e001\0\x81\xff"),
    *(
        word.encode()
        for word in ("nan", "1/0", "1e99999", "9" * 30, "p", "null", "²", "٣", "\ufeff", "\u2028")
    ),
    *(b"total", b"state", b"action", b"from", b"init", b"//", b"\\ud800", b"sep=", b"```", b"#REF!"),
]


def mutated(content, dice):
    for _ in range(dice.randint(1, 4)):
        split = dice.choice([rb"(?s).", rb"\w+|\W", rb"[^\n]*\n|[^\n]+"])
        parts = re.findall(split, content) or [b""]
        place, other = dice.randrange(len(parts)), dice.choice(parts)
        end = dice.choice([place, place + 1, place + 1, place + 1, place + 2, len(parts)])
        parts[place:end] = [dice.choice([b"", other, dice.choice(PIECES)])]
        content = b"".join(parts)
    return content


def survivors(content, use):
    """How many mutations were read. Any error but ours fails the test and shows the file."""
    dice, count = random.Random(content), 0
    for _ in range(ROUNDS):
        damaged = mutated(content, dice)
        try:
            with_warnings(use, damaged, dice)
            count += 1
        except (InputError, LimitError) as error:
            if not str(error).isprintable():
                pytest.fail(f"{damaged!r} gave a message that is not one line: {error!r}")
        except Exception as error:
            error.add_note(repr(damaged))
            raise
    return count


def solve(source, dice):
    chain = read_chain(source, max_states=1_000, **dice.choice([{}, {}, {"snap": True}, {"normalize": True}]))
    graph = written_out(chain._process)
    rows = [[chance for _, chance in graph.moves(state)] for state in range(len(graph.states))]
    assert all(sum(row) == 1 for row in rows if row)
    if not graph.formulas:
        assert all(chance > 0 for row in rows for chance in row)
        chain.endings()


@pytest.mark.parametrize("kind", FILES)
def test_chains(kind):
    assert 0 < survivors(FILES[kind], lambda damaged, dice: solve(named_stream(damaged), dice)) < ROUNDS


@pytest.mark.parametrize("content", [b"2\n\n3 3 1\n\n4 5 3\n", b'id,n,c,k\n1,3,3,"1"\n2,4,5,3 # last\n'])
def test_contest_files(content):
    assert 0 < survivors(content, lambda damaged, _: read_contest(named_stream(damaged))) < ROUNDS


@pytest.mark.parametrize(
    ("suffix", "content"),
    [("lab", b'0="init" 1="done"\n0: 0\n1: 1\n'), ("srew", b"3 1\n0 2\n"), ("trew", b"3 2\n0 1 4\n0 2 1\n")],
)
def test_files_beside_a_tra(tmp_path, suffix, content):
    (tmp_path / "model.tra").write_text(TRA)

    def use(damaged, dice):
        (tmp_path / f"model.{suffix}").write_bytes(damaged)
        solve(tmp_path / "model.tra", dice)

    assert 0 < survivors(content, use) < ROUNDS


@pytest.mark.parametrize("kind", GAMES)
def test_games(kind, capsys):
    def use(damaged, dice):
        game = read_game(named_stream(damaged), dice.choice([None, "max"]), max_states=1_000)
        write_chain(game, "-", format=dice.choice(["csv", "json", "drn", "tra", "dot"]))

    assert 0 < survivors(GAMES[kind], use) < ROUNDS
