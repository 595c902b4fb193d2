"""Random draws keyed by purpose, step and agent, so that no draw depends on any other."""

from enum import IntEnum

import numpy as np

from agents_sim.arrays import Array, Floats, Offsets
from agents_sim.compiled import inlined, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Purpose(IntEnum):
    """The numbers are part of what a seed means. Add to them, and never renumber."""

    MESA = 0
    TOPOLOGY = 1
    PLACEMENT = 2
    BEHAVIOUR = 3
    MOVE = 4
    OUTCOME = 5
    QUEUE = 6
    CHOICE = 7
    PANEL = 8
    QUIRK = 9
    VICTIM = 10
    LEAVING = 11
    TURNOVER = 12
    WITNESS = 13
    LIE = 14


class Luck:
    def __init__(self, seed: int, replicate: int) -> None:
        self._root = np.random.SeedSequence(seed, spawn_key=(replicate,))
        self._keys = self._root.generate_state(len(Purpose), np.uint64).view(np.int64).tolist()

    def key(self, purpose: Purpose) -> int:
        """The key that kernels give to `uniform`."""
        return int(self._keys[purpose])

    def uniforms(self, purpose: Purpose, step: int, agents: Array) -> Floats:
        draws = np.empty(len(agents))
        _draw_each(self.key(purpose), step, agents.astype(np.int64), draws)
        return draws

    def generator(self, purpose: Purpose, *path: int) -> np.random.Generator:
        spawn_key = (*self._root.spawn_key, purpose, *path)
        return np.random.default_rng(
            np.random.SeedSequence(self._root.entropy, spawn_key=spawn_key)
        )


@inlined
def uniform(key: int, step: int, agent: int) -> float:
    """A number in [0, 1): output `agent` of a SplitMix64 stream that each step seeds anew."""
    stream = _mixed(np.uint64(key) + np.uint64(step) * _GOLDEN)
    bits = _mixed(stream + np.uint64(agent) * _GOLDEN)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@kernel
def _draw_each(key: int, step: int, agents: Offsets, draws: Floats) -> None:
    for row, agent in enumerate(agents):
        draws[row] = uniform(key, step, agent)


@inlined
def _mixed(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))
