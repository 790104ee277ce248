"""Reading a DTMC or an MDP in DRN."""

import re
from array import array
from collections.abc import Iterator
from operator import eq
from typing import TypeAlias

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import START_LABEL, Draft, Place, RewardDraft
from exactprob.formats.drn.header import CHOICE_COMMENT, NAME_COMMENT, NO_ACTION_NAME, Header
from exactprob.formats.model_checkers import check_count, own_comment, read_state
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source

_OPENING = re.compile(r"^[ \t]*@(type[ \t]*:|(model|nr_states)[ \t]*$)", re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"(?://.*\n)++")
_REWARDS = re.compile(r"\[([^\]]*)\]")
_LABEL = re.compile(r'\s*(?:"([^"]*)"|(//.*)|([^\s"\[]+))')
_HEAD_CHARACTERS = 1 << 16

Payments: TypeAlias = list[tuple[RewardDraft, str]]


def is_drn(source: Source) -> bool:
    comments = _LEADING_COMMENTS.match(source.text)  # our own list of labels may be long
    start = comments.end() if comments else 0
    return bool(_OPENING.search(source.text, start, start + _HEAD_CHARACTERS))


def read_drn(source: Source, options: ReadOptions) -> Draft:
    lines = enumerate(source.lines(), 1)
    reader = _Reader(Draft(source, options), Header(source, lines))
    reader.read_model(lines)
    reader.check_counts()
    reader.restore_names()
    return reader.draft


