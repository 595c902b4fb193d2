"""Array types. Kernels are compiled for each dtype, so each kind of value has just one."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]
Outcomes: TypeAlias = NDArray[np.int16]
Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.integer[Any] | np.random.Generator | None

MAX_OUTCOMES = 1000
