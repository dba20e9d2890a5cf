"""The types of NumPy data that all layers pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Columns = dict[str, Array]
