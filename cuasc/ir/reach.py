"""The one walk over blocks, operands and the like."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, KeysView
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> KeysView[Node]:
    """Each comes after a node that leads to it."""
    reached: dict[Node, None] = {}
    frontier = list(starts)
    while frontier:
        if (node := frontier.pop()) not in reached:
            reached[node] = None
            frontier += neighbours(node)
    return reached.keys()
