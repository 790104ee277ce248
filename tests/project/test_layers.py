"""Imports run one way, and no file outgrows its topic."""

import ast
import graphlib

import pytest

FOLDERS = [
    *("base", "numbers", "model", "pages", "rules", "explore", "formats", "linear", "questions", "play"),
    *("proofs", "reports", "api", "games", "cli"),
]


def imported_parts(path):
    """Also those inside a function, or for the type checker alone."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


@pytest.fixture
def imports(root):
    """For each module in a folder, the others that it imports."""
    paths = {
        path.relative_to(root).with_suffix("").parts[1:]: path for path in root.glob("exactprob/*/**/*.py")
    }
    return {
        module: {
            tuple(parts[1:end])
            for parts in imported_parts(path)
            for end in range(2, len(parts) + 1)
            if parts[0] == "exactprob" and tuple(parts[1:end]) in paths
        }
        for module, path in paths.items()
    }


def test_no_folder_imports_from_a_later_one(imports):
    assert {module[0] for module in imports} == set(FOLDERS)
    assert ("base", "errors") in imports["model", "model"]
    assert [
        f"{'.'.join(user)} imports {'.'.join(module)}"
        for user, used in imports.items()
        for module in used
        if FOLDERS.index(module[0]) > FOLDERS.index(user[0])
    ] == []


def test_no_modules_import_each_other_in_a_circle(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_no_file_is_over_600_lines(root):
    sizes = {path.name: path.read_bytes().count(b"\n") for path in root.glob("exactprob/**/*.py")}
    assert {name: size for name, size in sizes.items() if size > 600} == {}


def test_sympy_has_one_bridge(root):
    """Besides the prover, whose claims and hints are SymPy's expressions."""
    users = {
        path.name
        for path in root.glob("exactprob/**/*.py")
        for parts in imported_parts(path)
        if parts[0] == "sympy"
    }
    assert users == {"sympy_bridge.py", "algebra.py", "checker.py", "search.py", "proving.py", "proofs.py"}


def test_the_oracles_share_no_code_with_the_package(root):
    sources = {parts[0] for path in root.glob("tests/oracles/*.py") for parts in imported_parts(path)}
    assert "fractions" in sources
    assert "exactprob" not in sources
