"""The options that mean the same in every command."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from exactprob.base.errors import InputError, quoted
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import parse_exact
from exactprob.numbers.rationals import DEFAULT_PLACES, check_places
from exactprob.numbers.residues import check_prime
from exactprob.reports.request import Request


def whole(text: str) -> int:
    """A whole number, which may be written as 10^9+7 or 1e6."""
    try:
        number = parse_exact(text)
    except InputError:
        number = None
    if number is None or isinstance(number, Formula) or number.denominator != 1:
        raise ArgumentTypeError(f"{quoted(text)} is not a whole number")
    return int(number)


def add_game(parser: ArgumentParser, *, required: bool, players: str = "the number of players") -> None:
    parser.add_argument("-n", "--players", required=required, help=players)
    parser.add_argument("-k", "--passes", help="the places that the gun moves after a miss (default: 1)")


def add_margin(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--margin", default=default, help="a smaller gap is close (default: %(default)s)")


def add_numbers(parser: ArgumentParser, default_prime: str) -> None:
    parser.add_argument(
        "--mod", type=whole, metavar="P", help=f"the prime for residues (default: {default_prime})"
    )
    parser.add_argument(
        "--digits", type=whole, metavar="D", help=f"decimal places (default: {DEFAULT_PLACES})"
    )


def add_request(parser: ArgumentParser, default_prime: str) -> None:
    add_numbers(parser, default_prime)
    parser.add_argument(
        "--no-fraction", action="store_true", help="skip the fraction, where it is too long to want"
    )
    parser.add_argument("--explain", action="store_true", help="add the worked derivation")
    parser.add_argument("--diagram", action="store_true", help="add the state diagram of a small game")
    parser.add_argument("--simulate", type=whole, metavar="GAMES", help="also play that many games at random")
    parser.add_argument("--seed", type=whole, metavar="S", help="the seed for --simulate")


def add_output(
    parser: ArgumentParser, formats: Sequence[str] = ("text", "json", "latex"), *, plot: bool
) -> None:
    parser.add_argument("--format", choices=formats, help="default: text, or what --output's suffix says")
    parser.add_argument("--output", metavar="FILE", help="write the whole, unshortened result there")
    parser.set_defaults(formats=formats, draws=plot, standalone=False, plot=None, title=None, statement=None)
    if "latex" in formats:
        parser.add_argument(
            "--standalone", action="store_true", help="a complete LaTeX document, not a fragment"
        )
        parser.add_argument("--title", metavar="TEXT", help="a title above the text or LaTeX")
        parser.add_argument("--statement", metavar="TEXT", help="the problem in words, under the title")
    if plot:
        parser.add_argument("--plot", metavar="FILE", help="draw the result as PNG, SVG or PDF")
    parser.add_argument("--jobs", type=_positive, metavar="N", help="the cores to use (default: all)")


def read_prime(options: Namespace) -> int | None:
    return None if options.mod is None else check_prime(options.mod)


def read_places(options: Namespace) -> int:
    return DEFAULT_PLACES if options.digits is None else check_places(options.digits)


def read_payoff(options: Namespace) -> dict[str, str] | None:
    """What each ending pays, from every --payoff NAME=VALUE. A name may hold "=" itself."""
    if options.payoff is None:
        return None
    amounts: dict[str, str] = {}
    for setting in options.payoff:
        name, sign, amount = (part.strip() for part in setting.rpartition("="))
        if not sign or not amount:
            raise InputError(f"--payoff takes NAME=VALUE, such as win=10, not {quoted(setting)}")
        if re.search(r"=\s*-?[\d./]+\s*,", name):
            raise InputError(
                f"--payoff takes one NAME=VALUE, not {quoted(setting)}; repeat it for each ending"
            )
        if name in amounts:
            raise InputError(f"--payoff gives {quoted(name)} two values")
        amounts[name] = amount
    return amounts


def read_request(options: Namespace, is_symbolic: bool) -> Request:
    prime, trial = read_prime(options), None
    if is_symbolic and options.no_fraction:
        raise InputError("--no-fraction leaves nothing of a closed form; give numbers for the symbols")
    if is_symbolic and prime:
        raise InputError("a formula has no residue; give numbers for the symbols, or leave out --mod")
    if options.simulate is not None:
        from exactprob.questions.estimates import Trial

        trial = Trial(options.simulate, options.seed)
    elif options.seed is not None:
        raise InputError("--seed needs --simulate")
    wants_decimal = not options.no_fraction or prime is None or options.digits is not None
    return Request(
        not options.no_fraction, read_places(options), prime, options.explain, trial, wants_decimal
    )


def _positive(text: str) -> int:
    if (number := whole(text)) < 1:
        raise ArgumentTypeError(f"{quoted(text)} is not at least 1")
    return number
