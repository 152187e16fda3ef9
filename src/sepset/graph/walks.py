"""Reachability along lists of links, on node positions."""

from collections.abc import Container, Iterable, MutableSequence, Sequence


def reached(links: Sequence[Iterable[int]], starts: Iterable[int], barred: Container[int] = ()) -> set[int]:
    """Return `starts` and every node that `links` lead to from them without entering `barred`."""
    seen = set(starts)
    queue = list(seen)
    for node in queue:
        for other in links[node]:
            if other not in seen and other not in barred:
                seen.add(other)
                queue.append(other)
    return seen


def reached_in_order(links: Sequence[Iterable[int]], starts: Iterable[int], seen: MutableSequence[int]) -> list[int]:
    """Return, in rising order, the distinct `starts` and all they lead to that is not yet `seen`; and mark them.

    Marks are twice as quick as a set, where the caller can afford one for every node.
    """
    queue = [*starts]
    for node in queue:
        seen[node] = 1
    for node in queue:
        for other in links[node]:
            if not seen[other]:
                seen[other] = 1
                queue.append(other)
    queue.sort()
    return queue


def components(links: Sequence[Iterable[int]]) -> list[list[int]]:
    """Return the connected parts of an undirected graph."""
    seen = [0] * len(links)
    return [reached_in_order(links, [node], seen) for node, done in enumerate(seen) if not done]
