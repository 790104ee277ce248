"""Searches of a game's graph. Each takes time linear in the moves."""

from exactprob.model.model import Indices


def fill_predecessors(
    first_choice: Indices, first_move: Indices, targets: Indices,
    owners: Indices, first_arrival: Indices, arrivals: Indices,
) -> None:  # fmt: skip
    """The state of each choice, and for each state the choices that may lead to it."""
    for target in targets:
        first_arrival[target] += 1
    for state in range(1, len(first_arrival)):
        first_arrival[state] += first_arrival[state - 1]
    for state in range(len(first_choice) - 2, -1, -1):
        for choice in range(first_choice[state + 1] - 1, first_choice[state] - 1, -1):
            owners[choice] = state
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


def order_components(
    first_choice: Indices, first_move: Indices, targets: Indices, kept: bytes,
    order: Indices, ends: Indices, rank: Indices, low: Indices, next_move: Indices, stack: Indices,
) -> int:  # fmt: skip
    """Tarjan's components of the kept states, successors first. Returns how many `ends` it wrote.

    Within one, states are in the order that the search left them, which lets values travel far in a sweep.
    The path of the search grows from the bottom of `stack`, and the states left by it from the top.
    """
    size = len(kept)
    seen = placed = count = depth = 0
    top = size
    for root in range(size):
        if kept[root] and not rank[root]:
            stack[0], depth = root, 1
        while depth:
            state = stack[depth - 1]
            if not rank[state]:
                seen += 1
                rank[state] = low[state] = seen
                next_move[state] = first_move[first_choice[state]]
            move, last = next_move[state], first_move[first_choice[state + 1]]
            while move < last and (rank[targets[move]] or not kept[targets[move]]):
                if kept[targets[move]]:
                    low[state] = min(low[state], low[targets[move]])
                move += 1
            next_move[state] = move
            if move < last:
                stack[depth] = targets[move]
                depth += 1
                continue
            depth -= 1
            top -= 1
            stack[top] = state
            if low[state] == rank[state]:
                bottom = top
                while bottom < size and rank[stack[bottom]] >= rank[state]:
                    bottom += 1
                for place in range(bottom - 1, top - 1, -1):
                    order[placed], low[stack[place]] = stack[place], size + 1
                    placed += 1
                top, ends[count] = bottom, placed
                count += 1
    return count
