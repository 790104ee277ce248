"""Reporting on a chain, and playing it."""

from dataclasses import replace

from exactprob.api.kinds.kind import Kind, Options
from exactprob.chains.chain import Chain, graph_of
from exactprob.chains.estimates import Simulation, Trial
from exactprob.chains.playing import play_chain
from exactprob.display import Report
from exactprob.reports.chains import chain_report, read_question
from exactprob.reports.request import Request


def _report(game: Chain, options: Options, request: Request) -> Report:
    graph = graph_of(game)
    return chain_report(graph, read_question(graph, **options), request)


def _simulate(game: Chain, options: Options, trial: Trial) -> Simulation:
    graph = graph_of(game)
    played = play_chain(graph, read_question(graph, **options), trial)
    estimates = dict(played.estimates)
    if "endings" in estimates:
        estimates["endings"] = {graph.states[state]: each for state, each in estimates["endings"].items()}
    return replace(played, estimates=estimates)


CHAIN = Kind(Chain, ("target", "ask", "within", "reward"), _report, _simulate)
