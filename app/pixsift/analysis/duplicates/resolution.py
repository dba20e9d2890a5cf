"""Which of two sizes of a picture has the true detail.

Every resampling filter weakens the finest waves that the coarser grid can hold. So they are weaker
in a thumbnail than in its source, however soft that is, and weaker in an enlargement too.
"""

import cv2
import numpy as np

from pixsift.arrays import Array

# Lengths within this ratio are the same.
SAME_SIZE = 1.03
# Amplitudes within this ratio are the same, and no resampling moves broad waves by its square.
_SAME_GAIN = 1.09
# Rounding and compression leave fewer gray levels than this in the finest waves.
_NOISE = 2.0


def truer(first: Array, second: Array) -> int:
    """1 if the first of two gray pictures of one view is the source, -1 the second, or else 0."""
    return int(np.sign(_along_rows(first, second) + _along_rows(first.T, second.T)))


def _along_rows(small: Array, large: Array) -> int:
    if small.shape[1] > large.shape[1]:
        return -_along_rows(large, small)
    if large.shape[1] < SAME_SIZE * small.shape[1] or min(small.shape) < 16:
        return 0
    if _repeats_pixels(large, small):
        return 1
    rows = min(64, len(small) // 2, len(large))
    ours = _waves(small, rows)
    theirs = _waves(large, rows)[:, : ours.shape[1]]
    bands = np.array([0, 2, 5, 7]) * ours.shape[1] // 10
    shared, own, other = (
        np.add.reduceat(np.abs((one * two.conj()).mean(axis=0)), bands) + 1e-9
        for one, two in ((ours, theirs), (ours, ours), (theirs, theirs))
    )
    # The small picture's gain lies between these: each takes the noise to be all on one side.
    least, most = np.array([shared / other, own / shared]) * other[0] / shared[0]
    if abs(np.log(least[1])) > 2 * np.log(_SAME_GAIN):
        return 0  # One of them was sharpened.
    if least[-1] > _SAME_GAIN:
        return 1
    is_clear = other[-1] * len(large) / rows > _NOISE**2
    return -int(most[-1] < _SAME_GAIN or (is_clear and least[-1] < 1 / _SAME_GAIN))


def _waves(gray: Array, rows: int) -> Array:
    """The spectrum of each of so many bands of rows. Its powers add up to a variance."""
    bands = cv2.resize(gray.astype(np.float32), (gray.shape[1], rows), interpolation=cv2.INTER_AREA)
    window = np.hanning(gray.shape[1])
    window *= np.sqrt(2 / len(window)) / np.linalg.norm(window)
    return np.fft.rfft((bands - bands.mean(axis=1, keepdims=True)) * window)


def _repeats_pixels(large: Array, small: Array) -> bool:
    """Such an enlargement weakens nothing, and its finer waves are the edges of its squares."""
    blocky, smooth = (
        cv2.norm(large, cv2.resize(small, large.shape[::-1], interpolation=how))
        for how in (cv2.INTER_NEAREST_EXACT, cv2.INTER_CUBIC)
    )
    return _SAME_GAIN**2 * blocky < smooth
