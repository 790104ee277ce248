"""What users' programs rely on. A name may be added here, and never changed or removed."""

import inspect
import json
import re

import pytest

import exactprob
from exactprob.cli.main import COMMANDS

CALLS = {
    "Chain": "start step * max_states compiled",
    "Chain.from_distribution": "starts step * max_states compiled",
    "Chain.from_matrix": "matrix states * start by_columns snap normalize",
    "Chain.from_starts": "states step * max_states compiled",
    "Chain.matrix": "states",
    "Chain.score": "* reward payoff target within discount",
    "Chain.from_states": "states",
    "Chain.given": "target",
    "Chain.probability": "target * within mod digits",
    "Chain.endings": "* mod digits by",
    "Chain.never": "* mod digits",
    "Chain.likeliest_endings": "* mod digits by",
    "Chain.expected_steps": "target * mod digits",
    "Chain.variance_of_steps": "target * mod digits",
    "Chain.expected_reward": "reward target * within discount mod digits",
    "Chain.average_reward": "reward * mod digits",
    "Chain.expected_payoff": "payoff * discount mod digits",
    "Chain.expected_visits": "* mod digits by",
    "Chain.expected_return": "state * mod digits",
    "Chain.stationary": "* mod digits by",
    "Chain.after": "steps * mod digits by",
    "Chain.lengths": "target * up_to mod digits",
    "Chain.length_quantile": "share target * mod digits",
    "Chain.generating_function": "target symbol * mod digits",
    "Dice": "sides",
    "Dice.probability": "to_beat * mod",
    "Dice.probabilities": "* mod",
    "Dice.decimal": "to_beat digits",
    "Dice.chain": "to_beat",
    "Game": "start step * max_states compiled",
    "Game.from_distribution": "starts step * max_states compiled",
    "Game.from_matrix": "transitions rewards * goal start states choices snap normalize",
    "Game.solve": "target * reward payoff discount within average",
    "Game.chain": "strategy",
    "Between": "low high",
    "weighted": "outcomes",
    "Max": "choices",
    "Min": "choices",
    "Simultaneous": "choices",
    "Roulette": "players chambers passes * hit",
    "Roulette.best_seats": "",
    "Roulette.best_seats_by_chambers": "",
    "Roulette.probability": "seat * mod",
    "Roulette.probabilities": "* mod",
    "Roulette.decimal": "seat digits",
    "Roulette.chain": "seat",
    "audit": "players chambers passes * margin floats",
    "check": "answer exact * tolerance",
    "decimal": "value digits",
    "explain": "game about * digits mod title diagram fractions statement options",
    "guess_formula": "values * first up_to where seconds",
    "latex": "subject * standalone title answers",
    "plot": "subject path",
    "prove_formula": "family formula * first where hint seconds",
    "read_chain": "source * start values snap normalize by_columns columns sheet max_states",
    "read_game": "source goal * start values snap normalize by_columns columns sheet max_states",
    "report": "game about * digits mod title diagram fractions statement options",
    "residue": "value mod",
    "simulate": "game games * seed options",
    "sweep": "max_chambers * margin journal executor",
    "to_sympy": "value",
    "write_chain": "chain path * format lossy",
}
SCORE_CALLS = {
    "mean": "* mod digits",
    "variance": "* mod digits",
    "moment": "k * mod digits",
    "distribution": "up_to * mod digits",
    "at_least": "x * mod digits",
    "quantile": "share * mod digits",
}
PLAY_CALLS = {
    "value": "state * mod digits",
    "best_choices": "state",
    "choice_values": "state * mod digits",
    "mix": "state * mod digits",
    "strategy": "",
    "chain": "",
}
PROPERTIES = {
    "Chain.states",
    "Game.states",
    "Dice.sides",
    "Roulette.players",
    "Roulette.chambers",
    "Roulette.passes",
}
ERRORS = {"ExactProbError", "InputError", "LimitError", "NoResidueError"}

OUTPUT = "--format --output --jobs"
REQUEST = (
    "--mod --digits --no-fraction --explain --diagram --simulate --seed "
    f"--standalone --title --statement --plot {OUTPUT}"
)
READING = "--start --set --snap --normalize --max-states --by-columns --columns --sheet --max --min"
QUESTION = (
    "--target --ask --within --reward --after --quantile --payoff --given --every-start --discount --up-to"
)
FLAGS = {
    "roulette": f"-n --players -c --chambers -k --passes --hit --seat --all {REQUEST}",
    "dice": f"--to-beat {REQUEST}",
    "contest": f"--easy --fractions --mod --digits {OUTPUT}",
    "check": "--easy --tolerance",
    "audit": f"-n --players -c --chambers -k --passes --margin --standalone --title --statement {OUTPUT}",
    "sweep": f"--margin --journal --scheduler --standalone --title --statement --plot {OUTPUT}",
    "solve": f"{QUESTION} --average --expect --tolerance --strategy --audit --margin {READING} {REQUEST}",
    "convert": f"--format --lossy {READING}",
}