class _Reader:
    """Each action is one choice and one run of the draft."""

    def __init__(self, draft: Draft, header: Header) -> None:
        self.draft, self.source, self.header = draft, draft.source, header
        draft.spellings = header.placeholders()
        draft.add_numbered_states(header.count("@nr_states")[1])
        self.state_lines = array("i")
        draft.find_line = self.state_lines.__getitem__
        self.state_names: dict[int, str] = {}
        self.choice_names: dict[int, str] = {}
        # Most lines differ only in their number, so the rest is parsed once.
        self.actions: dict[str, tuple[str, Payments]] = {}
        self.state_ends: dict[str, tuple[Payments, list[list[int]]]] = {}

    def read_model(self, lines: Iterator[tuple[int, str]]) -> None:  # noqa: C901
        """Lines that are spaced as Storm's are taken without a call, for speed."""
        draft, actions, state_ends, state_lines = self.draft, self.actions, self.state_ends, self.state_lines
        names, places, targets, chances = draft.names, draft.chance_places, draft.targets, draft.chances
        choice_states, choice_names, run_starts = draft.choice_states, draft.choice_names, draft.run_starts
        count, state, has_action = len(names), -1, False
        for number, line in lines:
            if action := actions.get(line):
                pass
            elif line[:2] == "\t\t" and has_action:
                target, _, chance = line[2:].partition(" : ")
                place = places.get(chance)
                if place and target.isdecimal() and len(target) < 10 and (successor := int(target)) < count:
                    targets.append(successor)
                    chances.append(place[0])
                    continue
            if not action:
                words = line.split(None, 2)
                if not words or words[0] not in ("state", "action"):
                    self.read_other(number, line.strip(), has_action)
                    continue
                if words[0] == "action":
                    action = actions[line] = self.parse_action(number, words)
                else:
                    state, has_action = state + 1, False
                    if state == count or len(words) < 2 or words[1] != names[state]:
                        raise self.unexpected_state(number, state, words)
                    state_lines.append(number)
                    if len(words) > 2:
                        payments, labels = state_ends.get(words[2]) or self.parse_state_end(number, words[2])
                        for reward, amount in payments:
                            reward.by_state[state] = amount
                        for states in labels:
                            states.append(state)
                    continue
            if has_action and not self.header.is_mdp:
                raise self.source.error(number, f'state "{state}" has a second action, but the type is DTMC')
            has_action = True
            for reward, amount in action[1]:
                reward.by_choice[len(choice_names)] = amount
            choice_states.append(state)
            choice_names.append(action[0])
            run_starts.append(len(targets))
        draft.run_choices = array("i", range(len(choice_names)))

    def unexpected_state(self, number: int, state: int, words: list[str]) -> Exception:
        if state == len(self.draft.names):
            return self.source.error(number, f"the header says {state} states, but the file has more")
        return self.source.error(number, f"expected state {state}, not {quoted(' '.join(words))}")

    def parse_action(self, number: int, words: list[str]) -> tuple[str, Payments]:
        if not self.state_lines:
            raise self.source.error(number, "an action stands before the first state")
        name, bracket, rest = " ".join(words[1:]).partition("//")[0].partition("[")
        payments, rest = self.parse_rewards(number, bracket + rest)
        if len(name.split()) > 1 or rest:
            raise self.source.error(number, f"expected action NAME [rewards], not {quoted(' '.join(words))}")
        return "" if name.strip() == NO_ACTION_NAME else name.strip(), payments

    def parse_state_end(self, number: int, end: str) -> tuple[Payments, list[list[int]]]:
        """The rewards after a state's number, and the lists of states of its labels."""
        payments, text = self.parse_rewards(number, end)
        labels, position = [], 0
        while position < len(text):
            if not (match := _LABEL.match(text, position)):
                raise self.source.error(number, f"expected labels after the state, not {quoted(text)}")
            if label := match[1] or match[3]:
                labels.append(self.draft.labels.setdefault(label, []))
            position = match.end()
        self.state_ends[end] = payments, labels
        return payments, labels

    def parse_rewards(self, number: int, text: str) -> tuple[Payments, str]:
        """The rewards at the front of the text, and the rest."""
        if not (match := _REWARDS.match(text)):
            return [], text.strip()
        amounts = [amount.strip() for amount in match[1].split(",")] if match[1].strip() else []
        rewards, state = self.named_rewards(len(amounts)), len(self.state_lines) - 1
        if len(amounts) != len(rewards):
            cause = f'state "{state}" has {len(amounts)} rewards, but the header names {len(rewards)}'
            raise self.source.error(number, cause)
        paid = zip(rewards.values(), amounts, strict=True)
        payments = [(reward, self.draft.amount(text, state, number)) for reward, text in paid if text != "0"]
        return payments, text[match.end() :].strip()

    def named_rewards(self, count: int) -> dict[str, RewardDraft]:
        if not self.draft.rewards:
            self.draft.rewards = {name: RewardDraft() for name in self.header.reward_names(count)}
        return self.draft.rewards

    def read_other(self, number: int, line: str, has_action: bool) -> None:
        """A comment, or a move that is spaced in another way or has a new chance."""
        draft, source, state = self.draft, self.source, len(self.state_lines) - 1
        if line.startswith(NAME_COMMENT) and state >= 0:
            self.state_names[state] = own_comment(source, number, line, NAME_COMMENT, str)
        elif line.startswith(CHOICE_COMMENT) and has_action:
            self.choice_names[len(draft.choice_names) - 1] = own_comment(
                source, number, line, CHOICE_COMMENT, str
            )
        elif line and not line.startswith("//"):
            target, colon, chance = map(str.strip, line.partition("//")[0].partition(":"))
            if not colon or not has_action:
                expected = "a move like 3 : 1/2" if has_action else "an action" if state >= 0 else "state 0"
                raise source.error(number, f"expected {expected}, not {quoted(line)}")
            draft.targets.append(read_state(draft, source, number, target))
            draft.chances.append(
                draft.chance_places.setdefault(chance, Place(chance, source, number, state)).text
            )

    def check_counts(self) -> None:
        draft = self.draft
        check_count(self.source, *self.header.count("@nr_states"), len(self.state_lines), "states")
        idle = set(range(len(draft.names))).difference(draft.choice_states)
        starts, ends = draft.run_starts, draft.run_starts[1:] + array("i", [len(draft.targets)])
        if any(map(eq, starts, ends)):
            idle.add(draft.choice_states[list(map(eq, starts, ends)).index(True)])
        if idle:
            cause = "has no moves, or an action without any; is the file truncated? An ending moves to itself"
            raise self.source.error(self.state_lines[min(idle)], f'state "{min(idle)}" {cause}')
        if "@nr_choices" in self.header.entries:
            check_count(self.source, *self.header.count("@nr_choices"), len(starts), "choices")

    def restore_names(self) -> None:
        draft = self.draft
        self.named_rewards(0)
        draft.starts = draft.labels.get(START_LABEL, [])
        for label in self.header.added_labels:
            draft.labels.pop(label, None)
        if not self.header.is_mdp:
            draft.choice_states, draft.choice_names = array("i"), []
        elif "0" in draft.choice_names:
            _unname_lone_actions(draft)
        for choice, name in self.choice_names.items() if self.header.is_mdp else ():
            draft.choice_names[choice] = name
        if self.state_names:
            draft.rename([self.state_names.get(state, name) for state, name in enumerate(draft.names)])
            if len(set(draft.names)) < len(draft.names):
                state = next(state for state, name in enumerate(draft.names) if draft.numbers[name] != state)
                raise self.source.error(
                    self.state_lines[state], f"two states are named {quoted(draft.names[state])}"
                )


def _unname_lone_actions(draft: Draft) -> None:
    """Storm numbers actions that have no names. A state whose one action is 0 has nothing to choose."""
    owners = [-1, *draft.choice_states, -1]
    for choice, name in enumerate(draft.choice_names):
        if name == "0" and owners[choice] != owners[choice + 1] != owners[choice + 2]:
            draft.choice_names[choice] = ""
