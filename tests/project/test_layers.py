"""Imports run one way."""

import ast

LAYERS = [
    *("arithmetic", "guesses", "model", "linear", "questions", "simulation", "play"),
    *("games", "audits", "reports", "formats", "render", "api", "cli"),
]
ABOVE_ALL = {"__init__", "__main__"}
# The two from_matrix read as files are read, and import their readers only when they are called.
EXCEPTIONS = {
    ("play/game.py", "exactprob.formats.game_matrices.game_model"),
    ("questions/chain.py", "exactprob.formats.matrices.matrix_model"),
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def rank(name):
    return LAYERS.index(name) if name in LAYERS else -1


def test_no_module_imports_from_a_later_layer(root):
    edges = {
        (path.relative_to(root / "exactprob").parts[0].removesuffix(".py"), parts[1])
        for path in root.glob("exactprob/**/*.py")
        for parts in imported_parts(path)
        if parts[0] == "exactprob"
        and (path.relative_to(root / "exactprob").as_posix(), ".".join(parts)) not in EXCEPTIONS
    }
    assert ("games", "arithmetic") in edges
    assert {
        (user, used) for user, used in edges if rank(used) > rank(user) and user not in ABOVE_ALL
    } == set()


def test_sympy_has_one_bridge(root):
    users = {
        path.name
        for path in root.glob("exactprob/**/*.py")
        for parts in imported_parts(path)
        if parts[0] == "sympy"
    }
    assert users == {"sympy_bridge.py"}


def test_the_oracles_share_no_code_with_the_package(root):
    sources = {parts[0] for path in root.glob("tests/oracles/*.py") for parts in imported_parts(path)}
    assert "fractions" in sources
    assert "exactprob" not in sources
