from tests.random_chains import force, route  # noqa: F401
