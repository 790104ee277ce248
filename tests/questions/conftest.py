from tests.random_chains import force  # noqa: F401
