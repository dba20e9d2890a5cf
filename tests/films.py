"""Videos made for a test, and scenes to film."""

from functools import cache

import av
import numpy as np
from skimage import data

WIDTH, HEIGHT, FPS = 320, 240, 5


def write_film(path, frames, fps=FPS, ticks=None, **options):
    """H.264 with a key frame every two seconds. `ticks` are the frames' times, in frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "20"})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.gop_size, encoder.thread_count = 2 * fps, 1
        for tick, pixels in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@cache
def _photographs():
    return data.stereo_motorcycle()[0], data.astronaut(), data.coffee(), data.chelsea()


def view(scene, left=0):
    return _photographs()[scene][40 : 40 + HEIGHT, left : left + WIDTH].copy()


def held(pixels, seconds, seed=0):
    """As a fixed camera sees it, with sensor noise."""
    noise = np.random.default_rng(seed).normal(0, 2, (round(seconds * FPS), *pixels.shape))
    return list((pixels + noise).clip(0, 255).astype(np.uint8))


def scenes(*numbers):
    """One second of each."""
    return [frame for number in numbers for frame in [view(number)] * FPS]
