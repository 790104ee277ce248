"""Every example runs and prints its published answer."""

import runpy

import pytest

PUBLISHED = {
    "audit_test_data.py": ["keep 3 3 1", "drop 111 136 102: close", "drop 4 1000000000 2: wrong"],
    "board_game.py": ["3780.618622"],
    "closed_forms.py": ["c**2/(3*c**2 - 6*c + 4)", "seat 2 is best from 10 chambers to infinity"],
    "contest_file.py": ["2 661538468 from 33/65", "1 1 from 1", "2 348111662 from 250/609"],
    "craps.py": ["244/495", "-7/495", "9858/3355"],
    "dice_duel_formula.py": ["Guess, not proved", "Its limit: exp(-1)", "Proved for every n >= 2"],
    "endless.py": ["1/2", "sqrt(2) - 1"],
    "frozen_lake.py": ["0.5420259", "at 6 argmax says left of left right"],
    "handout.py": ["questions.tex", "answers.tex"],
    "mixes.py": ["1/12", "7/12", "1588/119"],
    "modulo_998244353.py": ["665496236", "264077814"],
    "pig.py": ["7776/10961", "0.54615084416678797451"],
    "problem_setter.py": ["499122184, from 15/2", "wrongly for n = ", r"\begin{tikzpicture}"],
    "stopping.py": ["41984711742427/15997372030584"],
    "tennis.py": ["29889/40625"],
    "weather.py": ["nice 1/5"],
}


def test_no_example_is_left_out(root):
    assert {path.name for path in root.glob("examples/*.py")} == set(PUBLISHED)


@pytest.mark.parametrize("name", PUBLISHED)
def test_example(root, name, capsys, tmp_path, monkeypatch):
    if name in ("dice_duel_formula.py", "handout.py"):  # they write pages
        monkeypatch.chdir(tmp_path)
    runpy.run_path(str(root / "examples" / name))
    printed = capsys.readouterr().out
    assert [answer for answer in PUBLISHED[name] if answer not in printed] == []
