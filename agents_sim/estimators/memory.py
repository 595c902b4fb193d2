"""The histories of many tracks, each of which can be recalled without a search."""

import numpy as np

from agents_sim.arrays import Array, Indices, Offsets, Outcomes
from agents_sim.compiled import kernel
from agents_sim.estimators.rearranging import carried
from agents_sim.markov.histories import Histories

ENTRY = np.dtype([("previous", "i8"), ("elapsed", "i4"), ("outcome", "i2")], align=True)
_ABREAST = 16


class Memory:
    """One growing array of entries, each linked to the one before it on its track."""

    def __init__(self, tracks: int) -> None:
        self._lengths = np.zeros(tracks, np.int32)
        self._latest = np.zeros(tracks, np.int64)
        self._entries = np.empty(0, ENTRY)
        self._used = 0

    def make_room(self, tracks: int) -> None:
        if (lacking := tracks - len(self._lengths)) > 0:
            more = 0, max(lacking, len(self._lengths))
            self._lengths, self._latest = np.pad(self._lengths, more), np.pad(self._latest, more)

    def append(self, tracks: Indices, outcomes: Outcomes, elapsed: Indices) -> None:
        first, self._used = self._used, self._used + len(tracks)
        if self._used > len(self._entries):
            self._entries = np.concatenate([self._entries[:first], np.empty(self._used, ENTRY)])
        added = self._entries[first : self._used]
        added["outcome"], added["elapsed"] = outcomes, elapsed
        _link(added, first, tracks, self._latest, self._lengths)

    def rearrange(self, sources: Indices) -> None:
        self._lengths = carried(self._lengths, sources)
        self._latest = carried(self._latest, sources)
        if self._used > 2 * self._lengths.sum():  # Most entries belong to dropped tracks.
            live = self.recall(np.arange(len(sources), dtype=np.int32))
            self._lengths[:], self._entries, self._used = 0, np.empty(0, ENTRY), 0
            self.append(live.owners(), live.outcomes, live.elapsed)

    def recall(self, tracks: Indices) -> Histories:
        starts = np.concatenate([[0], np.cumsum(self._lengths[tracks])])
        histories = Histories(
            np.empty(starts[-1], np.int16), np.empty(starts[-1], np.int32), starts
        )
        _walk_back(self._entries, self._latest[tracks], histories)
        return histories


@kernel
def _link(added: Array, first: int, tracks: Indices, latest: Offsets, lengths: Indices) -> None:
    for row, track in enumerate(tracks):
        added[row].previous, latest[track] = latest[track], first + row
        lengths[track] += 1


@kernel
def _walk_back(entries: Array, ends: Offsets, histories: Histories) -> None:
    """Several histories take turns, so that their waits for memory overlap."""
    starts = histories.starts
    for first in range(0, len(ends), _ABREAST):
        back, is_walking = 0, True
        while is_walking:
            back, is_walking = back + 1, False
            for history in range(first, min(first + _ABREAST, len(ends))):
                row = starts[history + 1] - back
                if row >= starts[history]:
                    entry = entries[ends[history]]
                    histories.outcomes[row], histories.elapsed[row] = entry.outcome, entry.elapsed
                    ends[history], is_walking = entry.previous, True
