"""Searches of a graph in compressed rows, which run as plain Python or compiled."""

from exactprob.model.model import Indices


def reach(first: Indices, columns: Indices, found: bytearray, queue: Indices) -> None:
    """Mark all that the marked states lead to, breadth first."""
    done = count = 0
    for state in range(len(found)):
        if found[state]:
            queue[count] = state
            count += 1
    while done < count:
        state, done = queue[done], done + 1
        for entry in range(first[state], first[state + 1]):
            if not found[columns[entry]]:
                found[columns[entry]], queue[count] = 1, columns[entry]
                count += 1


def reach_back(first: Indices, columns: Indices, order: Indices, ends: Indices, found: bytearray) -> None:
    """Mark all that leads to a marked state. With the components in order, that needs no transposing."""
    begin = 0
    for end in ends:
        leads, place = False, begin
        while place < end and not leads:
            state, place = order[place], place + 1
            leads = found[state] != 0
            for entry in range(first[state], first[state + 1]):
                if found[columns[entry]]:
                    leads = True
                    break
        if leads:
            for place in range(begin, end):
                found[order[place]] = 1
        begin = end
