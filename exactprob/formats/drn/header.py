"""The part of a DRN file above its states, and our own comments."""

from collections.abc import Iterator

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import DEFAULT_REWARD
from exactprob.formats.model_checkers import is_mdp, own_comment, read_count
from exactprob.formats.sources import Source

# Comments that Storm skips and that make our own files come back unchanged.
NAME_COMMENT = "// exactprob name: "
CHOICE_COMMENT = "// exactprob choice: "
ADDED_LABELS_COMMENT = "// exactprob added labels: "
ADDED_LOOPS_COMMENT = "// exactprob added loops: "
NO_ACTION_NAME = "__NOLABEL__"

_INLINE_KEYS = ("@type", "@value_type")
_BLOCK_KEYS = ("@parameters", "@placeholders", "@reward_models", "@nr_states", "@nr_choices")
_VALUE_TYPES = ("double", "rational", "exact", "parametric")


class Header:
    """Takes the lines up to `@model`."""

    def __init__(self, source: Source, lines: Iterator[tuple[int, str]]) -> None:
        self.source = source
        self.entries: dict[str, list[tuple[int, str]]] = {}  # the line of each key, then of its values
        self.added_labels: list[str] = []
        self.added_loops: list[str] = []
        self.last_line = 0
        self._read(lines)
        self.is_mdp = is_mdp(source, *self.value("@type"))
        if "@value_type" in self.entries:
            line, value_type = self.value("@value_type")
            if value_type.lower() not in _VALUE_TYPES:
                cause = f"the value type is {quoted(value_type)}; a chain is double, rational or parametric"
                raise source.error(line, cause)

    def value(self, key: str) -> tuple[int, str]:
        """The line and the text of a key's one value."""
        if key not in self.entries:
            raise self.source.error(None, f"the header has no {key}")
        if len(self.entries[key]) > 2:
            line, text = self.entries[key][2]
            raise self.source.error(line, f"unexpected {quoted(text.strip())} in the header")
        return self.entries[key][-1]

    def count(self, key: str) -> tuple[int, int]:
        """The line and the count."""
        line, text = self.value(key)
        return line, read_count(self.source, line, text.strip(), f"a count after {key}")

    def placeholders(self) -> dict[str, str]:
        formulas: dict[str, str] = {}
        for line, text in self.entries.get("@placeholders", [])[1:]:
            name, colon, formula = (part.strip() for part in text.partition(":"))
            if not colon or not name.startswith("$") or name in formulas:
                raise self.source.error(line, f"expected a new placeholder like $0 : 1-p, not {quoted(text)}")
            formulas[name] = formula
        return formulas

    def reward_names(self, count: int) -> list[str]:
        """`count` is how many rewards the states have."""
        line, text = self.value("@reward_models") if "@reward_models" in self.entries else (None, "")
        names = text.split()
        # A nameless reward is a gap. Storm ends each name with a space, and PRISM only separates them.
        slots = text.split(" ") if names else [""] * count
        if len(names) < count <= len(slots) <= count + 1 and not any(slots[count:]):
            is_lone = count == len(names) + 1
            numbered = enumerate(slots[:count], 1)
            names = [name or f"{DEFAULT_REWARD}{'' if is_lone else number}" for number, name in numbered]
        if len(set(names)) < len(names):
            raise self.source.error(line, "two reward models have the same name")
        return names

    def _read(self, lines: Iterator[tuple[int, str]]) -> None:
        key = None
        for number, line in lines:
            if line.startswith(ADDED_LABELS_COMMENT):
                self.added_labels = own_comment(self.source, number, line, ADDED_LABELS_COMMENT, list)
            if line.startswith(ADDED_LOOPS_COMMENT):
                self.added_loops = own_comment(self.source, number, line, ADDED_LOOPS_COMMENT, list)
            text = line.partition("//")[0]
            if text.strip() == "@model":
                self.last_line = number
                return
            if text.lstrip().startswith("@"):
                key, _, text = (part.strip() for part in text.partition(":"))
                if key in self.entries or key not in _INLINE_KEYS + _BLOCK_KEYS:
                    fault = "repeated" if key in self.entries else "unknown"
                    raise self.source.error(number, f"the header key {quoted(key)} is {fault}")
                self.entries[key] = [(number, "")]
            if text.strip() and key:  # text above the first key is a title
                self.entries[key].append((number, text))
        raise self.source.error(None, "the file ends before @model; is it truncated?")
