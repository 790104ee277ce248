"""The manual's `console` and `pycon` blocks print what they show, and its links lead somewhere."""

import doctest
import re
import shutil
from pathlib import Path

import pytest

import exactprob

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(autouse=True)
def elsewhere(run, tmp_path, monkeypatch):
    """What the blocks write stays out of the project."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_commands(page, run):
    for block in blocks(page, "console"):
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            assert line.startswith("exactprob ")
            _, out, err = run(line.removeprefix("exactprob "))
            assert doctest.OutputChecker().check_output(shown, out + err, doctest.ELLIPSIS), (line, out + err)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon")], ids=lambda page: page.name
)
def test_snippets(page):
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert results.attempted
    assert not results.failed


def test_links():
    targets = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert [target for target in targets if not target.exists()] == []
    assert set(PAGES[1:]) <= set(targets)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8")):
        text = (page.parent / (name or page.name)).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def public_objects():
    for name in exactprob.__all__:
        yield getattr(exactprob, name)
    yield type(exactprob.Game(0, {0: exactprob.Max({"go": {1: 1}})}.get).solve(1))


@pytest.mark.parametrize("public", list(public_objects()), ids=lambda public: public.__name__)
def test_docstrings(public):
    """Their examples may use every public name without importing it."""
    names = {name: getattr(exactprob, name) for name in exactprob.__all__}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for examples in doctest.DocTestFinder().find(public, globs=names):
        assert not runner.run(examples).failed
