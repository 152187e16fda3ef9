"""Topological orders, on node positions."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator

from sepset.graph.named import IdLists


def children_of(parent_ids: IdLists) -> list[list[int]]:
    """Turn lists of parents into lists of children."""
    children: list[list[int]] = [[] for _ in parent_ids]
    for child, parents in enumerate(parent_ids):
        for parent in parents:
            children[parent].append(child)
    return children


def first_order(parent_ids: IdLists, child_ids: IdLists) -> list[int]:
    """Return the topological order that takes the lowest ready node each time. A cycle cuts it short."""
    waiting = list(map(len, parent_ids))
    order: list[int] = []
    passed: list[int] = []  # A heap of the nodes that the scan went by before they were ready.
    for scanned, count in enumerate(waiting):
        node = scanned
        while not count:
            order.append(node)
            for child in child_ids[node]:
                waiting[child] -= 1
                if child < scanned and not waiting[child]:
                    heapq.heappush(passed, child)
            if not passed:
                break
            node = heapq.heappop(passed)
    return order


def cycle_beyond(parent_ids: IdLists, order: list[int]) -> list[int]:
    """Return a cycle that cut `order` short, with its first node again at the end."""
    # Every node left out has a parent that is too, so walking up must come round.
    placed = set(order)
    node = next(node for node in range(len(parent_ids)) if node not in placed)
    walked: dict[int, int] = {}
    while node not in walked:
        walked[node] = len(walked)
        node = next(parent for parent in parent_ids[node] if parent not in placed)
    return [node, *reversed(list(walked)[walked[node] :])]


def all_orders(parent_ids: IdLists, child_ids: IdLists) -> Iterator[list[int]]:
    """Yield every topological order, in dictionary order. The one list is changed between yields."""
    waiting = [len(parents) for parents in parent_ids]
    # Negated and sorted, so that the lowest ready node is the cheap one to take from the end.
    ready = [-node for node in reversed(range(len(waiting))) if not waiting[node]]
    order: list[int] = []
    choices: list[int] = []
    choice = 1
    while True:
        if not ready:
            yield order
        if choice <= len(ready):
            node = -ready.pop(-choice)
            order.append(node)
            choices.append(choice)
            choice = 1
            for child in reversed(child_ids[node]):
                waiting[child] -= 1
                if not waiting[child]:
                    insort(ready, -child)
        elif order:
            node, choice = order.pop(), choices.pop() + 1
            for child in child_ids[node]:
                if not waiting[child]:
                    del ready[bisect_left(ready, -child)]
                waiting[child] += 1
            insort(ready, -node)
        else:
            return
