"""Searches of a game's graph. Each takes time linear in the moves."""

from exactprob.model.model import Indices


def fill_owners(first_choice: Indices, owners: Indices) -> None:
    """The state of each choice."""
    for state in range(len(first_choice) - 1):
        for choice in range(first_choice[state], first_choice[state + 1]):
            owners[choice] = state


def fill_predecessors(
    first_move: Indices, targets: Indices, first_arrival: Indices, arrivals: Indices
) -> None:
    """For each state, the choices that may lead to it."""
    for target in targets:
        first_arrival[target] += 1
    for state in range(1, len(first_arrival)):
        first_arrival[state] += first_arrival[state - 1]
    for choice in range(len(first_move) - 2, -1, -1):
        for move in range(first_move[choice], first_move[choice + 1]):
            first_arrival[targets[move]] -= 1
            arrivals[first_arrival[targets[move]]] = choice


def attract(
    owners: Indices, first_arrival: Indices, arrivals: Indices, choosers: bytes, player: int,
    usable: bytearray, inside: bytearray, policy: Indices, missing: Indices, queue: Indices,
) -> None:  # fmt: skip
    """Grow `inside` by the player's states with a usable choice that may enter it, and others with only such.

    The player's choices go into `policy`. `usable` is used up.
    """
    for choice in range(len(owners)):
        missing[owners[choice]] += usable[choice]
    done = count = 0
    for state in range(len(inside)):
        if inside[state]:
            queue[count] = state
            count += 1
    while done < count:
        for arrival in range(first_arrival[queue[done]], first_arrival[queue[done] + 1]):
            choice = arrivals[arrival]
            if usable[choice]:
                usable[choice] = 0
                state = owners[choice]
                missing[state] -= 1
                if not inside[state] and (choosers[state] == player or not missing[state]):
                    if choosers[state] == player:
                        policy[state] = choice
                    inside[state] = 1
                    queue[count] = state
                    count += 1
        done += 1


def mark_choices(
    first_choice: Indices, first_move: Indices, targets: Indices,
    sources: bytes, region: bytes, marks: bytearray,
) -> None:  # fmt: skip
    """Mark the choices of the sources whose moves all lead into the region."""
    for state in range(len(sources)):
        if sources[state]:
            for choice in range(first_choice[state], first_choice[state + 1]):
                marks[choice] = 1
                for move in range(first_move[choice], first_move[choice + 1]):
                    if not region[targets[move]]:
                        marks[choice] = 0
                        break


def mark_idle(owners: Indices, first_move: Indices, targets: Indices, marks: bytearray) -> None:
    """Mark the choices whose one move stays in place."""
    for choice in range(len(owners)):
        if first_move[choice + 1] == first_move[choice] + 1:
            marks[choice] = targets[first_move[choice]] == owners[choice]


def pick_first(first_choice: Indices, marks: bytes, policy: Indices) -> None:
    """Give each state its first marked choice, if it has one."""
    for state in range(len(policy)):
        for choice in range(first_choice[state], first_choice[state + 1]):
            if marks[choice]:
                policy[state] = choice
                break


def fix_policy(owners: Indices, choosers: bytes, player: int, policy: Indices, usable: bytearray) -> None:
    """Leave the player only the choices of the policy."""
    for choice in range(len(owners)):
        if choosers[owners[choice]] == player and policy[owners[choice]] != choice:
            usable[choice] = 0


def gather_moves(
    first_move: Indices, targets: Indices, chance_ids: Indices, policy: Indices, moving: bytes,
    first: Indices, columns: Indices, ids: Indices,
) -> None:  # fmt: skip
    """The chosen moves of the moving states, as the rows of a chain."""
    count = 0
    for state in range(len(policy)):
        if moving[state]:
            for move in range(first_move[policy[state]], first_move[policy[state] + 1]):
                columns[count], ids[count] = targets[move], chance_ids[move]
                count += 1
        first[state + 1] = count


def gather_gains(gain_ids: Indices, policy: Indices, moving: bytes, ids: Indices, paid: bytearray) -> None:
    """Give each moving state the gain of its choice, and mark all states whose gain is not 0."""
    for state in range(len(policy)):
        if moving[state]:
            ids[state] = gain_ids[policy[state]]
        paid[state] = ids[state] != 0


def spread_over_choices(
    first_choice: Indices, sources: bytes, ids: "bytes | Indices", numbers: Indices, by_choice: Indices
) -> None:
    """Give every choice of a source the number that its state's id stands for."""
    for state in range(len(sources)):
        if sources[state]:
            for choice in range(first_choice[state], first_choice[state + 1]):
                by_choice[choice] = numbers[ids[state]]


def gather_first_moves(first_choice: Indices, first_move: Indices, first: Indices) -> None:
    """Where the moves of each state begin, whichever choice they belong to."""
    for state in range(len(first)):
        first[state] = first_move[first_choice[state]]


def tile(
    part: Indices, count: int, start: int, stride: int,
    split: int, high_start: int, high_stride: int, copies: Indices,
) -> None:  # fmt: skip
    """Copies of some numbers, each raised by one more stride. Those from `split` on have their own."""
    for copy in range(count):
        low, high, begin = start + copy * stride, high_start + copy * high_stride, copy * len(part)
        for place in range(len(part)):
            copies[begin + place] = part[place] + (low if part[place] < split else high)
