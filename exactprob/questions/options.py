"""What a user may pass with a question. A question lists those that it takes, and may declare its own."""

from typing import NamedTuple, TypeAlias

# By name, as the user wrote them. None is not given.
Options: TypeAlias = dict[str, object]


class Option(NamedTuple):
    """A keyword of `report`, and with a `metavar` also a flag of the solve command.

    `implies` names the question that it asks, where `ask` does not say.
    """

    name: str
    implies: str = ""
    metavar: str = ""
    help: str = ""
    is_integer: bool = False
    is_repeated: bool = False


TARGET = Option("target", "probability", "NAME", "a state or a label", is_repeated=True)
WITHIN = Option("within", "probability", "K", "count only the first K steps", is_integer=True)
DISCOUNT = Option("discount", "reward", "G", "what step t earns counts G^t times, as with 0.9; 1 is none")
BY = Option("by")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
