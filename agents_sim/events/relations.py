"""Causality and conflict, closed and checked. A set of events is an integer with a bit for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from agents_sim.errors import InputError


def members(events: int) -> Iterator[int]:
    while events:
        yield (events & -events).bit_length() - 1
        events &= events - 1


def as_set(events: Iterable[int]) -> int:
    return sum({1 << event for event in events})


def pasts_of(names: Sequence[str], causes: Mapping[int, Sequence[int]]) -> list[int]:
    """For each event, all that must have happened before it."""
    pasts = [0] * len(names)
    try:
        for event in TopologicalSorter(causes).static_order():
            for cause in causes.get(event, ()):
                pasts[event] |= pasts[cause] | 1 << cause
    except CycleError as error:
        cycle = " → ".join(names[event] for event in error.args[1])
        raise InputError(f"the causes go round in a circle: {cycle}. Remove one.") from None
    return pasts


def rivals_of(names: Sequence[str], pasts: list[int], conflicts: Iterable[list[int]]) -> list[int]:
    """For each event, all that it excludes. An event inherits the conflicts of its causes."""
    futures = [1 << event for event in range(len(names))]
    for event, past in enumerate(pasts):
        for cause in members(past):
            futures[cause] |= 1 << event
    stated = [0] * len(names)
    for conflict in conflicts:
        for one, other in combinations(conflict, 2):
            for doomed in members(futures[one] & futures[other]):
                raise InputError(
                    f"{names[doomed]!r} can never happen: it needs both {names[one]!r} and "
                    f"{names[other]!r}, which are in conflict. Remove a cause or the conflict."
                )
            stated[one] |= futures[other]
            stated[other] |= futures[one]
    rivals = list(stated)
    for event, past in enumerate(pasts):
        for cause in members(past):
            rivals[event] |= stated[cause]
    return rivals


def cells_of(names: Sequence[str], pasts: list[int], rivals: list[int]) -> list[int]:
    """The choices that a run makes, each after those that lead to it. Refuses confusion."""
    cells = [
        as_set(
            other
            for other in members(rivals[event])
            if not rivals[event] & pasts[other] and not rivals[other] & pasts[event]
        )
        | 1 << event
        for event in range(len(names))
    ]
    for event, cell in enumerate(cells):
        for other in members(cell):
            one, two = repr(names[event]), repr(names[other])
            for cause in members(pasts[event] & ~pasts[other]):
                raise InputError(
                    f"the structure is confused: {one} and {two} are in conflict, but only {one} "
                    f"waits for {names[cause]!r}. Give the two the same causes."
                )
            for third in members(cell & ~cells[other]):
                raise InputError(
                    f"the structure is confused: {one} is in conflict with both {two} and "
                    f"{names[third]!r}, which can happen together. Put all three in one conflict."
                )
    return sorted(dict.fromkeys(cells), key=lambda cell: pasts[next(members(cell))].bit_count())
