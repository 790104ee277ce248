"""Write a chain or a game as CSV, TSV, JSON, Storm's DRN or PRISM's TRA, or as Graphviz DOT."""

from argparse import ArgumentParser, Namespace

from exactprob.api.files import FORMATS, output_format, write_chain
from exactprob.cli.chain_options import add_reading, read_file
from exactprob.cli.output import check_outputs

EXAMPLE = "exactprob convert examples/craps.csv craps.drn"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the chain or game; - is standard input")
    parser.add_argument("output", metavar="OUTPUT", help="the file to write; - is standard output")
    parser.add_argument("--format", choices=FORMATS, help="default: what OUTPUT's suffix says")
    parser.add_argument("--lossy", action="store_true", help="write a format that answers differently")
    add_reading(parser)


def run(options: Namespace) -> None:
    output_format(options.output, options.format, "--format")
    check_outputs([options.output], [options.file])
    write_chain(read_file(options), options.output, format=options.format, lossy=options.lossy)
