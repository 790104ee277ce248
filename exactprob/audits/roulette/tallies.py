"""The pieces of a sweep, and what each one finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from exactprob.games.roulette.rules import Case

CLOSEST = 20
BINS_PER_OCTAVE = 2
LEAST_BINNED_EXPONENT = -64  # the first bin starts at 2^-64 and also takes all that is smaller
BINS = BINS_PER_OCTAVE * -LEAST_BINNED_EXPONENT + 1

# Journals name blocks, so cutting them differently needs a new format version.
_CHAMBERS_EACH = 16
_STATES_EACH = 400_000_000
_LEAST_PASSES_EACH = 4


class SweepBlock(NamedTuple):
    """All the cases with chambers and passes in these ranges, ends included."""

    first_chambers: int
    last_chambers: int
    first_passes: int
    last_passes: int

    @property
    def work(self) -> int:
        return (self.last_passes - self.first_passes + 1) * self.last_chambers**2


class Candidate(NamedTuple):
    """A case that may be among the closest, with proved bounds on its gap."""

    high: float
    low: float
    case: Case


@dataclass
class Tally:
    cases: int = 0
    close: int = 0
    tie: int = 0
    wrong: int = 0
    candidates: list[Candidate] = field(default_factory=list)
    first_wrong: list[Case] = field(default_factory=list)
    histogram: list[int] = field(default_factory=lambda: [0] * BINS)

    @property
    def cutoff(self) -> float:
        """Enough cases have a gap of at most this."""
        return self.candidates[CLOSEST - 1].high if len(self.candidates) >= CLOSEST else 2.0

    def add(self, other: "Tally") -> None:
        """The order of adding changes nothing."""
        self.cases += other.cases
        self.close += other.close
        self.tie += other.tie
        self.wrong += other.wrong
        self.histogram = [mine + theirs for mine, theirs in zip(self.histogram, other.histogram, strict=True)]
        self.consider(other.candidates)
        self.note_wrong(other.first_wrong)

    def note_wrong(self, cases: list[Case]) -> None:
        self.first_wrong = sorted(self.first_wrong + cases, key=lambda case: (case.chambers, case))[:CLOSEST]

    def consider(self, candidates: list[Candidate]) -> None:
        self.candidates = sorted(self.candidates + candidates)
        self.keep_under(self.cutoff)

    def keep_under(self, cutoff: float) -> None:
        self.candidates = [candidate for candidate in self.candidates if candidate.low <= cutoff]


def blocks_of(max_chambers: int) -> Iterator[SweepBlock]:
    """From the most chambers down, so that only the cheapest group has idle lanes."""
    for last in range(max_chambers, 1, -_CHAMBERS_EACH):
        each = max(_LEAST_PASSES_EACH, 2 * _STATES_EACH // (_CHAMBERS_EACH * last**2))
        for passes in range(1, last + 1, each):
            yield SweepBlock(max(2, last - _CHAMBERS_EACH + 1), last, passes, min(last, passes + each - 1))


def bin_start(index: int) -> float:
    octave, part = divmod(index, BINS_PER_OCTAVE)
    return 2.0 ** (LEAST_BINNED_EXPONENT + octave) * (1 + part / BINS_PER_OCTAVE)
