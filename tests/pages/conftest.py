import re
import shutil
import subprocess

import pytest


@pytest.fixture
def compiled(tmp_path):
    """Compile a document, insist that everything fits, and give the text of its pages."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")

    def compiling(document):
        (tmp_path / "page.tex").write_text(document, encoding="ascii")
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "page.tex"]
        finished = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        log = (tmp_path / "page.log").read_text(errors="replace")
        assert finished.returncode == 0, log[-2000:]
        assert not re.findall(r"Overfull.*|Missing character.*", log)
        return subprocess.check_output(["pdftotext", "-raw", "page.pdf", "-"], cwd=tmp_path, encoding="utf-8")

    return compiling
