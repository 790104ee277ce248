"""The rewards, labels and action names on a DRN file's lines. Lines repeat, so each is parsed once."""

import re
from typing import NamedTuple, TypeAlias

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import Draft, RewardDraft
from exactprob.formats.drn.header import NO_ACTION_NAME, Header
from exactprob.formats.plurals import amount_of

_REWARDS = re.compile(r"\[([^\]]*)\]")
_LABEL = re.compile(r'\s*(?:"([^"]*)"|(//.*)|([^\s"\[]+))')

Payments: TypeAlias = list[tuple[RewardDraft, str]]


class Action(NamedTuple):
    name: str
    payments: Payments

    def pay(self, choice: int) -> None:
        for reward, amount in self.payments:
            reward.by_choice[choice] = amount


class Marks(NamedTuple):
    """What follows a state's number: its rewards, and the lists of states of its labels."""

    payments: Payments
    labels: list[list[int]]

    def apply(self, state: int) -> None:
        for reward, amount in self.payments:
            reward.by_state[state] = amount
        for states in self.labels:
            states.append(state)


class LineParts:
    """`state` and `line` say where a part stands, in case it is new."""

    def __init__(self, draft: Draft, header: Header) -> None:
        self.draft, self.source, self.header = draft, draft.source, header
        self._actions: dict[str, Action] = {}
        self._marks: dict[str, Marks] = {}

    def action(self, text: str, state: int, line: int | None) -> Action:
        """From the text after the word `action`."""
        if text not in self._actions:
            name, bracket, rest = text.partition("//")[0].partition("[")
            payments, rest = self._payments(bracket + rest, state, line)
            if len(name.split()) > 1 or rest:
                raise self.source.error(
                    line, f"expected action NAME [rewards], not {quoted('action ' + text)}"
                )
            self._actions[text] = Action("" if name.strip() == NO_ACTION_NAME else name.strip(), payments)
        return self._actions[text]

    def marks(self, text: str, state: int, line: int | None) -> Marks:
        if text not in self._marks:
            payments, rest = self._payments(text, state, line)
            labels, position = [], 0
            while position < len(rest):
                if not (match := _LABEL.match(rest, position)):
                    raise self.source.error(line, f"expected labels after the state, not {quoted(rest)}")
                if label := match[1] or match[3]:
                    labels.append(self.draft.labels.setdefault(label, []))
                position = match.end()
            self._marks[text] = Marks(payments, labels)
        return self._marks[text]

    def rewards(self, count: int) -> dict[str, RewardDraft]:
        """`count` is how many a line has, which tells whether one is nameless."""
        if not self.draft.rewards:
            self.draft.rewards = {name: RewardDraft() for name in self.header.reward_names(count)}
        return self.draft.rewards

    def _payments(self, text: str, state: int, line: int | None) -> tuple[Payments, str]:
        """The rewards at the front of the text, and the rest."""
        if not (match := _REWARDS.match(text)):
            return [], text.strip()
        amounts = [amount.strip() for amount in match[1].split(",")] if match[1].strip() else []
        rewards = self.rewards(len(amounts))
        if len(amounts) != len(rewards):
            found = amount_of(len(amounts), "reward")
            cause = f'state "{state}" has {found}, but the header names {len(rewards)}'
            raise self.source.error(line, cause)
        paid = zip(rewards.values(), amounts, strict=True)
        payments = [(reward, self.draft.amount(each, state, line)) for reward, each in paid if each != "0"]
        return payments, text[match.end() :].strip()
