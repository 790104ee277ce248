"""Print the tables of docs/performance.md. Exits 1 if two answers differ or one of ours fails."""

import argparse
import json
import sys
from itertools import groupby

from benchmarks.contender import Measure, Work, measure, run_here
from benchmarks.works import works

_RACE = "Work", "Ours", "Peak MB", "Peers (peak MB)", "Fastest peer / ours", "Answers"
_COST = "Work", "Ours", "Peak MB", "Yardstick (peak MB)", "Ours / yardstick"
_SUMMED = ("qvbs", "qvbs-mdp")


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog="example: python -m benchmarks --quick"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes only, in a few minutes")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the work whose group or name holds this text"
    )
    parser.add_argument("--alone", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.alone:
        name, contender = options.alone
        work = next(work for work in works(options.quick) if work.name == name)
        print(json.dumps(run_here(work.others.get(contender, work.ours), work.timeout)))
        return 0
    chosen = (
        work for work in works(options.quick) if options.only.lower() in f"{work.group} {work.name}".lower()
    )
    groups = groupby(chosen, lambda work: work.group)
    return max((_table(group, list(members), options.quick) for group, members in groups), default=0)


def _table(group: str, members: list[Work], quick: bool) -> int:
    is_race = all(work.is_race for work in members)
    headers = _RACE if is_race else _COST
    print(f"\n{group}\n")
    _row(*headers)
    _row(*["---"] * len(headers))
    failed, pairs = False, []
    for work in members:
        ours = measure(work.name, "ours", quick)
        others = {name: measure(work.name, name, quick) for name in work.others}
        finished = [other for other in others.values() if other.seconds]
        fastest = min((other.seconds for other in finished), default=None)
        ratio = verdict = ""
        if ours.seconds and fastest:
            pairs.append((ours.seconds, fastest))
            costs = "; ".join(_times(ours.seconds / other.seconds) for other in finished)
            ratio = _lead(ours.seconds, fastest) if is_race else costs
            verdict = "agree" if all(other.digest == ours.digest for other in finished) else "DIFFER"
        failed |= ours.failure in ("failed", "timeout") or (work.is_race and verdict == "DIFFER")
        listed = "; ".join(
            f"{name} {_time(other, work)}{f' ({other.megabytes:.0f})' * bool(other.seconds)}"
            for name, other in others.items()
        )
        _row(*(work.name, _time(ours, work), f"{ours.megabytes:.0f}", listed, ratio, verdict)[: len(headers)])
    if group in _SUMMED and len(pairs) == len(members):
        mine, theirs = map(sum, zip(*pairs, strict=True))
        _row("Total", _seconds(mine), "", f"fastest setting {_seconds(theirs)}", _lead(mine, theirs), "")
    return int(failed)


def _lead(ours: float, theirs: float) -> str:
    ratio = theirs / ours
    return f"**{_times(ratio)}, a loss**" if ratio < 1 else _times(ratio)


def _times(ratio: float) -> str:
    return f"{ratio:,.{(ratio < 1) + (ratio < 10)}f}x"


def _time(result: Measure, work: Work) -> str:
    return (
        f"over {work.timeout} s"
        if result.failure == "timeout"
        else result.failure or _seconds(result.seconds)
    )


def _seconds(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    sys.exit(main())
