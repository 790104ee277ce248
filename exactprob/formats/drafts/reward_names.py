"""A table's one reward is listed and written as "reward", but answers to its column's heading too."""

from collections.abc import Mapping

from exactprob.model.model import Reward


class AliasedRewards(dict[str, Reward]):
    """`aliases` maps further names to keys. They are found, but never listed or counted."""

    def __init__(self, rewards: Mapping[str, Reward], aliases: Mapping[str, str]) -> None:
        super().__init__(rewards)
        self.aliases = aliases

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.aliases

    def __missing__(self, name: str) -> Reward:
        return self[self.aliases[name]]
