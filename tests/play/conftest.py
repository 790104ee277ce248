import pytest

from tests.random_chains import force  # noqa: F401


@pytest.fixture(params=["plain", "compiled"])
def either_size(request, monkeypatch, force):  # noqa: F811
    """Treat every game and every system as small, and then as large."""
    force("plain" if request.param == "plain" else "kernels")
    monkeypatch.setattr("exactprob.play.arena._MOST_PLAIN_MOVES", 10**9 if request.param == "plain" else -1)
    return request.param
