"""Audit every case with 2 <= n and 1 <= k <= n <= c <= MAX_CHAMBERS. Exits 1 unless all are safe."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from exactprob.cli.options import add_margin, add_output, whole
from exactprob.cli.output import Output
from exactprob.games.roulette.audit import sweep_document, sweep_json
from exactprob.games.roulette.sweep import check_max_chambers, dask_executor, sweep
from exactprob.pages.charts import picture_of
from exactprob.play.audit import DEFAULT_MARGIN, read_margin

EXAMPLE = "exactprob sweep 200 --journal sweep.jsonl"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "max_chambers", type=whole, metavar="MAX_CHAMBERS", help="the work grows as its 4th power"
    )
    add_margin(parser, DEFAULT_MARGIN)
    parser.add_argument("--journal", metavar="FILE", help="keep finished blocks there, and resume from it")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add_output(parser, plot=True)


def run(options: Namespace) -> int:
    chambers, margin = check_max_chambers(options.max_chambers), read_margin(options.margin)
    output = Output(options, [options.journal])
    with nullcontext() if options.scheduler is None else dask_executor(options.scheduler) as executor:
        result = sweep(chambers, margin=margin, journal=options.journal, executor=executor)
    picture = picture_of([result], output.picture_format) if output.plot else None
    output.show(result, sweep_document, sweep_json, picture)
    return int(any((result.close, result.tie, result.wrong)))
