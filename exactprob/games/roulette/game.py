"""The roulette as users meet it, with its report, its diagram and its chart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError
from exactprob.games import require_numbers, validity_note
from exactprob.games.roulette.chances import Chances, SeatRange, best_seat_ranges, exact_chances
from exactprob.games.roulette.rules import LOADING_SECONDS, Rules, cycle_length, read_rules
from exactprob.numbers.answers import Value, residue_or_raise, to_sympy, value_of
from exactprob.numbers.formulas import Exact, Expression, Formula, equal, written
from exactprob.numbers.parsing import described
from exactprob.numbers.rationals import DEFAULT_PLACES, RoundedText, brief, check_places
from exactprob.numbers.residues import CONTEST_PRIME, check_prime
from exactprob.pages.blocks import Display, Document, StateDiagram, Table, counted, heading, joined, paragraph
from exactprob.pages.tables import ValueRow, conclusion, value_table
from exactprob.pages.text import JsonObject, as_text
from exactprob.reports.request import Answers, Chart, Keywords, Request, Subject

if TYPE_CHECKING:
    from exactprob.api.chain import Chain
    from exactprob.questions.estimates import Simulation, Trial


@dataclass(frozen=True, init=False, repr=False)
class Roulette(Subject):
    """Players in a circle take turns with a revolver, and the last one left wins.

    Seat 0 fires first. After a miss the gun moves `passes` places; after a hit, to the next player. Give
    either `chambers`, of which one fewer than the players left are loaded, or `hit`: a chance, or a
    function from the number of players left to a chance. A symbol for either asks for closed forms.

    >>> Roulette(players=3, chambers="c", passes=2).probability(2)
    c**2/(3*c**2 - 6*c + 4)
    """

    rules: Rules
    _options = ("seat",)

    def __init__(self, players: int, chambers: Any = None, passes: int = 1, *, hit: Any = None) -> None:
        object.__setattr__(self, "rules", read_rules(players, chambers, passes, hit))

    @property
    def players(self) -> int:
        return self.rules.players

    @property
    def chambers(self) -> Any:
        """A whole number, a SymPy symbol, or None when the game has a hit chance instead."""
        chambers = self.rules.chambers
        return to_sympy(chambers) if isinstance(chambers, Formula) else chambers

    @property
    def passes(self) -> int:
        return self.rules.passes

    def best_seats(self) -> tuple[int, ...]:
        """Every seat with the largest chance, ascending."""
        require_numbers(self.rules.is_symbolic, "a best seat")
        return Chances(self.rules).best(range(self.players))

    def best_seats_by_chambers(self) -> Any:
        """With symbolic chambers: the ranges of whole numbers of chambers, each with its best seats."""
        if not isinstance(self.rules.chambers, Formula):
            raise InputError('best_seats_by_chambers() needs a symbol for the chambers, such as chambers="c"')
        return best_seat_ranges(exact_chances(self.rules, range(self.players)), self.players)

    def probability(self, seat: int, *, mod: int | None = None) -> Any:
        """The chance that a seat wins; with `mod`, its residue, found without building the fraction."""
        return self._chances([self.rules.check_seat(seat)], mod)[0]

    def probabilities(self, *, mod: int | None = None) -> list[Any]:
        """`probability` for every seat, in one pass."""
        return self._chances(range(self.players), mod)

    def decimal(self, seat: int, digits: int = DEFAULT_PLACES) -> str:
        """A seat's chance, correctly rounded from proved bounds, also where the fraction is too long."""
        require_numbers(self.rules.is_symbolic, "a decimal")
        seats, places = [self.rules.check_seat(seat)], check_places(digits)
        return RoundedText(Chances(self.rules).decimals(seats, places)[0])

    def chain(self, seat: int) -> "Chain":
        """A seat's game on the states (others left, gun position), ending in "win" or "lose".

        Positions count clockwise from the seat itself, among the players still in.
        """
        from exactprob.api.chain import Chain

        rules = self.rules

        def step(state: Any) -> list[tuple[Any, Exact | int]]:
            if isinstance(state, str):
                return []
            others, gun = state
            if not others:
                return [("win", 1), ("lose", 0)]
            hit = rules.hits[others - 1]
            after_miss = others, (gun + rules.passes) % (others + 1)
            if gun == 0:
                return [("lose", hit), (after_miss, 1 - hit), ("win", 0)]
            return [((others - 1, gun % others), hit), (after_miss, 1 - hit)]

        return Chain((rules.players - 1, -rules.check_seat(seat) % rules.players), step)

    def __repr__(self) -> str:
        chambers, hits = self.rules.chambers, set(self.rules.given_hits)
        if chambers is not None:
            shown = repr(described(chambers)) if isinstance(chambers, Formula) else brief(chambers)
            gun = f"chambers={shown}"
        else:
            gun = f"hit={described(hits.pop())!r}" if len(hits) == 1 else "hit=..."
        return f"Roulette(players={self.players}, {gun}, passes={brief(self.passes)})"

    def _chances(self, seats: Sequence[int], mod: int | None) -> list[Any]:
        if mod is None:
            chances = exact_chances(self.rules, seats)
            return list(map(to_sympy, chances)) if self.rules.is_symbolic else chances
        prime = check_prime(mod)
        require_numbers(self.rules.is_symbolic, "a residue")
        found = zip(seats, Chances(self.rules).residues(seats, prime), strict=True)
        return [residue_or_raise(residue, prime, f"the chance of seat {seat}") for seat, residue in found]

    def _seats(self, options: Keywords) -> list[int] | None:
        seat = options.get("seat")
        return None if seat is None else [self.rules.check_seat(seat)]

    def _report(self, options: Keywords, request: Request) -> "RouletteReport":
        require_numbers(not request.fraction and self.rules.is_symbolic, "a decimal")
        seats = self._seats(options) or (None if request.explain else range(self.players))
        return RouletteReport(self, seats, request)

    def _simulate(self, options: Keywords, trial: "Trial") -> "Simulation":
        """By the literal rules, which share nothing with the solver."""
        rules, seats = self.rules, self._seats(options) or range(self.players)
        require_numbers(rules.is_symbolic, "a simulation")
        trial.check_steps(1 + sum(hit.denominator // hit.numerator for hit in rules.hits))
        hits, draw = [float(mpq(hit)) for hit in rules.hits], trial.random.random
        wins: Counter[int] = Counter()
        for _ in trial.rounds():
            alive, holder = list(range(rules.players)), 0
            for hit in reversed(hits):
                while draw() >= hit:
                    holder = (holder + rules.passes) % len(alive)
                del alive[holder]
                holder %= len(alive)
            wins[alive[0]] += 1
        return trial.result({seat: trial.share(wins[seat]) for seat in seats})

    def _diagram(self, options: Keywords) -> StateDiagram:
        """It is seen from the `seat`, by default the best one, as in its derivation."""
        from exactprob.reports.pictures import chain_diagram, no_diagram, with_remark

        if self.rules.states > limits.MAX_DIAGRAM_STATES:
            return no_diagram(f"{self.players:,} players need more than {limits.MAX_DIAGRAM_STATES} states")
        if (seat := options.get("seat")) is None:
            best = 0 if self.rules.is_symbolic else self.best_seats()[0]
            return replace(self._diagram({"seat": best}), unsolved=self._diagram({"seat": 0}))
        state = f"(others left, places from seat {seat} on to the gun)"
        remark = f"A state is {state}, and the endings are that seat's."
        return with_remark(chain_diagram(self.chain(seat)._process), remark)

    def _chart(self) -> Chart:
        require_numbers(self.rules.is_symbolic, "a picture")
        return [partial(_draw_seats, self.rules)]


class RouletteReport(Answers):
    """With no seats named, it shows the best ones, or all of them when the game has a symbol."""

    best_seats: tuple[int, ...] = ()
    ranges: tuple[SeatRange, ...] = ()

    def __init__(self, game: Roulette, seats: Sequence[int] | None, request: Request) -> None:
        rules, places, prime = game.rules, request.places, request.prime or CONTEST_PRIME
        self._simulation = game._simulate({}, request.trial) if request.trial else None
        if rules.is_symbolic:
            formulas, seats = exact_chances(rules, range(rules.players)), seats or range(rules.players)
            found = [value_of(formulas[seat], places, None) for seat in seats]
            if isinstance(rules.chambers, Formula):
                self.ranges = best_seat_ranges(formulas, rules.players)
        else:
            chances, count = Chances(rules, LOADING_SECONDS), 1 if seats is None else len(seats)
            chances.expect_decimals(places, count)
            if request.fraction:
                chances.expect_fractions(count)
            self.best_seats = chances.best(range(rules.players))
            seats = seats or self.best_seats
            if request.fraction:
                found = [value_of(chance, places, prime) for chance in chances.fractions(seats)]
            else:
                forms = zip(chances.decimals(seats, places), chances.residues(seats, prime), strict=True)
                found = [Value(None, decimal, prime, residue) for decimal, residue in forms]
        self.game, self.rules, self.values = game, rules, dict(zip(seats, found, strict=True))
        self._explanation = _explanation(game, seats[0], found[0]) if request.explain else []

    def rows(self) -> list[ValueRow]:
        return [ValueRow(seat, value, self._estimates.get(seat)) for seat, value in self.values.items()]

    def _document(self) -> Document:
        blocks: Document = [heading(*_title(self.rules))]
        if best := self.best_seats:
            label = "Best seat: " if len(best) == 1 else "Best seats, tied: "
            blocks.append(paragraph(label, *joined(best, most=None)))
        blocks.append(value_table("seat", "chance", self.rows()))
        blocks += validity_note(_validity(self.rules), len(self.values))
        blocks += [SeatRange._table(self.ranges)] if self.ranges else []
        return [*blocks, *self._simulation_note(), *self._explanation]

    def _json(self) -> JsonObject:
        spans = [{"from": first, "to": last, "seats": seats} for first, last, seats in self.ranges]
        content = {"best_seats": self.best_seats, "seats": self.values, "best_seats_by_chambers": spans}
        estimates = {"seats": {seat: self._estimates.get(seat) for seat in self.values}}
        notes = self._notes(self.values.values(), _validity(self.rules), estimates)
        return {key: entry for key, entry in content.items() if entry} | notes

    def _chart(self) -> Chart:
        return self.game._chart()


@dataclass(frozen=True, repr=False)
class Series(Answers):
    """Games that differ only in their players, in ascending order, as one table."""

    reports: Sequence[RouletteReport]

    def _document(self) -> Document:
        reports = self.reports
        first, last = reports[0].rules, reports[-1].rules
        if len(reports) == 1:
            return reports[0]._document()
        rows = [row for report in reports for row in report.rows()]
        table = value_table("seat", "chance", rows, is_one_game=False)
        blocks: Document = [
            heading("Roulette: ", first.players, " to ", *_title(last)[1:]),
            _by_players(table, [report.rules.players for report in reports for _ in report.values]),
        ]
        if last.is_symbolic:
            blocks.append(paragraph("The formulas hold ", *_validity(last, "the number of players"), "."))
        else:
            best = [(report.rules.players, ", ".join(map(str, report.best_seats))) for report in reports]
            blocks += [*reports[0]._simulation_note(), Table(("players", "best seat"), best)]
        if spans := [span for report in reports for span in report.ranges]:
            players = [report.rules.players for report in reports for _ in report.ranges]
            blocks.append(_by_players(SeatRange._table(spans), players))
        for report in reports:
            if report._explanation:
                blocks += [heading(*_title(report.rules)), *report._explanation]
        return blocks

    def _json(self) -> JsonObject:
        return {"players": {report.rules.players: report._json() for report in self.reports}}


def _explanation(game: Roulette, seat: int, value: Value) -> Document:
    if game.rules.states > limits.MAX_EXPLAINED_STATES:
        reasoning = _summary(game.rules)
    else:
        from exactprob.reports.derivations import winning_blocks

        meaning = (
            f"A state (i, j) has i other players left and the gun j places clockwise from seat {seat}. "
            f"The game starts in {(game.players - 1, -seat % game.players)}."
        )
        reasoning = [paragraph(meaning), *winning_blocks(game.chain(seat)._process)]
    ending = conclusion([f"So seat {seat} wins with chance"], value)
    return [heading(f"Derivation for seat {seat}"), *reasoning, *ending]


def _summary(rules: Rules) -> Document:
    lengths = [cycle_length(size, rules.passes) for size in range(2, rules.players + 1)]
    cycles = sum(size // length for size, length in enumerate(lengths, 2))
    h, m, size = (written(Formula.symbol(name)) for name in ("h", "m", "l"))
    left = Expression("call", ("s", m))
    lap = Expression("sum", ((1 - h) ** m * left, m, 0, size - 1))
    return [
        paragraph(
            f"This game has {rules.states:,} states, over the limit of {limits.MAX_EXPLAINED_STATES} "
            "for a full derivation, so this is a summary. A state is the number of other players left "
            f"and the gun's position. Misses alone take the gun around {cycles:,} cycles of up to "
            f"{max(lengths):,} states."
        ),
        paragraph(
            *("Take a cycle of length ", size, " with the hit chance ", h, ", where a hit after ", m),
            *(" misses leaves the chance ", left, ". Closing it gives its first state"),
        ),
        Display(equal(Formula.symbol("x"), h / (1 - (1 - h) ** size) * lap)),
        paragraph("and the others follow backwards. The cycles are closed from one other player upwards."),
    ]


def _title(rules: Rules) -> list[Any]:
    hits = set(rules.given_hits)
    gun: list[Any] = ["hit chances by the players left, "] if hits else []
    if rules.chambers is not None:
        gun = [*counted(rules.chambers, "chamber"), ", "]
    elif len(hits) == 1:
        gun = ["hit chance ", *hits, ", "]
    return ["Roulette: ", *counted(rules.players, "player"), ", ", *gun, *counted(rules.passes, "pass", "es")]


def _validity(rules: Rules, least: str | None = None) -> list[Any]:
    if isinstance(rules.chambers, Formula):
        return ["for every whole number ", rules.chambers, " from ", least or rules.players, " up"]
    hits = set(rules.given_hits)
    hit = hits.pop() if len(hits) == 1 else "each hit chance"
    return ["wherever ", hit, " is above 0 and at most 1"] if rules.is_symbolic else []


def _by_players(table: Table, players: Sequence[int]) -> Table:
    rows = [(each, *row) for each, row in zip(players, table.rows, strict=True)]
    sequel = [_by_players(part, players) if isinstance(part, Table) else part for part in table.sequel]
    return Table(("players", *table.headers), rows, labels=2, sequel=sequel)


def _draw_seats(rules: Rules, axes: Any) -> None:
    from exactprob.pages.plots import CHART_PLACES, MARKED, MOST_BARS, PLAIN, use_integer_ticks

    chances, seats, unit = Chances(rules), range(rules.players), 10**CHART_PLACES
    best, bounds = chances.best(seats), chances.bounds(seats)
    while bounds.width * unit > bounds.scale:
        bounds = chances.tighten(seats)
    heights = [int(bounds.lows[seat] * unit // bounds.scale) / unit for seat in seats]
    tops = [heights[seat] for seat in best]
    label = f"best seat{'s' * (len(best) > 1)}: {', '.join(map(str, best[:8]))}"
    if len(heights) <= MOST_BARS:
        axes.bar(seats, heights, color=PLAIN)
        axes.bar(best, tops, color=MARKED, label=label)
    else:
        axes.plot(seats, heights, ".", color=PLAIN, markersize=3)
        axes.plot(best, tops, "o", color=MARKED, label=label)
    title = as_text([heading(*_title(rules))]).partition("\n")[0]
    axes.set(title=title, xlabel="seat", ylabel="chance of winning")
    use_integer_ticks(axes.xaxis)
