"""Counts in messages."""


def amount_of(count: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
