"""Real outcome logs: estimators scored on them, and scenarios fitted to them."""

from agents_sim.analysis.replay.league import Replay, replay

__all__ = ["Replay", "replay"]
