"""Reading a chain or a game from a file, and the convert command."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from exactprob.api.chain import Chain, chain_of
from exactprob.api.files import FORMATS, output_format, read_model, read_options, write_chain
from exactprob.base import limits
from exactprob.base.errors import InputError, quoted
from exactprob.cli.options import check_outputs, whole
from exactprob.formats.sources import normal
from exactprob.numbers.parsing import is_name

if TYPE_CHECKING:
    from exactprob.api.game import Game

_READING = ("goal", "snap", "normalize", "by_columns", "columns", "sheet", "max_states")


def add_convert(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the chain or game; - is standard input")
    parser.add_argument("output", metavar="OUTPUT", help="the file to write; - is standard output")
    parser.add_argument("--format", choices=FORMATS, help="default: what OUTPUT's suffix says")
    parser.add_argument("--lossy", action="store_true", help="write a format that answers differently")
    add_reading(parser)


def run_convert(options: Namespace) -> None:
    """Write a chain or a game as CSV, TSV, JSON, Storm's DRN or PRISM's TRA, or as Graphviz DOT."""
    output_format(options.output, options.format, "--format")
    check_outputs([options.output], [options.file])
    write_chain(read_file(options), options.output, format=options.format, lossy=options.lossy)


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument
    told = "the first state; repeat it as STATE=CHANCE for a distribution (default: the file's)"
    add("--start", action="append", metavar="STATE", help=told)
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="give a symbol a value")
    goal = parser.add_mutually_exclusive_group()
    for name, verb in (("max", "raises"), ("min", "lowers")):
        told = f"where the file names no player, whoever chooses {verb} the value"
        goal.add_argument(f"--{name}", dest="goal", action="store_const", const=name, help=told)
    add("--by-columns", action="store_true", help="a matrix's columns hold the chances out of a state")
    add("--columns", metavar="from=A,to=B,weight=C", help="the headings of an edge list")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    mend = parser.add_mutually_exclusive_group()
    mend.add_argument("--snap", action="store_true", help="read rounded decimals as the simplest fractions")
    mend.add_argument("--normalize", action="store_true", help="divide each row by its sum")
    add("--max-states", type=whole, default=limits.MAX_STATES, metavar="N", help="default: %(default)s")


def read_file(options: Namespace) -> "Chain | Game":
    """A game under --max or --min, or where the file can only be one."""
    wanted: Any = "game" if options.goal else "either"
    as_typed = {key: getattr(options, key) for key in _READING}
    wishes = read_options(wanted, values=_values(options.set), has_flags=True, **as_typed)
    discount, within = (getattr(options, key, None) is not None for key in ("discount", "within"))
    wishes = replace(wishes, is_discounted=discount, has_step_limit=within)
    model = read_model(options.file, _start(options.start or []), wishes)
    for option, message in model.unsettled.items():
        # A chain takes a discount only with a total, so there it is the question that is refused.
        if option in options and (model.choosers or option != "discount"):
            raise InputError(message)
    if not model.choosers:
        return chain_of(model)
    from exactprob.api.game import game_of

    return game_of(model)


def _start(starts: list[str]) -> Any:
    if len(starts) < 2:
        return starts[0] if starts else None
    chances = {}
    for start in starts:
        state, sign, chance = start.rpartition("=")
        if not sign or state in chances:
            raise InputError(f"several starts are each given once as STATE=CHANCE, unlike {quoted(start)}")
        chances[state] = chance
    return chances


def _values(settings: list[str]) -> dict[str, str]:
    values = {}
    for setting in settings:
        name, sign, value = (part.strip() for part in normal(setting).partition("="))
        if not sign or not is_name(name):
            raise InputError(f"--set takes NAME=VALUE, such as p=3/5, not {quoted(setting)}")
        if name in values:
            raise InputError(f"--set gives {quoted(name)} two values")
        values[name] = value
    return values
