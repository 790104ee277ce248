import pytest


@pytest.fixture(params=["plain", "compiled"])
def either_size(request, monkeypatch):
    """Treat every game as small, and then as large."""
    monkeypatch.setattr("exactprob.play.arena._MOST_PLAIN_MOVES", 10**9 if request.param == "plain" else -1)
    return request.param