CASE = "players chambers passes best_seats runner_up gap float_seat float_error verdict"
VALUE = "exact decimal residue modulus"
SIMULATION = "simulation games seed mean low high"
KEYS = {
    "roulette -n 2 -c 2 --explain --simulate 9": f"best_seats seats 1 explanation {VALUE} {SIMULATION}",
    "roulette -n 1 -c c": "seats 0 exact decimal best_seats_by_chambers from to holds",
    "roulette -n 1..2 -c 2": f"players 1 2 0 best_seats seats {VALUE}",
    "dice 3": f"first second {VALUE}",
    "dice n --to-beat 2": "mover exact holds",
    "contest examples/contest.txt --fractions": (
        "cases players chambers passes best_seats value exact residue modulus"
    ),
    "audit -n 3 -c 3": f"margin cases {CASE}",
    "sweep 3": f"max_chambers margin cases close tie wrong closest first_wrong {CASE}",
    "solve examples/craps.csv --mod 7": f"endings win lose never steps variance {VALUE}",
    "solve --target w --expect 1": "probability check accepted absolute_error relative_error exact decimal",
    "solve --target w --every-start --no-fraction": "starts s w probability decimal",
    "solve --ask likeliest": "likeliest w exact decimal",
    "solve --ask stationary": "stationary s w exact decimal",
    "solve --ask reward --within 1": "reward exact decimal",
    "solve --after 1": "after s w exact decimal",
    "solve --ask lengths --within 1": "lengths exact decimal",
    "solve --quantile 1": "quantile exact decimal",
    "solve --ask generating": "generating exact",
    "solve --ask visits": "visits s exact decimal",
    "solve --ask return --target w": "return exact decimal",
    "solve --ask score": "score mean variance distribution 2 exact decimal",
    "solve --ask steps --ask variance": "steps variance exact decimal",
    "solve --payoff w=1": "payoff exact decimal",
    "solve --max --target w --audit": (
        "probability best_choices choice_values go stay exact decimal "
        "audit verdict gap state ties wrong float_error margin"
    ),
}
CHAIN = "from,to,probability,reward\ns,w,1,2\n"
GAME = "from,choice,to,probability\ns,go,w,1\ns,stay,s,1\n"


def arguments_of(function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    named = [each.name for each in parameters[len(positional) :]]
    return " ".join(positional + ["*"] * bool(named) + named)


def test_exports():
    assert set(exactprob.__all__) == {name for name in CALLS if "." not in name} | ERRORS | {
        "ExactProbWarning",
        "Guess",
        "Proof",
        "Score",
    }
    assert all(issubclass(getattr(exactprob, name), exactprob.ExactProbError) for name in ERRORS)
    members = {
        f"{name}.{member}"
        for name in ("Chain", "Dice", "Game", "Roulette")
        for member in dir(getattr(exactprob, name))
    }
    assert {name for name in members if "._" not in name} == {
        name for name in CALLS if "." in name
    } | PROPERTIES


@pytest.mark.parametrize("name", CALLS)
def test_arguments(name):
    owner, _, member = name.partition(".")
    function = getattr(getattr(exactprob, owner), member) if member else getattr(exactprob, owner)
    assert arguments_of(function) == CALLS[name]


def test_score():
    score = exactprob.Chain(0, {0: {1: 1}}.get).score(reward=1)
    assert isinstance(score, exactprob.Score)
    assert {name: arguments_of(getattr(score, name)) for name in dir(score) if name[0] != "_"} == SCORE_CALLS


def test_best_play_and_its_audit():
    play = exactprob.Game(0, {0: exactprob.Max({"go": {1: 1}, "stay": {0: 1}})}.get).solve(1)
    assert {name: arguments_of(getattr(play, name)) for name in dir(play) if name[0] != "_"} == PLAY_CALLS
    assert [name for name in vars(exactprob.audit(play)) if name[0] != "_"] == [
        "verdict",
        "gap",
        "state",
        "ties",
        "wrong",
        "float_error",
        "margin",
    ]
    assert list(vars(exactprob.check(1, 1))) == ["accepted", "absolute_error", "relative_error"]


def test_fields_of_results():
    assert list(vars(exactprob.audit(3, 3))) == CASE.split()
    swept = "max_chambers margin cases close tie wrong closest first_wrong gap_histogram"
    assert list(vars(exactprob.sweep(3))) == swept.split()
    played = exactprob.simulate(exactprob.Dice(2), 5)
    assert [*vars(played), *played.estimates["first"]._fields] == [
        "games",
        "seed",
        "estimates",
        "mean",
        "low",
        "high",
    ]
    fields = [name for name in vars(exactprob.guess_formula([1] * 7)) if name[0] != "_"]
    assert fields == ["formula", "recurrence", "holds_from", "values"]
    assert exactprob.Roulette(2, "c").best_seats_by_chambers()[0]._fields == ("first", "last", "seats")


@pytest.mark.parametrize("command", COMMANDS)
def test_flags(run, command):
    heads = re.findall(r"^  (-.*?)(?:  |$)", run(f"{command} --help").out, re.MULTILINE)
    assert set(re.findall(r"--?[a-z][a-z-]*", " ".join(heads))) == {"-h", "--help", *FLAGS[command].split()}


@pytest.mark.parametrize("line", KEYS)
def test_json_keys(run, line):
    keys = set()
    json.loads(run(f"{line} --format json", GAME if "--max" in line else CHAIN).out, object_hook=keys.update)
    assert keys == {"format_version", *KEYS[line].split()}
