"""A solved contest file as JSON. Its text is the contest's own, one line for each case."""

from collections.abc import Sequence

from exactprob.games.roulette.contest import SolvedCase
from exactprob.games.roulette.rules import Case
from exactprob.render.json import JsonObject, notes_json


def contest_json(cases: Sequence[Case], solutions: Sequence[SolvedCase]) -> JsonObject:
    solved = zip(cases, solutions, strict=True)
    listed = [{**case._asdict(), "best_seats": best, "value": value} for case, (best, value) in solved]
    return {"cases": listed, **notes_json((value for _, value in solutions), [], [])}
