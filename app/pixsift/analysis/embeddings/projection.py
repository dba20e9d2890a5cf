"""A model's features, however many, as unit vectors of 128 values."""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

# A million vectors take 256 MB.
DIMENSIONS = 128
# Features are rounded to whole numbers on this scale. A signed sum of up to a million of them
# is then exact in float32, so no batch size or order of addition can change a bit.
_STEPS = 2**14


def project(features: NDArray[np.float32]) -> NDArray[np.float16]:
    """A random projection by fixed signs, which keeps angles (Achlioptas, 2003)."""
    whole = np.rint(_unit(features) * _STEPS)
    return _unit(whole @ _signs(features.shape[1])).astype(np.float16)


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Rows with no direction (all zero, or not finite) all get the same one."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    result = np.full_like(rows, rows.shape[1] ** -0.5)
    np.divide(rows, lengths, out=result, where=np.isfinite(lengths) & (lengths > 0))
    return result


@cache
def _signs(features: int) -> NDArray[np.float32]:
    # A hash gives the same bits for ever; NumPy's generators do not promise that.
    stream = hashlib.shake_128(b"pixsift").digest(features * DIMENSIONS // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(features, DIMENSIONS)
    return np.where(bits, np.float32(1), np.float32(-1))
