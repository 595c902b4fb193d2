"""Real outcome logs: who gave which outcome, and when."""

from agents_sim.storage.logs.log import OutcomeLog
from agents_sim.storage.logs.reading import Logs, read_log

__all__ = ["Logs", "OutcomeLog", "read_log"]
