from .design import Sweep as Sweep
from .design import sweep as sweep
from .folder import is_sweep as is_sweep
from .results import SweepResults as SweepResults
