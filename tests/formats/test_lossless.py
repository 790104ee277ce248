"""A converted file answers as its source does, or converting is refused."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest

from exactprob import Chain, InputError, read_chain, read_game, write_chain
from exactprob.cli.main import main
from tests.formats.helpers import HEADER, named_stream, read, with_warnings

FULL = Path(__file__).parent / "samples" / "full-v3.json"
TWO_AMOUNTS = "from,to,probability,reward\na,end,1/2,0\na,end,1/2,10\n"
LOOP = {"transitions": {"a": {"a": "1/2", "end": "1/2"}}, "rewards": {"reward": {"states": {"a": 1}}}}
LOSSES = {
    "two amounts": (TWO_AMOUNTS, "drn tra"),
    "discount": (json.dumps(LOOP | {"discount": 0.5}), "csv drn tra"),
    "done": ("from,to,p,done\na,b,1/2,True\na,b,1/2,False\nb,c,1,False\n", "drn tra"),
    "no start": (HEADER + "ward,out,1\ndesk,ward,1\n", "drn tra"),
    "named start": (json.dumps(LOOP | {"start": "end"}), "csv"),
    "starts": (json.dumps(LOOP | {"starts": ["a", "end"]}), "csv"),
    "label": (json.dumps(LOOP | {"labels": {"all over": ["end"]}}), "csv tra"),
    "move rewards": ("from,to,p,reward\na,b,1/2,0\na,c,1/2,4\n", "drn"),
    "ending's reward": (json.dumps(LOOP | {"rewards": {"reward": {"states": {"end": 5}}}}), "csv drn tra"),
    "paying loop": ("from,to,p,reward\nwork,retired,1,1\nretired,retired,1,5\n", ""),
    "plain": (json.dumps(LOOP), ""),
}


def answers(chain):
    questions = [
        chain.expected_steps,
        chain.expected_reward,
        lambda: chain.expected_reward(discount="1/2"),
        lambda: chain.expected_reward(1, discount="1/2"),
        lambda: chain.score().variance(),
        lambda: chain.probability("b"),
        lambda: chain.probability("all over"),
    ]
    found = []
    for question in questions:
        try:
            found.append(question())
        except InputError:
            found.append("refused")
    return found


@pytest.mark.parametrize("suffix", ["json", "csv", "drn", "tra"])
@pytest.mark.parametrize("kind", LOSSES)
def test_a_file_answers_alike_or_is_refused(tmp_path, kind, suffix):
    (text, lossy), path = LOSSES[kind], tmp_path / f"out.{suffix}"
    if suffix in lossy.split():
        with pytest.raises(InputError, match="write JSON, which keeps it, or give --lossy or lossy=True"):
            write_chain(read(text), path)
        assert not list(tmp_path.iterdir())
        assert with_warnings(write_chain, read(text), path, lossy=True)[1]
        assert answers(read_chain(path)) != answers(read(text))
    else:
        write_chain(read(text), path)
        assert answers(read_chain(path)) == answers(read(text))


def test_the_command_keeps_two_amounts_in_json_and_needs_lossy_for_drn(tmp_path):
    source, kept, lost = (str(tmp_path / name) for name in ("in.csv", "out.json", "out.drn"))
    Path(source).write_text(TWO_AMOUNTS)
    assert (main(["convert", source, kept]), read_chain(kept).score().variance()) == (0, 25)
    assert main(["convert", source, lost]) == 2
    assert with_warnings(main, ["convert", source, lost, "--lossy"])[0] == 0
    assert read_chain(lost).expected_reward() == 5


def test_a_horizon_is_not_dropped(tmp_path):
    with pytest.raises(InputError, match="the horizon that the input mentions is not written"):
        write_chain(read(json.dumps(LOOP | {"horizon": 2})), tmp_path / "out.json")


def test_convert_refuses_a_horizon_or_warns_of_its_loss(tmp_path, capsys):
    (tmp_path / "in.json").write_text(json.dumps(LOOP | {"horizon": 2}))
    command = ["convert", str(tmp_path / "in.json"), str(tmp_path / "out.json")]
    assert main(command) == 2
    assert "horizon that the input mentions is not written; give --lossy" in capsys.readouterr().err
    assert not (tmp_path / "out.json").exists()
    assert main([*command, "--lossy"]) == 0
    assert "horizon that the input mentions is not written" in capsys.readouterr().err


def test_the_stored_sample_of_version_3_reads_and_is_still_written(tmp_path):
    game = read_game(FULL)
    assert (game.solve(reward="cost").value(), game.solve(reward="tips").value()) == (6, Fraction(3, 2))
    assert game.solve("b").value() == 1
    write_chain(game, tmp_path / "out.json")
    assert (tmp_path / "out.json").read_text() == FULL.read_text()


def test_sorting_the_keys_does_not_move_a_start_that_nobody_named(tmp_path):
    write_chain(read(HEADER + "b,a,1\na,b,1/2\na,end,1/2\n"), path := tmp_path / "out.json")
    assert read(json.dumps(json.loads(path.read_text()), sort_keys=True)).expected_steps() == 4


def test_a_file_without_a_start_stays_so(tmp_path):
    write_chain(read(json.dumps(LOOP | {"start": None})), tmp_path / "out.json")
    with pytest.raises(InputError, match="has no start"):
        read_chain(tmp_path / "out.json").expected_steps()
    assert read_chain(tmp_path / "out.json", start="a").expected_steps() == 2
    write_chain(read_chain(tmp_path / "out.json", start="a"), tmp_path / "out.drn")


def test_an_ending_that_looks_like_another_state_comes_back(tmp_path):
    write_chain(Chain("a", {"a": {"Win": 1}, "Win": {"win": 1}}.get), tmp_path / "out.csv")
    assert read_chain(tmp_path / "out.csv").expected_reward(1, discount="1/2") == Fraction(3, 2)


@pytest.mark.parametrize("suffix", ["lab", "srew", "trew", "exactprob.json"])
def test_only_our_own_side_files_are_replaced(tmp_path, suffix):
    path, side = tmp_path / "model.tra", tmp_path / f"model.{suffix}"
    for _ in ("before there is a model", "beside our own"):
        side.write_text("mine")
        with pytest.raises(InputError, match=re.escape(side.name)):
            write_chain(read(json.dumps(LOOP)), path, lossy=True)
        assert side.read_text() == "mine"
        side.unlink()
        write_chain(read(json.dumps(LOOP)), path)
    write_chain(read("from,to,p,reward\nx,y,1,7\n"), path)
    assert read_chain(path).expected_reward() == 7


def test_names_are_not_given_to_other_moves(tmp_path):
    write_chain(read(HEADER + "a,b,1/2\na,c,1/2\n"), path := tmp_path / "model.tra")
    path.write_text(path.read_text().replace("1 0.5", "1 0.25").replace("2 0.5", "2 0.75"))
    assert read_chain(path).probability("b") == Fraction(1, 4)
    path.write_text(path.read_text().replace("1 1 1", "1 2 1"))
    with pytest.raises(InputError, match="written for other moves"):
        read_chain(path)


@pytest.mark.parametrize("suffix", ["lab", "srew"])
def test_an_empty_or_lost_side_file_is_refused(tmp_path, suffix):
    write_chain(read(json.dumps(LOOP)), path := tmp_path / "model.tra")
    path.with_suffix(f".{suffix}").write_text("")
    with pytest.raises(InputError, match=f"{suffix}: the file is empty"):
        read_chain(path)
    path.with_suffix(f".{suffix}").unlink()
    with pytest.raises(InputError, match=f"{suffix} is missing"):
        read_chain(path)


def test_labels_that_do_not_fit_the_side_file_are_refused(tmp_path):
    write_chain(read(HEADER + "a,b,1\n"), path := tmp_path / "model.tra")
    path.with_suffix(".lab").write_text('0="init"\n0: 0\n')
    with pytest.raises(InputError, match='lists "a", which is no label'):
        read_chain(path)


def test_the_stored_side_file_still_reads():
    play = read_game(FULL.with_name("side-v1.tra"), "max").solve(reward="prize")
    assert (play.value(), play.strategy()) == (2, {'my "turn", é': "double"})


def test_prisms_files_hold_only_what_its_releases_read(tmp_path):
    names = ["go on", "minmax", "Pmaxmin", "Rminmin", "maxmax", "Pmax", "R", "hold"]
    table = "from,choice,to,p,reward\n" + "".join(f"a,{name},b,1,1\n" for name in names)
    write_chain(read_game(named_stream(table), "max"), tmp_path / "model.tra")
    lines = ["2 9 9", *(f"0 {choice} 1 1" for choice in range(7)), "0 7 1 1 hold", "1 0 1 1"]
    assert (tmp_path / "model.tra").read_text().splitlines() == lines
    assert (tmp_path / "model.lab").read_text() == '0="init" 1="a" 2="b"\n0: 0 1\n1: 2\n'
    with pytest.raises(InputError, match="names, labels and rewards need a path"):
        write_chain(read(HEADER + "a,b,1\n"), "-", format="tra")
