import pytest


@pytest.fixture(params=["plain", "compiled"])
def either_size(request, force):
    """Treat every game and every system as small, and then as large."""
    force("plain" if request.param == "plain" else "kernels", screening=request.param != "plain")
    return request.param
