import errno
import itertools
import os
import stat
import sys

import pytest

from exactprob import InputError, read_game, write_chain
from exactprob.cli.main import main
from exactprob.formats.saving import check_writable, write_together
from tests.formats.helpers import named_stream


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    return path


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and POSIX permissions")
def test_a_file_is_replaced_with_its_permissions_and_links(old):
    old.chmod(0o640)
    link = old.with_name("link")
    link.symlink_to(old)
    write_together({str(link): "é"})
    assert old.read_bytes() == b"\xc3\xa9"
    assert stat.S_IMODE(old.stat().st_mode) == 0o640
    assert link.is_symlink()
    assert sorted(os.listdir(old.parent)) == ["link", "result.txt"]


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(old, monkeypatch, step, fault, raised):
    def fail(*_):
        raise fault

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(raised):
        write_together({str(old): "new"})
    assert old.read_text() == "old"
    assert os.listdir(old.parent) == ["result.txt"]


def test_a_path_that_cannot_be_written_is_refused_beforehand(old):
    for path, cause in (
        (old.parent, "it is a folder"),
        (old.parent / "absent" / "x", "its folder does not exist"),
        (old / "x", "its folder does not exist"),
        ("", "the name is empty"),
    ):
        with pytest.raises(InputError, match=f"^cannot write .*: {cause}$"):
            check_writable(str(path))


@pytest.mark.skipif(sys.platform == "win32", reason="needs mkfifo")
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_together({str(pipe): b"new"})
        assert reader.read() == b"new"
    assert pipe.is_fifo()


GAME = "from,choice,to,probability,reward\na,go,b,1,{}\n"


@pytest.mark.parametrize("failing", range(4))
def test_a_model_in_several_files_stays_whole_if_any_of_them_fails(tmp_path, monkeypatch, failing):
    write_chain(read_game(named_stream(GAME.format(1) + "a,wait,c,1,2\n"), "max"), tmp_path / "model.tra")
    before = {path.name: path.read_text() for path in tmp_path.iterdir()}
    fill_the_disk_after(failing, monkeypatch)
    with pytest.raises(InputError, match="o space left"):
        write_chain(read_game(named_stream(GAME.format(7)), "max"), tmp_path / "model.tra")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def fill_the_disk_after(files, monkeypatch):
    written = itertools.count()

    def fsync(_):
        if next(written) == files:
            raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", fsync)


def test_files_are_put_back_if_a_later_one_is_locked(old, monkeypatch):
    replace = os.replace

    def unless_locked(source, target):
        if target.endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", unless_locked)
    with pytest.raises(InputError, match="locked: permission denied"):
        write_together({str(old.with_name(name)): "new" for name in (old.name, "fresh", "locked")})
    assert (old.read_text(), os.listdir(old.parent)) == ("old", ["result.txt"])


@pytest.mark.parametrize("failing", range(3))
def test_a_report_its_plot_and_its_strategy_are_written_together(tmp_path, monkeypatch, capsys, failing):
    monkeypatch.chdir(tmp_path)
    outputs = {"--output": "report.txt", "--plot": "plot.svg", "--strategy": "best.csv"}
    game = 'from,choice,to,p\n"(0, 0)",go,b,1\n"(0, 0)",wait,c,1\n'
    before = {"game.csv": game, **dict.fromkeys(outputs.values(), "old")}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    fill_the_disk_after(failing, monkeypatch)
    assert main(["solve", "game.csv", "--max", "--target", "b", *itertools.chain(*outputs.items())]) == 2
    assert "no space left" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before
