from tests.random_chains import route  # noqa: F401
