"""Judging a contestant. Seat 2 has the chance 33/65 in the case 3 3 1, and 250/609 in 4 5 3."""

from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob.games.roulette import contest
from exactprob.games.roulette.rules import Case
from tests.oracles import games as oracle


@pytest.fixture
def judged(run, tmp_path):
    def judging(output, flags="", cases="2\n3 3 1\n4 5 3\n"):
        (tmp_path / "cases").write_text(cases)
        (tmp_path / "output").write_bytes(output if isinstance(output, bytes) else output.encode())
        return run(f"check {tmp_path}/cases {tmp_path}/output {tmp_path}/absent {flags}")

    return judging


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_right_answers(judged, encoding):
    assert judged("2 661538468\r\n\n 2\t348111662".encode(encoding)) == (0, "accepted: 2 cases\n", "")
    assert judged("2 +.5076923077 2 4.105090312E-1".encode(encoding), "--easy").status == 0


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("", "case 1: expected seat 2 with 661538468, found the end of the output"),
        ("2 661538468 2", 'case 2: expected seat 2 with 348111662, found "2" and the end of the output'),
        ("1 661538468 2 0", 'case 1: expected seat 2 with 661538468, found "1 661538468"'),
        ("2 661538468 2 348111662 7 8", 'after case 2: expected the end of the output, found "7"'),
    ],
)
def test_the_first_mistake_is_named(judged, output, line):
    assert judged(output) == (1, f"wrong answer: {line}\n", "")


@pytest.mark.parametrize("flags", ["", "--easy"])
@pytest.mark.parametrize(
    "word",
    [b"nan", b"inf", b"33/65", b"1e99999999999", b"9" * 2 * 10**6, b"\xff\0\x1b[2J", b"-", b"."],
    ids=len,
)
def test_what_is_no_number_is_wrong(judged, word, flags):
    for output in (b"2 " + word, word + b" 1"):
        status, out, err = judged(output, flags, "3 3 1")
        assert (status, err) == (1, "")
        assert out[:-1].isprintable()
        assert len(out) < 200


@pytest.mark.parametrize("case", [(3, 3, 1), (40, 47, 5)])
def test_the_boundary_is_exact(judged, case):
    chances = oracle.roulette(*case)
    best, answer = max(chances), "0.123"
    output, cases = f"{chances.index(best)} {answer}", " ".join(map(str, case))
    error = abs(best - Fraction(answer))
    assert judged(output, f"--easy --tolerance {error}", cases).status == 0
    assert judged(output, f"--easy --tolerance {error - Fraction(1, 10**60)}", cases).status == 1


def test_a_tolerance_needs_decimals(judged):
    status, out, err = judged("2 0.5077 2 0.4105", "--tolerance 0.001")
    assert (status, out, "give --easy too" in err) == (2, "", True)


def test_any_tied_seat_is_accepted(monkeypatch):
    monkeypatch.setattr("exactprob.games.roulette.chances.Chances.best", lambda self, seats: (2, 0))
    assert contest.first_mistake([Case(3, 3, 1)], ["0", "0.5076923077"], mpq(1, 10**9)) is None
    assert "seat 2 or 0" in contest.first_mistake([Case(3, 3, 1)], ["1", "661538468"], None)


def test_the_jury_s_faults_are_not_the_contestant_s(judged, run):
    assert judged("2 1", cases="3 2 1")[:2] == (2, "")
    assert run("check examples/contest.txt absent.txt")[:2] == (2, "")
    assert run("check - -")[:2] == (2, "")
