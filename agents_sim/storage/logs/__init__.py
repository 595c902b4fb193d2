"""Real outcome logs: who gave which outcome, and when."""

from agents_sim.storage.logs.reading import Logs, OutcomeLog, read_log

__all__ = ["Logs", "OutcomeLog", "read_log"]
