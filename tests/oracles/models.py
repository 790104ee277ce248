"""What `Model` promises, checked row by row. Every small model that a test builds goes through it."""

from itertools import pairwise

from gmpy2 import mpq


def check_model(model):
    size, first, chances = model.size, model.first_move, model.chances
    assert len(model.states) <= size, "each state has its choices"
    assert model.first_choice[-1] == len(first) - 1, "each choice has its state"
    assert first[-1] == len(model.targets) == len(model.chance_ids), "each move has its choice"
    assert all(0 <= target < size for target in model.targets), "targets are states"
    for begin, end in pairwise(first):
        assert len(set(model.targets[begin:end])) == end - begin, "a choice's targets are distinct"
    for ids in {tuple(model.chance_ids[begin:end]) for begin, end in pairwise(first) if begin < end}:
        row = [chances[each] for each in ids]
        assert all(type(chance) is not mpq or chance > 0 for chance in row), "chances are above 0"
        assert sum(row) == 1, "a choice's chances add up to 1"
    for start in model.starts:
        assert all(0 <= state < size for state in start), "starts are states"
        assert sum(start.values()) == 1, "starts add up to 1"
