"""Finds the tests that share a fixture, which a new order must not tear apart."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import pytest

NODES = {"package": pytest.Package, "module": pytest.Module, "class": pytest.Class}

# With these, the user has given the tests an order.
RANKING_MARKS = {"order", "run"}


def of(items: list[pytest.Item]) -> list[list[int]] | None:
    """Lists of positions, or nothing if the order must stay as it is."""
    nests: dict[object, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        if any(mark.name in RANKING_MARKS for mark in item.iter_markers()):
            return None
        for key in keys(item):
            nests[key].append(position)
    return [nest for nest in nests.values() if len(nest) > 1]


def keys(item: Any) -> set[object]:
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    wide = {name: it[-1].scope for name, it in definitions.items() if it[-1].scope != "function"}
    choices = getattr(getattr(item, "callspec", None), "indices", {})
    found: set[object] = set()
    for name, scope in wide.items():
        node = item.getparent(NODES[scope]) if scope in NODES else None
        if node is not None:
            found.add(node)
        if name in choices:
            found.add((node, name, choices[name]))
    return found
