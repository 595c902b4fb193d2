"""A confusion-free event structure: its cells, its configurations and their probabilities."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import TypeAlias

import numpy as np

from agents_sim.arrays import MAX_OUTCOMES, Floats
from agents_sim.errors import InputError, unknown
from agents_sim.events.relations import as_set, cells_of, members, pasts_of, rivals_of
from agents_sim.markov.distributions import SUM_TOLERANCE
from agents_sim.values import normal_key

Configuration: TypeAlias = frozenset[str]

MAX_EVENTS = 1000
_MOST_CONFIGURATIONS = 100_000


class EventStructure:
    """The events of a protocol.

    Args:
        conflicts: Lists of events that exclude each other. These introduce the events; a list of
            one is an event with no alternative.
        causes: For any event, the event or events that must come first.
        utilities: What any event is worth; by default 0. A run is worth the sum of its events.
    """

    def __init__(
        self,
        conflicts: Iterable[Iterable[str]],
        causes: Mapping[str, str | Iterable[str]] | None = None,
        utilities: Mapping[str, float] | None = None,
    ) -> None:
        self.conflicts = [_listed(conflict) for conflict in conflicts]
        self.events = tuple(dict.fromkeys(name for names in self.conflicts for name in names))
        if not 1 <= len(self.events) <= MAX_EVENTS:
            raise InputError(f"conflicts name {len(self.events):,} events. Give 1 to {MAX_EVENTS}.")
        self._numbers = {normal_key(name): number for number, name in enumerate(self.events)}
        for number, name in enumerate(self.events):
            if (twin := self._number(name)) != number:
                raise InputError(f"{name!r} and {self.events[twin]!r} look alike. Rename one.")
        self.causes = {
            self._name(event): [self._name(cause) for cause in _listed(before)]
            for event, before in (causes or {}).items()
        }
        self.utilities = {self._name(event): float(u) for event, u in (utilities or {}).items()}

        numbered = {self._number(e): self._numbered(before) for e, before in self.causes.items()}
        self._pasts = pasts_of(self.events, numbered)
        self._rivals = rivals_of(self.events, self._pasts, map(self._numbered, self.conflicts))
        self._cells = cells_of(self.events, self._pasts, self._rivals)

    @property
    def cells(self) -> list[tuple[str, ...]]:
        """The sets of events between which one choice is made."""
        return [tuple(self.events[event] for event in members(cell)) for cell in self._cells]

    @cached_property
    def runs(self) -> list[Configuration]:
        """The complete runs, from worst to best. Outcome `i` is run `i`."""
        found = self._enumerated("complete runs", MAX_OUTCOMES, complete=True)
        return sorted(found, key=self.utility)

    def configurations(self) -> list[Configuration]:
        """Every run, complete or not, the shortest first."""
        found = self._enumerated("configurations", _MOST_CONFIGURATIONS, complete=False)
        return sorted(found, key=len)

    def configuration(self, events: Iterable[str]) -> Configuration:
        """Check that these events can be all that has happened so far."""
        chosen = as_set(self._numbered(_listed(events)))
        for event in members(chosen):
            name = self.events[event]
            for rival in members(self._rivals[event] & chosen):
                raise InputError(f"{name!r} and {self.events[rival]!r} cannot both happen.")
            for cause in members(self._pasts[event] & ~chosen):
                raise InputError(f"{name!r} cannot happen without {self.events[cause]!r}. Add it.")
        return self._named(chosen)

    def utility(self, events: Iterable[str]) -> float:
        return math.fsum(self.utilities.get(self._name(event), 0) for event in events)

    def label(self, configuration: Configuration) -> str:
        return ", ".join(sorted(configuration, key=self._number))

    def distribution(self, chances: Mapping[str, float]) -> Floats:
        """The probability of each run, given each event's chance within its cell.

        The events of a cell that have no chance given share what is left.
        """
        given = {self._name(event): chance for event, chance in chances.items()}
        for cell in self.cells:
            left = 1 - sum(given.get(event, 0) for event in cell)
            others = [event for event in cell if event not in given]
            if left < -SUM_TOLERANCE or (left > SUM_TOLERANCE and not others):
                raise InputError(
                    f"the chances of {', '.join(cell)} sum to {1 - left:.8g}. Just one of these "
                    "happens, so make them sum to 1."
                )
            given |= {event: max(left, 0) / len(others) for event in others}
        return np.array([math.prod(given[e] for e in sorted(run)) for run in self.runs])

    def _enumerated(self, what: str, most: int, *, complete: bool) -> list[Configuration]:
        found = list(islice(self._walk(complete=complete), most + 1))
        if len(found) > most:
            # The cells that nothing leads to are all decided, and independently.
            first = [cell for cell in self._cells if not self._pasts[next(members(cell))]]
            least = max(math.prod(cell.bit_count() for cell in first), most + 1)
            raise InputError(
                f"the events have at least {least:,} {what}, and the limit is {most:,}. Merge or "
                "drop some choices."
            )
        return [self._named(chosen) for chosen in found]

    def _walk(self, *, complete: bool) -> Iterator[int]:
        pending = [(0, 0)]
        while pending:
            chosen, decided = pending.pop()
            if decided == len(self._cells):
                yield chosen
                continue
            ready = [e for e in members(self._cells[decided]) if not self._pasts[e] & ~chosen]
            pending += [(chosen | 1 << event, decided + 1) for event in ready]
            if not (complete and ready):
                pending.append((chosen, decided + 1))

    def _number(self, event: str) -> int:
        if normal_key(event) not in self._numbers:
            raise InputError(unknown("event", event, self.events))
        return self._numbers[normal_key(event)]

    def _numbered(self, events: Iterable[str]) -> list[int]:
        return list(dict.fromkeys(map(self._number, events)))

    def _name(self, event: str) -> str:
        return self.events[self._number(event)]

    def _named(self, events: int) -> Configuration:
        return frozenset(self.events[event] for event in members(events))

    def __repr__(self) -> str:
        return f"EventStructure({self.conflicts}, {self.causes}, {self.utilities})"


def _listed(events: str | Iterable[str]) -> list[str]:
    return [events] if isinstance(events, str) else list(events)
