"""The types of NumPy data that all layers pass around."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Array]
